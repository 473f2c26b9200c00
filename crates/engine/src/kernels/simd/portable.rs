//! Plain arrays, for the compiler to vectorize. This is also the definition of each instruction.

use std::array::from_fn;

use super::{LANES, Pairs, Simd};

#[derive(Clone, Copy)]
pub struct Portable;

impl Simd for Portable {
    type Pairs = Pairs<i16>;
    type Shorts = [i16; LANES];
    type Integers = [i32; LANES];
    type Floats = [f32; LANES];

    #[inline(always)]
    fn load_pairs(self, pairs: &Pairs<i16>) -> Self::Pairs {
        *pairs
    }

    #[inline(always)]
    fn widen_pairs(self, pairs: &Pairs<i8>) -> Self::Pairs {
        pairs.map(|[first, second]| [first.into(), second.into()])
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[i16; 2]) -> Self::Pairs {
        [*pair; LANES]
    }

    #[inline(always)]
    fn zero(self) -> Self::Integers {
        [0; LANES]
    }

    #[inline(always)]
    fn dot(self, a: Self::Pairs, b: Self::Pairs, sum: Self::Integers) -> Self::Integers {
        let product = |lane: usize, side: usize| i32::from(a[lane][side]) * i32::from(b[lane][side]);
        from_fn(|lane| sum[lane] + product(lane, 0) + product(lane, 1))
    }

    #[inline(always)]
    fn split_nibbles(self, pairs: &Pairs<u8>) -> [Self::Shorts; 2] {
        [0, 4].map(|shift| pairs.map(|pair| (i16::from_le_bytes(pair) >> shift) & 0x0f0f))
    }

    #[inline(always)]
    fn splat_bytes(self, bytes: &[i8; 4]) -> Self::Shorts {
        let halves: [i16; 2] = bytemuck::cast(*bytes);
        from_fn(|lane| halves[lane % 2])
    }

    #[inline(always)]
    fn dot_bytes(self, signed: Self::Shorts, small: Self::Shorts, sum: Self::Shorts) -> Self::Shorts {
        let [signed, small]: [Pairs<i8>; 2] = bytemuck::cast([signed, small]);
        #[cfg(test)]
        assert!(small.as_flattened().iter().all(|&byte| byte >= 0), "x86 and ARM would disagree");
        let product = |lane: usize, side: usize| i16::from(signed[lane][side]) * i16::from(small[lane][side]);
        from_fn(|lane| sum[lane].wrapping_add(product(lane, 0) + product(lane, 1)))
    }

    #[inline(always)]
    fn widen(self, shorts: Self::Shorts) -> Self::Integers {
        shorts.map(i32::from)
    }

    #[inline(always)]
    fn load_shorts(self, shorts: &[i16; LANES]) -> Self::Shorts {
        *shorts
    }

    #[inline(always)]
    fn to_floats(self, integers: Self::Integers) -> Self::Floats {
        integers.map(|integer| integer as f32)
    }

    #[inline(always)]
    fn load(self, floats: &[f32; LANES]) -> Self::Floats {
        *floats
    }

    #[inline(always)]
    fn store(self, floats: Self::Floats) -> [f32; LANES] {
        floats
    }

    #[inline(always)]
    fn splat(self, value: f32) -> Self::Floats {
        [value; LANES]
    }

    #[inline(always)]
    fn multiply(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
        from_fn(|lane| a[lane] * b[lane])
    }

    #[inline(always)]
    fn multiply_add(self, a: Self::Floats, b: Self::Floats, sum: Self::Floats) -> Self::Floats {
        from_fn(|lane| a[lane] * b[lane] + sum[lane])
    }
}
