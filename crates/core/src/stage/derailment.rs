//! The ways in which a conversation between models goes wrong (Li et al., arXiv 2303.17760).

use serde::{Deserialize, Serialize};

use super::{Line, Run, Source};
use crate::base::text::{has_phrase, words};

/// The share of their words that two lines have in common, at which one echoes the other.
const ECHO: f64 = 0.9;
const THANKS: [&str; 6] = ["thank you", "thanks", "you're welcome", "you are welcome", "my pleasure", "goodbye"];
/// A longer line has something to say besides its thanks.
const MOST_THANKING_WORDS: usize = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Derailment {
    Echo,
    Thanks,
    Swap,
}

fn own_words(line: &Line) -> Vec<String> {
    words(line.text.get(line.given..).unwrap_or_default())
}

fn echoes(line: &Line, earlier: &Line) -> bool {
    let (own, other) = (own_words(line), own_words(earlier));
    let shared = own.iter().filter(|word| other.contains(word)).count();
    !own.is_empty() && shared as f64 >= ECHO * own.len().max(other.len()) as f64
}

fn is_thanks(line: &Line) -> bool {
    let words = own_words(line);
    words.len() <= MOST_THANKING_WORDS && THANKS.iter().any(|phrase| has_phrase(&words, phrase))
}

fn has_swapped(run: &Run, line: &Line) -> bool {
    let names = |role: &str| {
        [role, run.cast.get(role).and_then(|opening| opening.speaker.as_ref()).map_or("", |speaker| &speaker.name)]
            .map(|name| words(name).join(" "))
    };
    let (said, own) = (own_words(line), names(&line.role));
    let claims = |name: &String| {
        ["i am", "i'm", "i am the", "i'm the", "i am your", "i'm your", "my name is"]
            .iter()
            .any(|claim| has_phrase(&said, &format!("{claim} {name}")))
            || ["as the", "as your"].iter().any(|claim| said.join(" ").starts_with(&format!("{claim} {name} ")))
    };
    run.cast.keys().flat_map(|role| names(role)).any(|name| !name.is_empty() && !own.contains(&name) && claims(&name))
}

/// The lines from `first` on are new, and were written side by side.
pub(super) fn find(run: &Run, first: usize, may_echo: bool) -> Option<Derailment> {
    let is_spoken = |line: &&Line| line.source == Source::Model;
    let earlier: Vec<_> = run.lines[..first].iter().filter(is_spoken).rev().take(4).collect();
    let is_echo = |line: &Line, before: &[&Line]| before.iter().take(3).any(|other| echoes(line, other));
    // One repeat may be a quotation, and one exchange of thanks is only manners.
    let derail = |line: &Line| match earlier.split_first() {
        _ if has_swapped(run, line) => Some(Derailment::Swap),
        Some((last, [before, ..])) if [line, last, before].into_iter().all(is_thanks) => Some(Derailment::Thanks),
        Some((last, before)) if !may_echo && is_echo(line, &earlier) && is_echo(last, before) => Some(Derailment::Echo),
        _ => None,
    };
    run.lines[first..].iter().filter(is_spoken).find_map(derail)
}
