//! A conversation: a tree of turns, each a message and the panes' replies to it.
//!
//! A turn keeps what was typed and the ids of the facts that were used, never a finished prompt.
//! So a fact that is deleted leaves no copy behind here.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use twofold_interface::Usage;

use crate::Id;
use crate::character::{Character, Exchange};
use crate::memory::Gist;
use crate::pane::Pane;
use crate::profile::{GUEST, Style};
use crate::record::Stored;
use crate::retrieval::Use;
use crate::settings::Settings;

/// Milliseconds since 1970, in UTC.
pub type Time = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: Id,
    pub profile: Id,
    /// Every turn follows its parent. Editing or repeating a turn adds a sibling.
    pub turns: Vec<Turn>,
    /// The last turn of the branch that is showing.
    pub head: Option<Id>,
    /// By the hash of their content.
    pub openings: BTreeMap<Id, Opening>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: Id,
    pub parent: Option<Id>,
    pub sent: Time,
    /// As typed.
    pub text: String,
    /// The first turn with this message, if this one only answers it again.
    pub repeats: Option<Id>,
    /// Absent if the message is not to be remembered.
    pub gist: Option<Gist>,
    pub replies: BTreeMap<Pane, Reply>,
}

/// How a pane's prompt began at the time of a reply. Characters can be edited or deleted later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opening {
    /// Absent for the base prompt.
    pub speaker: Option<Speaker>,
    pub system: String,
    pub examples: Vec<Exchange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speaker {
    pub character: Id,
    pub name: String,
    pub avatar: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub opening: Id,
    /// Facts and memories, in the order of the prompt.
    pub uses: Vec<Use>,
    pub style: Style,
    /// How many turns at the start of the branch were out of the context window.
    pub window_start: usize,
    /// How many of the pane's own turns that left out.
    pub dropped: usize,
    /// The hash of the prompt, to tell whether it can still be rebuilt exactly.
    pub prompt: Id,
    pub model: String,
    pub settings: Settings,
    pub text: String,
    pub outcome: Outcome,
    pub usage: Usage,
    pub timing: Timing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Still being written, or the page was closed meanwhile.
    Unfinished,
    Complete,
    /// Cut off at the length setting.
    Length,
    Stopped,
    /// Erased along with a fact that it used.
    Erased,
    Failed(String),
}

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// From sending to the first token.
    pub waiting: u64,
    /// From the first token to the last.
    pub writing: u64,
}

impl Opening {
    pub fn of_character(character: &Character) -> Self {
        let speaker =
            Speaker { character: character.id.clone(), name: character.name.clone(), avatar: character.avatar.clone() };
        let examples = if character.is_raw { Vec::new() } else { character.examples.clone() };
        Self { speaker: Some(speaker), system: character.system_prompt(), examples }
    }

    pub fn of_base_prompt(base_prompt: &str) -> Self {
        Self { speaker: None, system: base_prompt.into(), examples: Vec::new() }
    }

    pub fn character(&self) -> Option<&Id> {
        self.speaker.as_ref().map(|speaker| &speaker.character)
    }
}

impl Turn {
    /// Names the message, however often it was answered.
    pub fn origin(&self) -> &Id {
        self.repeats.as_ref().unwrap_or(&self.id)
    }
}

impl Reply {
    /// Tokens a second while writing, once there are enough to tell.
    pub fn speed(&self) -> Option<f64> {
        (self.usage.written > 1 && self.timing.writing > 0)
            .then(|| (self.usage.written - 1) as f64 * 1000.0 / self.timing.writing as f64)
    }
}

impl Conversation {
    pub fn new(id: Id, profile: Id) -> Self {
        Self { id, profile, turns: Vec::new(), head: None, openings: BTreeMap::new() }
    }

    pub fn turn(&self, id: &Id) -> Option<&Turn> {
        self.turns.iter().rfind(|turn| turn.id == *id)
    }

    pub fn last_turn(&self) -> Option<&Turn> {
        self.turn(self.head.as_ref()?)
    }

    /// The turns from the first down to `last`.
    pub fn branch(&self, last: Option<&Id>) -> Vec<&Turn> {
        // Taking each turn out as it is passed ends the walk even in a damaged, circular tree.
        let mut unvisited: HashMap<_, _> = self.turns.iter().map(|turn| (&turn.id, turn)).collect();
        let first = last.and_then(|id| unvisited.remove(id));
        let mut branch: Vec<_> = std::iter::successors(first, |turn| unvisited.remove(turn.parent.as_ref()?)).collect();
        branch.reverse();
        branch
    }

    pub fn speaker(&self, reply: &Reply) -> Option<&Speaker> {
        self.openings.get(&reply.opening)?.speaker.as_ref()
    }

    /// Adds a turn and shows its branch.
    pub fn add(&mut self, turn: Turn, openings: impl IntoIterator<Item = Opening>) {
        self.openings.extend(openings.into_iter().map(|opening| (Id::of(&opening), opening)));
        self.head = Some(turn.id.clone());
        self.turns.push(turn);
    }

    pub fn set_reply(&mut self, turn: &Id, pane: Pane, reply: Reply) {
        if let Some(turn) = self.turns.iter_mut().rfind(|candidate| candidate.id == *turn) {
            turn.replies.insert(pane, reply);
        }
    }

    pub fn last_active(&self) -> Time {
        self.turns.last().map_or(0, |turn| turn.sent)
    }
}

impl Stored for Conversation {
    const KIND: &'static str = "conversations";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        self.profile.as_str() != GUEST
    }
}
