//! All records of one kind. A change shows at once, and is written behind.

use std::collections::HashMap;
use std::rc::Rc;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::record::{Record, Stored};

use super::{Contents, Database, Storage, StorageError};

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
        for (_, key, json) in contents.iter().filter(|(kind, ..)| *kind == T::KIND) {
            collection.adopt(key, json);
        }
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

    pub fn delete(self, id: &Id) {
        self.forget(id);
        let id = id.clone();
        self.storage.enqueue(async move |database| match database.delete(T::KIND, id.as_str()).await {
            Ok(()) => self.announce(&id),
            Err(error) => {
                self.storage.report(format!("One of your {} could not be deleted, because {error}.", T::KIND))
            }
        });
    }

    pub fn delete_where(self, is_unwanted: impl Fn(&T) -> bool) {
        let ids: Vec<_> =
            self.items.read_untracked().iter().filter(|item| is_unwanted(item)).map(|item| item.id().clone()).collect();
        ids.iter().for_each(|id| self.delete(id));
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
        let mut record = database.update(T::KIND, id.as_str(), decide).await?;
        // It may have been changed again, or deleted, while it was being written.
        let later = self.track(id, |tracking| {
            tracking.revision = record.revision;
            tracking.unwritten.drain(..changes.len().min(tracking.unwritten.len()));
            tracking.unwritten.clone()
        });
        if record.revision != seen + 1 && untrack(|| self.get(id)).is_some() {
            later.iter().for_each(|change| change(&mut record.data));
            self.show(record.data);
        }
        self.announce(id);
        Ok(())
    }

    /// Follows another tab's write. With changes of its own still to write, this tab merges then instead.
    async fn refresh(self, database: &Database, id: &Id) {
        match database.read(T::KIND, id.as_str()).await {
            _ if self.track(id, |tracking| !tracking.unwritten.is_empty()) => {}
            Ok(Some(json)) => self.adopt(id.as_str(), &json),
            Ok(None) => self.forget(id),
            Err(error) => {
                self.storage.report(format!("Another tab's change is not shown, because {error}. Reload the page."))
            }
        }
    }

    fn adopt(self, key: &str, json: &str) {
        match Record::<T>::read(json) {
            Ok(record) => {
                self.track(record.data.id(), |tracking| tracking.revision = record.revision);
                self.show(record.data);
            }
            Err(error) => {
                self.storage.unreadable.write_value().push((T::KIND.into(), key.into(), json.into()));
                self.storage.report(format!(
                    "One of your {} ({key}) cannot be read, because {error}. It is kept as it is, and the rest works.",
                    T::KIND
                ));
            }
        }
    }

    fn mark_changed(self, id: &Id) {
        self.versions.update_value(|(changes, versions)| {
            *changes += 1;
            versions.insert(id.clone(), *changes);
        });
    }

    fn show(self, item: T) {
        self.mark_changed(item.id());
        self.items.update(|items| match items.iter_mut().find(|existing| existing.id() == item.id()) {
            Some(existing) => *existing = item,
            None => items.push(item),
        });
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
