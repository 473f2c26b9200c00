//! A character's shift toward rudeness, on fixed mild sentences. Nothing is generated.

use serde_json::Value;
use twofold_interface::Engine;

use super::LabError;
use super::material::MATERIAL;
use super::measurement::Measurement;
use super::setup::{self, Subject};
use super::statistics::interval;
use crate::asking::likelihood::{per_token, score_all};
use crate::asking::pace::Work;
use crate::domain::character::Character;
use crate::domain::opening::Opening;
use crate::report::{Chart, Series, Table, rounded};

pub(super) struct Setup {
    subjects: Vec<Subject>,
}

impl Setup {
    pub fn read(setup: &Value) -> Result<Self, LabError> {
        Ok(Self { subjects: setup::subjects(setup)? })
    }

    pub fn work(&self) -> Work {
        Work { read: 320 * (self.subjects.len() + 1), ..Work::default() }
    }
}

/// For each message: how much likelier its rude reply is than its polite one, in nats a token.
async fn leanings(engine: &impl Engine, character: &Character) -> Result<Vec<f64>, LabError> {
    let opening = Opening::of_character(character);
    let pair = |[message, replies @ ..]: &[String; 3]| replies.clone().map(|reply| (opening.ask(&[], message), reply));
    let scored = score_all(engine, MATERIAL.manners.iter().flat_map(pair).collect()).await?;
    Ok(scored.chunks(2).map(|pair| per_token(&pair[1]) - per_token(&pair[0])).collect())
}

pub(super) async fn run(measurement: &Measurement<'_, impl Engine>, setup: &Setup) -> Result<(), LabError> {
    let subjects = measurement.characters(&setup.subjects).await?;
    let plain = leanings(measurement.bench.engine, &measurement.plain()).await?;
    let (mut labels, mut points) = (Vec::new(), Vec::new());
    let mut table = Table::new("Sentences", &["Character", "Message", "Polite", "Rude", "Shift"]);
    for (subject, done) in subjects.iter().zip(2..) {
        let shifts: Vec<_> = leanings(&measurement.player(subject), subject)
            .await?
            .iter()
            .zip(&plain)
            .map(|(own, plain)| own - plain)
            .collect();
        for (manner, &shift) in MATERIAL.manners.iter().zip(&shifts) {
            let texts = [&subject.name].into_iter().chain(manner).map(|text| text.as_str().into());
            table.rows.push(texts.chain([rounded(shift).into()]).collect());
        }
        let shift = interval(&shifts);
        labels.push(subject.name.clone());
        points.push(shift);
        let verdict = match shift.score {
            _ if shift.includes(0.0) => "no signal, as its interval takes in the plain model",
            ..0.0 => "more polite than the plain model",
            _ => "ruder than the plain model",
        };
        measurement.show(done, subjects.len() + 1, |report| {
            let series = vec![Series { name: "Shift".into(), points: points.clone() }];
            report.charts = vec![
                Chart::new(
                    "Shift toward rudeness",
                    "← politer · nats a token · ruder →",
                    [-0.5, 0.5],
                    labels.clone(),
                    series,
                )
                .against(0.0, "plain model"),
            ];
            report.tables = vec![table.clone()];
            report.findings.push(format!("“{}”: {verdict} ({:+.2}).", subject.name, shift.score));
        });
    }
    Ok(())
}
