//! From how many places a thread reads weights at once, which is the whole cost of a few tokens.
//!
//! Zen 3 reads four streams twice as fast as one, and Zen 5 half as fast. So the first products run half their rows each
//! way, and the quicker half votes. Results are the same either way.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use web_time::Instant;

pub const MOST_STREAMS: usize = 4;
/// Smaller products are over too soon to time, and stay in the processor's caches anyway.
const LEAST_BYTES: usize = 1 << 19;
const WINNING_LEAD: isize = 64;
/// If neither leads by then, it hardly matters.
const MOST_TRIALS: usize = 1024;

pub static STREAMS: Streams = Streams::new();

pub struct Streams {
    trials: AtomicUsize,
    /// The votes for several, less those for one.
    lead: AtomicIsize,
}

impl Streams {
    pub const fn new() -> Self {
        Self { trials: AtomicUsize::new(0), lead: AtomicIsize::new(0) }
    }

    /// Calls `multiply` on ranges that cover `0..panels`, each with a number of streams.
    pub fn run(&self, panels: usize, bytes: usize, multiply: &dyn Fn(Range<usize>, usize)) {
        self.run_timed(panels, bytes, |range, streams| {
            let start = Instant::now();
            multiply(range, streams);
            start.elapsed().as_nanos()
        });
    }

    fn run_timed(&self, panels: usize, bytes: usize, mut time: impl FnMut(Range<usize>, usize) -> u128) {
        let (trials, lead) = (self.trials.load(Relaxed), self.lead.load(Relaxed));
        if bytes < LEAST_BYTES || lead.abs() >= WINNING_LEAD || trials >= MOST_TRIALS {
            time(0..panels, if lead > 0 { MOST_STREAMS } else { 1 });
            return;
        }
        // They take turns to go first, in an order that no cycle of matrices falls in with.
        let [first, second] = if trials.count_ones().is_multiple_of(2) { [1, MOST_STREAMS] } else { [MOST_STREAMS, 1] };
        let first_won = -(time(0..panels / 2, first).cmp(&time(panels / 2..panels, second)) as isize);
        self.lead.fetch_add(if first == MOST_STREAMS { first_won } else { -first_won }, Relaxed);
        self.trials.fetch_add(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quicker_way_wins_though_every_fifth_timing_is_disturbed() {
        for quicker in [1, MOST_STREAMS] {
            let (streams, mut calls) = (Streams::new(), Vec::new());
            for _ in 0..300 {
                streams.run_timed(61, LEAST_BYTES, |range, count| {
                    calls.push((range, count));
                    (if count == quicker { 10 } else { 15 }) + if calls.len() % 5 == 0 { 1000 } else { 0 }
                });
            }
            assert_eq!(calls[..4], [(0..30, 1), (30..61, MOST_STREAMS), (0..30, MOST_STREAMS), (30..61, 1)]);
            assert_eq!(calls.last(), Some(&(0..61, quicker)));
        }
    }
}
