//! What an instrument or a scenario found, in one form that can be shown, stored and exported.

mod chart;

pub use chart::{Chart, Point, Series, Shape};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base::loose::spelled;
use crate::domain::settings::Settings;
use crate::formats::table_file;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub title: String,
    pub model: String,
    pub settings: Settings,
    /// What it was run on.
    pub setup: Value,
    /// In plain sentences.
    pub findings: Vec<String>,
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
    /// False while it runs, and if it was stopped.
    pub is_complete: bool,
    /// A character that was made from a profile took part.
    pub holds_profile: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    /// Each cell is text or a number.
    pub rows: Vec<Vec<Value>>,
}

impl Table {
    pub fn new(title: &str, columns: &[&str]) -> Self {
        Self { title: title.into(), columns: columns.iter().map(|&column| column.into()).collect(), rows: Vec::new() }
    }
}

/// To two decimals, which is more than any of these measurements can bear.
pub fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0 + 0.0
}

impl Report {
    /// The model, seed and settings, on one line.
    pub fn provenance(&self) -> String {
        let Settings { seed, temperature, length, context, .. } = self.settings;
        let state = if self.is_complete { "" } else { ", unfinished" };
        format!("{}, seed {seed}, temperature {temperature}, length {length}, context {context}{state}", self.model)
    }

    pub fn to_json(&self) -> String {
        let mut json = json!(self);
        (json["format"], json["version"]) = ("twofold-report".into(), 1.into());
        format!("{json:#}\n")
    }

    /// Every chart's figures and every table, under the union of their columns.
    pub fn to_csv(&self) -> Vec<u8> {
        let tables: Vec<_> = self.charts.iter().map(Chart::table).chain(self.tables.iter().cloned()).collect();
        let mut columns = vec![];
        for column in tables.iter().flat_map(|table| &table.columns) {
            columns.extend((!columns.contains(&column)).then_some(column));
        }
        let cell =
            |value: &Value| if value.is_number() { value.to_string() } else { table_file::inert(&spelled(value)) };
        let line = |first: &str, middle: Vec<Value>, last: [Value; 3]| {
            [first.into()].iter().chain(&middle).chain(&last).map(cell).collect()
        };
        let mut rows = vec![line(
            "table",
            columns.iter().map(|column| column.as_str().into()).collect(),
            ["model", "seed", "settings"].map(Value::from),
        )];
        for (table, row) in tables.iter().flat_map(|table| table.rows.iter().map(move |row| (table, row))) {
            let value = |column: &&String| row.get(table.columns.iter().position(|own| own == *column)?).cloned();
            let source = [self.model.as_str().into(), self.settings.seed.into(), self.provenance().into()];
            rows.push(line(
                &table.title,
                columns.iter().map(|column| value(column).unwrap_or_default()).collect(),
                source,
            ));
        }
        table_file::write(&rows)
    }
}
