//! A quantized weight matrix, and its product with activations.

mod formats;
mod inputs;
mod levels;
#[cfg(feature = "webgpu")]
mod packing;
mod panels;
mod streams;
mod sweep;
#[cfg(test)]
mod tests;

use std::collections::TryReserveError;

use candle_core::{CpuStorage, CustomOp1, Device, Layout, Result, Shape, Tensor, bail};

use super::pool::Disjoint;
use super::rows_of;
use super::tile::{COLUMNS, ROWS};
use formats::{Flat, Format, Nested};
#[cfg(feature = "webgpu")]
pub use packing::Packing;
use panels::{Output, Panels, Part};

/// The block types that the kernels multiply as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Precision {
    Q4_0,
    Q4_1,
    Q5_0,
    Q5_1,
    Q8_0,
    Iq4Nl,
    Q4K,
    Q5K,
    Q6K,
}

/// Evaluates `$body` with `$F` as the format of a precision.
macro_rules! with_format {
    ($precision:expr, |$F:ident| $body:expr) => {
        with_format!(@ $precision, $F, $body, Q4_0 Flat<4, 1>, Q4_1 Flat<4, 2>, Q5_0 Flat<5, 1>, Q5_1 Flat<5, 2>,
            Q8_0 Flat<8, 1>, Iq4Nl Flat<4, 1, true>, Q4K Nested<4>, Q5K Nested<5>, Q6K Nested<6>)
    };
    (@ $precision:expr, $F:ident, $body:expr, $($name:ident $format:ty),*) => {
        match $precision {$(
            Precision::$name => {
                type $F = $format;
                $body
            }
        )*}
    };
}
#[cfg(any(test, feature = "webgpu"))]
use with_format;

impl Precision {
    /// The weights in a block of the file, and its bytes.
    pub fn stored_block(self) -> (usize, usize) {
        with_format!(self, |F| (F::BLOCKS * COLUMNS, F::STORED_BYTES))
    }

    /// In memory, for so many weights.
    pub fn bytes(self, weights: u64) -> u64 {
        with_format!(self, |F| weights * size_of::<F>() as u64 / (ROWS * F::BLOCKS * COLUMNS) as u64)
    }
}

/// As a Candle operation, it maps `[tokens, columns]` to `[tokens, rows]`.
pub struct Matrix {
    /// Stacked. A file may give the values more bits than the queries and keys.
    parts: Vec<Box<dyn Part>>,
    columns: usize,
}

impl Matrix {
    /// Rows must come in multiples of this, but for a part's last.
    pub const PANEL_ROWS: usize = ROWS;

    pub fn new(columns: usize) -> Self {
        Self { parts: Vec::new(), columns }
    }

    /// Makes room for more rows below. The columns must be whole blocks of this precision.
    pub fn begin_part(&mut self, precision: Precision, rows: usize) -> std::result::Result<(), TryReserveError> {
        self.parts.push(with_format!(precision, |F| Box::new(Panels::<F>::with_capacity(rows, self.columns)?)));
        Ok(())
    }

    /// Adds rows, as the file stores them, to the last part. Helpers begin while this thread calls `meanwhile`.
    pub fn push_rows(&mut self, stored: &[u8], meanwhile: &mut dyn FnMut()) -> Result<()> {
        if !self.parts.last_mut().expect("a part was begun").push_rows(stored, meanwhile) {
            bail!("a weight is not a number");
        }
        Ok(())
    }

    /// Each part, with its first row.
    fn placed(&self) -> impl Iterator<Item = (usize, &dyn Part)> {
        self.parts.iter().scan(0, |end, part| Some((std::mem::replace(end, *end + part.rows()), &**part)))
    }

    /// Dequantizes only the rows asked for, so an embedding table stays quantized.
    pub fn look_up(&self, rows: &[u32]) -> Result<Tensor> {
        let mut values = Vec::with_capacity(rows.len() * self.columns);
        for row in rows.iter().map(|&row| row as usize) {
            let Some((first, part)) = self.placed().find(|(first, part)| row < first + part.rows()) else {
                bail!("token {row} has no embedding")
            };
            part.append_row(row - first, &mut values);
        }
        Tensor::from_vec(values, (rows.len(), self.columns), &Device::Cpu)
    }
}

impl CustomOp1 for Matrix {
    fn name(&self) -> &'static str {
        "quantized-product"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (values, tokens) = rows_of(storage, layout, self.columns)?;
        let width = self.parts.iter().map(|part| part.rows()).sum();
        let mut output = vec![0.0; tokens * width];
        for (first, part) in self.placed() {
            part.multiply(values, &Output { values: Disjoint::new(&mut output), width, first });
        }
        Ok((CpuStorage::F32(output), (tokens, width).into()))
    }
}
