//! Big Five inventories: Twofold's own, which is model-written, and any that comes as CSV.

use std::sync::LazyLock;

use serde_json::Value;

use crate::base::loose::Loose;
use crate::domain::character::traits::Trait;
use crate::formats::table_file;

const MOST_STATEMENTS: usize = 1000;
const MOST_CHARACTERS: usize = 300;
/// The first this many of the built-in inventory are its short form, and balanced too.
const SHORT: usize = 20;
const COLUMNS: [&[&str]; 3] = [&["text", "statement"], &["trait", "factor"], &["key", "keyed"]];

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub text: String,
    pub measures: Trait,
    /// Agreeing counts against the trait.
    pub is_reversed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InventoryError {
    #[error("An inventory needs a header row with the columns text, trait and key.")]
    NoHeader,
    #[error("An inventory needs from 1 to {MOST_STATEMENTS} statements.")]
    Size,
    #[error("Statement {0} is empty, or longer than {MOST_CHARACTERS} characters.")]
    Text(usize),
    #[error("Statement {0} has the trait “{1}”. Use O, C, E, A or N.")]
    Trait(usize, String),
    #[error("Statement {0} has the key “{1}”. Use 1, or -1 for a reversed one.")]
    Key(usize, String),
}

pub static BUILT_IN: LazyLock<Vec<Statement>> = LazyLock::new(|| {
    read(include_str!("../../../../public/data/inventory.csv")).expect("the built-in inventory is valid")
});

pub fn read(csv: &str) -> Result<Vec<Statement>, InventoryError> {
    let rows = table_file::rows(csv, MOST_STATEMENTS + 1);
    let header = table_file::header(&rows, &COLUMNS.concat()).ok_or(InventoryError::NoHeader)?;
    let [Some(text), Some(measures), Some(key)] = COLUMNS.map(|names| table_file::column(&rows[header], names)) else {
        return Err(InventoryError::NoHeader);
    };
    let statement = |(row, number): (&Vec<String>, usize)| {
        let [text, measures, key] = [text, measures, key].map(|column| row.get(column).map_or("", String::as_str));
        let short = |cell| crate::base::text::shorten(cell, 20);
        let sign = key.trim_start_matches('\'').replace(['−', '–'], "-").replace(',', ".");
        Ok(Statement {
            text: Some(text)
                .filter(|text| (1..=MOST_CHARACTERS).contains(&text.chars().count()))
                .ok_or(InventoryError::Text(number))?
                .into(),
            measures: Trait::find(measures).ok_or_else(|| InventoryError::Trait(number, short(measures)))?,
            is_reversed: match (sign.as_str(), sign.parse::<f64>()) {
                ("-", _) | (_, Ok(-1.0)) => true,
                ("+", _) | (_, Ok(1.0)) => false,
                _ => return Err(InventoryError::Key(number, short(key))),
            },
        })
    };
    match &rows[header + 1..] {
        rows if (1..=MOST_STATEMENTS).contains(&rows.len()) => rows.iter().zip(1..).map(statement).collect(),
        _ => Err(InventoryError::Size),
    }
}

/// The one that a set-up names.
pub(super) fn chosen(setup: &Value) -> Result<Vec<Statement>, InventoryError> {
    match setup["inventory"].text() {
        "file" => read(setup["csv"].text()),
        "long" => Ok(BUILT_IN.clone()),
        _ => Ok(BUILT_IN[..SHORT].to_vec()),
    }
}

impl Statement {
    /// Inventories often leave out the subject, as in “Worry about things”, or address the reader.
    pub fn in_first_person(&self) -> String {
        let mut words: Vec<_> = self.text.split_whitespace().map(String::from).collect();
        let first = words.first().map(|word| word.to_lowercase().replace('’', "'")).unwrap_or_default();
        let has_subject =
            ["i", "i'm", "i've", "my", "it", "it's", "people", "others", "when"].contains(&first.as_str());
        if !has_subject || self.text.split_whitespace().any(|word| word.starts_with("you")) {
            let mut previous = String::new();
            for word in &mut words {
                let (lower_case, end) = (word.to_lowercase(), word.trim_end_matches(['.', ',']).len());
                let own = match lower_case.trim_end_matches(['.', ',']) {
                    "you"
                        if ["", "when", "that", "if", "what", "than", "how", "before", "until"]
                            .contains(&previous.as_str()) =>
                    {
                        "I"
                    }
                    "you" => "me",
                    "your" => "my",
                    "yourself" => "myself",
                    "are" if ["", "I"].contains(&previous.as_str()) => "am",
                    other if previous.is_empty() => other,
                    _ => &word[..end],
                };
                previous = own.to_owned();
                word.replace_range(..end, &previous);
            }
            words.splice(..0, (!has_subject && words[0] != "I").then(|| "I".into()));
        }
        let sentence = words.join(" ");
        if sentence.ends_with(['.', '!', '?']) { sentence } else { sentence + "." }
    }

    /// A rating from 1 to 5, turned so that more is more of the trait.
    pub fn keyed(&self, rating: f64) -> f64 {
        if self.is_reversed { 6.0 - rating } else { rating }
    }
}
