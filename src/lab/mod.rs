//! The Lab: one instrument at a time, with its set-up and its last result.

mod editing;
mod forms;
mod tabs;
mod workbench;

use leptos::prelude::*;
use twofold_core::asking::pace::Work;
use twofold_core::lab::{Bench, Experiment, Instrument};
use twofold_core::recording;
use twofold_core::report::Report;

pub use forms::form;
pub use workbench::{SharedWorkbench, Workbench, WorkbenchView};

use crate::browser::Task;
use crate::model::{Models, NeedsModel};
use crate::report::report_view;
use crate::route::Route;
use crate::widgets::fields::{button, fold, live, paragraph, row};
use crate::widgets::json_form::Place;
use crate::workspace::Workspace;

/// The instrument that is running. It goes on while another view shows.
#[derive(Clone, Copy)]
pub struct Lab {
    workspace: Workspace,
    models: Models,
    pub task: Task,
    /// The instrument that ran last, and the fraction of its work that is done.
    progress: RwSignal<(Instrument, f64)>,
    /// Whether that run has had anything to show yet.
    has_shown: RwSignal<bool>,
    problem: RwSignal<Option<String>>,
}

impl Lab {
    pub fn new(workspace: Workspace, models: Models) -> Self {
        let lab = Self {
            workspace,
            models,
            task: Task::new(),
            progress: RwSignal::new((Instrument::Personality, 0.0)),
            has_shown: RwSignal::default(),
            problem: RwSignal::default(),
        };
        workspace.on_profile_change(move |_| lab.task.stop());
        lab
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn experiment(self, instrument: Instrument) -> Experiment {
        let blank = Experiment::new(instrument, self.workspace.profile.read().id.clone());
        self.workspace.experiments.get(&blank.id).unwrap_or(blank)
    }

    fn keep(self, instrument: Instrument, report: &Report) {
        let (experiment, report) = (untrack(|| self.experiment(instrument)), Some(report.clone()));
        // The last result stays until the new run has something to show.
        if report.iter().any(|report| !report.tables.is_empty()) {
            self.has_shown.set(true);
            if experiment.report != report {
                self.workspace.experiments.change(&experiment, move |experiment| experiment.report.clone_from(&report));
            }
        }
    }

    /// Starts afresh, with no result.
    pub fn set_up(self, instrument: Instrument, setup: serde_json::Value) {
        self.task.stop();
        self.workspace.experiments.put(Experiment { setup, report: None, ..untrack(|| self.experiment(instrument)) });
    }

    fn recording(self, instrument: Instrument) -> Option<&'static Report> {
        let Experiment { setup, report, .. } = self.experiment(instrument);
        // A result of the user's own is never replaced by one.
        recording::report(instrument, &setup, &self.workspace.preferences.read().options()).filter(|_| report.is_none())
    }

    /// With no model, it shows the recording of this set-up if there is one.
    pub fn start(self, instrument: Instrument) {
        let Some((client, settings, model)) = self.models.ready(self.workspace) else {
            return self.recording(instrument).into_iter().for_each(|report| self.keep(instrument, report));
        };
        let (setup, base_prompt) =
            (self.experiment(instrument).setup, self.workspace.preferences.read().base_prompt.clone());
        self.problem.set(None);
        self.has_shown.set(false);
        self.progress.set((instrument, 0.0));
        self.task.start(async move {
            let find_character = &|id: &str| untrack(|| self.workspace.find_to_play(&id.into()));
            let show = &|report: &Report, fraction| {
                self.progress.set((instrument, fraction));
                self.keep(instrument, report);
            };
            let bench =
                Bench { engine: &client, model: &model, settings, base_prompt: &base_prompt, find_character, show };
            self.problem.set(instrument.run(&bench, &setup).await.err().map(|error| error.to_string()));
        });
    }
}

#[component]
pub fn LabView(instrument: Instrument) -> impl IntoView {
    let (workspace, models, lab) = (Workspace::get(), Models::get(), Lab::get());
    models.measure_pace();
    let setup = editing::editing(workspace, move || lab.experiment(instrument));
    Effect::watch(move || setup.track(), move |(), _, _| lab.problem.set(None), false);
    let report = Memo::new(move |_| lab.experiment(instrument).report);
    let has_recording = Memo::new(move |_| lab.recording(instrument).is_some());
    let is_own = Memo::new(move |_| lab.progress.read().0 == instrument);
    let is_running = Memo::new(move |_| lab.task.is_running() && is_own.get());

    let controls = move || {
        if is_running.get() {
            let bar = view! { <progress class="grow" aria-label="Progress" value=move || lab.progress.read().1 /> }
                .into_any();
            return vec![row("actions", vec![button("Stop", "", move || lab.task.stop()), bar])];
        }
        let work = Some(instrument.work(&setup.read())).filter(|work| *work != Work::default());
        let time = models.pace.get().zip(work).map(|(pace, work)| format!("It takes {} here.", pace.foretell(work)));
        let other = lab
            .task
            .is_running()
            .then(|| format!(" It will stop {}, which is running.", lab.progress.read_untracked().0.title()));
        let remark = paragraph("muted", &(time.unwrap_or_default() + &other.unwrap_or_default()));
        let problem = lab.problem.get().filter(|_| is_own.get()).map(|problem| {
            view! {
                <p class="problem" role="alert">
                    {problem}
                </p>
            }
            .into_any()
        });
        [row("actions", vec![button("Run", "primary", move || lab.start(instrument)), remark])]
            .into_iter()
            .chain(problem)
            .collect()
    };
    let is_stale = Memo::new(move |_| is_running.get() && !lab.has_shown.get());
    let result = live(move || match report.get() {
        Some(report) if is_stale.get() => {
            vec![
                paragraph("note", "The new run has nothing to show yet. Below is the last one's result."),
                row("stale", vec![report_view(report, false)]),
            ]
        }
        Some(report) => vec![report_view(report, is_running.get())],
        None if is_running.get() => Vec::new(),
        None => vec![paragraph("note", "No result yet.")],
    });
    let reset = move || {
        let experiment = lab.experiment(instrument);
        workspace.undoably("Reset the set-up", "", |keeper| {
            keeper.change(&experiment, move |own| own.setup = instrument.example())
        });
    };
    let mut form = forms::form(instrument, &Place::of(setup));
    form.push(row("actions", vec![button("Back to the example", "quiet", reset)]));
    let state = move || {
        if is_running.get() {
            "running"
        } else if report.read().as_ref().is_some_and(|report| report.is_complete) {
            "done"
        } else {
            "idle"
        }
    };
    view! {
        <main class="view" data-instrument=instrument.id() data-state=state>
            {tabs::heading(&Route::Lab(instrument))}
            <p class="explanation">{instrument.explanation()}</p>
            <div class="bench">
                {fold("Set-up", true, form)} <div class="form">
                    <NeedsModel has_recording on_play=move || lab.start(instrument)>
                        {live(controls)}
                    </NeedsModel>
                    {result}
                </div>
            </div>
            <p class="unseen" role="status">
                {move || (state() == "done").then(|| report.get().map(|report| report.findings.join(" ")))}
            </p>
        </main>
    }
}
