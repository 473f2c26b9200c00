//! What the workbench does: runs the set-up, and stores the sheet as it grows. It goes on while another view shows.

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::asking::pace::Work;
use twofold_core::lab::Experiment;
use twofold_core::lab::workbench::{Contender, Finder, Job, Setup, Sheet, WorkbenchError};

use crate::browser::{Task, now};
use crate::model::Models;
use crate::workspace::Workspace;

type Checked = Result<(Setup, Vec<Contender>), WorkbenchError>;

#[derive(Clone, Copy)]
pub struct Workbench {
    workspace: Workspace,
    models: Models,
    pub task: Task,
    /// From 0 to 1.
    pub progress: RwSignal<f64>,
    pub problem: RwSignal<Option<String>>,
    /// The set-up as it is now, or what is wrong with it.
    pub read: Memo<Checked>,
    /// The profile's runs, the latest last.
    pub sheets: Memo<Vec<Sheet>>,
    pub chosen: RwSignal<Id>,
    /// The chosen run, or else the latest.
    pub sheet: Memo<Option<Sheet>>,
}

fn record(workspace: Workspace) -> Experiment {
    let blank = Setup::record(&workspace.profile_id.read());
    workspace.experiments.get(&blank.id).unwrap_or(blank)
}

pub fn with_finder<R>(workspace: Workspace, work: impl FnOnce(Finder) -> R) -> R {
    let profiles = &workspace.testable_profiles();
    let base_prompt = &workspace.preferences.read().base_prompt.clone();
    work(Finder { character: &|id| workspace.find_to_play(id), profiles, base_prompt })
}

impl Workbench {
    pub fn new(workspace: Workspace, models: Models) -> Self {
        let read = Memo::new(move |_| {
            let setup = Setup::of_form(&record(workspace).setup)?;
            with_finder(workspace, |finder| setup.contenders(finder)).map(|contenders| (setup, contenders))
        });
        let sheets = Memo::new(move |_| {
            let profile = workspace.profile_id.get();
            let mut own: Vec<_> =
                workspace.sheets.items.read().iter().filter(|own| own.profile == profile).cloned().collect();
            own.sort_by_key(|sheet| sheet.time);
            own
        });
        let (chosen, progress, problem): (RwSignal<Id>, _, _) = Default::default();
        let sheet = Memo::new(move |_| {
            sheets.with(|all| all.iter().find(|own| own.id == *chosen.read()).or(all.last()).cloned())
        });
        let workbench = Self { workspace, models, task: Task::new(), progress, problem, read, sheets, chosen, sheet };
        // A run that went on would write back a fact that has just been deleted, or write under another profile.
        let facts = Memo::new(move |_| {
            let facts =
                workspace.profiles.items.with(|all| Id::of(&all.iter().map(|own| &own.facts).collect::<Vec<_>>()));
            (workspace.profile_id.get(), facts)
        });
        Effect::watch(move || facts.get(), move |_, _, _| workbench.task.stop(), false);
        workbench
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn record(self) -> Experiment {
        record(self.workspace)
    }

    /// How many replies a run would write, how many it would have, and what that takes.
    pub fn work(self) -> Result<(usize, usize, Work), WorkbenchError> {
        let ((setup, contenders), preferences) = (self.read.get()?, self.workspace.preferences.get());
        let (settings, model) =
            self.models.ready(self.workspace).map(|(_, settings, model)| (settings, model)).unwrap_or_default();
        let (base_prompt, earlier) = (&preferences.base_prompt, &self.sheets.read());
        let (count, work) =
            Job { setup: &setup, contenders: &contenders, model: &model, settings, base_prompt, earlier }.work();
        Ok((count, setup.cell_count(), work))
    }

    pub fn start(self) {
        let Some((client, settings, model)) = self.models.ready(self.workspace) else { return };
        let (setup, contenders) = match self.read.get() {
            Ok(read) => read,
            Err(error) => return self.problem.set(Some(error.to_string())),
        };
        let (earlier, base_prompt) = (self.sheets.get(), self.workspace.preferences.get().base_prompt);
        self.problem.set(None);
        self.progress.set(0.0);
        self.task.start(async move {
            let job = Job {
                setup: &setup,
                contenders: &contenders,
                model: &model,
                settings,
                base_prompt: &base_prompt,
                earlier: &earlier,
            };
            let blank = job.sheet(&self.workspace.profile_id.get_untracked(), now());
            let show = |sheet: &Sheet| {
                let later = sheet.clone();
                self.progress.set(sheet.cells.len() as f64 / sheet.cell_count() as f64);
                self.workspace.sheets.change(sheet, move |stored| stored.follow(&later));
                if *self.chosen.read_untracked() != sheet.id {
                    self.chosen.set(sheet.id.clone());
                }
            };
            let result = job.run(&client, &self.workspace.index.get_value(), blank, &show).await;
            self.problem.set(result.err().map(|error| error.to_string()));
        });
    }

    /// In every run that has this reply.
    pub fn grade(self, key: &Id, grade: Option<bool>) {
        for sheet in self.sheets.get_untracked().iter().filter(|sheet| sheet.cells.iter().any(|cell| cell.key == *key))
        {
            let key = key.clone();
            self.workspace.sheets.change(sheet, move |sheet| sheet.grade(&key, grade));
        }
    }

    /// `deed` says what that is, for its Undo.
    pub fn change_setup(self, deed: &str, change: impl Fn(&mut serde_json::Value) + 'static) {
        self.workspace
            .undoably(deed, "", |keeper| keeper.change(&untrack(|| self.record()), move |own| change(&mut own.setup)));
    }
}
