//! Shows a student all that their file will hold, and saves it.

use std::sync::Arc;

use leptos::prelude::*;
use twofold_core::lesson::{Answer, Entry, HandIn, Lesson, Outcome, Work};

use super::notebook::Notebook;
use crate::browser::now;
use crate::widgets::fields::{button, live, paragraph, row};
use crate::widgets::{Dialog, Problem, markdown};
use crate::workspace::Workspace;

pub fn outcome_view(Outcome { message, text, source, .. }: &Outcome) -> Vec<AnyView> {
    let reply = view! {
        <div class="text" dir="auto">
            {markdown(text)}
        </div>
    }
    .into_any();
    vec![paragraph("question", message), reply, paragraph("muted", source)]
}

fn entry_view((entry, number): (&Entry, usize)) -> AnyView {
    let answer = |Answer { part, question, text, .. }: &Answer| {
        let answer = if text.is_empty() { paragraph("remark", "Not answered.") } else { paragraph("written", text) };
        row("item", vec![paragraph("question", &format!("{}. {question}", part.title())), answer])
    };
    let outcome =
        |own: &Outcome| row("item", [paragraph("label", &own.title)].into_iter().chain(outcome_view(own)).collect());
    let heading = view! { <h3>{format!("{number}. {}", entry.title)}</h3> }.into_any();
    row(
        "form",
        [heading]
            .into_iter()
            .chain(entry.answers.iter().map(answer))
            .chain(entry.outcomes.iter().map(outcome))
            .collect(),
    )
}

#[component]
pub fn HandInDialog(lesson: Arc<Lesson>, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (workspace, lesson, problem, saved) =
        (Workspace::get(), StoredValue::new(lesson), RwSignal::new(None), RwSignal::new(String::new()));
    let notebook = StoredValue::new(untrack(|| Notebook::of(workspace, &lesson.read_value())));
    let hand_in = move |time| {
        let lesson = lesson.get_value();
        notebook
            .read_value()
            .look(workspace, |work| HandIn::new(work, &lesson, time))
            .unwrap_or_else(|| HandIn::new(&Work::default(), &lesson, time))
    };
    let name = Memo::new(move |_| notebook.read_value().look(workspace, |work| work.name.clone()).unwrap_or_default());
    let steps = Memo::new(move |_| hand_in(0).steps);
    let rename = move |event| {
        let name = event_target_value(&event);
        problem.set(None);
        notebook.read_value().change(workspace, move |work| work.name.clone_from(&name));
    };
    let save = move || {
        let own = hand_in(now());
        match own.write() {
            _ if own.name.is_empty() => {
                problem.set(Some("Give your name, or whatever your teacher knows you by.".into()))
            }
            Ok(text) => {
                crate::files::save(workspace.storage, &own.file_name(), text.as_bytes());
                saved.set(format!("“{}” is on its way to your downloads. Give it to your teacher.", own.file_name()));
            }
            Err(error) => problem.set(Some(format!("{error} Delete a long conversation, and try again."))),
        }
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        save();
    };
    let unanswered =
        move || match steps.read().iter().flat_map(|entry| &entry.answers).filter(|own| own.text.is_empty()).count() {
            0 => String::new(),
            1 => " One question has no answer yet.".into(),
            count => format!(" {count} questions have no answer yet."),
        };
    let forget = move || {
        notebook.read_value().delete(workspace);
        on_close.run(());
    };
    view! {
        <Dialog title="Hand in" on_close>
            <form class="actions renaming" on:submit=submit>
                <label class="field grow">
                    <span>"Your name"</span>
                    <input dir="auto" maxlength=Work::MOST_NAME_CHARACTERS prop:value=name on:input=rename />
                </label>
                <button class="primary">"Save the file"</button>
            </form>
            <Problem text=problem />
            <div role="status">{move || paragraph("note", &saved.read())}</div>
            <p class="muted">
                "The file holds your name, the time and what is below, and nothing of your own profiles. Twofold sends it nowhere."
                {unanswered}
            </p>
            <div class="form contents" tabindex="0" role="group" aria-label="What the file holds">
                {live(move || steps.read().iter().zip(1..).map(entry_view).collect())}
            </div>
            <div class="actions">{button("Delete my answers and start afresh", "quiet", forget)}</div>
        </Dialog>
    }
}
