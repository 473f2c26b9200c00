//! What runs and what is stored on this device: the models, the engine, and the way to erase it all.

mod advice;
mod backup;
mod engine;
mod restore;
mod space;
mod speed_test;

use leptos::prelude::*;
use twofold_catalogue::CATALOGUE;
use twofold_core::Id;

use crate::browser::megabytes;
use crate::model::{ModelStatus, Models, Stage, State, helper_bytes};
use crate::widgets::fields::{self, Binding};
use crate::widgets::{Confirm, FilePicker};
use crate::workspace::Workspace;
use advice::Advice;
use backup::BackupControls;
use engine::EngineReport;
use space::Space;

/// `is_busy` while the model is writing.
#[component]
pub fn Device(is_busy: Signal<bool>) -> impl IntoView {
    let (workspace, models) = (Workspace::get(), Models::get());
    models.measure_pace();
    let listed = move || {
        let mut catalogue = models.available();
        catalogue.sort_by_key(|model| std::cmp::Reverse(model.bytes));
        let catalogue =
            catalogue.into_iter().map(|model| (Id::from(model.id.as_str()), model.name.clone(), model.bytes));
        let files = models.shelf.models.items.get().into_iter().filter(|saved| saved.manifest.is_none());
        catalogue.chain(files.map(|saved| (saved.id, saved.name, saved.bytes))).collect::<Vec<_>>()
    };
    view! {
        <main class="view narrow">
            <header>
                <div>
                    <h2>"This device"</h2>
                    <p class="muted">"The model runs here, and all that you write stays here."</p>
                </div>
            </header>
            <section class="card form">
                <h3>"Models"</h3>
                <ModelStatus />
                <ul class="rows">
                    <For
                        each=listed
                        key=|(id, ..)| id.clone()
                        children=|(id, name, bytes)| view! { <ModelRow id name bytes /> }
                    />
                </ul>
                <p class="muted">
                    {move || {
                        (models.device().timing.is_none())
                            .then_some("The recommendation is a guess until a model has run here. ")
                    }}
                    "The tests had 120 replies, 60 of them under a limit, with the guard on. They look for words, and miss "
                    "some: read in full, one in four of 360M's replies broke its limit."
                </p>
                <p class="actions">
                    <FilePicker
                        label="Open a GGUF file…"
                        accept=".gguf"
                        on_pick=UnsyncCallback::new(move |mut files: Vec<_>| models.open_file(files.remove(0)))
                    />
                    <span class="muted">"or drop one on this page."</span>
                </p>
                <p class="muted">
                    "Llama, Qwen2, Qwen3, Gemma 3 and SmolLM3 run at full speed, in Q4_K_M, Q8_0 and the other usual types. "
                    "A file of your own is not trained to use your facts, as the models above are."
                </p>
                {fields::check(
                    &format!(
                        "Look up facts and memories in other languages too ({})",
                        megabytes(CATALOGUE.multilingual.bytes),
                    ),
                    Binding::new(move || models.is_multilingual(), move |is_on| models.set_multilingual(is_on)),
                )}
            </section>
            <EngineReport is_busy />
            <section class="card form">
                <h3>"Your data"</h3>
                <p class="muted">"All that you make is stored in this browser, unencrypted, and nowhere else."</p>
                <Space />
                <BackupControls />
                <div class="actions">
                    <Confirm
                        class="danger"
                        label="Erase everything"
                        answer="Erase it all"
                        question="All your characters, profiles, conversations, results, scenarios, settings and models will be gone for good."
                        on_confirm=move || workspace.storage.erase_everything()
                    />
                </div>
            </section>
        </main>
    }
}

#[component]
fn ModelRow(id: Id, name: String, bytes: u64) -> impl IntoView {
    let catalogued = CATALOGUE.chat_model(id.as_str());
    let (models, id) = (Models::get(), StoredValue::new(id));
    let saved = Memo::new(move |_| models.shelf.models.get(&id.read_value()).map(|saved| saved.is_complete));
    let is_in_use = Memo::new(move |_| {
        models.is_chosen(&id.read_value()) && matches!(*models.state.read(), State::Loading | State::Ready { .. })
    });
    let is_loading = Memo::new(move |_| is_in_use.get() && !models.is_ready());
    let status = move || match (saved.get(), models.progress.get()) {
        (_, (Stage::Downloading, done, total)) if is_loading.get() => {
            format!("downloading: {} of {}", megabytes(done), megabytes(total))
        }
        _ if is_loading.get() => "starting".into(),
        _ if is_in_use.get() => "in use".into(),
        (Some(true), _) => "stored in this browser".into(),
        (Some(false), _) => "partly downloaded".into(),
        (None, _) => "not downloaded".into(),
    };
    let helpers = catalogued.map(|model| format!(", and {} of helpers", megabytes(helper_bytes(Some(model)))));
    let question = format!("{name} will be removed from this browser. Your conversations stay.");
    view! {
        <li data-listed=id.read_value().to_string()>
            <span class="grow">
                <strong>{name}</strong>
                <Show when=move || {
                    catalogued.is_some_and(|model| models.is_recommended(model))
                }>" " <span data-recommended>"Recommended here"</span></Show>
                <br />
                <span class="muted">{megabytes(bytes)}{helpers}" · "{status}</span>
                {catalogued.map(|model| view! { <Advice model /> })}
            </span>
            <Show
                when=move || is_in_use.get()
                fallback=move || {
                    view! {
                        <button data-load=id.read_value().to_string() on:click=move |_| models.load(id.get_value())>
                            {move || if saved.get() == Some(false) { "Resume" } else { "Load" }}
                        </button>
                    }
                }
            >
                <button on:click=move |_| {
                    models.cancel_or_unload()
                }>{move || if is_loading.get() { "Cancel" } else { "Unload" }}</button>
            </Show>
            <Show when=move || saved.get().is_some()>
                <Confirm
                    class="danger"
                    label="Delete"
                    question=question.clone()
                    answer="Delete the model"
                    on_confirm=move || models.delete(id.get_value())
                />
            </Show>
        </li>
    }
}
