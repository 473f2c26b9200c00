//! Small language models on Candle: loading, tokenizing, caching, sampling and embedding.
//!
//! [`Runtime`] takes requests and is advanced in short steps by its host. It knows nothing of
//! personas or browsers, and reads models from any `Read + Seek`.

#[cfg(not(target_arch = "wasm32"))]
pub mod convert;
mod embedder;
mod gguf;
mod kernels;
#[cfg(not(target_arch = "wasm32"))]
mod local;
mod network;
mod next_token;
mod runtime;
mod sampler;
mod schedule;
mod text;
mod writer;

pub use kernels::pool::{lend_thread, report_dead_thread};
#[cfg(not(target_arch = "wasm32"))]
pub use local::{LocalEngine, start_threads};
pub use runtime::{LoadOptions, MOST_STEP_TOKENS, Runtime};
