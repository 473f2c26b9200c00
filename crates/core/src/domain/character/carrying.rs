//! The vector and the adapter that a character carries, and the character as each makes it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use twofold_interface::Shaping;

use super::Character;
use crate::base::loose::Loose;
use crate::domain::way::Way;

/// In a card's `extensions`. The files themselves are among its assets.
pub(crate) const EXTENSION: &str = "twofold_ways";
const VERSION: u64 = 1;
/// All of a steered character's prompt, and of its vector's opposite. Else the vector would be mostly brevity, and little voice.
pub(crate) const BRIEF: &str = "Answer in two or three sentences.";

/// A character's vector or adapter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Carried {
    /// What it is attached under: the hash of its file, or the name of a trained file that Twofold ships.
    pub name: String,
    /// The name of the model that it fits.
    pub model: String,
    /// Where it came from, for people.
    pub origin: String,
    /// Of a vector, from -1 to 1.
    pub strength: f32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{character} has no {}. Give it one in the studio, under Vector and adapter.", way.id())]
pub struct Lacking {
    pub character: String,
    pub way: Way,
}

impl Character {
    /// Whether the card says nothing of its ways, or says it in a form that this version reads. Any other is left as it is.
    pub(crate) fn has_readable_ways(&self) -> bool {
        let ways = &self.card["extensions"][EXTENSION];
        ways.is_null() || ways["version"] == VERSION
    }

    pub fn carried(&self, way: Way) -> Option<Carried> {
        let own = &self.card["extensions"][EXTENSION][way.id()];
        let [name, model, origin] = ["name", "model", "origin"].map(|field| own[field].text().to_owned());
        // A card must not name an add-on of another kind, such as a judge.
        let is_hash = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_carried = self.has_readable_ways() && !way.is_prompt() && (is_hash || name.ends_with(way.id()));
        let strength = own["strength"].number().unwrap_or(1.0).clamp(-1.0, 1.0) as f32;
        is_carried.then_some(Carried { name, model, origin, strength })
    }

    /// Takes what `card` says of its ways out of it, which is no part of a wording.
    pub(super) fn take_ways(card: &mut Value) {
        let ways = card.get_mut("extensions").map(|extensions| extensions.take_out(EXTENSION)).unwrap_or_default();
        if !ways.is_null() && card["extensions"] == json!({}) {
            card.take_out("extensions");
        }
    }

    pub fn carry(&mut self, way: Way, carried: Option<Carried>) {
        let mut ways = json!({ "version": VERSION });
        for own in Way::CARRIED {
            let carried = if own == way { carried.clone() } else { self.carried(own) };
            carried.into_iter().for_each(|carried| ways[own.id()] = json!(carried));
        }
        let extensions = self.card.place("/extensions");
        if ways.as_object().is_some_and(|fields| fields.len() > 1) {
            *extensions.place(&format!("/{EXTENSION}")) = ways;
        } else {
            extensions.take_out(EXTENSION);
        }
    }

    /// As it is played in that way. With a vector or an adapter, none of its words reach the model.
    pub fn made(self, way: Way) -> Result<Self, Lacking> {
        let shaping = match (way, self.carried(way)) {
            (Way::Prompt, _) => return Ok(self),
            (_, None) => return Err(Lacking { character: self.name, way }),
            (Way::Vector, Some(own)) => Shaping { vectors: vec![(own.name, own.strength)], ..Shaping::default() },
            (Way::Adapter, Some(own)) => Shaping { adapter: Some(own.name), ..Shaping::default() },
        };
        let (description, (examples, versions)) =
            (if way == Way::Vector { BRIEF } else { "" }.into(), Default::default());
        Ok(Self { description, examples, versions, is_raw: true, card: Value::Null, shaping, ..self })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::character::BUILT_IN;

    #[test]
    fn each_way_is_carried_and_given_up_by_itself() {
        let (mut character, bare) = (BUILT_IN[1].clone(), Lacking { character: "Bolt".into(), way: Way::Vector });
        let own = |name: &str| Carried { name: name.into(), strength: 0.5, ..Carried::default() };
        assert_eq!(character.clone().made(Way::Vector), Err(bare.clone()));
        character.carry(Way::Vector, Some(own("0f")));
        character.carry(Way::Adapter, Some(own("a")));
        let steered = character.clone().made(Way::Vector).unwrap();
        assert_eq!((steered.system_prompt(), steered.shaping.vectors), (BRIEF.into(), vec![("0f".into(), 0.5)]));

        // An earlier wording has today's files.
        let earlier = BUILT_IN[1].version();
        assert_eq!(
            (character.version().id, character.worded_as(&earlier).carried(Way::Adapter)),
            (earlier.id, Some(own("a")))
        );

        character.carry(Way::Vector, Some(own("profile")));
        assert_eq!((character.clone().made(Way::Vector), character.carried(Way::Adapter)), (Err(bare), Some(own("a"))));
        character.carry(Way::Adapter, None);
        assert!(character.card["extensions"][EXTENSION].is_null());
    }
}
