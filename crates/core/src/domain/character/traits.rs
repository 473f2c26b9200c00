//! The Big Five, the portrait that a character's sliders write, and the vectors that steer them.

use serde::{Deserialize, Serialize};
use twofold_catalogue::add_ons::TRAITS;
use twofold_interface::Shaping;

use super::Character;
use crate::base::loose::Loose;
use crate::base::text::{sentences, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trait {
    #[serde(rename = "O")]
    Openness,
    #[serde(rename = "C")]
    Conscientiousness,
    #[serde(rename = "E")]
    Extraversion,
    #[serde(rename = "A")]
    Agreeableness,
    #[serde(rename = "N")]
    Neuroticism,
}

/// From -2 to 2 for each of [`Trait::ALL`]. Zero says nothing.
pub type Levels = [i8; 5];

impl Trait {
    pub const ALL: [Self; 5] =
        [Self::Openness, Self::Conscientiousness, Self::Extraversion, Self::Agreeableness, Self::Neuroticism];

    pub fn title(self) -> &'static str {
        ["Openness", "Conscientiousness", "Extraversion", "Agreeableness", "Neuroticism"][self as usize]
    }

    pub fn letter(self) -> &'static str {
        &self.title()[..1]
    }

    /// By its letter or its title, in any case.
    pub fn find(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|big| [big.letter(), big.title()].iter().any(|own| own.eq_ignore_ascii_case(name)))
    }

    /// Low, then high. No inventory statement that Twofold ships or is tested on uses these words.
    fn adjectives(self) -> [[&'static str; 5]; 2] {
        match self {
            Self::Openness => [
                ["conventional", "unimaginative", "incurious", "literal-minded", "unintellectual"],
                ["inventive", "intellectual", "artistic", "philosophical", "visionary"],
            ],
            Self::Conscientiousness => [
                ["sloppy", "disorganized", "lazy", "unreliable", "negligent"],
                ["diligent", "methodical", "disciplined", "meticulous", "dependable"],
            ],
            Self::Extraversion => [
                ["shy", "withdrawn", "introverted", "timid", "solitary"],
                ["outgoing", "sociable", "chatty", "gregarious", "extraverted"],
            ],
            Self::Agreeableness => [
                ["selfish", "callous", "rude", "hostile", "uncaring"],
                ["compassionate", "warm", "considerate", "generous", "caring"],
            ],
            Self::Neuroticism => [
                ["serene", "secure", "unflappable", "even-tempered", "contented"],
                ["anxious", "moody", "insecure", "tense", "gloomy"],
            ],
        }
    }
}

/// For a strength from -1 to 1 of each of [`Trait::ALL`]. Together they push no harder than one alone at its end, which is as
/// far as the text stays fluent.
pub fn steering(strengths: [f32; 5]) -> Shaping {
    let length = strengths.iter().map(|strength| strength * strength).sum::<f32>().sqrt().max(1.0);
    let moved = TRAITS.into_iter().zip(strengths).filter(|&(_, strength)| strength != 0.0);
    Shaping { adapter: None, vectors: moved.map(|(name, strength)| (name.into(), strength / length)).collect() }
}

/// A sentence for each trait that is set, as in the first two steps of P² prompting.
pub fn portrait(levels: Levels) -> String {
    let sentence = |(big, level): (Trait, i8)| {
        let [a, b, c, d, e] = big.adjectives()[usize::from(level > 0)];
        match level.unsigned_abs() {
            0 => None,
            1 => Some(format!("You are rather {a} and {b}.")),
            _ => Some(format!("You are extremely {a}, {b}, {c}, {d} and {e}.")),
        }
    };
    Trait::ALL.into_iter().zip(levels).filter_map(sentence).collect::<Vec<_>>().join(" ")
}

impl Character {
    /// Rewrites the portrait in the card's personality, and leaves the rest of that text as it is.
    pub fn set_trait(&mut self, big: Trait, level: i8) {
        let (old, was) = (portrait(self.traits), std::mem::replace(&mut self.traits[big as usize], level));
        let text = self.card["personality"].text();
        // Where a word of the portrait was changed, the trait's own sentence is known by the adjectives that are left.
        let is_own = |sentence: &&str| {
            let adjectives = big.adjectives()[usize::from(was > 0)];
            was != 0
                && words(&sentence.replace('-', ""))
                    .iter()
                    .any(|word| adjectives.iter().any(|own| own.replace('-', "") == *word))
        };
        let alone = portrait(Trait::ALL.map(|other| if other == big { level } else { 0 }));
        let text = match sentences(text).filter(is_own).last() {
            _ if !old.is_empty() && text.contains(&old) => text.replacen(&old, &portrait(self.traits), 1),
            Some(sentence) => text.replacen(sentence, &alone, 1),
            None => format!("{text}\n{alone}"),
        };
        *self.card.place("/personality") = text.trim().into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sliders_rewrite_only_their_own_words() {
        let mut character =
            Character { card: serde_json::json!({ "personality": "Loves tea." }), ..Character::blank() };
        character.set_trait(Trait::Extraversion, 2);
        character.set_trait(Trait::Extraversion, -1);
        assert_eq!(character.card["personality"], "Loves tea.\nYou are rather shy and withdrawn.");
        character.set_trait(Trait::Extraversion, 0);
        assert_eq!(character.card["personality"], "Loves tea.");
    }

    #[test]
    fn a_sentence_that_was_reworded_is_still_the_sliders() {
        let mut character = Character::blank();
        character.set_trait(Trait::Extraversion, -1);
        character.set_trait(Trait::Neuroticism, 1);
        character.card["personality"] = "You are very shy and quiet. You are rather anxious and moody.".into();
        character.set_trait(Trait::Extraversion, 1);
        assert_eq!(
            character.card["personality"],
            "You are rather outgoing and sociable. You are rather anxious and moody."
        );
    }
}
