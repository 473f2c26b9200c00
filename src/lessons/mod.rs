//! The lessons, the teacher's guide, and presenter mode.

mod bar;
mod classroom;

use leptos::prelude::*;
use twofold_core::lesson::{LESSONS, Lesson};

pub use bar::LessonBar;
pub use classroom::Classroom;

use crate::route::Route;
use crate::widgets::fields::button;
use crate::widgets::markdown;

#[component]
pub fn Lessons() -> impl IntoView {
    let classroom = Classroom::get();
    let card = move |(lesson, number): (&'static Lesson, usize)| {
        view! {
            <li class="card form lesson">
                <h3>{format!("{number}. {}", lesson.title)}</h3>
                <p>{lesson.summary.as_str()}</p>
                <p class="actions">
                    <span class="muted grow">{lesson.touches.as_str()}</span>
                    <button aria-label=format!("Start {}", lesson.title) on:click=move |_| classroom.go_to(lesson, 0)>
                        "Start"
                    </button>
                </p>
            </li>
        }
    };
    view! {
        <main class="view">
            <header>
                <div>
                    <h2>"Lessons"</h2>
                    <p class="muted">
                        "About five minutes each, with the live model and an example profile that saves nothing."
                    </p>
                </div>
                <div class="actions">
                    <a class="button" href=Route::Guide.href()>
                        "Teacher's guide"
                    </a>
                    {button("Presenter mode", "", move || classroom.present(true))}
                </div>
            </header>
            <ul class="cards">{LESSONS.iter().zip(1..).map(card).collect_view()}</ul>
        </main>
    }
}

#[component]
pub fn Guide() -> impl IntoView {
    let text =
        include_str!("../../docs/teaching.md").split_once('\n').map_or("", |(_title, text)| text).replace("\r\n", "\n");
    // A reply keeps its line breaks, but this text was wrapped for an editor.
    let text = text
        .split("\n\n")
        .map(|block| block.replace('\n', " ").replace(" - ", "\n- "))
        .collect::<Vec<_>>()
        .join("\n\n");
    view! {
        <main class="view narrow guide">
            <header>
                <h2>"Teacher's guide"</h2>
                {button("Print", "", || _ = window().print())}
            </header>
            <div class="card text">{markdown(&text)}</div>
        </main>
    }
}

/// The route of a lesson's step, which a pupil's link opens.
#[component]
pub fn LessonLink(id: twofold_core::Id, step: usize) -> impl IntoView {
    let classroom = Classroom::get();
    let content = twofold_core::lesson::find(&id).map(|lesson| {
        let preview = crate::links::facts(vec![("Lesson", lesson.title.clone()), ("About", lesson.summary.clone())]);
        (vec![preview], button("Join the lesson", "primary", move || classroom.go_to(lesson, step)))
    });
    crate::links::invitation("A lesson was shared with you", content.ok_or("This Twofold has no such lesson.".into()))
}
