//! What stands above the view during a lesson or a presentation.

use leptos::ev;
use leptos::prelude::*;
use twofold_core::lesson::Work;
use wasm_bindgen::JsCast;
use web_sys::Element;

use super::Classroom;
use super::hand_in::HandInDialog;
use super::parts::{Parts, TRY};
use super::sharing::{GUEST_WARNING, lesson_link};
use crate::compare::{Chat, message_to_share, setup_to_share};
use crate::links::{facts, link_view, preview};
use crate::route::Route;
use crate::stage::{self, Director};
use crate::widgets::fields::{self, Binding, button, live, paragraph};
use crate::widgets::{Dialog, Menu};
use crate::workspace::Workspace;

/// The link to what the presenter's view shows.
fn view_link(route: &Route) -> AnyView {
    let workspace = Workspace::get();
    match route {
        Route::Compare => {
            let setup = setup_to_share(workspace, message_to_share(workspace, Chat::get()));
            link_view(setup.write().map(Route::Share), preview(&setup, None))
        }
        Route::Scenario(_) => stage::current_link(workspace, Director::get())
            .unwrap_or_else(|| paragraph("problem", "This scenario cannot be shared.")),
        _ => link_view(
            Ok(route.clone()),
            facts(vec![("View", route.href()), ("Profile", "None. Everyone uses their own.".into())]),
        ),
    }
}

/// The link that puts a student where the presenter is.
fn joining(classroom: Classroom, route: Route) -> Vec<AnyView> {
    let Some(place) = classroom.step() else { return vec![view_link(&route)] };
    let (is_view_only, has_own_link) = (RwSignal::new(false), matches!(route, Route::Compare | Route::Scenario(_)));
    let link = live(move || match is_view_only.get() {
        true => vec![untrack(|| view_link(&route))],
        false => vec![lesson_link(place.lesson(), place.index)],
    });
    let choice =
        has_own_link.then(|| fields::check("Only the set-up on screen, without the lesson", Binding::to(is_view_only)));
    [link].into_iter().chain(choice).collect()
}

#[component]
pub fn LessonBar(route: Memo<Route>) -> impl IntoView {
    let (classroom, shows_code, part) = (Classroom::get(), RwSignal::new(false), RwSignal::new(0));
    let (workspace, is_tried, handing_in) = (Workspace::get(), RwSignal::new(false), RwSignal::new(None));
    // A lesson cannot change under its own class.
    Effect::watch(
        move || route.get(),
        move |route, _, _| _ = matches!(route, Route::EditLesson(_)).then(|| classroom.leave()),
        false,
    );
    let attempt = move || {
        is_tried.set(true);
        part.set(TRY);
        classroom.attempt(&route.get_untracked());
    };
    window_event_listener(ev::keydown, move |event| {
        // A remote's keys turn the step wherever the focus is.
        let owners = if event.key().starts_with("Page") { "dialog" } else { "input, textarea, select, dialog, .table" };
        let is_taken = |target: Element| target.closest(owners).is_ok_and(|owner| owner.is_some());
        let is_free = !event.target().and_then(|target| target.dyn_into().ok()).is_some_and(is_taken);
        if !(is_free && untrack(|| classroom.is_presenting()))
            || event.ctrl_key()
            || event.meta_key()
            || event.alt_key()
        {
            return;
        }
        // A presenter's remote sends the page keys.
        match event.key().as_str() {
            "ArrowRight" | "PageDown" => classroom.turn(true),
            "ArrowLeft" | "PageUp" => classroom.turn(false),
            "t" | "T" => attempt(),
            "q" | "Q" => shows_code.set(true),
            _ => return,
        }
        event.prevent_default();
    });
    let place = Memo::new(move |_| classroom.step());
    Effect::watch(move || place.get(), move |_, _, _| is_tried.set(false), false);
    let main_button = move || {
        let place = place.get()?;
        Some(match place.route() == route.get() {
            true => view! {
                <button class:primary=move || !is_tried.get() on:click=move |_| attempt()>
                    "Try it"
                </button>
            }
            .into_any(),
            false => {
                button("Return to this step", "primary", move || classroom.go_to(place.shelved.clone(), place.index))
            }
        })
    };
    let heading = move || {
        Some(match classroom.place.get()? {
            Ok(place) => {
                let (lesson, title) = (place.lesson(), place.step().title.trim());
                let step = format!(
                    "step {} of {}{}{title}",
                    place.index + 1,
                    lesson.steps.len(),
                    if title.is_empty() { "" } else { ": " }
                );
                view! {
                    <h2>
                        <span class="roomy">{format!("{}, ", lesson.title)}</span>
                        {step}
                    </h2>
                }
                .into_any()
            }
            Err(cause) => paragraph("problem", &format!("The lesson cannot go on. {cause}")),
        })
    };
    let is_last = move || place.get().is_some_and(|place| place.is_last());
    let lesson =
        Memo::new(move |_| place.get().filter(|_| !classroom.is_presenting()).map(|place| place.shelved.lesson));
    let next = move |_| {
        let is_begun = place.get().and_then(|place| place.notebook.look(workspace, Work::is_begun)) == Some(true);
        let finished = lesson.get().filter(|_| is_last() && is_begun && !classroom.is_preview());
        classroom.turn(true);
        handing_in.set(finished);
    };
    view! {
        <Show when=move || classroom.class.read().is_some()>
            <section class="lesson-bar" aria-label="Lesson">
                <div class="lead">
                    <div class="heading" aria-live="polite">
                        {heading}
                    </div>
                    <div class="actions">
                        <Show when=move || place.read().is_some()>
                            <button
                                disabled=move || place.get().is_some_and(|place| place.index == 0)
                                on:click=move |_| classroom.turn(false)
                            >
                                "Back"
                            </button>
                            {main_button}
                            <button class:primary=is_tried on:click=next>
                                {move || if is_last() { "Finish" } else { "Next step" }}
                            </button>
                        </Show>
                        <Menu label="More">
                            <Show when=move || {
                                lesson.read().is_some()
                            }>{button("Hand in", "", move || handing_in.set(lesson.get()))}</Show>
                            <Show when=move || classroom.is_presenting()>
                                <span class="muted keys">"Keys: ← → step, T try, Q code"</span>
                            </Show>
                            {button("QR code", "quiet", move || shows_code.set(true))}
                            <button class="quiet" on:click=move |_| classroom.present(!classroom.is_presenting())>
                                {move || if classroom.is_presenting() { "Stop presenting" } else { "Present" }}
                            </button>
                            <Show when=move || classroom.place.read().is_some()>
                                <button class="quiet" on:click=move |_| classroom.end_lesson()>
                                    {move || {
                                        if classroom.is_preview() { "Back to the editor" } else { "Leave the lesson" }
                                    }}
                                </button>
                            </Show>
                        </Menu>
                    </div>
                </div>
                {move || place.get().map(|place| view! { <Parts place shown=part /> })}
                <Show when=move || place.get().is_some_and(|place| place.notebook.is_guests())>
                    <small>{GUEST_WARNING}</small>
                </Show>
            </section>
        </Show>
        {move || {
            handing_in.get().map(|lesson| view! { <HandInDialog lesson on_close=move || handing_in.set(None) /> })
        }}
        <Show when=move || shows_code.get()>
            <Dialog title="Join in" on_close=move || shows_code.set(false)>
                {untrack(|| joining(classroom, route.get()))}
            </Dialog>
        </Show>
    }
}
