//! `twofold ask`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde_json::json;
use twofold_core::Id;
use twofold_core::chat::plan::Plan;
use twofold_core::chat::turn::Scene;
use twofold_core::domain::conversation::{Conversation, Outcome, Turn};
use twofold_core::domain::pane::Pane;
use twofold_core::domain::profile;
use twofold_core::domain::settings::{STRENGTHS, Settings, TEMPERATURES};
use twofold_core::personalize::index::Index;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::personalize::memory::Memory;
use twofold_core::personalize::memory_index;
use twofold_interface::Engine;

use crate::{inputs, learn, models, printable};

#[derive(clap::Args)]
pub struct Ask {
    message: String,
    /// A built-in character's id, or a card file [default: captain-brine]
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
    /// Put the whole profile in the system prompt instead of retrieving facts
    #[arg(long)]
    naive: bool,
    /// Classifier-free guidance toward the character, from 1 (none) to 3
    #[arg(long, default_value_t = Settings::default().strength)]
    strength: f32,
    /// Repeat who the character is after the message
    #[arg(long)]
    reminder: bool,
    /// A text file of earlier messages, one on each line, to recall from
    #[arg(long)]
    memories: Option<PathBuf>,
    /// A message to answer first, which MESSAGE then follows up
    #[arg(long)]
    after: Option<String>,
}

impl Ask {
    pub async fn run(self, model: &str, as_json: bool, output: &mut impl Write) -> Result<()> {
        ensure!(TEMPERATURES.contains(&self.temperature), "--temperature must be from 0 to 2");
        ensure!(STRENGTHS.contains(&self.strength), "--strength must be from 1 to 3");
        ensure!(self.max_tokens > 0, "--max-tokens must be 1 or more");
        let character = inputs::character(self.character.as_deref())?;
        let profile = self.profile.as_deref().map_or_else(|| Ok(profile::BUILT_IN[0].clone()), inputs::profile)?;
        let earlier = self.memories.as_deref().map(inputs::text).transpose()?.unwrap_or_default();
        let (engine, info) = models::load(model, self.panes.iter().any(|pane| pane.has_profile()))?;
        let Self {
            seed,
            temperature,
            max_tokens: length,
            context,
            naive: is_naive,
            strength,
            reminder: has_reminder,
            ..
        } = self;
        let settings =
            Settings { seed, temperature, length, context, is_naive, strength, has_reminder }.within(info.context);
        let mut scene =
            Scene { character, settings, ..Scene::new(profile, self.panes.iter().copied().collect(), model) };
        let index = Index::default();
        scene.memories = remember(&scene, &engine, &index, &earlier).await?;
        if let Some(previous) = &self.after {
            let mut plan = scene.plan(&engine, &index, previous, 0).await?;
            plan.answer(&engine).await;
            scene.parent = Some(plan.turn.id.clone());
            scene.conversation.add(plan.turn, plan.openings);
        }
        let mut plan = scene.plan(&engine, &index, &self.message, 0).await?;
        plan.answer(&engine).await;

        let knowledge = Knowledge::new(&scene.profile, &scene.memories);
        let (mut panes, mut failures) = (Vec::new(), Vec::new());
        for (pane, reply) in self.panes.iter().filter_map(|pane| plan.turn.replies.remove_entry(pane)) {
            let texts = |of_memories: bool| -> Vec<String> {
                let ids = reply.uses.iter().map(|used| &used.id).filter(|id| knowledge.is_memory(id) == of_memories);
                ids.filter_map(|id| knowledge.wording(id)).map(String::from).collect()
            };
            let (facts, memories) = (texts(false), texts(true));
            let prompt = plan.prompts.get(&pane).map_or("", |(_, text)| text);
            let mut answer =
                json!({ "pane": pane, "prompt": prompt, "reply": reply.text, "facts": facts, "memories": memories });
            answer["lore"] =
                reply.lore.iter().filter(|fired| !fired.text.is_empty()).map(|fired| fired.title.as_str()).collect();
            if let Outcome::Failed(cause) = &reply.outcome {
                failures.push(format!("{}: {cause}", pane.id()));
                answer["error"] = json!(cause);
            } else if !as_json {
                writeln!(output, "── {} ──\n{}", heading(pane, &scene), printable(reply.text.trim()))?;
                facts.iter().try_for_each(|fact| writeln!(output, "(used: {})", printable(fact)))?;
                memories.iter().try_for_each(|memory| writeln!(output, "(recalled: {})", printable(memory)))?;
                writeln!(output)?;
            }
            panes.push(answer);
        }
        if as_json {
            writeln!(
                output,
                "{}",
                json!({ "panes": panes, "suggestions": learn::to_json(&plan.suggestions, &scene.profile) })
            )?;
        } else {
            learn::print(&plan.suggestions, &scene.profile, output)?;
        }
        if !failures.is_empty() {
            bail!("{}", failures.join("\n"));
        }
        Ok(())
    }
}

/// The memories that `messages` would leave, had they been sent in an earlier conversation.
async fn remember(scene: &Scene, engine: &impl Engine, index: &Index, messages: &str) -> Result<Vec<Memory>> {
    let mut earlier = Conversation::new(Id::random(), scene.profile.id.clone());
    for message in messages.lines().filter(|line| !line.trim().is_empty()) {
        let Plan { turn, openings, .. } = scene.plan(engine, index, message, 0).await?;
        earlier.add(Turn { parent: earlier.head.clone(), replies: Default::default(), ..turn }, openings);
    }
    Ok(memory_index::collect(&[earlier], &scene.profile))
}

fn heading(pane: Pane, scene: &Scene) -> String {
    let character = pane.has_character().then(|| scene.character.name.clone());
    let profile = pane.has_profile().then(|| scene.profile.label());
    printable(&[Some(pane.title().into()), character, profile].into_iter().flatten().collect::<Vec<_>>().join(" · "))
}
