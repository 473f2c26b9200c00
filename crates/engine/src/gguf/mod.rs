//! Reads a GGUF file that may be damaged: its header is checked before anything large is allocated,
//! and matrices are repacked a few rows at a time, so the file is never in memory twice.

mod header;

use std::collections::HashMap;
use std::io::{Read, Seek, SeekFrom};

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use twofold_interface::LoadError;

use crate::kernels::Matrix;
pub use header::Stored;

const BYTES_AT_A_TIME: usize = 2 << 20;

pub trait Reader: Read + Seek {}
impl<T: Read + Seek> Reader for T {}

pub struct Gguf<'a> {
    /// For its metadata.
    pub content: Content,
    pub tensors: HashMap<String, Stored>,
    pub source: &'a mut dyn Reader,
    /// The first bytes, which for a small file are all. Each read of a browser's blob is a round trip.
    start: Vec<u8>,
}

pub fn corrupt(cause: impl ToString) -> LoadError {
    // Candle appends a backtrace when the environment asks for one.
    LoadError::Corrupt(cause.to_string().lines().next().unwrap_or_default().chars().take(200).collect())
}

pub fn unreadable(error: std::io::Error) -> LoadError {
    LoadError::Unreadable(error.to_string())
}

fn integer(value: &Value) -> Option<usize> {
    match value {
        Value::I32(integer) => (*integer).try_into().ok(),
        other => other.to_u64().ok()?.try_into().ok(),
    }
}

fn expand(dtype: GgmlDType, bytes: &[u8], shape: &[usize]) -> candle_core::Result<Tensor> {
    // Candle casts the bytes to its blocks, which must be aligned.
    let mut aligned = vec![0u32; bytes.len().div_ceil(4)];
    bytemuck::cast_slice_mut(&mut aligned)[..bytes.len()].copy_from_slice(bytes);
    qtensor_from_ggml(dtype, bytemuck::cast_slice(&aligned), shape.into(), &Device::Cpu)?.dequantize(&Device::Cpu)
}

impl<'a> Gguf<'a> {
    pub fn open(source: &'a mut dyn Reader) -> Result<Self, LoadError> {
        let size = source.seek(SeekFrom::End(0)).map_err(unreadable)?;
        let mut start = vec![0; size.min(header::MOST_BYTES) as usize];
        source.rewind().and_then(|()| source.read_exact(&mut start)).map_err(unreadable)?;
        let (content, tensors) = header::parse(&mut start, size)?;
        match tensors.values().map(|stored| stored.start.saturating_add(stored.bytes())).max() {
            Some(expected) if expected > size => Err(LoadError::Truncated { found: size, expected }),
            _ => Ok(Self { content, tensors, source, start }),
        }
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.content.metadata.get(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.value(key)?.to_string().ok().map(String::as_str)
    }

    pub fn integer(&self, key: &str) -> Option<usize> {
        integer(self.value(key)?)
    }

    pub fn float(&self, key: &str) -> Option<f32> {
        self.value(key)?.to_f32().ok()
    }

    /// A size that must be there, and be between 1 and `most`.
    pub fn size(&self, key: &str, most: usize) -> Result<usize, LoadError> {
        (self.integer(key).filter(|size| (1..=most).contains(size)))
            .ok_or_else(|| corrupt(format!("{key} is missing or out of range")))
    }

    pub fn list<'s, T>(
        &'s self,
        key: &str,
        item: impl Fn(&'s Value) -> candle_core::Result<T>,
    ) -> Result<Vec<T>, LoadError> {
        (self.value(key).and_then(|list| list.to_vec().ok()?.iter().map(|value| item(value).ok()).collect()))
            .ok_or_else(|| corrupt(format!("{key} is missing or is not the right kind of list")))
    }

    pub fn has(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    fn named(&self, name: &str) -> Result<&Stored, LoadError> {
        self.tensors.get(name).ok_or_else(|| corrupt(format!("{name} is missing")))
    }

    pub fn rows(&self, name: &str) -> Result<usize, LoadError> {
        Ok(self.named(name)?.shape[0])
    }

    pub fn info(&self, name: &str, shape: &[usize]) -> Result<&Stored, LoadError> {
        match self.named(name)? {
            stored if stored.shape == shape => Ok(stored),
            stored => Err(corrupt(format!("{name} has the shape {:?}, not {shape:?}", stored.shape))),
        }
    }

    /// Makes `buffer` the file's bytes from `start` on.
    fn read(&mut self, start: u64, length: usize, buffer: &mut Vec<u8>) -> Result<(), LoadError> {
        buffer.try_reserve(length.saturating_sub(buffer.len())).map_err(|_| LoadError::OutOfMemory)?;
        buffer.resize(length, 0);
        match usize::try_from(start).ok().and_then(|start| self.start.get(start..)?.get(..length)) {
            Some(bytes) => buffer.copy_from_slice(bytes),
            None => (self.source.seek(SeekFrom::Start(start)).and_then(|_| self.source.read_exact(buffer)))
                .map_err(unreadable)?,
        }
        Ok(())
    }

    pub fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Tensor, LoadError> {
        let (stored, mut bytes) = (self.info(name, shape)?.clone(), Vec::new());
        let dtype = stored.kind.candle.ok_or_else(|| LoadError::Unsupported(format!("its {name} is IQ4_NL")))?;
        self.read(stored.start, stored.bytes().try_into().map_err(|_| LoadError::OutOfMemory)?, &mut bytes)?;
        expand(dtype, &bytes, shape).map_err(corrupt)
    }

    pub fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>, LoadError> {
        let vector = self.tensor(name, &[length])?.to_vec1::<f32>().map_err(corrupt)?;
        if vector.iter().all(|value| value.is_finite()) {
            Ok(vector)
        } else {
            Err(corrupt(format!("{name} holds values that are not numbers")))
        }
    }

    /// Stacks the named tensors, each with its number of rows, into one matrix. Each keeps its type, or becomes Q8_0
    /// if the kernels do not have that.
    pub fn matrix(&mut self, parts: &[(&str, usize)], columns: usize) -> Result<Matrix, LoadError> {
        let sources = parts.iter().map(|&(name, rows)| self.info(name, &[rows, columns]).cloned());
        let sources: Vec<_> = sources.collect::<Result<_, _>>()?;
        if !columns.is_multiple_of(GgmlDType::Q8_0.block_size()) {
            return Err(LoadError::Unsupported(format!("its width, {columns}, is not a multiple of 32")));
        }
        let mut matrix = Matrix::new(columns);
        let can_join = |first: &Stored, second: &Stored| {
            first.kind.precision() == second.kind.precision() && first.shape[0].is_multiple_of(Matrix::PANEL_ROWS)
        };
        for joined in sources.chunk_by(can_join) {
            let rows = joined.iter().map(|stored| stored.shape[0]).sum();
            matrix.begin_part(joined[0].kind.precision(), rows).map_err(|_| LoadError::OutOfMemory)?;
            self.push_rows(&mut matrix, joined, columns)?;
        }
        Ok(matrix)
    }

    /// Some rows of a tensor, repacked as [`Gguf::matrix`] would.
    #[cfg(feature = "webgpu")]
    pub fn rows_of(&mut self, stored: &Stored, rows: std::ops::Range<usize>) -> Result<Matrix, LoadError> {
        let (columns, start) = (stored.shape[1], stored.start + rows.start as u64 * stored.row_bytes());
        let mut matrix = Matrix::new(columns);
        matrix.begin_part(stored.kind.precision(), rows.len()).map_err(|_| LoadError::OutOfMemory)?;
        self.push_rows(&mut matrix, &[Stored { kind: stored.kind, shape: vec![rows.len(), columns], start }], columns)?;
        Ok(matrix)
    }

    /// This thread reads each stretch while the others repack the one before.
    fn push_rows(&mut self, matrix: &mut Matrix, sources: &[Stored], columns: usize) -> Result<(), LoadError> {
        let mut stretches = sources.iter().flat_map(|stored| {
            let (rows, row_bytes) = (stored.shape[0], stored.row_bytes() as usize);
            let step = (BYTES_AT_A_TIME / row_bytes).max(1).next_multiple_of(Matrix::PANEL_ROWS);
            let start = move |first: usize| stored.start + first as u64 * row_bytes as u64;
            (0..rows).step_by(step).map(move |first| (stored.kind, start(first), step.min(rows - first), row_bytes))
        });
        let mut read_next = |bytes: &mut Vec<u8>| {
            let Some((kind, start, rows, row_bytes)) = stretches.next() else { return Ok(false) };
            self.read(start, rows * row_bytes, bytes)?;
            if let (None, Some(dtype)) = (kind.tuned, kind.candle) {
                let floats = expand(dtype, bytes, &[rows, columns]);
                let quantized = floats.and_then(|floats| QTensor::quantize(&floats, GgmlDType::Q8_0));
                *bytes = quantized.and_then(|quantized| Ok(quantized.data()?.into_owned())).map_err(corrupt)?;
            }
            Ok(true)
        };
        let (mut bytes, mut next) = (Vec::new(), Vec::new());
        let mut has_more = read_next(&mut bytes);
        while has_more.clone()? {
            matrix.push_rows(&bytes, &mut || has_more = read_next(&mut next)).map_err(corrupt)?;
            std::mem::swap(&mut bytes, &mut next);
        }
        Ok(())
    }
}
