//! Scenarios as files and links, and runs as files.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::json;
use twofold_core::base::loose::Loose;
use twofold_core::base::text::file_stem;
use twofold_core::keeping::{adopt, adopt_scenario};
use twofold_core::stage::{Run, SavedScenario, SharedScenario, recast};
use web_sys::File;

use super::Director;
use crate::files::{MOST_TEXT_BYTES, read_text, save};
use crate::links::{facts, invitation, link_view};
use crate::route::Route;
use crate::widgets::Dialog;
use crate::widgets::fields::{button, paragraph, row};
use crate::workspace::Workspace;

/// Nothing is overwritten, and what is here already is not added again.
fn open(workspace: Workspace, director: Director, shared: &SharedScenario) {
    let (mut file, maker) = (shared.file.clone(), workspace.maker());
    for character in &shared.characters {
        recast(&mut file, character.id.as_str(), &adopt(&workspace, &maker, character));
    }
    let Some(saved) = untrack(|| super::find_scenario(workspace, &adopt_scenario(&workspace, &maker, file))) else {
        return;
    };
    director.prepare(&saved, None, Some(shared.seed));
    Route::Scenario(saved.id).open();
}

pub fn import(workspace: Workspace, director: Director, files: Vec<File>, problem: RwSignal<Option<String>>) {
    problem.set(None);
    spawn_local(async move {
        let seed = workspace.preferences.read_untracked().settings.seed;
        let read = |text: String| SharedScenario::import(&text, seed).map_err(|error| error.to_string());
        match read_text(&files[0], MOST_TEXT_BYTES).await.and_then(read) {
            Ok(shared) => open(workspace, director, &shared),
            Err(cause) => _ = problem.try_set(Some(format!("{} was not imported. {cause}", files[0].name()))),
        }
    });
}

fn preview(shared: &SharedScenario) -> AnyView {
    facts(vec![
        ("Scenario", shared.file["title"].text().into()),
        (
            "Task",
            Some(shared.file["task"].text()).filter(|task| !task.is_empty()).unwrap_or("Drawn by the seed.").into(),
        ),
        ("Cast", shared.characters.iter().map(|character| character.name.as_str()).collect::<Vec<_>>().join(", ")),
        ("Seed", shared.seed.to_string()),
        ("Profile", "None. Everyone uses their own.".into()),
    ])
}

/// The scenario as a new run would play it.
pub fn current(workspace: Workspace, director: Director) -> Option<SharedScenario> {
    let (showing, find) = (director.run.read(), |id: &str| workspace.find_to_play(&id.into()));
    let saved = super::find_scenario(workspace, &showing.source)?;
    let (run, mut file) = (Run::prepare(&saved, Some(&showing), showing.settings, &find).ok()?, saved.file);
    if file["task"].text() != run.scenario.task {
        *file.place("/task") = run.scenario.task.as_str().into();
    }
    // The goal was that of the file's own task. The user's diary is in the run alone, and so never travels.
    if let Some(world) = &run.scenario.world {
        if world.goal.is_null() {
            file["world"].take_out("goal");
        }
        if world.without_skills || !file["world"]["without_skills"].is_null() {
            file["world"]["without_skills"] = world.without_skills.into();
        }
    }
    let mut characters = Vec::new();
    for (place, part) in file["cast"].as_array_mut()?.iter_mut().zip(&run.scenario.cast) {
        let character = workspace.find_character(&part.character.as_str().into());
        if character.is_some() || !place["character"].is_null() {
            *place.place("/character") = character.as_ref().map_or("", |character| character.id.as_str()).into();
        }
        characters.extend(character.filter(|character| !characters.contains(character)));
    }
    Some(SharedScenario { file, characters, seed: run.settings.seed })
}

pub fn current_link(workspace: Workspace, director: Director) -> Option<AnyView> {
    current(workspace, director).as_ref().map(link)
}

fn link(shared: &SharedScenario) -> AnyView {
    link_view(shared.write().map(Route::SharedScenario), preview(shared))
}

pub fn actions(saved: StoredValue<SavedScenario>) -> AnyView {
    let (workspace, director, is_sharing) = (Workspace::get(), Director::get(), RwSignal::new(false));
    let dialog = move || {
        let shared = is_sharing.get().then(|| untrack(|| current(workspace, director)))??;
        let (run, name) = (director.run.get_untracked(), file_stem(shared.file["title"].text()));
        let offer = |label, name: String, text: String| {
            button(label, "", move || save(workspace.storage, &name, text.as_bytes()))
        };
        let transcript = format!("{:#}\n", json!({ "format": "twofold-run", "version": 1, "run": run }));
        let offers = [
            Some(offer("Export the scenario", format!("{name}.json"), shared.export())),
            (!run.lines.is_empty()).then(|| offer("Export this run", format!("{name}-run.json"), transcript)),
        ];
        let warning = (run.holds_profile() && !run.lines.is_empty())
            .then(|| paragraph("problem", "This run may hold profile facts. The scenario's file and link never do."));
        let diary = (run.holds_diary() && !run.lines.is_empty())
            .then(|| paragraph("problem", "An export of this run holds the diary's readings."));
        let content = (link(&shared), warning, diary, row("actions", offers.into_iter().flatten().collect()));
        Some(view! {
            <Dialog title="Share" on_close=move || is_sharing.set(false)>
                {content}
            </Dialog>
        })
    };
    let edit = button("Edit", "", move || Route::EditScenario(saved.read_value().id.clone()).open());
    row("actions", vec![edit, button("Share", "", move || is_sharing.set(true)), dialog.into_any()])
}

#[component]
pub fn SharedScenarioView(packed: String) -> impl IntoView {
    let (workspace, director) = (Workspace::get(), Director::get());
    let content = |shared: SharedScenario| {
        let content = vec![
            preview(&shared),
            paragraph("muted", "It is added beside your own scenarios and characters. Nothing is overwritten."),
        ];
        (content, button("Open this scenario", "primary", move || open(workspace, director, &shared)))
    };
    invitation(
        "Someone shared a scenario with you",
        SharedScenario::read(&packed).map(content).map_err(|error| error.to_string()),
    )
}
