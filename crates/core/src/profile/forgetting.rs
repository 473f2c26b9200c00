//! Deleting or superseding a fact must also silence all that would bring it back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Fact, Origin, Profile};
use crate::Id;
use crate::conversation::{Conversation, Outcome, Turn};
use crate::learning::relation::Claim;
use crate::pane::Pane;

/// Where something shows in a profile's conversations. It holds ids only, never the words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traces {
    /// The turns whose message states it, by [`Turn::origin`].
    pub turns: BTreeSet<Id>,
    /// The replies that were given it, or that repeat it from their history.
    pub replies: BTreeSet<(Id, Pane)>,
}

impl Traces {
    /// `successor` is the fact that takes its place. The message that said so is no trace of the old one.
    pub fn of_fact(conversations: &[Conversation], profile: &Id, fact: &Fact, successor: Option<&Fact>) -> Self {
        let (claim, said_in) = (
            Claim::new(&fact.text),
            |fact: &Fact, turn: &Turn| matches!(&fact.origin, Origin::Said { turn: id, .. } if id == turn.origin()),
        );
        let states_it = |turn: &Turn| {
            !successor.is_some_and(|successor| said_in(successor, turn))
                && (said_in(fact, turn) || claim.is_stated_by(&turn.text))
        };
        Self::find(conversations, profile, &fact.id, &claim, states_it)
    }

    pub fn of_memory(conversations: &[Conversation], profile: &Id, memory: &crate::memory::Memory) -> Self {
        Self::find(conversations, profile, &memory.id, &Claim::new(&memory.text), |turn| {
            memory.turns.contains(turn.origin())
        })
    }

    fn find(
        conversations: &[Conversation],
        profile: &Id,
        id: &Id,
        claim: &Claim,
        states_it: impl Fn(&Turn) -> bool,
    ) -> Self {
        let own = || conversations.iter().filter(|conversation| conversation.profile == *profile);
        let turns: BTreeSet<_> = own()
            .flat_map(|conversation| &conversation.turns)
            .filter(|turn| states_it(turn))
            .map(|turn| turn.origin().clone())
            .collect();
        let mut replies = BTreeSet::new();
        for conversation in own() {
            // Once a pane has seen it, any later reply there may repeat it.
            let mut have_seen = BTreeSet::new();
            for (turn, (&pane, reply)) in
                conversation.turns.iter().flat_map(|turn| turn.replies.iter().map(move |reply| (turn, reply)))
            {
                let was_given = turns.contains(turn.origin())
                    || reply.uses.iter().any(|used| used.id == *id || turns.contains(&used.id));
                if was_given || have_seen.contains(&pane) && claim.is_echoed_by(&reply.text) {
                    have_seen.insert(pane);
                    replies.insert((turn.id.clone(), pane));
                }
            }
        }
        Self { turns, replies }
    }

    pub fn is_empty(&self) -> bool {
        self.replies.is_empty() && self.turns.is_empty()
    }

    pub fn hides(&self, turn: &Turn, pane: Pane) -> bool {
        self.turns.contains(turn.origin()) || self.replies.contains(&(turn.id.clone(), pane))
    }

    pub fn touch(&self, conversation: &Conversation) -> bool {
        conversation.turns.iter().any(|turn| turn.replies.keys().any(|&pane| self.hides(turn, pane)))
    }

    /// Removes the messages, and blanks the other replies.
    pub fn erase(&self, conversation: &mut Conversation) {
        while let Some(index) = conversation.turns.iter().position(|turn| self.turns.contains(turn.origin())) {
            let Turn { id, parent, .. } = conversation.turns.remove(index);
            let links = conversation.turns.iter_mut().map(|turn| &mut turn.parent).chain([&mut conversation.head]);
            links.filter(|link| link.as_ref() == Some(&id)).for_each(|link| link.clone_from(&parent));
        }
        for turn in &mut conversation.turns {
            for (_, reply) in
                turn.replies.iter_mut().filter(|(pane, _)| self.replies.contains(&(turn.id.clone(), **pane)))
            {
                (reply.text, reply.outcome, reply.prompt, reply.uses) =
                    (String::new(), Outcome::Erased, Id::default(), Vec::new());
                reply.lore.clear();
            }
        }
    }

    fn minus(&self, other: &Self) -> Self {
        Self { turns: &self.turns - &other.turns, replies: &self.replies - &other.replies }
    }
}

/// One fact going, one coming, or both. It can be undone.
#[derive(Clone, Debug, PartialEq)]
pub struct Revision {
    pub old: Option<Fact>,
    pub new: Option<Fact>,
    /// Of the old one, in full.
    pub traces: Traces,
    /// Those of them that were not withdrawn already.
    newly_withdrawn: Traces,
}

impl Profile {
    pub fn revision(&self, conversations: &[Conversation], old: Option<&Id>, mut new: Option<Fact>) -> Revision {
        let old = old.and_then(|id| self.fact(id)).cloned();
        let traces =
            old.as_ref().map(|old| Traces::of_fact(conversations, &self.id, old, new.as_ref())).unwrap_or_default();
        if let Some((new, old)) = new.as_mut().zip(old.as_ref()) {
            new.is_pinned = old.is_pinned;
        }
        Revision { newly_withdrawn: traces.minus(&self.withdrawn), old, new, traces }
    }

    pub fn revise(&mut self, revision: &Revision) {
        self.swap(revision.old.as_ref(), revision.new.as_ref());
        self.withdraw(&revision.traces);
    }

    pub fn undo(&mut self, revision: &Revision) {
        self.swap(revision.new.as_ref(), revision.old.as_ref());
        self.withdrawn = self.withdrawn.minus(&revision.newly_withdrawn);
    }

    /// Also drops what was made from the withdrawn messages.
    pub fn withdraw(&mut self, traces: &Traces) {
        self.withdrawn.turns.extend(traces.turns.iter().cloned());
        self.withdrawn.replies.extend(traces.replies.iter().cloned());
        self.amendments.retain(|memory, _| !traces.turns.contains(memory));
        self.suggestions.retain(
            |suggestion| !matches!(&suggestion.fact.origin, Origin::Said { turn, .. } if traces.turns.contains(turn)),
        );
    }

    /// The new fact takes the old one's place in the list.
    fn swap(&mut self, old: Option<&Fact>, new: Option<&Fact>) {
        let place = old.and_then(|old| self.facts.iter().position(|fact| fact.id == old.id));
        let new = new.filter(|new| self.fact(&new.id).is_none()).cloned();
        new.iter().for_each(|new| self.dismiss(&new.id));
        self.facts.splice(place.map_or(self.facts.len()..self.facts.len(), |place| place..place + 1), new);
    }
}
