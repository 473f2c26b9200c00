//! Saving everything to one file, and restoring it.

use std::collections::BTreeSet;

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::Id;
use twofold_core::backup::{Backup, MOST_BYTES};
use twofold_core::domain::preferences::Preferences;
use twofold_core::domain::profile;
use web_sys::File;

use crate::files::{read_text, save};
use crate::widgets::fields::{self, Binding, button, paragraph, row};
use crate::widgets::{Dialog, FilePicker, Problem};
use crate::workspace::Workspace;

/// What this tab holds, saved or not, without the characters' files.
fn present(workspace: Workspace) -> Backup {
    let mut backup = Backup {
        characters: workspace.characters.items.get_untracked(),
        assets: Vec::new(),
        profiles: workspace.profiles.items.get_untracked(),
        conversations: workspace.conversations.items.get_untracked(),
        experiments: workspace.experiments.items.get_untracked(),
        scenarios: workspace.scenarios.items.get_untracked(),
        runs: workspace.runs.items.get_untracked(),
        preferences: Some(workspace.preferences.get_untracked()),
        unreadable: workspace.storage.unreadable.get_value(),
    };
    backup.leave_out(&profile::UNKEPT.map(Id::from).into());
    backup
}

async fn export(workspace: Workspace, left_out: BTreeSet<Id>) {
    let mut backup = present(workspace);
    backup.leave_out(&left_out);
    for character in backup.characters.iter().filter(|character| character.has_assets) {
        match workspace.assets.get(&character.id).await {
            Some(assets) => backup.assets.push(assets),
            None => workspace
                .storage
                .report(format!("The pictures of {} cannot be read, so the backup lacks them.", character.name)),
        }
    }
    match backup.write() {
        text if text.len() <= MOST_BYTES => save(workspace.storage, "twofold-backup.json", text.as_bytes()),
        _ => workspace.storage.report("The backup would be too large to restore. Export and delete the characters with the largest pictures first.".into()),
    }
}

/// Returns what was added.
fn restore(workspace: Workspace, backup: Backup) -> String {
    let changes = backup.changes_to(&present(workspace));
    let summary = changes.summary();
    for assets in changes.assets {
        changes
            .characters
            .iter()
            .filter(|owner| owner.id == assets.id)
            .for_each(|owner| workspace.assets.put(assets.clone(), owner));
    }
    changes.profiles.into_iter().for_each(|record| workspace.profiles.put(record));
    changes.characters.into_iter().for_each(|record| workspace.characters.put(record));
    changes.conversations.into_iter().for_each(|record| workspace.conversations.put(record));
    changes.experiments.into_iter().for_each(|record| workspace.experiments.put(record));
    changes.scenarios.into_iter().for_each(|record| workspace.scenarios.put(record));
    changes.runs.into_iter().for_each(|record| workspace.runs.put(record));
    changes.unreadable.into_iter().for_each(|record| workspace.storage.keep_unreadable(record));
    if let Some(restored) = changes.preferences {
        // A restore must not start a download.
        workspace
            .prefer(move |own| *own = Preferences { id: own.id.clone(), model: own.model.clone(), ..restored.clone() });
    }
    if summary.is_empty() {
        "All that the backup holds is here already.".into()
    } else {
        format!("Restored {summary}.")
    }
}

#[component]
pub fn BackupControls() -> impl IntoView {
    let workspace = Workspace::get();
    let (is_choosing, left_out) = (RwSignal::new(false), RwSignal::new(BTreeSet::<Id>::new()));
    let (news, problem) = (RwSignal::new(String::new()), RwSignal::new(None));
    let pick = move |files: Vec<File>| {
        spawn_local(async move {
            let backup = read_text(&files[0], MOST_BYTES)
                .await
                .and_then(|text| Backup::read(&text).map_err(|error| error.to_string()));
            problem.try_set(
                backup
                    .as_ref()
                    .err()
                    .map(|cause| format!("{} was not restored, and nothing has changed. {cause}", files[0].name())),
            );
            news.try_set(backup.map(|backup| restore(workspace, backup)).unwrap_or_default());
        })
    };
    let choices = move || {
        let choice = |profile: profile::Profile| {
            let id = StoredValue::new(profile.id.clone());
            let include = move |is_in: bool| {
                left_out.update(|out| _ = if is_in { out.remove(&id.read_value()) } else { out.insert(id.get_value()) })
            };
            fields::check(&profile.label(), Binding::new(move || !left_out.read().contains(&id.read_value()), include))
        };
        let mut content = vec![paragraph(
            "",
            "Which profiles should it include? Each comes with its conversations, results and the characters made from it. Anyone who gets the file can read them.",
        )];
        content.extend(
            untrack(|| workspace.all_profiles())
                .into_iter()
                .filter(|profile| profile::is_kept(&profile.id))
                .map(choice),
        );
        let confirm = move || {
            spawn_local(export(workspace, left_out.get_untracked()));
            is_choosing.set(false);
        };
        content.push(row("actions", vec![button("Save the backup", "primary", confirm)]));
        content
    };
    view! {
        <div class="actions">
            {button("Back up…", "", move || is_choosing.set(true))}
            <FilePicker label="Restore a backup…" accept=".json" on_pick=UnsyncCallback::new(pick) />
        </div>
        <p class="muted">
            "A backup is one file with everything but the models. Restoring adds to what is here, and replaces nothing."
        </p>
        <div role="status">{move || paragraph("note", &news.read())}</div>
        <Problem text=problem />
        <Show when=move || is_choosing.get()>
            <Dialog title="Back up" on_close=move || is_choosing.set(false)>
                {choices()}
            </Dialog>
        </Show>
    }
}
