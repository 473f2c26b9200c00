//! What every world needs to be set up: its data, its goal, and dice to draw a task with.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::text::{has_phrase, shorten, words};

/// Longer names would crowd out the task in a prompt.
const MOST_NAME_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {cause}.")]
#[non_exhaustive]
pub struct WorldError {
    /// Of the scenario's `world`.
    pub field: &'static str,
    pub cause: String,
}

pub fn require(holds: bool, cause: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(cause.into()) }
}

/// Names that actions refer to: from one to `most`, each short, and none twice.
pub fn require_names<'a>(names: impl IntoIterator<Item = &'a String>, most: usize, what: &str) -> Result<(), String> {
    let mut seen = std::collections::BTreeSet::new();
    for name in names {
        let is_fit = (1..=MOST_NAME_BYTES).contains(&name.len()) && name == name.trim() && !name.contains(": ");
        let short = shorten(name, 40);
        require(is_fit, format!("among the {what}, “{short}” is empty, too long, or has “: ” or a space at an end"))?;
        require(seen.insert(name), format!("among the {what}, “{short}” stands twice"))?;
    }
    require((1..=most).contains(&seen.len()), format!("it needs {what}, from 1 to {most}"))
}

/// The contents of a world's file.
pub trait Data: DeserializeOwned + 'static {
    fn built_in() -> &'static Self;

    fn check(&self) -> Result<(), String>;
}

/// A scenario's own data, or else the built-in, which no run has to store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Own<T>(Option<T>);

impl<T: Data> Own<T> {
    pub fn read(data: &Value) -> Result<Self, WorldError> {
        let own: Option<T> = field("data", data)?;
        own.iter().try_for_each(T::check).map_err(|cause| WorldError { field: "data", cause })?;
        Ok(Self(own))
    }

    pub fn is_own(&self) -> bool {
        self.0.is_some()
    }
}

impl<T: Data> std::ops::Deref for Own<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().unwrap_or_else(|| T::built_in())
    }
}

fn field<T: DeserializeOwned>(field: &'static str, value: &Value) -> Result<Option<T>, WorldError> {
    // Through text, so that the page carries one reader for each type.
    serde_json::from_str(&value.to_string()).map_err(|error| {
        let cause = error.to_string();
        WorldError { field, cause: cause.rsplit_once(" at line").map_or(&*cause, |(cause, _)| cause).into() }
    })
}

/// The goal of `task`. An empty task is drawn, with its goal. Otherwise the goal is `given`, or what `read` finds in it.
pub fn goal<T: DeserializeOwned>(
    given: &Value,
    task: &mut String,
    draw: impl FnOnce() -> (String, T),
    read: impl FnOnce(&str) -> Option<T>,
) -> Result<Option<T>, WorldError> {
    let given = field("goal", given)?;
    if !task.is_empty() {
        return Ok(given.or_else(|| read(task)));
    }
    let (drawn, goal) = draw();
    *task = drawn;
    Ok(Some(goal))
}

/// It rolls in 32 bits, so a seed draws the same in a browser as in the command.
pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    pub fn below(&mut self, bound: usize) -> usize {
        self.0.u32(..bound.max(1) as u32) as usize
    }

    /// `options` must not be empty.
    pub fn pick<'a, T>(&mut self, options: &'a [T]) -> &'a T {
        &options[self.below(options.len())]
    }

    pub fn shuffled<T>(&mut self, mut items: Vec<T>) -> Vec<T> {
        (1..items.len()).for_each(|place| items.swap(place, self.below(place + 1)));
        items
    }

    /// A place among `shares`, each as often as its share.
    pub fn by_shares(&mut self, shares: &[f64]) -> usize {
        let mut left = self.0.f64();
        let is_reached = |share: &f64| {
            left -= share;
            left < 0.0
        };
        shares.iter().position(is_reached).unwrap_or(0)
    }
}

/// Whether the [`words`] that were `said` hold a name from a world's data, however that is cased or hyphenated.
pub fn says(said: &[String], name: &str) -> bool {
    has_phrase(said, &words(name).join(" "))
}

/// With “a” or “an”.
pub fn indefinite(noun: &str) -> String {
    format!("{} {noun}", if noun.starts_with(['a', 'e', 'i', 'o', 'u']) { "an" } else { "a" })
}

/// The numbers that `text` has in digits, such as 8,000 or 7.5, each once.
pub fn numbers(text: &str) -> Vec<f64> {
    const MOST: usize = 6;
    let mut found = Vec::new();
    for digits in text.split(|mark: char| !mark.is_ascii_digit() && !",.".contains(mark)) {
        let number = digits.trim_matches([',', '.']).replace(',', "").parse::<f64>().ok();
        found.extend(number.filter(|number| *number < 1e9 && found.len() < MOST && !found.contains(number)));
    }
    found
}
