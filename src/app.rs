//! The frame around every view.

use leptos::prelude::*;
use twofold_core::lab::Instrument;
use twofold_interface::placement::Placement;

use crate::characters::{Characters, Library, Studio};
use crate::compare::{Chat, Compare, SharedSetup};
use crate::device::Device;
use crate::drafts::Drafts;
use crate::lab::{Lab, LabView, SharedWorkbench, Workbench, WorkbenchView};
use crate::lessons::{
    Answers, Author, AuthorBar, Classroom, Guide, Handout, Inbox, LessonBar, LessonEditor, LessonLink, Lessons,
    SharedLesson,
};
use crate::model::{Models, State};
use crate::notices::Notices;
use crate::profile::{Learner, ProfileView};
use crate::route::{Route, Tab};
use crate::stage::{Director, Performance, ScenarioEditor, Scenarios, SharedScenarioView};
use crate::storage::{Contents, Database, Storage, StorageError};
use crate::undo::UndoBar;
use crate::workspace::Workspace;

#[component]
pub fn App(opened: Result<(Database, Contents), StorageError>, worker_url: String) -> impl IntoView {
    let (database, contents) =
        opened.map_or_else(|error| (Err(error), Vec::new()), |(database, contents)| (Ok(database), contents));
    let route = Route::follow();
    let workspace = Workspace::new(Storage::new(database), &contents, route);
    let models = Models::new(workspace, &contents, worker_url);
    provide_context(workspace);
    provide_context(models);
    let (learner, drafts, library) = (Learner::new(workspace), Drafts::new(workspace), Library::new(workspace));
    provide_context(workspace.undos);
    provide_context(learner);
    provide_context(drafts);
    // The model's work goes on while another view shows.
    let chat = Chat::new(workspace, models, learner, drafts);
    let (lab, director) = (Lab::new(workspace, models), Director::new(workspace, models, drafts));
    let workbench = Workbench::new(workspace, models);
    provide_context(workbench);
    provide_context(chat);
    provide_context(lab);
    provide_context(director);
    provide_context(library);
    let (author, inbox) = (Author::new(workspace), Inbox::new(workspace));
    provide_context(author);
    provide_context(inbox);
    provide_context(Classroom::new(workspace, drafts, chat, lab, director, author));
    crate::intake::listen(workspace, models, library, inbox, route);
    let is_busy = Signal::derive(move || {
        chat.sending.read().is_some()
            || lab.task.is_running()
            || director.task.is_running()
            || workbench.task.is_running()
    });
    // A new view starts at its top, and a keyboard or screen reader that has lost its place starts there too.
    Effect::watch(move || route.get(), |_, _, _| request_animation_frame(crate::browser::enter_view), false);

    let link = move |target: Route, text: &'static str| {
        let href = target.href();
        let section = href.split('/').nth(1).unwrap_or_default().to_owned();
        let is_current = move || route.read().href().split('/').nth(1) == Some(&section);
        view! {
            <a href=href aria-current=move || is_current().then_some("page")>
                {text}
            </a>
        }
    };
    let model = move || match (models.state.get(), models.chosen.get()) {
        (State::Ready { info, build }, Some(chosen)) => {
            let engine = match build.threads {
                _ if info.stock_reason.is_some() => "slower engine".into(),
                _ if models.placing.placement.read().as_ref().is_some_and(Placement::is_on_gpu) => "GPU".into(),
                1 => "1 thread".into(),
                threads => format!("{threads} threads"),
            };
            format!("{} · on this device · {engine}", chosen.name)
        }
        (State::Loading, Some(chosen)) => format!("Loading {}…", chosen.name),
        _ => "No model loaded".into(),
    };
    // Nothing that was typed or found under one profile stays on show under the next. Two views see to that
    // themselves, since they hold the picker, which must keep the focus.
    let showing = Memo::new(move |_| {
        let has_picker = matches!(*route.read(), Route::Compare | Route::Profile(_));
        (route.get(), (!has_picker).then(|| workspace.profile_id.get()))
    });
    view! {
        <header class="masthead">
            <h1>
                <a href=Route::Compare.href()>"Twofold"</a>
            </h1>
            <nav aria-label="Views">
                {link(Route::Compare, "Compare")} {link(Route::Characters, "Characters")}
                {link(Route::Profile(Tab::Facts), "Profile")} {link(Route::Lab(Instrument::Personality), "Lab")}
                {link(Route::Stage, "Stage")} {link(Route::Lessons, "Lessons")}
            </nav>
            <a class="model" href=Route::Device.href()>
                {model}
            </a>
            <span class="device">{link(Route::Device, "Device")}</span>
        </header>
        <Notices route is_busy />
        <LessonBar route />
        <AuthorBar route />
        {move || match showing.get().0 {
            Route::Compare => view! { <Compare /> }.into_any(),
            Route::Characters => view! { <Characters /> }.into_any(),
            Route::Character(id) => view! { <Studio id /> }.into_any(),
            Route::Profile(tab) => view! { <ProfileView tab /> }.into_any(),
            Route::Share(packed) => view! { <SharedSetup packed /> }.into_any(),
            Route::Lab(instrument) => view! { <LabView instrument /> }.into_any(),
            Route::Workbench => view! { <WorkbenchView /> }.into_any(),
            Route::SharedWorkbench(packed) => view! { <SharedWorkbench packed /> }.into_any(),
            Route::Stage => view! { <Scenarios /> }.into_any(),
            Route::Scenario(id) => view! { <Performance id /> }.into_any(),
            Route::EditScenario(id) => view! { <ScenarioEditor id /> }.into_any(),
            Route::SharedScenario(packed) => view! { <SharedScenarioView packed /> }.into_any(),
            Route::Lessons => view! { <Lessons /> }.into_any(),
            Route::Lesson(id, step) => view! { <LessonLink id step /> }.into_any(),
            Route::EditLesson(id) => view! { <LessonEditor id /> }.into_any(),
            Route::Handout(id) => view! { <Handout id /> }.into_any(),
            Route::Answers(id) => view! { <Answers id /> }.into_any(),
            Route::SharedLesson(packed, step) => view! { <SharedLesson packed step /> }.into_any(),
            Route::Guide => view! { <Guide /> }.into_any(),
            Route::Device => view! { <Device is_busy /> }.into_any(),
        }}
        <UndoBar />
    }
}
