//! A conversation: a tree of turns, each a message and the panes' replies to it.
//!
//! A turn keeps what was typed and the ids of the facts that were used, never a finished prompt.
//! So a fact that is deleted leaves no copy behind here.

mod asides;
mod branches;
mod reply;
mod traces;

use std::collections::{BTreeMap, HashMap};

pub use asides::Aside;
pub use reply::{Author, Outcome, Progress, Reply, Timing};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::record::Stored;
use crate::base::vector::Vector;
use crate::base::{Id, Time};
use crate::domain::gist::Gist;
use crate::domain::opening::{Opening, Speaker};
use crate::domain::pane::Pane;
use crate::domain::story::Story;
use crate::domain::way::Way;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub id: Id,
    pub profile: Id,
    /// Every turn follows its parent. Editing or repeating a turn adds a sibling.
    pub turns: Vec<Turn>,
    /// The last turn of the branch that is showing.
    pub head: Option<Id>,
    /// By the hash of their content.
    pub openings: BTreeMap<Id, Opening>,
    /// Empty until the user names it.
    #[serde(default)]
    pub title: String,
    /// Which of a character's greetings opens it.
    #[serde(default)]
    pub greeting: usize,
    /// The header of the chat log that it was imported from.
    #[serde(default)]
    pub log: Value,
    /// The heads of the branches that were left for another, the latest last.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<Id>,
    #[serde(default, skip_serializing_if = "Story::is_empty")]
    pub story: Story,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub id: Id,
    pub parent: Option<Id>,
    pub sent: Time,
    /// As typed. It is empty where a character spoke unasked.
    pub text: String,
    /// The first turn with this message, if this one only answers it again.
    pub repeats: Option<Id>,
    /// Absent if the message is not to be remembered.
    pub gist: Option<Gist>,
    pub replies: BTreeMap<Pane, Reply>,
    /// The replies of the user's own panes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub asides: Vec<Aside>,
    /// A chat log's notice, which no prompt holds.
    #[serde(default)]
    pub is_hidden: bool,
    /// A chat log's other fields for the message, and for the reply.
    #[serde(default)]
    pub log: Value,
}

impl Turn {
    pub fn new(parent: Option<Id>, text: &str, sent: Time) -> Self {
        Self { id: Id::random(), parent, sent, text: text.into(), ..Self::default() }
    }

    /// Names the message, however often it was answered.
    pub fn origin(&self) -> &Id {
        self.repeats.as_ref().unwrap_or(&self.id)
    }
}

impl Conversation {
    pub fn new(id: Id, profile: Id) -> Self {
        Self { id, profile, ..Self::default() }
    }

    /// Its title, or else the first message of the branch that is showing.
    pub fn name(&self) -> String {
        let mut texts =
            [&self.title].into_iter().chain(self.branch(self.head.as_ref()).into_iter().map(|turn| &turn.text));
        crate::base::text::shorten(texts.find(|text| !text.trim().is_empty()).map_or("Conversation", |text| text), 80)
    }

    /// Whether every word of `query` is somewhere in it.
    pub fn matches(&self, query: &str) -> bool {
        let replies = || self.turns.iter().flat_map(Turn::all_replies).map(|(_, reply)| reply);
        let speakers = replies().filter_map(|reply| Some(&self.speaker(reply)?.name));
        let texts = self.turns.iter().map(|turn| &turn.text).chain(replies().map(|reply| &reply.text)).chain(speakers);
        let whole = || texts.chain([&self.title]).flat_map(|text| [text, " "]).collect::<String>();
        query.trim().is_empty() || crate::base::text::has_every_word(&whole(), query)
    }

    /// The one that spoke last.
    pub fn character(&self) -> Option<&Id> {
        let replies = self.branch(self.head.as_ref()).into_iter().rev().flat_map(|turn| turn.replies.values());
        replies.filter_map(|reply| self.speaker(reply)).map(|speaker| &speaker.character).next()
    }

    /// An imported chat has had its greeting already.
    pub fn chosen_greeting(&self) -> Option<usize> {
        self.log.is_null().then_some(self.greeting)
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

    /// Such as “Role-play: Captain Brine, by steering”, to head a reply outside the page.
    pub fn byline(&self, pane: Pane, reply: &Reply) -> String {
        let speaker = self.speaker(reply).map(|speaker| format!(": {}", speaker.name));
        let way = self.openings.get(&reply.opening).map(|opening| Way::of(&opening.shaping));
        let way = way.filter(|way| !way.is_prompt()).map(|way| format!(", {}", way.title().to_lowercase()));
        let sliders = reply.sliders(pane).map(|sliders| format!(", steered to {sliders}"));
        [Some(pane.title().into()), speaker, way, sliders].into_iter().flatten().collect()
    }

    /// Whose words a reply may repeat: its speaker's, and in a cast anyone's.
    pub(crate) fn voices<'a>(&'a self, reply: &'a Reply) -> impl Iterator<Item = &'a Speaker> {
        let is_shared = self.openings.get(&reply.opening).is_some_and(|opening| !opening.company.is_empty());
        let heard =
            self.openings.values().take_while(move |_| is_shared).filter_map(|opening| opening.speaker.as_ref());
        self.speaker(reply).into_iter().chain(heard)
    }

    /// Adds a turn and shows its branch.
    pub fn add(&mut self, turn: Turn, openings: impl IntoIterator<Item = Opening>) {
        self.openings.extend(openings.into_iter().map(|opening| (Id::of(&opening), opening)));
        if turn.parent != self.head {
            self.leave_branch();
        }
        self.head = Some(turn.id.clone());
        self.turns.push(turn);
    }

    /// One that has been erased stays so.
    pub fn set_reply(&mut self, turn: &Id, pane: Pane, reply: Reply) {
        let turn = self.turns.iter_mut().rfind(|candidate| candidate.id == *turn);
        if let Some(turn) = turn.filter(|turn| turn.replies.get(&pane).is_none_or(|old| old.outcome != Outcome::Erased))
        {
            turn.replies.insert(pane, reply);
        }
    }

    pub(crate) fn rename_uses(&mut self, new_ids: &BTreeMap<Id, Id>) {
        for used in self.turns.iter_mut().flat_map(|turn| turn.replies.values_mut()).flat_map(|reply| &mut reply.uses) {
            used.id = new_ids.get(&used.id).unwrap_or(&used.id).clone();
        }
    }

    /// Replaces each stored vector for which `remake` has another.
    pub fn remake_vectors(&mut self, remake: impl Fn(&Gist) -> Option<Vector>) {
        for gist in self.turns.iter_mut().filter_map(|turn| turn.gist.as_mut()) {
            gist.vector = remake(gist).unwrap_or_else(|| gist.vector.clone());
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
        crate::domain::profile::is_kept(&self.profile)
    }

    fn take_in(&mut self, earlier: &Self) {
        let known: std::collections::HashSet<_> = self.turns.iter().map(|turn| turn.id.clone()).collect();
        let leads_on = |head: &Id| earlier.branch(earlier.head.as_ref()).iter().any(|turn| turn.id == *head);
        if self.head.as_ref().is_none_or(leads_on) {
            self.head.clone_from(&earlier.head);
        }
        self.turns.extend(earlier.turns.iter().filter(|turn| !known.contains(&turn.id)).cloned());
        for (id, opening) in &earlier.openings {
            self.openings.entry(id.clone()).or_insert_with(|| opening.clone());
        }
    }
}
