//! One request's tokens, and what it does with the logits that they yield.

use twofold_interface::wire::RequestId;
use twofold_interface::{Ending, EngineError, Event, Priority, Sampling, Scored, Usage};

use crate::kernels::log_probability;
use crate::sampler::Sampler;
use crate::text::{ChatFormat, TextStream};

pub struct Job {
    pub id: RequestId,
    pub priority: Priority,
    pub slot: Option<String>,
    /// All that the network must read so far. A reply grows here.
    pub tokens: Vec<u32>,
    /// The index of the first token that yields logits.
    first_logits: usize,
    /// How many tokens of the prompt came from a cache.
    cached: usize,
    goal: Goal,
}

enum Goal {
    Prepare,
    Generate { sampler: Box<Sampler>, stream: TextStream, most_tokens: usize },
    Score(Scored),
}

impl Job {
    pub fn prepare(id: RequestId, priority: Priority, slot: String, tokens: Vec<u32>) -> Self {
        Self { id, priority, slot: Some(slot), first_logits: tokens.len(), tokens, cached: 0, goal: Goal::Prepare }
    }

    pub fn generate(id: RequestId, priority: Priority, slot: String, prompt: Vec<u32>, sampling: Sampling) -> Self {
        let goal = Goal::Generate {
            sampler: Box::new(Sampler::new(sampling)),
            stream: TextStream::default(),
            most_tokens: sampling.max_tokens,
        };
        Self { id, priority, slot: Some(slot), first_logits: prompt.len() - 1, tokens: prompt, cached: 0, goal }
    }

    /// `ids` must not be empty. Its last token is scored but never read.
    pub fn score(id: RequestId, priority: Priority, prompt_ids: Vec<u32>, ids: Vec<u32>) -> Self {
        let (tokens, first_logits) = ([&prompt_ids, &ids[..ids.len() - 1]].concat(), prompt_ids.len() - 1);
        let goal = Goal::Score(Scored { prompt_ids, ids, logprobs: Vec::new() });
        Self { id, priority, slot: None, tokens, first_logits, cached: 0, goal }
    }

    /// The index of the next token whose logits are needed. Only those before it can come from a cache.
    pub fn next_logits(&self) -> usize {
        match &self.goal {
            Goal::Prepare => self.tokens.len(),
            Goal::Generate { .. } => self.tokens.len() - 1,
            Goal::Score(scored) => self.first_logits + scored.logprobs.len(),
        }
    }

    pub fn start_at(&mut self, read: usize) {
        self.cached = read.min(self.first_logits);
    }

    /// Takes the logits of the tokens just read, of which there are now `read` in all.
    pub fn advance(
        &mut self,
        read: usize,
        mut logits: Vec<Vec<f32>>,
        format: &ChatFormat,
    ) -> Result<Vec<Event>, EngineError> {
        let is_read = read == self.tokens.len();
        let progress = Event::Reading { read: read - self.cached, total: self.tokens.len() - self.cached };
        match &mut self.goal {
            Goal::Prepare => Ok(vec![if is_read { Event::Prepared } else { progress }]),
            Goal::Score(scored) => {
                for row in &mut logits {
                    scored.logprobs.push(log_probability(row, scored.ids[scored.logprobs.len()]));
                }
                if scored.logprobs.iter().any(|logprob| !logprob.is_finite()) {
                    return Err(EngineError::internal(crate::sampler::NOT_A_NUMBER));
                }
                Ok(vec![if is_read { Event::Scored(std::mem::take(scored)) } else { progress }])
            }
            Goal::Generate { .. } if !is_read => Ok(vec![progress]),
            Goal::Generate { sampler, stream, most_tokens } => {
                let prompt = self.first_logits + 1;
                let token = sampler.sample(&mut logits[0], &self.tokens[prompt..]).map_err(EngineError::internal)?;
                let mut usage = Usage { prompt, cached: self.cached, written: self.tokens.len() - prompt };
                if format.ends_reply(token) {
                    return Ok(vec![Event::Generated { ending: Ending::Complete, usage }]);
                }
                self.tokens.push(token);
                usage.written += 1;
                let mut events = vec![Event::Text(format.decode(stream, token)?)];
                events.extend(
                    (usage.written >= *most_tokens).then_some(Event::Generated { ending: Ending::Length, usage }),
                );
                Ok(events)
            }
        }
    }
}
