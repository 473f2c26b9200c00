//! A file's metadata and its table of tensors. Candle reads the first. It would refuse a table that has IQ4_NL.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::{Content, VersionedMagic};
use twofold_interface::LoadError;

use super::corrupt;
use crate::kernels::Precision;

/// Twice the header of a model with a vocabulary of 256,000 tokens.
pub const MOST_BYTES: u64 = 16 << 20;
const MOST_DIMENSIONS: u64 = 4;
/// After the magic number and the version.
const TENSOR_COUNT: usize = 8;

/// A tensor type. At least one of the two knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub candle: Option<GgmlDType>,
    pub tuned: Option<Precision>,
}

impl Kind {
    fn numbered(number: u64) -> Option<Self> {
        let (candle, tuned) = match number {
            0 => (GgmlDType::F32, None),
            1 => (GgmlDType::F16, None),
            2 => (GgmlDType::Q4_0, Some(Precision::Q4_0)),
            3 => (GgmlDType::Q4_1, Some(Precision::Q4_1)),
            6 => (GgmlDType::Q5_0, Some(Precision::Q5_0)),
            7 => (GgmlDType::Q5_1, Some(Precision::Q5_1)),
            8 => (GgmlDType::Q8_0, Some(Precision::Q8_0)),
            10 => (GgmlDType::Q2K, None),
            11 => (GgmlDType::Q3K, None),
            12 => (GgmlDType::Q4K, Some(Precision::Q4K)),
            13 => (GgmlDType::Q5K, Some(Precision::Q5K)),
            14 => (GgmlDType::Q6K, Some(Precision::Q6K)),
            15 => (GgmlDType::Q8K, None),
            20 => return Some(Self { candle: None, tuned: Some(Precision::Iq4Nl) }),
            30 => (GgmlDType::BF16, None),
            _ => return None,
        };
        Some(Self { candle: Some(candle), tuned })
    }

    /// What the kernels hold it as.
    pub fn precision(self) -> Precision {
        self.tuned.unwrap_or(Precision::Q8_0)
    }

    /// The weights in a block, and its bytes.
    pub fn block(self) -> (usize, usize) {
        self.candle.map_or(self.precision().stored_block(), |dtype| (dtype.block_size(), dtype.type_size()))
    }
}

#[derive(Clone, Debug)]
pub struct Stored {
    pub kind: Kind,
    /// Outermost first, and never empty.
    pub shape: Vec<usize>,
    /// In the file.
    pub start: u64,
}

impl Stored {
    pub fn weights(&self) -> u64 {
        self.shape.iter().map(|&size| size as u64).product()
    }

    pub fn bytes(&self) -> u64 {
        let (weights, bytes) = self.kind.block();
        self.weights() / weights as u64 * bytes as u64
    }

    pub fn row_bytes(&self) -> u64 {
        self.bytes() / self.shape[0] as u64
    }
}

/// The content has no tensors. `start` is the first bytes of the file, and is left as it was.
pub fn parse(start: &mut [u8], file_size: u64) -> Result<(Content, HashMap<String, Stored>), LoadError> {
    if LoadError::is_web_page(start) {
        return Err(LoadError::WebPage);
    }
    if !start.starts_with(b"GGUF") {
        return Err(LoadError::NotGguf);
    }
    let ran_out = || match file_size <= MOST_BYTES {
        true => corrupt("it is truncated inside its header"),
        false => corrupt("its header does not end within 16 MiB"),
    };
    // Candle divides by the alignment unchecked. The key is followed by a type, then the value.
    const ALIGNMENT: &str = "general.alignment";
    if memchr::memmem::find_iter(start, ALIGNMENT).any(|key| start.get(key + ALIGNMENT.len() + 4) == Some(&0)) {
        return Err(LoadError::Unsupported("its alignment is zero, or above 128".into()));
    }
    // With a count of no tensors, Candle stops at their table.
    let count_bytes = start.get_mut(TENSOR_COUNT..).and_then(<[u8]>::first_chunk_mut::<4>).ok_or_else(ran_out)?;
    let count = std::mem::take(count_bytes);
    let mut cursor = Cursor::new(&*start);
    let read = Content::read(&mut cursor).map_err(|error| match error.to_string() {
        cause if cause.contains("version") => LoadError::Unsupported("its GGUF version is not 1, 2 or 3".into()),
        cause if cause.contains("remaining") || cause.contains("fill whole buffer") => ran_out(),
        cause => corrupt(cause),
    });
    let parsed = read.and_then(|content| {
        let mut table = Table { cursor, size_bytes: if content.magic == VersionedMagic::GgufV1 { 4 } else { 8 } };
        let entries = (0..u32::from_le_bytes(count)).map(|_| table.entry().unwrap_or_else(|| Err(ran_out())));
        let mut tensors: HashMap<_, _> = entries.collect::<Result<_, _>>()?;
        let alignment = content.metadata.get(ALIGNMENT).and_then(super::integer).unwrap_or(32);
        let data = table.cursor.position().next_multiple_of(alignment.max(1) as u64);
        tensors.values_mut().for_each(|stored| stored.start = stored.start.saturating_add(data));
        Ok((content, tensors))
    });
    start[TENSOR_COUNT..][..count.len()].copy_from_slice(&count);
    parsed
}

struct Table<'a> {
    cursor: Cursor<&'a [u8]>,
    size_bytes: usize,
}

impl Table<'_> {
    fn number(&mut self, bytes: usize) -> Option<u64> {
        let mut number = [0; 8];
        self.cursor.read_exact(&mut number[..bytes]).ok().map(|()| u64::from_le_bytes(number))
    }

    /// Nothing, if the bytes run out.
    fn entry(&mut self) -> Option<Result<(String, Stored), LoadError>> {
        let (length, mut name) = (self.number(self.size_bytes)?, Vec::new());
        self.cursor.by_ref().take(length).read_to_end(&mut name).ok()?;
        let name = String::from_utf8_lossy(&name).into_owned();
        let impossible = || Some(Err(corrupt(format!("{name} has an impossible shape"))));
        let dimensions = self.number(4)?;
        if !(1..=MOST_DIMENSIONS).contains(&dimensions) {
            return impossible();
        }
        let sizes: Vec<u64> = (0..dimensions).map(|_| self.number(self.size_bytes)).collect::<Option<_>>()?;
        let (number, start) = (self.number(4)?, self.number(8)?);
        let Some(kind) = Kind::numbered(number) else {
            let cause = "it has a tensor type that Twofold cannot read, such as an IQ type other than IQ4_NL. \
                Try its Q4_K_M or Q8_0 file";
            return Some(Err(LoadError::Unsupported(cause.into())));
        };
        let weights = sizes.iter().try_fold(1u32, |product, &size| product.checked_mul(size.try_into().ok()?));
        if weights.is_none_or(|weights| weights == 0) || !sizes[0].is_multiple_of(kind.block().0 as u64) {
            return impossible();
        }
        Some(Ok((name, Stored { kind, shape: sizes.iter().rev().map(|&size| size as usize).collect(), start })))
    }
}
