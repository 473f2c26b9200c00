//! Reads a blob as a file. Its bytes stay with the browser, usually on disk, until they are asked for.

use std::collections::VecDeque;
use std::io::{Error, ErrorKind, Read, Result, Seek, SeekFrom};

use js_sys::Uint8Array;
use web_sys::{Blob, FileReaderSync};

/// Chromium gives 570 MB a second in reads of this size, and 220 in reads of 1 MB. It is also a catalogue model's part.
const BLOCK_BYTES: u64 = 16 << 20;
/// A layer's tensors are read in another order than they are stored.
const KEPT_BLOCKS: usize = 3;
/// A read of less, such as a norm's, does not fetch the block around it.
const LEAST_BYTES: usize = 64 << 10;

/// Some bytes of the blob, outside WebAssembly's memory.
struct Block {
    start: u64,
    bytes: Uint8Array,
}

impl Drop for Block {
    fn drop(&mut self) {
        // This frees it at once, so the next block gets the same memory. An older browser waits for its collector.
        _ = self.bytes.buffer().transfer_with_length(0);
    }
}

impl Block {
    fn read(blob: &Blob, start: u64, length: u64) -> Result<Self> {
        (blob.slice_with_f64_and_f64(start as f64, (start + length) as f64))
            .and_then(|slice| FileReaderSync::new()?.read_as_array_buffer(&slice))
            .map(|bytes| Self { start, bytes: Uint8Array::new(&bytes) })
            .map_err(|error| Error::other(String::from(js_sys::Error::from(error).name())))
    }

    /// Returns how many bytes it had from `position` on.
    fn copy_to(&self, position: u64, buffer: &mut [u8]) -> usize {
        let first = (position - self.start) as u32;
        let bytes = self.bytes.subarray(first, first.saturating_add(buffer.len() as u32));
        bytes.copy_to(&mut buffer[..bytes.length() as usize]);
        bytes.length() as usize
    }
}

pub struct BlobReader {
    blob: Blob,
    position: u64,
    /// The oldest first.
    blocks: VecDeque<Block>,
}

impl BlobReader {
    pub fn new(blob: Blob) -> Self {
        Self { blob, position: 0, blocks: VecDeque::new() }
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let (position, start) = (self.position, self.position / BLOCK_BYTES * BLOCK_BYTES);
        let length = match self.blocks.iter().find(|block| block.start == start) {
            Some(block) => block.copy_to(position, buffer),
            None if buffer.len() < LEAST_BYTES => {
                Block::read(&self.blob, position, buffer.len() as u64)?.copy_to(position, buffer)
            }
            None => {
                self.blocks.drain(..(self.blocks.len() + 1).saturating_sub(KEPT_BLOCKS));
                self.blocks.push_back_mut(Block::read(&self.blob, start, BLOCK_BYTES)?).copy_to(position, buffer)
            }
        };
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        let (base, offset) = match to {
            SeekFrom::Start(position) => (position, 0),
            SeekFrom::Current(offset) => (self.position, offset),
            SeekFrom::End(offset) => (self.blob.size() as u64, offset),
        };
        self.position = base.checked_add_signed(offset).ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
