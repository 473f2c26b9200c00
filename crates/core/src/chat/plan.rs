//! Runs a turn that is ready, and takes in its replies.

use std::collections::BTreeMap;
use std::rc::Rc;

use futures::{Stream, StreamExt};
use twofold_interface::{Engine, Event, Guidance, Role, Steering};

use crate::base::Id;
use crate::chat::prompt::Prompt;
use crate::domain::conversation::{Progress, Turn};
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::profile::Suggestion;
use crate::personalize::guard::{Guard, Task};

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
    /// For the profile panes, if there is a limit to keep.
    pub(crate) guard: Option<Rc<Guard>>,
    /// The engine's, for a seat. A preset has its own.
    pub(crate) slot: Option<&'static str>,
}

impl Plan {
    /// Answers in every pane, for a caller with nothing to show meanwhile.
    pub async fn answer(&mut self, engine: &impl Engine) {
        let mut writing = self.write(engine);
        while let Some((pane, progress)) = writing.next().await {
            self.turn.replies.entry(pane).and_modify(|reply| reply.advance(&progress, 0));
        }
    }

    /// Answers in every pane at once, so that they run as one batch. Dropping the stream stops them.
    pub fn write<'a, E: Engine>(&self, engine: &'a E) -> impl Stream<Item = (Pane, Progress)> + Unpin + use<'a, E> {
        let write = |(pane, task): (Pane, Task)| {
            let reply = &self.turn.replies[&pane];
            let progress = match self.guard.clone().filter(|_| pane.has_profile()) {
                Some(guard) => guard.write(reply.writer(engine), task, reply.guarding.clone()),
                None => task.submit(&reply.writer(engine)).map(Progress::Event).boxed_local(),
            };
            progress.map(move |progress| (pane, progress))
        };
        futures::stream::select_all(self.tasks().map(write))
    }

    /// [`Plan::write`] without the guard, so that no text is ever taken back.
    pub fn start<E: Engine>(&self, engine: &E) -> impl Stream<Item = (Pane, Event)> + Unpin + use<E> {
        let submit = |(pane, task): (Pane, Task)| {
            task.submit(&self.turn.replies[&pane].writer(engine)).map(move |event| (pane, event))
        };
        futures::stream::select_all(self.tasks().map(submit))
    }

    fn tasks(&self) -> impl Iterator<Item = (Pane, Task)> {
        self.prompts.iter().map(|(&pane, (prompt, _))| {
            let reply = &self.turn.replies[&pane];
            let opening = self.openings.iter().find(|opening| Id::of(opening) == reply.opening);
            // Guidance strengthens a prompt, and a character by vector or by adapter has none.
            let is_prompted = pane.has_character() && opening.is_none_or(|opening| opening.shaping.is_empty());
            let strength = Some(reply.settings.strength).filter(|&strength| strength > 1.0 && is_prompted);
            let (slot, messages) = (self.slot.unwrap_or(pane.id()), prompt.messages());
            // With other voices in its prompt, a small model soon does nothing but repeat them.
            let lines = messages.iter().filter(|own| own.role != Role::System);
            let shared = opening.filter(|opening| !opening.company.is_empty());
            let steering = Steering {
                avoids: shared
                    .map(|opening| lines.flat_map(|own| opening.echoes(&own.content)).collect())
                    .unwrap_or_default(),
                start: reply.text.clone(),
                stops: opening.map(Opening::stops).unwrap_or_default(),
                guidance: strength
                    .map(|strength| Guidance { without: prompt.without_character(&self.base_prompt), strength }),
            };
            (pane, Task { slot, messages, sampling: reply.settings.sampling(), steering })
        })
    }
}
