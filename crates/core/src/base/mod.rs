//! Ids, records, vectors and text helpers. Nothing here knows what a persona is.

pub(crate) mod clock;
pub mod diff;
mod id;
pub mod loose;
pub mod merge;
pub mod record;
pub mod text;
pub mod vector;

pub use id::Id;
pub(crate) use id::random_bytes;

/// Milliseconds since 1970, in UTC.
pub type Time = u64;
