//! x86 with AVX2 and FMA: one register for each vector.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Kernel, LANES, Pairs, Simd};

#[derive(Clone, Copy)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")).then_some(Self(()))
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,fma")]
        fn with_features<K: Kernel>(simd: Avx2, kernel: K) -> K::Output {
            kernel.run(simd)
        }
        // SAFETY: `self` exists, so the features were detected.
        unsafe { with_features(self, kernel) }
    }
}

/// Defines methods whose only unsafety is that they need the detected features.
macro_rules! instructions {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $output:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $type),*) -> $output {
            // SAFETY: `self` exists, so the features were detected. No pointers are involved.
            unsafe { $body }
        }
    )*};
}

impl Simd for Avx2 {
    type Pairs = __m256i;
    type Shorts = __m128i;
    type Integers = __m256i;
    type Floats = __m256;

    instructions! {
        fn widen_pairs(pairs: &Pairs<i8>) -> __m256i { _mm256_cvtepi8_epi16(cast(*pairs)) }
        fn splat_pair(pair: &[i16; 2]) -> __m256i { _mm256_set1_epi32(cast(*pair)) }
        fn zero() -> __m256i { _mm256_setzero_si256() }
        fn dot(a: __m256i, b: __m256i, sum: __m256i) -> __m256i {
            _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))
        }
        fn split_nibbles(pairs: &Pairs<u8>) -> [__m128i; 2] {
            let (bytes, mask) = (cast(*pairs), _mm_set1_epi8(0x0f));
            [_mm_and_si128(bytes, mask), _mm_and_si128(_mm_srli_epi16::<4>(bytes), mask)]
        }
        fn splat_bytes(bytes: &[i8; 4]) -> __m128i { _mm_set1_epi32(cast(*bytes)) }
        fn dot_bytes(signed: __m128i, small: __m128i, sum: __m128i) -> __m128i {
            _mm_add_epi16(sum, _mm_maddubs_epi16(small, signed))
        }
        fn widen(shorts: __m128i) -> __m256i { _mm256_cvtepi16_epi32(shorts) }
        fn to_floats(integers: __m256i) -> __m256 { _mm256_cvtepi32_ps(integers) }
        fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
        fn multiply(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn multiply_add(a: __m256, b: __m256, sum: __m256) -> __m256 { _mm256_fmadd_ps(a, b, sum) }
    }

    #[inline(always)]
    fn load_pairs(self, pairs: &Pairs<i16>) -> __m256i {
        cast(*pairs)
    }

    #[inline(always)]
    fn load_shorts(self, shorts: &[i16; LANES]) -> __m128i {
        cast(*shorts)
    }

    #[inline(always)]
    fn load(self, floats: &[f32; LANES]) -> __m256 {
        cast(*floats)
    }

    #[inline(always)]
    fn store(self, floats: __m256) -> [f32; LANES] {
        cast(floats)
    }
}
