//! Q8_0 weights times 16-bit activations.
//!
//! WebAssembly's dot product takes 16-bit lanes anyway. Using all their bits lets one scale serve a
//! whole token, which is both cheaper and more exact than 8 bits with a scale for each block.

use super::block::{Block, COLUMNS, GROUPS, Inputs};
use super::elementwise::{quantize, scale_for};
use super::matrix::{Format, Scaled, Totals};
use super::simd::Simd;

pub type Q8 = Block<i8>;

impl Format for Q8 {
    const STORED_BYTES: usize = COLUMNS;
    type Inputs = Inputs;

    fn set_row(&mut self, row: usize, stored: &[u8]) {
        Block::set_row(self, row, bytemuck::from_bytes(stored));
    }

    fn weight(&self, row: usize, column: usize) -> i8 {
        self.get(row, column)
    }

    fn quantize<'a>(values: &[f32], inputs: impl Iterator<Item = &'a mut Inputs>) -> f32 {
        let (scale, inverse) = scale_for(values, i16::MAX);
        for (values, inputs) in values.as_chunks::<COLUMNS>().0.iter().zip(inputs) {
            quantize(values, inverse, inputs);
        }
        scale
    }

    #[inline(always)]
    fn accumulate<S: Simd, const G: usize, const T: usize>(
        simd: S,
        block: &Scaled<Self>,
        inputs: &[Inputs; T],
        totals: &mut [Totals; T],
    ) {
        for first_group in (0..GROUPS / G).map(|pass| pass * G) {
            let sums = block.weights.dot::<S, G, T>(simd, first_group, inputs);
            for group in 0..G {
                let scales = simd.to_floats(simd.widen(simd.load_shorts(&block.scales[first_group + group])));
                for token in 0..T {
                    simd.accumulate(
                        simd.to_floats(sums[token][group]),
                        scales,
                        &mut totals[token][first_group + group],
                    );
                }
            }
        }
    }
}
