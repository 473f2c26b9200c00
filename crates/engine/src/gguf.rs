//! Reads a GGUF file that may be damaged: its header is checked before anything large is allocated,
//! and matrices are repacked a few rows at a time, so the file is never in memory twice.

use std::io::{Cursor, Read, Seek, SeekFrom};

use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use twofold_interface::LoadError;

use crate::kernels::{Matrix, Precision};

/// Twice the header of a model with a vocabulary of 256,000 tokens.
const MOST_HEADER_BYTES: u64 = 16 << 20;
const WEIGHTS_AT_A_TIME: usize = 1 << 20;

pub trait Reader: Read + Seek {}
impl<T: Read + Seek> Reader for T {}

pub struct Gguf<'a> {
    pub content: Content,
    pub source: &'a mut dyn Reader,
}

pub fn corrupt(cause: impl ToString) -> LoadError {
    // Candle appends a backtrace when the environment asks for one.
    LoadError::Corrupt(cause.to_string().lines().next().unwrap_or_default().chars().take(200).collect())
}

fn unreadable(error: std::io::Error) -> LoadError {
    LoadError::Unreadable(error.to_string())
}

/// The bytes that a tensor takes in the file, unless its shape is absurd.
pub fn stored_bytes(info: &TensorInfo) -> Option<u64> {
    let weights =
        info.shape.dims().iter().try_fold(1u32, |product, &size| product.checked_mul(size.try_into().ok()?))?;
    let (block, columns) = (info.ggml_dtype.block_size(), *info.shape.dims().last()?);
    (weights > 0 && columns % block == 0)
        .then(|| u64::from(weights) / block as u64 * info.ggml_dtype.type_size() as u64)
}

impl<'a> Gguf<'a> {
    pub fn open(source: &'a mut dyn Reader) -> Result<Self, LoadError> {
        let size = source.seek(SeekFrom::End(0)).map_err(unreadable)?;
        let mut header = vec![0; size.min(MOST_HEADER_BYTES) as usize];
        source.rewind().and_then(|()| source.read_exact(&mut header)).map_err(unreadable)?;
        let content = parse_header(&header, size)?;
        let mut expected = 0;
        for (name, info) in &content.tensor_infos {
            let end = stored_bytes(info)
                .and_then(|bytes| bytes.checked_add(info.offset)?.checked_add(content.tensor_data_offset))
                .ok_or_else(|| corrupt(format!("{name} has an impossible shape")))?;
            expected = end.max(expected);
        }
        if expected > size {
            return Err(LoadError::Truncated { found: size, expected });
        }
        Ok(Self { content, source })
    }

    pub fn value(&self, key: &str) -> Option<&Value> {
        self.content.metadata.get(key)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.value(key)?.to_string().ok().map(String::as_str)
    }

    pub fn integer(&self, key: &str) -> Option<usize> {
        match self.value(key)? {
            Value::I32(integer) => (*integer).try_into().ok(),
            other => other.to_u64().ok()?.try_into().ok(),
        }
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
        self.content.tensor_infos.contains_key(name)
    }

    pub fn info(&self, name: &str, shape: &[usize]) -> Result<&TensorInfo, LoadError> {
        match self.content.tensor_infos.get(name) {
            Some(info) if info.shape.dims() == shape => Ok(info),
            Some(info) => Err(corrupt(format!("{name} has the shape {:?}, not {shape:?}", info.shape))),
            None => Err(corrupt(format!("{name} is missing"))),
        }
    }

    pub fn tensor(&mut self, name: &str, shape: &[usize]) -> Result<Tensor, LoadError> {
        self.info(name, shape)?;
        let stored = self.content.tensor(&mut self.source, name, &Device::Cpu);
        stored.and_then(|stored| stored.dequantize(&Device::Cpu)).map_err(corrupt)
    }

    pub fn vector(&mut self, name: &str, length: usize) -> Result<Vec<f32>, LoadError> {
        let vector = self.tensor(name, &[length])?.to_vec1::<f32>().map_err(corrupt)?;
        if vector.iter().all(|value| value.is_finite()) {
            Ok(vector)
        } else {
            Err(corrupt(format!("{name} holds values that are not numbers")))
        }
    }

    /// Stacks the named tensors, each with its number of rows, into one matrix. It is Q4_0 if they
    /// all are. Anything else becomes Q8_0, such as the Q6_K output that llama.cpp puts in Q4_0 files.
    pub fn matrix(&mut self, parts: &[(&str, usize)], columns: usize) -> Result<Matrix, LoadError> {
        let mut sources = Vec::new();
        for &(name, rows) in parts {
            let info = self.info(name, &[rows, columns])?;
            sources.push((info.ggml_dtype, info.offset, rows));
        }
        if !columns.is_multiple_of(GgmlDType::Q8_0.block_size()) {
            return Err(LoadError::Unsupported(format!("its width, {columns}, is not a multiple of 32")));
        }
        let precision =
            if sources.iter().all(|source| source.0 == GgmlDType::Q4_0) { Precision::Q4 } else { Precision::Q8 };
        let rows = parts.iter().map(|part| part.1).sum();
        let mut matrix = Matrix::with_capacity(precision, rows, columns).map_err(|_| LoadError::OutOfMemory)?;
        let step = (WEIGHTS_AT_A_TIME / columns).max(1);
        for (ggml_dtype, offset, rows) in sources {
            let row_bytes = (columns / ggml_dtype.block_size() * ggml_dtype.type_size()) as u64;
            for first in (0..rows).step_by(step) {
                let shape = (step.min(rows - first), columns).into();
                let slice = TensorInfo { ggml_dtype, shape, offset: offset + first as u64 * row_bytes };
                let mut push = || {
                    let mut stored = slice.read(&mut self.source, self.content.tensor_data_offset, &Device::Cpu)?;
                    if ggml_dtype != precision.dtype() {
                        stored = QTensor::quantize(&stored.dequantize(&Device::Cpu)?, precision.dtype())?;
                    }
                    matrix.push_rows(&stored)
                };
                push().map_err(corrupt)?;
            }
        }
        Ok(matrix)
    }
}

fn parse_header(header: &[u8], file_size: u64) -> Result<Content, LoadError> {
    if LoadError::is_web_page(header) {
        return Err(LoadError::WebPage);
    }
    if !header.starts_with(b"GGUF") {
        return Err(LoadError::NotGguf);
    }
    // Candle divides by the alignment unchecked. The key is followed by a type, then the value.
    const ALIGNMENT: &[u8] = b"general.alignment";
    if header
        .windows(ALIGNMENT.len() + 5)
        .any(|bytes| bytes[0] == b'g' && bytes.starts_with(ALIGNMENT) && bytes[ALIGNMENT.len() + 4] == 0)
    {
        return Err(LoadError::Unsupported("its alignment is zero, or above 128".into()));
    }
    Content::read(&mut Cursor::new(header)).map_err(|error| {
        let cause = error.to_string();
        let ran_out = cause.contains("remaining") || cause.contains("fill whole buffer");
        if cause.contains("unknown dtype") {
            LoadError::Unsupported(
                "it has a tensor type that Candle cannot read, such as an IQ type. Try its Q8_0 or Q4_0 file".into(),
            )
        } else if cause.contains("version") {
            LoadError::Unsupported("its GGUF version is not 1, 2 or 3".into())
        } else if ran_out && file_size <= MOST_HEADER_BYTES {
            corrupt("it is truncated inside its header")
        } else {
            corrupt(cause)
        }
    })
}
