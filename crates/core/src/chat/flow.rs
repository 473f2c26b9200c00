//! The flow of a turn: from what the user asks for, through the replies as they grow, to the conversation.

use std::collections::BTreeMap;

use twofold_interface::{Engine, Event};

use crate::base::{Id, Time};
use crate::chat::plan::Plan;
use crate::chat::turn::{Refusal, Scene};
use crate::domain::conversation::{Conversation, Progress, Reply, Turn};
use crate::domain::pane::Pane;
use crate::domain::seat::Seat;
use crate::personalize::index::Index;

/// A reload in mid-reply loses at most this much of it.
const SAVE_EVERY_MILLISECONDS: u64 = 1000;

/// What the user asks for. All but a new message grow a branch beside the turn that they name.
#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Send {
        message: String,
        replaces: Option<Turn>,
    },
    /// The same message, in the panes that show.
    Again {
        turn: Turn,
        seed: u64,
    },
    /// One pane's reply goes on from `start`.
    Resume {
        turn: Turn,
        pane: Pane,
        start: String,
    },
}

impl Intent {
    pub async fn plan(
        &self,
        mut scene: Scene,
        engine: &impl Engine,
        index: &Index,
        now: Time,
    ) -> Result<Plan, Refusal> {
        match self {
            Self::Send { message, replaces } => {
                if let Some(replaced) = replaces {
                    scene.parent.clone_from(&replaced.parent);
                }
                scene.plan(engine, index, message, now).await
            }
            Self::Again { turn, seed } => {
                (scene.settings.seed, scene.parent, scene.repeats) =
                    (*seed, turn.parent.clone(), Some(turn.origin().clone()));
                let mut plan = scene.plan(engine, index, &turn.text, now).await?;
                // Hidden panes are not asked again, and keep the replies that they had.
                let earlier = turn.alternative(&scene.profile.withdrawn, now).replies;
                plan.turn.replies.extend(earlier.into_iter().filter(|(pane, _)| !scene.panes.contains(pane)));
                Ok(plan)
            }
            Self::Resume { turn, pane, start } => scene.resume_with(engine, index, turn, *pane, start, now).await,
        }
    }
}

/// A reply that is being written.
#[derive(Clone, Debug, PartialEq)]
pub struct Live {
    pub reply: Reply,
    /// Tokens of the prompt read so far, and in all.
    pub reading: Option<(usize, usize)>,
}

/// The replies to one turn, from the first event of [`Plan::write`] to its last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answers {
    turn: Id,
    sent: Time,
    saved: Time,
    panes: BTreeMap<Pane, Live>,
}

impl Answers {
    pub fn new(plan: &Plan) -> Self {
        let Turn { id, sent, replies, .. } = &plan.turn;
        let panes = plan.prompts.keys().map(|&pane| (pane, Live { reply: replies[&pane].clone(), reading: None }));
        Self { turn: id.clone(), sent: *sent, saved: *sent, panes: panes.collect() }
    }

    pub fn get(&self, pane: Pane) -> Option<&Live> {
        self.panes.get(&pane)
    }

    /// [`Answers::advance`], for the events of [`Plan::start`].
    pub fn receive(&mut self, pane: Pane, event: &Event, now: Time) -> bool {
        self.advance(pane, &Progress::Event(event.clone()), now)
    }

    /// Returns whether it is time to save.
    pub fn advance(&mut self, pane: Pane, progress: &Progress, now: Time) -> bool {
        if let Some(live) = self.panes.get_mut(&pane) {
            live.reply.advance(progress, now.saturating_sub(self.sent));
            live.reading = if let Progress::Event(Event::Reading { read, total }) = *progress {
                Some((read, total))
            } else {
                None
            };
        }
        let is_last = matches!(progress, Progress::Event(event) if event.is_last());
        let is_due = is_last || now.saturating_sub(self.saved) > SAVE_EVERY_MILLISECONDS;
        if is_due {
            self.saved = now;
        }
        is_due
    }

    /// Marks the replies that have not ended as stopped.
    pub fn stop(&mut self) {
        self.panes.values_mut().for_each(|live| live.reply.receive(&Event::Cancelled, 0));
    }

    /// Changes nothing if the turn has been erased meanwhile.
    pub fn save_in(&self, conversation: &mut Conversation) {
        self.panes.iter().for_each(|(&pane, live)| conversation.set_reply(&self.turn, pane, live.reply.clone()));
    }

    /// [`Answers::save_in`], for a seat. A reply that has been dropped stays so.
    pub(super) fn save_aside(&self, seat: &Seat, conversation: &mut Conversation) {
        let turn = conversation.turns.iter_mut().rfind(|turn| turn.id == self.turn && turn.aside(seat).is_some());
        turn.zip(self.get(seat.pane())).into_iter().for_each(|(turn, live)| turn.set_aside(seat, live.reply.clone()));
    }

    /// Every reply under its pane's title, for a screen reader.
    pub fn announcement(&self) -> String {
        self.panes.iter().map(|(pane, live)| format!("{}: {}\n", pane.title(), live.reply.text)).collect()
    }
}
