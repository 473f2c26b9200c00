//! The frame around every view.

use leptos::prelude::*;
use twofold_core::lab::Instrument;

use crate::characters::{Characters, Library, Studio};
use crate::compare::{Chat, Compare};
use crate::device::Device;
use crate::lab::{Lab, LabView};
use crate::links::SharedSetup;
use crate::model::{Models, State};
use crate::profile::{Learner, ProfileView};
use crate::route::{Route, Tab};
use crate::stage::{Director, Performance, ScenarioEditor, Scenarios, SharedScenarioView};
use crate::storage::{Contents, Database, Storage, StorageError};
use crate::workspace::Workspace;

#[component]
pub fn App(opened: Result<(Database, Contents), StorageError>, worker_url: String) -> impl IntoView {
    let (database, contents) =
        opened.map_or_else(|error| (Err(error), Vec::new()), |(database, contents)| (Ok(database), contents));
    let workspace = Workspace::new(Storage::new(database), &contents);
    let models = Models::new(workspace, &contents, worker_url);
    provide_context(workspace);
    provide_context(models);
    let learner = Learner::new(workspace);
    provide_context(learner);
    // Replies go on being written while another view shows.
    provide_context(Chat::new(workspace, models, learner));
    let (library, route) = (Library::new(workspace), Route::follow());
    provide_context(library);
    provide_context(Director::new(workspace, models));
    provide_context(Lab::new(workspace, models));
    crate::intake::listen(workspace, models, library, route);

    let link = move |target: Route, text: &'static str| {
        let href = target.href();
        let section = href.split('/').nth(1).unwrap_or_default().to_owned();
        let is_current = move || route.read().href().split('/').nth(1) == Some(&section);
        view! { <a href=href aria-current=move || is_current().then_some("page")>{text}</a> }
    };
    let model = move || match (models.state.get(), models.chosen.get()) {
        (State::Ready { info, build }, Some(chosen)) => {
            let engine = match build.threads {
                _ if info.stock_reason.is_some() => "slower engine".into(),
                1 => "1 thread".into(),
                threads => format!("{threads} threads"),
            };
            format!("{} · on this device · {engine}", chosen.name)
        }
        (State::Loading, Some(chosen)) => format!("Loading {}…", chosen.name),
        _ => "No model loaded".into(),
    };
    let profile = Memo::new(move |_| workspace.profile.read().id.clone());
    let problems = workspace.storage.problems;
    let notice = move |problem: String| {
        let text = problem.clone();
        view! {
            <div class="problem notice" role="alert">
                <p>{text}</p>
                <button on:click=move |_| problems.write().retain(|other| *other != problem)>"Dismiss"</button>
            </div>
        }
    };
    view! {
        <header class="masthead">
            <h1><a href=Route::Compare.href()>"Twofold"</a></h1>
            <nav>
                {link(Route::Compare, "Compare")} {link(Route::Characters, "Characters")}
                {link(Route::Profile(Tab::Facts), "Profile")} {link(Route::Lab(Instrument::Personality), "Lab")} {link(Route::Stage, "Stage")} {link(Route::Device, "Device")}
            </nav>
            <a class="model" href=Route::Device.href()>{model}</a>
        </header>
        <For each=move || problems.get() key=String::clone children=notice />
        {move || match route.get() {
            Route::Compare => view! { <Compare /> }.into_any(),
            Route::Characters => view! { <Characters /> }.into_any(),
            Route::Character(id) => view! { <Studio id /> }.into_any(),
            Route::Profile(tab) => view! { <ProfileView tab /> }.into_any(),
            Route::Share(packed) => view! { <SharedSetup packed /> }.into_any(),
            Route::Lab(instrument) => {
                profile.track();
                view! { <LabView instrument /> }.into_any()
            }
            Route::Stage => view! { <Scenarios /> }.into_any(),
            Route::Scenario(id) => {
                profile.track();
                view! { <Performance id /> }.into_any()
            }
            Route::EditScenario(id) => view! { <ScenarioEditor id /> }.into_any(),
            Route::SharedScenario(packed) => view! { <SharedScenarioView packed /> }.into_any(),
            Route::Device => view! { <Device /> }.into_any(),
        }}
    }
}
