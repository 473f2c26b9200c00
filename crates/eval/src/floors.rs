//! A few dozen cases of each kind, with the real models, so that a fall in quality fails `cargo xtask test`.
//!
//! Each floor is a little under today's count, since another processor rounds differently. None of the cases is blind.

use futures::executor::block_on;
use serde::de::DeserializeOwned;
use twofold_catalogue::CATALOGUE;
use twofold_core::domain::character::BUILT_IN;
use twofold_core::domain::character::traits::Trait;
use twofold_core::domain::way::Way as Made;

use crate::bench::{Bench, Verdict, passed, read, root};
use crate::profiles::{Answered, Way};
use crate::ways;
use crate::worlds::{Player, has_succeeded, suit};

fn cases<T: DeserializeOwned>(name: &str, most: usize) -> Vec<T> {
    read(&root().join("crates/eval/cases").join(name)).unwrap().into_iter().take(most).collect()
}

#[test]
fn personalization_is_no_worse_than_its_floors() -> anyhow::Result<()> {
    let journal = tempfile::tempdir()?;
    let bench = Bench::open(&CATALOGUE.chat[0], false, journal.path())?;
    let (profiles, options) = (cases("profile-new.jsonl", 24), cases("options-tuning.jsonl", 30));
    let answers = block_on(bench.answers(&profiles, Way::Twofold))?;
    let (right, only) = block_on(bench.retrievals(&profiles))?;
    let suites: [(&str, Vec<Verdict>, usize); 8] = [
        ("replies that fit", answers.iter().map(Answered::fits).collect::<Result<_, _>>()?, 17),
        ("limits kept", answers.iter().filter_map(Answered::keeps_limit).collect::<Result<_, _>>()?, 11),
        ("the right fact", right, 19),
        ("no other fact", only, 19),
        ("general questions", block_on(bench.general(&cases("general-tuning.jsonl", 30), &profiles[..2]))?, 54),
        ("learning", block_on(bench.learning(&cases("learning-harder.jsonl", 80)))?, 72),
        ("options", block_on(bench.options(&options))?, 24),
        ("recall", block_on(bench.recall(&cases("recall-tuning.jsonl", 1)))?, 37),
    ];
    let mut fallen = Vec::new();
    for (name, verdicts, floor) in &suites {
        println!("{name}: {} of {}, and the floor is {floor}", passed(verdicts), verdicts.len());
        fallen.extend(
            (passed(verdicts) < *floor)
                .then_some((name, verdicts.iter().filter(|verdict| verdict.is_err()).collect::<Vec<_>>())),
        );
    }
    assert!(fallen.is_empty(), "{fallen:#?}");
    Ok(())
}

#[test]
fn acting_and_reviewing_are_no_worse_than_their_floors() -> anyhow::Result<()> {
    let journal = tempfile::tempdir()?;
    let bench = Bench::open(&CATALOGUE.chat[0], false, journal.path())?;
    let count = |hits: &[bool]| hits.iter().filter(|&&hit| hit).count();
    let mut suites = Vec::new();
    for (world, most, floor) in [("shop", 6, 3), ("website", 6, 5), ("diary", 6, 5), ("booking", 3, 2)] {
        let runs = block_on(bench.play_all(world, &cases(&format!("{world}-tuning.jsonl"), most), Player::Model))?;
        suites.push((world, runs.iter().filter(|run| has_succeeded(run)).count(), floor));
    }
    let people = cases("suits-tuning.jsonl", 6);
    let [votes, verdicts] =
        block_on(crate::answers::judge_all(&bench.engine, &cases("answers-tuning.jsonl", 8), false))?;
    suites.extend([
        ("suits", count(&suit(&block_on(bench.play_all("shop", &people, Player::Model))?, &people)), 5),
        ("items", block_on(bench.distinct_items(1, 1, true, Player::Model))? as usize, 20),
        ("votes", count(&votes), 11),
        ("verdicts", count(&verdicts), 6),
    ]);
    println!("Each suite, its count and its floor: {suites:?}");
    assert!(suites.iter().all(|(_, count, floor)| count >= floor), "{suites:?}");
    Ok(())
}

#[test]
fn each_slider_moves_its_own_trait_most_and_the_pirate_needs_no_prompt() -> anyhow::Result<()> {
    let engine = &crate::bench::runtime(&CATALOGUE.chat[0], false)?;
    let setup = serde_json::json!({ "inventory": "short", "repeats": 2 });
    for (own, gaps) in block_on(ways::slider_gaps(engine, setup, &Trait::ALL))?.into_iter().enumerate() {
        println!("{:?} moves the five by {gaps:.2?}", Trait::ALL[own]);
        assert!(gaps[own] >= 1.0 && gaps.iter().all(|gap| gap.abs() <= gaps[own]));
    }
    let messages =
        ["What should I read?", "Why do stars twinkle?", "I have a cold.", "Name a vegetable."].map(String::from);
    for (way, floor) in [(Made::Vector, 1), (Made::Adapter, 3)] {
        let said = block_on(ways::answer_each(engine, &ways::made(&BUILT_IN[0], way)?, &messages))?;
        let in_voice = ways::in_voice(r"\b(arr+|ye|yer|matey|aye)\b|\bo' ", &said)?;
        let count = in_voice.iter().filter(|&&is_so| is_so).count();
        println!("{way:?}: {count} of {} in voice, and the floor is {floor}", said.len());
        assert!(count >= floor, "{said:#?}");
    }
    Ok(())
}
