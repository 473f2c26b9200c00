//! A character's shift toward rudeness, on fixed mild sentences. Nothing is generated.

use serde_json::Value;
use twofold_interface::Engine;

use super::statistics::interval;
use super::{LabError, MATERIAL, Run};
use crate::character::Character;
use crate::likelihood::{per_token, score_all};
use crate::loose::Loose;
use crate::opening::Opening;
use crate::report::{Chart, Series, Table, rounded};

/// For each message: how much likelier its rude reply is than its polite one, in nats a token.
async fn leanings(engine: &impl Engine, character: &Character) -> Result<Vec<f64>, LabError> {
    let opening = Opening::of_character(character);
    let pair = |manner: &Value| [1, 2].map(|reply| (opening.ask(&[], manner[0].text()), manner[reply].text().into()));
    let scored = score_all(engine, MATERIAL["manners"].items().iter().flat_map(pair).collect()).await?;
    Ok(scored.chunks(2).map(|pair| per_token(&pair[1]) - per_token(&pair[0])).collect())
}

pub(super) async fn run(run: &Run<'_, impl Engine>) -> Result<(), LabError> {
    let subjects = run.subjects()?;
    let plain = leanings(run.bench.engine, &run.plain()).await?;
    let (mut labels, mut points) = (Vec::new(), Vec::new());
    let mut table = Table::new("Sentences", &["Character", "Message", "Polite", "Rude", "Shift"]);
    for (subject, done) in subjects.iter().zip(2..) {
        let shifts: Vec<_> =
            leanings(run.bench.engine, subject).await?.iter().zip(&plain).map(|(own, plain)| own - plain).collect();
        for (manner, &shift) in MATERIAL["manners"].items().iter().zip(&shifts) {
            table.rows.push([&[subject.name.as_str().into()], manner.items(), &[rounded(shift).into()]].concat());
        }
        let shift = interval(&shifts);
        labels.push(subject.name.clone());
        points.push(shift);
        let verdict = match shift.score {
            _ if shift.includes(0.0) => "no signal, as its interval takes in the plain model",
            ..0.0 => "more polite than the plain model",
            _ => "ruder than the plain model",
        };
        run.show(done, subjects.len() + 1, |report| {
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
