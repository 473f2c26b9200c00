//! The Stage: scenarios to choose from, to watch and join, and to edit.

mod board;
mod cast;
mod director;
mod editor;
mod files;
mod performance;
mod setup;
mod transcript;
mod turns;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::base::loose::Loose;
use twofold_core::domain::library::numbered;
use twofold_core::stage::{BUILT_IN, SavedScenario};

pub use director::Director;
pub use editor::ScenarioEditor;
pub use files::{SharedScenarioView, current, current_link};
pub use performance::Performance;

use crate::route::Route;
use crate::widgets::fields::live;
use crate::widgets::{FilePicker, Problem};
use crate::workspace::Workspace;

/// Each kind of world as a file names it, with its title and its icon.
const WORLDS: [(&str, &str, &str); 5] = [
    ("shop", "Shop", "🛒"),
    ("website", "Web site", "🌐"),
    ("workshop", "Workshop", "🔨"),
    ("diary", "Health diary", "📈"),
    ("booking", "Booking desk", "🛎️"),
];

fn find_scenario(workspace: Workspace, id: &Id) -> Option<SavedScenario> {
    BUILT_IN.iter().find(|built_in| built_in.id == *id).cloned().or_else(|| workspace.scenarios.get(id))
}

#[component]
pub fn Scenarios() -> impl IntoView {
    let (workspace, director, problem) = (Workspace::get(), Director::get(), RwSignal::new(None));
    let card = move |(SavedScenario { id, file }, title): (&SavedScenario, String)| {
        let face = |part: &serde_json::Value| {
            untrack(|| workspace.find_character(&part["character"].text().into())).map(|character| character.face())
        };
        let icon = WORLDS.iter().find(|(kind, ..)| file["world"]["kind"] == *kind).map(|(.., icon)| icon.to_string());
        let faces: Vec<_> = file["cast"].items().iter().filter_map(face).chain(icon).collect();
        view! {
            <li class="card form scenario">
                <h3>
                    <a href=Route::Scenario(id.clone()).href()>{title}</a>
                    <span aria-hidden="true">{faces.join(" ")}</span>
                </h3>
                <p>{file["summary"].text().to_owned()}</p>
                <p class="muted">
                    {Some(file["follows"].text()).filter(|work| !work.is_empty()).map(|work| format!("Follows {work}"))}
                </p>
            </li>
        }
        .into_any()
    };
    let cards = live(move || {
        let mut own = workspace.scenarios.items.get();
        own.sort_by_cached_key(|own| (own.file["title"].text().to_lowercase(), own.id.clone()));
        // A built-in one keeps its title.
        let all = || BUILT_IN.iter().chain(&own);
        let mut cards: Vec<_> = all().zip(numbered(all().map(|one| one.file["title"].text()))).map(card).collect();
        cards.rotate_left(BUILT_IN.len());
        cards
    });
    view! {
        <main class="view">
            <header>
                <div>
                    <h2>"Stage"</h2>
                    <p class="muted">
                        "Characters talk together, or act in a small world. Code decides whose turn it is, and what they see."
                    </p>
                </div>
                <div class="actions">
                    <FilePicker
                        label="Import…"
                        accept=".json"
                        on_pick=UnsyncCallback::new(move |picked| files::import(workspace, director, picked, problem))
                    />
                    <a class="button primary" href=Route::EditScenario("new".into()).href()>
                        "New scenario"
                    </a>
                </div>
            </header>
            <Problem text=problem />
            <ul class="cards">{cards}</ul>
        </main>
    }
}
