//! Q4_0 weights times 8-bit activations, on the dot product of bytes.
//!
//! The weights go in as stored, 0 to 15, which is the range that relaxed SIMD defines. Their offset
//! of 8 is taken off through the starting value of the sum. A block's true sum is at most
//! 32 × 8 × 127, so it fits 16 bits however often it wraps on the way.

use super::block::{COLUMNS, GROUPS, opaque, unroll};
use super::elementwise::{round, scale_for};
use super::matrix::{Format, Scaled, Totals};
use super::simd::{LANES, Pairs, Simd};

/// A stored byte holds a column in its low bits and the column 16 further on in its high bits.
const HALF: usize = COLUMNS / 2;
const OFFSET: i8 = 8;

/// `[pair of stored bytes][group of rows]`
#[derive(Clone, Copy, Default)]
pub struct Q4([[Pairs<u8>; GROUPS]; HALF / 2]);

#[derive(Clone, Copy, Default)]
pub struct ByteInputs {
    /// `[pair][low or high half]`. Each pair is written twice: a 32-bit splat is the cheapest.
    pairs: [[[i8; 4]; 2]; HALF / 2],
    /// Minus the offset times the sum of the inputs, as a 16-bit integer written twice.
    start: [i8; 4],
    scale: f32,
}

impl Format for Q4 {
    const STORED_BYTES: usize = HALF;
    type Inputs = ByteInputs;

    fn set_row(&mut self, row: usize, stored: &[u8]) {
        for (slot, pair) in self.0.iter_mut().zip(stored.as_chunks().0) {
            slot[row / LANES][row % LANES] = *pair;
        }
    }

    fn weight(&self, row: usize, column: usize) -> i8 {
        let byte = self.0[column % HALF / 2][row / LANES][row % LANES][column % 2];
        (if column < HALF { byte & 0x0f } else { byte >> 4 }) as i8 - OFFSET
    }

    fn quantize<'a>(values: &[f32], inputs: impl Iterator<Item = &'a mut ByteInputs>) -> f32 {
        for (values, inputs) in values.as_chunks::<COLUMNS>().0.iter().zip(inputs) {
            let (scale, inverse) = scale_for(values, i8::MAX.into());
            let bytes = values.map(|value| round(value * inverse) as i8);
            for (index, &[first, second]) in bytes.as_chunks().0.iter().enumerate() {
                inputs.pairs[index % (HALF / 2)][index / (HALF / 2)] = [first, second, first, second];
            }
            let sum: i16 = bytes.iter().map(|&byte| i16::from(byte)).sum();
            inputs.start = bytemuck::cast([-i16::from(OFFSET) * sum; 2]);
            inputs.scale = scale;
        }
        1.0
    }

    /// The sums are half as wide as Q8_0's, so both groups always fit the registers.
    #[inline(always)]
    fn accumulate<S: Simd, const G: usize, const T: usize>(
        simd: S,
        block: &Scaled<Self>,
        inputs: &[ByteInputs; T],
        totals: &mut [Totals; T],
    ) {
        let (block, inputs) = (opaque(block), inputs.each_ref().map(opaque));
        let mut sums = [[simd.splat_bytes(&[0; 4]); GROUPS]; T];
        for token in 0..T {
            sums[token] = [simd.splat_bytes(&inputs[token].start); GROUPS];
        }
        unroll!(|pair| in [0 1 2 3 4 5 6 7] {
            let [first, second] = &block.weights.0[pair];
            let nibbles = [simd.split_nibbles(first), simd.split_nibbles(second)];
            for half in 0..2 {
                for token in 0..T {
                    let values = simd.splat_bytes(&inputs[token].pairs[pair][half]);
                    for group in 0..GROUPS {
                        sums[token][group] = simd.dot_bytes(values, nibbles[group][half], sums[token][group]);
                    }
                }
            }
        });
        for group in 0..GROUPS {
            let scales = simd.to_floats(simd.widen(simd.load_shorts(&block.scales[group])));
            for token in 0..T {
                let scales = simd.multiply(scales, simd.splat(inputs[token].scale));
                simd.accumulate(simd.to_floats(simd.widen(sums[token][group])), scales, &mut totals[token][group]);
            }
        }
    }
}
