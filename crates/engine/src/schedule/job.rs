//! One request's tokens, what it wants back for them, and what it does with that.

use std::cell::RefCell;
use std::rc::Rc;

use twofold_interface::wire::RequestId;
use twofold_interface::{Alternative, EngineError, Event, Priority, Scored};

use super::Sequence;
use crate::backend::{Answer, Want, checked};
use crate::text::{ChatFormat, TextStream};
use crate::writer::Writer;

/// Where a job leaves the logits of its last token. Empty until then.
pub type Row = Rc<RefCell<Vec<f32>>>;

pub struct Job {
    pub id: RequestId,
    pub priority: Priority,
    pub slot: Option<String>,
    /// All that the model must read so far. A reply grows here.
    pub sequence: Sequence,
    /// The index of the first token that yields logits.
    first_logits: usize,
    /// How many tokens of the prompt came from a cache.
    cached: usize,
    goal: Goal,
}

enum Goal {
    Prepare,
    Generate(Box<Writer>),
    Alternatives(usize),
    Row(Row),
    Score(Scored),
    Mean(Mean),
}

/// The mean of what a layer puts out, while it is summed up.
pub struct Mean {
    layer: usize,
    /// Token by token, so that the steps' sizes change no bit.
    sums: Vec<f32>,
    tokens: usize,
    finish: Box<dyn Fn(Vec<f32>) -> Event>,
}

impl Mean {
    pub fn new(layer: usize, finish: impl Fn(Vec<f32>) -> Event + 'static) -> Self {
        Self { layer, sums: Vec::new(), tokens: 0, finish: Box::new(finish) }
    }

    fn add(&mut self, state: &[f32]) {
        self.sums.resize(state.len(), 0.0);
        self.sums.iter_mut().zip(state).for_each(|(sum, value)| *sum += value);
        self.tokens += 1;
    }

    fn event(&self) -> Result<Event, EngineError> {
        let mean = self.sums.iter().map(|sum| checked(sum / self.tokens as f32));
        mean.collect::<Result<_, _>>().map(&self.finish)
    }
}

impl Job {
    pub fn prepare(id: RequestId, priority: Priority, slot: String, sequence: Sequence) -> Self {
        let first_logits = sequence.tokens.len();
        Self { id, priority, slot: Some(slot), first_logits, sequence, cached: 0, goal: Goal::Prepare }
    }

    pub fn generate(id: RequestId, priority: Priority, slot: String, prompt: Sequence, writer: Box<Writer>) -> Self {
        let (first_logits, goal) = (prompt.tokens.len() - 1, Goal::Generate(writer));
        Self { id, priority, slot: Some(slot), first_logits, sequence: prompt, cached: 0, goal }
    }

    pub fn alternatives(id: RequestId, priority: Priority, sequence: Sequence, count: usize) -> Self {
        let (first_logits, goal) = (sequence.tokens.len() - 1, Goal::Alternatives(count));
        Self { id, priority, slot: None, first_logits, sequence, cached: 0, goal }
    }

    /// It ends with [`Event::Prepared`].
    pub fn row(id: RequestId, priority: Priority, slot: Option<String>, sequence: Sequence, row: Row) -> Self {
        Self { id, priority, slot, first_logits: sequence.tokens.len() - 1, sequence, cached: 0, goal: Goal::Row(row) }
    }

    /// `sequence` is the prompt. `scored` must have an id, and its last is scored but never read.
    pub fn score(id: RequestId, priority: Priority, mut sequence: Sequence, scored: Scored) -> Self {
        let first_logits = sequence.tokens.len() - 1;
        sequence.tokens.extend(&scored.ids[..scored.ids.len() - 1]);
        Self { id, priority, slot: None, sequence, first_logits, cached: 0, goal: Goal::Score(scored) }
    }

    /// Over the last token of `sequence`, which is the prompt, and those of `reply`.
    pub fn mean(id: RequestId, priority: Priority, mut sequence: Sequence, reply: &[u32], mean: Mean) -> Self {
        let first_logits = sequence.tokens.len() - 1;
        sequence.tokens.extend(reply);
        Self { id, priority, slot: None, sequence, first_logits, cached: 0, goal: Goal::Mean(mean) }
    }

    pub fn length(&self) -> usize {
        self.sequence.tokens.len()
    }

    /// What its length may grow to.
    pub fn most_tokens(&self) -> usize {
        if let Goal::Generate(writer) = &self.goal { writer.most_tokens().max(self.length()) } else { self.length() }
    }

    /// The index of the next token whose logits are needed. Only those before it can come from a cache.
    pub fn next_logits(&self) -> usize {
        match &self.goal {
            Goal::Prepare => self.length(),
            Goal::Generate(_) | Goal::Alternatives(_) | Goal::Row(_) => self.length() - 1,
            Goal::Score(scored) => self.first_logits + scored.logprobs.len(),
            Goal::Mean(mean) => self.first_logits + mean.tokens,
        }
    }

    pub fn start_at(&mut self, read: usize) {
        self.cached = read.min(self.first_logits);
    }

    /// For the tokens from [`Job::next_logits`] up to `end`.
    pub fn wants(&self, end: usize) -> Vec<Want> {
        let want = |token: usize| match &self.goal {
            Goal::Prepare => None,
            Goal::Generate(writer) => Some(Want::Shortlist(writer.shortlist())),
            Goal::Alternatives(count) => Some(Want::Top(*count)),
            Goal::Row(_) => Some(Want::Row),
            Goal::Score(scored) => Some(Want::LogProbability(scored.ids[token - self.first_logits])),
            Goal::Mean(mean) => Some(Want::State(mean.layer)),
        };
        (self.next_logits()..end).filter_map(want).collect()
    }

    /// Takes the answers for the tokens just read, of which there are now `read` in all.
    pub fn advance(
        &mut self,
        read: usize,
        answers: Vec<Answer>,
        format: &ChatFormat,
    ) -> Result<Vec<Event>, EngineError> {
        let is_read = read == self.length();
        for answer in answers {
            match (&mut self.goal, answer) {
                (Goal::Score(scored), Answer::LogProbability(logprob)) => scored.logprobs.push(logprob),
                (Goal::Mean(mean), Answer::Row(state)) => mean.add(&state),
                (Goal::Row(row), Answer::Row(logits)) => drop(row.replace(logits)),
                (Goal::Alternatives(_), Answer::Tokens(likeliest)) => {
                    let alternatives = likeliest.into_iter().map(|likely| alternative(likely, format));
                    return Ok(vec![Event::Alternatives(alternatives.collect::<Result<_, _>>()?)]);
                }
                (Goal::Generate(writer), Answer::Tokens(candidates)) => {
                    writer.usage.cached = self.cached;
                    let (token, events) = writer.write(&candidates, format)?;
                    self.sequence.tokens.extend(token);
                    return Ok(events);
                }
                _ => return Err(EngineError::internal("the back end answered what was not asked")),
            }
        }
        Ok(vec![match &mut self.goal {
            _ if !is_read => Event::Reading { read: read - self.cached, total: self.length() - self.cached },
            Goal::Score(scored) => Event::Scored(std::mem::take(scored)),
            Goal::Mean(mean) => mean.event()?,
            _ => Event::Prepared,
        }])
    }
}

fn alternative((token, logprob): (u32, f32), format: &ChatFormat) -> Result<Alternative, EngineError> {
    let text = (!format.ends_reply(token)).then(|| format.decode(&mut TextStream::default(), token)).transpose()?;
    Ok(Alternative { text, logprob })
}
