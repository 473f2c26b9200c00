//! Small language models on Candle: loading, tokenizing, caching, sampling, embedding and classifying.
//!
//! [`Runtime`] takes requests and is advanced in short steps by its host. It knows nothing of
//! personas or browsers, and reads models from any `Read + Seek`.

mod adapter;
mod backend;
mod chat;
mod control;
mod decoder;
mod echo;
mod encoding;
mod gguf;
mod guided;
mod kernels;
mod lineage;
#[cfg(not(target_arch = "wasm32"))]
mod local;
#[cfg(feature = "webgpu")]
mod placing;
#[cfg(not(target_arch = "wasm32"))]
mod released;
mod runtime;
mod sampler;
mod schedule;
mod text;
mod thought;
mod writer;

pub use kernels::pool::{lend_thread, report_dead_thread};
#[cfg(not(target_arch = "wasm32"))]
pub use local::{LocalEngine, start_threads};
#[cfg(not(target_arch = "wasm32"))]
pub use released::*;
pub use runtime::{LoadOptions, MOST_STEP_TOKENS, Runtime};
