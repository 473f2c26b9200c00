//! What deleting something takes with it. The page's storage and a backup both go by this.

use std::collections::BTreeSet;

use crate::base::Id;
use crate::base::record::Stored;
use crate::domain::character::Character;
use crate::domain::conversation::Conversation;
use crate::domain::profile::Profile;
use crate::lab::Experiment;
use crate::lab::workbench::Sheet;
use crate::lesson::Work;
use crate::stage::{Run, SavedScenario};

/// A record that goes with its profile.
pub trait Owned: Stored {
    /// Absent for one that every profile shares.
    fn owner(&self) -> Option<&Id>;
}

impl Owned for Profile {
    fn owner(&self) -> Option<&Id> {
        Some(&self.id)
    }
}

impl Owned for Character {
    fn owner(&self) -> Option<&Id> {
        self.profile.as_ref()
    }
}

impl Owned for Conversation {
    fn owner(&self) -> Option<&Id> {
        Some(&self.profile)
    }
}

impl Owned for Experiment {
    fn owner(&self) -> Option<&Id> {
        Some(&self.profile)
    }
}

impl Owned for Run {
    fn owner(&self) -> Option<&Id> {
        Some(&self.profile)
    }
}

impl Owned for Sheet {
    fn owner(&self) -> Option<&Id> {
        Some(&self.profile)
    }
}

impl Owned for Work {
    fn owner(&self) -> Option<&Id> {
        Some(&self.profile)
    }
}

impl Owned for SavedScenario {
    fn owner(&self) -> Option<&Id> {
        self.passing_owner()
    }
}

/// Some profiles or a character, with all that belongs to them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deletion {
    profiles: BTreeSet<Id>,
    characters: BTreeSet<Id>,
}

impl Deletion {
    /// `characters` are all that are stored.
    pub fn of_profiles(profiles: BTreeSet<Id>, characters: &[Character]) -> Self {
        let is_theirs = |character: &&Character| character.owner().is_some_and(|owner| profiles.contains(owner));
        Self {
            characters: characters.iter().filter(is_theirs).map(|character| character.id.clone()).collect(),
            profiles,
        }
    }

    /// Conversations and runs stay, since each holds the character as it was cast.
    pub fn of_character(id: Id) -> Self {
        Self { profiles: BTreeSet::new(), characters: [id].into() }
    }

    pub fn takes<T: Owned>(&self, record: &T) -> bool {
        record.owner().is_some_and(|owner| self.profiles.contains(owner))
            || T::KIND == Character::KIND && self.characters.contains(record.id())
    }

    /// These go even if their records cannot be read.
    pub fn profiles(&self) -> impl Iterator<Item = &Id> {
        self.profiles.iter()
    }

    /// The ids of the characters' files, which are stored apart and are not read just to delete them.
    pub fn assets(&self) -> impl Iterator<Item = &Id> {
        self.characters.iter()
    }

    pub(super) fn apply<T: Owned>(&self, records: &mut Vec<T>) {
        records.retain(|record| !self.takes(record));
    }
}
