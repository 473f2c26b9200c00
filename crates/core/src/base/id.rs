//! Identifiers that need no coordination between tabs or devices.

use std::fmt;

use serde::{Deserialize, Serialize};

const BYTES: usize = 12;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Id(String);

/// The browser's `getRandomValues` needs no secure context.
pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("every supported system has a random source");
    bytes
}

impl Id {
    pub fn random() -> Self {
        Self::of(&random_bytes::<BYTES>())
    }

    /// The same content always has the same id.
    pub fn of(content: &impl Serialize) -> Self {
        let json = serde_json::to_vec(content).expect("plain data serializes");
        Self(blake3::hash(&json).to_hex()[..2 * BYTES].into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
