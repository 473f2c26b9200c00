//! Lorebooks: entries that join a character's prompt when the conversation mentions their keys.

mod entry;
mod key;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use twofold_interface::Role;

use crate::base::loose::Loose;
use entry::Entry;
pub use entry::without_decorators;
use key::{MOST_PATTERN_BYTES, Scanned};
pub use key::{is_broken_pattern, split_keys};

const MOST_ENTRIES: usize = 5000;
const MOST_PATTERNS: usize = 500;
/// As SillyTavern ships.
const USUAL_SCAN_DEPTH: usize = 2;
/// Of the chat, and again of the entries that call up others. No budget holds more.
const MOST_SCANNED_BYTES: usize = 16_000;
const MOST_ROUNDS: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LoreError {
    #[error("Its lorebook has more than {MOST_ENTRIES} entries.")]
    TooManyEntries,
    #[error("Its lorebook has more than {MOST_PATTERNS} patterns.")]
    TooManyPatterns,
    #[error("Lorebook entry {0} has a pattern of more than {MOST_PATTERN_BYTES} bytes.")]
    LongPattern(usize),
}

/// An entry that a message called up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fired {
    /// Its place in the book, from 0.
    pub entry: usize,
    pub title: String,
    pub cause: Cause,
    pub place: Place,
    /// Empty if the budget had no room for it.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Constant,
    Key(String),
    /// This key is in another entry that fired.
    Recursion(String),
    /// It fired before, and stays on.
    Kept,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    BeforeCharacter,
    AfterCharacter,
    /// This many messages from the end of the chat.
    Depth(usize, Role),
}

impl Fired {
    pub fn reason(&self) -> String {
        let reason = match &self.cause {
            Cause::Constant => "always on".into(),
            Cause::Key(key) => format!("the chat mentions “{key}”"),
            Cause::Recursion(key) => format!("another entry mentions “{key}”"),
            Cause::Kept => "it fired earlier, and stays on".into(),
        };
        if self.text.is_empty() { format!("{reason}, but the budget had no room for it") } else { reason }
    }
}

/// Expands the macros in an entry's text.
pub(crate) trait Expand {
    fn as_prompted(&self, text: &str) -> String;
    /// With its hidden keys, by which one entry calls up another.
    fn as_scanned(&self, text: &str) -> String;
}

/// What a pane's conversation has come to.
pub(crate) struct Chat<'a> {
    /// Oldest first, ending with the new message.
    pub messages: Vec<&'a str>,
    /// What fired for each earlier reply, oldest first.
    pub earlier: Vec<&'a [Fired]>,
    /// Which greeting opened it, if any.
    pub greeting: Option<usize>,
    pub seed: u64,
}

/// An entry that fired, before the budget has had its say.
pub(crate) struct Candidate {
    pub fired: Fired,
    order: f64,
}

pub fn check(book: &Value) -> Result<(), LoreError> {
    let entries = book["entries"].items();
    if entries.len() > MOST_ENTRIES {
        return Err(LoreError::TooManyEntries);
    }
    let mut patterns = 0;
    for (index, entry) in entries.iter().enumerate() {
        for length in Entry::read(index, entry).pattern_lengths() {
            patterns += 1;
            if length > MOST_PATTERN_BYTES {
                return Err(LoreError::LongPattern(index + 1));
            }
        }
    }
    if patterns > MOST_PATTERNS { Err(LoreError::TooManyPatterns) } else { Ok(()) }
}

/// The entries that fire, the one with the best claim on the budget first.
pub(crate) fn activate(book: &Value, chat: &Chat, macros: &impl Expand) -> Vec<Candidate> {
    let entries = book["entries"].items().iter().enumerate().map(|(index, entry)| Entry::read(index, entry));
    let mut waiting: Vec<_> = entries.filter(|entry| entry.may_fire(chat)).collect();
    let book_depth = book["scan_depth"].count().unwrap_or(USUAL_SCAN_DEPTH);
    let rounds = if book["recursive_scanning"].flag() == Some(true) { MOST_ROUNDS } else { 1 };
    let (mut fired, mut called_up) = (Vec::<(Entry, Cause)>::new(), String::new());
    for round in 0..rounds {
        let mut scans = std::collections::BTreeMap::new();
        let already = fired.len();
        for entry in std::mem::take(&mut waiting) {
            let depth = entry.scan_depth().unwrap_or(book_depth).min(chat.messages.len());
            let scanned = scans.entry(depth).or_insert_with(|| {
                let text = chat.messages[chat.messages.len() - depth..].join("\n");
                let start = text.ceil_char_boundary(text.len().saturating_sub(MOST_SCANNED_BYTES));
                Scanned::new(format!("{}{called_up}", &text[start..]))
            });
            match entry.cause(scanned, chat, round, macros) {
                Some(cause) => fired.push((entry, cause)),
                None => waiting.push(entry),
            }
        }
        let length = called_up.len();
        for (entry, _) in fired[already..].iter().filter(|(entry, _)| entry.calls_up_others()) {
            if called_up.len() < MOST_SCANNED_BYTES {
                called_up += &format!("\n{}", macros.as_scanned(&entry.content));
            }
        }
        called_up.truncate(called_up.floor_char_boundary(MOST_SCANNED_BYTES));
        if called_up.len() == length {
            break;
        }
    }
    fired.sort_by(|(a, _), (b, _)| b.priority().total_cmp(&a.priority()));
    let mut groups = std::collections::HashSet::new();
    fired.retain(|(entry, _)| entry.groups().into_iter().all(|group| groups.insert(group)));
    let candidate = |(entry, cause): (Entry, Cause)| Candidate {
        order: entry.order(),
        fired: Fired {
            entry: entry.index,
            title: entry.title(),
            cause,
            place: entry.place(),
            text: macros.as_prompted(&entry.content),
        },
    };
    fired.into_iter().map(candidate).filter(|candidate| !candidate.fired.text.is_empty()).collect()
}

/// In the order of the prompt. `tokens` has the size of each candidate; one past its end does not fit.
pub(crate) fn spend(mut candidates: Vec<Candidate>, tokens: &[usize], budget: usize) -> Vec<Fired> {
    let mut spent = 0usize;
    for (index, candidate) in candidates.iter_mut().enumerate() {
        spent = spent.saturating_add(tokens.get(index).copied().unwrap_or(usize::MAX));
        if spent > budget {
            candidate.fired.text.clear();
        }
    }
    candidates.sort_by(|a, b| a.order.total_cmp(&b.order).then(a.fired.entry.cmp(&b.fired.entry)));
    candidates.into_iter().map(|candidate| candidate.fired).collect()
}

/// A new entry, with every field that the specification requires.
pub fn blank_entry() -> Value {
    serde_json::json!({ "keys": [], "content": "", "enabled": true, "insertion_order": 100, "use_regex": false, "extensions": {} })
}
