//! Long-term memory: what the user said in a profile's conversations.
//!
//! Memories are not stored. They are made afresh from the turns, so one cannot outlive its message,
//! nor show up under another profile. Only the user's words are remembered, never the model's.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Id;
use crate::conversation::{Conversation, Time, Turn};
use crate::learning::statements::Reading;
use crate::learning::words::{List, Words};
use crate::profile::{MOST_FACT_CHARACTERS, Profile};
use crate::vector::Vector;

const DAY: f32 = 86_400_000.0;
/// The days in which a memory that was never recalled fades to 1/e. Each recall adds as many again.
const FADING_DAYS: f32 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It states something lasting about the user.
    Lasting,
    /// It is about the user, but perhaps only for the day.
    Personal,
    Statement,
    /// It only asks, or instructs.
    Request,
}

/// What a turn keeps for its memory, so that thousands need not be read or embedded again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gist {
    pub text: String,
    pub kind: Kind,
    pub vector: Vector,
}

/// The user's changes to a memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub text: Option<String>,
    pub is_pinned: bool,
    pub is_off: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Memory {
    /// That of the first turn in which it was said.
    pub id: Id,
    pub text: String,
    pub kind: Kind,
    /// Absent once the text has been edited. The index then has it.
    pub vector: Option<Vector>,
    /// Every turn that said it in these very words.
    pub turns: Vec<Id>,
    /// Where and when it was last said.
    pub conversation: Id,
    pub said: Time,
    pub usage: Usage,
    pub is_pinned: bool,
    pub is_off: bool,
}

/// How many turns used a fact or a memory, and when the last did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub count: usize,
    pub last: Option<Time>,
}

impl Memory {
    /// What is worth remembering of a message: its statements, or else what it asks.
    pub(crate) fn text_of(message: &str, reading: &Reading) -> Option<(String, Kind)> {
        let statements = reading.statements.join(" ");
        let (text, kind) = match () {
            () if !reading.facts.is_empty() => (statements, Kind::Lasting),
            () if reading.is_play => return None,
            () if statements.is_empty() => (message.into(), Kind::Request),
            () if Words::new(&statements).mention(List("i, we, my, our")) => (statements, Kind::Personal),
            () => (statements, Kind::Statement),
        };
        let text: String = text.chars().take(MOST_FACT_CHARACTERS).collect();
        (kind == Kind::Lasting || text.split_whitespace().count() > 2).then_some((text, kind))
    }

    /// From 0 to 1. A small model cannot rate it, as Generative Agents has it do, so its kind does.
    pub fn importance(&self) -> f32 {
        match self.kind {
            Kind::Lasting => 1.0,
            Kind::Personal => 0.6,
            Kind::Statement => 0.3,
            Kind::Request => 0.1,
        }
    }

    /// From 1 toward 0, by MemoryBank's curve: a recall resets the clock, and slows the fading.
    pub fn retention(&self, now: Time) -> f32 {
        let days = now.saturating_sub(self.said.max(self.usage.last.unwrap_or(0))) as f32 / DAY;
        (-days / (FADING_DAYS * (1 + self.usage.count) as f32)).exp()
    }
}

fn own<'a>(conversations: &'a [Conversation], profile: &'a Profile) -> impl Iterator<Item = &'a Conversation> {
    conversations.iter().filter(|conversation| conversation.profile == profile.id)
}

/// By the id of each fact and memory that a reply has used.
pub fn usage(conversations: &[Conversation], profile: &Profile) -> HashMap<Id, Usage> {
    let mut usage = HashMap::<Id, Usage>::new();
    for turn in own(conversations, profile).flat_map(|conversation| &conversation.turns) {
        let mut ids: Vec<_> = turn.replies.values().flat_map(|reply| &reply.uses).map(|used| &used.id).collect();
        ids.sort();
        ids.dedup();
        for id in ids {
            let usage = usage.entry(id.clone()).or_default();
            *usage = Usage { count: usage.count + 1, last: usage.last.max(Some(turn.sent)) };
        }
    }
    usage
}

/// The profile's memories, oldest first. A message that was edited away has none.
pub fn collect(conversations: &[Conversation], profile: &Profile) -> Vec<Memory> {
    fn branch(conversation: &Conversation) -> impl Iterator<Item = (&Conversation, &Turn)> {
        conversation.branch(conversation.head.as_ref()).into_iter().map(move |turn| (conversation, turn))
    }
    let mut turns: Vec<_> = own(conversations, profile)
        .flat_map(branch)
        .filter(|(_, turn)| !profile.withdrawn.turns.contains(turn.origin()))
        .collect();
    turns.sort_by_key(|(_, turn)| turn.sent);

    let (usage, mut memories, mut places) = (usage(conversations, profile), Vec::new(), HashMap::new());
    for (conversation, turn) in turns {
        let Some(gist) = &turn.gist else { continue };
        let place = *places.entry(&gist.text).or_insert_with(|| {
            let id = turn.origin().clone();
            let Amendment { text, is_pinned, is_off } = profile.amendments.get(&id).cloned().unwrap_or_default();
            memories.push(Memory {
                vector: text.is_none().then(|| gist.vector.clone()),
                text: text.unwrap_or_else(|| gist.text.clone()),
                kind: gist.kind,
                turns: Vec::new(),
                conversation: Id::default(),
                said: 0,
                usage: usage.get(&id).copied().unwrap_or_default(),
                is_pinned,
                is_off,
                id,
            });
            memories.len() - 1
        });
        let memory = &mut memories[place];
        memory.turns.push(turn.origin().clone());
        (memory.conversation, memory.said) = (conversation.id.clone(), turn.sent);
    }
    memories
}
