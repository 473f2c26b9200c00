//! `twofold stage`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use twofold_core::domain::character::{self, Character};
use twofold_core::domain::profile::Profile;
use twofold_core::domain::settings::Settings;
use twofold_core::personalize::index::Index;
use twofold_core::stage::{Account, BUILT_IN, Backstage, Line, Run, Scenario, SharedScenario, Source, label};
use twofold_core::worlds::Kind;

use crate::models::Needs;
use crate::{inputs, models, printable};

#[derive(clap::Args)]
pub struct Stage {
    /// A built-in scenario's id, or a scenario file
    scenario: String,
    /// [default: the scenario's own, or in a world one that the seed draws]
    #[arg(long)]
    task: Option<String>,
    #[arg(long, default_value_t = Settings::default().seed, value_parser = clap::value_parser!(u64).range(twofold_core::domain::settings::SEEDS))]
    seed: u64,
    /// Lets a scenario that asks for a profile use this one
    #[arg(long)]
    profile: Option<PathBuf>,
    /// A line for the visitor's role, once for each turn [default: the scenario's stand-in lines]
    #[arg(long)]
    say: Vec<String>,
    /// For the health diary, a CSV file in place of the example
    #[arg(long, value_name = "CSV")]
    diary: Option<PathBuf>,
    /// Also have one plain assistant answer, with the same budget of tokens
    #[arg(long)]
    alone: bool,
}

/// With the characters that its file brings along.
fn scenario(name: &str) -> Result<(Scenario, Vec<Character>)> {
    let path = Path::new(name);
    match BUILT_IN.iter().find(|built_in| built_in.id.as_str() == name) {
        Some(built_in) => Ok((Scenario::of_file(&built_in.file)?, Vec::new())),
        None if path.exists() => {
            let shared = SharedScenario::import(&inputs::text(path)?, 0).with_context(|| inputs::cannot_read(path))?;
            Ok((Scenario::of_file(&shared.file)?, shared.characters))
        }
        None => {
            let ids: Vec<_> = BUILT_IN.iter().map(|built_in| built_in.id.as_str()).collect();
            bail!("{name} is neither a file nor a built-in scenario. The built-in ones are {}", ids.join(", "))
        }
    }
}

/// What scripts and people are told about whose words a line is.
fn source(line: &Line) -> &'static str {
    match line.source {
        Source::Model => "model",
        Source::Choice(_) if line.caveat().is_some() => "unreliable choice",
        Source::Choice(_) => "choice",
        Source::Rules => "rules",
        Source::Visitor => "script",
    }
}

fn print(line: &Line, output: &mut impl Write) -> Result<()> {
    let (given, own) = line.text.split_at(line.given);
    let role = label(&line.role);
    let heading: Vec<_> =
        [&role, &line.speaker, source(line)].into_iter().filter(|part| !["", "model"].contains(part)).collect();
    let given = if given.is_empty() { String::new() } else { format!("[{given}]") };
    Ok(writeln!(output, "{}", printable(&format!("── {} ──\n{given}{own}\n", heading.join(" · "))))?)
}

fn print_turn(line: &Line, account: &Account, output: &mut impl Write) -> Result<()> {
    let shares = line.shares.iter().filter(|_| line.shares.len() > 1);
    let shares: Vec<_> = shares.map(|(option, share)| format!("{option} {:.0}%", 100.0 * share)).collect();
    let parts: Vec<_> = account.parts(line).into_iter().map(|(who, what)| format!("{who} {what}")).collect();
    let mark = account.mark.map(|mark| format!("{mark:?}.")).unwrap_or_default();
    let heading = format!("── {} · {} ──", label(&line.role), line.choice);
    let rows = [heading, format!("{} {mark}", line.text).trim().into(), shares.join(" · "), parts.join(" ")];
    let rows: Vec<_> = rows.into_iter().filter(|row| !row.is_empty()).collect();
    Ok(writeln!(output, "{}\n", printable(&rows.join("\n")))?)
}

impl Stage {
    pub async fn run(self, model: &models::Chosen, as_json: bool, output: &mut impl Write) -> Result<()> {
        let (mut scenario, mut library) = scenario(&self.scenario)?;
        library.extend_from_slice(&character::BUILT_IN);
        self.task.iter().for_each(|task| scenario.set_task(task));
        if let Some(path) = &self.diary {
            let setting = scenario.world.as_mut().filter(|world| world.kind == Kind::Diary);
            let setting = setting.context("--diary is for a scenario whose world is the health diary")?;
            setting.read_diary(&inputs::text(path)?).with_context(|| inputs::cannot_read(path))?;
        }
        let profile = self.profile.as_deref().map(inputs::profile).transpose()?;
        let facts: Vec<_> = profile.iter().flat_map(|profile| profile.active_facts()).map(|fact| fact.text).collect();
        let mut run = Run::new(scenario, Settings { seed: self.seed, ..Settings::default() }, &|id| {
            library.iter().find(|character| character.id.as_str() == id).cloned()
        })?;
        run.may_use_profile = profile.is_some();
        // Lines for a world's last player, such as the booking desk's guest, put it in the user's hands.
        let guest = run.players().last().filter(|_| !self.say.is_empty() && run.taken.is_empty()).cloned();
        run.taken.extend(guest);
        run.follow_changes();
        let needs = match &profile {
            Some(profile) if run.scenario.world.is_some() => Needs::Judges(profile),
            _ if run.may_use_profile || run.scenario.world.is_some() => Needs::Embedder,
            _ => Needs::Nothing,
        };
        let (engine, _) = &models::load(model, needs).await?;
        let (profile, index) = (profile.clone().unwrap_or_else(|| Profile::new("")), Index::default());
        let backstage = Backstage { engine, library: &library, facts: &facts, purchases: &[], show: &|_, _| {} };
        if !run.scenario.notice.is_empty() {
            eprintln!("{}", printable(&run.scenario.notice));
        }
        if !as_json && run.scenario.world.is_some() {
            writeln!(output, "{}", printable(&format!("Task: {}\n", run.task())))?;
        }
        let mut typed = self.say.into_iter();
        while run.ended.is_none() {
            let printed = run.lines.len();
            for cue in run.cues().into_iter().filter(|cue| cue.is_awaited) {
                match typed.next().or(run.stand_in(&cue.role).map(String::from)) {
                    None if run.scenario.world.is_some() => run.stop(),
                    text => run.answer(&cue.role, &text.unwrap_or_default()),
                }
            }
            run.advance_for(&profile, &index, &backstage).await?;
            for (place, line) in run.lines.iter().enumerate().skip(printed).filter(|_| !as_json) {
                match run.account(place) {
                    Some(account) => print_turn(line, account, output)?,
                    None if line.text.is_empty() => {}
                    None => print(line, output)?,
                }
            }
        }
        if self.alone {
            run.answer_alone(&backstage).await?;
        }
        let (ended, reason) = run.ended.map(|ending| ending.describe()).unwrap_or_default();
        let outcome = run.world().map(|world| world.outcome());
        if as_json {
            let message = |line: &Line| json!({ "role": line.role, "text": line.text, "kind": line.kind, "source": source(line), "given": line.text[..line.given], "saw": line.saw, "shares": line.shares });
            let mut messages: Vec<_> = run.lines.iter().map(message).collect();
            for (place, message) in messages.iter_mut().enumerate() {
                if let Some(account) = run.account(place) {
                    message["action"] = run.lines[place].choice.as_str().into();
                    (message["rule"], message["mark"]) = (account.rule.as_str().into(), json!(account.mark));
                }
            }
            let outcome = outcome.map(|checked| {
                let (success, score) = checked.map(|outcome| (outcome.success, outcome.score)).unzip();
                json!({ "success": success, "score": score })
            });
            writeln!(
                output,
                "{}",
                json!({ "messages": messages, "ended": ended, "reason": reason, "alone": run.alone.as_ref().map(message), "task": run.task(), "outcome": outcome })
            )?;
        } else {
            writeln!(output, "{reason} Words in [brackets] were given by the scenario.\n")?;
            if let Some(outcome) = outcome.flatten() {
                let verdict = if outcome.success { "Success" } else { "Not achieved" };
                let line = format!("{verdict}, with a score of {:.2}. {}\n", outcome.score, outcome.wanted);
                writeln!(output, "{}", printable(&line))?;
            }
            run.alone.iter().try_for_each(|line| print(line, output))?;
        }
        Ok(())
    }
}
