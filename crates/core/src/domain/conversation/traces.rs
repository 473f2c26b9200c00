//! Hides or erases, in a conversation, what a profile has given up.

use super::{Conversation, Outcome, Turn};
use crate::base::Id;
use crate::base::text::shorten;
use crate::domain::pane::Pane;
use crate::domain::profile::Traces;

impl Traces {
    pub fn hides(&self, turn: &Turn, pane: Pane) -> bool {
        self.turns.contains(turn.origin()) || self.replies.contains(&(turn.id.clone(), pane))
    }

    pub fn touch(&self, conversation: &Conversation) -> bool {
        conversation
            .turns
            .iter()
            .any(|turn| self.turns.contains(turn.origin()) || turn.replies.keys().any(|&pane| self.hides(turn, pane)))
    }

    /// `conversation` as it may leave the device.
    pub fn taken_out_of(&self, conversation: &Conversation) -> Conversation {
        let mut rest = conversation.clone();
        self.erase(&mut rest);
        rest
    }

    /// Removes the messages, and blanks the other replies.
    pub fn erase(&self, conversation: &mut Conversation) {
        while let Some(index) = conversation.turns.iter().position(|turn| self.turns.contains(turn.origin())) {
            let Turn { id, parent, text, .. } = conversation.turns.remove(index);
            conversation.left.retain(|head| *head != id);
            // Renaming starts from the first message, so a title can be a piece of it.
            if shorten(&text, usize::MAX).contains(conversation.title.trim_end_matches('…')) {
                conversation.title.clear();
            }
            let links = conversation.turns.iter_mut().map(|turn| &mut turn.parent).chain([&mut conversation.head]);
            links.filter(|link| link.as_ref() == Some(&id)).for_each(|link| link.clone_from(&parent));
        }
        for turn in &mut conversation.turns {
            for (_, reply) in
                turn.replies.iter_mut().filter(|(pane, _)| self.replies.contains(&(turn.id.clone(), **pane)))
            {
                (reply.text, reply.outcome, reply.prompt, reply.uses) =
                    (String::new(), Outcome::Erased, Id::default(), Vec::new());
                (reply.lore, reply.guarding) = Default::default();
            }
        }
    }
}
