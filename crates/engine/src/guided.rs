//! Guided writing, which needs two whole rows of logits for each token.
//!
//! Each row is a job of its own. The prefix cache makes every job after the first one token long.

use twofold_interface::wire::RequestId;
use twofold_interface::{EngineError, Event, Priority};

use crate::kernels::{PAGE_TOKENS, maximum};
use crate::schedule::{Job, Row, Schedule, Sequence};
use crate::text::ChatFormat;
use crate::writer::Writer;

/// Guidance chooses only among tokens within e³ (20) times of the likeliest. Without this, it
/// promotes tokens that both prompts find absurd, and the reply falls apart.
const PLAUSIBLE_LOG_ODDS: f32 = 3.0;

pub struct Guided {
    pub id: RequestId,
    pub priority: Priority,
    pub slot: String,
    /// The second is the one to steer away from.
    pub prompts: [(Sequence, Row); 2],
    pub writer: Box<Writer>,
    pub strength: f32,
}

impl Guided {
    /// Both prompts must stay cached, or each token would have them push each other out and be read again.
    pub fn ask(&self, schedule: &mut dyn Schedule) -> Result<(), EngineError> {
        // Each may have a page half filled, and a copy of it.
        let limit = (schedule.capacity() / 2).saturating_sub(2 * PAGE_TOKENS);
        let [with, without] = self.prompts.each_ref().map(|(prompt, _)| prompt.tokens.len());
        if (with + without).div_ceil(2) > limit {
            return Err(EngineError::TooLong { tokens: with.max(without), limit });
        }
        for ((prompt, row), slot) in self.prompts.iter().zip([Some(self.slot.clone()), None]) {
            schedule.add(Job::row(self.id, self.priority, slot, prompt.clone(), row.clone()));
        }
        Ok(())
    }

    /// Does nothing until both rows have come.
    pub fn advance(&mut self, schedule: &mut dyn Schedule, format: &ChatFormat) -> Result<Vec<Event>, EngineError> {
        if self.prompts.iter().any(|(_, row)| row.borrow().is_empty()) {
            return Ok(Vec::new());
        }
        let mut logits = self.prompts[0].1.take();
        guide(&mut logits, &self.prompts[1].1.take(), self.strength);
        let (token, events) = self.writer.write(&self.writer.shortlist().of(&mut logits)?, format)?;
        self.prompts.iter_mut().for_each(|(prompt, _)| prompt.tokens.extend(token));
        if !events.iter().any(Event::is_last) {
            self.ask(schedule)?;
        }
        Ok(events)
    }
}

/// Classifier-free guidance. The best logit keeps its value, which the repetition penalty depends on.
fn guide(logits: &mut [f32], without: &[f32], strength: f32) {
    let best = maximum(logits);
    for (logit, without) in logits.iter_mut().zip(without) {
        let is_plausible = *logit >= best - PLAUSIBLE_LOG_ODDS;
        *logit = if is_plausible { without + strength * (*logit - without) } else { f32::NEG_INFINITY };
    }
    let shift = best - maximum(logits);
    logits.iter_mut().for_each(|logit| *logit += shift);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn guidance_widens_the_difference_among_plausible_tokens_only() {
        let mut logits = [5.0, 4.0, -9.0];
        guide(&mut logits, &[5.0, 1.0, -99.0], 2.0);
        assert_eq!(logits, [3.0, 5.0, f32::NEG_INFINITY]);
    }
}
