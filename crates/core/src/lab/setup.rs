//! Reads the fields that several instruments' set-ups share. A refusal says what to change.

use std::ops::RangeInclusive;

use serde_json::Value;
use twofold_interface::Shaping;

use super::LabError;
use crate::base::loose::Loose;
use crate::domain::character::traits::{self, Trait};
use crate::domain::way::Way;

const MOST_SUBJECTS: usize = 30;
const MOST_MESSAGES: usize = 500;

pub struct Subject {
    pub who: Who,
    /// How a character of the library is made.
    pub way: Way,
    /// On top of that.
    pub shaping: Shaping,
}

/// Who is measured.
pub enum Who {
    Plain,
    /// A system prompt alone.
    Prompt(String),
    /// One of the library, with a sentence added to its description unless that is empty.
    Character {
        id: String,
        added: String,
    },
}

pub fn way(holder: &Value) -> Way {
    Way::find(holder["way"].text()).unwrap_or_default()
}

/// The end of a slider, such as `E+` or `N-`.
fn slider(end: &str) -> Shaping {
    let strength = |big: Trait| {
        [("+", 1.0), ("-", -1.0)].into_iter().find(|(sign, _)| end.strip_prefix(big.letter()) == Some(sign))
    };
    traits::steering(Trait::ALL.map(|big| strength(big).map_or(0.0, |(_, strength)| strength)))
}

pub fn subjects(setup: &Value) -> Result<Vec<Subject>, LabError> {
    let read = |subject: &Value| {
        let who = match (subject["character"].text(), subject["text"].text().trim()) {
            ("", "") => Who::Plain,
            ("", prompt) => Who::Prompt(prompt.into()),
            (id, added) => Who::Character { id: id.into(), added: added.into() },
        };
        let given = serde_json::from_str::<Shaping>(&subject["shaping"].to_string()).unwrap_or_default();
        Subject { who, way: way(subject), shaping: given.and(slider(subject["slider"].text())) }
    };
    Ok(listed(&setup["subjects"], 1..=MOST_SUBJECTS, "characters")?.iter().map(read).collect())
}

pub fn messages(setup: &Value) -> Result<Vec<String>, LabError> {
    lines(&setup["messages"], "messages")
}

pub fn lines(text: &Value, noun: &str) -> Result<Vec<String>, LabError> {
    let lines = text.text().lines().map(str::trim).filter(|line| !line.is_empty());
    let refusal = || LabError::Setup(format!("Give from 1 to {MOST_MESSAGES} {noun}, one on each line."));
    Some(lines.map(String::from).collect::<Vec<_>>())
        .filter(|lines| (1..=MOST_MESSAGES).contains(&lines.len()))
        .ok_or_else(refusal)
}

pub fn listed<'a>(list: &'a Value, range: RangeInclusive<usize>, noun: &str) -> Result<&'a [Value], LabError> {
    let refusal = || LabError::Setup(format!("Give from {} to {} {noun}.", range.start(), range.end()));
    Some(list.items()).filter(|items| range.contains(&items.len())).ok_or_else(refusal)
}

pub fn counted(number: &Value, range: RangeInclusive<usize>, label: &str) -> Result<usize, LabError> {
    let refusal = || LabError::Setup(format!("{label} must be a number from {} to {}.", range.start(), range.end()));
    number.count().filter(|count| range.contains(count)).ok_or_else(refusal)
}
