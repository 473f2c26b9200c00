//! Runs a turn that is ready, and takes in its replies.

use std::collections::BTreeMap;

use futures::{Stream, StreamExt};
use twofold_interface::{Engine, Event, Guidance, Priority, Request, Steering};

use crate::base::Id;
use crate::chat::prompt::Prompt;
use crate::domain::conversation::Turn;
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::profile::Suggestion;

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
