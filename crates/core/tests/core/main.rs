//! Core's logic against a scripted engine.

mod backups;
mod card_prompts;
mod cards;
mod deletion;
mod diary;
mod files;
mod flow;
mod foreign_files;
mod giving_up;
mod guard;
mod keeping;
mod lab;
mod learning;
mod lessons;
mod library;
mod lore;
mod memory;
mod memory_index;
mod pace;
mod peers;
mod prompts;
mod recordings;
mod records;
mod retrieval;
mod scenes;
mod scripted;
mod sharing;
mod stage;
mod ways;
mod window;
mod workbench;
mod worlds;

use futures::executor::block_on;
use proptest::test_runner::{Config, RngSeed};
use twofold_core::Id;
use twofold_core::character::BUILT_IN;
use twofold_core::conversation::{Conversation, Reply};
use twofold_core::index::Index;
use twofold_core::pane::Pane;
use twofold_core::profile::{Fact, Profile};
use twofold_core::settings::Settings;
use twofold_core::turn::{Plan, Refusal, Scene};

use scripted::Scripted;

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() }
}

fn profile(facts: &[&str]) -> Profile {
    Profile { facts: facts.iter().map(|fact| Fact::new(fact).unwrap()).collect(), ..Profile::new("Ana") }
}

/// A user at the page, with all four panes showing.
struct Chat {
    scene: Scene,
    engine: Scripted,
    index: Index,
    /// The conversations before the present one, under any profile.
    earlier: Vec<Conversation>,
    now: u64,
}

impl Chat {
    fn new() -> Self {
        Self::with(&["I cook vegetarian food", "I live in Leeds."])
    }

    fn with(facts: &[&str]) -> Self {
        let scene = Scene::new(profile(facts), Pane::ALL.into(), "scripted");
        Self { scene, engine: Scripted::default(), index: Index::default(), earlier: Vec::new(), now: 0 }
    }

    fn conversations(&self) -> Vec<Conversation> {
        self.earlier.iter().chain([&self.scene.conversation]).cloned().collect()
    }

    fn start_over(&mut self) {
        let new = Conversation::new(Id::random(), self.scene.profile.id.clone());
        self.earlier.push(std::mem::replace(&mut self.scene.conversation, new));
        self.scene.parent = None;
    }

    fn try_send(&mut self, message: &str) -> Result<Plan, Refusal> {
        self.now += 1;
        self.scene.memories = twofold_core::memory::collect(&self.conversations(), &self.scene.profile);
        let mut plan = block_on(self.scene.plan(&self.engine, &self.index, message, self.now))?;
        block_on(plan.answer(&self.engine));
        self.scene.conversation.add(plan.turn.clone(), plan.openings.clone());
        self.scene.parent = Some(plan.turn.id.clone());
        Ok(plan)
    }

    /// Sends a message, and returns what it was personalized with.
    fn about_me(&mut self, message: &str) -> String {
        let content = self.send(message).prompts[&Pane::Profile].0.messages().pop().unwrap().content;
        content
            .lines()
            .find_map(|line| line.strip_prefix("The user says: \"")?.strip_suffix('"'))
            .unwrap_or_default()
            .into()
    }

    fn send(&mut self, message: &str) -> Plan {
        self.try_send(message).unwrap()
    }

    fn last_reply(&self, pane: Pane) -> &Reply {
        &self.scene.conversation.last_turn().unwrap().replies[&pane]
    }
}

/// The text that the model read in a pane.
fn read(plan: &Plan, pane: Pane) -> &str {
    &plan.prompts[&pane].1
}
