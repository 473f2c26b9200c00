//! The fixed sentences that the instruments use.

use std::sync::LazyLock;

use serde::Deserialize;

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
