//! A set-up while a form edits it.

use leptos::prelude::*;
use serde_json::Value;
use twofold_core::lab::Experiment;

use crate::workspace::Workspace;

/// A signal whose changes are stored in `experiment`. It follows what a lesson, a backup or another tab stores there.
pub fn editing(
    workspace: Workspace,
    experiment: impl Fn() -> Experiment + Copy + Send + Sync + 'static,
) -> RwSignal<Value> {
    let (setup, stored) = (RwSignal::new(untrack(experiment).setup), Memo::new(move |_| experiment().setup));
    let save = move |setup: &Value, _: Option<&_>, _| {
        let setup = setup.clone();
        if setup != *stored.read_untracked() {
            workspace.experiments.change(&untrack(experiment), move |experiment| experiment.setup = setup.clone());
        }
    };
    Effect::watch(move || setup.get(), save, false);
    Effect::new(move || {
        if *stored.read() != *setup.read_untracked() {
            setup.set(stored.get());
        }
    });
    setup
}
