//! Keeps records in IndexedDB, in step with this tab's signals and with other tabs.

mod archive;
mod batch;
mod collection;
mod database;
mod persistence;
mod saved_model;
pub mod tab;
pub mod wish;

use std::rc::Rc;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use futures::future::LocalBoxFuture;
use gloo::events::EventListener;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen::JsCast;
use web_sys::{BroadcastChannel, MessageEvent};

pub use archive::Archive;
pub use batch::Batch;
pub use collection::Collection;
pub use database::{Contents, Database, StorageError};
pub use persistence::Persistence;
pub use saved_model::SavedModel;

/// Sent to other tabs in place of a record's kind and key.
const ERASED: &str = "erased";

struct Connection {
    /// Absent where the browser gives no storage. The page then runs in memory.
    database: Option<Rc<Database>>,
    tasks: UnboundedSender<LocalBoxFuture<'static, ()>>,
    tabs: Option<BroadcastChannel>,
}

#[derive(Clone, Copy)]
pub struct Storage {
    connection: StoredValue<Connection, LocalStorage>,
    unfinished_tasks: RwSignal<usize>,
    /// What went wrong, for the user to read and dismiss.
    pub problems: RwSignal<Vec<String>>,
    /// The kind, key and text of each record that could not be read.
    pub unreadable: StoredValue<Vec<(String, String, String)>>,
    /// Each tries a write that failed once more.
    retries: RwSignal<Vec<Box<dyn FnOnce()>>, LocalStorage>,
}

impl Storage {
    pub fn new(database: Result<Database, StorageError>) -> Self {
        let (tasks, queue) = unbounded();
        spawn_local(queue.for_each(|task| task));
        let problems = database.as_ref().err().map(|error| {
            format!("Nothing can be saved, because {error}. Twofold works, but forgets all when this tab closes, so save a backup under Device.")
        });
        let connection =
            Connection { database: database.ok().map(Rc::new), tasks, tabs: BroadcastChannel::new("twofold").ok() };
        let storage = Self {
            connection: StoredValue::new_local(connection),
            unfinished_tasks: RwSignal::new(0),
            unreadable: StoredValue::default(),
            retries: RwSignal::new_local(Vec::new()),
            problems: RwSignal::new(problems.into_iter().collect()),
        };
        crate::browser::mark_body("data-saving", move || storage.is_saving().then_some(""));
        storage.on_message(move |message| {
            if message == ERASED {
                storage.start_over();
            }
        });
        storage
    }

    pub fn database(self) -> Option<Rc<Database>> {
        self.connection.with_value(|connection| connection.database.clone())
    }

    pub fn report(self, problem: String) {
        if !self.problems.with_untracked(|problems| problems.contains(&problem)) {
            self.problems.write().push(problem);
        }
    }

    pub fn is_saving(self) -> bool {
        self.unfinished_tasks.get() > 0
    }

    pub fn has_unsaved_changes(self) -> bool {
        !self.retries.read().is_empty()
    }

    /// Reports a write that failed, and keeps `retry` if trying again could help.
    fn fail(self, what: String, error: &StorageError, retry: impl FnOnce() + 'static) {
        let way_on = if *error == StorageError::Full { " Delete a model under Device to make room." } else { "" };
        self.report(format!("{what} is not saved, because {error}. It lasts until this tab closes.{way_on}"));
        if !matches!(error, StorageError::Record(_)) {
            self.retries.write().push(Box::new(retry));
        }
    }

    pub fn retry(self) {
        self.problems.write().clear();
        let retries = std::mem::take(&mut *self.retries.write());
        retries.into_iter().for_each(|retry| retry());
    }

    /// Returns once all that was asked for so far is written, or has failed.
    pub async fn settled(self) {
        let (done, received) = futures::channel::oneshot::channel::<()>();
        self.enqueue(async move |_| drop(done));
        let _ = received.await;
    }

    /// Tasks run one at a time, in order.
    pub fn enqueue(self, task: impl AsyncFnOnce(&Database) + 'static) {
        self.unfinished_tasks.update(|count| *count += 1);
        let task = async move {
            if let Some(database) = self.database() {
                task(&database).await;
            }
            self.unfinished_tasks.update(|count| *count -= 1);
        };
        // The queue lives as long as the page.
        let _ = self.connection.with_value(|connection| connection.tasks.unbounded_send(Box::pin(task)));
    }

    pub fn tell_other_tabs(self, message: &str) {
        // A tab that misses this still merges when it next writes.
        let _ = self
            .connection
            .with_value(|connection| connection.tabs.as_ref().map(|tabs| tabs.post_message(&message.into())));
    }

    pub fn on_message(self, handle: impl Fn(&str) + 'static) {
        if let Some(tabs) = self.connection.with_value(|connection| connection.tabs.clone()) {
            EventListener::new(&tabs, "message", move |event| {
                handle(&event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default())
            })
            .forget();
        }
    }

    pub fn erase_everything(self) {
        if self.database().is_none() {
            return self.start_over();
        }
        self.enqueue(async move |database| match database.erase().await {
            Ok(()) => {
                self.tell_other_tabs(ERASED);
                self.start_over();
            }
            Err(error) => self.report(format!(
                "Nothing was erased, because {error}. Clear this site's data in the browser's settings instead."
            )),
        });
    }

    fn start_over(self) {
        // Nothing that is still in memory may be written back.
        self.connection.update_value(|connection| connection.database = None);
        tab::clear();
        wish::write(Default::default());
        let _ = location().set_hash("").and_then(|()| location().reload());
    }
}
