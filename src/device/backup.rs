//! Saving everything to one file.

use std::collections::BTreeSet;

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::Id;
use twofold_core::backup::{Backup, MOST_BYTES};
use twofold_core::domain::profile;

use super::restore::Restore;
use crate::files::save;
use crate::widgets::fields::{self, Binding, button, paragraph, row};
use crate::widgets::{Dialog, FilePicker, Problem};
use crate::workspace::Workspace;

/// What this tab holds, saved or not, without the characters' files.
pub(super) fn present(workspace: Workspace) -> Backup {
    let mut backup = Backup {
        characters: workspace.characters.items.get_untracked(),
        assets: Vec::new(),
        profiles: workspace.profiles.items.get_untracked(),
        conversations: workspace.conversations.items.get_untracked(),
        experiments: workspace.experiments.items.get_untracked(),
        scenarios: workspace.scenarios.items.get_untracked(),
        runs: workspace.runs.items.get_untracked(),
        lorebooks: workspace.lorebooks.items.get_untracked(),
        sheets: workspace.sheets.items.get_untracked(),
        lessons: workspace.lessons.items.get_untracked(),
        answers: workspace.answers.items.get_untracked(),
        preferences: Some(workspace.stored_preferences()),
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

#[component]
pub fn BackupControls() -> impl IntoView {
    let workspace = Workspace::get();
    let (is_choosing, included, restore) =
        (RwSignal::new(false), RwSignal::new(BTreeSet::<Id>::new()), Restore::new(workspace));
    let kept = move || untrack(|| workspace.all_profiles()).into_iter().filter(|profile| profile::is_kept(&profile.id));
    let start = move || {
        included.set([workspace.profile_id.get()].into());
        is_choosing.set(true);
    };
    let choices = move || {
        let choice = |profile: profile::Profile| {
            let id = StoredValue::new(profile.id.clone());
            let include = move |is_in: bool| {
                included.update(|all| _ = if is_in { all.insert(id.get_value()) } else { all.remove(&id.read_value()) })
            };
            fields::check(&profile.label(), Binding::new(move || included.read().contains(&id.read_value()), include))
        };
        let mut content = vec![paragraph(
            "",
            "Which profiles should it include? Each comes with its conversations, results, answers to lessons and the characters made from it. Anyone who gets the file can read them.",
        )];
        content.extend(kept().map(choice));
        let tick_all = button("Tick all", "", move || included.set(kept().map(|profile| profile.id).collect()));
        let confirm = move || {
            spawn_local(export(
                workspace,
                kept().map(|profile| profile.id).filter(|id| !included.read().contains(id)).collect(),
            ));
            is_choosing.set(false);
        };
        content.push(row("actions", vec![button("Save the backup", "primary", confirm), tick_all]));
        content
    };
    view! {
        <Show
            when=move || !workspace.is_in_class()
            fallback=|| paragraph("note", "Leave the lesson or the presentation to back up or restore.")
        >
            <div class="actions">
                {button("Back up…", "", start)}
                <FilePicker
                    label="Restore a backup…"
                    accept=".json"
                    on_pick=UnsyncCallback::new(move |mut files: Vec<_>| restore.open(files.remove(0)))
                />
            </div>
        </Show>
        <p class="muted">
            "A backup is one file with the profiles that you tick, and your characters, scenarios, lessons and settings. Restoring adds to what is here, and asks where the two differ."
        </p>
        {restore.dialogs()}
        <div role="status">{move || paragraph("note", &restore.news.read())}</div>
        <Problem text=restore.problem />
        <Show when=move || is_choosing.get()>
            <Dialog title="Back up" on_close=move || is_choosing.set(false)>
                {choices()}
            </Dialog>
        </Show>
    }
}
