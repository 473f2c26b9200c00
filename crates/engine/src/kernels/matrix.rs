//! A quantized weight matrix, repacked into panels of 16 rows, and its product with activations.

use std::collections::TryReserveError;

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape, bail};
use half::f16;

use super::block::{COLUMNS, GROUPS, ROWS, TILE};
use super::elementwise::{round, scale_for};
use super::pool::{self, Disjoint};
use super::product_q4::Q4;
use super::product_q8::Q8;
use super::rows_of;
use super::simd::LANES;

/// `[token][group][lane]`: a panel's products with a tile of tokens.
pub type Products = [[[f32; LANES]; GROUPS]; TILE];

/// How one precision stores 16 rows by 32 columns, and multiplies them.
pub trait Format: Copy + Default + Sync {
    /// The bytes of one row's 32 weights in a GGUF file, after their 16-bit scale.
    const STORED_BYTES: usize;
    /// One token's 32 activations.
    type Inputs: Copy + Default + Send + Sync;

    fn set_row(&mut self, row: usize, stored: &[u8]);
    fn weight(&self, row: usize, column: usize) -> i8;
    /// Fills one `Inputs` for each 32 of a token's values, and returns a scale that they all share.
    fn quantize<'a>(values: &[f32], inputs: impl Iterator<Item = &'a mut Self::Inputs>) -> f32
    where
        Self::Inputs: 'a;
    /// `inputs` is `[block][token]`, for at most [`TILE`] tokens.
    fn multiply(panel: &[Scaled<Self>], inputs: &[Self::Inputs], products: &mut Products);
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

    /// `[tokens, columns]` to `[tokens, rows]`.
    fn multiply(&self, values: &[f32], tokens: usize) -> Vec<f32> {
        let (rows, across) = (self.row_scales.len(), self.blocks_across);
        let mut inputs = vec![F::Inputs::default(); tokens * across];
        let mut token_scales = vec![0.0; tokens];
        let mut tiles: Vec<_> = inputs.chunks_mut(TILE * across).zip(token_scales.chunks_mut(TILE)).collect();
        pool::split_chunks(&mut tiles, 1, |tile, parts| {
            let (inputs, scales) = &mut parts[0];
            let count = scales.len();
            for (token, scale) in scales.iter_mut().enumerate() {
                let values = &values[(tile * TILE + token) * across * COLUMNS..][..across * COLUMNS];
                *scale = F::quantize(values, inputs[token..].iter_mut().step_by(count));
            }
        });

        let mut output = vec![0.0; tokens * rows];
        let shared = Disjoint::new(&mut output);
        pool::split(rows.div_ceil(ROWS), |panels| {
            let mut products = Products::default();
            // A panel stays in the first-level cache while every token passes it.
            for panel in panels {
                let row_scales = &self.row_scales[panel * ROWS..rows.min((panel + 1) * ROWS)];
                for (tile, inputs) in inputs.chunks(TILE * across).enumerate() {
                    F::multiply(self.panel(panel), inputs, &mut products);
                    for (token, products) in (tile * TILE..tokens).zip(&products) {
                        let start = token * rows + panel * ROWS;
                        // SAFETY: these are the panel's own rows, and one thread has the panel.
                        let output = unsafe { shared.part(start..start + row_scales.len()) };
                        let token_scale = token_scales[token];
                        for ((output, product), scale) in output.iter_mut().zip(products.as_flattened()).zip(row_scales)
                        {
                            *output = product * scale * token_scale;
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
