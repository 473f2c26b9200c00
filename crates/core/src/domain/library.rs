//! Which of the stored and the built-in records a user is offered.

use std::collections::{HashMap, HashSet};

use crate::base::Id;
use crate::domain::character::{self, Character};
use crate::domain::conversation::Conversation;
use crate::domain::profile::{self, Profile};

/// One that was made from a profile is offered under that profile alone.
fn is_offered(character: &Character, profile: &Id) -> bool {
    character.profile.as_ref().is_none_or(|owner| owner == profile)
}

/// The user's own by name, then the built-in ones.
pub fn characters<'a>(stored: &'a [Character], profile: &Id) -> Vec<&'a Character> {
    let mut own: Vec<_> = stored.iter().filter(|own| is_offered(own, profile)).collect();
    if profile.as_str() == profile::CLASS {
        // A teacher would otherwise see the lesson's copy of a character beside their own.
        let carried: HashSet<_> = own.iter().filter(|own| own.profile.is_some()).map(|own| &own.name).collect();
        own.retain(|own| own.profile.is_some() || !carried.contains(&own.name));
    }
    own.sort_by_cached_key(|character| (character.name.to_lowercase(), character.id.clone()));
    own.into_iter().chain(&*character::BUILT_IN).collect()
}

/// How many characters a pane offers at one press.
pub const FACES: usize = 9;

/// The chosen character, those of the profile's latest conversations, and then the first of the library.
///
/// They keep the library's order, so that choosing one moves none.
pub fn faces<'a>(stored: &'a [Character], talks: &[Conversation], profile: &Id, chosen: &Id) -> Vec<&'a Character> {
    const RECENT: usize = 4;
    let (mut offered, mut ids) = (characters(stored, profile), vec![chosen.clone()]);
    let mut fill = |most: usize, candidates: &mut dyn Iterator<Item = &Id>| {
        while let Some(id) = (ids.len() < most).then(|| candidates.next()).flatten() {
            ids.extend((!ids.contains(id)).then(|| id.clone()));
        }
    };
    let known: HashSet<_> = offered.iter().map(|character| &character.id).collect();
    let recent = conversations(talks, profile).into_iter().filter_map(Conversation::character);
    fill(1 + RECENT, &mut recent.filter(|id| known.contains(id)));
    fill(FACES, &mut offered.iter().map(|character| &character.id));
    offered.retain(|character| ids.contains(&character.id));
    offered
}

pub fn character<'a>(stored: &'a [Character], profile: &Id, id: &Id) -> Option<&'a Character> {
    stored.iter().find(|own| own.id == *id && is_offered(own, profile)).or_else(|| Character::built_in(id.as_str()))
}

/// What a list calls each of `characters`, so that no two look alike. The model still knows them by their names.
pub fn labels(characters: &[&Character]) -> Vec<String> {
    let is_built_in = |character: &Character| Character::built_in(character.id.as_str()).is_some();
    let label = |(character, numbered): (&&Character, String)| match &character.name {
        name if is_built_in(character) => name.clone(),
        name if *name == numbered && character::BUILT_IN.iter().any(|shipped| shipped.name == *name) => {
            format!("{name} (yours)")
        }
        _ => numbered,
    };
    characters.iter().zip(numbered(characters.iter().map(|character| character.name.as_str()))).map(label).collect()
}

/// Numbers a name from its second time on.
pub fn numbered<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let mut counts = HashMap::<&str, usize>::new();
    let label = |name: &'a str| match counts.entry(name).and_modify(|count| *count += 1).or_insert(1) {
        1 => name.to_owned(),
        count => format!("{name} ({count})"),
    };
    names.into_iter().map(label).collect()
}

/// The first example stands in for a profile that is gone.
pub fn profile(stored: &[Profile], id: &Id) -> Profile {
    let find = |id: &Id| stored.iter().find(|own| own.id == *id).cloned().or_else(|| Profile::built_in(id));
    let first = &profile::BUILT_IN[0];
    find(id).or_else(|| find(&first.id)).unwrap_or_else(|| first.clone())
}

/// The user's own, then the examples and the guest. An example is stored only once it is changed. A class, which
/// may be on a projector, is offered no other.
pub fn profiles(stored: &[Profile], chosen: &Profile) -> Vec<Profile> {
    if chosen.id.as_str() == profile::CLASS {
        return vec![chosen.clone()];
    }
    let mut all = stored.to_vec();
    for other in profile::BUILT_IN.iter().chain([chosen]) {
        if all.iter().all(|listed| listed.id != other.id) {
            all.push(other.clone());
        }
    }
    all.sort_by_key(|profile| (profile.is_guest(), profile.is_example, profile.name.to_lowercase(), profile.number));
    all
}

/// An empty one, if `id` is not stored yet or is another profile's.
pub fn conversation(stored: &[Conversation], profile: &Id, id: &Id) -> Conversation {
    match stored.iter().find(|conversation| conversation.id == *id) {
        Some(conversation) if conversation.profile == *profile => conversation.clone(),
        Some(_) => Conversation::new(Id::of(&(id, profile)), profile.clone()),
        None => Conversation::new(id.clone(), profile.clone()),
    }
}

/// The latest first.
pub fn conversations<'a>(stored: &'a [Conversation], profile: &Id) -> Vec<&'a Conversation> {
    let mut own: Vec<_> = stored.iter().filter(|conversation| conversation.profile == *profile).collect();
    own.sort_by_key(|conversation| std::cmp::Reverse(conversation.last_active()));
    own
}

/// The chosen profile, and those that describe nobody. No profile sees another real one's facts.
pub fn testable_profiles(stored: &[Profile], chosen: &Profile) -> Vec<Profile> {
    let others =
        profile::BUILT_IN.iter().chain(stored.iter().filter(|own| own.is_invented)).filter(|own| own.id != chosen.id);
    let shown = |own: &Profile| {
        Some(Profile { id: own.id.clone(), number: own.number, ..profile::Invented::of(own)?.profile().clone() })
    };
    [chosen.clone()].into_iter().chain(others.filter_map(shown)).collect()
}
