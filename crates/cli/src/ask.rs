//! `twofold ask`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use twofold_core::Id;
use twofold_core::chat::turn::Scene;
use twofold_core::domain::character::BUILT_IN;
use twofold_core::domain::conversation::Outcome;
use twofold_core::domain::guarding::Guarding;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::settings::{STRENGTHS, Settings, TEMPERATURES};
use twofold_core::domain::way::Way;
use twofold_core::domain::{lore, profile};
use twofold_core::personalize::index::Index;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_core::personalize::memory_index;
use twofold_interface::Shaped;

use crate::models::Needs;
use crate::{inputs, learn, models, printable, shaping};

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
    /// Give the retrieved facts to the model as it comes, without the profile adapter
    #[arg(long)]
    no_adapter: bool,
    /// Do not check the reply against the profile's limits
    #[arg(long)]
    no_guard: bool,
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
    /// How the character is made. With its vector or its adapter, it has no prompt
    #[arg(long, default_value = "prompt", value_parser = shaping::ways())]
    way: Way,
    #[command(flatten)]
    shaping: shaping::Wanted,
}

impl Ask {
    pub async fn run(self, model: &models::Chosen, as_json: bool, output: &mut impl Write) -> Result<()> {
        ensure!(TEMPERATURES.contains(&self.temperature), "--temperature must be from 0 to 2");
        ensure!(STRENGTHS.contains(&self.strength), "--strength must be from 1 to 3");
        ensure!(self.max_tokens > 0, "--max-tokens must be 1 or more");
        let card = inputs::card(self.character.as_deref().unwrap_or(BUILT_IN[0].id.as_str()))?;
        let profile = self.profile.as_deref().map_or_else(|| Ok(profile::BUILT_IN[0].clone()), inputs::profile)?;
        let earlier = self.memories.as_deref().map(inputs::text).transpose()?.unwrap_or_default();
        let shows_profile = self.panes.iter().any(|pane| pane.has_profile());
        let (engine, info) =
            models::load(model, if shows_profile { Needs::Judges(&profile) } else { Needs::Nothing }).await?;
        let character = shaping::equip(&engine, card, self.way).await?.made(self.way)?;
        let engine = Shaped { engine: &engine, shaping: self.shaping.attach(&engine).await? };
        let settings = Settings {
            seed: self.seed,
            temperature: self.temperature,
            length: self.max_tokens,
            context: self.context,
            is_naive: self.naive,
            strength: self.strength,
            has_reminder: self.reminder,
            has_adapter: !self.no_adapter && engine.shaping.adapter.is_none(),
            has_guard: !self.no_guard,
            ..Settings::default()
        };
        let settings = settings.within(info.context);
        let mut scene =
            Scene { character, settings, ..Scene::new(profile, self.panes.iter().copied().collect(), &model.name) };
        let index = Index::default();
        let earlier = earlier.lines().filter(|_| shows_profile);
        scene.memories = memory_index::remember(&engine, &index, &scene.profile, earlier).await?;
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
            lore::given_up(&reply.lore).iter().for_each(|warning| eprintln!("{}", printable(warning)));
            let limit = |id: &Id| {
                let suggested = plan.suggestions.iter().find(|suggestion| suggestion.fact.id == *id);
                knowledge.wording(id).or(suggested.map(|suggestion| suggestion.fact.text.as_str())).unwrap_or_default()
            };
            let Guarding { catches, doubts } = &reply.guarding;
            answer["adapter"] = reply.is_adapted.into();
            answer["guard"] = json!({
                "taken_back": Value::from_iter(catches.iter().map(|catch| json!({ "words": catch.words, "limit": limit(&catch.limit) }))),
                "may_break": Value::from_iter(doubts.iter().map(limit)),
            });
            if let Outcome::Failed(cause) = &reply.outcome {
                failures.push(format!("{}: {cause}", pane.id()));
                answer["error"] = json!(cause);
            } else if !as_json {
                writeln!(output, "── {} ──\n{}", heading(pane, &scene), printable(reply.text.trim()))?;
                facts.iter().try_for_each(|fact| writeln!(output, "(used: {})", printable(fact)))?;
                memories.iter().try_for_each(|memory| writeln!(output, "(recalled: {})", printable(memory)))?;
                catches
                    .iter()
                    .try_for_each(|catch| writeln!(output, "(the guard took back: {})", printable(&catch.words)))?;
                doubts
                    .iter()
                    .try_for_each(|id| writeln!(output, "(warning: this may break: {})", printable(limit(id))))?;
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

fn heading(pane: Pane, scene: &Scene) -> String {
    let character = pane.has_character().then(|| scene.character.name.clone());
    let profile = pane.has_profile().then(|| scene.profile.label());
    printable(&[Some(pane.title().into()), character, profile].into_iter().flatten().collect::<Vec<_>>().join(" · "))
}
