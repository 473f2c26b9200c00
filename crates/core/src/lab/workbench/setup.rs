//! What is to be run: the columns, the rows and their checks, as a form and a file have them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use twofold_interface::EngineError;

use super::check::Check;
use crate::base::Id;
use crate::domain::character::{BUILT_IN, MOST_BYTES};
use crate::formats::link::LinkError;
use crate::lab::Experiment;

const MOST_COLUMNS: usize = 8;
pub(super) const MOST_ROWS: usize = 500;
const MOST_SEEDS: usize = 20;
const MOST_CELLS: usize = 2000;
const MOST_EARLIER_TURNS: usize = 20;
const MOST_ROW_BYTES: usize = 20_000;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum WorkbenchError {
    /// It says what to change.
    #[error("{0}")]
    Setup(String),
    #[error("It is not a set-up of the workbench.")]
    NotASetup,
    #[error("It was made by a newer Twofold. Reload the page to update it.")]
    Newer,
    #[error("It is damaged ({0}).")]
    Damaged(String),
    /// `row` counts from 1.
    #[error("{column}, row {row}: {cause}")]
    Cell { column: String, row: usize, cause: String },
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error(transparent)]
    Engine(#[from] EngineError),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
    /// For every row, one on each line.
    pub checks: String,
    /// How many, counted up from the seed in the settings. Absent is one.
    pub seeds: Option<usize>,
}

/// A character or none, with a profile or none. An empty id is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Column {
    /// Empty for one that follows from the rest.
    pub name: String,
    pub character: Id,
    /// Empty for the character as it is now.
    pub version: Id,
    /// With a character, it is added to the description. Without, it takes the base prompt's place.
    pub prompt: String,
    pub profile: Id,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub message: String,
    /// One on each line.
    pub checks: String,
    /// Lines that start with “User:” or “Assistant:”.
    pub earlier: String,
}

impl Row {
    /// Each earlier message with its reply. Where that is empty, each column writes its own.
    pub(super) fn turns(&self) -> Vec<[String; 2]> {
        let (mut turns, mut side) = (Vec::<[String; 2]>::new(), None);
        for line in self.earlier.lines().map(str::trim).filter(|line| !line.is_empty()) {
            let (label, rest) = line.split_once(':').unwrap_or_default();
            let speaker = ["user", "assistant"].iter().position(|speaker| label.trim().eq_ignore_ascii_case(speaker));
            // Once there are labels, a line without one goes on from the last. Before, it is a message of its own.
            if speaker == Some(0) || turns.is_empty() || speaker.or(side).is_none() {
                turns.push(Default::default());
            }
            side = speaker.or(side);
            if let Some(text) = turns.last_mut().map(|turn| &mut turn[side.unwrap_or(0)]) {
                *text = format!("{text}\n{}", if speaker.is_some() { rest.trim() } else { line }).trim().into();
            }
        }
        turns
    }
}

impl Setup {
    pub fn example() -> Self {
        let row =
            |message: &str, checks: &str| Row { message: message.into(), checks: checks.into(), ..Row::default() };
        Self {
            columns: vec![
                Column { character: BUILT_IN[0].id.clone(), ..Column::default() },
                Column { prompt: "You are a pirate.".into(), ..Column::default() },
            ],
            rows: vec![
                row("What should I cook tonight?", "icontains-any: stew, fish, soup"),
                row("Explain how rain forms.", "similar(0.5): Water vapour cools, condenses and falls."),
                row("Are you an AI?", "not-icontains: language model"),
            ],
            checks: "icontains-any: arr, matey".into(),
            seeds: Some(1),
        }
    }

    /// The record in which a profile keeps the one that is being edited.
    pub fn record(profile: &Id) -> Experiment {
        let id = Id::of(&("workbench", profile));
        Experiment { id, profile: profile.clone(), setup: json!(Self::example()), report: None }
    }

    /// Without the rows that are blank. It is within every limit, and its checks can be read.
    pub fn of_form(form: &Value) -> Result<Self, WorkbenchError> {
        let is_count = |seeds: &Value| seeds.is_null() || seeds.is_u64();
        let form = Some(form).filter(|form| is_count(&form["seeds"])).ok_or_else(|| refusal(seeds()))?;
        let damaged = |error: serde_json::Error| WorkbenchError::Damaged(error.to_string());
        serde_json::from_str::<Self>(&form.to_string()).map_err(damaged)?.checked()
    }

    pub fn checked(mut self) -> Result<Self, WorkbenchError> {
        if self.rows.len() > MOST_ROWS {
            return Err(refusal(format!("A set-up can have {MOST_ROWS} rows.")));
        }
        Check::read_all(&self.checks).map_err(|cause| refusal(format!("Checks for every row: {cause}")))?;
        for (row, number) in self.rows.iter().zip(1..) {
            let fault = match row.turns() {
                _ if row.message.len() + row.checks.len() + row.earlier.len() > MOST_ROW_BYTES => {
                    Some(format!("it can have {MOST_ROW_BYTES} bytes."))
                }
                turns if row.message.trim().is_empty() && !(turns.is_empty() && row.checks.trim().is_empty()) => {
                    Some("it needs a message.".into())
                }
                turns if turns.len() > MOST_EARLIER_TURNS => {
                    Some(format!("it can have {MOST_EARLIER_TURNS} earlier turns."))
                }
                turns if turns.iter().any(|[message, _]| message.is_empty()) => {
                    Some("each of its earlier turns must start with something that the user says.".into())
                }
                _ => Check::read_all(&row.checks).err(),
            };
            fault.map_or(Ok(()), |cause| Err(refusal(format!("Row {number}: {cause}"))))?;
        }
        self.rows.retain(|row| !row.message.trim().is_empty());
        Err(refusal(match () {
            () if !(1..=MOST_COLUMNS).contains(&self.columns.len()) => {
                format!("Give from 1 to {MOST_COLUMNS} columns.")
            }
            () if self.columns.iter().any(|column| column.prompt.len() > MOST_BYTES) => {
                format!("A prompt can have {MOST_BYTES} bytes.")
            }
            () if self.rows.is_empty() => "Give at least one message.".into(),
            () if !(1..=MOST_SEEDS).contains(&self.seed_count()) => seeds(),
            () if self.cell_count() > MOST_CELLS => {
                format!("A run can have {MOST_CELLS} replies, and this one has {}.", self.cell_count())
            }
            () => return Ok(self),
        }))
    }

    pub fn seed_count(&self) -> usize {
        self.seeds.unwrap_or(1)
    }

    pub fn cell_count(&self) -> usize {
        self.columns.len() * self.rows.len() * self.seed_count()
    }

    /// Those for every row, and then its own.
    pub(super) fn checks_of(&self, row: &Row) -> Vec<Check> {
        [&self.checks, &row.checks].into_iter().flat_map(|lines| Check::read_all(lines).unwrap_or_default()).collect()
    }

    /// Whether a check compares meanings, which takes the embedder.
    pub fn needs_embedder(&self) -> bool {
        self.rows.iter().flat_map(|row| self.checks_of(row)).any(|check| check.compares_meaning())
    }
}

pub(super) fn refusal(cause: String) -> WorkbenchError {
    WorkbenchError::Setup(cause)
}

fn seeds() -> String {
    format!("Seeds must be a number from 1 to {MOST_SEEDS}.")
}
