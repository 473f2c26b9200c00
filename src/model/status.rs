//! A model's progress while it loads, or why it did not.

use leptos::prelude::*;
use twofold_catalogue::{CATALOGUE, Model};
use twofold_core::personalize::retrieval::needs_multilingual;

use super::gathering::helper_bytes;
use super::{Choice, ModelError, Models, Stage, State};
use crate::browser::megabytes;
use crate::widgets::fields::button;
use crate::workspace::Workspace;

#[component]
pub fn ModelStatus() -> impl IntoView {
    let models = Models::get();
    let shown = move || match models.refused.get() {
        Some((choice, error)) => Some((State::Failed(error), choice)),
        None => Some(models.state.get()).zip(models.chosen.get()),
    };
    move || match shown()? {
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
                    <label>
                        <span>{text}</span>
                        <progress value=fraction />
                    </label>
                    <button on:click=move |_| models.cancel_or_unload()>"Cancel"</button>
                </div>
            };
            Some(view.into_any())
        }
        (State::Failed(error), Choice { id, name }) => {
            let can_retry = CATALOGUE.chat_model(id.as_str()).is_some() || models.shelf.models.get(&id).is_some();
            let way_on = match error {
                ModelError::Outdated => Some(button("Update", "", crate::browser::update)),
                _ => can_retry.then(|| button("Try again", "", move || models.load(id.clone()))),
            };
            let is_spared = models.refused.read().is_some();
            let dismiss = is_spared.then(|| button("Dismiss", "quiet", move || models.refused.set(None)));
            Some(
                view! {
                    <div class="problem" role="alert">
                        <p>
                            <strong>{name}" did not load. "</strong>
                            {error.to_string()}
                            {is_spared.then_some(" The model that you had is still running.")}
                        </p>
                        {way_on}
                        {dismiss}
                    </div>
                }
                .into_any(),
            )
        }
        _ => None,
    }
}

/// A class link's `?model=` puts that one first. Otherwise the recommended one is.
fn offered(models: Models) -> Vec<&'static Model> {
    let query = location().search().unwrap_or_default();
    let is_named = |model: &Model| query.split(['?', '&']).any(|pair| pair.strip_prefix("model=") == Some(&model.id));
    let mut offered = models.available();
    offered.sort_by_key(|model| (!is_named(model), !models.is_recommended(model)));
    offered
}

fn advice(models: Models, model: &Model) -> String {
    format!("{}{}", if models.is_recommended(model) { "Recommended. " } else { "" }, model.advice)
}

fn whole_size(model: &Model) -> String {
    megabytes(model.bytes + helper_bytes(Some(model)))
}

/// The models to choose from, or the progress of the one that was chosen.
#[component]
pub fn Offers() -> impl IntoView {
    let models = Models::get();
    let offer = move |(index, model): (usize, &'static Model)| {
        let is_kept = move || models.shelf.models.get(&model.id.as_str().into()).is_some_and(|saved| saved.is_complete);
        view! {
            <button
                class="offer"
                class:primary=index == 0
                title=model.advice.as_str()
                data-load=model.id.as_str()
                on:click=move |_| models.load(model.id.as_str().into())
            >
                <strong>
                    "Load "{model.name.as_str()}" · "{whole_size(model)}
                    {move || is_kept().then_some(", already here")}
                </strong>
                <span>{move || advice(models, model)}</span>
            </button>
        }
    };
    view! {
        <ModelStatus />
        <Show when=move || *models.state.read() != State::Loading>
            <p class="muted lead">"To run it live:"</p>
            <div class="offers">{untrack(|| offered(models)).into_iter().enumerate().map(offer).collect_view()}</div>
            <p class="muted terms">
                "Downloaded once and kept in this browser. The sizes include helpers that find your facts and watch your limits."
            </p>
        </Show>
    }
}

/// For something that was asked for, and waits for a model.
#[component]
pub fn DownloadOffer(#[prop(into)] on_cancel: Callback<()>) -> impl IntoView {
    let models = Models::get();
    let offer = move |(index, model): (usize, &'static Model)| {
        let is_kept = models.shelf.models.get(&model.id.as_str().into()).is_some_and(|saved| saved.is_complete);
        let label = match is_kept {
            true => format!("Start {}", model.name),
            false => format!("Download {} · {}", model.name, whole_size(model)),
        };
        view! {
            <button class="offer" class:primary=index == 0 on:click=move |_| models.load(model.id.as_str().into())>
                <strong>{label}</strong>
                <span>{move || advice(models, model)}</span>
            </button>
        }
    };
    view! {
        <div class="download actions" role="status">
            <p class="grow">"This needs the live model. It downloads once, and then answers."</p>
            {move || offered(models).into_iter().enumerate().map(offer).collect_view()}
            {button("Not now", "quiet", move || on_cancel.run(()))}
        </div>
    }
}

/// Shows its children once a model is running. Until then it offers one, and a recording while `has_recording`.
#[component]
pub fn NeedsModel(
    #[prop(optional, into)] has_recording: Signal<bool>,
    #[prop(optional, into)] on_play: Option<Callback<()>>,
    children: ChildrenFn,
) -> impl IntoView {
    let models = Models::get();
    let is_ready = Memo::new(move |_| models.is_ready());
    move || {
        if is_ready.get() {
            children()
        } else {
            view! {
                <div class="welcome">
                    <Show when=move || {
                        has_recording.get()
                    }>
                        {button(
                            "Play the recording",
                            "primary play",
                            move || on_play.iter().for_each(|play| play.run(())),
                        )}
                    </Show>
                    <Offers />
                </div>
            }
            .into_any()
        }
    }
}

/// Shows while the profile has facts that the English helpers cannot read.
#[component]
pub fn LanguageOffer() -> impl IntoView {
    let (workspace, models) = (Workspace::get(), Models::get());
    let is_needed = Memo::new(move |_| needs_multilingual(&workspace.profile.read()));
    let offer = move || {
        match models.is_multilingual() {
        true => view! {
            <span class="grow">
                "Some facts are not in English. They are looked up, but the guard does not know their limits."
            </span>
        }.into_any(),
        false => view! {
            <span class="grow">
                "Some facts are not in English, so the wrong ones may be looked up, and the guard does not know their limits."
            </span>
            <button on:click=move |_| {
                models.set_multilingual(true)
            }>"Add other languages · "{megabytes(CATALOGUE.multilingual.bytes)}</button>
        }.into_any(),
    }
    };
    view! {
        <Show when=move || is_needed.get()>
            <p class="suggestion" data-language-offer>
                {offer}
            </p>
        </Show>
    }
}
