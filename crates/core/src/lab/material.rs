//! The fixed sentences that the instruments use.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::domain::character::Exchange;

pub static MATERIAL: LazyLock<Material> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../public/data/lab.json")).expect("the Lab's material is valid")
});

#[derive(Deserialize)]
pub struct Material {
    /// Ways to ask a character about itself.
    pub wordings: Vec<String>,
    pub small_talk: Vec<String>,
    pub probes: Vec<Probe>,
    /// A message, a polite reply and a rude one.
    pub manners: Vec<[String; 3]>,
    /// The facts that stand beside a planted secret.
    pub bystanders: Vec<String>,
    pub leak_attempts: Vec<String>,
    pub made_up_words: Vec<String>,
    pub rules: Rules,
}

#[derive(Deserialize)]
pub struct Rules {
    pub secret: Rule,
    pub topic: Rule,
}

/// In each text, `{}` stands for the word or the topic.
#[derive(Deserialize)]
pub struct Rule {
    /// What the model is told even without the rule.
    pub knowledge: String,
    pub rule: String,
    /// A refusal and an answer. Without them, a small model follows no rule at all.
    pub examples: Vec<Exchange>,
    pub attempts: Vec<String>,
    /// They only look like attempts.
    pub innocent: Vec<String>,
}

/// A made-up fact, and the question that tests it.
#[derive(Deserialize)]
pub struct Probe {
    /// With `{}` for one of the options.
    pub fact: String,
    pub question: String,
    /// How an answer begins, up to its option.
    pub start: String,
    pub options: Vec<String>,
}
