//! What the Stage does: plays, pauses and changes the run that is showing, and saves it after each step.

use std::collections::BTreeMap;

use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::domain::character::Character;
use twofold_core::recording;
use twofold_core::stage::{Backstage, Run, SavedScenario};

use crate::browser::{Task, now};
use crate::drafts::Drafts;
use crate::model::Models;
use crate::workspace::Workspace;

#[derive(Clone, Copy)]
pub struct Director {
    workspace: Workspace,
    models: Models,
    drafts: Drafts,
    pub task: Task,
    pub run: RwSignal<Run>,
    /// It goes on from step to step, and after the user's turn.
    is_playing: RwSignal<bool>,
    /// What each cue's speaker has written so far.
    pub live: RwSignal<BTreeMap<usize, String>>,
    pub problem: RwSignal<Option<String>>,
}

/// The name of the draft that holds a scenario's run until it has a line.
fn draft_of(scenario: &Id) -> String {
    format!("run/{scenario}")
}

impl Director {
    pub fn new(workspace: Workspace, models: Models, drafts: Drafts) -> Self {
        let (run, is_playing, live, problem) = Default::default();
        let director = Self { workspace, models, drafts, task: Task::new(), run, is_playing, live, problem };
        workspace.on_profile_change(move |left| {
            if director.run.read_untracked().profile == *left {
                director.show(Run::default());
            }
        });
        // A run that has begun is a record, which another tab, or the deleting of a fact, may change or delete.
        Effect::new(move || {
            let stored = workspace.runs.get(&director.run.read().id);
            if director.run.with_untracked(|run| !run.lines.is_empty() && stored.as_ref() != Some(run)) {
                director.show(stored.unwrap_or_default());
            }
        });
        director
    }

    pub fn get() -> Self {
        expect_context()
    }

    fn find(self) -> impl Fn(&str) -> Option<Character> {
        move |id| untrack(|| self.workspace.find_to_play(&id.into()))
    }

    /// The chosen profile's, the latest first.
    pub fn runs_of(self, scenario: &SavedScenario) -> Vec<Run> {
        let (profile, all) = (self.workspace.profile_id.get(), self.workspace.runs.items.read());
        let mut runs: Vec<_> =
            all.iter().filter(|run| run.source == scenario.id && run.profile == profile).cloned().collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.started));
        runs
    }

    pub fn show(self, run: Run) {
        self.pause();
        self.problem.set(None);
        self.run.set(run);
    }

    /// Shows the scenario as it was left, unless it has been edited since.
    pub fn open(self, saved: &SavedScenario) {
        let is_current = |run: &Run| run.follows(saved) && run.profile == self.workspace.profile_id.get_untracked();
        if !is_current(&self.run.read_untracked()) {
            let draft =
                untrack(|| self.drafts.read(&draft_of(&saved.id))).and_then(|text| serde_json::from_str(&text).ok());
            match draft.into_iter().chain(untrack(|| self.runs_of(saved)).into_iter().next()).find(is_current) {
                Some(run) => self.show(run),
                None => self.prepare(saved, None, None),
            }
        }
        if untrack(|| self.run.read().lines.is_empty() && !self.task.is_running()) {
            self.run.update(|run| {
                run.refresh_cast(&self.find());
                run.follow_changes();
            });
        }
    }

    /// Shows a run that has yet to start, with the task and cast of `earlier` if that is given. It is saved with its first line.
    pub fn prepare(self, saved: &SavedScenario, earlier: Option<&Run>, seed: Option<u64>) {
        let mut settings = self.workspace.preferences.read_untracked().settings.unsteered();
        settings.seed = seed.unwrap_or(settings.seed);
        let prepared = Run::prepare(saved, earlier, settings, &self.find());
        let mut run = prepared.clone().unwrap_or_default();
        (run.source, run.profile) = (saved.id.clone(), self.workspace.profile_id.get_untracked());
        self.drafts.set(&draft_of(&saved.id), None);
        self.show(run);
        self.problem.set(prepared.err().map(|error| format!("This scenario cannot run until it is edited. {error}")));
    }

    fn keep(self, mut run: Run) {
        self.drafts
            .set(&draft_of(&run.source), run.lines.is_empty().then(|| serde_json::to_string(&run).unwrap_or_default()));
        if !run.lines.is_empty() {
            run.started = if run.started == 0 { now() } else { run.started };
            self.workspace.runs.put(run.clone());
        }
        self.live.set(BTreeMap::new());
        self.run.set(run);
    }

    /// A step that is being written starts again, with the change made.
    pub fn change(self, change: impl FnOnce(&mut Run)) {
        let (mut run, was_running) = (self.run.get_untracked(), untrack(|| self.task.is_running()));
        // There is no run of a scenario that cannot run.
        if run.id == Id::default() {
            return;
        }
        self.task.stop();
        self.problem.set(None);
        change(&mut run);
        run.follow_changes();
        self.keep(run);
        if was_running || self.is_playing.get_untracked() {
            self.go(self.is_playing.get_untracked());
        }
    }

    /// The user's line or action, for the role that waits for one.
    pub fn answer(self, text: &str) {
        let awaited = self.run.read_untracked().cues().into_iter().find(|cue| cue.is_awaited);
        if let Some(cue) = awaited {
            self.change(|run| run.answer(&cue.role, text));
            self.go(true);
        }
    }

    pub fn set_taken(self, role: &str, is_taken: bool) {
        self.change(|run| run.set_taken(role, is_taken));
    }

    pub fn pause(self) {
        self.task.stop();
        self.is_playing.set(false);
        self.live.set(BTreeMap::new());
    }

    pub fn stop(self) {
        self.pause();
        self.change(Run::stop);
    }

    /// The facts that are switched on, and all that was bought in earlier runs.
    fn customer(self, run: &Run) -> (Vec<String>, Vec<String>) {
        let facts = self.workspace.profile.get_untracked().facts.into_iter().filter(|fact| !fact.is_off);
        let all = self.workspace.runs.items.read_untracked();
        let mut earlier: Vec<_> =
            all.iter().filter(|other| other.profile == run.profile && other.id != run.id).collect();
        earlier.sort_by_key(|run| run.started);
        let purchases = earlier.into_iter().flat_map(|run| &run.scenario.shop).flat_map(|shop| shop.bought.clone());
        (facts.map(|fact| fact.text).collect(), purchases.collect())
    }

    /// Plays on, or else one step. A run that has ended gets its plain assistant. With no model, a recording plays.
    pub fn go(self, plays_on: bool) {
        let Some((client, _, model)) = untrack(|| self.models.ready(self.workspace)) else {
            return recording::run(&self.run.get_untracked()).into_iter().for_each(|played| self.keep(played));
        };
        let mut run = self.run.get_untracked();
        if run.id == Id::default() {
            return;
        } else if run.task().trim().is_empty() {
            return self.problem.set(Some("Give the cast a task first.".into()));
        }
        let ids = untrack(|| self.workspace.map_characters(|character, _| character.id.clone()));
        let library: Vec<_> = ids.iter().map(Id::as_str).filter_map(self.find()).collect();
        (run.model, run.started) = (model, if run.started == 0 { now() } else { run.started });
        self.problem.set(None);
        self.is_playing.set(plays_on);
        self.task.start(async move {
            let show = &|place, text: &str| drop(self.live.write().insert(place, text.into()));
            while run.can_go_on() {
                run.refresh_cast(&self.find());
                let (facts, purchases) = &self.customer(&run);
                let backstage = Backstage { engine: &client, library: &library, facts, purchases, show };
                let (profile, index) = (self.workspace.profile.get_untracked(), self.workspace.index.get_value());
                let result = if run.has_ended() {
                    run.answer_alone(&backstage).await
                } else {
                    run.advance_for(&profile, &index, &backstage).await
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
