//! The schedule on a back end that answers late and runs out of memory, as a GPU or a phone will.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use twofold_interface::Scored;

use super::*;
use crate::backend::Want;

const GEMMA_VOCABULARY: usize = 1 << 18;

/// Gives each token its own id as its log-probability, on the third poll.
struct Slow {
    /// Tokens that are not in any cache.
    free: Rc<Cell<usize>>,
    real_capacity: usize,
    /// What it believes until memory is refused.
    capacity: Cell<usize>,
}

struct Held(usize, Rc<Cell<usize>>);

impl Drop for Held {
    fn drop(&mut self) {
        self.1.update(|free| free + self.0);
    }
}

impl Backend for Slow {
    type Cache = Held;

    fn concurrency(&self) -> usize {
        16
    }

    fn capacity(&self) -> usize {
        self.capacity.get()
    }

    fn empty_cache(&self) -> Held {
        Held(0, Rc::clone(&self.free))
    }

    fn reusable(&self, _: &Held, _: usize, _: usize) -> usize {
        0
    }

    fn fork(&self, _: &Held, _: usize) -> Held {
        self.empty_cache()
    }

    fn is_crowded(&self, _: usize, _: &[usize]) -> bool {
        false
    }

    fn make_room(&self, cache: &mut Held, positions: Range<usize>) -> bool {
        let Some(free) = (self.free.get() + cache.0).checked_sub(positions.end) else {
            self.capacity.set(self.real_capacity);
            return false;
        };
        self.free.set(free);
        cache.0 = positions.end;
        true
    }

    fn run(&mut self, feeds: Vec<Feed<Held>>) -> Pass {
        let answer = |want: &Want| match want {
            Want::LogProbability(token) => Answer::LogProbability(*token as f32),
            _ => unreachable!("only scores are asked for"),
        };
        let mut answers: Vec<_> = feeds.iter().map(|feed| Ok(feed.wants.iter().map(answer).collect())).collect();
        let mut polls = 0;
        Box::pin(std::future::poll_fn(move |_| {
            polls += 1;
            if polls < 3 { Poll::Pending } else { Poll::Ready(std::mem::take(&mut answers)) }
        }))
    }
}

fn batcher(real_capacity: usize) -> (Batcher<Slow>, ChatFormat) {
    let mut file = std::io::Cursor::new(twofold_fixtures::tiny::Tiny::llama().bytes());
    let format = ChatFormat::read(&crate::gguf::Gguf::open(&mut file).unwrap()).unwrap();
    let backend = Slow { free: Rc::new(Cell::new(real_capacity)), real_capacity, capacity: Cell::new(usize::MAX) };
    (Batcher::new(backend, GEMMA_VOCABULARY), format)
}

fn step(batcher: &mut Batcher<Slow>, format: &ChatFormat, outbox: &mut Outbox) -> Option<usize> {
    let polled = batcher.step(128, format, outbox, &mut Context::from_waker(std::task::Waker::noop()));
    if let Poll::Ready(read) = polled { Some(read) } else { None }
}

/// It reads `length` tokens.
fn score(id: RequestId, length: usize) -> Job {
    let scored = Scored { prompt_ids: vec![id; length / 2], ids: vec![id; length / 2 + 1], ..Scored::default() };
    let prompt = Sequence { tokens: scored.prompt_ids.clone(), adaptation: None, directions: None };
    Job::score(id, Priority::Interactive, prompt, scored)
}

/// Each request's last event, with a score reduced to the sum of its log-probabilities.
fn finish(batcher: &mut Batcher<Slow>, format: &ChatFormat) -> Vec<(RequestId, Result<f32, EngineError>)> {
    let mut outbox = Vec::new();
    for _ in 0..1000 {
        step(batcher, format, &mut outbox);
    }
    assert_eq!(batcher.most_urgent(), None);
    outbox.sort_by_key(|&(id, _)| id);
    let outcome = |(id, event)| match event {
        Event::Scored(scored) => Some((id, Ok(scored.logprobs.iter().sum()))),
        Event::Failed(error) => Some((id, Err(error))),
        _ => None,
    };
    outbox.into_iter().filter_map(outcome).collect()
}

#[test]
fn jobs_come_and_go_while_a_pass_is_awaited_and_each_gets_its_own_answers() {
    let (mut batcher, format) = batcher(1000);
    (1..=3).for_each(|id| batcher.add(score(id, 8)));
    let mut outbox = Vec::new();
    assert_eq!((step(&mut batcher, &format, &mut outbox), outbox.len()), (None, 0));
    assert!(batcher.cancel(1));
    batcher.add(score(4, 8));
    assert_eq!(finish(&mut batcher, &format), [(2, Ok(10.0)), (3, Ok(15.0)), (4, Ok(20.0))]);
}

#[test]
fn when_memory_is_refused_jobs_take_turns_and_only_one_that_cannot_fit_fails() {
    let (mut batcher, format) = batcher(128);
    [(1, 100), (2, 100), (3, 200), (4, 100)].into_iter().for_each(|(id, length)| batcher.add(score(id, length)));
    let too_long = EngineError::TooLong { tokens: 200, limit: 128 };
    assert_eq!(finish(&mut batcher, &format), [(1, Ok(51.0)), (2, Ok(102.0)), (3, Err(too_long)), (4, Ok(204.0))]);
}

#[test]
fn a_large_vocabulary_is_scored_fewer_rows_at_a_time() {
    let (mut batcher, format) = batcher(1000);
    batcher.add(score(1, 100));
    let read: Vec<_> = (0..9).filter_map(|_| step(&mut batcher, &format, &mut Vec::new())).collect();
    assert_eq!(read, [49 + 12, 12, 12]);
}
