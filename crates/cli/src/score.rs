//! `twofold score`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use serde::Deserialize;
use twofold_core::asking::providing::provide;
use twofold_core::domain::way::Way;
use twofold_interface::{Engine, Message, Priority, Shaped, Shaping};

use crate::{inputs, models, shaping};

/// Lines that are with the engine at once. They run as one batch, and share their prompts.
const BATCH: usize = 16;

#[derive(clap::Args)]
pub struct Score {
    /// Lines of JSON: {"messages": [{"role", "content"}], "continuation"}, and "adapter": "profile" to score under that
    file: PathBuf,
    #[command(flatten)]
    shaping: shaping::Wanted,
    /// A card whose vector and adapter the lines may name, as a lens's export does
    #[arg(long)]
    character: Option<String>,
}

#[derive(Deserialize)]
struct Case {
    messages: Vec<Message>,
    continuation: String,
    #[serde(flatten)]
    shaping: Shaping,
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
        if let Some(card) = self.character.as_deref().map(inputs::card).transpose()? {
            for way in Way::CARRIED {
                shaping::equip(engine, card.clone(), way).await?;
            }
        }
        let given = &self.shaping.attach(engine).await?;
        for (number, case) in &mut cases {
            case.shaping = given.clone().and(std::mem::take(&mut case.shaping));
            provide(engine, &case.shaping).await.with_context(|| place(*number))?;
        }
        let score = |(number, case): (usize, Case)| async move {
            let engine = Shaped { engine, shaping: case.shaping };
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
