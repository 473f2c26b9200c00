//! Restores a backup: asks where it differs from what is here, and then writes all of it or nothing.

use leptos::prelude::*;
use leptos::task::spawn_local;
use twofold_core::backup::{Backup, Difference, MOST_BYTES};
use twofold_core::domain::preferences::Preferences;
use web_sys::File;

use super::backup::present;
use crate::files::read_text;
use crate::storage::Batch;
use crate::widgets::Dialog;
use crate::widgets::fields::{self, Binding, button, live, paragraph, row};
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct Restore {
    workspace: Workspace,
    /// A backup that waits for the user's choices.
    waiting: StoredValue<Option<Backup>>,
    differences: RwSignal<Vec<Difference>>,
    /// Records written, and in all.
    progress: RwSignal<Option<(usize, usize)>>,
    pub news: RwSignal<String>,
    pub problem: RwSignal<Option<String>>,
}

impl Restore {
    pub fn new(workspace: Workspace) -> Self {
        let (waiting, differences, progress, news, problem) = Default::default();
        Self { workspace, waiting, differences, progress, news, problem }
    }

    pub fn open(self, file: File) {
        self.news.set(String::new());
        self.problem.set(None);
        self.progress.set(Some((0, 0)));
        spawn_local(async move {
            let backup = read_text(&file, MOST_BYTES)
                .await
                .and_then(|text| Backup::read(&text).map_err(|error| error.to_string()));
            self.progress.try_set(None);
            match backup {
                Ok(backup) => self.consider(backup),
                Err(cause) => {
                    _ = self
                        .problem
                        .try_set(Some(format!("{} was not restored, and nothing has changed. {cause}", file.name())))
                }
            }
        });
    }

    fn consider(self, backup: Backup) {
        let present = present(self.workspace);
        let differences = backup.differences(&present);
        if present.is_unused() || differences.is_empty() {
            return self.write(backup, &differences);
        }
        self.waiting.try_set_value(Some(backup));
        self.differences.try_set(differences);
    }

    fn confirm(self) {
        let differences = std::mem::take(&mut *self.differences.write());
        self.waiting.write_value().take().into_iter().for_each(|backup| self.write(backup, &differences));
    }

    fn write(self, backup: Backup, differences: &[Difference]) {
        let Self { workspace, progress, .. } = self;
        let (changes, mut batch) = (backup.changes_as_chosen(&present(workspace), differences), Batch::default());
        let summary = changes.summary();
        workspace.assets.stage(changes.assets, &mut batch);
        workspace.profiles.stage(changes.profiles, &mut batch);
        workspace.characters.stage(changes.characters, &mut batch);
        workspace.conversations.stage(changes.conversations, &mut batch);
        workspace.experiments.stage(changes.experiments, &mut batch);
        workspace.scenarios.stage(changes.scenarios, &mut batch);
        workspace.runs.stage(changes.runs, &mut batch);
        workspace.lorebooks.stage(changes.lorebooks, &mut batch);
        workspace.sheets.stage(changes.sheets, &mut batch);
        workspace.lessons.stage(changes.lessons, &mut batch);
        workspace.answers.stage(changes.answers, &mut batch);
        changes.unreadable.into_iter().for_each(|record| batch.keep_unreadable(record));
        let settings = changes.preferences;
        progress.try_set(Some((0, 0)));
        spawn_local(async move {
            match batch.commit(workspace.storage, move |done, total| _ = progress.try_set(Some((done, total)))).await {
                Ok(left_out) => {
                    workspace.undos.drop_all();
                    let news = self.account(&summary, settings.is_some(), left_out);
                    settings.into_iter().for_each(|restored| take_settings(workspace, restored));
                    workspace.storage.settled().await;
                    self.news.try_set(news);
                }
                Err(error) => {
                    _ = self.problem.try_set(Some(format!(
                        "The backup was not restored, and nothing has changed, because {error}."
                    )))
                }
            }
            progress.try_set(None);
        });
    }

    fn account(self, summary: &str, has_settings: bool, left_out: usize) -> String {
        let restored = match (summary, has_settings) {
            ("", false) => return "All that you chose of the backup is here already.".into(),
            ("", true) => "the settings".into(),
            (_, true) => format!("{summary} and the settings"),
            _ => summary.into(),
        };
        match left_out {
            _ if self.workspace.storage.database().is_none() => {
                format!("Restored {restored}, but only until this tab closes.")
            }
            0 => format!("Restored {restored}."),
            _ => {
                format!("Restored {restored}, but for {left_out} whose place is taken by a record that cannot be read.")
            }
        }
    }

    pub fn dialogs(self) -> AnyView {
        let (is_asking, is_writing) = (
            Memo::new(move |_| !self.differences.read().is_empty()),
            Memo::new(move |_| self.progress.read().is_some()),
        );
        let cancel = move || {
            self.differences.set(Vec::new());
            self.waiting.set_value(None);
        };
        let choices = move || {
            let choice = |(place, difference): (usize, &Difference)| {
                let is_taken = move || self.differences.read().get(place).is_some_and(|own| own.is_taken);
                fields::check(
                    &difference.text,
                    Binding::new(is_taken, move |is_taken| self.differences.write()[place].is_taken = is_taken),
                )
            };
            self.differences.read_untracked().iter().enumerate().map(choice).collect::<Vec<_>>()
        };
        let outcome = move || {
            let changes =
                |backup: Backup| backup.changes_as_chosen(&present(self.workspace), &self.differences.read()).summary();
            let summary = self.waiting.get_value().map(changes).filter(|summary| !summary.is_empty());
            vec![paragraph(
                "note",
                &summary
                    .map_or("No record will change.".into(), |summary| format!("This will add or extend {summary}.")),
            )]
        };
        let fraction = move || self.progress.get().map_or(0.0, |(done, total)| done as f64 / total.max(1) as f64);
        let stage = move || match self.progress.get() {
            Some((done, total)) if total > 0 => format!("Saving record {done} of {total}. Keep this tab open."),
            _ => "Reading the backup…".into(),
        };
        view! {
            <Show when=move || is_asking.get()>
                <Dialog title="The backup differs from what is here" on_close=cancel>
                    <p>
                        "Tick what to take from it. Messages that state a fact which you deleted stay out with that fact."
                    </p>
                    {choices()}
                    {live(outcome)}
                    {row("actions", vec![button("Restore", "primary", move || self.confirm())])}
                </Dialog>
            </Show>
            <Show when=move || is_writing.get()>
                <label class="loading">
                    <span>{stage}</span>
                    <progress value=fraction />
                </label>
            </Show>
        }
        .into_any()
    }
}

/// Not the model, since a restore must not start a download, nor a lesson that was going on.
fn take_settings(workspace: Workspace, restored: Preferences) {
    workspace.prefer(move |own| {
        let is_multilingual = own.is_multilingual;
        *own = Preferences { id: own.id.clone(), model: own.model.clone(), is_multilingual, ..restored.clone() };
        own.end_class();
    });
}
