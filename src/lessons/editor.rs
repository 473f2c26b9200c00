//! A lesson's file as a form. Every change is stored at once, since its author moves between views while writing.

use leptos::prelude::*;
use serde_json::{Value, json};
use twofold_core::Id;
use twofold_core::base::loose::Loose;
use twofold_core::base::merge::three_way;
use twofold_core::base::record::Stored;

use super::sharing::ShareDialog;
use super::shelf::{self, Shelved};
use super::{Author, Classroom, step_form};
use crate::links::missing;
use crate::route::Route;
use crate::widgets::Problem;
use crate::widgets::fields::{button, fold, live, paragraph, row};
use crate::widgets::json_form::Place;
use crate::workspace::Workspace;

type Opened = Memo<Result<Shelved, String>>;

#[component]
pub fn LessonEditor(id: Id) -> impl IntoView {
    let (workspace, id) = (Workspace::get(), StoredValue::new(id));
    let stored = Memo::new(move |_| {
        workspace.lessons.get(&id.read_value()).filter(|own| workspace.maker().may_change(own)).map(|own| own.file)
    });
    let is_there = Memo::new(move |_| stored.read().is_some());
    move || if is_there.get() { untrack(|| editor(id.get_value(), stored)) } else { missing("lesson", Route::Lessons) }
}

/// A signal that writes each change to the stored file, and follows what others write there.
fn synchronized(workspace: Workspace, id: Id, stored: Memo<Option<Value>>) -> RwSignal<Value> {
    let draft = RwSignal::new(stored.get().unwrap_or_default());
    let agreed = StoredValue::new(draft.get());
    Effect::new(move || match (draft.get(), stored.get(), agreed.get_value()) {
        (own, Some(_), base) if own != base => {
            agreed.set_value(own.clone());
            if let Some(saved) = untrack(|| workspace.lessons.get(&id)) {
                workspace.lessons.change(&saved, move |saved| saved.file = three_way(&base, &own, &saved.file).value);
            }
        }
        (_, Some(theirs), base) if theirs != base => {
            agreed.set_value(theirs.clone());
            draft.set(theirs);
        }
        _ => {}
    });
    draft
}

fn editor(id: Id, stored: Memo<Option<Value>>) -> AnyView {
    let (workspace, author, shows_share) = (Workspace::get(), Author::get(), RwSignal::new(false));
    author.write(Some(id.clone()));
    let (file, id) = (Place::of(synchronized(workspace, id.clone(), stored)), StoredValue::new(id));
    let opened = Memo::new(move |_| shelf::open(workspace, &id.read_value()));
    let (steps, listed) = (file.at("steps"), file.at("steps"));
    let ids = Memo::new(move |_| {
        listed.with(|steps| steps.items().iter().map(|step| step["id"].text().to_owned()).collect::<Vec<_>>())
    });
    let about = vec![
        row(
            "pair",
            vec![
                file.at("title").text("Title", "", 1),
                file.at("touches").text("Subjects", "Such as “History, ethics”.", 1),
            ],
        ),
        file.at("summary").text("Summary", "", 2),
    ];
    let listed = steps.clone();
    let list = live(move || match ids.get() {
        ids if ids.is_empty() => {
            vec![paragraph("note", "No steps yet. Add one here, or set up any view as you want it and take that.")]
        }
        ids => ids
            .iter()
            .enumerate()
            .map(|(index, id)| untrack(|| step(&listed, index, ids.len(), id.clone(), opened)))
            .collect(),
    });
    let add = move || {
        insert(
            &steps,
            author,
            usize::MAX,
            untrack(|| steps.with(|all| step_form::blank(all.items().last().unwrap_or(&Value::Null)))),
        )
    };
    let state = move || match workspace.lessons.get(&id.read_value()) {
        Some(saved) if !saved.is_kept() => "A guest's lesson is not stored. Share it as a file to keep it.",
        _ if workspace.lessons.is_written(&id.read_value()) => "Saved",
        _ => "Not saved yet",
    };
    let done = move || {
        author.write(None);
        Route::Lessons.open();
    };
    let is_unready = move || opened.read().is_err();
    view! {
        <main class="view narrow lesson-editor">
            <header>
                <h2>
                    <a href=Route::Lessons.href()>"Lessons"</a>
                    " › Edit"
                </h2>
                <span class="muted">{state}</span>
            </header>
            {fold("About", true, about)}
            {list}
            <div class="actions">
                {button("Add a step", "", add)} {button("Take a step from another view", "", || Route::Compare.open())}
            </div>
            <div class="controls form">
                <Problem text=Signal::derive(move || opened.get().err().filter(|_| !ids.read().is_empty())) />
                <div class="actions">
                    {button("Done", "primary", done)}
                    <button disabled=is_unready on:click=move |_| shows_share.set(true)>
                        "Share"
                    </button> <button disabled=is_unready on:click=move |_| Route::Handout(id.get_value()).open()>
                        "Handout"
                    </button>
                </div>
            </div>
            {move || {
                let Shelved { lesson, .. } = shows_share.get().then(|| opened.get().ok())??;
                Some(view! { <ShareDialog lesson on_close=move || shows_share.set(false) /> })
            }}
        </main>
    }
    .into_any()
}

/// Gives `step` an id of its own, and opens its form.
fn insert(steps: &Place, author: Author, index: usize, mut step: Value) {
    step["id"] = json!(Id::random());
    author.open_step.set(step["id"].text().into());
    steps.change_list(|steps| steps.insert(index.min(steps.len()), step));
    request_animation_frame(|| crate::browser::focus(".step-form input"));
}

fn step(steps: &Place, index: usize, count: usize, id: String, opened: Opened) -> AnyView {
    let (workspace, author, classroom) = (Workspace::get(), Author::get(), Classroom::get());
    let (own, steps, id, number) = (
        StoredValue::new(steps.at(&index.to_string())),
        StoredValue::new(steps.clone()),
        StoredValue::new(id),
        index + 1,
    );
    let is_open = Memo::new(move |_| *author.open_step.read() == *id.read_value());
    let shift = move |label: &'static str, sign: &'static str, to: usize| {
        let press = move |_| {
            steps.get_value().change_list(|steps| steps.swap(index, to));
            request_animation_frame(move || {
                crate::browser::focus(&format!("[aria-label='Move step {} {label}']", to + 1))
            });
        };
        let is_past_the_end = to >= count;
        view! {
            <button
                class="quiet"
                aria-label=format!("Move step {number} {label}")
                disabled=is_past_the_end
                on:click=press
            >
                {sign}
            </button>
        }
    };
    let copy = move |_| insert(&steps.get_value(), author, index + 1, untrack(|| own.read_value().get()));
    let remove = move |_| {
        let (steps, mut removed) = (steps.get_value(), Value::Null);
        steps.change_list(|steps| removed = steps.remove(index));
        workspace.undos.offer_in_view(&format!("Removed step {number}"), move || {
            steps.change_list(|steps| steps.insert(index.min(steps.len()), removed))
        });
    };
    let preview = move |_| opened.get().into_iter().for_each(|shelved| classroom.go_to(shelved, index));
    view! {
        <section class="card form">
            <div class="actions">
                <button
                    class="link grow step-title"
                    aria-expanded=move || is_open.get().to_string()
                    on:click=move |_| author.open_step.set(if is_open.get() { String::new() } else { id.get_value() })
                >
                    {move || own.read_value().with(|step| format!("{number}. {}", step["title"].text()))}
                </button>
                <div class="tools">
                    {shift("up", "↑", index.wrapping_sub(1))} {shift("down", "↓", index + 1)}
                    <button
                        class="quiet"
                        aria-label=format!("Preview step {number}")
                        disabled=move || opened.read().is_err()
                        on:click=preview
                    >
                        "Preview"
                    </button> <button class="quiet" aria-label=format!("Copy step {number}") on:click=copy>
                        "Copy"
                    </button> <button class="quiet" aria-label=format!("Remove step {number}") on:click=remove>
                        "Remove"
                    </button>
                </div>
            </div>
            <Show when=move || is_open.get()>{untrack(|| step_form::form(&own.get_value()))}</Show>
        </section>
    }
    .into_any()
}
