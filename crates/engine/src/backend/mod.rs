//! The seam between the schedule and whatever runs a decoder: the tuned kernels, a GPU, or Candle's stock models.

mod choice;
mod cpu;
#[cfg(feature = "stock")]
mod stock;
mod want;
#[cfg(feature = "webgpu")]
pub mod webgpu;

use std::ops::Range;

use futures::future::LocalBoxFuture;
use twofold_interface::EngineError;

use crate::adapter::Adaptation;
use crate::control::Directions;

#[cfg(feature = "webgpu")]
pub use choice::CacheBudget;
pub use choice::Choice;
pub use cpu::Cpu;
#[cfg(feature = "stock")]
pub use stock::Stock;
pub use want::{Answer, Draw, MOST_ALTERNATIVES, Shortlist, Want, checked};

/// In progress at once, on the tuned back ends.
pub const MOST_SEQUENCES: usize = 16;
/// A step holds its logits twice, and both must fit in the headroom that the cache leaves.
const MOST_LOGITS: usize = (crate::kernels::LOGITS_MEBIBYTES << 20) / size_of::<f32>();
pub const MOST_LOGIT_ROWS: usize = 32;

/// How many rows of logits a pass may be asked for, beyond one for each sequence that is writing.
pub fn logit_rows(vocabulary: usize) -> usize {
    (MOST_LOGITS / vocabulary).clamp(1, MOST_LOGIT_ROWS)
}

/// The next tokens of one sequence.
pub struct Feed<'a, C> {
    pub cache: &'a mut C,
    /// How many tokens the cache holds already.
    pub position: usize,
    pub tokens: &'a [u32],
    /// For each of the last tokens. Nothing comes back for those before.
    pub wants: Vec<Want>,
    pub adaptation: Option<&'a Adaptation>,
    pub directions: Option<&'a Directions>,
}

/// For each feed, the answers to its wants. It borrows nothing, so requests can come and go while it is awaited.
pub type Pass = LocalBoxFuture<'static, Vec<Result<Vec<Answer>, EngineError>>>;

pub trait Backend {
    /// What it remembers of one sequence.
    type Cache;

    /// How many sequences may be in progress at once.
    fn concurrency(&self) -> usize;

    /// The most tokens that all caches can hold together.
    fn capacity(&self) -> usize {
        usize::MAX
    }

    fn empty_cache(&self) -> Self::Cache;

    /// How many tokens `fork` can keep of a cache that holds `held`, if at most `wanted` are of use.
    fn reusable(&self, cache: &Self::Cache, held: usize, wanted: usize) -> usize;

    fn fork(&self, cache: &Self::Cache, tokens: usize) -> Self::Cache;

    /// Whether recent prefixes should be dropped before these feeds, each of so many tokens, are read.
    /// `kept` is the total length of those that could be.
    fn is_crowded(&self, kept: usize, feeds: &[usize]) -> bool;

    /// Comes before these positions are run. Returns whether there was memory for them.
    fn make_room(&self, _cache: &mut Self::Cache, _positions: Range<usize>) -> bool {
        true
    }

    /// Starts a pass. No other is started, and no cache forked, until it has ended.
    fn run(&mut self, feeds: Vec<Feed<Self::Cache>>) -> Pass;
}
