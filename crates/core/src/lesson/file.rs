//! Opens a lesson's file, whether it is built in, was sent, or is being written. A link holds the same file.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::references::{Sort, rename};
use super::{Lesson, Part, Step};
use crate::base::Id;
use crate::base::loose::{Loose, MOST_NESTING, spelled};
use crate::base::text::shorten;
use crate::domain::character::{Character, Kind};
use crate::domain::profile::{self, CLASS, Invented, Profile};
use crate::formats::link::{self, LinkError};
use crate::formats::{card, pasted, profile_file};
use crate::stage::{self, SavedScenario, Scenario};

pub(super) const FORMAT: &str = "twofold-lesson";
pub(super) const VERSION: u64 = 1;
/// For a lesson, and for a hand-in.
pub const MOST_FILE_BYTES: usize = 5_000_000;
pub(super) const MOST_STEPS: usize = 100;
pub(super) const MOST_CHOICES: usize = 12;
const MOST_TEXT_CHARACTERS: usize = 2000;
const MOST_TITLE_CHARACTERS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LessonError {
    #[error("It is not a Twofold lesson.")]
    NotALesson,
    #[error("It was made by a newer Twofold. Reload the page to update it.")]
    Newer,
    #[error("It is damaged at line {0}, or was cut short.")]
    Damaged(usize),
    #[error("A lesson can have 5 MB, nested {MOST_NESTING} deep.")]
    TooLarge,
    #[error("A lesson needs a title, of up to {MOST_TITLE_CHARACTERS} characters.")]
    Title,
    #[error("The summary can have {MOST_TEXT_CHARACTERS} characters, and the subjects {MOST_TITLE_CHARACTERS}.")]
    Summary,
    #[error("A lesson needs from 1 to {MOST_STEPS} steps.")]
    Steps,
    /// `number` counts from 1.
    #[error("Step {number}: {cause}")]
    Step { number: usize, cause: String },
    #[error(transparent)]
    Link(#[from] LinkError),
}

/// What a teacher's own lesson may name besides what it carries. A file that was sent is given none.
#[derive(Clone, Copy, Default)]
pub struct Library<'a> {
    pub characters: &'a [Character],
    pub profiles: &'a [Profile],
    pub scenarios: &'a [SavedScenario],
}

impl Lesson {
    pub fn read(text: &str) -> Result<Self, LessonError> {
        if text.len() > MOST_FILE_BYTES {
            return Err(LessonError::TooLarge);
        }
        match serde_json::from_str(&pasted::unwrapped(text)) {
            Ok(file) => Self::open(&file, Library::default()),
            Err(error) if Self::is_meant_by(text) => Err(LessonError::Damaged(error.line())),
            Err(_) => Err(LessonError::NotALesson),
        }
    }

    /// Whether a file claims to be a lesson, so that it can be sent to the right reader.
    pub fn is_meant_by(text: &str) -> bool {
        text.contains(&format!("\"{FORMAT}\""))
    }

    pub fn of_link(packed: &str) -> Result<Self, LessonError> {
        Self::open(&link::unpack(packed)?["lesson"], Library::default())
    }

    /// Takes along what the steps name, as it is now, and nothing else.
    pub fn open(file: &Value, library: Library) -> Result<Self, LessonError> {
        let text = |field: &str| spelled(&file[field]).trim().to_owned();
        let (title, summary, touches) = (text("title"), text("summary"), text("touches"));
        match file["version"].count() {
            _ if file["format"] != FORMAT => return Err(LessonError::NotALesson),
            None => return Err(LessonError::NotALesson),
            Some(version) if version as u64 > VERSION => return Err(LessonError::Newer),
            _ if file.nesting() > MOST_NESTING => return Err(LessonError::TooLarge),
            _ if title.is_empty() || is_over(&title, MOST_TITLE_CHARACTERS) => return Err(LessonError::Title),
            _ if is_over(&summary, MOST_TEXT_CHARACTERS) || is_over(&touches, MOST_TITLE_CHARACTERS) => {
                return Err(LessonError::Summary);
            }
            _ if !(1..=MOST_STEPS).contains(&file["steps"].items().len()) => return Err(LessonError::Steps),
            _ => {}
        }
        let id = Some(text("id")).filter(|id| !id.is_empty()).map_or_else(|| Id::of(&title), |id| id.as_str().into());
        let head = json!({
            "format": FORMAT, "version": VERSION, "id": id, "title": title, "summary": summary, "touches": touches,
        });
        let lesson = Self { id, title, summary, touches, file: head, ..Self::default() };
        let mut packing = Packing { source: file, library, lesson, names: HashMap::new(), step_ids: HashSet::new() };
        let step = |(step, number): (&Value, usize)| {
            packing.step(step.clone(), number).map_err(|cause| LessonError::Step { number, cause })
        };
        let steps: Vec<_> = file["steps"].items().iter().zip(1..).map(step).collect::<Result<_, _>>()?;
        packing.lesson.file["steps"] = steps.into();
        if packing.lesson.write().len() > MOST_FILE_BYTES { Err(LessonError::TooLarge) } else { Ok(packing.lesson) }
    }

    /// It stands alone.
    pub fn file(&self) -> &Value {
        &self.file
    }

    pub fn write(&self) -> String {
        format!("{:#}\n", self.file)
    }

    pub fn to_link(&self) -> Result<String, LinkError> {
        link::pack(json!({ "lesson": self.file }))
    }
}

fn is_over(text: &str, most_characters: usize) -> bool {
    text.chars().nth(most_characters).is_some()
}

/// A lesson, while its steps are read.
struct Packing<'a> {
    source: &'a Value,
    library: Library<'a>,
    lesson: Lesson,
    /// What is carried gets an id that follows from its content, so it can clash with nothing of the reader's.
    names: HashMap<(Sort, String), Id>,
    step_ids: HashSet<String>,
}

impl Packing<'_> {
    /// Returns it as the file will have it.
    fn step(&mut self, mut json: Value, number: usize) -> Result<Value, String> {
        drop_nulls(&mut json);
        let mut id = spelled(&json["id"]);
        while id.is_empty() || !self.step_ids.insert(id.clone()) {
            id += &number.to_string();
        }
        *json.place("/id") = id.into();
        rename(&mut json, &mut |sort, name| self.carry(sort, name))?;
        // The place that serde adds is one in a text that nobody has seen.
        let fault = |error: serde_json::Error| format!("{}.", error.to_string().split(" at line").next().unwrap_or(""));
        self.lesson.steps.push(checked(serde_json::from_str(&json.to_string()).map_err(fault)?)?);
        Ok(json)
    }

    fn carry(&mut self, sort: Sort, name: &str) -> Result<Id, String> {
        if let Some(id) = self.names.get(&(sort, name.into())) {
            return Ok(id.clone());
        }
        let carried = Some(&self.source[sort.field()][name]).filter(|carried| !carried.is_null());
        let found = match sort {
            Sort::Character => self.character(name, carried)?,
            Sort::Profile => self.profile(name, carried)?,
            Sort::Scenario => self.scenario(name, carried)?,
        };
        let Some((id, json)) = found else { return Ok(name.into()) };
        self.lesson.file[sort.field()][id.as_str()] = json;
        self.names.insert((sort, name.into()), id.clone());
        Ok(id)
    }

    /// Like the next two, it returns nothing for one that is built in.
    fn character(&mut self, name: &str, carried: Option<&Value>) -> Result<Option<(Id, Value)>, String> {
        let character = match carried {
            Some(card) => {
                card::from_json(card.clone(), name).map_err(|error| format!("its character fails. {error}"))?
            }
            None if Character::built_in(name).is_some() => return Ok(None),
            None => {
                self.library.characters.iter().find(|own| own.id.as_str() == name).cloned().ok_or(gone("character"))?
            }
        };
        if character.kind == Kind::Individualized || character.profile.as_ref().is_some_and(profile::is_kept) {
            return Err(format!(
                "{} is made from a profile, and so never goes into a lesson.",
                shorten(&character.name, 60)
            ));
        }
        let card = card::to_json(&character);
        let id = Id::of(&(CLASS, &card));
        if self.lesson.character(&id).is_none() {
            let bare = card::from_json(card.clone(), name).map_err(|error| error.to_string())?;
            self.lesson.characters.push(Character { id: id.clone(), profile: Some(CLASS.into()), ..bare });
        }
        Ok(Some((id, card)))
    }

    fn profile(&mut self, name: &str, carried: Option<&Value>) -> Result<Option<(Id, Value)>, String> {
        let invented = match carried {
            Some(json) => profile_file::read_invented(json).map_err(|error| format!("its profile fails. {error}"))?,
            None if Invented::example(&name.into()).is_some() => return Ok(None),
            None => {
                let own = self.library.profiles.iter().find(|own| own.id.as_str() == name).ok_or(gone("profile"))?;
                Invented::of(own).ok_or("its profile is not marked as invented, and so never goes into a lesson.")?
            }
        };
        let found = (invented.profile().id.clone(), profile_file::write_invented(&invented));
        self.lesson.profiles.extend((!self.lesson.profiles.contains(&invented)).then_some(invented));
        Ok(Some(found))
    }

    fn scenario(&mut self, name: &str, carried: Option<&Value>) -> Result<Option<(Id, Value)>, String> {
        let mut file = match carried {
            Some(file) => file.clone(),
            None if stage::BUILT_IN.iter().any(|built_in| built_in.id.as_str() == name) => return Ok(None),
            None => {
                self.library.scenarios.iter().find(|own| own.id.as_str() == name).ok_or(gone("scenario"))?.file.clone()
            }
        };
        Scenario::of_file(&file).map_err(|error| format!("its scenario cannot run. {error}"))?;
        rename(&mut file, &mut |sort, name| self.carry(sort, name))?;
        let scenario = SavedScenario::of_class(file.clone());
        let id = scenario.id.clone();
        self.lesson.scenarios.extend(self.lesson.scenario(&id).is_none().then_some(scenario));
        Ok(Some((id, file)))
    }
}

fn gone(noun: &str) -> String {
    format!("its {noun} has been deleted, or is missing from the file.")
}

/// A form leaves a null where a field was emptied.
fn drop_nulls(json: &mut Value) {
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
        fields.values_mut().for_each(drop_nulls);
    }
}

fn checked(mut step: Step) -> Result<Step, String> {
    for choices in [&mut step.predict_choices, &mut step.discuss_choices] {
        let mut seen = HashSet::new();
        choices.iter_mut().for_each(|choice| *choice = choice.trim().into());
        choices.retain(|choice| !choice.is_empty() && seen.insert(choice.clone()));
    }
    let Step { compare, studio, profile, lab, stage, .. } = &step;
    let views = [compare.is_some(), studio.is_some(), profile.is_some(), lab.is_some(), stage.is_some()];
    let names = [compare.as_ref().map(|question| &question.character), studio.as_ref(), stage.as_ref()];
    let (asked, texts) = (Part::ALL.map(|part| step.asks(part)), [&step.predict, &step.attempt, &step.discuss]);
    let short: Vec<_> = asked.iter().flat_map(|(_, choices)| *choices).chain([&step.title]).collect();
    Err(match () {
        () if views.iter().filter(|&&is_named| is_named).count() != 1 => {
            "it must name one view: compare, studio, profile, lab or stage.".into()
        }
        () if names.contains(&Some(&Id::default())) => "choose its character or scenario.".into(),
        () if compare.as_ref().is_some_and(|question| question.panes.is_empty() && question.ways.is_empty()) => {
            "tick at least one pane.".into()
        }
        () if !step.options().settings.is_valid() => "one of its settings is out of range.".into(),
        () if lab.as_ref().is_some_and(|trial| trial.resolve().is_none()) => "the Lab has no such instrument.".into(),
        () if profile.as_ref().is_some_and(|tab| !["facts", "rank"].contains(&tab.as_str())) => {
            "the profile's tab is facts or rank.".into()
        }
        () if texts.iter().any(|text| is_over(text, MOST_TEXT_CHARACTERS)) => {
            format!("each part can have {MOST_TEXT_CHARACTERS} characters.")
        }
        () if short.iter().any(|text| is_over(text, MOST_TITLE_CHARACTERS)) => {
            format!("its title and each choice can have {MOST_TITLE_CHARACTERS} characters.")
        }
        () if asked.iter().any(|(_, choices)| choices.len() > MOST_CHOICES) => {
            format!("a question can have {MOST_CHOICES} choices.")
        }
        () if asked.iter().any(|(question, choices)| question.trim().is_empty() && !choices.is_empty()) => {
            "it has choices without a question.".into()
        }
        () => return Ok(step),
    })
}
