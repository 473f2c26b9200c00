//! A lesson as a link or a file: what goes, and the page that a link opens.

use std::sync::Arc;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::loose::Loose;
use twofold_core::base::text::file_stem;
use twofold_core::formats::link::LinkError;
use twofold_core::lesson::{Lesson, Step};

use super::Classroom;
use super::notebook::Notebook;
use super::shelf::{self, Shelved};
use crate::links::{facts, invitation, link_view, profile_row};
use crate::route::Route;
use crate::widgets::Dialog;
use crate::widgets::fields::{button, paragraph, row};
use crate::workspace::Workspace;

pub const GUEST_WARNING: &str = "You are a guest, so nothing is stored. Hand in before you reload or close the page.";

/// A built-in lesson goes by its id, which keeps its QR code small.
pub fn route_to(lesson: &Lesson, step: usize) -> Result<Route, LinkError> {
    match lesson.built_in() {
        Some(built_in) => Ok(Route::Lesson(built_in.id.clone(), step)),
        None => lesson.to_link().map(|packed| Route::SharedLesson(packed, step)),
    }
}

/// All that a lesson carries, with every fact of its profiles.
fn contents(lesson: &Lesson) -> AnyView {
    let step = |(step, number): (&Step, usize)| match &step.compare {
        Some(question) if !question.message.is_empty() => format!("{number}. {} “{}”", step.title, question.message),
        _ => format!("{number}. {}", step.title),
    };
    let list = |names: Vec<String>| names.join("\n");
    let rows = [
        ("Lesson", lesson.title.clone()),
        ("About", lesson.summary.clone()),
        ("Steps", list(lesson.steps.iter().zip(1..).map(step).collect())),
        (
            "Characters",
            list(lesson.characters.iter().map(|own| format!("{} {}", own.avatar, own.name).trim().into()).collect()),
        ),
        ("Scenarios", list(lesson.scenarios.iter().map(|own| own.file["title"].text().into()).collect())),
    ];
    let none = lesson.profiles.is_empty().then(|| ("Profile", "Only Twofold's examples, as they ship.".into()));
    facts(rows.into_iter().chain(lesson.profiles.iter().map(profile_row)).chain(none).collect())
}

pub fn lesson_link(lesson: &Lesson, step: usize) -> AnyView {
    match route_to(lesson, step) {
        // It can still go as a file, so the teacher must see what that holds.
        Err(error) => row("form", vec![contents(lesson), paragraph("problem", &error.to_string())]),
        route => link_view(route, contents(lesson)),
    }
}

#[component]
pub fn ShareDialog(lesson: Arc<Lesson>, #[prop(into)] on_close: Callback<()>) -> impl IntoView {
    let (storage, link) = (Workspace::get().storage, lesson_link(&lesson, 0));
    let save = move || {
        crate::files::save(storage, &format!("{}.lesson.json", file_stem(&lesson.title)), lesson.write().as_bytes())
    };
    let file = row(
        "actions",
        vec![button("Save as a file", "", save), paragraph("muted grow", "The link and the file hold the same.")],
    );
    view! {
        <Dialog title="Share the lesson" on_close>
            {link}
            {file}
        </Dialog>
    }
}

fn invite(
    found: Result<Arc<Lesson>, String>,
    step: usize,
    shelve: impl Fn(&Lesson) -> Shelved + Clone + 'static,
) -> AnyView {
    let (workspace, classroom) = (Workspace::get(), Classroom::get());
    let content = found.map(|lesson| {
        let (notebook, step) = (untrack(|| Notebook::of(workspace, &lesson)), step.min(lesson.steps.len() - 1));
        let keeping = if notebook.is_guests() { GUEST_WARNING } else { "Your answers stay on this device until you hand them in." };
        let mut content = vec![contents(&lesson), paragraph("muted", &format!("Your own profiles stay out of it. {keeping}"))];
        let join = move || classroom.go_to(shelve(&lesson), step);
        if let Some(name) = untrack(|| notebook.look(workspace, |work| work.is_begun().then(|| work.name.clone()))).flatten() {
            let whose = if name.is_empty() { String::new() } else { format!(", by {name}") };
            let join = join.clone();
            let afresh = button("Not mine: start afresh", "", move || {
                notebook.delete(workspace);
                join();
            });
            let note = format!("This browser has answers to this lesson{whose}. Joining goes on with them, and starting afresh deletes them.");
            content.push(row("note actions", vec![paragraph("grow", &note), afresh]));
        }
        (content, button("Join the lesson", "primary", join))
    });
    invitation("A lesson was shared with you", content)
}

/// The route of a step of a lesson that this browser has.
#[component]
pub fn LessonLink(id: Id, step: usize) -> impl IntoView {
    let workspace = Workspace::get();
    let found = untrack(|| shelf::open(workspace, &id)).map(|shelved| shelved.lesson);
    invite(found, step, move |lesson| Shelved { id: id.clone(), lesson: Arc::new(lesson.clone()) })
}

#[component]
pub fn SharedLesson(packed: String, step: usize) -> impl IntoView {
    let workspace = Workspace::get();
    let found = Lesson::of_link(&packed).map(Arc::new).map_err(|error| error.to_string());
    invite(found, step, move |lesson| shelf::keep(workspace, lesson.clone()))
}
