//! Takes a fact out of the texts that hold a copy of it: characters made from the profile, and prompts that were kept.

use crate::base::text::sentence_ends;
use crate::domain::character::{Character, Exchange};
use crate::domain::opening::Opening;
use crate::domain::profile::{Fact, Profile};
use crate::language::claim::Claim;

/// Stands in a record of the past, where a new wording would be a forgery.
const MARK: &str = "[deleted]";

pub(crate) struct Rewording {
    old: String,
    new: String,
    claim: Claim,
    /// The profile's other facts, which must come through whole.
    standing: Vec<String>,
}

impl Rewording {
    pub fn new(profile: &Profile, old: &Fact, new: Option<&Fact>) -> Self {
        let others = profile.facts.iter().filter(|fact| fact.id != old.id).chain(new);
        Self {
            old: old.text.clone(),
            new: new.map(|new| new.text.clone()).unwrap_or_default(),
            claim: Claim::new(&old.text),
            standing: others.map(|fact| fact.text.clone()).collect(),
        }
    }

    fn replace(&self, text: &mut String, by: &str) {
        let is_whole = |at: usize| {
            let is_inside = |fact: &String| Some(text.get(at.checked_sub(fact.find(&self.old)?)?..)?.starts_with(fact));
            let is_joined = text[..at].ends_with(char::is_alphanumeric)
                && self.old.starts_with(|letter: char| letter.is_ascii())
                || text[at + self.old.len()..].starts_with(char::is_alphanumeric)
                    && self.old.ends_with(char::is_alphanumeric);
            !is_joined && self.standing.iter().all(|fact| is_inside(fact) != Some(true))
        };
        let places: Vec<_> = text.match_indices(&self.old).map(|(at, _)| at).filter(|&at| is_whole(at)).collect();
        places.into_iter().rev().for_each(|at| text.replace_range(at..at + self.old.len(), by));
    }

    /// In a text that later prompts are made of. A sentence that tells it in other words goes too.
    fn rewrite(&self, text: &mut String) {
        self.replace(text, &self.new);
        let is_standing =
            |sentence: &str| self.standing.iter().any(|fact| sentence.contains(fact) || fact.contains(sentence));
        let sentence = |start: &mut usize, end| Some(&text[std::mem::replace(start, end)..end]);
        let kept = sentence_ends(text).into_iter().scan(0, sentence).map(|sentence| {
            let stays = !self.claim.is_retold_by(sentence) || is_standing(sentence.trim());
            if stays { sentence } else { sentence.trim_start_matches(|letter| letter != '\n') }
        });
        *text = kept.collect();
    }

    fn rewrite_examples(&self, examples: &mut Vec<Exchange>) {
        examples.iter_mut().for_each(|example| self.rewrite(&mut example.reply));
        examples.retain(|example| !example.reply.trim().is_empty());
    }

    pub fn character(&self, character: &mut Character) {
        character.change_versions(|earlier| self.character(earlier));
        self.rewrite(&mut character.description);
        self.rewrite_examples(&mut character.examples);
        // An imported card keeps the text that its examples were read from.
        for field in character.card.as_object_mut().into_iter().flat_map(|card| card.values_mut()) {
            if let serde_json::Value::String(text) = field {
                self.rewrite(text);
            }
        }
    }

    pub fn opening(&self, opening: &mut Opening) {
        if opening.is_individualized() {
            let notes = opening.notes.iter_mut().map(|(_, note)| &mut note.content);
            notes.chain([&mut opening.system, &mut opening.greeting]).for_each(|text| self.rewrite(text));
            self.rewrite_examples(&mut opening.examples);
        }
    }

    pub fn is_in(&self, text: &str) -> bool {
        let mut struck = text.to_owned();
        self.strike(&mut struck);
        struck != text
    }

    /// In a text that tells what once happened.
    pub fn strike(&self, text: &mut String) {
        self.replace(text, MARK);
    }
}
