//! A quantized weight matrix, repacked into panels of 16 rows, and its product with activations.

use std::collections::TryReserveError;
use std::ops::Range;

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, bail};
use half::f16;

use super::block::{COLUMNS, GROUPS, ROWS, TILE, with_tile_shape};
use super::elementwise::{round, scale_for};
use super::pool::{self, Disjoint};
use super::product_q4::Q4;
use super::product_q8::Q8;
use super::rows_of;
use super::simd::{self, Kernel, LANES, Simd};

/// A core reads memory twice as fast from four places at once as from one. That is the whole cost
/// of a few tokens; many take long enough over each block for one stream to keep up.
const STREAMS: usize = 4;
const FEW_TOKENS: usize = 8;

/// A panel's products with one token: `[group][lane]`.
pub type Totals = [[f32; LANES]; GROUPS];

/// How one precision stores 16 rows by 32 columns, and multiplies them.
pub trait Format: Copy + Default + Sync {
    /// The bytes of one row's 32 weights in a GGUF file, after their 16-bit scale.
    const STORED_BYTES: usize;
    /// One token's 32 activations.
    type Inputs: Copy + Default + Send + Sync + 'static;

    fn set_row(&mut self, row: usize, stored: &[u8]);
    fn weight(&self, row: usize, column: usize) -> i8;
    /// Fills one `Inputs` for each 32 of a token's values, and returns a scale that they all share.
    fn quantize<'a>(values: &[f32], inputs: impl Iterator<Item = &'a mut Self::Inputs>) -> f32;
    /// Adds a block's products with `T` tokens to their totals, `G` groups of rows at a time.
    fn accumulate<S: Simd, const G: usize, const T: usize>(
        simd: S,
        block: &Scaled<Self>,
        inputs: &[Self::Inputs; T],
        totals: &mut [Totals; T],
    );
}

/// Takes some tokens, in tiles of `T`, along a few panels. Each block is read once, and stays in
/// the first-level cache while every token passes it.
pub struct Sweep<'a, F: Format, const G: usize, const T: usize> {
    pub panels: &'a [&'a [Scaled<F>]],
    /// `[block][token]`
    pub inputs: &'a [F::Inputs],
    /// `[panel][token]`
    pub totals: &'a mut [Totals],
    pub tokens: Range<usize>,
}

impl<F: Format, const G: usize, const T: usize> Kernel for Sweep<'_, F, G, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let all_tokens = self.totals.len() / self.panels.len();
        for (index, inputs) in self.inputs.chunks_exact(all_tokens).enumerate() {
            let inputs = inputs[self.tokens.clone()].as_chunks().0;
            for (stream, panel) in self.panels.iter().enumerate() {
                let totals = self.totals[stream * all_tokens..][self.tokens.clone()].as_chunks_mut().0;
                for (inputs, totals) in inputs.iter().zip(totals) {
                    F::accumulate::<S, G, T>(simd, &panel[index], inputs, totals);
                }
            }
        }
    }
}

/// A block with its rows' scales, as fractions of each row's largest. These take no more room than
/// the file's 16-bit floats, which WebAssembly cannot convert quickly.
#[derive(Clone, Copy, Default)]
#[repr(C, align(32))]
pub struct Scaled<F> {
    pub weights: F,
    pub scales: [[i16; LANES]; GROUPS],
}

struct Panels<F> {
    /// `[panel][block of columns]`
    blocks: Vec<Scaled<F>>,
    row_scales: Vec<f32>,
    blocks_across: usize,
}

impl<F: Format> Panels<F> {
    fn with_capacity(rows: usize, columns: usize) -> std::result::Result<Self, TryReserveError> {
        let mut panels = Self { blocks: Vec::new(), row_scales: Vec::new(), blocks_across: columns / COLUMNS };
        panels.blocks.try_reserve_exact(rows.div_ceil(ROWS) * panels.blocks_across)?;
        panels.row_scales.try_reserve_exact(rows)?;
        Ok(panels)
    }

    fn push_rows(&mut self, stored: &[u8]) -> Result<()> {
        let block_bytes = 2 + F::STORED_BYTES;
        let mut scales = Vec::new();
        for stored in stored.chunks_exact(self.blocks_across * block_bytes) {
            let row = self.row_scales.len() % ROWS;
            if row == 0 {
                self.blocks.resize(self.blocks.len() + self.blocks_across, Scaled::default());
            }
            let stored = stored.chunks_exact(block_bytes);
            scales.clear();
            scales.extend(stored.clone().map(|bytes| f16::from_le_bytes([bytes[0], bytes[1]]).to_f32()));
            let (row_scale, inverse) = scale_for(&scales, i16::MAX);
            if !row_scale.is_finite() {
                bail!("a weight is not a number");
            }
            self.row_scales.push(row_scale);
            let panel_start = self.blocks.len() - self.blocks_across;
            for ((block, bytes), scale) in self.blocks[panel_start..].iter_mut().zip(stored).zip(&scales) {
                block.weights.set_row(row, &bytes[2..]);
                block.scales[row / LANES][row % LANES] = round(scale * inverse) as i16;
            }
        }
        Ok(())
    }

    fn panel(&self, index: usize) -> &[Scaled<F>] {
        &self.blocks[index * self.blocks_across..][..self.blocks_across]
    }

    fn append_row(&self, index: usize, values: &mut Vec<f32>) {
        let row = index % ROWS;
        for block in self.panel(index / ROWS) {
            let scale = self.row_scales[index] * f32::from(block.scales[row / LANES][row % LANES]);
            values.extend((0..COLUMNS).map(|column| scale * f32::from(block.weights.weight(row, column))));
        }
    }

    /// The inputs as `[block][token]`, and each token's scale.
    fn quantize(&self, values: &[f32], tokens: usize) -> (Vec<F::Inputs>, Vec<f32>) {
        let (mut inputs, mut scales) = (vec![F::Inputs::default(); tokens * self.blocks_across], vec![0.0; tokens]);
        let (shared, columns) = (Disjoint::new(&mut inputs), self.blocks_across * COLUMNS);
        pool::split_chunks(&mut scales, 1, |token, scale| {
            let places = (0..self.blocks_across).map(|block| block * tokens + token);
            // SAFETY: these are the token's own places, and one thread has the token.
            let inputs = places.map(|place| &mut unsafe { shared.part(place..place + 1) }[0]);
            scale[0] = F::quantize(&values[token * columns..][..columns], inputs);
        });
        (inputs, scales)
    }

    /// `[tokens, columns]` to `[tokens, rows]`.
    fn multiply(&self, values: &[f32], tokens: usize) -> Vec<f32> {
        let (inputs, token_scales) = &self.quantize(values, tokens);
        let (rows, tiled) = (self.row_scales.len(), tokens / TILE * TILE);
        let (panel_count, streams) = (rows.div_ceil(ROWS), if tokens <= FEW_TOKENS { STREAMS } else { 1 });
        let tasks = panel_count.div_ceil(streams);

        let mut output = vec![0.0; tokens * rows];
        let shared = Disjoint::new(&mut output);
        pool::split(tasks, |range| {
            let (mut panels, mut totals) = (Vec::with_capacity(streams), Vec::with_capacity(streams * tokens));
            for task in range {
                // The next task's panels follow these in memory, so each stream runs on.
                let indices = (task..panel_count).step_by(tasks);
                panels.clear();
                panels.extend(indices.clone().map(|index| self.panel(index)));
                totals.clear();
                totals.resize(panels.len() * tokens, Totals::default());
                for tokens in [0..tiled, tiled..tokens].into_iter().filter(|tokens| !tokens.is_empty()) {
                    with_tile_shape!(tokens.len(), |G, T| {
                        simd::run(Sweep::<F, G, T> { panels: &panels, inputs, totals: &mut totals, tokens })
                    });
                }
                for (index, totals) in indices.zip(totals.chunks(tokens)) {
                    let present = ROWS.min(rows - index * ROWS);
                    let mut row_scales = [0.0; ROWS];
                    row_scales
                        .iter_mut()
                        .zip(&self.row_scales[index * ROWS..])
                        .for_each(|(copy, scale)| *copy = *scale);
                    for (token, (totals, token_scale)) in totals.iter().zip(token_scales).enumerate() {
                        let start = token * rows + index * ROWS;
                        // SAFETY: these are the panel's own rows, and one thread has the panel.
                        let output = unsafe { shared.part(start..start + present) };
                        let scaled: [f32; ROWS] =
                            std::array::from_fn(|row| totals.as_flattened()[row] * row_scales[row] * token_scale);
                        // A copy of unknown length is a call out of WebAssembly.
                        match output.first_chunk_mut() {
                            Some(whole) => *whole = scaled,
                            None => output.copy_from_slice(&scaled[..present]),
                        }
                    }
                }
            }
        });
        output
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Q8,
    Q4,
}

impl Precision {
    pub fn dtype(self) -> GgmlDType {
        match self {
            Self::Q8 => GgmlDType::Q8_0,
            Self::Q4 => GgmlDType::Q4_0,
        }
    }
}

enum Weights {
    Q8(Panels<Q8>),
    Q4(Panels<Q4>),
}

/// As a Candle operation, it maps `[tokens, columns]` to `[tokens, rows]`.
pub struct Matrix {
    weights: Weights,
    columns: usize,
}

impl Matrix {
    /// An empty matrix with room for `rows`. `columns` must be a multiple of 32.
    pub fn with_capacity(
        precision: Precision,
        rows: usize,
        columns: usize,
    ) -> std::result::Result<Self, TryReserveError> {
        let weights = match precision {
            Precision::Q8 => Weights::Q8(Panels::with_capacity(rows, columns)?),
            Precision::Q4 => Weights::Q4(Panels::with_capacity(rows, columns)?),
        };
        Ok(Self { weights, columns })
    }

    pub fn push_rows(&mut self, rows: &QTensor) -> Result<()> {
        match (&mut self.weights, rows.dtype(), rows.shape().dims2()?.1 == self.columns) {
            (Weights::Q8(panels), GgmlDType::Q8_0, true) => panels.push_rows(&rows.data()?),
            (Weights::Q4(panels), GgmlDType::Q4_0, true) => panels.push_rows(&rows.data()?),
            _ => bail!("{rows:?} does not fit its matrix"),
        }
    }

    fn rows(&self) -> usize {
        match &self.weights {
            Weights::Q8(panels) => panels.row_scales.len(),
            Weights::Q4(panels) => panels.row_scales.len(),
        }
    }

    /// Dequantizes only the rows asked for, so an embedding table stays quantized.
    pub fn look_up(&self, rows: &[u32]) -> Result<candle_core::Tensor> {
        let mut values = Vec::with_capacity(rows.len() * self.columns);
        for row in rows.iter().map(|&row| row as usize) {
            match &self.weights {
                _ if row >= self.rows() => bail!("token {row} has no embedding"),
                Weights::Q8(panels) => panels.append_row(row, &mut values),
                Weights::Q4(panels) => panels.append_row(row, &mut values),
            }
        }
        candle_core::Tensor::from_vec(values, (rows.len(), self.columns), &candle_core::Device::Cpu)
    }
}

impl CustomOp1 for Matrix {
    fn name(&self) -> &'static str {
        "quantized-product"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (values, tokens) = rows_of(storage, layout, self.columns)?;
        let output = match &self.weights {
            Weights::Q8(panels) => panels.multiply(values, tokens),
            Weights::Q4(panels) => panels.multiply(values, tokens),
        };
        Ok((CpuStorage::F32(output), (tokens, self.rows()).into()))
    }
}
