//! Q8_0 weights times 16-bit activations.
//!
//! WebAssembly's dot product takes 16-bit lanes anyway. Using all their bits lets one scale serve a
//! whole token, which is both cheaper and more exact than 8 bits with a scale for each block.

use super::block::{Block, COLUMNS, GROUPS, Inputs, Steps, with_tile_shape};
use super::elementwise::{quantize, scale_for};
use super::matrix::{Format, Products, Scaled};
use super::simd::{self, Kernel, Simd};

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

    fn multiply(panel: &[Scaled<Self>], inputs: &[Inputs], products: &mut Products) {
        with_tile_shape!(inputs.len() / panel.len(), |G, T| {
            simd::run(Tile::<G, T> { panel, inputs: inputs.as_chunks().0, products })
        });
    }
}

pub struct Tile<'a, const G: usize, const T: usize> {
    pub panel: &'a [Scaled<Q8>],
    pub inputs: &'a [[Inputs; T]],
    pub products: &'a mut Products,
}

impl<const G: usize, const T: usize> Kernel for Tile<'_, G, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let steps = Steps::hidden();
        for first_group in (0..GROUPS / G).map(|pass| pass * G) {
            let mut totals = [[simd.splat(0.0); G]; T];
            for (block, inputs) in self.panel.iter().zip(self.inputs) {
                let sums = block.weights.dot::<S, G, T>(simd, steps, first_group, inputs);
                for group in 0..G {
                    let scales = simd.to_floats(simd.widen(simd.load_shorts(&block.scales[first_group + group])));
                    for token in 0..T {
                        let sum = simd.to_floats(sums[token][group]);
                        totals[token][group] = simd.multiply_add(sum, scales, totals[token][group]);
                    }
                }
            }
            for token in 0..T {
                for group in 0..G {
                    self.products[token][first_group + group] = simd.store(totals[token][group]);
                }
            }
        }
    }
}
