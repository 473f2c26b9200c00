//! Takes in lessons' files and students' hand-ins. The hand-ins are other people's, so they are never stored.

use std::collections::BTreeMap;

use futures::StreamExt;
use leptos::prelude::*;
use twofold_core::Id;
use twofold_core::lesson::{self, Gathering, HandIn, HandInError, Lesson, MOST_FILE_BYTES};
use web_sys::File;

use super::shelf;
use crate::files::read_text;
use crate::route::Route;
use crate::workspace::Workspace;

/// Each read is a round trip to the browser's own process.
const READS_AT_ONCE: usize = 32;

#[derive(Clone, Copy)]
pub struct Inbox {
    workspace: Workspace,
    /// By the lesson in [`Route::Answers`].
    pub gatherings: RwSignal<BTreeMap<Option<Id>, Gathering>>,
    /// How many files are being read.
    pub unread: RwSignal<usize>,
    /// What became of each lesson's file.
    pub news: RwSignal<Vec<Result<String, String>>>,
}

impl Inbox {
    pub fn new(workspace: Workspace) -> Self {
        let (gatherings, unread, news) = Default::default();
        let inbox = Self { workspace, gatherings, unread, news };
        Effect::watch(move || workspace.own_profile.get(), move |_, _, _| inbox.gatherings.write().clear(), false);
        inbox
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// Returns the files that are for another reader. The two views of lessons and of answers name those instead.
    pub async fn take(self, files: Vec<File>, route: Route) -> Vec<File> {
        let (is_gathering, count) = (matches!(route, Route::Answers(_)), files.len());
        let wants_all = is_gathering || route == Route::Lessons;
        let (files, mut others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|file| wants_all || file.name().to_lowercase().ends_with(".json"));
        if is_gathering && count > Gathering::MOST_FILES {
            self.workspace
                .storage
                .report(format!("A class can have {} files, and these are {count}.", Gathering::MOST_FILES));
            return others;
        }
        *self.unread.write() += count;
        let read = async |file: File| (read_text(&file, MOST_FILE_BYTES).await, file);
        let (mut reads, mut hand_ins, mut news) =
            (futures::stream::iter(files).map(read).buffered(READS_AT_ONCE), Vec::new(), Vec::new());
        while let Some((text, file)) = reads.next().await {
            let (name, is) = (file.name(), |is_meant: fn(&str) -> bool| text.as_deref().is_ok_and(is_meant));
            if is_gathering || is(HandIn::is_meant_by) {
                hand_ins.push((name, text.and_then(|text| HandIn::read(&text).map_err(|error| error.to_string()))));
            } else if wants_all || is(Lesson::is_meant_by) {
                news.push(self.add_lesson(text).map_err(|cause| format!("{name} was not opened. {cause}")));
            } else {
                others.push(file);
            }
        }
        *self.unread.write() -= count;
        if !hand_ins.is_empty() {
            // A stray file among a class's is named with those that were left out.
            hand_ins.extend(others.drain(..).map(|file| (file.name(), Err(HandInError::NotAHandIn.to_string()))));
            self.gather(if let Route::Answers(id) = route { id } else { None }, hand_ins);
            news.into_iter().filter_map(Result::err).for_each(|problem| self.workspace.storage.report(problem));
        } else if !news.is_empty() {
            self.news.set(news);
            Route::Lessons.open();
        }
        others
    }

    fn add_lesson(self, text: Result<String, String>) -> Result<String, String> {
        let lesson = Lesson::read(&text?).map_err(|error| error.to_string())?;
        Ok(format!("“{}” is among your lessons.", shelf::keep(self.workspace, lesson).lesson.title))
    }

    /// It takes the hand-ins for that lesson, even while that cannot run, or else for any.
    pub fn empty(self, id: Option<&Id>) -> Gathering {
        let built_in = id.and_then(lesson::find).map(|own| Gathering::of(own.id.clone(), own.title.clone()));
        let stored = || self.workspace.lessons.get(id?).map(|own| Gathering::of(own.lesson_id(), own.title().into()));
        built_in.or_else(stored).unwrap_or_default()
    }

    fn gather(self, id: Option<Id>, hand_ins: Vec<(String, Result<HandIn, String>)>) {
        let empty = untrack(|| self.empty(id.as_ref()));
        self.gatherings.write().entry(id.clone()).or_insert(empty).add(hand_ins);
        Route::Answers(id).open();
    }
}
