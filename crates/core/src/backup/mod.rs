//! One file with all that a user has made. Restoring it adds to what is there, and replaces nothing unasked.

mod deletion;
mod restoring;

use std::collections::BTreeSet;

pub use deletion::{Deletion, Owned};
pub use restoring::Difference;
use serde::{Deserialize, Serialize};

use crate::base::Id;
use crate::base::record::Stored;
use crate::domain::character::Character;
use crate::domain::conversation::Conversation;
use crate::domain::preferences::Preferences;
use crate::domain::profile::Profile;
use crate::domain::story::Lorebook;
use crate::formats::BACKUP_FORMAT as FORMAT;
use crate::formats::card::Assets;
use crate::lab::Experiment;
use crate::lab::workbench::Sheet;
use crate::lesson::{SavedLesson, Work};
use crate::stage::{Run, SavedScenario};

/// Rises with [`crate::base::record::VERSION`], since the records are inside.
const VERSION: u32 = 2;
pub const MOST_BYTES: usize = 500_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Backup {
    pub characters: Vec<Character>,
    pub assets: Vec<Assets>,
    pub profiles: Vec<Profile>,
    pub conversations: Vec<Conversation>,
    pub experiments: Vec<Experiment>,
    pub scenarios: Vec<SavedScenario>,
    pub runs: Vec<Run>,
    pub lorebooks: Vec<Lorebook>,
    pub sheets: Vec<Sheet>,
    pub lessons: Vec<SavedLesson>,
    pub answers: Vec<Work>,
    pub preferences: Option<Preferences>,
    /// The kind, key and text of each record that could not be read.
    pub unreadable: Vec<(String, String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BackupError {
    #[error("It is not a Twofold backup.")]
    NotABackup,
    #[error("It was made by a newer Twofold (format {0}). Update this page, and try again.")]
    Newer(u32),
    #[error("It is damaged ({0}).")]
    Damaged(String),
}

#[derive(Serialize, Deserialize)]
struct File<T> {
    #[serde(default)]
    format: String,
    #[serde(default)]
    version: u32,
    data: Option<T>,
}

impl Backup {
    pub fn read(text: &str) -> Result<Self, BackupError> {
        let damaged = |error: serde_json::Error| BackupError::Damaged(error.to_string());
        match serde_json::from_str::<File<serde::de::IgnoredAny>>(text) {
            Err(error) if text.contains(FORMAT) => Err(damaged(error)),
            Ok(file) if file.format == FORMAT && file.version > VERSION => Err(BackupError::Newer(file.version)),
            Ok(file) if file.format == FORMAT => {
                serde_json::from_str::<File<Self>>(text).map_err(damaged)?.data.ok_or(BackupError::NotABackup)
            }
            _ => Err(BackupError::NotABackup),
        }
    }

    pub fn write(&self) -> String {
        serde_json::to_string(&File { format: FORMAT.into(), version: VERSION, data: Some(self) })
            .expect("plain data serializes")
    }

    /// Takes out these profiles, with all that belongs to them.
    pub fn leave_out(&mut self, profiles: &BTreeSet<Id>) {
        let deletion = Deletion::of_profiles(profiles.clone(), &self.characters);
        let Self { characters, assets, profiles: own, conversations, experiments, scenarios, runs, .. } = self;
        deletion.apply(own);
        deletion.apply(characters);
        deletion.apply(conversations);
        deletion.apply(experiments);
        deletion.apply(scenarios);
        deletion.apply(runs);
        deletion.apply(&mut self.answers);
        deletion.apply(&mut self.sheets);
        // Under another profile, an example is run as it ships.
        let own = |id: &&Id| crate::domain::profile::Invented::example(id).is_none();
        for id in profiles.iter().filter(own) {
            self.sheets.iter_mut().for_each(|sheet| sheet.forget(id, None));
            conversations.iter_mut().for_each(|own| own.drop_asides(|aside| aside.seat.profile == *id));
        }
        self.lessons.retain(Stored::is_kept);
        self.lorebooks.retain(Stored::is_kept);
        assets.retain(|assets| characters.iter().any(|character| character.id == assets.id));
        // Nobody can tell whose an unreadable record is.
        if profiles.iter().any(crate::domain::profile::is_kept) {
            self.unreadable.clear();
        }
    }

    /// Such as “2 characters, 1 profile”. Empty if it has no records.
    pub fn summary(&self) -> String {
        let counts = [
            (self.characters.len(), "character"),
            (self.profiles.len(), "profile"),
            (self.conversations.len(), "conversation"),
            (self.experiments.len(), "experiment"),
            (self.scenarios.len(), "scenario"),
            (self.runs.len() + self.sheets.len(), "run"),
            (self.lorebooks.len(), "lorebook"),
            (self.lessons.len(), "lesson"),
            (self.answers.len(), "answered lesson"),
        ];
        let counts = counts.into_iter().filter(|&(count, _)| count > 0);
        counts
            .map(|(count, noun)| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
            .collect::<Vec<_>>()
            .join(", ")
    }
}
