//! What a profile has given up, as places in its conversations.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Origin, Profile};
use crate::base::Id;
use crate::domain::pane::Pane;

/// Where something shows in a profile's conversations. It holds ids only, never the words.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Traces {
    /// The turns whose message states it, by their `origin`.
    pub turns: BTreeSet<Id>,
    /// The replies that were given it, or that repeat it from their history.
    pub replies: BTreeSet<(Id, Pane)>,
}

impl Traces {
    pub fn is_empty(&self) -> bool {
        self.replies.is_empty() && self.turns.is_empty()
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        Self { turns: &self.turns - &other.turns, replies: &self.replies - &other.replies }
    }
}

impl Profile {
    /// Also drops what was made from the withdrawn messages.
    pub fn withdraw(&mut self, traces: &Traces) {
        self.withdrawn.turns.extend(traces.turns.iter().cloned());
        self.withdrawn.replies.extend(traces.replies.iter().cloned());
        self.amendments.retain(|memory, _| !traces.turns.contains(memory));
        self.suggestions.retain(
            |suggestion| !matches!(&suggestion.fact.origin, Origin::Said { turn, .. } if traces.turns.contains(turn)),
        );
    }
}
