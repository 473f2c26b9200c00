//! What a reply must be like to pass. A check is one line, spelled as in promptfoo's `__expected` where that has it.

use regex_lite::{Regex, RegexBuilder};
use serde::de::IgnoredAny;

use crate::base::text::{folded, shorten, tidied};

const MOST_CHECKS: usize = 20;
/// As in promptfoo.
const USUAL_CLOSENESS: f64 = 0.8;

/// An example of each kind, and what it asks. `not-` in front of any turns it round.
pub const KINDS: [(&str, &str); 12] = [
    ("matey", "Has these words, in any letter case. It is short for icontains"),
    ("contains: Paris", "Has them in this letter case"),
    ("icontains-any: stew, soup", "Has one of them. With contains-any, in this letter case"),
    ("icontains-all: salt, pepper", "Has all of them"),
    ("starts-with: Arr", "Begins so"),
    ("equals: Yes.", "Is exactly this"),
    ("regex: \\d+ (g|kg)", "Matches the pattern"),
    ("is-json", "Is valid JSON"),
    ("max-words: 50", "Has at most so many words, and was not cut off"),
    ("similar(0.6): Rain is falling water.", "Is at least this close in meaning, from 0 to 1"),
    ("keeps-limits", "Offers nothing that the profile's limits rule out, going by its words"),
    ("lift: 0.5", "Is this much likelier under the column's prompt than under the base prompt, in nats a token"),
];

pub(super) struct Check {
    /// As it was typed.
    pub line: String,
    pub is_negated: bool,
    pub test: Test,
}

pub(super) enum Test {
    Has { texts: Vec<String>, needs_all: bool, ignores_case: bool },
    StartsWith(String),
    Equals(String),
    Pattern(Regex),
    Json,
    MostWords(usize),
    Similar { text: String, least: f64 },
    KeepsLimits,
    Lift(f64),
}

/// A line's kind, what stands in brackets behind that, and its value. Nothing, if it is only words to look for.
fn parts(line: &str) -> Option<(&str, Option<&str>, &str)> {
    let (head, value) = line.split_once(':').unwrap_or((line, ""));
    let (kind, bracketed) = head
        .strip_suffix(')')
        .and_then(|head| head.split_once('('))
        .map_or((head, None), |(kind, rest)| (kind, Some(rest)));
    let is_word = !kind.is_empty() && kind.chars().all(|letter| letter.is_ascii_lowercase() || letter == '-');
    let stands_alone =
        ["is-", "contains-", "keeps-"].iter().any(|start| kind.trim_start_matches("not-").starts_with(start));
    (is_word && !value.starts_with("//") && (head != line || stands_alone)).then_some((kind, bracketed, value.trim()))
}

impl Check {
    pub fn is_bare(line: &str) -> bool {
        parts(line).is_none()
    }

    pub fn read_all(lines: &str) -> Result<Vec<Self>, String> {
        let lines: Vec<_> =
            lines.lines().map(str::trim).filter(|line| !line.is_empty()).take(MOST_CHECKS + 1).collect();
        match lines.len() {
            ..=MOST_CHECKS => lines.into_iter().map(Self::read).collect(),
            _ => Err(format!("there can be {MOST_CHECKS} checks.")),
        }
    }

    pub fn read(line: &str) -> Result<Self, String> {
        let (whole_kind, bracketed, value) = parts(line).unwrap_or(("icontains", None, line));
        let needs = |what: &str| format!("“{}” needs {what}.", shorten(line, 40));
        let number = |text: &str| text.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite());
        let kind = whole_kind.strip_prefix("not-").unwrap_or(whole_kind);
        let has = |texts: Vec<String>| match texts.is_empty() {
            true => Err(needs("words after its colon")),
            false => Ok(Test::Has { texts, needs_all: !kind.ends_with("-any"), ignores_case: kind.starts_with('i') }),
        };
        let given =
            || Some(value.to_owned()).filter(|value| !value.is_empty()).ok_or_else(|| needs("words after its colon"));
        let test = match kind {
            "contains" | "icontains" => has(vec![given()?])?,
            "contains-any" | "contains-all" | "icontains-any" | "icontains-all" => has(list(value))?,
            "starts-with" => Test::StartsWith(given()?),
            "equals" => Test::Equals(given()?),
            "regex" => Test::Pattern(
                RegexBuilder::new(&given()?)
                    .size_limit(100_000)
                    .build()
                    .map_err(|error| needs(&format!("a valid pattern ({error})")))?,
            ),
            "is-json" if value.is_empty() => Test::Json,
            "keeps-limits" if value.is_empty() => Test::KeepsLimits,
            "max-words" => Test::MostWords(value.parse().map_err(|_| needs("a number of words"))?),
            "lift" => Test::Lift(number(value).ok_or_else(|| needs("a number, such as 0.5"))?),
            "similar" => {
                let least = bracketed.map_or(Some(USUAL_CLOSENESS), number).filter(|least| (0.0..=1.0).contains(least));
                Test::Similar { text: given()?, least: least.ok_or_else(|| needs("a closeness from 0 to 1"))? }
            }
            _ => {
                return Err(format!(
                    "Twofold has no such check as “{}”. To look for these words, put “icontains:” in front.",
                    shorten(line, 40)
                ));
            }
        };
        Ok(Self { line: line.into(), is_negated: kind != whole_kind, test })
    }

    pub fn compares_meaning(&self) -> bool {
        matches!(self.test, Test::Similar { .. })
    }
}

/// Commas divide it, except inside double quotes.
fn list(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let items = text.split(|mark| {
        is_quoted ^= mark == '"';
        mark == ',' && !is_quoted
    });
    items.map(|item| item.trim().trim_matches('"').to_owned()).filter(|item| !item.is_empty()).collect()
}

impl Test {
    /// Nothing, for a test that takes a model. Nobody knows how long a reply that `is_cut_off` would have been.
    pub fn holds(&self, reply: &str, is_cut_off: bool) -> Option<bool> {
        Some(match self {
            Self::Has { texts, needs_all, ignores_case } => {
                let form = |text: &str| if *ignores_case { folded(&tidied(text)) } else { tidied(text) };
                let (reply, mut texts) = (form(reply), texts.iter().map(|text| form(text)));
                if *needs_all {
                    texts.all(|text| reply.contains(&text))
                } else {
                    texts.any(|text| reply.contains(&text))
                }
            }
            Self::StartsWith(start) => tidied(reply).starts_with(&tidied(start)),
            Self::Equals(text) => tidied(reply) == tidied(text),
            Self::Pattern(pattern) => pattern.is_match(reply),
            Self::Json => serde_json::from_str::<IgnoredAny>(reply).is_ok(),
            Self::MostWords(most) => !is_cut_off && reply.split_whitespace().count() <= *most,
            Self::Similar { .. } | Self::KeepsLimits | Self::Lift(_) => return None,
        })
    }
}
