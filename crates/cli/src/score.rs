//! `twofold score`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use serde::Deserialize;
use twofold_interface::{Adapted, Engine, Message, Priority};

use crate::{inputs, models};

/// Lines that are with the engine at once. They run as one batch, and share their prompts.
const BATCH: usize = 16;

#[derive(clap::Args)]
pub struct Score {
    /// Lines of JSON: {"messages": [{"role", "content"}], "continuation"}, and "adapter": "profile" to score under that
    file: PathBuf,
}

#[derive(Deserialize)]
struct Case {
    messages: Vec<Message>,
    continuation: String,
    adapter: Option<String>,
}

impl Score {
    pub async fn run(self, model: &models::Chosen, as_json: bool, output: &mut impl Write) -> Result<()> {
        let place = |number: usize| format!("{}, line {number}", self.file.display());
        let mut cases = Vec::new();
        for (line, number) in inputs::text(&self.file)?.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            cases.push((number, serde_json::from_str::<Case>(line).with_context(|| place(number))?));
        }
        ensure!(!cases.is_empty(), "{} has no lines to score", self.file.display());

        let (engine, _) = &models::load(model, models::Needs::Nothing).await?;
        let score = |(number, case): (usize, Case)| async move {
            let engine = Adapted { engine, adapter: case.adapter.as_deref() };
            (number, engine.score(case.messages, case.continuation, Priority::Interactive).await)
        };
        let mut results = futures::stream::iter(cases).map(score).buffered(BATCH);
        while let Some((number, scored)) = results.next().await {
            let scored = scored.with_context(|| place(number))?;
            if as_json {
                writeln!(
                    output,
                    "{}",
                    serde_json::json!({ "prompt_ids": scored.prompt_ids, "ids": scored.ids, "logprobs": scored.logprobs })
                )?;
            } else {
                let (total, tokens) = (scored.logprobs.iter().sum::<f32>(), scored.ids.len());
                writeln!(
                    output,
                    "line {number}: log-probability {total:.2} over {tokens} tokens, {:.3} each",
                    total / tokens.max(1) as f32
                )?;
            }
        }
        Ok(())
    }
}
