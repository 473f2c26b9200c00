//! The idea, and the choice of a model, until one is running.

use leptos::prelude::*;
use twofold_core::catalogue::{CATALOGUE, Model};

use crate::browser::megabytes;
use crate::model::{ModelStatus, Models, State};
use crate::workspace::Workspace;

#[component]
pub fn Welcome() -> impl IntoView {
    let (workspace, models) = (Workspace::get(), Models::get());
    let is_new = move || workspace.preferences.read().model.is_none() && workspace.conversation.read().turns.is_empty();
    let offer = move |(index, model): (usize, &'static Model)| {
        let is_kept = move || models.shelf.models.get(&model.id.as_str().into()).is_some_and(|saved| saved.is_complete);
        view! {
            <button class="offer" class:primary=index == 0 data-load=model.id.as_str() on:click=move |_| models.load(model.id.as_str().into())>
                <strong>"Load "{model.name.as_str()}" · "{megabytes(model.bytes)}{move || is_kept().then_some(", already here")}</strong>
                <span>{model.advice.as_str()}</span>
            </button>
        }
    };
    view! {
        <Show when=move || !matches!(*models.state.read(), State::Ready { .. })>
            <section class="welcome">
                <Show when=is_new>
                    <h2>"One model, two kinds of persona"</h2>
                    <p class="idea">
                        "In "<strong class="role">"role-play"</strong>" the model is someone, and in "
                        <strong class="profile">"personalization"</strong>" it adapts to you. "
                        "Send one message and see both answer, from a small model that runs on this device and shares nothing that you type."
                    </p>
                </Show>
                <ModelStatus />
                <Show when=move || *models.state.read() != State::Loading>
                    <div class="offers">{CATALOGUE.chat.iter().enumerate().map(offer).collect_view()}</div>
                    <p class="muted">"Downloaded once and kept in this browser, with a "{megabytes(CATALOGUE.embedder.bytes)}" helper that finds your facts."</p>
                </Show>
            </section>
        </Show>
    }
}
