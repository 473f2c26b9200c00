//! One request's tokens, what it wants back for them, and what it does with that.

use std::cell::RefCell;
use std::rc::Rc;

use twofold_interface::wire::RequestId;
use twofold_interface::{Alternative, EngineError, Event, Priority, Scored};

use super::Sequence;
use crate::adapter::Adaptation;
use crate::backend::{Answer, Want};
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

    /// `scored` must have an id. Its last is scored but never read.
    pub fn score(id: RequestId, priority: Priority, scored: Scored, adaptation: Option<Adaptation>) -> Self {
        let Scored { prompt_ids, ids, .. } = &scored;
        let (tokens, first_logits) = ([prompt_ids, &ids[..ids.len() - 1]].concat(), prompt_ids.len() - 1);
        let sequence = Sequence { tokens, adaptation };
        Self { id, priority, slot: None, sequence, first_logits, cached: 0, goal: Goal::Score(scored) }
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
            _ => Event::Prepared,
        }])
    }
}

fn alternative((token, logprob): (u32, f32), format: &ChatFormat) -> Result<Alternative, EngineError> {
    let text = (!format.ends_reply(token)).then(|| format.decode(&mut TextStream::default(), token)).transpose()?;
    Ok(Alternative { text, logprob })
}
