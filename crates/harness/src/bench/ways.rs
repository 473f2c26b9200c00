//! What steering and adapters cost, how soon each way gives a first word, and how long a vector takes to make.

use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use twofold_catalogue::{Model, add_ons};
use twofold_core::domain::character::{BUILT_IN, traits};
use twofold_core::domain::opening::Opening;
use twofold_core::domain::way::Way;
use twofold_harness::driver::Worker;
use twofold_harness::page::Page;
use twofold_interface::{Event, Shaping};
use xtask::progress::announce;

use super::PROMPT_TOKENS;
use super::speed::{self, Speed};

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// A difference of a few percent drowns in the machine's swings. So each round gives a ratio to the plain run beside it,
/// and the figure is their median.
pub async fn costs(plain: &Worker<'_>, model: &Model, rounds: u8) -> Result<Value> {
    let mut entrants = Vec::new();
    for (name, shaping) in [
        ("five sliders", traits::steering([0.2; 5])),
        ("the character's adapter", BUILT_IN[0].clone().made(Way::Adapter)?.shaping),
        ("the profile adapter", Shaping { adapter: Some(add_ons::PROFILE.into()), ..Shaping::default() }),
    ] {
        let worker = plain.shaped(model, shaping).await?;
        speed::warm_up(&worker, 1).await?;
        entrants.push((name, worker, Vec::new()));
    }
    let mut runs = 0..;
    let mut measure = async |worker: &Worker<'_>| {
        speed::measure(worker, &[format!("{:04}", runs.next().unwrap_or(0))], PROMPT_TOKENS).await
    };
    for round in 0..rounds {
        announce(&format!("Round {} of {rounds}", round + 1));
        for (_, worker, ratios) in &mut entrants {
            let order = if round % 2 == 0 { [plain, worker] } else { [worker, plain] };
            let mut speeds = [measure(order[0]).await?, measure(order[1]).await?];
            speeds.rotate_left(usize::from(round % 2));
            let [Speed { prefill, decode, .. }, own] = speeds;
            ratios.push((own.prefill / prefill, own.decode / decode));
        }
    }
    let row = |(name, _, ratios): (&str, _, Vec<(f64, f64)>)| {
        let (reading, writing): (Vec<_>, Vec<_>) = ratios.into_iter().unzip();
        let (reading, writing) = (median(reading), median(writing));
        println!("With {name}: {reading:.3} times the plain speed for reading, and {writing:.3} for writing.");
        json!({ "with": name, "reading": reading, "writing": writing })
    };
    Ok(entrants.into_iter().map(row).collect())
}

/// With nothing of the prompt cached but the template's first tokens. Each is the best of its rounds.
pub async fn first_words(plain: &Worker<'_>, model: &Model, rounds: u8) -> Result<Value> {
    let mut best = [f64::MAX; 3];
    for round in 0..rounds {
        for (way, best) in Way::ALL.into_iter().zip(&mut best) {
            let mut opening = Opening::of_character(&BUILT_IN[0].clone().made(way)?);
            opening.system.insert(0, char::from(b'a' + round % 26));
            let request = speed::generate(0, opening.ask(&[], "What should I cook tonight?"), 1);
            let log = plain.shaped(model, opening.shaping).await?.run(&[request], None).await?.log;
            let (_, milliseconds, _) =
                log.iter().find(|(.., event)| matches!(event, Event::Text(_))).context("no word")?;
            *best = best.min(milliseconds / 1000.0);
        }
    }
    let row = |(way, seconds): (Way, f64)| {
        println!("{}: the first word after {seconds:.2} s.", way.title());
        (way.id().to_owned(), json!(seconds))
    };
    Ok(Value::Object(Way::ALL.into_iter().zip(best).map(row).collect()))
}

/// Once, in the studio. The page must have a model.
pub async fn vector_seconds(page: &Page) -> Result<f64> {
    page.browser.run::<()>(&format!("location.hash = '#/characters/{}'", BUILT_IN[1].id), vec![]).await?;
    page.press("Vector and adapter").await?;
    let start = Instant::now();
    page.press("Make a vector").await?;
    page.wait_for_text("Export the vector").await?;
    println!("{}'s vector took {:.0} s.", BUILT_IN[1].name, start.elapsed().as_secs_f64());
    Ok(start.elapsed().as_secs_f64())
}
