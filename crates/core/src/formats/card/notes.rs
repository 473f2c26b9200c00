//! What a card holds that Twofold cannot use, so that an import can say so.

use serde_json::Value;

use super::Bundle;
use super::json::{V1_FIELDS, V2_TEXTS};
use crate::base::loose::Loose;
use crate::base::text::shorten;
use crate::domain::character::{Character, carrying};
use crate::domain::lore;

/// Further ones are only counted.
const MOST_NAMED: usize = 12;
/// Used, or else only a program's own bookkeeping.
const UNREMARKABLE: [&str; 29] = [
    "alternate_greetings",
    "assets",
    "character_book",
    "extensions",
    "nickname",
    "tags",
    "source",
    "depth_prompt",
    "defaultVariables",
    "persona",
    "avatar",
    "chat",
    "create_date",
    "metadata",
    "talkativeness",
    "fav",
    "kind",
    "type",
    "id",
    "_id",
    "userId",
    "chaId",
    "createdAt",
    "updatedAt",
    "chub",
    "viewScreen",
    "sdData",
    "spec_version",
    "world",
];

impl Bundle {
    /// What to tell the user after an import.
    pub fn notes(&self) -> Vec<String> {
        let character = &self.character;
        let keys = lore::broken_keys(&character.card["character_book"])
            .map(|(title, key)| format!("{} (in “{title}”)", shorten(&key, 80)));
        let macros = character.unknown_macros().into_iter().map(|name| format!("{{{{{}}}}}", shorten(&name, 30)));
        let module = self.files.keys().filter(|path| path.ends_with(".risum")).cloned();
        let world = character.card.at("/extensions/world").text();
        let lacks_world = !world.is_empty() && character.card["character_book"].is_null();
        let notes = [
            lacks_world.then(|| {
                format!("Its lorebook “{}” is a file of its own. Add that in the studio.", shorten(world, 40))
            }),
            (!has_text(character)).then(|| "It has no description, greeting or examples.".into()),
            listed("These lorebook keys are not valid patterns, and will never match", keys),
            listed("These macros are not known, and stay as typed", macros),
            listed("Kept for export, but not used", unused(character).into_iter().chain(module)),
        ];
        self.remarks().into_iter().map(String::from).chain(notes.into_iter().flatten()).collect()
    }
}

/// Whether the model is told anything but its name.
pub fn has_text(character: &Character) -> bool {
    let prompted =
        ["personality", "scenario", "first_mes", "mes_example", "system_prompt", "post_history_instructions"];
    !character.description.trim().is_empty()
        || prompted.iter().chain(&["alternate_greetings"]).any(|&field| !character.card[field].is_blank())
        || !character.card.at("/character_book/entries").is_blank()
}

/// The names of the fields that have text which reaches neither the model nor the studio.
pub fn unused(character: &Character) -> Vec<String> {
    let within = |fields: &Value, prefix: &str| -> Vec<String> {
        let is_known =
            |name: &str| [&V1_FIELDS[..], &V2_TEXTS, &UNREMARKABLE].iter().any(|known| known.contains(&name));
        let fields = fields.as_object().into_iter().flatten();
        let fields = fields.filter(|(name, value)| {
            let is_used = *name == carrying::EXTENSION && character.has_readable_ways();
            !is_known(name) && !is_used && !["risuai", "agnai"].contains(&name.as_str()) && !value.is_blank()
        });
        fields.map(|(name, _)| format!("{prefix}{}", shorten(name, 30))).collect()
    };
    let extensions = &character.card["extensions"];
    let places =
        [(&character.card, ""), (extensions, ""), (&extensions["risuai"], "risuai."), (&extensions["agnai"], "agnai.")];
    places.into_iter().flat_map(|(fields, prefix)| within(fields, prefix)).collect()
}

pub fn listed(heading: &str, mut names: impl Iterator<Item = String>) -> Option<String> {
    let named: Vec<_> = names.by_ref().take(MOST_NAMED).collect();
    let more = match names.count() {
        0 => String::new(),
        count => format!(", and {count} more"),
    };
    (!named.is_empty()).then(|| format!("{heading}: {}{more}.", named.join(", ")))
}
