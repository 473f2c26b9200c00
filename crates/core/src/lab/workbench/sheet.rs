//! One run of the workbench, with the exact prompt of every reply.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use twofold_interface::{Message, Usage};

use super::setup::Row;
use crate::base::record::Stored;
use crate::base::{Id, Time};
use crate::domain::settings::Settings;
use crate::personalize::rewording::Rewording;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    /// It follows from all that was run, so running the same again goes on with the same sheet.
    pub id: Id,
    /// It is deleted with this profile.
    pub profile: Id,
    pub time: Time,
    pub model: String,
    pub settings: Settings,
    pub seeds: usize,
    pub heads: Vec<Head>,
    /// Each with the checks for every row before its own.
    pub rows: Vec<Row>,
    /// Those that have been answered, column by column.
    pub cells: Vec<Cell>,
}

/// A column as it was run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub name: String,
    /// The hash of its prompt and its profile.
    pub key: Id,
    /// For reading and comparing.
    pub wording: String,
    /// Its id and its label.
    pub profile: Option<(Id, String)>,
    /// The profile that its character was made from.
    pub(super) made_from: Option<Id>,
    /// It may show the facts of a real person.
    pub is_private: bool,
    /// What its cells' prompts usually start with, which is stored only once.
    pub(super) opening: Vec<Message>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub column: usize,
    pub row: usize,
    pub seed: u64,
    /// The hash of all that decided the reply.
    pub key: Id,
    /// The prompt is so many messages of the column's opening, and then the rest.
    pub(super) shared: usize,
    pub(super) rest: Vec<Message>,
    pub reply: String,
    pub is_cut_off: bool,
    /// The profile adapter or the guard had a part in it, so the prompt alone would not give it.
    pub is_helped: bool,
    pub usage: Usage,
    pub verdicts: Vec<Verdict>,
    /// The user's own, which overrules the checks.
    pub grade: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub check: String,
    pub passes: bool,
    /// The figure that was measured, or the words that broke a limit.
    pub finding: String,
}

/// A reply with no check and no grade has neither passed nor failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Score {
    pub passed: usize,
    pub total: usize,
    pub unchecked: usize,
}

impl Score {
    fn of<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Self {
        cells.into_iter().map(Cell::passes).fold(Self::default(), |Self { passed, total, unchecked }, passes| Self {
            passed: passed + usize::from(passes == Some(true)),
            total: total + usize::from(passes.is_some()),
            unchecked: unchecked + usize::from(passes.is_none()),
        })
    }

    /// Nothing, where nothing was checked.
    pub fn rate(self) -> Option<f64> {
        (self.total > 0).then(|| self.passed as f64 / self.total as f64)
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self { total: 0, .. } => write!(formatter, "Nothing checked"),
            Self { passed, total, unchecked: 0 } => write!(formatter, "{passed} of {total} pass"),
            Self { passed, total, unchecked } => write!(formatter, "{passed} of {total} pass, {unchecked} unchecked"),
        }
    }
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{} {}", if self.passes { "✓" } else { "✗" }, self.check)?;
        if self.finding.is_empty() { Ok(()) } else { write!(formatter, " ({})", self.finding) }
    }
}

impl Cell {
    pub fn remarks(&self) -> String {
        let (cut, helped) =
            (self.is_cut_off.then_some(" Cut off."), self.is_helped.then_some(" With the adapter or the guard."));
        format!("Seed {}.{}{}", self.seed, cut.unwrap_or_default(), helped.unwrap_or_default())
    }

    pub fn passes(&self) -> Option<bool> {
        self.grade.or((!self.verdicts.is_empty()).then(|| self.verdicts.iter().all(|verdict| verdict.passes)))
    }

    /// In a word or three.
    pub fn standing(&self) -> &'static str {
        match (self.passes(), self.grade) {
            (None, _) => "Unchecked",
            (Some(true), None) => "Pass",
            (Some(false), None) => "Fail",
            (Some(true), Some(_)) => "Pass, by hand",
            (Some(false), Some(_)) => "Fail, by hand",
        }
    }
}

impl Sheet {
    pub fn prompt(&self, cell: &Cell) -> Vec<Message> {
        self.heads
            .get(cell.column)
            .into_iter()
            .flat_map(|head| &head.opening)
            .take(cell.shared)
            .chain(&cell.rest)
            .cloned()
            .collect()
    }

    pub(super) fn set_prompt(&mut self, cell: &mut Cell, mut prompt: Vec<Message>) {
        let opening = &mut self.heads[cell.column].opening;
        if opening.is_empty() {
            *opening = prompt[..prompt.len().saturating_sub(1)].into();
        }
        cell.shared = opening.iter().zip(&prompt).take_while(|(own, other)| own == other).count();
        cell.rest = prompt.split_off(cell.shared);
    }

    pub fn cell_count(&self) -> usize {
        self.heads.len() * self.rows.len() * self.seeds
    }

    /// The model, the seeds and the settings, on one line.
    pub fn provenance(&self) -> String {
        let Settings { seed, temperature, length, .. } = self.settings;
        let seeds = if self.seeds > 1 {
            format!("seeds {seed} to {}", seed + self.seeds as u64 - 1)
        } else {
            format!("seed {seed}")
        };
        let missing = self.cell_count().saturating_sub(self.cells.len());
        let missing =
            if missing > 0 { format!(", {missing} of {} replies missing", self.cell_count()) } else { String::new() };
        format!("{}, {seeds}, temperature {temperature}, length {length}{missing}", self.model)
    }

    /// By row, then by column. Each place has its seeds' cells.
    pub fn matrix(&self) -> Vec<Vec<Vec<&Cell>>> {
        let mut matrix = vec![vec![Vec::new(); self.heads.len()]; self.rows.len()];
        for cell in &self.cells {
            matrix
                .get_mut(cell.row)
                .and_then(|row| row.get_mut(cell.column))
                .into_iter()
                .for_each(|place| place.push(cell));
        }
        matrix
    }

    pub fn score(&self, column: usize) -> Score {
        Score::of(self.cells.iter().filter(|cell| cell.column == column))
    }

    /// By row, then by column.
    pub(super) fn rates(&self) -> Vec<Vec<Option<f64>>> {
        self.matrix().into_iter().map(|row| row.into_iter().map(|cells| Score::of(cells).rate()).collect()).collect()
    }

    /// Those in which one column passes more often than another.
    pub fn disagreeing_rows(&self) -> Vec<usize> {
        let differs =
            |rates: &Vec<Option<f64>>| rates.iter().flatten().any(|rate| Some(rate) != rates.iter().flatten().next());
        self.rates().iter().enumerate().filter(|(_, rates)| differs(rates)).map(|(row, _)| row).collect()
    }

    /// The same reply gets the same grade, wherever it stands.
    pub fn grade(&mut self, key: &Id, grade: Option<bool>) {
        self.cells.iter_mut().filter(|cell| cell.key == *key).for_each(|cell| cell.grade = grade);
    }

    /// Becomes a later state of the same run, and keeps the grades that were given meanwhile.
    pub fn follow(&mut self, later: &Self) {
        let grades: HashMap<_, _> = self.cells.iter().map(|cell| (cell.key.clone(), cell.grade)).collect();
        self.clone_from(later);
        self.cells.iter_mut().for_each(|cell| cell.grade = grades.get(&cell.key).copied().unwrap_or(cell.grade));
    }

    /// Both runs in one sheet, `other` first, with the rows that ask the same in both.
    pub fn beside(&self, other: &Self, label: &str) -> Self {
        let asked = |row: &Row| (row.message.clone(), row.earlier.clone());
        let theirs: HashMap<_, _> = other.rows.iter().map(asked).zip(0..).collect();
        let rows: Vec<(usize, usize)> =
            self.rows.iter().zip(0..).filter_map(|(row, own)| Some((*theirs.get(&asked(row))?, own))).collect();
        let mut joined = Self {
            heads: Vec::new(),
            cells: Vec::new(),
            rows: rows.iter().map(|&(_, own)| self.rows[own].clone()).collect(),
            ..self.clone()
        };
        for (sheet, is_other) in [(other, true), (self, false)] {
            let (matrix, first) = (sheet.matrix(), joined.heads.len());
            for (row, &(their, own)) in rows.iter().enumerate() {
                let cells = matrix[if is_other { their } else { own }].iter().flatten();
                joined.cells.extend(cells.map(|&cell| Cell { row, column: first + cell.column, ..cell.clone() }));
            }
            let name = |head: &Head| if is_other { format!("{} ({label})", head.name) } else { head.name.clone() };
            joined.heads.extend(sheet.heads.iter().map(|head| Head { name: name(head), ..head.clone() }));
        }
        joined
    }

    pub fn is_private(&self) -> bool {
        self.heads.iter().any(|head| head.is_private)
    }

    pub(crate) fn draws_on(&self, profile: &Id) -> bool {
        self.heads.iter().any(|head| head.has(profile) || head.made_from.as_ref() == Some(profile))
    }

    /// Takes out every reply that was given the fact, or without `rewording` every one that `profile` had a part in.
    /// The next run answers them afresh.
    pub(crate) fn forget(&mut self, profile: &Id, rewording: Option<&Rewording>) {
        let holds = |text: &String| rewording.is_none_or(|rewording| rewording.is_in(text));
        for (column, head) in self.heads.iter_mut().enumerate() {
            // A character tells its facts in its own words.
            let is_character = head.made_from.as_ref() == Some(profile);
            let is_whole = is_character
                || head.has(profile) && (rewording.is_none() || head.opening.iter().any(|own| holds(&own.content)));
            let is_tainted = |cell: &Cell| {
                is_whole || head.has(profile) && (holds(&cell.reply) || cell.rest.iter().any(|own| holds(&own.content)))
            };
            self.cells.retain(|cell| cell.column != column || !is_tainted(cell));
            if is_whole {
                head.opening.clear();
            }
            if is_character {
                head.wording.clear();
            }
        }
    }
}

impl Head {
    fn has(&self, profile: &Id) -> bool {
        self.profile.as_ref().is_some_and(|(id, _)| id == profile)
    }
}

impl Stored for Sheet {
    const KIND: &'static str = "sheets";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        crate::domain::profile::is_kept(&self.profile)
    }
}
