//! x86 with AVX2 and FMA: one register for each vector.

use std::arch::x86_64::*;

use bytemuck::cast;

use super::{Kernel, LANES, Lanes, Simd};

#[derive(Clone, Copy)]
pub struct Avx2<const HAS_VNNI: bool = false>(());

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

impl Avx2<true> {
    pub fn with_vnni() -> Option<Self> {
        Avx2::detect().filter(|_| is_x86_feature_detected!("avxvnni")).map(|_| Self(()))
    }

    pub fn run_with_vnni<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,fma,avxvnni")]
        fn with_features<K: Kernel>(simd: Avx2<true>, kernel: K) -> K::Output {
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

impl<const HAS_VNNI: bool> Simd for Avx2<HAS_VNNI> {
    type Integers = __m256i;
    type Floats = __m256;

    instructions! {
        fn splat_integer(value: i32) -> __m256i { _mm256_set1_epi32(value) }
        fn widen_shorts(shorts: &[i16; LANES]) -> __m256i { _mm256_cvtepi16_epi32(cast(*shorts)) }
        fn widen_bytes(bytes: &[i8; LANES]) -> __m256i { _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(cast(*bytes))) }
        fn widen_pairs(bytes: &[i8; 2 * LANES]) -> __m256i { _mm256_cvtepi8_epi16(cast(*bytes)) }
        fn and(a: __m256i, b: __m256i) -> __m256i { _mm256_and_si256(a, b) }
        fn xor(a: __m256i, b: __m256i) -> __m256i { _mm256_xor_si256(a, b) }
        fn shift_shorts_right(shorts: __m256i, bits: u32) -> __m256i {
            _mm256_srl_epi16(shorts, _mm_cvtsi32_si128(bits.cast_signed()))
        }
        fn look_up(table: &[u8; 16], bytes: __m256i) -> __m256i { _mm256_shuffle_epi8(cast([*table; 2]), bytes) }
        fn dot_shorts(a: __m256i, b: __m256i, sum: __m256i) -> __m256i {
            _mm256_add_epi32(sum, _mm256_madd_epi16(a, b))
        }
        fn dot_small(signed: __m256i, small: __m256i, sums: __m256i) -> __m256i {
            _mm256_add_epi16(sums, _mm256_maddubs_epi16(small, signed))
        }
        fn dot_bytes(signed: __m256i, weights: __m256i, sum: __m256i) -> __m256i {
            if HAS_VNNI {
                return _mm256_dpbusd_avx_epi32(sum, weights, signed);
            }
            _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(weights, signed), _mm256_set1_epi16(1)))
        }
        fn to_floats(integers: __m256i) -> __m256 { _mm256_cvtepi32_ps(integers) }
        fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
        fn multiply(a: __m256, b: __m256) -> __m256 { _mm256_mul_ps(a, b) }
        fn multiply_add(a: __m256, b: __m256, sum: __m256) -> __m256 { _mm256_fmadd_ps(a, b, sum) }
    }

    #[inline(always)]
    fn load_integers(self, lanes: &Lanes) -> __m256i {
        cast(*lanes)
    }

    #[inline(always)]
    fn store_integers(self, integers: __m256i) -> Lanes {
        cast(integers)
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
