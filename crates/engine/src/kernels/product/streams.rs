//! From how many places a thread reads weights at once, which is the whole cost of a few tokens.
//!
//! Zen 3 writes a sixth faster with four streams than with one, and Zen 5 much slower. So some products run half their
//! rows each way, and the quicker half votes. Results are the same either way.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicIsize, AtomicUsize};

use web_time::Instant;

pub const MOST_STREAMS: usize = 4;
/// More take long enough over each block for one stream to keep up.
const FEW_TOKENS: usize = 8;
/// With more, arithmetic decides the time, and a vote would say nothing of memory.
const MOST_TRIAL_TOKENS: usize = 2;
/// Half of a smaller product has too few panels to share out in fours.
const LEAST_TRIAL_BYTES: usize = 3 << 19;
const CLEAR_LEAD: isize = 16;
/// Trials never end, since the first ones time code that the browser has yet to optimize.
const PRODUCTS_TO_A_TRIAL: usize = 17;

pub static STREAMS: Streams = Streams::new();

pub struct Streams {
    /// The products that could have been trials.
    products: AtomicUsize,
    /// The votes for several, less those for one, up to a clear lead.
    lead: AtomicIsize,
}

impl Streams {
    pub const fn new() -> Self {
        Self { products: AtomicUsize::new(0), lead: AtomicIsize::new(0) }
    }

    /// Calls `multiply` on ranges that cover `0..panels`, each with a number of streams.
    pub fn run(&self, tokens: usize, panels: usize, bytes: usize, multiply: &dyn Fn(Range<usize>, usize)) {
        let timed = |range, streams| {
            let start = Instant::now();
            multiply(range, streams);
            start.elapsed().as_nanos()
        };
        if !self.hold_trial(tokens, panels, bytes, timed) {
            multiply(0..panels, self.chosen(tokens));
        }
    }

    fn chosen(&self, tokens: usize) -> usize {
        if tokens <= FEW_TOKENS && self.lead.load(Relaxed) >= 0 { MOST_STREAMS } else { 1 }
    }

    /// Returns whether one was due.
    fn hold_trial(
        &self,
        tokens: usize,
        panels: usize,
        bytes: usize,
        mut time: impl FnMut(Range<usize>, usize) -> u128,
    ) -> bool {
        if tokens > MOST_TRIAL_TOKENS || bytes < LEAST_TRIAL_BYTES {
            return false;
        }
        let (product, lead) = (self.products.fetch_add(1, Relaxed), self.lead.load(Relaxed));
        if lead.abs() == CLEAR_LEAD && !product.is_multiple_of(PRODUCTS_TO_A_TRIAL) {
            return false;
        }
        // They take turns to go first, in an order that no cycle of matrices falls in with.
        let [first, second] =
            if product.count_ones().is_multiple_of(2) { [1, MOST_STREAMS] } else { [MOST_STREAMS, 1] };
        let first_won = -(time(0..panels / 2, first).cmp(&time(panels / 2..panels, second)) as isize);
        let vote = if first == MOST_STREAMS { first_won } else { -first_won };
        self.lead.store((lead + vote).clamp(-CLEAR_LEAD, CLEAR_LEAD), Relaxed);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The halves that 600 products were timed in. Every fifth timing is disturbed.
    fn trials(streams: &Streams, tokens: usize, quicker: usize) -> Vec<(Range<usize>, usize)> {
        let mut calls = Vec::new();
        for _ in 0..600 {
            streams.hold_trial(tokens, 61, LEAST_TRIAL_BYTES, |range, count| {
                calls.push((range, count));
                (if count == quicker { 10 } else { 15 }) + if calls.len() % 5 == 0 { 1000 } else { 0 }
            });
        }
        calls
    }

    #[test]
    fn the_quicker_way_wins_whichever_won_before_and_then_trials_are_few() {
        let streams = Streams::new();
        assert_eq!(trials(&streams, 1, 1)[..4], [(0..30, 1), (30..61, 4), (0..30, 4), (30..61, 1)]);
        for quicker in [MOST_STREAMS, 1] {
            assert!(trials(&streams, 1, quicker).len() < 400);
            assert_eq!((streams.chosen(1), streams.chosen(FEW_TOKENS + 1)), (quicker, 1));
        }
    }

    #[test]
    fn reading_a_prompt_has_no_vote_on_writing() {
        assert_eq!(trials(&Streams::new(), FEW_TOKENS, 1), []);
    }
}
