//! What the Stage does: plays, pauses and changes the run that is showing, and saves it after each step.

use std::collections::BTreeMap;

use leptos::prelude::*;
use twofold_core::domain::character::Character;
use twofold_core::stage::{Backstage, Ending, Run, SavedScenario, Scenario};

use crate::browser::{Task, now};
use crate::model::Models;
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct Director {
    workspace: Workspace,
    models: Models,
    pub task: Task,
    pub run: RwSignal<Run>,
    /// It goes on from step to step, and after the user's turn.
    is_playing: RwSignal<bool>,
    /// What each cue's speaker has written so far.
    pub live: RwSignal<BTreeMap<usize, String>>,
    pub problem: RwSignal<Option<String>>,
}

impl Director {
    pub fn new(workspace: Workspace, models: Models) -> Self {
        let (run, is_playing, live, problem) = Default::default();
        let director = Self { workspace, models, task: Task::new(), run, is_playing, live, problem };
        workspace.on_profile_change(move || {
            if director.run.read_untracked().profile != workspace.profile.read_untracked().id {
                director.show(Run::default());
            }
        });
        director
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// The chosen profile's, the latest first.
    pub fn runs_of(self, scenario: &SavedScenario) -> Vec<Run> {
        let profile = self.workspace.profile.read().id.clone();
        let mut runs: Vec<_> = self
            .workspace
            .runs
            .items
            .read()
            .iter()
            .filter(|run| run.source == scenario.id && run.profile == profile)
            .cloned()
            .collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.started));
        runs
    }

    pub fn show(self, run: Run) {
        self.pause();
        self.problem.set(None);
        self.run.set(run);
    }

    /// Shows a run that has yet to start. It is saved with its first line.
    pub fn prepare(self, saved: &SavedScenario, scenario: Option<Scenario>, seed: Option<u64>) {
        let find = |id: &str| untrack(|| self.workspace.find_character(&id.into()));
        let mut settings = self.workspace.preferences.read_untracked().settings;
        settings.seed = seed.unwrap_or(settings.seed);
        let prepared = scenario
            .map_or_else(|| Scenario::of_file(&saved.file), Ok)
            .and_then(|scenario| Run::new(scenario, settings, &find));
        let mut run = prepared.clone().unwrap_or_default();
        (run.source, run.profile) = (saved.id.clone(), self.workspace.profile.read_untracked().id.clone());
        self.show(run);
        self.problem.set(prepared.err().map(|error| format!("This scenario cannot run until it is edited. {error}")));
    }

    fn keep(self, run: Run) {
        if !run.lines.is_empty() {
            self.workspace.runs.put(run.clone());
        }
        self.live.set(BTreeMap::new());
        self.run.set(run);
    }

    /// A step that is being written starts again, with the change made.
    pub fn change(self, change: impl FnOnce(&mut Run)) {
        let (mut run, was_running) = (self.run.get_untracked(), untrack(|| self.task.is_running()));
        self.task.stop();
        change(&mut run);
        self.keep(run);
        if was_running || self.is_playing.get_untracked() {
            self.go(self.is_playing.get_untracked());
        }
    }

    pub fn pause(self) {
        self.task.stop();
        self.is_playing.set(false);
        self.live.set(BTreeMap::new());
    }

    pub fn stop(self) {
        self.pause();
        self.change(|run| run.ended = Some(Ending::Stopped));
    }

    /// Plays on, or else one step. A run that has ended gets its plain assistant.
    pub fn go(self, plays_on: bool) {
        let Some((client, _, model)) = untrack(|| self.models.ready(self.workspace)) else { return };
        let (mut run, profile) = (self.run.get_untracked(), self.workspace.profile.get_untracked());
        if run.scenario.task.trim().is_empty() {
            return self.problem.set(Some("Give the cast a task first.".into()));
        }
        let library = untrack(|| self.workspace.map_characters(Character::clone));
        let facts: Vec<_> = profile.facts.into_iter().filter(|fact| !fact.is_off).map(|fact| fact.text).collect();
        let mut earlier: Vec<_> = self
            .workspace
            .runs
            .items
            .get_untracked()
            .into_iter()
            .filter(|other| other.profile == run.profile && other.id != run.id)
            .collect();
        earlier.sort_by_key(|run| run.started);
        let purchases: Vec<_> =
            earlier.into_iter().filter_map(|run| run.scenario.shop).flat_map(|shop| shop.bought).collect();
        (run.model, run.started) = (model, if run.started == 0 { now() } else { run.started });
        self.problem.set(None);
        self.is_playing.set(plays_on);
        self.task.start(async move {
            let show = &|place, text: &str| drop(self.live.write().insert(place, text.into()));
            let backstage =
                Backstage { engine: &client, library: &library, facts: &facts, purchases: &purchases, show };
            while run.alone.is_none() && run.cues().iter().all(|cue| !cue.is_awaited) {
                let result = if run.ended.is_some() {
                    run.answer_alone(&backstage).await
                } else {
                    run.advance(&backstage).await
                };
                self.keep(run.clone());
                self.problem
                    .set(result.as_ref().err().map(|error| format!("{error} Press Play to try that step again.")));
                if result.is_err() || !plays_on {
                    return self.is_playing.set(false);
                }
            }
        });
    }
}
