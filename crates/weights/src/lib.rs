//! From the Hugging Face hub to a quantized GGUF file, and the files of adapters and control vectors.
//!
//! It does without Candle, so that a first `cargo xtask serve` need not compile that natively. Tests in the
//! engine hold it to Candle's quantizer.

pub mod add_on;
pub mod convert;
#[cfg(feature = "fetch")]
mod download;
#[cfg(feature = "fetch")]
pub use download::sha256;
mod encoder;
#[cfg(feature = "fetch")]
pub mod fetch;
mod gguf;
mod k_types;
