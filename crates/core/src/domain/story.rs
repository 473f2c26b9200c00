//! What makes a conversation a story: who the user plays, who else is there, and what the author has noted.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::Id;
use crate::base::loose::Loose;
use crate::base::record::Stored;
use crate::base::text::{folded, word_ranges};
use crate::domain::character::Character;
use crate::domain::profile::OwnRole;

/// A small model keeps few names apart.
pub const MOST_IN_CAST: usize = 8;
/// Of an author's note, and of a role's description.
pub const MOST_NOTE_CHARACTERS: usize = 10_000;

/// One of the characters that share a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub id: Id,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    /// With two or more, they hear each other.
    pub cast: Vec<Member>,
    /// Every character reads it just before the newest message.
    pub note: String,
    pub lorebooks: Vec<Id>,
}

/// One that stands alone in the library.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lorebook {
    pub id: Id,
    /// As a card's `character_book`.
    pub book: Value,
    /// It lives in memory only.
    #[serde(skip)]
    pub is_guests: bool,
}

impl Lorebook {
    /// A lorebook's file is read as a card with nothing else in it.
    pub fn of_card(character: &Character, is_guests: bool) -> Option<Self> {
        let mut book = character.card["character_book"].clone();
        let is_bare =
            character.tags() == ["lorebook"] && character.description.is_empty() && character.greetings().is_empty();
        *book.place("/name") = character.name.as_str().into();
        is_bare.then(|| Self { id: Id::random(), book, is_guests })
    }

    pub fn name(&self) -> &str {
        Some(self.book["name"].text().trim()).filter(|name| !name.is_empty()).unwrap_or("Untitled")
    }
}

impl Stored for Lorebook {
    const KIND: &'static str = "lorebooks";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        !self.is_guests
    }
}

impl Member {
    pub fn of(character: &Character) -> Self {
        Self { id: character.id.clone(), name: character.called().into() }
    }
}

impl Story {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn is_shared(&self) -> bool {
        self.cast.len() > 1
    }

    /// Adds a character, unless it is there or the cast is full.
    pub fn admit(&mut self, member: &Member) {
        if self.cast.len() < MOST_IN_CAST && self.cast.iter().all(|own| own.id != member.id) {
            self.cast.push(member.clone());
        }
    }

    /// The names of all but `speaker`. Empty unless several share the conversation.
    pub fn company(&self, speaker: &Id) -> Vec<String> {
        self.cast
            .iter()
            .filter(|member| self.is_shared() && member.id != *speaker)
            .map(|member| member.name.clone())
            .collect()
    }

    /// Who answers `message`: the one that it addresses, or else the `chosen` one. An empty message passes the word on
    /// from the one who spoke `last`, unless another has been chosen since.
    pub fn next_speaker<'a>(&'a self, message: &str, chosen: &'a Id, last: Option<&Id>) -> &'a Id {
        let after = self.cast.iter().position(|member| member.id == *chosen).map_or(0, |place| place + 1);
        match self.addressed(message) {
            _ if !self.is_shared() => chosen,
            Some(member) => &member.id,
            None if message.trim().is_empty() && last == Some(chosen) => &self.cast[after % self.cast.len()].id,
            None => chosen,
        }
    }

    /// The first whose name is set off as a form of address, or else the first that is named at all.
    fn addressed(&self, message: &str) -> Option<&Member> {
        let message = folded(message);
        let words_of = |member: &Member| crate::base::text::words(&member.name);
        let owner = |word: &str| {
            let mut owners = self.cast.iter().filter(|member| words_of(member).iter().any(|own| own == word));
            // “The” in “The Mad Hatter” names nobody, and neither does a surname that two share.
            owners.next().filter(|_| owners.next().is_none() && !["the", "of", "a", "an", "and"].contains(&word))
        };
        let mut mentions = Vec::<(&Member, std::ops::Range<usize>)>::new();
        for (member, word) in
            word_ranges(&message).into_iter().filter_map(|word| Some((owner(&message[word.clone()])?, word)))
        {
            match mentions.last_mut() {
                Some((last, place))
                    if *last == member && message[place.end..word.start].trim_matches([' ', '.']).is_empty() =>
                {
                    place.end = word.end
                }
                _ => mentions.push((member, word)),
            }
        }
        let is_mark = |letter: Option<char>| letter.is_none_or(|letter| !letter.is_alphanumeric());
        let is_set_off = |place: &std::ops::Range<usize>| {
            let (before, after) = (message[..place.start].trim_end(), message[place.end..].trim_start());
            is_mark(before.chars().next_back()) && is_mark(after.chars().next()) || before.ends_with('@')
        };
        mentions.iter().find(|(_, place)| is_set_off(place)).or(mentions.first()).map(|&(member, _)| member)
    }
}

impl Character {
    /// With the entries of its attached lorebooks, and of `more`, after those of its own. A deleted one is passed over.
    pub fn with_lore(mut self, library: &[Lorebook], more: &[Id]) -> Self {
        let attached = std::mem::take(&mut self.lorebooks);
        for Lorebook { book, .. } in library.iter().filter(|own| attached.contains(&own.id) || more.contains(&own.id)) {
            let add = |character: &mut Self| {
                let own = character.card.place("/character_book");
                match own["entries"].items() {
                    [] => own.clone_from(book),
                    entries => own["entries"] = [entries, book["entries"].items()].concat().into(),
                }
            };
            add(&mut self);
            self.change_versions(add);
        }
        self
    }

    /// With the role's description for `{{persona}}`. A card without that macro is told it at the end of its own.
    pub(crate) fn facing(mut self, role: &OwnRole) -> Self {
        let description = role.description.trim();
        if self.is_raw || description.is_empty() {
            return self;
        }
        let mut is_told = fill(&mut self.description, description);
        for field in ["personality", "scenario", "system_prompt", "post_history_instructions"] {
            is_told |= fill_all(&mut self.card[field], description);
        }
        fill_all(&mut self.card, description);
        if !is_told {
            self.description += &format!("\nYou are talking with {{{{user}}}}: {description}\n");
        }
        self
    }
}

/// Returns whether the macro was there.
fn fill(text: &mut String, description: &str) -> bool {
    const MACRO: &str = "{{persona}}";
    /// Each is a copy of the description.
    const MOST: usize = 3;
    let places: Vec<_> = text.to_ascii_lowercase().match_indices(MACRO).map(|(at, _)| at).take(MOST).collect();
    places.iter().rev().for_each(|&at| text.replace_range(at..at + MACRO.len(), description));
    !places.is_empty()
}

fn fill_all(json: &mut Value, description: &str) -> bool {
    let any = |values: &mut dyn Iterator<Item = &mut Value>| {
        values.filter_map(|own| fill_all(own, description).then_some(())).count() > 0
    };
    match json {
        Value::String(text) => fill(text, description),
        Value::Array(items) => any(&mut items.iter_mut()),
        Value::Object(fields) => any(&mut fields.values_mut()),
        _ => false,
    }
}
