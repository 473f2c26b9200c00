//! Failures, each with enough in it for a view to offer a way on.

use serde::{Deserialize, Serialize};

use crate::Event;

const MEGABYTE: u64 = 1_000_000;

/// Why a model file was refused.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum LoadError {
    #[error("This is a web page, not a model. A sign-in or error page may have been sent in its place.")]
    WebPage,
    #[error("This is not a GGUF model file.")]
    NotGguf,
    #[error("The model is truncated: {found} of {expected} bytes are there.")]
    Truncated { found: u64, expected: u64 },
    #[error("The model is corrupt: {0}.")]
    Corrupt(String),
    #[error("This model is not supported: {0}.")]
    Unsupported(String),
    #[error(
        "This model is too large: it needs about {} MB of memory, and the limit here is {} MB.",
        needed / MEGABYTE,
        limit / MEGABYTE
    )]
    TooLarge { needed: u64, limit: u64 },
    #[error("The device has too little free memory for this model.")]
    OutOfMemory,
    #[error("The model could not be read: {0}.")]
    Unreadable(String),
}

impl LoadError {
    /// Whether the file itself is bad, so that keeping it is no use.
    pub fn is_damage(&self) -> bool {
        matches!(self, Self::WebPage | Self::NotGguf | Self::Truncated { .. } | Self::Corrupt(_))
    }

    /// Recognises markup by the first bytes of what should have been a model.
    pub fn is_web_page(start: &[u8]) -> bool {
        let start = String::from_utf8_lossy(&start[..start.len().min(256)]).to_ascii_lowercase();
        let start = start.trim_start_matches('\u{feff}').trim_start();
        ["<!doctype", "<html", "<head", "<body", "<?xml", "<!--"].iter().any(|tag| start.starts_with(tag))
    }
}

/// Why a request failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum EngineError {
    #[error("No model is loaded.")]
    Unloaded,
    #[error("The prompt has {tokens} tokens, and the model can take {limit}.")]
    TooLong { tokens: usize, limit: usize },
    #[error("The text has {bytes} bytes, and the limit is {limit}.")]
    TooMuchText { bytes: usize, limit: usize },
    #[error("The model's chat template failed: {0}.")]
    Template(String),
    #[error("The engine crashed: {0}.")]
    Crashed(String),
    #[error("The engine failed: {0}.")]
    Internal(String),
}

impl EngineError {
    pub fn internal(cause: impl ToString) -> Self {
        Self::Internal(cause.to_string())
    }

    pub(crate) fn unexpected(event: &Event) -> Self {
        Self::Internal(format!("it answered with {event:?}"))
    }
}
