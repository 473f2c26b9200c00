//! A product with a bias, and with the low-rank changes of each token's own adapter.

use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, bail};

use super::simd::LANES;
use super::{Matrix, pool};

/// Adds `up × down × input` to a product.
pub struct LowRank {
    pub rank: usize,
    /// `[rank][column]`
    pub down: Vec<f32>,
    /// `[rank][row]`, with the adapter's scale in it.
    pub up: Vec<f32>,
}

/// Each lane is summed apart, then the lanes: the order is fixed, yet it vectorizes.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 2 * LANES];
    // A matrix's columns are a multiple of 32.
    for (a, b) in a.as_chunks::<{ 2 * LANES }>().0.iter().zip(b.as_chunks::<{ 2 * LANES }>().0) {
        for lane in 0..2 * LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum()
}

impl LowRank {
    fn add(&self, input: &[f32], output: &mut [f32]) {
        let rows = self.up.len() / self.rank;
        for (down, up) in self.down.chunks_exact(input.len()).zip(self.up.chunks_exact(rows)) {
            let weight = dot(down, input);
            output.iter_mut().zip(up).for_each(|(output, up)| *output += weight * up);
        }
    }
}

/// As a Candle operation, it maps `[tokens, columns]` to `[tokens, rows]`.
pub struct Amended<'a> {
    pub matrix: &'a Matrix,
    /// For the first rows, if for any.
    pub bias: &'a [f32],
    /// For each token: the first row that a change is for, and the change.
    pub changes: &'a [Vec<(usize, &'a LowRank)>],
}

impl CustomOp1 for Amended<'_> {
    fn name(&self) -> &'static str {
        "amended-product"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (CpuStorage::F32(mut output), shape) = self.matrix.cpu_fwd(storage, layout)? else { bail!("not floats") };
        let (columns, rows) = (layout.shape().dims2()?.1, shape.dims2()?.1);
        let (input, _) = super::rows_of(storage, layout, columns)?;
        pool::split_chunks(&mut output, rows, |token, output| {
            output.iter_mut().zip(self.bias).for_each(|(output, bias)| *output += bias);
            for (first_row, change) in &self.changes[token] {
                change.add(&input[token * columns..][..columns], &mut output[*first_row..]);
            }
        });
        Ok((CpuStorage::F32(output), shape))
    }
}
