//! WebAssembly SIMD: two registers for each vector. The `relaxed-simd` feature swaps in a fused
//! multiply-add and a dot product of bytes.

use std::arch::wasm32::*;

use bytemuck::cast;

use super::{Kernel, LANES, Pairs, Simd};

#[derive(Clone, Copy)]
struct Wasm;

#[inline]
#[cfg_attr(feature = "relaxed-simd", target_feature(enable = "relaxed-simd"))]
pub fn run<K: Kernel>(kernel: K) -> K::Output {
    kernel.run(Wasm)
}

impl Simd for Wasm {
    type Pairs = [v128; 2];
    type Shorts = v128;
    type Integers = [v128; 2];
    type Floats = [v128; 2];

    #[inline(always)]
    fn load_pairs(self, pairs: &Pairs<i16>) -> [v128; 2] {
        cast(*pairs)
    }

    #[inline(always)]
    fn widen_pairs(self, pairs: &Pairs<i8>) -> [v128; 2] {
        let bytes = pairs.as_ptr().cast::<i8>();
        // SAFETY: each load reads eight of the sixteen bytes, and needs no alignment.
        unsafe { [i16x8_load_extend_i8x8(bytes), i16x8_load_extend_i8x8(bytes.add(8))] }
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> [v128; 2] {
        [i32x4_splat(cast(*pair)); 2]
    }

    #[inline(always)]
    fn zero(self) -> [v128; 2] {
        [i32x4_splat(0); 2]
    }

    #[inline(always)]
    fn dot(self, a: [v128; 2], b: [v128; 2], sum: [v128; 2]) -> [v128; 2] {
        [i32x4_add(sum[0], i32x4_dot_i16x8(a[0], b[0])), i32x4_add(sum[1], i32x4_dot_i16x8(a[1], b[1]))]
    }

    #[inline(always)]
    fn split_nibbles(self, pairs: &Pairs<u8>) -> [v128; 2] {
        let (bytes, mask) = (cast(*pairs), u8x16_splat(0x0f));
        [v128_and(bytes, mask), v128_and(u16x8_shr(bytes, 4), mask)]
    }

    #[inline(always)]
    fn splat_bytes(self, bytes: &[i8; 4]) -> v128 {
        i32x4_splat(cast(*bytes))
    }

    #[inline(always)]
    fn dot_bytes(self, signed: v128, small: v128, sum: v128) -> v128 {
        if cfg!(feature = "relaxed-simd") {
            return i16x8_add(sum, i16x8_relaxed_dot_i8x16_i7x16(signed, small));
        }
        let low = i16x8_mul(i16x8_shr(i16x8_shl(signed, 8), 8), v128_and(small, i16x8_splat(0xff)));
        let high = i16x8_mul(i16x8_shr(signed, 8), u16x8_shr(small, 8));
        i16x8_add(sum, i16x8_add(low, high))
    }

    #[inline(always)]
    fn widen(self, shorts: v128) -> [v128; 2] {
        [i32x4_extend_low_i16x8(shorts), i32x4_extend_high_i16x8(shorts)]
    }

    #[inline(always)]
    fn load_shorts(self, shorts: &[i16; LANES]) -> v128 {
        cast(*shorts)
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
