//! A recorded reply, with all that Prompt and Lens would ask the model about it.

use serde::{Deserialize, Serialize};
use twofold_interface::{Alternative, Layout};

use super::{Content, find, is_label, read_where};
use crate::base::{Id, Time};
use crate::chat::prompt::Prompt;
use crate::chat::round::Seated;
use crate::chat::turn::Scene;
use crate::domain::conversation::{Conversation, Reply, Turn};
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::profile::{Origin, Suggestion};
use crate::lab::lens::{Without, Word};

/// It answers the first message of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedReply {
    pub reply: Reply,
    pub opening: Opening,
    pub suggestions: Vec<Suggestion>,
    pub layout: Layout,
    pub words: Vec<RecordedWord>,
}

/// Where a [`Word`] ends, its two lifts, and each prompt's alternatives. It is a tuple because there are thousands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecordedWord(pub usize, pub [f64; 2], pub Vec<Vec<(Option<String>, f32)>>);

impl RecordedReply {
    /// Only what reaches `pane` counts, so Role-play has its recording under any profile.
    pub fn key(scene: &Scene, pane: Pane, message: &str) -> Id {
        let profile = (scene.profile.active_facts(), scene.profile.style);
        let (character, profile) =
            (pane.has_character().then_some(&scene.character), pane.has_profile().then_some(profile));
        let key = Id::of(&(pane, message.trim(), character, profile, &scene.base_prompt, scene.settings));
        match (scene.profile.playing(), &scene.conversation.story) {
            (None, story) if story.is_empty() => key,
            staged => Id::of(&(key, staged)),
        }
    }

    /// The one that `reply` was played from, unless its text or its prompt is now another.
    pub fn of(reply: &Reply, pane: Pane, prompt: &Prompt) -> Option<&'static Self> {
        let hash = is_label(&reply.model).then(|| prompt.hash())?;
        // Where no fact applies, two panes have the same reply, but not the same lens.
        let is_panes = |own: &Self| own.words.iter().all(|word| word.2.len() == Without::of(pane).count());
        read_where(|line| line.contains(hash.as_str())).find_map(|recording| match &recording.content {
            Content::Reply(own) if own.reply.prompt == hash && own.reply == *reply && is_panes(own) => Some(&**own),
            _ => None,
        })
    }

    pub fn words(&self) -> Vec<Word> {
        let starts = [0].into_iter().chain(self.words.iter().map(|word| word.0));
        let word =
            |(start, &RecordedWord(end, [character, profile], _))| Word { range: start..end, character, profile };
        starts.zip(&self.words).map(word).collect()
    }

    pub fn alternatives(&self, pane: Pane, word: &Word) -> Vec<(Without, Vec<Alternative>)> {
        let list = |list: &Vec<_>| list.iter().cloned().map(|(text, logprob)| Alternative { text, logprob }).collect();
        let lists = self.words.iter().find(|own| own.0 == word.range.end).into_iter().flat_map(|own| &own.2);
        Without::of(pane).zip(lists.map(list)).collect()
    }
}

/// A turn of recorded replies.
#[derive(Clone, Debug, PartialEq)]
pub struct Playback {
    turn: Turn,
    openings: Vec<Opening>,
    pub suggestions: Vec<Suggestion>,
}

impl Playback {
    /// Nothing, unless every pane that shows has a recording.
    pub fn new(scene: &Scene, message: &str, now: Time) -> Option<Self> {
        Self::with_seats(scene, &[], message, now)
    }

    /// `seats` are all of the profile's.
    pub fn with_seats(scene: &Scene, seats: &[Seated], message: &str, now: Time) -> Option<Self> {
        let recorded = |scene: &Scene, pane| match &find(&RecordedReply::key(scene, pane, message))?.content {
            Content::Reply(recorded) => Some(recorded),
            _ => None,
        };
        let mut playback =
            Self { turn: Turn::new(None, message.trim(), now), openings: Vec::new(), suggestions: Vec::new() };
        for &pane in &scene.panes {
            let recorded = recorded(scene, pane)?;
            playback.turn.replies.insert(pane, recorded.reply.clone());
            playback.openings.push(recorded.opening.clone());
            if pane.has_profile() {
                playback.suggestions.clone_from(&recorded.suggestions);
            }
        }
        for seated in seats {
            let recorded = recorded(&seated.scene(scene), seated.seat.pane())?;
            playback.turn.set_aside(&seated.seat, recorded.reply.clone());
            playback.openings.push(recorded.opening.clone());
        }
        let replies = |turn: &Turn| (turn.text.clone(), turn.replies.clone(), turn.asides.clone());
        let earlier =
            Some(&scene.conversation).filter(|shown| Self::fits(shown)).into_iter().flat_map(|shown| &shown.turns);
        if let Some(same) = earlier.into_iter().find(|turn| replies(turn) == replies(&playback.turn)) {
            playback.turn.id = same.id.clone();
        }
        let origin = Origin::Said { turn: playback.turn.id.clone(), time: now };
        playback.suggestions.iter_mut().for_each(|suggestion| suggestion.fact.origin = origin.clone());
        (!playback.openings.is_empty() && scene.profile.seats.len() == seats.len()).then_some(playback)
    }

    /// A recording has no history, so it can stand beside others, but not in a conversation that was really held.
    pub fn fits(conversation: &Conversation) -> bool {
        conversation.turns.iter().flat_map(Turn::all_replies).all(|(_, reply)| is_label(&reply.model))
    }

    /// The message of the recording that `conversation` shows, if it has only recordings.
    pub fn showing(conversation: &Conversation) -> Option<&str> {
        conversation.last_turn().filter(|_| Self::fits(conversation)).map(|last| last.text.as_str())
    }

    /// For a screen reader.
    pub fn announcement(&self) -> String {
        self.turn.all_replies().map(|(pane, reply)| format!("{}, recorded: {}\n", pane.title(), reply.text)).collect()
    }

    pub fn show_in(&self, conversation: &mut Conversation) {
        match conversation.turn(&self.turn.id) {
            Some(_) => conversation.show(&self.turn.id),
            None => conversation.add(self.turn.clone(), self.openings.clone()),
        }
    }
}
