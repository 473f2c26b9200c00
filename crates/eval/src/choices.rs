//! The Stage's choices, on model-written cases with a known answer.

use anyhow::Result;
use serde_json::Value;
use twofold_core::asking::likelihood::best;
use twofold_core::base::loose::Loose;
use twofold_core::domain::character::{BUILT_IN, Character, Kind};
use twofold_core::domain::opening::Opening;
use twofold_core::lab::statistics::share;
use twofold_core::stage::choices::{judge, rank, recruit, vote};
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
    // Those that the scenarios cast in these roles.
    let opening = |id| Character::built_in(id).map(Opening::of_character).unwrap_or_default();
    let (voters, judges) =
        (["code-reviewer", "inspector-quill", "nurse"].map(opening), ["tutor", "librarian"].map(opening));
    let (mut votes, mut verdicts, mut disagreements) = (Vec::new(), Vec::new(), 0);
    for (index, case) in cases["questions"].items().iter().enumerate() {
        let [question, right, wrong] = [0, 1, 2].map(|field| case[field].text());
        for (answer, expected) in [(right, 0), (wrong, 1)] {
            let asked = format!("Worker: {answer}\n\nThe task: {question} Is this answer correct?");
            votes.push(best(&vote(engine, &voters[index % voters.len()], &asked).await?) == expected);
        }
        let verdict =
            judge(engine, &judges[index % judges.len()], question, [right, wrong], "is more convincing").await?;
        verdicts.push(verdict.first_wins() > 0.5);
        disagreements += usize::from(verdict.orders_disagree());
    }
    report("vote", &votes, 2);
    report(&format!("verdict (the orders disagree in {disagreements})"), &verdicts, 2);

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
