//! The Stage's ranking and recruiting, on model-written cases with a known answer.

use anyhow::Result;
use serde_json::Value;
use twofold_core::asking::likelihood::best;
use twofold_core::base::loose::Loose;
use twofold_core::domain::character::{BUILT_IN, Character, Kind};
use twofold_core::domain::opening::Opening;
use twofold_core::lab::statistics::share;
use twofold_core::stage::choices::{rank, recruit};
use twofold_interface::Engine;

fn report(name: &str, hits: &[bool], options: usize) {
    let right = hits.iter().filter(|&&hit| hit).count();
    let (share, chance) = (share(right, hits.len()), 1.0 / options as f64);
    let verdict = if share.low > chance { "beats" } else { "does not beat" };
    println!(
        "{name}: {right} of {} ({:.2} to {:.2}), which {verdict} a chance of {chance:.2}",
        hits.len(),
        share.low,
        share.high
    );
}

pub async fn run(engine: &impl Engine, cases: &Value) -> Result<()> {
    // As the interview casts it.
    let opening = |id| Character::built_in(id).map(Opening::of_character).unwrap_or_default();
    let (causes, mut ranks) = (cases["causes"].items(), Vec::new());
    let options: Vec<_> = causes.iter().map(|cause| format!("The likeliest cause is {}", cause[0].text())).collect();
    for (expected, complaint) in causes
        .iter()
        .enumerate()
        .flat_map(|(index, cause)| cause[1].items().iter().map(move |complaint| (index, complaint)))
    {
        let evidence = format!("Patient: {}", complaint.text());
        ranks.push(
            best(&rank(engine, &opening("nurse"), &evidence, "What is the likeliest cause?", &options).await?)
                == expected,
        );
    }
    report("rank", &ranks, options.len());

    let mut recruits = Vec::new();
    for case in cases["recruits"].items() {
        recruits.push(recruit(engine, case[0].text(), &BUILT_IN).await?[0].0.id.as_str() == case[1].text());
    }
    report("recruit", &recruits, BUILT_IN.iter().filter(|character| character.kind != Kind::Individualized).count());
    Ok(())
}
