//! Finds an entry's key in the chat.

use regex_lite::{Regex, RegexBuilder};

pub const MOST_PATTERN_BYTES: usize = 500;
/// Of a compiled pattern, which counted repeats can make far larger than its text.
const MOST_COMPILED_BYTES: usize = 20_000;

pub struct Scanned {
    text: String,
    lower_case: String,
}

#[derive(Clone, Copy)]
pub struct Matching {
    pub is_case_sensitive: bool,
    pub is_whole_words: bool,
    /// The entry says that its keys are patterns.
    pub has_patterns: bool,
}

/// The body and flags of `/body/flags`.
fn slashed(key: &str) -> Option<(&str, &str)> {
    let (body, flags) = key.strip_prefix('/')?.rsplit_once('/')?;
    (!body.is_empty() && flags.chars().all(|flag| "gimsuy".contains(flag))).then_some((body, flags))
}

/// SillyTavern marks every entry as having patterns, so a key without a pattern's signs stays a word.
pub fn pattern(key: &str, matching: Matching) -> Option<(&str, &str)> {
    let is_bare_pattern = matching.has_patterns && key.contains(['\\', '|', '[', '(', '*', '+', '?', '^', '$']);
    slashed(key).or(is_bare_pattern.then_some((key, if matching.is_case_sensitive { "" } else { "i" })))
}

fn compile((body, flags): (&str, &str)) -> Option<Regex> {
    RegexBuilder::new(&body.replace("\\/", "/"))
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains('m'))
        .dot_matches_new_line(flags.contains('s'))
        .size_limit(MOST_COMPILED_BYTES)
        .build()
        .ok()
}

/// Look-around and back-references count as broken: matching here never backtracks.
pub fn is_broken_pattern(key: &str) -> bool {
    slashed(key).is_some_and(|pattern| compile(pattern).is_none())
}

/// Divides typed keys at their commas, except inside a `/pattern/`.
pub fn split_keys(text: &str) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for part in text.split(',') {
        match keys.last_mut().filter(|key| key.trim().starts_with('/') && slashed(key.trim()).is_none()) {
            Some(open) => open.extend([",", part]),
            None => keys.push(part.into()),
        }
    }
    keys.iter().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty()).collect()
}

impl Scanned {
    pub fn new(text: String) -> Self {
        Self { lower_case: text.to_lowercase(), text }
    }

    pub fn has(&self, key: &str, matching: Matching) -> bool {
        let fits = |pattern| {
            key.len() <= MOST_PATTERN_BYTES && compile(pattern).is_some_and(|regex| regex.is_match(&self.text))
        };
        pattern(key, matching).is_some_and(fits) || slashed(key).is_none() && self.has_words(key, matching)
    }

    fn has_words(&self, key: &str, matching: Matching) -> bool {
        let (text, key) =
            if matching.is_case_sensitive { (&self.text, key.into()) } else { (&self.lower_case, key.to_lowercase()) };
        let is_in_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
        let stands_alone =
            |start: usize| !text[..start].ends_with(is_in_word) && !text[start + key.len()..].starts_with(is_in_word);
        let needs_bounds = matching.is_whole_words && !key.contains(char::is_whitespace);
        !key.is_empty() && text.match_indices(&key).any(|(start, _)| !needs_bounds || stands_alone(start))
    }
}
