//! The lessons to choose from: the user's own and those that were sent, and then the built-in ones.

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::Id;
use twofold_core::domain::library::numbered;
use twofold_core::lesson::{LESSONS, SavedLesson};

use super::hand_in::HandInDialog;
use super::notebook::Notebook;
use super::sharing::ShareDialog;
use super::shelf::{self, Shelved};
use super::{Classroom, Inbox};
use crate::browser::{date, now};
use crate::route::Route;
use crate::widgets::FilePicker;
use crate::widgets::fields::{button, live, paragraph, row};
use crate::workspace::Workspace;

#[component]
pub fn Lessons() -> impl IntoView {
    let (workspace, classroom, inbox) = (Workspace::get(), Classroom::get(), Inbox::get());
    let own = Memo::new(move |_| {
        let stored = workspace.lessons.items.read();
        let mut own: Vec<_> = stored.iter().collect();
        own.sort_by_cached_key(|own| (own.title().to_lowercase(), own.added, own.id.clone()));
        own.iter().map(|own| own.id.clone()).zip(numbered(own.iter().map(|own| own.title()))).collect::<Vec<_>>()
    });
    let built_in = LESSONS
        .iter()
        .zip(1..)
        .map(|(lesson, number)| card(lesson.id.clone(), format!("{number}. "), lesson.title.clone()));
    let pick =
        UnsyncCallback::new(move |files| spawn_local(async move { drop(inbox.take(files, Route::Lessons).await) }));
    on_cleanup(move || inbox.news.set(Vec::new()));
    let news = live(move || {
        inbox
            .news
            .read()
            .iter()
            .map(|news| {
                paragraph(if news.is_ok() { "note" } else { "problem" }, news.as_ref().unwrap_or_else(|cause| cause))
            })
            .collect()
    });
    view! {
        <main class="view">
            <header>
                <div>
                    <h2>"Lessons"</h2>
                    <p class="muted">
                        "Predict, try and discuss, with invented people. Your answers stay on this device."
                    </p>
                </div>
                <div class="actions">
                    <a class="button" href=Route::Guide.href()>
                        "Teacher's guide"
                    </a>
                    {button("Presenter mode", "", move || classroom.present(true))}
                    <a class="button" href=Route::Answers(None).href()>
                        "Class's answers"
                    </a>
                    <FilePicker label="Open a lesson…" accept=".json" multiple=true on_pick=pick />
                    {button(
                        "New lesson",
                        "primary",
                        move || shelf::edit(workspace, SavedLesson::blank(&workspace.maker(), now())),
                    )}
                </div>
            </header>
            <div class="form" role="status">
                {news}
            </div>
            <ul class="cards">
                <For each=move || own.get() key=Clone::clone children=|(id, title)| card(id, String::new(), title) />
                {built_in.collect_view()}
            </ul>
        </main>
    }
}

/// Which of several editions it is, and where answers are that do not show.
fn remark(workspace: Workspace, Shelved { id, lesson }: &Shelved) -> String {
    let stored = workspace.lessons.items.read();
    let editions: Vec<_> = stored.iter().filter(|own| own.lesson_id() == lesson.id).collect();
    let edition = editions.iter().find(|own| own.id == *id && editions.len() > 1).map(|own| {
        let age = if editions.iter().all(|other| other.added <= own.added) { "The latest" } else { "An earlier" };
        format!("{age} edition, added on {}. All share your answers. ", date(own.added))
    });
    let others = Some(Notebook::of(workspace, lesson).others(workspace)).filter(|others| !others.is_empty());
    let others = others.map(|others| format!("There are answers under another profile: {}.", others.join(", ")));
    edition.into_iter().chain(others).collect()
}

fn card(id: Id, number: String, title: String) -> AnyView {
    let (workspace, classroom, id, title) =
        (Workspace::get(), Classroom::get(), StoredValue::new(id), StoredValue::new(title));
    let opened = Memo::new(move |_| shelf::open(workspace, &id.read_value()));
    let lesson = move || opened.get().ok().map(|shelved| shelved.lesson);
    let reached = Memo::new(move |_| {
        lesson().and_then(|lesson| Notebook::of(workspace, &lesson).look(workspace, |work| work.reached(&lesson))?)
    });
    let (shows_hand_in, shows_share) = (RwSignal::new(false), RwSignal::new(false));
    // Every card has the same buttons, so each names its lesson for a screen reader.
    let action = move |label: &'static str, class: &'static str, press: Box<dyn Fn()>| {
        view! {
            <button class=class aria-label=format!("{label} {}", title.read_value()) on:click=move |_| press()>
                {label}
            </button>
        }
        .into_any()
    };
    let body = live(move || {
        let shelved = match opened.get() {
            Ok(shelved) => shelved,
            Err(cause) => return vec![paragraph("note", &format!("It cannot run yet. {cause}")), row("", Vec::new())],
        };
        let go = |index| -> Box<dyn Fn()> {
            let shelved = shelved.clone();
            Box::new(move || classroom.go_to(shelved.clone(), index))
        };
        let Shelved { lesson, .. } = &shelved;
        let steps = format!("{} step{}", lesson.steps.len(), if lesson.steps.len() == 1 { "" } else { "s" });
        let about = [steps.as_str(), &lesson.touches]
            .into_iter()
            .filter(|text| !text.is_empty())
            .collect::<Vec<_>>()
            .join(" · ");
        let begun = reached.get().filter(|_| !classroom.is_presenting()).into_iter().flat_map(|index| {
            [action("Continue", "", go(index)), action("Hand in", "", Box::new(move || shows_hand_in.set(true)))]
        });
        vec![
            row(
                "form",
                vec![
                    paragraph("", &lesson.summary),
                    paragraph("muted", &about),
                    paragraph("remark", &remark(workspace, &shelved)),
                ],
            ),
            row("actions", [action("Start", "", go(0))].into_iter().chain(begun).collect()),
        ]
    });
    let tools = live(move || {
        let (saved, maker, lesson) = (workspace.lessons.get(&id.read_value()), workspace.maker(), lesson());
        let mut tools = Vec::new();
        if let Some(saved) = saved.clone().filter(|saved| maker.may_change(saved)) {
            tools.push(action("Edit", "quiet", Box::new(move || shelf::edit(workspace, saved.clone()))));
        }
        if let Some(lesson) = lesson {
            tools.extend([
                action(
                    "Copy",
                    "quiet",
                    Box::new(move || shelf::edit(workspace, SavedLesson::copy_of(&lesson, &workspace.maker(), now()))),
                ),
                action("Share", "quiet", Box::new(move || shows_share.set(true))),
                action("Handout", "quiet", Box::new(move || Route::Handout(id.get_value()).open())),
            ]);
        }
        tools.push(action("Answers", "quiet", Box::new(move || Route::Answers(Some(id.get_value())).open())));
        let delete = move || {
            let (id, deed) = (id.get_value(), format!("Deleted {}", title.read_value()));
            workspace.undoably(&deed, "", |keeper| keeper.delete_where(|own: &SavedLesson| own.id == id));
        };
        tools
            .extend(saved.filter(|saved| maker.may_delete(saved)).map(|_| action("Delete", "quiet", Box::new(delete))));
        tools
    });
    view! {
        <li class="card form lesson">
            <h3 dir="auto">{number}{title.get_value()}</h3>
            {body}
            <div class="tools">{tools}</div>
            {move || {
                lesson()
                    .filter(|_| shows_hand_in.get())
                    .map(|lesson| view! { <HandInDialog lesson on_close=move || shows_hand_in.set(false) /> })
            }}
            {move || {
                lesson()
                    .filter(|_| shows_share.get())
                    .map(|lesson| view! { <ShareDialog lesson on_close=move || shows_share.set(false) /> })
            }}
        </li>
    }
    .into_any()
}
