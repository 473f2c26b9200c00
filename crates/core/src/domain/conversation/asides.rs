//! The replies of the panes that the user has added.

use serde::{Deserialize, Serialize};

use super::{Conversation, Reply, Turn};
use crate::base::Id;
use crate::domain::pane::Pane;
use crate::domain::seat::Seat;

/// A seat's reply to a turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aside {
    pub seat: Seat,
    pub reply: Reply,
}

impl Turn {
    pub fn aside(&self, seat: &Seat) -> Option<&Reply> {
        self.asides.iter().find(|aside| aside.seat == *seat).map(|aside| &aside.reply)
    }

    pub fn set_aside(&mut self, seat: &Seat, reply: Reply) {
        match self.asides.iter_mut().find(|aside| aside.seat == *seat) {
            Some(aside) => aside.reply = reply,
            None => self.asides.push(Aside { seat: seat.clone(), reply }),
        }
    }

    /// [`Turn::edit_reply`], for a seat.
    pub fn edit_aside(&mut self, seat: &Seat, text: &str) {
        let mut seen = self.seen_from(seat);
        seen.edit_reply(seat.pane(), text);
        seen.replies.into_values().for_each(|reply| self.set_aside(seat, reply));
    }

    /// With the seat's reply as its only one, under the seat's preset.
    pub fn seen_from(&self, seat: &Seat) -> Self {
        let replies = self.aside(seat).map(|reply| (seat.pane(), reply.clone())).into_iter().collect();
        Self { replies, asides: Vec::new(), ..self.clone() }
    }

    /// The presets' and then the seats', each with the preset that it is like.
    pub fn all_replies(&self) -> impl Iterator<Item = (Pane, &Reply)> {
        self.replies
            .iter()
            .map(|(&pane, reply)| (pane, reply))
            .chain(self.asides.iter().map(|aside| (aside.seat.pane(), &aside.reply)))
    }
}

impl Conversation {
    /// As if the seat were the only pane. All that works on a preset then works on a seat. Its character has no company.
    pub fn seen_from(&self, seat: &Seat) -> Self {
        let mut seen = Self { turns: self.turns.iter().map(|turn| turn.seen_from(seat)).collect(), ..self.clone() };
        seen.story.cast.clear();
        seen
    }

    /// Whether a seat has answered with `profile`.
    pub(crate) fn seats(&self, profile: &Id) -> bool {
        self.turns.iter().flat_map(|turn| &turn.asides).any(|aside| aside.seat.profile == *profile)
    }

    /// A seat's later replies can repeat a fact from its earlier ones, so all of them go together.
    pub(crate) fn drop_asides(&mut self, is_unwanted: impl Fn(&Aside) -> bool) {
        let seats: Vec<_> = self
            .turns
            .iter()
            .flat_map(|turn| &turn.asides)
            .filter(|aside| is_unwanted(aside))
            .map(|aside| aside.seat.clone())
            .collect();
        self.turns.iter_mut().for_each(|turn| turn.asides.retain(|aside| !seats.contains(&aside.seat)));
    }
}
