//! Unpacks the page's module. As lzip it is a quarter smaller than under gzip, and it stays small on
//! a host that compresses nothing.
#![cfg(target_arch = "wasm32")]

use std::io::Read;

use wasm_bindgen::prelude::wasm_bindgen;

/// Nothing, if `packed` is damaged.
#[wasm_bindgen]
pub fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let mut module = Vec::new();
    lzma_rust2::LzipReader::new(packed).read_to_end(&mut module).ok()?;
    Some(module)
}
