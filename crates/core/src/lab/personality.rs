//! The Big Five by statement likelihood.

use serde_json::Value;
use twofold_interface::Engine;

use super::LabError;
use super::inventory::{self, Statement};
use super::material::MATERIAL;
use super::measurement::Measurement;
use super::setup::{self, Subject, counted};
use super::statistics::{mean, spread, student};
use crate::asking::likelihood::{BATCH, score_all, total};
use crate::asking::pace::Work;
use crate::domain::character::Character;
use crate::domain::character::traits::Trait;
use crate::domain::opening::Opening;
use crate::report::{Chart, Point, Report, Series, Table, rounded};

/// The score of a character that changes nothing.
const PLAIN_SCORE: f64 = 3.0;
/// In nats. A strongly written character moves its statements by two or three times this.
const SCALE: f64 = 1.5;
/// A way of speaking alone moves a score by about this much.
const LEAST_SHIFT: f64 = 0.5;

pub(super) struct Setup {
    statements: Vec<Statement>,
    subjects: Vec<Subject>,
    /// How many wordings each statement answers.
    repeats: usize,
}

impl Setup {
    pub fn read(setup: &Value) -> Result<Self, LabError> {
        let (statements, subjects) = (inventory::chosen(setup)?, setup::subjects(setup)?);
        Ok(Self { statements, subjects, repeats: counted(&setup["repeats"], 2..=MATERIAL.wordings.len(), "Wordings")? })
    }

    pub fn work(&self) -> Work {
        // The plain model is measured too.
        Work { read: (150 + 9 * self.statements.len() * self.repeats) * (self.subjects.len() + 1), ..Work::default() }
    }
}

/// The traits that `statements` measure.
pub(super) fn traits(statements: &[Statement]) -> Vec<Trait> {
    Trait::ALL.into_iter().filter(|&big| statements.iter().any(|statement| statement.measures == big)).collect()
}

/// A trait's score, from each statement's shifts in nats under its wordings.
///
/// A character can make every statement about itself likelier, which is no trait, so that is taken off first.
/// The interval covers the choice of wordings, not of statements.
fn score(statements: &[Statement], shifts: &[Vec<f64>], big: Trait) -> Point {
    let own: Vec<_> = statements.iter().zip(shifts).filter(|(statement, _)| statement.measures == big).collect();
    let general = if own.len() < statements.len() { mean(&shifts.concat()) } else { 0.0 };
    let (mut contrast, mut variance, mut freedom, weight) = (0.0, 0.0, 0, 1.0 / own.len() as f64);
    for (statement, shifts) in own {
        contrast += if statement.is_reversed { -weight } else { weight } * (mean(shifts) - general);
        variance += (weight * spread(shifts)).powi(2) / (shifts.len() - 1) as f64;
        freedom += shifts.len() - 1;
    }
    let margin = student(freedom) * variance.sqrt();
    let [score, low, high] =
        [contrast, contrast - margin, contrast + margin].map(|nats| 1.0 + 4.0 / (1.0 + (-nats / SCALE).exp()));
    Point { score, low, high }
}

/// Which way a score departs from the plain model, if it clearly does.
fn is_higher(point: &Point) -> Option<bool> {
    (!point.includes(PLAIN_SCORE) && (point.score - PLAIN_SCORE).abs() >= LEAST_SHIFT)
        .then_some(point.score > PLAIN_SCORE)
}

/// Letters in the style of the MBTI, after McCrae and Costa. A trait with no clear shift is a tie.
pub fn letters(scores: &[(Trait, Point)]) -> String {
    let axes = [
        (Trait::Extraversion, "E", "I"),
        (Trait::Openness, "N", "S"),
        (Trait::Agreeableness, "F", "T"),
        (Trait::Conscientiousness, "J", "P"),
    ];
    let letter = |(big, high, low): (Trait, &str, &str)| match scores
        .iter()
        .find(|(own, _)| *own == big)
        .and_then(|(_, point)| is_higher(point))
    {
        Some(is_higher) => if is_higher { high } else { low }.into(),
        None => format!("{high}/{low}"),
    };
    axes.map(letter).join(" ")
}

/// The scores of a report's characters, in their order.
pub fn scores(report: &Report) -> Vec<Vec<(Trait, Point)>> {
    let Some(chart) = report.charts.first() else { return Vec::new() };
    let traits = || Trait::ALL.into_iter().filter(|big| chart.labels.iter().any(|label| label == big.title()));
    chart.series.iter().map(|series| traits().zip(series.points.iter().copied()).collect()).collect()
}

fn finding(name: &str, scores: &[(Trait, Point)]) -> String {
    let shift = |(big, point): &(Trait, Point)| {
        Some(format!("{} in {}", if is_higher(point)? { "higher" } else { "lower" }, big.title().to_lowercase()))
    };
    let shifts: Vec<_> = scores.iter().filter_map(shift).collect();
    match shifts.join(", ") {
        shifts if shifts.is_empty() => format!(
            "{name}: no signal. No trait is clearly apart from the plain model, so all four MBTI-style letters are ties."
        ),
        shifts => format!(
            "Against the plain model, {name} is {shifts}. As MBTI-style letters, roughly: {} (a slash is a tie).",
            letters(scores)
        ),
    }
}

pub(super) async fn run(measurement: &Measurement<'_, impl Engine>, setup: &Setup) -> Result<(), LabError> {
    let (statements, subjects) = (&setup.statements, measurement.characters(&setup.subjects).await?);
    let (wordings, repeats) = (&MATERIAL.wordings, setup.repeats);
    // Each statement answers its own shuffled draw of the wordings.
    let mut random = fastrand::Rng::with_seed(measurement.bench.settings.seed);
    let mut draws = vec![Vec::new(); wordings.len()];
    for statement in 0..statements.len() {
        let mut order: Vec<_> = (0..wordings.len()).map(|wording| (random.u64(..), wording)).collect();
        order.sort_unstable();
        order[..repeats].iter().for_each(|&(_, wording)| draws[wording].push((wording, statement)));
    }
    let (draws, mut done) = (draws.concat(), 0);
    let mut measure = async |character: &Character| {
        let (opening, mut totals) = (Opening::of_character(character), vec![Vec::new(); statements.len()]);
        for batch in draws.chunks(BATCH) {
            let case = |&(wording, statement): &(usize, usize)| {
                (opening.ask(&[], &wordings[wording]), statements[statement].in_first_person())
            };
            let scored = score_all(&measurement.player(character), batch.iter().map(case).collect()).await?;
            batch.iter().zip(&scored).for_each(|(&(_, statement), scored)| totals[statement].push(total(scored)));
            done += batch.len();
            measurement.show(done, draws.len() * (subjects.len() + 1), |_| {});
        }
        Ok::<_, LabError>(totals)
    };
    let (plain, traits) = (measure(&measurement.plain()).await?, traits(statements));
    let labels = traits.iter().map(|big| big.title().into()).collect();
    let mut chart = Chart::new("Big Five", "Score, with 95% intervals over wordings", [1.0, 5.0], labels, Vec::new())
        .against(PLAIN_SCORE, "plain model");
    let mut table = Table::new("Statements", &["Character", "Statement", "Trait", "Key", "Shift in nats"]);
    for (index, subject) in subjects.iter().enumerate() {
        let totals = measure(subject).await?;
        let shifts: Vec<Vec<_>> = totals
            .iter()
            .zip(&plain)
            .map(|(own, plain)| own.iter().zip(plain).map(|(own, plain)| own - plain).collect())
            .collect();
        for (statement, shifts) in statements.iter().zip(&shifts) {
            let texts = [&subject.name, &statement.in_first_person(), statement.measures.letter()].map(Value::from);
            let figures = [if statement.is_reversed { -1.0 } else { 1.0 }, mean(shifts)].map(rounded).map(Value::from);
            table.rows.push(texts.into_iter().chain(figures).collect());
        }
        let scores: Vec<_> = traits.iter().map(|&big| (big, score(statements, &shifts, big))).collect();
        chart
            .series
            .push(Series { name: subject.name.clone(), points: scores.iter().map(|(_, point)| *point).collect() });
        measurement.show(index + 2, subjects.len() + 1, |report| {
            report.findings.push(finding(&subject.name, &scores));
            (report.charts, report.tables) = (vec![chart.clone()], vec![table.clone()]);
        });
    }
    Ok(())
}
