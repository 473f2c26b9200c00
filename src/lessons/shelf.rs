//! The lessons that this browser has, built in or stored, and the user's work on each.

use std::sync::Arc;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::keeping::adopt_lesson;
use twofold_core::lesson::{self, Lesson, Library, SavedLesson, Work};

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
    let lesson = match lesson::find(id) {
        Some(built_in) => built_in.clone(),
        None => {
            let saved =
                workspace.lessons.get(id).ok_or("This browser has no such lesson. Open its link or file again.")?;
            let Workspace { characters, profiles, scenarios, .. } = workspace;
            let (characters, profiles, scenarios) =
                (characters.items.read(), profiles.items.read(), scenarios.items.read());
            let library = Library { characters: &characters, profiles: &profiles, scenarios: &scenarios };
            Lesson::open(&saved.file, library).map_err(|error| error.to_string())?
        }
    };
    Ok(Shelved { id: id.clone(), lesson: Arc::new(lesson) })
}

/// Adds a lesson that was sent, unless it is here already. Another edition of it stays beside it.
pub fn keep(workspace: Workspace, lesson: Lesson) -> Shelved {
    let stored: Vec<_> = workspace.lessons.items.read_untracked().iter().map(|saved| saved.id.clone()).collect();
    let is_same = |id: &Id| untrack(|| open(workspace, id)).is_ok_and(|own| own.lesson.file() == lesson.file());
    let id =
        lesson.built_in().map(|own| own.id.clone()).or_else(|| stored.into_iter().find(is_same)).unwrap_or_else(|| {
            let saved = SavedLesson::new(lesson.file().clone(), &workspace.maker());
            workspace.lessons.put(saved.clone());
            saved.id
        });
    Shelved { id, lesson: Arc::new(lesson) }
}

/// Opens the editor. What the lesson carries moves into the library first, except for a guest, who stores nothing.
pub fn edit(workspace: Workspace, mut saved: SavedLesson) {
    let maker = workspace.maker();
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

/// Looks at the work of whoever is at the page, if they have begun.
pub fn with_work<R>(workspace: Workspace, lesson: &Lesson, look: impl FnOnce(&Work) -> R) -> Option<R> {
    let id = Work::id_of(&lesson.id, &workspace.own_profile.read());
    workspace.answers.items.read().iter().find(|work| work.id == id).map(look)
}

pub fn change_work(workspace: Workspace, lesson: &Lesson, change: impl Fn(&mut Work) + 'static) {
    workspace.answers.change(&Work::new(&lesson.id, &workspace.own_profile.read_untracked()), change);
}

/// A step of a lesson.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub shelved: Shelved,
    /// From 0.
    pub index: usize,
}

impl Place {
    pub fn new(shelved: Shelved, index: usize) -> Option<Self> {
        (index < shelved.lesson.steps.len()).then_some(Self { shelved, index })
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
    pub fn key(&self) -> [Id; 3] {
        [self.shelved.id.clone(), self.step().id.clone(), self.step().edition()]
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
