//! Instruments that measure what a persona does to the model.
//!
//! A set-up is JSON while a form edits it. An instrument reads it once into a type of its own, and fills in a [`Report`] as it goes.

mod check;
mod drift;
mod grid;
mod instrument;
pub mod inventory;
mod leak;
pub mod lens;
mod marked_words;
mod material;
mod measurement;
mod multiple_choice;
pub mod personality;
mod rudeness;
mod rules;
mod setup;
pub mod statistics;
pub mod workbench;

pub use check::CHECKS;
pub use instrument::Instrument;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use twofold_interface::EngineError;

use crate::base::Id;
use crate::base::loose::Loose;
use crate::base::record::Stored;
use crate::chat::turn::Refusal;
use crate::domain::character::{BUILT_IN, Character};
use crate::domain::settings::Settings;
pub use crate::formats::item_file::read_messages;
use crate::personalize::rewording::Rewording;
use crate::report::Report;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LabError {
    /// It says what to change.
    #[error("{0}")]
    Setup(String),
    #[error(transparent)]
    Inventory(#[from] inventory::InventoryError),
    #[error(transparent)]
    Refusal(#[from] Refusal),
    #[error(transparent)]
    Engine(#[from] EngineError),
}

/// An instrument's set-up and last result under one profile, with which they are deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub id: Id,
    pub profile: Id,
    pub setup: Value,
    pub report: Option<Report>,
}

impl Experiment {
    pub fn new(instrument: Instrument, profile: Id) -> Self {
        Self { id: Id::of(&(instrument.id(), &profile)), profile, setup: instrument.example(), report: None }
    }

    pub(crate) fn instrument(&self) -> Option<Instrument> {
        Instrument::ALL.into_iter().find(|instrument| Id::of(&(instrument.id(), &self.profile)) == self.id)
    }

    /// Each place in the set-up that names a character, and what stands in for one that is gone.
    fn roles(&self) -> Vec<(String, &'static str)> {
        let each = |list: &'static str| {
            (0..self.setup[list].items().len()).map(move |place| (format!("/{list}/{place}/character"), ""))
        };
        let others = [("/judge".into(), ""), ("/character".into(), BUILT_IN[0].id.as_str())];
        each("subjects").chain(each("columns")).chain(others).collect()
    }

    pub(crate) fn casts(&self, character: &Id) -> bool {
        self.roles().iter().any(|(pointer, _)| self.setup.at(pointer) == character.as_str())
    }

    /// Takes a character out of the set-up. Where one is needed, the default takes its place.
    pub(crate) fn release(&mut self, character: &Id) {
        for (pointer, stand_in) in self.roles() {
            self.setup
                .pointer_mut(&pointer)
                .filter(|id| **id == character.as_str())
                .into_iter()
                .for_each(|id| *id = stand_in.into());
        }
    }

    pub(crate) fn reword(&mut self, rewording: &Rewording) {
        let tables = self.report.iter_mut().filter(|report| report.holds_profile).flat_map(|report| &mut report.tables);
        for cell in tables.flat_map(|table| &mut table.rows).flatten() {
            if let Value::String(text) = cell {
                rewording.strike(text);
            }
        }
    }
}

impl Stored for Experiment {
    const KIND: &'static str = "experiments";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        crate::domain::profile::is_kept(&self.profile)
    }
}

/// What an instrument works with.
pub struct Bench<'a, E> {
    pub engine: &'a E,
    pub model: &'a str,
    pub settings: Settings,
    pub base_prompt: &'a str,
    /// By id.
    pub find_character: &'a dyn Fn(&str) -> Option<Character>,
    /// Gets the result so far, and the fraction of the work that is done.
    pub show: &'a dyn Fn(&Report, f64),
}
