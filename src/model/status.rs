//! A model's progress while it loads, or why it did not.

use leptos::prelude::*;
use twofold_core::catalogue::CATALOGUE;

use super::{Choice, Models, Stage, State};
use crate::browser::megabytes;

#[component]
pub fn ModelStatus() -> impl IntoView {
    let models = Models::get();
    move || match (models.state.get(), models.chosen.get()?) {
        (State::Loading, Choice { name, .. }) => {
            let text = move || match models.progress.get() {
                (Stage::Downloading, done, total) => {
                    format!("Downloading {name}: {} of {}", megabytes(done), megabytes(total))
                }
                (Stage::Checking, ..) => format!("Checking {name}…"),
                (Stage::Starting, ..) => format!("Starting {name}…"),
            };
            let fraction = move || models.progress.with(|&(_, done, total)| done as f64 / total.max(1) as f64);
            let view = view! {
                <div class="loading">
                    <label><span>{text}</span><progress value=fraction /></label>
                    <button on:click=move |_| models.unload()>"Cancel"</button>
                </div>
            };
            Some(view.into_any())
        }
        (State::Failed(error), Choice { id, name }) => {
            let can_retry = CATALOGUE.chat_model(id.as_str()).is_some() || models.shelf.models.get(&id).is_some();
            let retry =
                can_retry.then(|| view! { <button on:click=move |_| models.load(id.clone())>"Try again"</button> });
            Some(view! { <div class="problem" role="alert"><p><strong>{name}" did not load. "</strong>{error.to_string()}</p>{retry}</div> }.into_any())
        }
        _ => None,
    }
}
