//! `twofold ask`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use futures::StreamExt;
use serde_json::json;
use twofold_core::conversation::{Conversation, Outcome};
use twofold_core::pane::Pane;
use twofold_core::retrieval::Embeddings;
use twofold_core::settings::{BASE_PROMPT, Settings, TEMPERATURES};
use twofold_core::turn::Scene;
use twofold_core::{Id, profile};

use crate::{inputs, models};

#[derive(clap::Args)]
pub struct Ask {
    message: String,
    /// A built-in character's id, or a JSON card [default: captain-brine]
    #[arg(long)]
    character: Option<String>,
    /// The page's export, or a text file with one fact on each line [default: the example profile]
    #[arg(long)]
    profile: Option<PathBuf>,
    /// Any of plain, role, profile and both
    #[arg(long, value_delimiter = ',', default_value = "role,profile")]
    panes: Vec<Pane>,
    #[arg(long, default_value_t = Settings::default().seed)]
    seed: u64,
    /// From 0, which always takes the likeliest word, to 2
    #[arg(long, default_value_t = Settings::default().temperature)]
    temperature: f32,
    /// The most tokens in a reply
    #[arg(long, default_value_t = Settings::default().length)]
    max_tokens: usize,
    /// The most tokens in a prompt and its reply together
    #[arg(long, default_value_t = Settings::default().context)]
    context: usize,
}

impl Ask {
    pub async fn run(self, model: &str, as_json: bool, output: &mut impl Write) -> Result<()> {
        ensure!(TEMPERATURES.contains(&self.temperature), "--temperature must be from 0 to 2");
        ensure!(self.max_tokens > 0, "--max-tokens must be 1 or more");
        let character = inputs::character(self.character.as_deref())?;
        let profile = self.profile.as_deref().map_or_else(|| Ok(profile::example()), inputs::profile)?;
        let (engine, info) = models::load(model, self.panes.iter().any(|pane| pane.has_profile()))?;
        let scene = Scene {
            conversation: Conversation::new(Id::random(), profile.id.clone()),
            parent: None,
            panes: self.panes.iter().copied().collect(),
            character,
            profile,
            base_prompt: BASE_PROMPT.into(),
            settings: Settings {
                seed: self.seed,
                temperature: self.temperature,
                length: self.max_tokens,
                context: self.context,
            }
            .within(info.context),
            model: model.into(),
        };
        let mut plan = scene.plan(&engine, &Embeddings::default(), &self.message, 0).await?;
        let mut events = plan.start(&engine);
        while let Some((pane, event)) = events.next().await {
            plan.turn.replies.entry(pane).and_modify(|reply| reply.receive(&event, 0));
        }

        let (mut panes, mut failures) = (Vec::new(), Vec::new());
        for (pane, reply) in self.panes.iter().filter_map(|pane| plan.turn.replies.remove_entry(pane)) {
            let facts: Vec<_> =
                reply.facts.iter().filter_map(|used| Some(&scene.profile.fact(&used.fact)?.text)).collect();
            let prompt = plan.prompts.get(&pane).map_or("", |(_, text)| text);
            let mut answer = json!({ "pane": pane, "prompt": prompt, "reply": reply.text, "facts": facts });
            if let Outcome::Failed(cause) = &reply.outcome {
                failures.push(format!("{}: {cause}", pane.id()));
                answer["error"] = json!(cause);
            } else if !as_json {
                writeln!(output, "── {} ──\n{}", heading(pane, &scene), printable(reply.text.trim()))?;
                facts.iter().try_for_each(|fact| writeln!(output, "(used: {})", printable(fact)))?;
                writeln!(output)?;
            }
            panes.push(answer);
        }
        if as_json {
            writeln!(output, "{}", json!({ "panes": panes }))?;
        }
        if !failures.is_empty() {
            bail!("{}", failures.join("\n"));
        }
        Ok(())
    }
}

fn heading(pane: Pane, scene: &Scene) -> String {
    let character = pane.has_character().then(|| scene.character.name.clone());
    let profile = pane.has_profile().then(|| scene.profile.label());
    printable(&[Some(pane.title().into()), character, profile].into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

/// Text must not steer the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && !matches!(character, '\n' | '\t'), "")
}
