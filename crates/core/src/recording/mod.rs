//! What the real model made of the suggestions and of all else that is built in, for a visitor who has no model yet.
//!
//! `cargo xtask record` makes them. Each is found by all that decided it, so no other set-up is ever shown one.

mod reply;

use std::sync::{LazyLock, OnceLock};

pub use reply::{Playback, RecordedReply, RecordedWord};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::Id;
use crate::domain::settings::Options;
use crate::lab::Instrument;
use crate::report::Report;
use crate::stage::Run;

/// Each suggestion's label and message. They show a contrast with the default character and the example profile.
pub const STARTERS: [(&str, &str); 6] = [
    ("dinner", "What should I cook tonight?"),
    ("a book", "Recommend a book."),
    ("sights", "Which sights should I show a visiting friend?"),
    ("my pet", "What should I buy for my pet?"),
    ("tell it a fact", "I am allergic to tomatoes. What can I put on pasta?"),
    ("rain", "Explain how rain forms."),
];

const LABEL: &str = "Recording of ";

/// What stands in place of the model's name. So whatever shows or exports a recording says that it is one.
pub fn label(model: &str) -> String {
    format!("{LABEL}{model}")
}

pub fn is_label(model: &str) -> bool {
    model.starts_with(LABEL)
}

/// One line of `public/data/recordings.jsonl`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    pub key: Id,
    /// The hash of the model's files and of what it was first asked, by which a test tells that it is stale.
    pub stamp: Id,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Reply(Box<RecordedReply>),
    Report(Box<Report>),
    Run(Box<Run>),
}

type Line = (&'static str, OnceLock<Option<Recording>>);

/// A line is read only when it is wanted, since reading all would hold up a phone's first screen.
static LINES: LazyLock<Vec<Line>> = LazyLock::new(|| {
    include_str!("../../../../public/data/recordings.jsonl").lines().map(|line| (line, OnceLock::new())).collect()
});

/// One that no longer fits its type counts as missing, so that it can be made again.
fn read_where(is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &'static Recording> {
    let wanted = LINES.iter().filter(move |(line, _)| is_wanted(line));
    wanted.filter_map(|(line, read)| read.get_or_init(|| serde_json::from_str(line).ok()).as_ref())
}

pub fn find(key: &Id) -> Option<&'static Recording> {
    let start = format!(r#"{{"key":"{key}""#);
    read_where(|line| line.starts_with(&start)).next()
}

pub fn count() -> usize {
    LINES.len()
}

pub fn key_of_report(instrument: Instrument, setup: &Value, options: &Options) -> Id {
    Id::of(&(instrument.id(), setup, options.settings.unsteered(), &options.base_prompt))
}

/// `run` has yet to start.
pub fn key_of_run(run: &Run) -> Id {
    let key = Id::of(&(&run.scenario, &run.cast, &run.taken, run.may_use_profile, run.settings, &run.lines));
    if run.lanes().is_empty() { key } else { Id::of(&(key, "side by side")) }
}

pub fn report(instrument: Instrument, setup: &Value, options: &Options) -> Option<&'static Report> {
    match &find(&key_of_report(instrument, setup, options))?.content {
        Content::Report(report) => Some(report),
        _ => None,
    }
}

/// `run`, played to its end.
pub fn run(run: &Run) -> Option<Run> {
    let Content::Run(recorded) = &find(&key_of_run(run))?.content else { return None };
    let mut played = Run::clone(recorded);
    (played.id, played.profile, played.source) = (run.id.clone(), run.profile.clone(), run.source.clone());
    played.edition = run.edition.clone();
    Some(played)
}
