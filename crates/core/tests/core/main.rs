//! Core's logic against a scripted engine.

mod files;
mod prompts;
mod scripted;
mod window;

use futures::StreamExt;
use futures::executor::block_on;
use proptest::test_runner::{Config, RngSeed};
use twofold_core::Id;
use twofold_core::character::BUILT_IN;
use twofold_core::conversation::{Conversation, Reply};
use twofold_core::pane::Pane;
use twofold_core::profile::{Fact, Profile};
use twofold_core::retrieval::Embeddings;
use twofold_core::settings::{BASE_PROMPT, Settings};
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
    embeddings: Embeddings,
}

impl Chat {
    fn new() -> Self {
        let profile = profile(&["I cook vegetarian food", "I live in Leeds."]);
        let scene = Scene {
            conversation: Conversation::new(Id::random(), profile.id.clone()),
            parent: None,
            panes: Pane::ALL.into(),
            character: BUILT_IN[0].clone(),
            profile,
            base_prompt: BASE_PROMPT.into(),
            settings: Settings::default(),
            model: "scripted".into(),
        };
        Self { scene, engine: Scripted::default(), embeddings: Embeddings::default() }
    }

    fn try_send(&mut self, message: &str) -> Result<Plan, Refusal> {
        let mut plan = block_on(self.scene.plan(&self.engine, &self.embeddings, message, 0))?;
        for (pane, event) in block_on(plan.start(&self.engine).collect::<Vec<_>>()) {
            plan.turn.replies.get_mut(&pane).unwrap().receive(&event, 0);
        }
        self.scene.conversation.add(plan.turn.clone(), plan.openings.clone());
        self.scene.parent = Some(plan.turn.id.clone());
        Ok(plan)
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
