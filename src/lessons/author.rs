//! The lesson that this tab is writing, and the bar that adds what another view shows to it as a step.

use leptos::prelude::*;
use serde_json::{Value, json};
use twofold_core::Id;
use twofold_core::base::loose::{Loose, over};
use twofold_core::base::text::shorten;
use twofold_core::domain::profile::Invented;
use twofold_core::keeping::adopt_scenario;
use twofold_core::lesson::{LessonError, SavedLesson, step_of_compare};

use super::{shelf, step_form};
use crate::compare::{Chat, latest_message, message_to_share, setup_to_share};
use crate::lab::Lab;
use crate::route::{Route, Tab};
use crate::stage::{self, Director};
use crate::storage::tab;
use crate::widgets::fields::{button, paragraph};
use crate::workspace::Workspace;

const WRITING: &str = "writing";

#[derive(Clone, Copy)]
pub struct Author {
    workspace: Workspace,
    lesson: RwSignal<Option<Id>>,
    /// The id of the step whose form is open.
    pub open_step: RwSignal<String>,
}

impl Author {
    pub fn new(workspace: Workspace) -> Self {
        let lesson = RwSignal::new(tab::read(WRITING).pop().map(|(_, id)| Id::from(id.as_str())));
        Effect::new(move || tab::write(WRITING, lesson.read().as_ref().map(Id::as_str)));
        Self { workspace, lesson, open_step: RwSignal::default() }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn lesson(self) -> Option<Id> {
        self.lesson.get()
    }

    pub fn write(self, lesson: Option<Id>) {
        self.lesson.set(lesson);
    }

    fn saved(self) -> Option<SavedLesson> {
        drop(self.workspace.own_profile.read());
        self.workspace.lessons.get(&self.lesson()?).filter(|saved| self.workspace.maker().may_change(saved))
    }
}

/// The step that sets up what `route` shows, and what of that had to stay behind.
fn on_screen(
    route: &Route,
    workspace: Workspace,
    chat: Chat,
    lab: Lab,
    director: Director,
) -> Option<(Value, &'static str)> {
    let is_invented = Invented::of(&workspace.profile.read()).is_some();
    let (mut step, uses_profile) = match route {
        Route::Compare => {
            // What is typed under a real person's profile may be about them.
            let message = if is_invented { latest_message(workspace, chat) } else { message_to_share(workspace, chat) };
            let setup = setup_to_share(workspace, message);
            let compare = step_of_compare(&setup.character.id, &setup.message, &setup.options);
            (json!({ "title": setup.character.name, "compare": compare }), true)
        }
        Route::Lab(instrument) => {
            let trial = json!({ "instrument": instrument.id(), "setup": lab.experiment(*instrument).setup });
            (json!({ "title": instrument.title(), "lab": trial }), false)
        }
        Route::Scenario(_) => {
            let file = stage::current(workspace, director)?.file;
            let (title, id) = (shorten(file["title"].text(), 80), adopt_scenario(&workspace, &workspace.maker(), file));
            (json!({ "title": title, "stage": id }), director.run.read().scenario.uses_profile())
        }
        Route::Character(Some(id)) => {
            let title = shorten(&workspace.find_character(id)?.name, 80);
            (json!({ "title": title, "studio": id }), false)
        }
        Route::Profile(Tab::Rank) => (json!({ "title": "Rank a list", "profile": "rank" }), true),
        Route::Profile(_) => (json!({ "title": "The profile", "profile": "facts" }), true),
        _ => return None,
    };
    step["try"] = json!(step_form::usual_try(&step));
    step["id"] = json!(Id::random());
    step["as"] = json!((uses_profile && is_invented).then(|| workspace.profile_id.get()));
    let remark = match workspace.profile.read().is_example {
        _ if !uses_profile => "",
        true => " The example goes as it ships, without your changes.",
        false if is_invented => "",
        false => {
            " This profile is not marked as invented, so it stays behind, and so does a message that may be about you."
        }
    };
    Some((step, remark))
}

#[component]
pub fn AuthorBar(route: Memo<Route>) -> impl IntoView {
    let (author, workspace, chat, lab, director) =
        (Author::get(), Workspace::get(), Chat::get(), Lab::get(), Director::get());
    let title = Memo::new(move |_| {
        let is_among_lessons = route.read().href().starts_with("#/lesson");
        author
            .saved()
            .filter(|_| !is_among_lessons && !workspace.is_in_class())
            .map(|saved| shorten(saved.file["title"].text(), 60))
    });
    let can_add = move || {
        matches!(
            *route.read(),
            Route::Compare | Route::Lab(_) | Route::Scenario(_) | Route::Character(Some(_)) | Route::Profile(_)
        )
    };
    let news = RwSignal::new(String::new());
    Effect::watch(move || route.get(), move |_, _, _| news.set(String::new()), false);
    let add = move |_| {
        let Some((saved, (step, remark))) = author.saved().zip(on_screen(&route.get(), workspace, chat, lab, director))
        else {
            return news.set("There is nothing here to make a step of.".into());
        };
        // One step that cannot run would stop the whole lesson from being shared.
        if let Err(LessonError::Step { cause, .. }) =
            shelf::open_file(workspace, &over(saved.file.clone(), &json!({ "steps": [step] })))
        {
            return news.set(format!("It was not added: {cause}"));
        }
        author.open_step.set(step["id"].text().into());
        workspace.lessons.change(&saved, move |own| {
            own.file["steps"].as_array_mut().into_iter().for_each(|steps| steps.push(step.clone()))
        });
        news.set(format!("Added as step {}.{remark}", saved.file["steps"].items().len() + 1));
    };
    view! {
        <Show when=move || title.read().is_some()>
            <section class="author-bar actions" aria-label="The lesson that you are writing">
                <div class="grow">
                    <p dir="auto">"Writing "<strong>{title}</strong></p>
                    <div role="status">{move || paragraph("muted", &news.read())}</div>
                </div>
                <button class="primary" disabled=move || !can_add() on:click=add>
                    "Add what is on screen as a step"
                </button>
                {button(
                    "Back to the editor",
                    "",
                    move || author.lesson().into_iter().for_each(|id| Route::EditLesson(id).open()),
                )}
                {button("Stop writing", "quiet", move || author.write(None))}
            </section>
        </Show>
    }
}
