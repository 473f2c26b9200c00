//! Plain arrays, for the compiler to vectorize. This is also the definition of each instruction.

use std::array::from_fn;

use bytemuck::cast;

use super::{LANES, Lanes, Simd};

/// `IS_SIGNED` is how [`Simd::dot_bytes`] reads a weight. Tests try both.
#[derive(Clone, Copy)]
pub struct Portable<const IS_SIGNED: bool>;

const SHORTS: usize = 2 * LANES;
const BYTES: usize = 4 * LANES;

/// Each is optimized by itself before it is inlined, which compiles in seconds where `inline(always)` takes minutes.
/// On x86 they only serve processors without AVX2, and stay calls.
macro_rules! instructions {
    ($($method:item)*) => {$(
        #[cfg_attr(target_arch = "x86_64", inline(never))]
        #[cfg_attr(not(target_arch = "x86_64"), inline)]
        $method
    )*};
}

impl<const IS_SIGNED: bool> Simd for Portable<IS_SIGNED> {
    type Integers = Lanes;
    type Floats = [f32; LANES];

    instructions! {
        fn load_integers(self, lanes: &Lanes) -> Lanes {
            *lanes
        }

        fn store_integers(self, integers: Lanes) -> Lanes {
            integers
        }

        fn splat_integer(self, value: i32) -> Lanes {
            [value; LANES]
        }

        fn widen_shorts(self, shorts: &[i16; LANES]) -> Lanes {
            shorts.map(i32::from)
        }

        fn widen_bytes(self, bytes: &[i8; LANES]) -> Lanes {
            bytes.map(i32::from)
        }

        fn widen_pairs(self, bytes: &[i8; SHORTS]) -> Lanes {
            cast(bytes.map(i16::from))
        }

        fn and(self, a: Lanes, b: Lanes) -> Lanes {
            from_fn(|lane| a[lane] & b[lane])
        }

        fn xor(self, a: Lanes, b: Lanes) -> Lanes {
            from_fn(|lane| a[lane] ^ b[lane])
        }

        fn shift_shorts_right(self, shorts: Lanes, bits: u32) -> Lanes {
            cast(cast::<_, [u16; SHORTS]>(shorts).map(|short| short >> bits))
        }

        fn look_up(self, table: &[u8; 16], bytes: Lanes) -> Lanes {
            cast(cast::<_, [u8; BYTES]>(bytes).map(|byte| table[usize::from(byte)]))
        }

        fn dot_shorts(self, a: Lanes, b: Lanes, sum: Lanes) -> Lanes {
            let [a, b]: [[i16; SHORTS]; 2] = cast([a, b]);
            let product = |place: usize| i32::from(a[place]) * i32::from(b[place]);
            from_fn(|lane| sum[lane] + product(2 * lane) + product(2 * lane + 1))
        }

        fn dot_small(self, signed: Lanes, small: Lanes, sums: Lanes) -> Lanes {
            let ([signed, small], sums): ([[i8; BYTES]; 2], [i16; SHORTS]) = (cast([signed, small]), cast(sums));
            #[cfg(test)]
            assert!(small.iter().all(|&byte| byte >= 0), "x86 and ARM would disagree");
            let product = |place: usize| i16::from(signed[place]) * i16::from(small[place]);
            cast::<[i16; SHORTS], _>(from_fn(|half| sums[half] + product(2 * half) + product(2 * half + 1)))
        }

        fn dot_bytes(self, signed: Lanes, weights: Lanes, sum: Lanes) -> Lanes {
            let [signed, weights]: [[i8; BYTES]; 2] = cast([signed, weights]);
            let weight = |byte: i8| if IS_SIGNED { i32::from(byte) } else { byte.cast_unsigned().into() };
            let product = |place: usize| i32::from(signed[place]) * weight(weights[place]);
            from_fn(|lane| sum[lane] + (4 * lane..4 * lane + 4).map(product).sum::<i32>())
        }

        fn to_floats(self, integers: Self::Integers) -> Self::Floats {
            integers.map(|integer| integer as f32)
        }

        fn load(self, floats: &[f32; LANES]) -> Self::Floats {
            *floats
        }

        fn store(self, floats: Self::Floats) -> [f32; LANES] {
            floats
        }

        fn splat(self, value: f32) -> Self::Floats {
            [value; LANES]
        }

        fn multiply(self, a: Self::Floats, b: Self::Floats) -> Self::Floats {
            from_fn(|lane| a[lane] * b[lane])
        }

        fn multiply_add(self, a: Self::Floats, b: Self::Floats, sum: Self::Floats) -> Self::Floats {
            from_fn(|lane| a[lane] * b[lane] + sum[lane])
        }
    }
}
