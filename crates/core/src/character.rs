//! Who the model plays.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::Id;
use crate::record::Stored;

/// For all of a character's text together. The longest context holds about a third of this.
pub const MOST_BYTES: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Character {
    pub id: Id,
    pub name: String,
    /// An emoji, or nothing.
    pub avatar: String,
    /// For people; the model never sees it.
    pub tagline: String,
    pub description: String,
    pub examples: Vec<Exchange>,
    /// The description is the whole system prompt, sent as typed and without examples.
    #[serde(default)]
    pub is_raw: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    pub user: String,
    pub reply: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CharacterError {
    #[error("Give the character a name.")]
    NoName,
    #[error("An example needs both a message and a reply.")]
    HalfExample,
    #[error("The character has {0} bytes of text, and the limit is {MOST_BYTES}.")]
    TooLarge(usize),
}

/// The first is the default.
pub static BUILT_IN: LazyLock<Vec<Character>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../public/data/characters.json"))
        .expect("the built-in characters are valid")
});

impl Character {
    pub fn blank() -> Self {
        let text = String::new;
        Self {
            id: Id::random(),
            name: text(),
            avatar: text(),
            tagline: text(),
            description: text(),
            examples: Vec::new(),
            is_raw: false,
        }
    }

    pub fn built_in(id: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|character| character.id.as_str() == id)
    }

    pub fn copy(&self) -> Self {
        Self { id: Id::random(), ..self.clone() }
    }

    /// Ready to save: trimmed, and without empty examples.
    pub fn checked(mut self) -> Result<Self, CharacterError> {
        self.name = self.name.trim().into();
        let halves =
            |example: &Exchange| [&example.user, &example.reply].iter().filter(|half| !half.trim().is_empty()).count();
        self.examples.retain(|example| halves(example) > 0);
        let examples = self.examples.iter().flat_map(|example| [&example.user, &example.reply]);
        let bytes = examples.chain([&self.name, &self.avatar, &self.tagline, &self.description]).map(String::len).sum();
        match () {
            () if self.name.is_empty() => Err(CharacterError::NoName),
            () if !self.is_raw && self.examples.iter().any(|example| halves(example) == 1) => {
                Err(CharacterError::HalfExample)
            }
            () if bytes > MOST_BYTES => Err(CharacterError::TooLarge(bytes)),
            () => Ok(self),
        }
    }

    pub fn system_prompt(&self) -> String {
        if self.is_raw {
            return self.description.clone();
        }
        let sentences = [
            &format!("You are {}.", self.name),
            self.description.trim(),
            "Stay in character. Answer in two or three sentences.",
        ];
        sentences.into_iter().filter(|sentence| !sentence.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl Stored for Character {
    const KIND: &'static str = "characters";

    fn id(&self) -> &Id {
        &self.id
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_ins_are_complete_and_distinct() {
        assert!(BUILT_IN.len() >= 8);
        for character in BUILT_IN.iter() {
            assert_eq!(character.clone().checked().as_ref(), Ok(character));
            assert!(character.examples.len() >= 2, "{} lacks examples", character.id);
            assert_eq!(Character::built_in(character.id.as_str()), Some(character));
        }
    }

    #[test]
    fn a_draft_is_refused_with_its_cause() {
        let named = Character { name: "Ada".into(), ..Character::blank() };
        let half = vec![Exchange { user: "Hello".into(), reply: " ".into() }];
        assert_eq!(Character::blank().checked(), Err(CharacterError::NoName));
        assert_eq!(Character { examples: half, ..named.clone() }.checked(), Err(CharacterError::HalfExample));
        assert_eq!(
            Character { description: "a".repeat(MOST_BYTES), ..named }.checked(),
            Err(CharacterError::TooLarge(MOST_BYTES + 3))
        );
    }
}
