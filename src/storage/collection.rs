//! All records of one kind. A change shows at once, and is written behind.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::merge::three_way;
use twofold_core::base::record::{Record, Stored};

use super::database::Staged;
use super::{Batch, Contents, Database, Storage, StorageError};

type Change<T> = Rc<dyn Fn(&mut T)>;

struct Tracking<T> {
    /// The stored revision that this tab's copy started from; 0 if it was never stored.
    revision: u64,
    unwritten: Vec<Change<T>>,
}

impl<T> Default for Tracking<T> {
    fn default() -> Self {
        Self { revision: 0, unwritten: Vec::new() }
    }
}

pub struct Collection<T: 'static> {
    pub items: RwSignal<Vec<T>>,
    tracking: StoredValue<HashMap<Id, Tracking<T>>, LocalStorage>,
    /// The number of changes so far, and what it was at each record's last.
    versions: StoredValue<(u64, HashMap<Id, u64>)>,
    storage: Storage,
}

impl<T> Clone for Collection<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Collection<T> {}

impl<T: Stored + Send + Sync> Collection<T> {
    pub fn new(storage: Storage, contents: &Contents) -> Self {
        let collection = Self {
            items: RwSignal::new(Vec::new()),
            tracking: StoredValue::new_local(HashMap::new()),
            versions: StoredValue::default(),
            storage,
        };
        let own = contents.iter().filter(|(kind, ..)| *kind == T::KIND);
        collection.show_all(own.filter_map(|(_, key, json)| collection.read(key, json)).collect());
        storage.on_message(move |message| {
            if let Some((_, key)) = message.split_once('/').filter(|&(kind, _)| kind == T::KIND) {
                let id = Id::from(key);
                storage.enqueue(async move |database| collection.refresh(database, &id).await);
            }
        });
        collection
    }

    pub fn get(self, id: &Id) -> Option<T> {
        self.items.with(|items| items.iter().find(|item| item.id() == id).cloned())
    }

    /// A number that is new whenever the record has changed in this tab's memory.
    pub fn version(self, id: &Id) -> u64 {
        self.versions.with_value(|(_, versions)| versions.get(id).copied().unwrap_or(0))
    }

    /// Changes the record with the id of `item`, which is added first if it is not there.
    /// `change` runs again if another tab has written meanwhile, so it should change only what it must.
    pub fn change(self, item: &T, change: impl Fn(&mut T) + 'static) {
        let id = item.id().clone();
        self.mark_changed(&id);
        self.items.update(|items| match items.iter_mut().find(|existing| *existing.id() == id) {
            Some(existing) => change(existing),
            None => change(items.push_mut(item.clone())),
        });
        if self.storage.database().is_none() || !item.is_kept() {
            return;
        }
        self.track(&id, |tracking| tracking.unwritten.push(Rc::new(change)));
        self.save(id);
    }

    fn save(self, id: Id) {
        self.storage.enqueue(async move |database| {
            if let Err(error) = self.write(database, &id).await {
                self.storage.fail(format!("A change to your {}", T::KIND), &error, move || self.save(id));
            }
        });
    }

    pub fn put(self, item: T) {
        self.change(&item.clone(), move |stored| stored.clone_from(&item));
    }

    /// Puts `items` in the place of those that `is_replaced`. None of them is stored, so no other tab is told.
    pub fn exchange(self, is_replaced: impl Fn(&T) -> bool, items: Vec<T>) {
        items.iter().for_each(|item| self.mark_changed(item.id()));
        self.items.update(|all| {
            all.retain(|item| !is_replaced(item));
            all.extend(items);
        });
    }

    pub fn delete(self, id: &Id) {
        self.forget(id);
        self.storage
            .unreadable
            .write_value()
            .retain(|(kind, key, _)| (kind.as_str(), key.as_str()) != (T::KIND, id.as_str()));
        let id = id.clone();
        self.storage.enqueue(async move |database| match database.delete(T::KIND, id.as_str()).await {
            Ok(()) => self.announce(&id),
            Err(error) => {
                self.storage.report(format!("One of your {} could not be deleted, because {error}.", T::KIND))
            }
        });
    }

    /// Whether the stored record has every change that this tab shows.
    pub fn is_written(self, id: &Id) -> bool {
        // Reading this makes a view look again after each write.
        self.storage.is_saving();
        self.storage.database().is_some() && self.track(id, |tracking| tracking.unwritten.is_empty())
    }

    /// Adds `records` to `batch`, each in the place of the one that this tab has now.
    pub fn stage(self, records: Vec<T>, batch: &mut Batch) {
        let (written, items) = (Rc::new(RefCell::new(Vec::new())), self.items.read_untracked());
        let present: HashMap<_, _> = items.iter().map(|item| (item.id(), item)).collect();
        for mine in records {
            let (key, written) = (mine.id().to_string(), Rc::clone(&written));
            let (base, seen) =
                (present.get(mine.id()).map(|&base| base.clone()), self.track(mine.id(), |tracking| tracking.revision));
            let decide = move |stored: Option<&str>| {
                let replay =
                    |theirs: &mut T| base.iter().for_each(|base| *theirs = three_way(base, &mine, theirs).value);
                let record = Record::next(stored, seen, mine.clone(), replay).ok()?;
                Some(written.borrow_mut().push_mut(record).to_json())
            };
            batch.writes.push(Staged { kind: T::KIND.into(), key, decide: Box::new(decide) });
        }
        batch.afterwards.push(Box::new(move || {
            written.borrow().iter().for_each(|record| self.announce(record.data.id()));
            self.show_all(written.take());
        }));
    }

    async fn write(self, database: &Database, id: &Id) -> Result<(), StorageError> {
        let Some(mine) = untrack(|| self.get(id)) else { return Ok(()) };
        let (seen, changes) = self.track(id, |tracking| (tracking.revision, tracking.unwritten.clone()));
        if changes.is_empty() {
            return Ok(());
        }
        let decide = |stored: Option<&str>| {
            let record = Record::next(stored, seen, mine, |theirs| changes.iter().for_each(|change| change(theirs)))?;
            Ok((record.to_json(), record))
        };
        let record = database.update(T::KIND, id.as_str(), decide).await?;
        // It may have been changed again, or deleted, while it was being written.
        self.track(id, |tracking| {
            tracking.revision = record.revision;
            tracking.unwritten.drain(..changes.len().min(tracking.unwritten.len()));
        });
        if record.revision != seen + 1 && untrack(|| self.get(id)).is_some() {
            self.show_all(vec![record]);
        }
        self.announce(id);
        Ok(())
    }

    /// Follows another tab's write. With changes of its own still to write, this tab merges then instead.
    async fn refresh(self, database: &Database, id: &Id) {
        match database.read(T::KIND, id.as_str()).await {
            _ if self.track(id, |tracking| !tracking.unwritten.is_empty()) => {}
            Ok(Some(json)) => self.show_all(self.read(id.as_str(), &json).into_iter().collect()),
            Ok(None) => self.forget(id),
            Err(error) => {
                self.storage.report(format!("Another tab's change is not shown, because {error}. Reload the page."))
            }
        }
    }

    /// Reports one that cannot be read.
    fn read(self, key: &str, json: &str) -> Option<Record<T>> {
        match Record::<T>::read(json) {
            Ok(record) => Some(record),
            Err(error) => {
                self.storage.unreadable.write_value().push((T::KIND.into(), key.into(), json.into()));
                self.storage.report(format!(
                    "One of your {} ({key}) cannot be read, because {error}. It is kept as it is, and the rest works.",
                    T::KIND
                ));
                None
            }
        }
    }

    fn mark_changed(self, id: &Id) {
        self.versions.update_value(|(changes, versions)| {
            *changes += 1;
            versions.insert(id.clone(), *changes);
        });
    }

    /// Takes in what is stored, with this tab's unwritten changes made on top.
    fn show_all(self, records: Vec<Record<T>>) {
        let mut items = self.items.write();
        let mut places: HashMap<_, _> = items.iter().map(|item| item.id().clone()).zip(0..).collect();
        for Record { revision, mut data, .. } in records {
            let later = self.track(data.id(), |tracking| {
                tracking.revision = revision;
                tracking.unwritten.clone()
            });
            later.iter().for_each(|change| change(&mut data));
            self.mark_changed(data.id());
            match *places.entry(data.id().clone()).or_insert(items.len()) {
                place if place < items.len() => items[place] = data,
                _ => items.push(data),
            }
        }
    }

    fn forget(self, id: &Id) {
        self.items.update(|items| items.retain(|item| item.id() != id));
        self.tracking.write_value().remove(id);
        self.versions.write_value().1.remove(id);
    }

    fn track<R>(self, id: &Id, work: impl FnOnce(&mut Tracking<T>) -> R) -> R {
        work(self.tracking.write_value().entry(id.clone()).or_default())
    }

    fn announce(self, id: &Id) {
        self.storage.tell_other_tabs(&format!("{}/{id}", T::KIND));
    }
}
