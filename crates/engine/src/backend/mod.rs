//! The seam between the schedule and whatever runs a decoder: the tuned kernels, or Candle's stock models.

mod choice;
mod cpu;
#[cfg(feature = "stock")]
mod stock;
mod want;

use std::ops::Range;

use futures::future::LocalBoxFuture;
use twofold_interface::EngineError;

use crate::adapter::{Adaptation, Projection};

pub use choice::Choice;
pub use cpu::Cpu;
#[cfg(feature = "stock")]
pub use stock::Stock;
pub use want::{Answer, Shortlist, Want};

/// The next tokens of one sequence.
pub struct Feed<'a, C> {
    pub cache: &'a mut C,
    /// How many tokens the cache holds already.
    pub position: usize,
    pub tokens: &'a [u32],
    /// For each of the last tokens. Nothing comes back for those before.
    pub wants: Vec<Want>,
    pub adaptation: Option<&'a Adaptation>,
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

    /// The matrices that an adapter may change.
    fn projections(&self) -> Vec<&Projection> {
        Vec::new()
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
