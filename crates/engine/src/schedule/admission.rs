//! Which jobs run, from which cached prefix, and in what memory.

use twofold_interface::{EngineError, Event, Priority};

use super::{Batcher, Job, Outbox, Planned, Running, Sequence};
use crate::backend::Backend;
use crate::kernels::PAGE_TOKENS;

/// A job waits for another to read a prefix that they share, if that saves this many tokens or all of them.
const WORTH_WAITING: usize = 8;

impl<B: Backend> Batcher<B> {
    /// Starts waiting jobs, each from the longest prefix that any cache holds.
    pub(super) fn admit(&mut self, priority: Priority) {
        let mut index = 0;
        // Only the head of the queue is tried, which keeps a step cheap however long the queue is.
        let mut tries = 2 * self.backend.concurrency();
        while index < self.waiting.len() && tries > 0 {
            if self.waiting[index].priority == priority {
                tries -= 1;
                while !self.has_place_for(&self.waiting[index]) {
                    if !self.displace_below(priority) {
                        return;
                    }
                }
                if let Some((cache, read)) = self.starting_point(&self.waiting[index]) {
                    let mut job = self.waiting.remove(index);
                    job.start_at(read);
                    if let Some(slot) = &job.slot {
                        self.prefixes.release(slot);
                    }
                    self.running.push(Running { job, cache, read, planned: Planned::default() });
                    continue;
                }
            }
            index += 1;
        }
    }

    /// Shared prefixes are not counted on, so jobs that are let in can all finish. A job alone may always try.
    fn has_place_for(&self, job: &Job) -> bool {
        let jobs = self.running.iter().map(|running| &running.job).chain([job]);
        let tokens: usize = jobs.map(|job| job.most_tokens().next_multiple_of(PAGE_TOKENS)).sum();
        self.running.is_empty() || self.running.len() < self.backend.concurrency() && tokens <= self.backend.capacity()
    }

    /// Gets each running job the memory for its planned tokens. If the device has less than was thought, a job waits
    /// for the others, and fails if it does not fit even alone.
    pub(super) fn make_room(&mut self, outbox: &mut Outbox) {
        let lengths: Vec<_> =
            self.running.iter().map(|running| running.planned.tokens).filter(|&tokens| tokens > 0).collect();
        while self.backend.is_crowded(self.prefixes.evictable_tokens(), &lengths) && self.prefixes.evict() {}
        let mut index = 0;
        while let Some(Running { cache, read, planned, .. }) = self.running.get_mut(index) {
            if planned.tokens == 0 || self.backend.make_room(cache, *read..*read + planned.tokens) {
                index += 1;
            } else if !self.prefixes.evict_any() {
                // The latest gives way, and so the earliest always gets on.
                let Running { job, .. } = self.running.pop().expect("one is short of room");
                if self.running.is_empty() {
                    let error = EngineError::TooLong { tokens: job.most_tokens(), limit: self.backend.capacity() };
                    outbox.push((job.id, Event::Failed(error)));
                } else {
                    self.waiting.insert(0, job);
                }
            }
        }
    }

    /// Sends a less urgent job back to the queue. What it has read stays in the prefix cache.
    fn displace_below(&mut self, priority: Priority) -> bool {
        let Some(index) = self.running.iter().rposition(|running| running.job.priority < priority) else {
            return false;
        };
        let job = self.retire(index);
        self.waiting.push(job);
        true
    }

    /// Nothing, if the job does better to wait for a running one.
    fn starting_point(&self, job: &Job) -> Option<(B::Cache, usize)> {
        let wanted = job.next_logits();
        let shared = |other: &Sequence| job.sequence.shared_length(other).min(wanted);
        let running = self.running.iter().map(|other| (&other.job.sequence, other.read, &other.cache));
        let kept = self.prefixes.iter().map(|entry| (&entry.sequence, entry.sequence.tokens.len(), &entry.cache));
        let best = (running.chain(kept))
            .map(|(other, held, cache)| (self.backend.reusable(cache, held, shared(other).min(held)), cache))
            .filter(|&(reusable, _)| reusable > 0)
            .max_by_key(|&(reusable, _)| reusable);
        let reusable = best.map_or(0, |(reusable, _)| reusable);
        let is_ahead = |other: &Running<B::Cache>| {
            let shared = shared(&other.job.sequence);
            other.job.priority >= job.priority
                && other.read.max(reusable) < shared
                && self.backend.reusable(&other.cache, other.job.length(), shared)
                    >= wanted.min(reusable + WORTH_WAITING)
        };
        if self.running.iter().any(is_ahead) {
            return None;
        }
        Some((
            best.map_or_else(|| self.backend.empty_cache(), |(_, cache)| self.backend.fork(cache, reusable)),
            reusable,
        ))
    }
}
