//! A scenario on its way to another device, as a link or a file. The characters of its cast go along.

use serde_json::{Map, Value, json};

use super::scenario::{BUILT_IN, Scenario};
use super::validation::ScenarioError;
use crate::base::Id;
use crate::base::loose::Loose;
use crate::domain::character::{Character, Kind};
use crate::formats::card;
use crate::formats::link::{self, LinkError};

/// A scenario with the characters of its cast, and a seed.
#[derive(Clone, Debug, PartialEq)]
pub struct SharedScenario {
    pub file: Value,
    pub characters: Vec<Character>,
    pub seed: u64,
}

impl SharedScenario {
    pub fn write(&self) -> Result<String, LinkError> {
        let character = |character: &Character| Ok(json!([character.id, link::write_character(character)?]));
        let characters = self.characters.iter().map(character).collect::<Result<Vec<_>, LinkError>>()?;
        // The link of a built-in scenario stays short enough for a QR code.
        let built_in = BUILT_IN.iter().find(|built_in| built_in.file == self.file);
        link::pack(
            json!({ "scenario": built_in.map_or(self.file.clone(), |built_in| json!(built_in.id)), "characters": characters, "seed": self.seed }),
        )
    }

    /// The cast names each character by the id that it has here.
    pub fn read(packed: &str) -> Result<Self, LinkError> {
        let json = link::unpack(packed)?;
        let built_in = BUILT_IN.iter().find(|built_in| json["scenario"] == built_in.id.as_str());
        let mut file = built_in.map_or(&json["scenario"], |built_in| &built_in.file).clone();
        let parts = Scenario::of_file(&file).map_err(|_| LinkError::Damaged)?.cast;
        let mut characters = Vec::new();
        for entry in json["characters"].items().iter().take(parts.len()) {
            let character = link::read_character(&entry[1])?;
            recast(&mut file, entry[0].text(), &character.id);
            characters.push(character);
        }
        // A link must not name what the reader's own profile has made.
        let is_carried = |part: &Value| {
            part["character"].text().is_empty()
                || characters.iter().any(|character| part["character"] == character.id.as_str())
        };
        let seed = json["seed"].as_u64().filter(|seed| {
            crate::domain::settings::SEEDS.contains(seed) && file["cast"].items().iter().all(is_carried)
        });
        Ok(Self { seed: seed.ok_or(LinkError::Damaged)?, file, characters })
    }

    /// Built-in characters are there already, and one that was made from a profile stays behind.
    pub fn export(&self) -> String {
        let is_carried = |character: &&Character| {
            character.kind != Kind::Individualized && Character::built_in(character.id.as_str()).is_none()
        };
        let card = |character: &Character| (character.id.to_string(), card::to_json(character));
        let (mut file, cards) =
            (self.file.clone(), self.characters.iter().filter(is_carried).map(card).collect::<Map<_, _>>());
        if !cards.is_empty() {
            file["characters"] = cards.into();
        }
        format!("{file:#}\n")
    }

    /// A file has no seed, so it takes `seed`. The cast names each character by the id that it has here.
    pub fn import(text: &str, seed: u64) -> Result<Self, ScenarioError> {
        let (Scenario { cast, characters: cards, .. }, mut file) = Scenario::read_with_file(text)?;
        let mut characters = Vec::new();
        for (name, json) in cards.into_iter().filter(|(name, _)| cast.iter().any(|part| part.character == *name)) {
            let place = format!("characters.{}", crate::base::text::shorten(&name, 40));
            let refusal = |cause: String| ScenarioError::at(&place, cause.trim_end_matches('.').into());
            let id = Id::of(&json);
            let character = card::from_json(json, &name).map_err(|error| refusal(error.to_string()))?;
            if character.kind == Kind::Individualized {
                return Err(refusal("it is made from a profile, so import it under Characters instead".into()));
            }
            recast(&mut file, &name, &id);
            characters.push(Character { id, ..character });
        }
        Ok(Self { file, characters, seed })
    }
}

/// Gives every role of one character to another.
pub fn recast(file: &mut Value, old: &str, new: &Id) {
    for part in file["cast"].as_array_mut().into_iter().flatten().filter(|part| part["character"] == old) {
        *part.place("/character") = new.as_str().into();
    }
}
