//! A model as it is served: a manifest, and parts that are named by their hashes.

use serde::{Deserialize, Serialize};
use twofold_interface::LoadError;

/// Under the 25 MiB that some static hosts allow, and little to lose when a connection drops.
pub const PART_BYTES: usize = 16 << 20;
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    version: u32,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub bytes: u64,
    /// In hexadecimal. BLAKE3 checks a model several times as fast as SHA-256 does in WebAssembly.
    pub blake3: String,
}

impl Manifest {
    pub fn new(parts: Vec<Part>) -> Self {
        Self { version: VERSION, parts }
    }

    /// Relative to the page.
    pub fn path(model: &str) -> String {
        format!("models/{model}/manifest.json")
    }

    pub fn read(json: &str) -> Result<Self, LoadError> {
        let is_plain = |part: &Part| blake3::Hash::from_hex(&part.blake3).is_ok() && part.bytes <= PART_BYTES as u64;
        match serde_json::from_str::<Self>(json) {
            Ok(manifest) if manifest.version > VERSION => {
                Err(LoadError::Unsupported("it is packed for a newer Twofold. Reload the page".into()))
            }
            Ok(manifest) if manifest.parts.iter().all(is_plain) => Ok(manifest),
            _ if LoadError::is_web_page(json.as_bytes()) => Err(LoadError::WebPage),
            _ => Err(LoadError::Corrupt("its list of parts cannot be read".into())),
        }
    }

    pub fn bytes(&self) -> u64 {
        self.parts.iter().map(|part| part.bytes).sum()
    }
}

impl Part {
    pub fn of(bytes: &[u8]) -> Self {
        Self { bytes: bytes.len() as u64, blake3: blake3::hash(bytes).to_string() }
    }

    /// Relative to the page.
    pub fn path(&self, model: &str) -> String {
        format!("models/{model}/{}.bin", self.blake3)
    }

    pub fn check(&self) -> PartCheck<'_> {
        PartCheck { part: self, hasher: blake3::Hasher::new(), start: Vec::new() }
    }
}

/// Checks a part as its bytes arrive.
pub struct PartCheck<'a> {
    part: &'a Part,
    hasher: blake3::Hasher,
    /// Enough to tell a web page by.
    start: Vec<u8>,
}

impl PartCheck<'_> {
    /// Fails as soon as there is too much.
    pub fn push(&mut self, bytes: &[u8]) -> Result<(), LoadError> {
        self.start.extend(bytes.iter().take(256 - self.start.len()));
        if self.hasher.update(bytes).count() > self.part.bytes { self.finish() } else { Ok(()) }
    }

    pub fn finish(&self) -> Result<(), LoadError> {
        let (found, expected) = (self.hasher.count(), self.part.bytes);
        if self.hasher.finalize().to_hex().as_str() == self.part.blake3 {
            Ok(())
        } else if LoadError::is_web_page(&self.start) {
            Err(LoadError::WebPage)
        } else if found < expected {
            Err(LoadError::Truncated { found, expected })
        } else {
            Err(LoadError::Corrupt("a part does not match its checksum".into()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(received: &[u8]) -> Result<(), LoadError> {
        let part = Part::of(b"GGUF and some weights");
        let mut check = part.check();
        received.chunks(5).try_for_each(|bytes| check.push(bytes))?;
        check.finish()
    }

    #[test]
    fn each_kind_of_bad_part_is_named() {
        assert_eq!(check(b"GGUF and some weights"), Ok(()));
        assert_eq!(check(b"GGUF and"), Err(LoadError::Truncated { found: 8, expected: 21 }));
        assert!(matches!(check(b"GGUF and some weightz"), Err(LoadError::Corrupt(_))));
        assert!(matches!(check(b"GGUF and some weights, and more"), Err(LoadError::Corrupt(_))));
        assert_eq!(check(b"\n<!DOCTYPE html><title>Sign in to the school network</title>"), Err(LoadError::WebPage));
        assert_eq!(check(b"<html>404</html>"), Err(LoadError::WebPage));
    }

    #[test]
    fn a_manifest_cannot_point_elsewhere() {
        let manifest = r#"{"version":1,"parts":[{"bytes":1,"blake3":"../../other"}]}"#;
        assert!(matches!(Manifest::read(manifest), Err(LoadError::Corrupt(_))));
        assert_eq!(Manifest::read("<!doctype html>"), Err(LoadError::WebPage));
    }
}
