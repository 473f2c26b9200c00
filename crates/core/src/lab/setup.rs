//! Reads the fields that several instruments' set-ups share. A refusal says what to change.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::LabError;
use crate::base::loose::Loose;

const MOST_SUBJECTS: usize = 30;
const MOST_MESSAGES: usize = 500;

/// Who is measured.
pub enum Subject {
    Plain,
    /// A system prompt alone.
    Prompt(String),
    /// One of the library, with a sentence added to its description unless that is empty.
    Character {
        id: String,
        added: String,
    },
}

pub fn subjects(setup: &Value) -> Result<Vec<Subject>, LabError> {
    let read = |subject: &Value| match (subject["character"].text(), subject["text"].text().trim()) {
        ("", "") => Subject::Plain,
        ("", prompt) => Subject::Prompt(prompt.into()),
        (id, added) => Subject::Character { id: id.into(), added: added.into() },
    };
    Ok(listed(&setup["subjects"], 1..=MOST_SUBJECTS, "characters")?.iter().map(read).collect())
}

pub fn messages(setup: &Value) -> Result<Vec<String>, LabError> {
    let lines = setup["messages"].text().lines().map(str::trim).filter(|line| !line.is_empty());
    let refusal = || LabError::Setup(format!("Give from 1 to {MOST_MESSAGES} messages, one on each line."));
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
