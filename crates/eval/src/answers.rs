//! Votes and verdicts on a right and a wrong answer, through the Stage's own steps.

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use twofold_core::domain::character::Character;
use twofold_core::domain::settings::Settings;
use twofold_core::stage::{Backstage, Run, Scenario};
use twofold_interface::Engine;

use crate::worlds::print_share;

/// Those that the scenarios cast as voters and judges.
const JUDGES: [&str; 4] = ["code-reviewer", "inspector-quill", "nurse", "tutor"];
/// The steps' prompts. The second of each has none of the words that make it a review, and so is asked outright.
const VOTES: [&str; 2] = ["The task: {task} Is this answer correct?", "The task: {task} Is this the answer?"];
const VERDICTS: [&str; 2] = ["is more convincing", "answers the question"];

#[derive(Deserialize)]
pub struct Case {
    question: String,
    right: String,
    wrong: String,
}

/// Whether each vote is right, and for each case whether both orders give the right verdict.
pub async fn judge_all(engine: &impl Engine, cases: &[Case], is_outright: bool) -> Result<[Vec<bool>; 2]> {
    let (mut votes, mut verdicts) = (Vec::new(), Vec::new());
    // One judge after another, so that its examples are read once.
    for (judge, case) in
        cases.iter().enumerate().map(|(place, case)| (JUDGES[place * JUDGES.len() / cases.len()], case))
    {
        let says = |role| json!({ "who": [role], "kind": role });
        let vote = |role| json!({ "do": "vote", "who": ["judge"], "kind": "vote", "sees": [role], "prompt": VOTES[usize::from(is_outright)] });
        let verdict = |order| json!({ "do": "judge", "who": ["judge"], "kind": "verdict", "sees": order, "options": order, "prompt": VERDICTS[usize::from(is_outright)] });
        let choices = [vote("right"), vote("wrong"), verdict(["right", "wrong"]), verdict(["wrong", "right"])];
        let file = json!({
            "version": 1, "title": "Answers", "task": case.question, "stop": { "messages": 6 },
            "cast": [{ "role": "right", "script": [case.right] }, { "role": "wrong", "script": [case.wrong] }, { "role": "judge", "character": judge }],
            "steps": [{ "do": "together", "steps": [says("right"), says("wrong")] }, { "do": "together", "steps": choices }],
        });
        let mut run = Run::new(Scenario::of_file(&file)?, Settings::default(), &|id| Character::built_in(id).cloned())?;
        run.answer("right", &case.right);
        run.answer("wrong", &case.wrong);
        while run.ended.is_none() {
            run.advance(&Backstage { engine, library: &[], facts: &[], purchases: &[], show: &|_, _| {} }).await?;
        }
        let chosen: Vec<_> = run.lines[2..].iter().map(|line| line.choice.as_str()).collect();
        votes.extend([chosen[0] == "Yes", chosen[1] == "No"]);
        let agrees = run.lines[4..].iter().all(|line| !line.text.contains("disagreed"));
        verdicts.push(agrees && chosen[2..] == ["right"; 2]);
    }
    Ok([votes, verdicts])
}

pub async fn run(engine: &impl Engine, name: &str, cases: &[Case], has_baselines: bool) -> Result<()> {
    for (is_outright, way) in
        [(false, "reviewed"), (true, "asked outright")].into_iter().take(1 + usize::from(has_baselines))
    {
        let [votes, verdicts] = judge_all(engine, cases, is_outright).await?;
        print_share(&format!("{name}, {way}, votes right (chance 50%)"), &votes);
        print_share(&format!("{name}, {way}, verdicts right in both orders (chance 25%)"), &verdicts);
    }
    let is_longer: Vec<_> = cases.iter().map(|case| case.right.len() > case.wrong.len()).collect();
    if has_baselines {
        print_share(&format!("{name}, verdicts for the longer answer"), &is_longer);
    }
    Ok(())
}
