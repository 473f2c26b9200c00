//! A set-up as a file or a link, and test messages from a table.

use leptos::prelude::*;
use leptos::task::spawn_local;
use serde_json::json;
use twofold_core::base::text::shorten;
use twofold_core::domain::settings::Options;
use twofold_core::keeping::adopt_setup;
use twofold_core::lab::workbench::{Rows, Setup, SharedSetup, read_rows};
use web_sys::File;

use super::Workbench;
use super::runner::with_finder;
use crate::files::{MOST_TEXT_BYTES, read_text, save};
use crate::links::{facts, invitation, link_view, profile_row};
use crate::route::Route;
use crate::widgets::fields::{button, live, paragraph, row};
use crate::widgets::{Dialog, FilePicker};
use crate::workspace::Workspace;

/// The user's own settings are set aside, not replaced.
fn take(workspace: Workspace, workbench: Workbench, shared: &SharedSetup) {
    let setup = json!(adopt_setup(&workspace, &workspace.maker(), shared));
    workbench.change_setup("Replaced the set-up", move |own| own.clone_from(&setup));
    let (settings, base_prompt) = (shared.settings, shared.base_prompt.clone());
    workspace
        .prefer(move |own| own.borrow_options(Options { settings, base_prompt: base_prompt.clone(), ..own.options() }));
}

/// Returns what there is to say of it. A file that fails changes nothing.
fn open(workspace: Workspace, workbench: Workbench, text: &str) -> Result<Vec<String>, String> {
    if SharedSetup::is_meant_by(text) {
        take(workspace, workbench, &SharedSetup::read(text).map_err(|error| error.to_string())?);
        return Ok(Vec::new());
    }
    let Rows { rows, notes } = read_rows(text).map_err(|error| error.to_string())?;
    let rows = json!(rows);
    workbench.change_setup("Replaced the rows", move |own| {
        own["rows"] = rows.clone();
        // The example's would fail every row of another's table.
        if own["checks"] == Setup::example().checks {
            own["checks"] = "".into();
        }
    });
    Ok(notes)
}

pub fn opening() -> AnyView {
    let (workspace, workbench, notes, is_sharing) =
        (Workspace::get(), Workbench::get(), RwSignal::new(Vec::new()), RwSignal::new(false));
    let pick = UnsyncCallback::new(move |files: Vec<File>| {
        spawn_local(async move {
            let (name, text) = (files[0].name(), read_text(&files[0], MOST_TEXT_BYTES).await);
            let said = text
                .and_then(|text| open(workspace, workbench, &text))
                .map(|notes| notes.iter().map(|note| format!("{name}: {note}")).collect());
            notes.try_set(said.unwrap_or_else(|cause| vec![format!("{name} was not opened. {cause}")]));
        })
    });
    view! {
        <div class="actions">
            <FilePicker label="Open a CSV or a set-up…" accept=".csv,.tsv,.txt,.json" on_pick=pick />
            {button("Share the set-up", "", move || is_sharing.set(true))}
            <span class="muted grow">
                "A CSV has the columns message, expected (or promptfoo's __expected) and earlier."
            </span>
        </div>
        <div class="form" role="alert">
            {live(move || notes.read().iter().map(|note: &String| paragraph("problem", note)).collect())}
        </div>
        <Show when=move || is_sharing.get()>
            <Dialog title="Share the set-up" on_close=move || is_sharing.set(false)>
                {untrack(|| sharing(workspace, workbench))}
            </Dialog>
        </Show>
    }
    .into_any()
}

fn sharing(workspace: Workspace, workbench: Workbench) -> AnyView {
    let settings = workspace.preferences.read().settings.unsteered();
    match workbench
        .read
        .get()
        .and_then(|(setup, _)| with_finder(workspace, |finder| SharedSetup::new(&setup, finder, settings)))
    {
        Err(error) => paragraph("problem", &error.to_string()),
        Ok(shared) => {
            let link = match shared.to_link() {
                Ok(packed) => link_view(Ok(Route::SharedWorkbench(packed)), contents(&shared)),
                Err(error) => row("form", vec![contents(&shared), paragraph("problem", &error.to_string())]),
            };
            let file = button("Save as a file", "", move || {
                save(workspace.storage, "twofold-workbench.json", shared.write().as_bytes())
            });
            row(
                "form",
                vec![
                    link,
                    row("actions", vec![file, paragraph("muted grow", "The command twofold grid runs the file too.")]),
                ],
            )
        }
    }
}

fn contents(shared: &SharedSetup) -> AnyView {
    let lines = |lines: &mut dyn Iterator<Item = &str>| {
        lines.filter(|line| !line.is_empty()).map(|line| shorten(line, 100)).collect::<Vec<_>>().join("\n")
    };
    let rows = [
        ("Characters", lines(&mut shared.characters.iter().map(|own| own.name.as_str()))),
        ("Prompts", lines(&mut shared.setup.columns.iter().map(|own| own.prompt.as_str()))),
        ("Rows", format!("{}, with their checks and earlier turns", shared.setup.rows.len())),
        (
            "Settings",
            format!(
                "Seed {}, temperature {}, length {}",
                shared.settings.seed, shared.settings.temperature, shared.settings.length
            ),
        ),
        ("Base prompt", shared.base_prompt.clone()),
    ];
    facts(rows.into_iter().chain(shared.profiles.iter().map(profile_row)).collect())
}

#[component]
pub fn SharedWorkbench(packed: String) -> impl IntoView {
    let (workspace, workbench) = (Workspace::get(), Workbench::get());
    let content = |shared: SharedSetup| {
        let note = "It takes the place of the set-up in your workbench, which Undo brings back. Your runs stay.";
        let content = vec![contents(&shared), paragraph("muted", note)];
        let accept = move || {
            take(workspace, workbench, &shared);
            Route::Workbench.open();
        };
        (content, button("Open in the workbench", "primary", accept))
    };
    invitation(
        "Someone shared a test of prompts with you",
        SharedSetup::of_link(&packed).map(content).map_err(|error| error.to_string()),
    )
}
