//! Runs a turn that is ready, and takes in its replies.

use std::collections::BTreeMap;

use futures::{Stream, StreamExt};
use twofold_interface::{Ending, Engine, Event, Guidance, Priority, Request, Steering};

use crate::Id;
use crate::conversation::{Opening, Outcome, Reply, Turn};
use crate::learning::Suggestion;
use crate::pane::Pane;
use crate::prompt::Prompt;

/// A turn that is ready to be answered.
pub struct Plan {
    /// Its replies are empty, and have failed where the persona does not fit.
    pub turn: Turn,
    pub openings: Vec<Opening>,
    /// For each pane that can answer: its prompt, and the text that the model will read.
    pub prompts: BTreeMap<Pane, (Prompt, String)>,
    /// Facts that the message states, for the user to accept.
    pub suggestions: Vec<Suggestion>,
    /// What guidance steers away from.
    pub(crate) base_prompt: String,
}

impl Plan {
    /// Answers in every pane, for a caller with nothing to show meanwhile.
    pub async fn answer(&mut self, engine: &impl Engine) {
        let mut events = self.start(engine);
        while let Some((pane, event)) = events.next().await {
            self.turn.replies.entry(pane).and_modify(|reply| reply.receive(&event, 0));
        }
    }

    /// Starts every pane at once, so that they run as one batch. Dropping the stream stops them.
    pub fn start<E: Engine>(&self, engine: &E) -> impl Stream<Item = (Pane, Event)> + Unpin + use<E> {
        let submit = |(&pane, (prompt, _)): (&Pane, &(Prompt, String))| {
            let reply = &self.turn.replies[&pane];
            let opening = self.openings.iter().find(|opening| Id::of(opening) == reply.opening);
            let strength = Some(reply.settings.strength).filter(|&strength| strength > 1.0 && pane.has_character());
            let steering = Steering {
                start: reply.text.clone(),
                stops: opening.map(Opening::stops).unwrap_or_default(),
                guidance: strength
                    .map(|strength| Guidance { without: prompt.without_character(&self.base_prompt), strength }),
            };
            let (slot, sampling) = (pane.id().into(), reply.settings.sampling());
            let events = engine.submit(
                Request::Generate { slot, messages: prompt.messages(), sampling, steering },
                Priority::Interactive,
            );
            events.map(move |event| (pane, event))
        };
        futures::stream::select_all(self.prompts.iter().map(submit))
    }
}

impl Reply {
    /// Takes in an event that came `elapsed` milliseconds after sending.
    pub fn receive(&mut self, event: &Event, elapsed: u64) {
        match event {
            Event::Text(text) => {
                if self.usage.written == 0 {
                    self.timing.waiting = elapsed;
                }
                self.timing.writing = elapsed.saturating_sub(self.timing.waiting);
                self.usage.written += 1;
                self.text.push_str(text);
            }
            Event::Generated { ending, usage } => {
                self.usage = *usage;
                self.outcome = match ending {
                    Ending::Complete => Outcome::Complete,
                    Ending::Length => Outcome::Length,
                    Ending::Cut => Outcome::Cut,
                };
            }
            Event::Cancelled if self.outcome == Outcome::Unfinished => self.outcome = Outcome::Stopped,
            Event::Failed(error) => self.outcome = Outcome::Failed(error.to_string()),
            _ => {}
        }
    }
}
