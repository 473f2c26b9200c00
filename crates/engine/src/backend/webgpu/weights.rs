//! Streams matrices from a file to the GPU, a few megabytes at a time, packed as they are for the CPU.

use std::ops::Range;
use std::rc::Rc;

use bytemuck::{Pod, Zeroable};

use super::Refusal;
use super::constants::Constants;
use super::gpu::{Buffer, Gpu, QUAD_BYTES};
use crate::adapter::Stack;
use crate::gguf::{Gguf, Stored};
use crate::kernels::{Matrix, Precision};

/// The rows that a workgroup multiplies. A part is padded with zeros to whole bands.
pub const BAND: usize = 2 * Matrix::PANEL_ROWS;
const STRETCH_BYTES: u64 = 4 << 20;
/// The driver holds a copy of what is written until the GPU has taken it, so loading waits for that after so much.
const MOST_BYTES_UNDER_WAY: u64 = 64 << 20;

/// As in `blocks.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Part {
    pub format: u32,
    pub first_band: u32,
    pub first_row: u32,
    pub rows: u32,
    units: u32,
    row_scales: u32,
    bias: u32,
    unused: u32,
}

/// What one dispatch multiplies: a stack, or a piece of a table that is too large for one binding.
pub struct Weights {
    pub buffer: Buffer,
    pub parts: Vec<Part>,
    /// Each once.
    pub formats: Vec<Precision>,
    pub bands: u32,
    pub columns: usize,
}

/// Some rows of a tensor.
struct Rows {
    stored: Stored,
    rows: Range<usize>,
    /// In the whole stack.
    first_row: usize,
    /// In the constants, for the tensor's first row.
    bias: Option<u32>,
}

/// Of so many rows: the bytes of their units, and those of their scales.
fn packed_bytes(stored: &Stored, rows: usize) -> [u64; 2] {
    let rows = rows.next_multiple_of(BAND) as u64;
    [stored.kind.precision().bytes(rows * stored.shape[1] as u64), rows * size_of::<f32>() as u64]
}

pub struct Uploader<'a, 'b> {
    pub file: &'a mut Gguf<'b>,
    pub constants: &'a mut Constants,
    gpu: &'a Rc<Gpu>,
    bytes_under_way: u64,
}

impl<'a, 'b> Uploader<'a, 'b> {
    pub fn new(gpu: &'a Rc<Gpu>, file: &'a mut Gguf<'b>, constants: &'a mut Constants) -> Self {
        Self { file, constants, gpu, bytes_under_way: 0 }
    }

    fn parts(&mut self, stack: &Stack) -> Result<Vec<Rows>, Refusal> {
        let (mut parts, mut first_row) = (Vec::new(), 0);
        for ((name, rows), bias) in stack.parts.iter().zip(stack.biases(self.file)?) {
            let stored = self.file.info(name, &[*rows, stack.columns])?.clone();
            parts.push(Rows { stored, rows: 0..*rows, first_row, bias: bias.map(|bias| self.constants.add(&bias)) });
            first_row += rows;
        }
        Ok(parts)
    }

    pub async fn stack(&mut self, stack: &Stack) -> Result<Weights, Refusal> {
        let parts = self.parts(stack)?;
        self.upload(&parts, stack.columns).await
    }

    /// A stack of one part, in as many pieces as it takes.
    pub async fn table(&mut self, stack: &Stack) -> Result<Vec<Weights>, Refusal> {
        let (Rows { stored, rows, bias, .. }, mut pieces) = (self.parts(stack)?.remove(0), Vec::new());
        let most_rows =
            (self.gpu.binding_bytes / packed_bytes(&stored, BAND).iter().sum::<u64>()).max(1) as usize * BAND;
        for first_row in rows.clone().step_by(most_rows) {
            let piece =
                Rows { stored: stored.clone(), rows: first_row..rows.end.min(first_row + most_rows), first_row, bias };
            pieces.push(self.upload(&[piece], stack.columns).await?);
        }
        Ok(pieces)
    }

    async fn upload(&mut self, sources: &[Rows], columns: usize) -> Result<Weights, Refusal> {
        let bytes = sources.iter().flat_map(|source| packed_bytes(&source.stored, source.rows.len())).sum();
        if bytes > self.gpu.binding_bytes {
            return Err(Refusal::unfit("one of its matrices is larger than WebGPU's limit of 128 MiB"));
        }
        let mut weights =
            Weights { buffer: self.gpu.buffer(bytes), parts: Vec::new(), formats: Vec::new(), bands: 0, columns };
        let mut units = 0;
        for Rows { stored, rows, first_row, bias } in sources {
            let (format, [unit_bytes, scale_bytes]) = (stored.kind.precision(), packed_bytes(stored, rows.len()));
            if !weights.formats.contains(&format) {
                weights.formats.push(format);
            }
            weights.parts.push(Part {
                format: weights.formats.iter().take_while(|&&other| other != format).count() as u32,
                first_band: weights.bands,
                first_row: *first_row as u32,
                rows: rows.len() as u32,
                units: (units / QUAD_BYTES) as u32,
                row_scales: ((units + unit_bytes) / QUAD_BYTES) as u32,
                bias: bias.map_or(0, |bias| bias + rows.start as u32 / 4),
                unused: 0,
            });
            self.write(&weights.buffer, [units, units + unit_bytes], stored, rows.clone()).await?;
            weights.bands += rows.len().div_ceil(BAND) as u32;
            units += unit_bytes + scale_bytes;
        }
        Ok(weights)
    }

    /// `places` are where the units go, and the scales.
    async fn write(
        &mut self,
        buffer: &Buffer,
        mut places: [u64; 2],
        stored: &Stored,
        rows: Range<usize>,
    ) -> Result<(), Refusal> {
        let step = ((STRETCH_BYTES / stored.row_bytes()).max(1) as usize).next_multiple_of(BAND);
        for first in rows.clone().step_by(step) {
            let stretch = self.file.rows_of(stored, first..rows.end.min(first + step))?;
            for (place, bytes) in places.iter_mut().zip(stretch.packed()) {
                self.gpu.queue.write_buffer(buffer, *place, bytes);
                *place += bytes.len() as u64;
                self.bytes_under_way += bytes.len() as u64;
            }
            if self.bytes_under_way > MOST_BYTES_UNDER_WAY {
                self.bytes_under_way = 0;
                self.gpu.round_trip().await?;
            }
        }
        Ok(())
    }
}
