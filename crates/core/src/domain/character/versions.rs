//! A character's earlier wordings.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::carrying::EXTENSION;
use super::{Character, Exchange, traits};
use crate::base::loose::Loose;
use crate::base::{Id, Time};

/// Each holds the whole card, with its lorebook. The oldest gives way.
pub const MOST_VERSIONS: usize = 30;
const SAVED_AT: &str = "modification_date";

/// All of a character that can reach the model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    /// The hash of the rest, as it was saved.
    pub id: Id,
    /// 0 where the card does not say.
    pub saved: Time,
    name: String,
    description: String,
    examples: Vec<Exchange>,
    is_raw: bool,
    traits: traits::Levels,
    card: Value,
}

impl Character {
    /// The present one.
    pub fn version(&self) -> Version {
        let Self { name, description, examples, is_raw, traits, mut card, .. } =
            Self { versions: Vec::new(), ..self.clone() };
        Self::take_ways(&mut card);
        let saved = 1000 * card.take_out(SAVED_AT).count().unwrap_or(0).min(u32::MAX as usize) as Time;
        let fields = card.as_object().filter(|fields| !fields.is_empty());
        let id = Id::of(&(&name, &description, &examples, is_raw, traits, fields));
        Version { id, saved, name, description, examples, is_raw, traits, card }
    }

    /// With the wording of `version`. Its picture, its tagline, its vector, its adapter and its other versions stay.
    pub fn worded_as(&self, version: &Version) -> Self {
        let Version { name, description, examples, is_raw, traits, mut card, .. } = version.clone();
        if let Some(ways) = self.card["extensions"].get(EXTENSION) {
            *card.place(&format!("/extensions/{EXTENSION}")) = ways.clone();
        }
        Self { name, description, examples, is_raw, traits, card, ..self.clone() }
    }

    /// As it was under that id. An empty one is the present.
    pub fn at_version(&self, id: &Id) -> Option<Self> {
        let earlier = self.versions.iter().find(|version| version.id == *id).map(|version| self.worded_as(version));
        earlier.or_else(|| (*id == Id::default() || *id == self.version().id).then(|| self.clone()))
    }

    /// Keeps the wording of `before`, which this one replaces, unless it is the same.
    pub fn succeed(&mut self, before: &Self) {
        let (earlier, present) = (before.version(), self.version().id);
        self.versions.retain(|version| version.id != earlier.id && version.id != present);
        self.versions.extend((earlier.id != present).then_some(earlier));
        self.versions.drain(..self.versions.len().saturating_sub(MOST_VERSIONS));
    }

    pub(crate) fn change_versions(&mut self, change: impl Fn(&mut Self)) {
        for version in std::mem::take(&mut self.versions) {
            let mut earlier = Self::default().worded_as(&version);
            change(&mut earlier);
            self.versions.push(Version { id: version.id, saved: version.saved, ..earlier.version() });
        }
    }

    /// All that it tells the model, as one text to compare with another's.
    pub fn wording(&self) -> String {
        let mut parts = vec![self.system_prompt()];
        if !self.is_raw {
            parts.extend(
                self.examples.iter().map(|own| format!("User: {}\n{}: {}", own.user, self.called(), own.reply)),
            );
            let lore = self.card.at("/character_book/entries").items().iter();
            let rest = self.greetings().into_iter().map(|text| ("Greeting".into(), text)).chain([
                ("Note in the chat".into(), self.card.at("/extensions/depth_prompt/prompt").text()),
                ("After the history".into(), self.card["post_history_instructions"].text()),
            ]);
            let rest = rest.chain(
                lore.map(|entry| (format!("Lore ({})", entry["keys"].words().join(", ")), entry["content"].text())),
            );
            parts.extend(
                rest.filter(|(_, text)| !text.trim().is_empty())
                    .map(|(label, text): (String, _)| format!("{label}: {text}")),
            );
        }
        parts.join("\n\n")
    }
}
