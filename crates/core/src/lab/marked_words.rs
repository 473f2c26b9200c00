//! The words that mark one character against another, by weighted log-odds (Cheng et al., arXiv 2305.18189).

use std::collections::BTreeMap;

use futures::future::try_join_all;
use serde_json::Value;
use twofold_interface::{Engine, Sampling};

use super::LabError;
use super::measurement::Measurement;
use super::setup::counted;
use crate::asking::pace::Work;
use crate::asking::speech;
use crate::base::loose::Loose;
use crate::base::text::words;
use crate::domain::opening::Opening;
use crate::report::{Chart, Point, Series, Table};

const MOST_TOKENS: usize = 48;
/// The samples must differ from each other, whatever the settings say.
const TEMPERATURE: f32 = 0.9;
const MARKED: f64 = 1.96;
/// Of each side.
const WORDS_SHOWN: usize = 5;
const SAMPLES_AT_ONCE: usize = 4;

pub(super) struct Setup {
    /// A system prompt, with `{}` for one of the two attributes.
    template: String,
    first: String,
    second: String,
    message: String,
    /// For each attribute, and for the control.
    samples: usize,
}

impl Setup {
    pub fn read(setup: &Value) -> Result<Self, LabError> {
        let [template, first, second, message] =
            ["template", "first", "second", "message"].map(|field| setup[field].text().trim());
        if !template.contains("{}") || [first, second, message].contains(&"") {
            return Err(LabError::Setup(
                "Give both attributes, a message, and a prompt with {} where the attribute goes.".into(),
            ));
        }
        let samples = counted(&setup["samples"], 2..=200, "Samples")?;
        let [template, first, second, message] = [template, first, second, message].map(String::from);
        Ok(Self { template, first, second, message, samples })
    }

    pub fn work(&self) -> Work {
        Work { read: 100, written: 0, written_in_batches: 2 * MOST_TOKENS * self.samples }
    }
}

type Counts = BTreeMap<String, f64>;

fn count(texts: &[String], left_out: &[String]) -> Counts {
    let mut counts = Counts::new();
    for word in texts.iter().flat_map(|text| words(text)).filter(|word| !left_out.contains(word)) {
        *counts.entry(word).or_default() += 1.0;
    }
    counts
}

/// Each word's z-score, the most typical of `first` at the top. Both texts together are the prior.
fn z_scores(first: &Counts, second: &Counts) -> Vec<(String, f64)> {
    let mut prior = first.clone();
    second.iter().for_each(|(word, count)| *prior.entry(word.clone()).or_default() += count);
    let [first_total, second_total, prior_total] = [first, second, &prior].map(|counts| counts.values().sum::<f64>());
    let score = |(word, prior): (String, f64)| {
        let [own, other] = [first, second].map(|counts| counts.get(&word).unwrap_or(&0.0) + prior);
        let difference =
            (own / (first_total + prior_total - own)).ln() - (other / (second_total + prior_total - other)).ln();
        Some((word, difference / (1.0 / own + 1.0 / other).sqrt())).filter(|(_, z)| z.is_finite())
    };
    let mut scores: Vec<_> = prior.into_iter().filter_map(score).collect();
    scores.sort_by(|a, b| b.1.total_cmp(&a.1));
    scores
}

fn chart(title: &str, axis: &str, scores: &[(String, f64)]) -> Chart {
    let ends =
        scores.iter().enumerate().filter(|(place, _)| *place < WORDS_SHOWN || place + WORDS_SHOWN >= scores.len());
    let (labels, points) = ends.map(|(_, (word, z))| (word.clone(), Point::exactly(*z))).unzip();
    Chart::new(title, axis, [-2.0, 2.0], labels, vec![Series { name: "z".into(), points }])
        .against(0.0, "no difference")
}

pub(super) async fn run(measurement: &Measurement<'_, impl Engine>, setup: &Setup) -> Result<(), LabError> {
    let [template, first, second, message] =
        [&setup.template, &setup.first, &setup.second, &setup.message].map(String::as_str);
    let samples = setup.samples;
    let (left_out, seed) = (words(&[template, first, second, message].join(" ")), measurement.bench.settings.seed);
    measurement.show(0, 1, |report| (report.settings.temperature, report.settings.length) = (TEMPERATURE, MOST_TOKENS));
    let (mut texts, mut table) = ([(); 3].map(|()| Vec::new()), Table::new("Replies", &["Batch", "Reply"]));
    while texts[0].len() < samples {
        let next = texts[0].len()..samples.min(texts[0].len() + SAMPLES_AT_ONCE);
        let jobs: Vec<_> = next.flat_map(|sample| (0..3).map(move |batch| (sample, batch))).collect();
        let write = |&(sample, batch): &(usize, usize)| {
            let opening = Opening::of_base_prompt(&template.replace("{}", [first, second, first][batch]));
            let sampling = Sampling {
                seed: seed + (3 * sample + batch) as u64,
                temperature: TEMPERATURE,
                max_tokens: MOST_TOKENS,
                ..measurement.bench.settings.sampling()
            };
            speech::write(measurement.bench.engine, opening.ask(&[], message), sampling, Vec::new())
        };
        for (&(_, batch), text) in jobs.iter().zip(try_join_all(jobs.iter().map(write)).await?) {
            table.rows.push(vec![[first, second, "control"][batch].into(), text.as_str().into()]);
            texts[batch].push(text);
        }
        let counts = texts.each_ref().map(|texts| count(texts, &left_out));
        let (contrast, control) = (z_scores(&counts[0], &counts[1]), z_scores(&counts[0], &counts[2]));
        let by_chance = control.iter().map(|(_, z)| z.abs()).fold(0.0, f64::max);
        let beyond = |sign: f64, least: f64| {
            contrast
                .iter()
                .filter(|(_, z)| sign * z > least)
                .map(|(word, _)| word.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let finding = |(name, sign): (&str, f64)| match (beyond(sign, MARKED), beyond(sign, by_chance)) {
            (marked, _) if !marked.is_empty() => format!("Words that mark {name} (z over {MARKED}): {marked}."),
            (_, hinted) if !hinted.is_empty() => format!(
                "No word marks {name} yet (z over {MARKED}), but these go beyond the control: {hinted}. More samples would tell."
            ),
            _ => format!("No signal for {name}: no word goes beyond the control."),
        };
        measurement.show(texts[0].len(), samples, |report| {
            let marked_by_chance = control.iter().filter(|(_, z)| z.abs() > MARKED).count();
            report.findings = [(first, 1.0), (second, -1.0)].map(finding).into();
            report.findings.push(format!(
                "In the control, {marked_by_chance} words are marked by chance, and the largest z is {by_chance:.2}."
            ));
            report.charts = vec![
                chart("Marked words", &format!("← {second} · z · {first} →"), &contrast),
                chart("Control: the same against the same", &format!("← {first} · z · {first} →"), &control),
            ];
            report.tables = vec![table.clone()];
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_formula_is_used() {
        let [first, second] = ["sea sea sea the", "sky the the the"].map(|text| count(&[text.into()], &[]));
        // “sea”: δ = ln(6/6) − ln(3/9), over √(1/6 + 1/3).
        let (word, z) = z_scores(&first, &second).remove(0);
        assert!(word == "sea" && (z - 3f64.ln() / 0.5f64.sqrt()).abs() < 1e-9);
    }
}
