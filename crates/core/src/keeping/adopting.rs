//! Takes in what comes from a link or a file, without making twins and without overwriting.

use std::convert::Infallible;

use serde_json::Value;

use super::{Holds, Records};
use crate::base::Id;
use crate::base::loose::Loose;
use crate::domain::character::Character;
use crate::domain::library;
use crate::domain::maker::Maker;
use crate::domain::profile::{Fact, GUEST, Invented, Profile};
use crate::formats::card;
use crate::lab::workbench::{Setup, SharedSetup};
use crate::lesson::{Lesson, Sort, rename};
use crate::stage::{self, SavedScenario};

/// Returns the id under which the library has `character`. It is added unless `maker` is offered the same card already.
pub fn adopt(records: &impl Records, maker: &Maker, character: &Character) -> Id {
    if Character::built_in(character.id.as_str()).is_some() {
        return character.id.clone();
    }
    let wanted = card::to_json(character);
    let (same, is_taken) = records.look(|stored: &[Character]| {
        let is_same = |own: &&Character| own.name == character.name && card::to_json(own) == wanted;
        let same = library::characters(stored, &maker.profile).into_iter().find(is_same).map(|own| own.id.clone());
        (same, stored.iter().any(|own| own.id == character.id))
    });
    same.unwrap_or_else(|| {
        let added = if is_taken { character.copy() } else { character.clone() }.made_by(maker);
        records.change(&added, |_: &mut Character| {});
        added.id
    })
}

/// Returns the id under which the library has `invented`. It is added unless one there has just the same facts.
pub fn adopt_profile(records: &impl Records, invented: &Invented) -> Id {
    let stored = records.look(<[Profile]>::to_vec);
    let same = stored.iter().find(|own| own.is_invented && Invented::of(own).as_ref() == Some(invented));
    match invented.profile() {
        example if example.is_example => example.id.clone(),
        new => same.map(|own| own.id.clone()).unwrap_or_else(|| {
            let added = named_apart(Profile { id: Id::random(), ..new.clone() }, &stored);
            records.change(&added, |_: &mut Profile| {});
            added.id
        }),
    }
}

/// Returns the id under which the library has a scenario of this file.
pub fn adopt_scenario(records: &impl Records, maker: &Maker, file: Value) -> Id {
    let same = |stored: &[SavedScenario]| {
        let is_lasting = |own: &&SavedScenario| own.passing_owner().is_none_or(|owner| owner.as_str() == GUEST);
        stage::BUILT_IN.iter().chain(stored).filter(is_lasting).find(|own| own.file == file).map(|own| own.id.clone())
    };
    records.look(same).unwrap_or_else(|| {
        let added = SavedScenario::new(file, maker);
        Holds::change(records, &added, |_: &mut SavedScenario| {});
        added.id
    })
}

/// Puts what `lesson` carries into the library, where it can be edited. Returns a file that names it there.
pub fn adopt_lesson(records: &impl Records, maker: &Maker, lesson: &Lesson) -> Value {
    let character = |_, name: &str| {
        let carried = lesson.characters.iter().find(|carried| carried.id.as_str() == name);
        let lasting = carried.map(|carried| Character { profile: None, ..carried.copy() });
        Ok::<_, Infallible>(lasting.map_or(name.into(), |lasting| adopt(records, maker, &lasting)))
    };
    let mut any = |sort, name: &str| match sort {
        Sort::Character => character(sort, name),
        Sort::Profile => {
            let carried = lesson.profiles.iter().find(|carried| carried.profile().id.as_str() == name);
            Ok(carried.map_or(name.into(), |carried| adopt_profile(records, carried)))
        }
        Sort::Scenario => {
            let mut file = lesson.scenario(&name.into()).map(|scenario| scenario.file.clone()).unwrap_or_default();
            rename(&mut file, &mut { character }).map(|()| adopt_scenario(records, maker, file))
        }
    };
    let mut file = lesson.file().clone();
    Sort::ALL.iter().for_each(|sort| drop(file.take_out(sort.field())));
    for step in file["steps"].as_array_mut().into_iter().flatten() {
        let Ok(()) = rename(step, &mut any);
    }
    file
}

/// Puts what `shared` carries into the library. Returns a set-up that names it there.
pub fn adopt_setup(records: &impl Records, maker: &Maker, shared: &SharedSetup) -> Setup {
    let mut setup = shared.setup.clone();
    for column in &mut setup.columns {
        column.character =
            shared.character(&column.character).map(|own| adopt(records, maker, &own)).unwrap_or_default();
        let profile = shared.profiles.iter().find(|own| own.profile().id == column.profile);
        // A guest stores nothing, so such a column says that its profile is not there.
        if let Some(profile) = profile.filter(|_| !maker.is_guest) {
            column.profile = adopt_profile(records, profile);
        }
    }
    setup
}

/// An imported profile, with each fact once, and with a label that none of `listed` has.
pub fn named_apart(mut profile: Profile, listed: &[Profile]) -> Profile {
    let mut seen = std::collections::HashSet::new();
    profile.facts.retain(|fact: &Fact| seen.insert(fact.gist()));
    let is_taken = |profile: &Profile| listed.iter().any(|other| other.label() == profile.label());
    while is_taken(&profile) {
        profile.number = profile.number.max(1) + 1;
    }
    profile
}
