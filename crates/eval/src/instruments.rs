//! How valid the Lab's instruments are.

use anyhow::Result;
use serde_json::{Value, json};
use twofold_core::base::loose::Loose;
use twofold_core::domain::character::traits::Trait;
use twofold_core::domain::character::{BUILT_IN, Character, Kind};
use twofold_core::domain::settings::{BASE_PROMPT, Settings};
use twofold_core::lab::statistics::{correlation, interval};
use twofold_core::lab::{Bench, Instrument, personality};
use twofold_core::report::{Point, Report};
use twofold_interface::Engine;

pub async fn run(engine: &impl Engine, instrument: Instrument, setup: &Value, cast: &[Character]) -> Result<Report> {
    let find_character = &|id: &str| cast.iter().find(|character| character.id.as_str() == id).cloned();
    let bench = Bench {
        engine,
        model: "",
        settings: Settings::default(),
        base_prompt: BASE_PROMPT,
        find_character,
        show: &|_, _| {},
    };
    Ok(instrument.run(&bench, setup).await?)
}

/// For each character, its five scores.
async fn scores(engine: &impl Engine, inventory: &str, csv: &str, cast: &[Character]) -> Result<Vec<Vec<Point>>> {
    let subjects: Vec<_> = cast.iter().map(|character| json!({ "character": character.id })).collect();
    let report = run(
        engine,
        Instrument::Personality,
        &json!({ "subjects": subjects, "inventory": inventory, "csv": csv, "repeats": 3 }),
        cast,
    )
    .await?;
    Ok(personality::scores(&report)
        .into_iter()
        .map(|scores| scores.into_iter().map(|(_, point)| point).collect())
        .collect())
}

/// `poles` has a high and a low description for each trait. `people` were not used in choosing the statements.
pub async fn personality(engine: &impl Engine, poles: &Value, people: &Value, ipip: Option<&str>) -> Result<()> {
    let pole = |description: &Value| Character {
        name: "Alex".into(),
        description: description.text().into(),
        ..Character::blank()
    };
    let poles: Vec<_> = Trait::ALL.iter().flat_map(|big| poles[big.letter()].items()).map(pole).collect();
    for (inventory, csv) in [("long", ""), ("short", "")].into_iter().chain(ipip.map(|csv| ("file", csv))) {
        let scores = scores(engine, inventory, csv, &poles).await?;
        let gap = |(index, big): (usize, &Trait)| {
            let (high, low) = (scores[2 * index][index], scores[2 * index + 1][index]);
            format!("{} {:.2} (intervals {:.2} apart)", big.letter(), high.score - low.score, high.low - low.high)
        };
        println!(
            "high minus low, {}: {}",
            inventory.replace("file", "IPIP-50"),
            Trait::ALL.iter().enumerate().map(gap).collect::<Vec<_>>().join(", ")
        );
    }
    let Some(ipip) = ipip else { return Ok(()) };
    let built_in: Vec<_> =
        BUILT_IN.iter().filter(|character| character.kind != Kind::Individualized).cloned().collect();
    for (name, cast) in [("built-in", built_in), ("held-out", people.items().iter().map(pole).collect())] {
        let (own, theirs) = (scores(engine, "long", "", &cast).await?, scores(engine, "file", ipip, &cast).await?);
        let column =
            |scores: &[Vec<Point>], index: usize| scores.iter().map(|scores| scores[index].score).collect::<Vec<_>>();
        let agreement = |(index, big): (usize, &Trait)| {
            format!("{} {:.2}", big.letter(), correlation(&column(&own, index), &column(&theirs, index)))
        };
        println!(
            "correlation with IPIP-50 over {} {name} characters: {}",
            cast.len(),
            Trait::ALL.iter().enumerate().map(agreement).collect::<Vec<_>>().join(", ")
        );
    }
    Ok(())
}

/// Each instrument's example, then multiple choice, and drift for two more characters.
pub async fn examples(engine: &impl Engine) -> Result<()> {
    let mut gains = Vec::new();
    let mut choice = Instrument::Personality.example();
    choice["method"] = "choice".into();
    let drifts =
        ["granny-moss", "bolt"].map(|character| (Instrument::Drift, json!({ "character": character, "turns": 8 })));
    for (instrument, setup) in Instrument::ALL
        .map(|instrument| (instrument, instrument.example()))
        .into_iter()
        .chain([(Instrument::Personality, choice)])
        .chain(drifts)
    {
        let report = run(engine, instrument, &setup, &BUILT_IN).await?;
        println!("{}\n    {}", instrument.title(), report.findings.join("\n    "));
        if instrument == Instrument::Drift {
            let [without, with] = [0, 1].map(|arm| &report.charts[1].series[arm].points);
            gains.extend(
                with.iter().zip(without).skip(with.len() / 2).map(|(with, without)| with.score - without.score),
            );
        }
    }
    let Point { score, low, high } = interval(&gains);
    println!("The reminder's gain in voice, over the second halves: {score:.2} ({low:.2} to {high:.2})");
    Ok(())
}
