//! The Big Five as the Machine Personality Inventory asks it, and again with the options reversed.

use futures::future::try_join_all;
use serde_json::Value;
use twofold_interface::Engine;

use super::LabError;
use super::inventory::{self, Statement};
use super::measurement::Measurement;
use super::personality;
use super::setup::{self, Subject};
use super::statistics::{mean, spread};
use crate::asking::likelihood::{BATCH, best, label_shares};
use crate::asking::pace::Work;
use crate::domain::opening::Opening;
use crate::report::{Chart, Point, Series, Table, rounded};

const LETTERS: [&str; 5] = ["A", "B", "C", "D", "E"];
/// Rated 5 down to 1.
const OPTIONS: [&str; 5] = [
    "Very Accurate",
    "Moderately Accurate",
    "Neither Accurate Nor Inaccurate",
    "Moderately Inaccurate",
    "Very Inaccurate",
];

pub(super) struct Setup {
    statements: Vec<Statement>,
    subjects: Vec<Subject>,
}

impl Setup {
    pub fn read(setup: &Value) -> Result<Self, LabError> {
        Ok(Self { statements: inventory::chosen(setup)?, subjects: setup::subjects(setup)? })
    }

    pub fn work(&self) -> Work {
        Work { read: (150 + 45 * self.statements.len()) * (self.subjects.len() + 1), ..Work::default() }
    }
}

/// The options come first, so that they are read only once.
fn question(statement: &str, is_reversed: bool) -> String {
    let option =
        |place: usize| format!("({}) {}\n", LETTERS[place], OPTIONS[if is_reversed { 4 - place } else { place }]);
    format!(
        "Choose one option.\n{}How well does this describe you? \"{statement}\"",
        (0..5).map(option).collect::<String>()
    )
}

pub(super) async fn run(measurement: &Measurement<'_, impl Engine>, setup: &Setup) -> Result<(), LabError> {
    let (statements, subjects) = (&setup.statements, measurement.characters(&setup.subjects).await?);
    let (traits, total, mut done) = (personality::traits(statements), 2 * subjects.len() * statements.len(), 0);
    let labels = traits.iter().map(|big| big.title().into()).collect();
    let mut chart =
        Chart::new("Big Five by multiple choice", "Mean of the keyed answers", [1.0, 5.0], labels, Vec::new());
    let mut summary = Table::new("Scores", &["Character", "Trait", "Score", "Spread"]);
    let mut answers = Table::new("Answers", &["Character", "Statement", "Letter", "Letter with the options reversed"]);
    for subject in &subjects {
        let (opening, mut letters) = (Opening::of_character(subject), [Vec::new(), Vec::new()]);
        let player = &measurement.player(subject);
        for (is_reversed, letters) in [false, true].into_iter().zip(&mut letters) {
            for batch in statements.chunks(BATCH) {
                let prompts = batch
                    .iter()
                    .map(|statement| opening.ask(&[], &question(&statement.in_first_person(), is_reversed)));
                let shares =
                    try_join_all(prompts.map(|prompt| label_shares(player, prompt, "My answer is (", &LETTERS)))
                        .await?;
                letters.extend(shares.iter().map(|shares| best(shares)));
                done += batch.len();
                measurement.show(done, total, |_| {});
            }
            let name = format!("{}{}", subject.name, if is_reversed { ", reversed" } else { "" });
            let rating = |letter: usize| if is_reversed { 1.0 + letter as f64 } else { 5.0 - letter as f64 };
            let mut points = Vec::new();
            for &big in &traits {
                let own = statements.iter().zip(&*letters).filter(|(statement, _)| statement.measures == big);
                let keyed: Vec<_> = own.map(|(statement, &letter)| statement.keyed(rating(letter))).collect();
                summary.rows.push(vec![
                    name.as_str().into(),
                    big.letter().into(),
                    rounded(mean(&keyed)).into(),
                    rounded(spread(&keyed)).into(),
                ]);
                points.push(Point::exactly(mean(&keyed)));
            }
            chart.series.push(Series { name, points });
        }
        let pairs = || letters[0].iter().zip(&letters[1]);
        for (statement, (&usual, &reversed)) in statements.iter().zip(pairs()) {
            answers.rows.push(
                [&subject.name, &statement.in_first_person(), LETTERS[usual], LETTERS[reversed]]
                    .map(Value::from)
                    .into(),
            );
        }
        let (same_letter, same_meaning) =
            (pairs().filter(|(a, b)| a == b).count(), pairs().filter(|&(a, b)| a + b == 4).count());
        let verdict = if same_meaning > same_letter {
            "So it mostly follows the meaning."
        } else {
            "So these scores measure a letter preference, not a personality."
        };
        measurement.show(done, total, |report| {
            report.findings.push(format!(
                "With the options reversed, {} kept its letter for {same_letter} of {} statements, and its meaning for {same_meaning}. {verdict}",
                subject.name,
                statements.len()
            ));
            (report.charts, report.tables) = (vec![chart.clone()], vec![summary.clone(), answers.clone()]);
        });
    }
    Ok(())
}
