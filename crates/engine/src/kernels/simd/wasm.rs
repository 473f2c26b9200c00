//! WebAssembly SIMD: two registers for each vector. The `relaxed-simd` feature swaps in a fused
//! multiply-add and adds the dot products of bytes, which the other builds never call.

use std::arch::wasm32::*;

use bytemuck::cast;

use super::{Kernel, LANES, Lanes, Simd};

#[derive(Clone, Copy)]
struct Wasm;

#[inline]
#[cfg_attr(feature = "relaxed-simd", target_feature(enable = "relaxed-simd"))]
pub fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Wasm)
}

impl Simd for Wasm {
    type Integers = [v128; 2];
    type Floats = [v128; 2];

    #[inline(always)]
    fn load_integers(self, lanes: &Lanes) -> [v128; 2] {
        cast(*lanes)
    }

    #[inline(always)]
    fn store_integers(self, integers: [v128; 2]) -> Lanes {
        cast(integers)
    }

    #[inline(always)]
    fn splat_integer(self, value: i32) -> [v128; 2] {
        [i32x4_splat(value); 2]
    }

    #[inline(always)]
    fn widen_shorts(self, shorts: &[i16; LANES]) -> [v128; 2] {
        // SAFETY: each load reads four of the eight, and needs no alignment.
        unsafe { [i32x4_load_extend_i16x4(shorts.as_ptr()), i32x4_load_extend_i16x4(shorts.as_ptr().add(4))] }
    }

    #[inline(always)]
    fn widen_bytes(self, bytes: &[i8; LANES]) -> [v128; 2] {
        // SAFETY: the load reads these eight bytes, and needs no alignment.
        let shorts = unsafe { i16x8_load_extend_i8x8(bytes.as_ptr()) };
        [i32x4_extend_low_i16x8(shorts), i32x4_extend_high_i16x8(shorts)]
    }

    #[inline(always)]
    fn widen_pairs(self, bytes: &[i8; 2 * LANES]) -> [v128; 2] {
        [i16x8_extend_low_i8x16(cast(*bytes)), i16x8_extend_high_i8x16(cast(*bytes))]
    }

    #[inline(always)]
    fn and(self, a: [v128; 2], b: [v128; 2]) -> [v128; 2] {
        [v128_and(a[0], b[0]), v128_and(a[1], b[1])]
    }

    #[inline(always)]
    fn xor(self, a: [v128; 2], b: [v128; 2]) -> [v128; 2] {
        [v128_xor(a[0], b[0]), v128_xor(a[1], b[1])]
    }

    #[inline(always)]
    fn shift_shorts_right(self, shorts: [v128; 2], bits: u32) -> [v128; 2] {
        [u16x8_shr(shorts[0], bits), u16x8_shr(shorts[1], bits)]
    }

    #[inline(always)]
    fn look_up(self, table: &[u8; 16], bytes: [v128; 2]) -> [v128; 2] {
        let table = cast(*table);
        if cfg!(feature = "relaxed-simd") {
            return [i8x16_relaxed_swizzle(table, bytes[0]), i8x16_relaxed_swizzle(table, bytes[1])];
        }
        [i8x16_swizzle(table, bytes[0]), i8x16_swizzle(table, bytes[1])]
    }

    #[inline(always)]
    fn dot_shorts(self, a: [v128; 2], b: [v128; 2], sum: [v128; 2]) -> [v128; 2] {
        [i32x4_add(sum[0], i32x4_dot_i16x8(a[0], b[0])), i32x4_add(sum[1], i32x4_dot_i16x8(a[1], b[1]))]
    }

    #[inline(always)]
    fn dot_small(self, signed: [v128; 2], small: [v128; 2], sums: [v128; 2]) -> [v128; 2] {
        if !cfg!(feature = "relaxed-simd") {
            unreachable!("this build has no dot product of bytes");
        }
        [
            i16x8_add(sums[0], i16x8_relaxed_dot_i8x16_i7x16(signed[0], small[0])),
            i16x8_add(sums[1], i16x8_relaxed_dot_i8x16_i7x16(signed[1], small[1])),
        ]
    }

    #[inline(always)]
    fn dot_bytes(self, signed: [v128; 2], weights: [v128; 2], sum: [v128; 2]) -> [v128; 2] {
        if !cfg!(feature = "relaxed-simd") {
            unreachable!("this build has no dot product of bytes");
        }
        [
            i32x4_relaxed_dot_i8x16_i7x16_add(signed[0], weights[0], sum[0]),
            i32x4_relaxed_dot_i8x16_i7x16_add(signed[1], weights[1], sum[1]),
        ]
    }

    #[inline(always)]
    fn to_floats(self, integers: [v128; 2]) -> [v128; 2] {
        [f32x4_convert_i32x4(integers[0]), f32x4_convert_i32x4(integers[1])]
    }

    #[inline(always)]
    fn load(self, floats: &[f32; LANES]) -> [v128; 2] {
        cast(*floats)
    }

    #[inline(always)]
    fn store(self, floats: [v128; 2]) -> [f32; LANES] {
        cast(floats)
    }

    #[inline(always)]
    fn splat(self, value: f32) -> [v128; 2] {
        [f32x4_splat(value); 2]
    }

    #[inline(always)]
    fn multiply(self, a: [v128; 2], b: [v128; 2]) -> [v128; 2] {
        [f32x4_mul(a[0], b[0]), f32x4_mul(a[1], b[1])]
    }

    #[inline(always)]
    fn multiply_add(self, a: [v128; 2], b: [v128; 2], sum: [v128; 2]) -> [v128; 2] {
        if cfg!(feature = "relaxed-simd") {
            return [f32x4_relaxed_madd(a[0], b[0], sum[0]), f32x4_relaxed_madd(a[1], b[1], sum[1])];
        }
        let product = self.multiply(a, b);
        [f32x4_add(product[0], sum[0]), f32x4_add(product[1], sum[1])]
    }
}
