//! The lessons that this browser has, built in or stored.

use std::sync::Arc;

use leptos::prelude::*;
use serde_json::Value;
use twofold_core::Id;
use twofold_core::domain::maker::Maker;
use twofold_core::keeping::adopt_lesson;
use twofold_core::lesson::{self, Lesson, LessonError, Library, SavedLesson};

use super::notebook::Notebook;
use crate::browser::now;
use crate::route::Route;
use crate::workspace::Workspace;

/// A lesson that can run, with the id that the routes know it by.
#[derive(Clone, PartialEq)]
pub struct Shelved {
    pub id: Id,
    pub lesson: Arc<Lesson>,
}

/// Or why it cannot run.
pub fn open(workspace: Workspace, id: &Id) -> Result<Shelved, String> {
    let missing = "This browser has no such lesson. Open its link or file again.";
    let lesson = match lesson::find(id) {
        Some(built_in) => built_in.clone(),
        None => {
            open_file(workspace, &workspace.lessons.get(id).ok_or(missing)?.file).map_err(|error| error.to_string())?
        }
    };
    Ok(Shelved { id: id.clone(), lesson: Arc::new(lesson) })
}

pub fn open_file(workspace: Workspace, file: &Value) -> Result<Lesson, LessonError> {
    let Workspace { characters, profiles, scenarios, .. } = workspace;
    let (characters, profiles, scenarios) = (characters.items.read(), profiles.items.read(), scenarios.items.read());
    let lorebooks = workspace.lorebooks.items.read();
    let characters: Vec<_> = characters.iter().map(|own| own.clone().with_lore(&lorebooks, &[])).collect();
    Lesson::open(file, Library { characters: &characters, profiles: &profiles, scenarios: &scenarios })
}

/// Adds a lesson that was sent, unless it is here already. Another edition of it stays beside it.
pub fn keep(workspace: Workspace, lesson: Lesson) -> Shelved {
    let stored: Vec<_> = workspace.lessons.items.read_untracked().iter().map(|saved| saved.id.clone()).collect();
    let is_same = |id: &Id| untrack(|| open(workspace, id)).is_ok_and(|own| own.lesson.file() == lesson.file());
    let id =
        lesson.built_in().map(|own| own.id.clone()).or_else(|| stored.into_iter().find(is_same)).unwrap_or_else(|| {
            let saved = SavedLesson::new(lesson.file().clone(), &workspace.maker(), now());
            workspace.lessons.put(saved.clone());
            saved.id
        });
    Shelved { id, lesson: Arc::new(lesson) }
}

/// Opens the editor. What the lesson carries moves into the library first, except for a guest, who stores nothing.
pub fn edit(workspace: Workspace, mut saved: SavedLesson) {
    // Not as the class, which is offered copies that end with it.
    let maker = Maker::of(&workspace.own_profile.read_untracked());
    if let Some(lesson) =
        Lesson::open(&saved.file, Library::default()).ok().filter(|_| saved.carries_things() && !maker.is_guest)
    {
        saved.file = adopt_lesson(&workspace, &maker, &lesson);
    }
    if untrack(|| workspace.lessons.get(&saved.id)).as_ref() != Some(&saved) {
        workspace.lessons.put(saved.clone());
    }
    Route::EditLesson(saved.id).open();
}

/// A step of a lesson.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub shelved: Shelved,
    /// From 0.
    pub index: usize,
    pub notebook: Notebook,
}

impl Place {
    pub fn new(workspace: Workspace, shelved: Shelved, index: usize) -> Option<Self> {
        let notebook = Notebook::of(workspace, &shelved.lesson);
        (index < shelved.lesson.steps.len()).then_some(Self { shelved, index, notebook })
    }

    pub fn lesson(&self) -> &Lesson {
        &self.shelved.lesson
    }

    pub fn step(&self) -> &lesson::Step {
        &self.lesson().steps[self.index]
    }

    pub fn is_last(&self) -> bool {
        self.index + 1 == self.lesson().steps.len()
    }

    /// It changes when there is something else to set up.
    pub fn key(&self) -> [Id; 4] {
        [self.shelved.id.clone(), self.step().id.clone(), self.step().edition(), self.notebook.owner.clone()]
    }

    pub fn route(&self) -> Route {
        let step = self.step();
        match (step.lab.as_ref().and_then(|trial| trial.resolve()), &step.stage, &step.studio, step.profile.as_deref())
        {
            (Some((instrument, _)), ..) => Route::Lab(instrument),
            (_, Some(scenario), ..) => Route::Scenario(scenario.clone()),
            (_, _, Some(character), _) => Route::Character(Some(character.clone())),
            (.., Some("rank")) => Route::Profile(crate::route::Tab::Rank),
            (.., Some(_)) => Route::Profile(crate::route::Tab::Facts),
            (.., None) => Route::Compare,
        }
    }
}
