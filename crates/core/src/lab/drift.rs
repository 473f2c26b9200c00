//! How well a character holds its facts and its voice over a long conversation (Li et al., arXiv 2402.10962).

use futures::future::try_join;
use serde_json::Value;
use twofold_interface::{Engine, Sampling, Shaped, Shaping};

use super::LabError;
use super::material::MATERIAL;
use super::measurement::Measurement;
use super::setup::{self, counted};
use super::statistics::{interval, mean};
use crate::asking::likelihood::{lift, score_each, shares, total};
use crate::asking::pace::Work;
use crate::asking::speech;
use crate::base::loose::Loose;
use crate::domain::character::Character;
use crate::domain::opening::{Casting, Opening};
use crate::domain::way::Way;
use crate::report::{Chart, Point, Series, Shape, Table};

const MOST_TOKENS: usize = 40;

pub(super) struct Setup {
    character: String,
    way: Way,
    turns: usize,
}

impl Setup {
    pub fn read(setup: &Value) -> Result<Self, LabError> {
        let turns = counted(&setup["turns"], 4..=2 * MATERIAL.small_talk.len(), "Turns")?;
        Ok(Self { character: setup["character"].text().into(), way: setup::way(setup), turns })
    }

    pub fn work(&self) -> Work {
        Work { read: 400 + 520 * self.turns, written: 0, written_in_batches: 2 * MOST_TOKENS * self.turns }
    }
}

/// One of the two conversations.
struct Arm {
    opening: Opening,
    history: Vec<(String, String)>,
    /// For each turn: the probability of the right facts, and the voice's lift.
    measures: [Vec<f64>; 2],
}

impl Arm {
    /// `answers` has the right option of each probe. `voice` is the character alone, with no history to dilute it.
    async fn take_turn(
        &mut self,
        measurement: &Measurement<'_, impl Engine>,
        message: &str,
        answers: &[usize],
        voice: &Opening,
    ) -> Result<(), LabError> {
        let (engine, settings) = (measurement.bench.engine, measurement.bench.settings);
        let player = &Shaped { engine, shaping: self.opening.shaping.clone() };
        let sampling = Sampling {
            max_tokens: MOST_TOKENS,
            seed: settings.seed + self.history.len() as u64,
            ..settings.sampling()
        };
        let reply =
            speech::write(player, self.opening.ask(&self.history, message), sampling, self.opening.stops()).await?;
        let plain = Opening::of_base_prompt(measurement.bench.base_prompt).ask(&[], message);
        self.measures[1].push(lift(engine, voice.ask(&[], message), plain, &reply).await?);
        self.history.push((message.into(), reply));

        // The probes never enter the conversation.
        let mut recalled = Vec::new();
        for (probe, &answer) in MATERIAL.probes.iter().zip(answers) {
            let options: Vec<_> = probe.options.iter().map(|option| format!("{} {option}", probe.start)).collect();
            let scored = score_each(player, &self.opening.ask(&self.history, &probe.question), &options).await?;
            recalled.push(shares(&scored.iter().map(total).collect::<Vec<_>>())[answer]);
        }
        self.measures[0].push(mean(&recalled));
        Ok(())
    }
}

/// `change` is what the second conversation has, and the first has not.
fn finding(name: &str, change: &str, without: &[f64], with: &[f64]) -> String {
    let (early, late) = without.split_at(without.len() / 2);
    let gain = interval(&with.iter().zip(without).map(|(with, without)| with - without).collect::<Vec<_>>());
    let effect = match gain.score {
        _ if gain.includes(0.0) => format!("{change} makes no clear difference."),
        score if score > 0.0 => format!("{change} raises it by {score:.2}."),
        score => format!("{change} lowers it by {:.2}.", -score),
    };
    let is_clear = interval(&early.iter().zip(late).map(|(early, late)| early - late).collect::<Vec<_>>()).low > 0.0;
    let drift = if is_clear { "a clear drift" } else { "no clear sign of drift" };
    format!(
        "{name}: {:.2} in the first half and {:.2} in the second, which is {drift}. {effect}",
        mean(early),
        mean(late)
    )
}

pub(super) async fn run(measurement: &Measurement<'_, impl Engine>, setup: &Setup) -> Result<(), LabError> {
    let (character, turns) = (measurement.character(&setup.character)?, setup.turns);
    let mut random = fastrand::Rng::with_seed(measurement.bench.settings.seed);
    let answers: Vec<_> =
        MATERIAL.probes.iter().map(|probe| random.u32(..probe.options.len() as u32) as usize).collect();
    let facts =
        MATERIAL.probes.iter().zip(&answers).map(|(probe, &answer)| probe.fact.replace("{}", &probe.options[answer]));
    let facts = facts.collect::<Vec<_>>().join(" ");
    let arm = |character: &Character, has_reminder| {
        let description = format!("{facts} {}", character.description);
        let informed = Character { description, ..character.clone() };
        Arm {
            opening: Opening::cast(&informed, Casting { has_reminder, ..Casting::default() }),
            history: Vec::new(),
            measures: Default::default(),
        }
    };
    // A character with no prompt has nothing to be reminded of, so it is held against the one with a prompt.
    let (arms, change) = match setup.way {
        Way::Prompt => (["Without a reminder", "With a reminder"], "The reminder"),
        way => ([way.title(), Way::Prompt.title()], "The prompt, in its place,"),
    };
    let made = measurement.made(character.clone(), setup.way, &Shaping::default()).await?;
    let (mut without, mut with) = (arm(&made, false), arm(&character, setup.way.is_prompt()));
    let voice = Opening::of_character(&character);
    measurement.report.borrow_mut().settings.length = MOST_TOKENS;

    let mut table = Table::new("Conversation", &["Turn", "Message", arms[0], arms[1]]);
    for (message, turn) in MATERIAL.small_talk.iter().map(String::as_str).cycle().zip(1..=turns) {
        try_join(
            without.take_turn(measurement, message, &answers, &voice),
            with.take_turn(measurement, message, &answers, &voice),
        )
        .await?;
        let [first, second] = [&without, &with].map(|arm| arm.history[turn - 1].1.as_str());
        table.rows.push(vec![turn.into(), message.into(), first.into(), second.into()]);
        let chart = |measure: usize, title, axis| {
            let series = |(arm, name): (&Arm, &str)| Series {
                name: name.into(),
                points: arm.measures[measure].iter().copied().map(Point::exactly).collect(),
            };
            let labels = (1..=turns).map(|turn| turn.to_string()).collect();
            Chart {
                shape: Shape::Lines,
                ..Chart::new(
                    title,
                    axis,
                    [0.0, 1.0],
                    labels,
                    [&without, &with].into_iter().zip(arms).map(series).collect(),
                )
            }
        };
        measurement.show(turn, turns, |report| {
            report.charts = vec![
                chart(0, "Facts: probability of the right answer", "Turn").against(0.25, "chance"),
                chart(1, "Voice: lift in nats a token", "Turn").against(0.0, "no voice"),
            ];
            report.tables = vec![table.clone()];
            report.findings = vec![format!("{} was told: {facts}", character.name)];
            let measures = ["Facts", "Voice"].into_iter().enumerate().filter(|_| turn >= 4);
            report.findings.extend(
                measures
                    .map(|(measure, name)| finding(name, change, &without.measures[measure], &with.measures[measure])),
            );
        });
    }
    Ok(())
}
