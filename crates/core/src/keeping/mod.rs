//! Changes that reach across a user's records: what goes with a deletion, and how to take it back.

mod adopting;
mod deleting;
mod revising;

pub use adopting::{adopt, adopt_lesson, adopt_profile, adopt_scenario, adopt_setup, named_apart};
pub use revising::Search;

use crate::base::Id;
use crate::base::merge::three_way;
use crate::base::record::Stored;
use crate::domain::character::Character;
use crate::domain::conversation::Conversation;
use crate::domain::profile::Profile;
use crate::lab::Experiment;
use crate::lab::workbench::Sheet;
use crate::stage::{Run, SavedScenario};

/// All records of one kind.
pub trait Holds<T: Stored> {
    fn look<R>(&self, look: impl FnOnce(&[T]) -> R) -> R;
    /// Changes the record with the id of `record`, which is added first if it is not there. `change` may run again, on
    /// another tab's version.
    fn change(&self, record: &T, change: impl Fn(&mut T) + 'static);
    /// `id` may be that of a record which cannot be read.
    fn delete(&self, id: &Id);
}

/// A handle on all that a user has.
pub trait Records:
    Clone
    + 'static
    + Holds<Profile>
    + Holds<Conversation>
    + Holds<Character>
    + Holds<Experiment>
    + Holds<SavedScenario>
    + Holds<Run>
    + Holds<Sheet>
{
    /// Deletes a character's pictures and other files.
    fn delete_files(&self, character: &Id) -> Undo;
}

/// Takes a change back, and leaves standing what was done since.
#[derive(Default)]
#[must_use]
pub struct Undo(Vec<Box<dyn FnOnce()>>);

impl Undo {
    pub fn new(undo: impl FnOnce() + 'static) -> Self {
        Self(vec![Box::new(undo)])
    }

    /// For this change, and one that was made after it.
    pub fn and(mut self, later: Self) -> Self {
        self.0.extend(later.0);
        self
    }

    pub fn run(self) {
        self.0.into_iter().rev().for_each(|undo| undo());
    }
}

/// Makes changes, and notes how to undo them.
pub struct Keeper<R> {
    records: R,
    undo: Undo,
}

impl<R: Records> Keeper<R> {
    pub fn new(records: R) -> Self {
        Self { records, undo: Undo::default() }
    }

    pub fn into_undo(self) -> Undo {
        self.undo
    }

    pub fn change<T: Stored + 'static>(&mut self, record: &T, change: impl Fn(&mut T) + 'static)
    where
        R: Holds<T>,
    {
        let before = find(&self.records, record.id()).unwrap_or_else(|| record.clone());
        let (mut after, records) = (before.clone(), self.records.clone());
        change(&mut after);
        if after != before {
            self.records.change(&before, change);
            self.undo.0.push(Box::new(move || {
                if let Some(present) = find::<T>(&records, before.id()) {
                    records.change(&present, move |stored: &mut T| *stored = three_way(&after, &before, stored).value);
                }
            }));
        }
    }

    fn all<T: Stored>(&self, is_wanted: impl Fn(&T) -> bool) -> Vec<T>
    where
        R: Holds<T>,
    {
        self.records.look(|all: &[T]| all.iter().filter(|record| is_wanted(record)).cloned().collect())
    }

    fn change_where<T: Stored + 'static>(
        &mut self,
        is_touched: impl Fn(&T) -> bool,
        change: impl Fn(&mut T) + Clone + 'static,
    ) where
        R: Holds<T>,
    {
        self.all(is_touched).iter().for_each(|record| self.change(record, change.clone()));
    }

    pub fn delete_where<T: Stored + 'static>(&mut self, is_unwanted: impl Fn(&T) -> bool)
    where
        R: Holds<T>,
    {
        for record in self.all(is_unwanted) {
            let records = self.records.clone();
            Holds::<T>::delete(&records, record.id());
            self.undo.0.push(Box::new(move || {
                records.change(&record.clone(), move |stored: &mut T| stored.take_in(&record));
            }));
        }
    }
}

fn find<T: Stored>(records: &impl Holds<T>, id: &Id) -> Option<T> {
    records.look(|all| all.iter().find(|record| record.id() == id).cloned())
}
