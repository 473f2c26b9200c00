//! Writes a GGUF file of version 2, whose matrices are quantized and whose vectors are 32-bit floats.

use std::io::Write;

use anyhow::{Result, ensure};
use half::f16;

use crate::k_types::{self, RUN};

const VERSION: u32 = 2;
const ALIGNMENT: usize = 32;
/// The values that share one scale.
const BLOCK: usize = 32;

pub enum Value {
    U32(u32),
    I32(i32),
    F32(f32),
    Bool(bool),
    String(String),
    /// Of one type.
    Array(Vec<Value>),
}

impl Value {
    fn type_number(&self) -> u32 {
        match self {
            Self::U32(_) => 4,
            Self::I32(_) => 5,
            Self::F32(_) => 6,
            Self::Bool(_) => 7,
            Self::String(_) => 8,
            Self::Array(_) => 9,
        }
    }

    fn push_to(&self, header: &mut Vec<u8>) {
        match self {
            Self::U32(number) => header.extend(number.to_le_bytes()),
            Self::I32(number) => header.extend(number.to_le_bytes()),
            Self::F32(number) => header.extend(number.to_le_bytes()),
            Self::Bool(flag) => header.push(u8::from(*flag)),
            Self::String(text) => push_text(header, text),
            Self::Array(items) => {
                header.extend(items.first().unwrap_or(&Self::U32(0)).type_number().to_le_bytes());
                push_size(header, items.len());
                items.iter().for_each(|item| item.push_to(header));
            }
        }
    }
}

fn push_size(header: &mut Vec<u8>, size: usize) {
    header.extend((size as u64).to_le_bytes());
}

fn push_text(header: &mut Vec<u8>, text: &str) {
    push_size(header, text.len());
    header.extend(text.as_bytes());
}

fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(ALIGNMENT), 0);
}

pub struct Tensor {
    /// Outermost first.
    shape: Vec<usize>,
    type_number: u32,
    /// Padded to the alignment.
    bytes: Vec<u8>,
}

impl Tensor {
    pub fn new(shape: &[usize], values: &[f32]) -> Result<Self> {
        let (type_number, mut bytes) = match shape {
            [_, columns] => {
                ensure!(columns.is_multiple_of(BLOCK), "its rows of {columns} are no multiple of {BLOCK}");
                (8, values.as_chunks().0.iter().map(quantized).collect::<Vec<_>>().into_flattened())
            }
            _ => (0, values.iter().flat_map(|value| value.to_le_bytes()).collect()),
        };
        pad(&mut bytes);
        Ok(Self { shape: shape.into(), type_number, bytes })
    }

    /// In 16-bit floats, whatever its shape.
    pub fn of_halves(shape: &[usize], values: &[f32]) -> Self {
        let mut bytes = values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect();
        pad(&mut bytes);
        Self { shape: shape.into(), type_number: 1, bytes }
    }

    /// A matrix in Q4_K, Q5_K or Q6_K, by its bits. Each core takes a share.
    pub fn of_k_type(shape: &[usize], values: &[f32], bits: u32) -> Result<Self> {
        ensure!(matches!(shape, [_, columns] if columns.is_multiple_of(RUN)), "its rows are no multiple of {RUN}");
        let quantized = |runs: &[[f32; RUN]]| {
            let mut bytes = Vec::new();
            for run in runs {
                if bits == 6 {
                    k_types::push_six_bits(run, &mut bytes)
                } else {
                    k_types::push_with_depth(run, bits, &mut bytes)
                }
            }
            bytes
        };
        let (runs, cores) = (values.as_chunks().0, std::thread::available_parallelism().map_or(1, usize::from));
        let mut bytes = std::thread::scope(|scope| {
            let shares =
                runs.chunks(runs.len().div_ceil(cores).max(1)).map(|share| scope.spawn(move || quantized(share)));
            let shares: Vec<_> = shares.collect();
            shares
                .into_iter()
                .map(|share| share.join().expect("quantizing does not panic"))
                .collect::<Vec<_>>()
                .concat()
        });
        pad(&mut bytes);
        Ok(Self { shape: shape.into(), type_number: 8 + bits, bytes })
    }

    /// A matrix in Q4_0, at about half the size.
    pub fn coarse(shape: &[usize], values: &[f32]) -> Result<Self> {
        ensure!(matches!(shape, [_, columns] if columns.is_multiple_of(BLOCK)), "it is no matrix of whole blocks");
        let mut bytes = values.as_chunks().0.iter().map(coarsely_quantized).collect::<Vec<_>>().into_flattened();
        pad(&mut bytes);
        Ok(Self { shape: shape.into(), type_number: 2, bytes })
    }
}

/// A 16-bit scale, then each value as a multiple of it from -127 to 127.
fn quantized(values: &[f32; BLOCK]) -> [u8; 2 + BLOCK] {
    let scale = values.iter().fold(0.0f32, |largest, value| largest.max(value.abs())) / 127.0;
    let (inverse, mut block) = (if scale == 0.0 { 0.0 } else { 1.0 / scale }, [0; 2 + BLOCK]);
    block[..2].copy_from_slice(&f16::from_f32(scale).to_le_bytes());
    for (byte, value) in block[2..].iter_mut().zip(values) {
        *byte = ((value * inverse).round() as i8).cast_unsigned();
    }
    block
}

/// A 16-bit scale, then each value as a multiple of it from -8 to 7: the first half in the low four bits.
fn coarsely_quantized(values: &[f32; BLOCK]) -> [u8; 2 + BLOCK / 2] {
    let extreme =
        values.iter().fold(0.0f32, |extreme, &value| if value.abs() > extreme.abs() { value } else { extreme });
    let (scale, mut block) = (extreme / -8.0, [0; 2 + BLOCK / 2]);
    let inverse = if scale == 0.0 { 0.0 } else { 1.0 / scale };
    let level = |value: f32| ((value * inverse + 8.5) as u8).min(15);
    block[..2].copy_from_slice(&f16::from_f32(scale).to_le_bytes());
    for (index, byte) in block[2..].iter_mut().enumerate() {
        *byte = level(values[index]) | level(values[index + BLOCK / 2]) << 4;
    }
    block
}

pub fn write(output: &mut dyn Write, metadata: &[(String, Value)], tensors: &[(String, Tensor)]) -> Result<()> {
    let mut header = [*b"GGUF", VERSION.to_le_bytes()].concat();
    push_size(&mut header, tensors.len());
    push_size(&mut header, metadata.len());
    for (key, value) in metadata {
        push_text(&mut header, key);
        header.extend(value.type_number().to_le_bytes());
        value.push_to(&mut header);
    }
    let mut offset = 0;
    for (name, tensor) in tensors {
        push_text(&mut header, name);
        header.extend((tensor.shape.len() as u32).to_le_bytes());
        tensor.shape.iter().rev().for_each(|&size| push_size(&mut header, size));
        header.extend(tensor.type_number.to_le_bytes());
        push_size(&mut header, offset);
        offset += tensor.bytes.len();
    }
    pad(&mut header);
    output.write_all(&header)?;
    Ok(tensors.iter().try_for_each(|(_, tensor)| output.write_all(&tensor.bytes))?)
}
