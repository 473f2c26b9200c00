//! Instruments that measure what a persona does to the model.
//!
//! Each takes its set-up as JSON, which the page's form edits, and fills in a [`Report`] as it goes.

mod drift;
mod grid;
mod instrument;
pub mod inventory;
mod leak;
pub mod lens;
mod marked_words;
mod multiple_choice;
pub mod personality;
mod rudeness;
pub mod statistics;

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub use grid::{CHECKS, read_messages};
pub use instrument::Instrument;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use twofold_interface::{Engine, EngineError};

use crate::Id;
use crate::character::{Character, Kind};
use crate::loose::Loose;
use crate::record::Stored;
use crate::report::Report;
use crate::settings::Settings;
use crate::text::{capitalized, shorten};
use crate::turn::Refusal;

const MOST_SUBJECTS: usize = 30;
const PLAIN: &str = "Plain model";

/// The fixed sentences that the instruments use.
static MATERIAL: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../public/data/lab.json")).expect("the Lab's material is valid")
});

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
}

impl Stored for Experiment {
    const KIND: &'static str = "experiments";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        crate::profile::is_kept(&self.profile)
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

/// One run of an instrument.
struct Run<'a, E> {
    bench: &'a Bench<'a, E>,
    setup: &'a Value,
    report: RefCell<Report>,
}

impl<E: Engine> Run<'_, E> {
    fn show(&self, done: usize, total: usize, write: impl FnOnce(&mut Report)) {
        write(&mut self.report.borrow_mut());
        (self.bench.show)(&self.report.borrow(), done as f64 / total.max(1) as f64);
    }

    fn character(&self, id: &Value) -> Result<Character, LabError> {
        let gone = || LabError::Setup("One of the characters is no longer in the library. Choose another.".into());
        let character = (self.bench.find_character)(id.text()).ok_or_else(gone)?;
        self.report.borrow_mut().holds_profile |= character.kind == Kind::Individualized;
        Ok(character)
    }

    fn plain(&self) -> Character {
        prompted(PLAIN, self.bench.base_prompt)
    }

    /// Each is a character, a character with a sentence added, a system prompt alone, or with neither the plain model.
    fn subjects(&self) -> Result<Vec<Character>, LabError> {
        let mut subjects = Vec::<Character>::new();
        for subject in listed(&self.setup["subjects"], 1..=MOST_SUBJECTS, "characters")? {
            let added = subject["text"].text().trim();
            let mut character = match (subject["character"].text(), added) {
                ("", "") => self.plain(),
                ("", _) => prompted(
                    &capitalized(&shorten(added.trim_start_matches("You are ").trim_end_matches('.'), 40)),
                    added,
                ),
                _ => self.character(&subject["character"])?,
            };
            if !subject["character"].text().is_empty() && !added.is_empty() {
                *character.card.place("/nickname") = character.called().into();
                character.description += &format!(" {added}");
                character.name += &format!(" + {}", shorten(added, 24));
            }
            if subjects.iter().any(|other| other.name == character.name) {
                *character.card.place("/nickname") = character.called().into();
                character.name += &format!(" ({})", subjects.len() + 1);
            }
            subjects.push(character);
        }
        Ok(subjects)
    }
}

fn prompted(name: &str, system: &str) -> Character {
    Character { name: name.into(), description: system.into(), is_raw: true, ..Character::default() }
}

fn listed<'a>(list: &'a Value, range: RangeInclusive<usize>, noun: &str) -> Result<&'a [Value], LabError> {
    let refusal = || LabError::Setup(format!("Give from {} to {} {noun}.", range.start(), range.end()));
    Some(list.items()).filter(|items| range.contains(&items.len())).ok_or_else(refusal)
}

fn counted(number: &Value, range: RangeInclusive<usize>, label: &str) -> Result<usize, LabError> {
    let refusal = || LabError::Setup(format!("{label} must be a number from {} to {}.", range.start(), range.end()));
    number.count().filter(|count| range.contains(count)).ok_or_else(refusal)
}

fn lines(text: &Value) -> Vec<&str> {
    text.text().lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

fn messages(setup: &Value) -> Result<Vec<&str>, LabError> {
    const MOST_MESSAGES: usize = 500;
    let refusal = || LabError::Setup(format!("Give from 1 to {MOST_MESSAGES} messages, one on each line."));
    Some(lines(&setup["messages"])).filter(|lines| (1..=MOST_MESSAGES).contains(&lines.len())).ok_or_else(refusal)
}
