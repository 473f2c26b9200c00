//! Whether models run on the CPU or on the GPU: what the user wishes, and what came of it.

use gloo::events::EventListener;
use leptos::prelude::*;
use twofold_interface::EngineError;
use twofold_interface::placement::{Fault, Placement, Reason, Wish};

use super::Models;
use crate::storage;

#[derive(Clone, Copy)]
pub struct Placing {
    pub wish: RwSignal<Wish>,
    /// Of the running model.
    pub placement: RwSignal<Option<Placement>>,
    /// The last result for that, which outlasts the view.
    pub speed_test: RwSignal<Option<Result<String, EngineError>>>,
    /// A worker that was using the GPU crashed, so the next ones do without, until the user says otherwise.
    crash: StoredValue<Option<Fault>>,
}

impl Placing {
    pub fn new() -> Self {
        let wish = RwSignal::new(storage::wish::read());
        // Another tab's choice holds for the next model that this one starts.
        EventListener::new(&window(), "storage", move |_| wish.set(storage::wish::read())).forget();
        Self { wish, placement: RwSignal::new(None), speed_test: RwSignal::new(None), crash: StoredValue::new(None) }
    }

    /// For the worker's name.
    pub(super) fn options(self) -> String {
        let wish = if self.crash.read_value().is_some() { Wish::Cpu } else { self.wish.get_untracked() };
        format!("device={}", wish.name())
    }

    pub(super) fn blame_gpu(self, cause: &str) {
        self.crash.set_value(Some(Fault::Other(format!("the engine crashed while using it: {cause}"))));
    }

    pub(super) fn acquit_gpu(self) {
        self.crash.set_value(None);
    }

    pub(super) fn is_on_gpu(self) -> bool {
        self.placement.read_untracked().as_ref().is_some_and(Placement::is_on_gpu)
    }
}

impl Models {
    /// Starts the model again, where it is now wanted.
    pub fn wish_for(self, wish: Wish) {
        self.placing.wish.set(wish);
        self.placing.acquit_gpu();
        if !storage::wish::write(wish) {
            self.workspace
                .storage
                .report("The browser would not keep that choice, so it lasts until this tab closes.".into());
        }
        self.restart();
    }

    /// Takes in where the running model is, and says so if a GPU was given up.
    pub(super) fn place(self, mut placement: Placement, was_running: bool) {
        if let Some(crash) = self.placing.crash.get_value() {
            placement.reason = Reason::Failed(crash);
        }
        if let Reason::Failed(fault) = &placement.reason {
            self.workspace.storage.report(match was_running {
                true => format!("The model now runs on the CPU, because {fault}. Replies go on, perhaps more slowly."),
                false => format!(
                    "The model runs on the CPU, because {fault}. If that keeps happening, choose the CPU under Device."
                ),
            });
        }
        // What was timed on one says nothing about the other.
        if placement.is_on_gpu() != self.placing.is_on_gpu() {
            self.pace.set(None);
            self.timing.set(None);
        }
        self.placing.speed_test.set(None);
        self.placing.placement.set(Some(placement));
    }
}
