//! Guided lessons. Each step sets up one of the real views, and asks the class to predict and to discuss.

mod file;
mod gathering;
mod hand_in;
mod references;
mod saved;
mod work;

use std::collections::BTreeSet;
use std::sync::LazyLock;

pub use file::{LessonError, Library, MOST_FILE_BYTES};
pub use gathering::{Column, Gathering, Group, StepAnswers, Tally};
pub use hand_in::{Entry, HandIn, HandInError, Outcome};
pub(crate) use references::{Sort, rename};
pub use saved::{SavedLesson, step_of_compare};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use work::{Answer, Attempt, Desk, Work};

use crate::base::Id;
use crate::domain::character::Character;
use crate::domain::pane::Pane;
use crate::domain::preferences::Preferences;
use crate::domain::profile::Invented;
use crate::domain::seat::Seat;
use crate::domain::settings::{Method, Options, Settings};
use crate::domain::way::Way;
use crate::lab::Instrument;
use crate::stage::SavedScenario;

macro_rules! built_in {
    ($($id:literal),*) => { [$(include_str!(concat!("../../../../public/data/lessons/", $id, ".json"))),*] };
}

pub static LESSONS: LazyLock<Vec<Lesson>> = LazyLock::new(|| {
    let files = built_in!("two-kinds", "writing", "knows-you", "personality", "three-ways", "teams", "acting", "risks");
    files.map(|file| Lesson::read(file).expect("the lessons are valid")).into()
});

/// A lesson that can run, and that needs nothing but what it carries and what is built in.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Lesson {
    /// It stays through every edit, so that answers find their lesson.
    pub id: Id,
    pub title: String,
    pub summary: String,
    /// The fields of use that it is about.
    pub touches: String,
    pub steps: Vec<Step>,
    /// These and the scenarios belong to the class, and so are never stored.
    #[serde(skip)]
    pub characters: Vec<Character>,
    #[serde(skip)]
    pub profiles: Vec<Invented>,
    #[serde(skip)]
    pub scenarios: Vec<SavedScenario>,
    #[serde(skip)]
    file: Value,
}

/// Exactly one of `compare`, `studio`, `profile`, `lab` and `stage` names its view.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Step {
    /// It stays when the steps are reordered.
    pub id: Id,
    pub title: String,
    pub predict: String,
    /// With none, the answer is written.
    pub predict_choices: Vec<String>,
    #[serde(rename = "try")]
    pub attempt: String,
    pub discuss: String,
    pub discuss_choices: Vec<String>,
    /// The invented profile that the class has. It is the first example, if this is empty.
    #[serde(rename = "as")]
    pub person: Id,
    pub compare: Option<Question>,
    /// A character to edit.
    pub studio: Option<Id>,
    /// A tab of the profile.
    pub profile: Option<String>,
    pub lab: Option<Trial>,
    /// A scenario to play.
    pub stage: Option<Id>,
}

/// The two parts of a step that take an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Predict,
    Discuss,
}

impl Part {
    pub const ALL: [Self; 2] = [Self::Predict, Self::Discuss];

    pub fn title(self) -> &'static str {
        ["Predict", "Discuss"][self as usize]
    }
}

impl Step {
    /// The question, which is empty if the step has no such part, and its choices.
    pub fn asks(&self, part: Part) -> (&str, &[String]) {
        match part {
            Part::Predict => (&self.predict, &self.predict_choices),
            Part::Discuss => (&self.discuss, &self.discuss_choices),
        }
    }

    /// Everyone in a class has the same, whatever their own.
    pub fn options(&self) -> Options {
        let usual = Preferences::default().options();
        let Some(question) = &self.compare else { return usual };
        let base_prompt = question.base_prompt.clone().unwrap_or(usual.base_prompt);
        Options { panes: question.panes.clone(), settings: question.settings(), base_prompt }
    }

    /// It changes with what the step sets up, and not with its wording.
    pub fn edition(&self) -> Id {
        Id::of(&(&self.person, &self.compare, &self.studio, &self.profile, &self.lab, &self.stage))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Question {
    pub character: Id,
    pub panes: BTreeSet<Pane>,
    /// An added pane for each, with the character made in that way.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub ways: BTreeSet<Way>,
    pub message: String,
    /// Where these are absent, the default settings hold.
    pub method: Option<Method>,
    pub guard: Option<bool>,
    settings: Option<Settings>,
    base_prompt: Option<String>,
}

impl Question {
    pub fn seats(&self) -> Vec<Seat> {
        self.ways.iter().map(|&way| Seat::of_character(&self.character, way)).collect()
    }

    pub fn settings(&self) -> Settings {
        let usual = self.settings.unwrap_or_default();
        Settings {
            has_guard: self.guard.unwrap_or(usual.has_guard),
            ..self.method.map_or(usual, |method| usual.with_method(method))
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    instrument: String,
    /// What differs from the instrument's example.
    #[serde(default)]
    setup: Value,
}

impl Trial {
    pub fn resolve(&self) -> Option<(Instrument, Value)> {
        let instrument = Instrument::find(&self.instrument)?;
        Some((instrument, crate::base::loose::over(instrument.example(), &self.setup)))
    }
}

impl Lesson {
    pub fn person(&self, step: &Step) -> Invented {
        let carried = self.profiles.iter().find(|carried| carried.profile().id == step.person);
        carried.cloned().or_else(|| Invented::example(&step.person)).unwrap_or_default()
    }

    pub fn character(&self, id: &Id) -> Option<&Character> {
        self.characters.iter().find(|carried| carried.id == *id).or_else(|| Character::built_in(id.as_str()))
    }

    pub fn scenario(&self, id: &Id) -> Option<&SavedScenario> {
        self.scenarios.iter().chain(&*crate::stage::BUILT_IN).find(|scenario| scenario.id == *id)
    }

    /// The built-in lesson that this is, word for word.
    pub fn built_in(&self) -> Option<&'static Self> {
        find(&self.id).filter(|built_in| built_in.file == self.file)
    }
}

/// A built-in lesson.
pub fn find(id: &Id) -> Option<&'static Lesson> {
    LESSONS.iter().find(|lesson| lesson.id == *id)
}
