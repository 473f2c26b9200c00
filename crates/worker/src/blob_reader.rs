//! Reads a blob as a file. Its bytes stay with the browser, usually on disk, until they are asked for.

use std::io::{Error, ErrorKind, Read, Result, Seek, SeekFrom};

use js_sys::Uint8Array;
use web_sys::{Blob, FileReaderSync};

/// A larger buffer would come fresh from the system each time, which costs more than the read.
const MOST_BYTES: usize = 900 << 10;

pub struct BlobReader {
    blob: Blob,
    position: u64,
}

impl BlobReader {
    pub fn new(blob: Blob) -> Self {
        Self { blob, position: 0 }
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let (start, wanted) = (self.position as f64, buffer.len().min(MOST_BYTES));
        let read = (self.blob.slice_with_f64_and_f64(start, start + wanted as f64))
            .and_then(|slice| FileReaderSync::new()?.read_as_array_buffer(&slice))
            .map_err(|error| Error::other(String::from(js_sys::Error::from(error).name())))?;
        let length = read.byte_length() as usize;
        Uint8Array::new(&read).copy_to(&mut buffer[..length]);
        // This frees it at once, so the next read gets the same memory. An older browser waits for its collector.
        _ = read.transfer_with_length(0);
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
