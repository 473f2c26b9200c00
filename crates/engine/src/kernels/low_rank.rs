//! A product with a bias, and with the low-rank changes of each token's own adapter.

use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, bail};

use super::simd::LANES;
use super::{Matrix, pool};

/// Writing waits for memory, so even one token's work is cut into so many for the threads. That changes no bit.
const PIECES: usize = 4;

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
    /// `output` starts at `start`, and this change at `first_row`. `lowered` is `down × input`.
    fn raise(&self, lowered: &[f32], first_row: usize, output: &mut [f32], start: usize) {
        let rows = self.up.len() / self.rank;
        let (from, to) = (start.max(first_row), (start + output.len()).min(first_row + rows));
        for (weight, up) in lowered.iter().zip(self.up.chunks_exact(rows)).take_while(|_| from < to) {
            let pairs = output[from - start..to - start].iter_mut().zip(&up[from - first_row..]);
            pairs.for_each(|(output, up)| *output += weight * up);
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
        let (mut pairs, mut first_pairs) = (Vec::new(), Vec::new());
        for (changes, input) in self.changes.iter().zip(input.chunks_exact(columns)) {
            first_pairs.push(pairs.len());
            pairs.extend(
                changes.iter().flat_map(|(_, change)| change.down.chunks_exact(columns)).map(|down| (down, input)),
            );
        }
        let (mut lowered, share) = (vec![0.0; pairs.len()], pairs.len().div_ceil(PIECES).max(1));
        pool::split_chunks(&mut lowered, share, |piece, lowered| {
            lowered
                .iter_mut()
                .zip(&pairs[piece * share..])
                .for_each(|(lowered, (down, input))| *lowered = dot(down, input));
        });
        let share = if output.len() == rows { rows.div_ceil(PIECES) } else { rows };
        pool::split_chunks(&mut output, share, |piece, output| {
            let (token, start) = (piece * share / rows, piece * share % rows);
            output.iter_mut().zip(self.bias.iter().skip(start)).for_each(|(output, bias)| *output += bias);
            let mut lowered = &lowered[first_pairs[token]..];
            for (first_row, change) in &self.changes[token] {
                change.raise(lowered, *first_row, output, start);
                lowered = &lowered[change.rank..];
            }
        });
        Ok((CpuStorage::F32(output), shape))
    }
}
