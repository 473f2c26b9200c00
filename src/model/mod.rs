//! Gets a model, runs it in a worker, and starts that again if it crashes.

mod choosing;
mod client;
mod download;
mod finding;
mod gathering;
mod placing;
mod running;
mod shelf;
mod status;

use futures::future::AbortHandle;
use leptos::prelude::*;
use twofold_catalogue::{CATALOGUE, add_ons};
use twofold_core::Id;
use twofold_core::asking::pace::Pace;
use twofold_core::domain::settings::Settings;
use twofold_interface::wire::Build;
use twofold_interface::{Engine, LoadError, ModelInfo};
use web_sys::{Blob, File};

pub use client::Client;
pub use gathering::helper_bytes;
use placing::Placing;
pub use shelf::Shelf;
pub use status::{DownloadOffer, LanguageOffer, ModelStatus, NeedsModel, Offers};

use crate::browser::{keep_running, mark_body, now, spawn_abortable};
use crate::storage::Contents;
use crate::workspace::Workspace;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ModelError {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("Its helper “{name}” failed. {cause}")]
    AddOn { name: String, cause: LoadError },
    #[error("The download was cut short ({0}). Check the connection: the parts that came are kept.")]
    Connection(String),
    #[error("The server answered {status} for {path}.{}", if *status == 503 { " It is not ready: try again in a few minutes." } else { "" })]
    Status { path: String, status: u16 },
    #[error("The engine crashed: {0}. If it happens again, reload the page or try a smaller model.")]
    Crashed(String),
    #[error("The browser no longer has this file. Open it from disk again.")]
    Gone,
    #[error("A new version of Twofold has come out since this tab was opened. Update, and load it again.")]
    Outdated,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Checking,
    Downloading,
    Starting,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    None,
    Loading,
    Ready { info: ModelInfo, build: Build },
    Failed(ModelError),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub id: Id,
    pub name: String,
}

/// A model that goes on running while another is on its way, and is returned to if that one does not come.
struct Spare {
    choice: Choice,
    state: State,
    task: AbortHandle,
}

#[derive(Clone, Copy)]
pub struct Models {
    workspace: Workspace,
    worker_url: StoredValue<String>,
    pub shelf: Shelf,
    /// The model that `state` is about.
    pub chosen: RwSignal<Option<Choice>>,
    pub state: RwSignal<State>,
    /// Bytes done and in all.
    pub progress: RwSignal<(Stage, u64, u64)>,
    pub memory_bytes: RwSignal<u64>,
    pub placing: Placing,
    pub client: RwSignal<Option<Client>, LocalStorage>,
    /// Known once [`Models::measure_pace`] has run.
    pub pace: RwSignal<Option<Pace>>,
    /// The best timing of any catalogue model in this visit, with that model's size.
    timing: RwSignal<Option<(u64, Pace)>>,
    task: StoredValue<Option<AbortHandle>>,
    spare: StoredValue<Option<Spare>>,
    /// A model that did not load, while the one before it runs on.
    pub refused: RwSignal<Option<(Choice, ModelError)>>,
}

impl Models {
    /// Loads the last visit's model.
    pub fn new(workspace: Workspace, contents: &Contents, worker_url: String) -> Self {
        let models = Self {
            workspace,
            worker_url: StoredValue::new(worker_url),
            shelf: Shelf::new(workspace.storage, contents),
            chosen: RwSignal::new(None),
            state: RwSignal::new(State::None),
            progress: RwSignal::new((Stage::Checking, 0, 1)),
            memory_bytes: RwSignal::new(0),
            placing: Placing::new(),
            client: RwSignal::new_local(None),
            pace: RwSignal::new(None),
            timing: RwSignal::new(None),
            task: StoredValue::new(None),
            spare: StoredValue::new(None),
            refused: RwSignal::new(None),
        };
        mark_body("data-model", move || {
            Some(match *models.state.read() {
                State::None => "none",
                State::Loading => "loading",
                State::Ready { .. } => "ready",
                State::Failed(_) => "failed",
            })
        });
        mark_body("data-device", move || {
            let is_on_gpu = models.placing.placement.read().as_ref()?.is_on_gpu();
            models.is_ready().then_some(if is_on_gpu { "gpu" } else { "cpu" })
        });
        if let Some(id) = workspace.preferences.get_untracked().model {
            models.load(id);
        }
        models
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_ready(self) -> bool {
        matches!(*self.state.read(), State::Ready { .. })
    }

    /// No model is running, and none that this browser keeps is about to.
    pub fn is_far_off(self) -> bool {
        match *self.state.read() {
            State::Ready { .. } => false,
            State::Loading => self.workspace.preferences.read().model.is_none(),
            State::None | State::Failed(_) => true,
        }
    }

    /// The running model, the settings within its limits and without the sliders, and its name.
    pub fn ready(self, workspace: Workspace) -> Option<(Client, Settings, String)> {
        let (client, State::Ready { info, .. }) = (self.client.get()?, self.state.get()) else { return None };
        Some((client, workspace.preferences.read().settings.unsteered().within(info.context), self.chosen.get()?.name))
    }

    /// For a view that foretells waits. Other work only ever slows a timing, so the best one stands.
    pub fn measure_pace(self) {
        keep_running(move || {
            self.placing.placement.track();
            let client = self.client.get();
            Box::pin(async move {
                if let Some(new) = async { Pace::measure(&client?, now).await.ok() }.await {
                    self.pace.update(|pace| *pace = pace.filter(|old| old.reading > new.reading).or(Some(new)));
                    self.note_timing(new);
                }
            })
        });
    }

    /// A catalogue model, or a file that the shelf keeps.
    pub fn load(self, id: Id) {
        let saved = || untrack(|| self.shelf.models.get(&id)).map(|saved| saved.name);
        if let Some(name) = CATALOGUE.chat_model(id.as_str()).map(|model| model.name.clone()).or_else(saved) {
            self.start(Choice { id, name }, None);
        }
    }

    pub fn open_file(self, file: File) {
        let id = Id::of(&(file.name(), file.size(), file.last_modified()));
        self.start(Choice { id, name: file.name() }, Some(file.into()));
    }

    /// Frees the model's memory, and does not load it on the next visit.
    pub fn unload(self) {
        self.task.write_value().take().iter().for_each(AbortHandle::abort);
        self.end_worker();
        self.refused.set(None);
        self.state.set(State::None);
        self.chosen.set(None);
        self.workspace.prefer(|preferences| preferences.model = None);
    }

    /// Goes back to the model that was running before this one was asked for, if there is one.
    pub fn cancel_or_unload(self) {
        if !self.fall_back() {
            self.unload();
        }
    }

    fn fall_back(self) -> bool {
        let Some(Spare { choice, state, task }) = self.spare.write_value().take() else { return false };
        self.task.write_value().replace(task).iter().for_each(AbortHandle::abort);
        let is_multilingual =
            self.client.read_untracked().as_ref().is_some_and(|client| client.has_add_on(add_ons::MULTILINGUAL));
        self.workspace.prefer(move |preferences| preferences.is_multilingual = is_multilingual);
        self.chosen.set(Some(choice));
        self.state.set(state);
        true
    }

    pub fn is_chosen(self, id: &Id) -> bool {
        self.chosen.with(|chosen| chosen.as_ref().is_some_and(|chosen| chosen.id == *id))
    }

    pub fn delete(self, id: Id) {
        if self.spare.read_value().as_ref().is_some_and(|spare| spare.choice.id == id) {
            self.end_worker();
        }
        if untrack(|| self.is_chosen(&id)) {
            self.cancel_or_unload();
        }
        self.shelf.delete(id);
        // The helpers go with the last chat model.
        let left: Vec<_> = self.shelf.models.items.get_untracked().into_iter().map(|saved| saved.id).collect();
        let is_helper =
            |id: &Id| CATALOGUE.helpers().chain([&CATALOGUE.multilingual]).any(|model| model.id == id.as_str());
        if left.iter().all(is_helper) {
            left.into_iter().for_each(|id| self.shelf.delete(id));
        }
    }

    pub fn is_multilingual(self) -> bool {
        self.workspace.preferences.read().is_multilingual
    }

    /// Starts the model again, with the multilingual embedder or without it.
    pub fn set_multilingual(self, is_on: bool) {
        self.workspace.prefer(move |preferences| preferences.is_multilingual = is_on);
        self.restart();
        if !is_on {
            self.shelf.delete(CATALOGUE.multilingual.id.as_str().into());
        }
    }

    fn restart(self) {
        if let Some(choice) = self.chosen.get_untracked() {
            self.start(choice, None);
        }
    }

    fn end_worker(self) {
        self.spare.write_value().take().iter().for_each(|spare| spare.task.abort());
        self.client.write().take().iter().for_each(Client::close);
        self.memory_bytes.set(0);
        self.pace.set(None);
    }

    fn start(self, choice: Choice, file: Option<Blob>) {
        match (self.task.write_value().take(), self.chosen.get_untracked(), self.state.get_untracked()) {
            (Some(task), Some(choice), state @ State::Ready { .. }) => {
                self.spare.set_value(Some(Spare { choice, state, task }))
            }
            (task, ..) => task.iter().for_each(AbortHandle::abort),
        }
        self.refused.set(None);
        self.chosen.set(Some(choice.clone()));
        self.progress.set((Stage::Checking, 0, 1));
        self.state.set(State::Loading);
        let task = spawn_abortable(async move {
            let Err(mut error) = self.run(&choice, file).await;
            let may_lack_code =
                matches!(error, ModelError::Crashed(_) | ModelError::Status { .. } | ModelError::AddOn { .. });
            if may_lack_code && download::has_site_moved_on(&self.worker_url.get_value()).await {
                error = ModelError::Outdated;
            }
            if self.fall_back() {
                self.refused.set(Some((choice, error)));
            } else {
                self.client.set(None);
                self.state.set(State::Failed(error));
            }
        });
        self.task.set_value(Some(task));
    }
}
