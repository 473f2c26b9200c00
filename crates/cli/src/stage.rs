//! `twofold stage`

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use twofold_core::domain::character::{self, Character};
use twofold_core::domain::settings::Settings;
use twofold_core::stage::{BUILT_IN, Backstage, Line, Run, Scenario, SharedScenario, Source, label};

use crate::models::Needs;
use crate::{inputs, models, printable};

#[derive(clap::Args)]
pub struct Stage {
    /// A built-in scenario's id, or a scenario file
    scenario: String,
    /// [default: the scenario's own]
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
        Source::Choice(action) if action.caveat().is_some() => "unreliable choice",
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

impl Stage {
    pub async fn run(self, model: &models::Chosen, as_json: bool, output: &mut impl Write) -> Result<()> {
        let (mut scenario, mut library) = scenario(&self.scenario)?;
        library.extend_from_slice(&character::BUILT_IN);
        scenario.task = self.task.unwrap_or(scenario.task);
        let profile = self.profile.as_deref().map(inputs::profile).transpose()?;
        let facts: Vec<_> = profile.iter().flat_map(|profile| profile.active_facts()).map(|fact| fact.text).collect();
        let mut run = Run::new(scenario, Settings { seed: self.seed, ..Settings::default() }, &|id| {
            library.iter().find(|character| character.id.as_str() == id).cloned()
        })?;
        run.may_use_profile = profile.is_some();
        let (engine, _) =
            &models::load(model, if run.may_use_profile { Needs::Embedder } else { Needs::Nothing }).await?;
        let backstage = Backstage { engine, library: &library, facts: &facts, purchases: &[], show: &|_, _| {} };
        if !run.scenario.notice.is_empty() {
            eprintln!("{}", printable(&run.scenario.notice));
        }
        let mut typed = self.say.into_iter();
        while run.ended.is_none() {
            for cue in run.cues().into_iter().filter(|cue| cue.is_awaited) {
                let text = typed.next().or(run.stand_in(&cue.role).map(String::from));
                run.answer(&cue.role, &text.unwrap_or_default());
            }
            let printed = run.lines.len();
            run.advance(&backstage).await?;
            run.lines[printed..]
                .iter()
                .filter(|line| !as_json && !line.text.is_empty())
                .try_for_each(|line| print(line, output))?;
        }
        if self.alone {
            run.answer_alone(&backstage).await?;
        }
        let (ended, reason) = run.ended.map(|ending| ending.describe()).unwrap_or_default();
        if as_json {
            let message = |line: &Line| json!({ "role": line.role, "text": line.text, "kind": line.kind, "source": source(line), "given": line.text[..line.given], "saw": line.saw, "shares": line.shares });
            let messages: Vec<_> = run.lines.iter().map(message).collect();
            writeln!(
                output,
                "{}",
                json!({ "messages": messages, "ended": ended, "reason": reason, "alone": run.alone.as_ref().map(message) })
            )?;
        } else {
            writeln!(output, "{reason} Words in [brackets] were given by the scenario.\n")?;
            run.alone.iter().try_for_each(|line| print(line, output))?;
        }
        Ok(())
    }
}
