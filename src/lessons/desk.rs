//! Keeps what the class has in memory, and what the student's work has stored for the step, equal.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::record::Stored;
use twofold_core::domain::profile::{CLASS, Profile};
use twofold_core::lesson::{Desk, Question};

use super::shelf::Place;
use crate::storage::Collection;
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct DeskKeeper {
    workspace: Workspace,
    /// The step that this tab has set up, and its desk when memory and storage last agreed.
    laid: RwSignal<Option<(Place, Desk)>>,
}

fn is_class(profile: &Id) -> bool {
    profile.as_str() == CLASS
}

fn person(place: &Place) -> Profile {
    let seats = place.step().compare.iter().flat_map(Question::seats).collect();
    Profile { id: CLASS.into(), seats, ..place.lesson().person(place.step()).profile().clone() }
}

/// What a student has changed in an editor stays.
fn add_missing<T: Stored + Send + Sync>(collection: Collection<T>, carried: &[T]) {
    let missing = carried.iter().filter(|own| collection.get(own.id()).is_none()).cloned().collect();
    collection.exchange(|_| false, missing);
}

impl DeskKeeper {
    pub fn new(workspace: Workspace) -> Self {
        let keeper = Self { workspace, laid: RwSignal::new(None) };
        Effect::new(move || keeper.settle());
        keeper
    }

    pub fn place(self) -> Option<Place> {
        self.laid.read_untracked().as_ref().map(|(place, _)| place.clone())
    }

    fn stored(self, place: &Place) -> Desk {
        place.notebook.look(self.workspace, |work| work.desk(place.step())).unwrap_or_else(|| Desk::empty(place.step()))
    }

    fn in_memory(self, place: &Place) -> Desk {
        let Workspace { profiles, conversations, experiments, runs, .. } = self.workspace;
        let (conversations, experiments, runs) =
            (conversations.items.read(), experiments.items.read(), runs.items.read());
        Desk {
            profile: profiles.get(&CLASS.into()).filter(|own| *own != person(place)),
            conversations: conversations
                .iter()
                .filter(|own| is_class(&own.profile) && !own.turns.is_empty())
                .cloned()
                .collect(),
            experiments: experiments
                .iter()
                .filter(|own| is_class(&own.profile) && own.report.is_some())
                .cloned()
                .collect(),
            runs: runs.iter().filter(|own| is_class(&own.profile)).cloned().collect(),
            ..Desk::empty(place.step())
        }
    }

    fn put_out(self, desk: Desk) {
        let Workspace { profiles, conversations, experiments, runs, .. } = self.workspace;
        profiles.exchange(|own| is_class(&own.id), desk.profile.into_iter().collect());
        conversations.exchange(|own| is_class(&own.profile), desk.conversations);
        let measured: Vec<_> = desk.experiments.iter().map(|own| own.id.clone()).collect();
        // A set-up that has no result yet is the step's own.
        experiments.exchange(
            |own| is_class(&own.profile) && (own.report.is_some() || measured.contains(&own.id)),
            desk.experiments,
        );
        runs.exchange(|own| is_class(&own.profile), desk.runs);
    }

    fn restore(self, place: Place) {
        let desk = self.stored(&place);
        self.put_out(Desk { profile: desk.profile.clone().or_else(|| Some(person(&place))), ..desk.clone() });
        let latest = desk.conversations.iter().max_by_key(|own| own.last_active());
        if let Some(latest) = latest.filter(|_| self.workspace.conversation.read().turns.is_empty()) {
            self.workspace.show_conversation(latest.id.clone());
        }
        self.laid.set(Some((place, desk)));
    }

    /// Stores what has changed here, or else follows what another tab has stored.
    fn settle(self) {
        let Some((place, agreed)) = self.laid.get() else { return };
        // Another tab may have ended the class, and memory is then being emptied.
        if self.workspace.preferences.read().class.as_ref().is_none_or(|class| class.step.is_none()) {
            return;
        }
        match (self.in_memory(&place), self.stored(&place)) {
            (own, _) if own != agreed => {
                let (step, desk) = (place.step().clone(), own.clone());
                place.notebook.change(self.workspace, move |work| work.attempt(&step).desk = desk.clone());
                self.laid.set(Some((place, own)));
            }
            (_, stored) if stored != agreed => untrack(|| self.restore(place)),
            _ => {}
        }
    }

    /// Stores the last step's desk, and leaves nothing of it for the next.
    pub fn clear(self) {
        untrack(|| self.settle());
        if self.laid.write().take().is_some() {
            self.put_out(Desk::default());
        }
    }

    /// Gives the class the step's profile, the lesson's characters and scenarios, and what the student ran here before.
    pub fn lay(self, place: &Place) {
        untrack(|| {
            add_missing(self.workspace.characters, &place.lesson().characters);
            add_missing(self.workspace.scenarios, &place.lesson().scenarios);
            self.restore(place.clone());
        });
    }
}
