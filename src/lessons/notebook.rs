//! Where one person's work on one lesson is kept.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::profile::{CLASS, GUEST};
use twofold_core::lesson::{Lesson, Work};

use crate::workspace::Workspace;

#[derive(Clone, PartialEq)]
pub struct Notebook {
    lesson: Id,
    pub owner: Id,
}

impl Notebook {
    /// That of whoever is at the page. A presenter's is the class's, so that a rehearsal gives nothing away on the projector.
    pub fn of(workspace: Workspace, lesson: &Lesson) -> Self {
        let is_presenting = workspace.preferences.read().class.as_ref().is_some_and(|class| class.is_presenting);
        Self {
            lesson: lesson.id.clone(),
            owner: if is_presenting { CLASS.into() } else { workspace.own_profile.get() },
        }
    }

    pub fn is_guests(&self) -> bool {
        self.owner.as_str() == GUEST
    }

    /// Nothing, if it has not been begun.
    pub fn look<R>(&self, workspace: Workspace, look: impl FnOnce(&Work) -> R) -> Option<R> {
        workspace
            .answers
            .items
            .read()
            .iter()
            .find(|work| work.lesson == self.lesson && work.profile == self.owner)
            .map(look)
    }

    pub fn change(&self, workspace: Workspace, change: impl Fn(&mut Work) + 'static) {
        workspace.answers.change(&Work::new(&self.lesson, &self.owner), change);
    }

    pub fn delete(&self, workspace: Workspace) {
        let is_own = |work: &Work| work.lesson == self.lesson && work.profile == self.owner;
        workspace.undoably("Deleted the answers", "", |keeper| keeper.delete_where(is_own));
    }

    /// The labels of the other profiles that have answered the lesson. A class is told of none.
    pub fn others(&self, workspace: Workspace) -> Vec<String> {
        let all = workspace.answers.items.read();
        let has_answered =
            |id: &Id| *id != self.owner && all.iter().any(|work| work.lesson == self.lesson && work.profile == *id);
        workspace.all_profiles().iter().filter(|other| has_answered(&other.id)).map(|other| other.label()).collect()
    }
}
