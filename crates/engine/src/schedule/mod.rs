//! Continuous batching. A step plans the next tokens of every running job, has the back end run them in one pass, and
//! commits its answers. Jobs join between steps, and may leave at any time.

mod admission;
mod job;
mod prefixes;
mod sequence;
#[cfg(test)]
mod tests;

use std::task::{Context, Poll, ready};

use twofold_interface::wire::RequestId;
use twofold_interface::{EngineError, Event, Priority};

pub use job::{Job, Mean, Row};
use prefixes::Prefixes;
pub use sequence::Sequence;

use crate::backend::{Answer, Backend, Feed, Pass, logit_rows};
use crate::text::ChatFormat;

pub type Outbox = Vec<(RequestId, Event)>;

/// A [`Batcher`] of any back end.
pub trait Schedule {
    /// See [`Backend::capacity`].
    fn capacity(&self) -> usize;
    fn add(&mut self, job: Job);
    /// Returns whether the job was there.
    fn cancel(&mut self, id: RequestId) -> bool;
    fn most_urgent(&self) -> Option<Priority>;
    /// Advances the most urgent jobs by about `budget` tokens, and gives how many it read. While the back end is still at
    /// work, a later call takes up the same step.
    fn step(&mut self, budget: usize, format: &ChatFormat, outbox: &mut Outbox, context: &mut Context) -> Poll<usize>;
}

/// A job's share of a step.
#[derive(Clone, Copy, Default)]
struct Planned {
    tokens: usize,
    /// Its place among the pass's feeds.
    feed: usize,
}

struct Running<C> {
    job: Job,
    cache: C,
    /// How many of the job's tokens the cache holds.
    read: usize,
    planned: Planned,
}

pub struct Batcher<B: Backend> {
    backend: B,
    /// For a step, beyond the one of each job that is writing.
    logit_rows: usize,
    waiting: Vec<Job>,
    running: Vec<Running<B::Cache>>,
    prefixes: Prefixes<B::Cache>,
    /// Run, and not yet committed.
    pass: Option<Pass>,
}

impl<B: Backend> Batcher<B> {
    pub fn new(backend: B, vocabulary: usize) -> Self {
        let logit_rows = logit_rows(vocabulary);
        Self { backend, logit_rows, waiting: Vec::new(), running: Vec::new(), prefixes: Prefixes::new(), pass: None }
    }

    /// Each as its last committed step left it, for another back end to go on with.
    #[cfg(feature = "webgpu")]
    pub fn into_jobs(self) -> Vec<Job> {
        self.running.into_iter().map(|running| running.job).chain(self.waiting).collect()
    }

    fn plan(&mut self, priority: Priority, budget: usize) {
        let left = |running: &Running<B::Cache>| {
            if running.job.priority == priority { running.job.length() - running.read } else { 0 }
        };
        // A job that is writing always gets its one token, however much others have to read.
        let writing = self.running.iter().filter(|running| left(running) == 1).count();
        let (mut budget, mut rows) = (budget.saturating_sub(writing).max(1), self.logit_rows);
        for running in &mut self.running {
            let (mut tokens, without_logits) = (left(running), running.job.next_logits().saturating_sub(running.read));
            if tokens != 1 {
                tokens = tokens.min(budget).min(without_logits + rows);
                (budget, rows) = (budget - tokens, rows - tokens.saturating_sub(without_logits));
            }
            running.planned.tokens = tokens;
        }
    }

    fn run(&mut self) -> Pass {
        let mut feeds = Vec::new();
        for Running { job, cache, read, planned } in &mut self.running {
            let end = *read + planned.tokens;
            planned.feed = feeds.len();
            feeds.extend((planned.tokens > 0).then(|| Feed {
                cache,
                position: *read,
                tokens: &job.sequence.tokens[*read..end],
                wants: job.wants(end),
                adaptation: job.sequence.adaptation.as_ref(),
                directions: job.sequence.directions.as_deref(),
            }));
        }
        if feeds.is_empty() { Box::pin(std::future::ready(Vec::new())) } else { self.backend.run(feeds) }
    }

    /// Returns how many tokens were read. The answers of a job that has left since are dropped.
    fn commit(
        &mut self,
        mut answers: Vec<Result<Vec<Answer>, EngineError>>,
        format: &ChatFormat,
        outbox: &mut Outbox,
    ) -> usize {
        let (mut index, mut all_tokens) = (0, 0);
        while let Some(Running { job, read, planned, .. }) = self.running.get_mut(index) {
            let (Planned { tokens, feed }, id) = (std::mem::take(planned), job.id);
            // A job with nothing to read still ends here if its whole prefix was cached.
            if tokens == 0 && *read < job.length() {
                index += 1;
                continue;
            }
            (*read, all_tokens) = (*read + tokens, all_tokens + tokens);
            let own = if tokens == 0 { Ok(Vec::new()) } else { std::mem::replace(&mut answers[feed], Ok(Vec::new())) };
            match own.and_then(|own| job.advance(*read, own, format)) {
                Ok(events) => {
                    if events.last().is_some_and(Event::is_last) {
                        self.retire(index);
                    } else {
                        index += 1;
                    }
                    outbox.extend(events.into_iter().map(|event| (id, event)));
                }
                Err(error) => {
                    // Its cache may be half written, so it is not kept.
                    self.running.remove(index);
                    outbox.push((id, Event::Failed(error)));
                }
            }
        }
        all_tokens
    }

    fn retire(&mut self, index: usize) -> Job {
        let Running { job, cache, read, .. } = self.running.remove(index);
        let backend = &self.backend;
        self.prefixes.keep(job.sequence.prefix(read), cache, job.slot.clone(), |old, new| {
            backend.reusable(new, read, old.sequence.tokens.len()) == old.sequence.tokens.len()
        });
        job
    }
}

impl<B: Backend> Schedule for Batcher<B> {
    fn capacity(&self) -> usize {
        self.backend.capacity()
    }

    fn add(&mut self, job: Job) {
        self.waiting.push(job);
    }

    fn cancel(&mut self, id: RequestId) -> bool {
        if let Some(index) = self.running.iter().position(|running| running.job.id == id) {
            self.retire(index);
            return true;
        }
        self.waiting.iter().position(|job| job.id == id).map(|index| self.waiting.remove(index)).is_some()
    }

    fn most_urgent(&self) -> Option<Priority> {
        self.waiting.iter().chain(self.running.iter().map(|running| &running.job)).map(|job| job.priority).max()
    }

    fn step(&mut self, budget: usize, format: &ChatFormat, outbox: &mut Outbox, context: &mut Context) -> Poll<usize> {
        if self.pass.is_none() {
            let Some(priority) = self.most_urgent() else { return Poll::Ready(0) };
            self.admit(priority);
            self.plan(priority, budget);
            self.make_room(outbox);
            self.pass = Some(self.run());
        }
        let answers = ready!(self.pass.as_mut().expect("a pass was started").as_mut().poll(context));
        self.pass = None;
        Poll::Ready(self.commit(answers, format, outbox))
    }
}
