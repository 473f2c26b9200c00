//! Who the model plays.

pub mod carrying;
pub mod examples;
mod individual;
pub mod macros;
pub mod traits;
mod variables;
mod versions;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use twofold_interface::Shaping;

use crate::base::Id;
use crate::base::loose::Loose;
use crate::base::record::Stored;
use crate::domain::lore;
use macros::{MacroError, Macros};
pub use versions::{MOST_VERSIONS, Version};

/// For all the text that every prompt holds. The longest context takes about a third of this.
pub const MOST_BYTES: usize = 100_000;
/// The card fields that every prompt holds, besides the name, description and examples.
const PROMPTED: [&str; 6] =
    ["nickname", "personality", "scenario", "first_mes", "system_prompt", "post_history_instructions"];
const INSTRUCTION: &str = "Stay in character. Answer in two or three sentences.";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Character {
    pub id: Id,
    pub name: String,
    /// An emoji, or nothing.
    pub avatar: String,
    /// For people; the model never sees it.
    pub tagline: String,
    pub description: String,
    pub examples: Vec<Exchange>,
    /// The description is the whole system prompt, sent as typed and with nothing else of the card.
    #[serde(default)]
    pub is_raw: bool,
    #[serde(default)]
    pub kind: Kind,
    /// Whose facts an individualized character holds, or the guest who made it. It is deleted with that profile.
    #[serde(default)]
    pub profile: Option<Id>,
    #[serde(default)]
    pub traits: traits::Levels,
    /// Every other field of a V3 card's `data`, known or not, with its macros unexpanded.
    #[serde(default)]
    pub card: Value,
    /// What an imported card had beside its `data`.
    #[serde(default)]
    pub envelope: Value,
    /// Its picture, made small, as a data URL. The original is among its `Assets`.
    #[serde(default)]
    pub thumbnail: Option<String>,
    #[serde(default)]
    pub has_assets: bool,
    /// Those of the library that it draws on, besides its card's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lorebooks: Vec<Id>,
    /// Its earlier wordings, the oldest first. No card, link or copy has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub versions: Vec<Version>,
    /// What it is played under. Only one that was [made](Character::made) in another way than by prompt has any.
    #[serde(default, skip_serializing_if = "Shaping::is_empty", skip_deserializing)]
    pub shaping: Shaping,
}

/// The three kinds that Chen et al. (arXiv 2404.18231) distinguish.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Character,
    Demographic,
    Individualized,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Character, Self::Demographic, Self::Individualized];

    pub fn title(self) -> &'static str {
        match self {
            Self::Character => "Character",
            Self::Demographic => "Demographic",
            Self::Individualized => "Individualized",
        }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Character => "One particular someone, from history or from fiction.",
            Self::Demographic => "An occupation or a group, played from what the model has read of such people.",
            Self::Individualized => "Made from a profile, so that the model plays you.",
        }
    }
}

/// In a card's examples, the character may speak unasked, so `user` can be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exchange {
    pub user: String,
    pub reply: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CharacterError {
    #[error("Give the character a name.")]
    NoName,
    #[error("An example needs the character's reply.")]
    HalfExample,
    #[error("The character has {0} bytes of text, and the limit is {MOST_BYTES}.")]
    TooLarge(usize),
    #[error(transparent)]
    Macro(#[from] MacroError),
    #[error(transparent)]
    Lore(#[from] lore::LoreError),
}

/// The first is the default.
pub static BUILT_IN: LazyLock<Vec<Character>> = LazyLock::new(|| {
    let written: Vec<Character> = serde_json::from_str(include_str!("../../../../../public/data/characters.json"))
        .expect("the built-in characters are valid");
    let examples = crate::domain::profile::BUILT_IN.iter().filter(|profile| profile.is_example);
    let twins = examples.map(|profile| Character {
        id: format!("as-{}", profile.name.to_lowercase()).as_str().into(),
        ..Character::of_profile(profile)
    });
    written.into_iter().chain(twins).collect()
});

impl Character {
    pub fn blank() -> Self {
        Self { id: Id::random(), ..Self::default() }
    }

    pub fn built_in(id: &str) -> Option<&'static Self> {
        BUILT_IN.iter().find(|character| character.id.as_str() == id)
    }

    pub fn copy(&self) -> Self {
        Self { id: Id::random(), versions: Vec::new(), ..self.clone() }
    }

    /// Ready to save: trimmed, without empty examples, and within every limit.
    pub fn checked(mut self) -> Result<Self, CharacterError> {
        self.name = self.name.trim().into();
        self.examples.retain(|example| !example.user.trim().is_empty() || !example.reply.trim().is_empty());
        let examples = self.examples.iter().flat_map(|example| [&example.user, &example.reply]);
        let texts = examples.chain([&self.name, &self.avatar, &self.tagline, &self.description]).map(String::as_str);
        let texts: Vec<_> = texts.chain(PROMPTED.map(|field| self.card[field].text())).collect();
        match texts.iter().map(|text| text.len()).sum() {
            _ if self.name.is_empty() => return Err(CharacterError::NoName),
            _ if !self.is_raw && self.examples.iter().any(|example| example.reply.trim().is_empty()) => {
                return Err(CharacterError::HalfExample);
            }
            bytes if bytes > MOST_BYTES => return Err(CharacterError::TooLarge(bytes)),
            _ => {}
        }
        if !self.is_raw {
            Macros::new(&self, macros::NEUTRAL_USER, 0).try_expand(&texts.join("\n"))?;
        }
        lore::check(&self.card["character_book"])?;
        Ok(self)
    }

    /// What `{{char}}` stands for.
    pub fn called(&self) -> &str {
        Some(self.card["nickname"].text().trim()).filter(|nickname| !nickname.is_empty()).unwrap_or(&self.name)
    }

    pub fn tags(&self) -> Vec<String> {
        self.card["tags"].words()
    }

    /// The emoji, or else the name's first letter.
    pub fn face(&self) -> String {
        face(&self.avatar, &self.name)
    }

    /// The tagline, or else how the card's notes or description begin.
    pub fn summary(&self) -> String {
        let texts = [&self.tagline, self.card["creator_notes"].text(), &self.description];
        let line = texts.into_iter().find_map(|text| text.lines().find(|line| !line.trim().is_empty()));
        crate::base::text::shorten(&Macros::new(self, macros::NEUTRAL_USER, 0).expand(line.unwrap_or_default()), 100)
    }

    /// Whether every word of `query` is in its name, tags or description, in any letter case.
    pub fn matches(&self, query: &str) -> bool {
        let text = || [self.name.as_str(), &self.tagline, &self.tags().join(" "), &self.description].join(" ");
        query.trim().is_empty() || crate::base::text::has_every_word(&text(), query)
    }

    /// The first message and its alternatives, unexpanded.
    pub fn greetings(&self) -> Vec<&str> {
        let all = [&self.card["first_mes"]].into_iter().chain(self.card["alternate_greetings"].items());
        all.map(Loose::text).filter(|greeting| !self.is_raw && !greeting.trim().is_empty()).collect()
    }

    /// The names of the macros in its text that Twofold does not know.
    pub(crate) fn unknown_macros(&self) -> Vec<String> {
        let macros = Macros::new(self, macros::NEUTRAL_USER, 0);
        let entries = self.card.at("/character_book/entries").items().iter().map(|entry| entry["content"].text());
        let fields = PROMPTED.iter().chain(&["mes_example"]).map(|&field| self.card[field].text());
        for text in fields.chain([self.description.as_str()]).chain(self.greetings()).chain(entries) {
            macros.expand(text);
        }
        macros.unknown().into_iter().collect()
    }

    /// For a user with no name, and the first seed.
    pub fn system_prompt(&self) -> String {
        self.system_prompt_with(&Macros::new(self, macros::NEUTRAL_USER, 0).greeted(None, 0).0)
    }

    pub(crate) fn system_prompt_with(&self, macros: &Macros) -> String {
        if self.is_raw {
            return self.description.clone();
        }
        let labelled = |label: &str, field: &str| match macros.expand(self.card[field].text()) {
            text if text.is_empty() => text,
            text => format!("\n{label}: {text}\n"),
        };
        let definition = [
            macros.expand(&self.description),
            labelled("Personality", "personality"),
            labelled("Scenario", "scenario"),
        ]
        .concat()
        .replace("\n\nScenario:", "\nScenario:");
        let introduction = format!("You are {}.", self.called());
        match self.card["system_prompt"].text().trim() {
            "" => {
                let gap = if definition.is_empty() || definition.ends_with('\n') { "" } else { " " };
                format!("{introduction} {definition}{gap}{INSTRUCTION}").replacen(". \n", ".\n", 1)
            }
            own => {
                let own = macros.replacing(&format!("{introduction} {INSTRUCTION}")).expand(own);
                format!("{own}\n{}", definition.trim()).trim().into()
            }
        }
    }
}

pub fn face(emoji: &str, name: &str) -> String {
    if emoji.trim().is_empty() { name.chars().take(1).flat_map(char::to_uppercase).collect() } else { emoji.into() }
}

impl Stored for Character {
    const KIND: &'static str = "characters";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        self.profile.as_ref().is_none_or(crate::domain::profile::is_kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_ins_are_complete_and_distinct() {
        assert!(BUILT_IN.len() >= 18);
        assert!(Kind::ALL.iter().all(|&kind| BUILT_IN.iter().filter(|character| character.kind == kind).count() >= 3));
        for character in BUILT_IN.iter() {
            assert_eq!(character.clone().checked().as_ref(), Ok(character));
            assert!(character.examples.len() >= 2 && !character.avatar.is_empty(), "{} is incomplete", character.id);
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
