//! The models that Twofold ships with, and where they come from.
//!
//! It is apart from `twofold-core` so that `cargo xtask` can start without compiling that.

pub mod add_ons;
pub mod parts;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub struct Catalogue {
    /// The first is the usual one.
    pub chat: Vec<Model>,
    pub embedder: Model,
    /// The cross-encoders that come with it.
    pub encoders: Vec<Model>,
    /// Takes the embedder's place where the user asks for it.
    pub multilingual: Model,
    /// The size of each file that `training/` makes, by its stem.
    pub trained: BTreeMap<String, u64>,
}

/// The rest of the file. A field more would break programs that build a [`Catalogue`] or take one apart.
#[derive(Debug, Deserialize)]
struct Supplement {
    on_request: Vec<Model>,
    /// By id, for the chat models.
    details: BTreeMap<String, Details>,
}

#[derive(Debug, Deserialize)]
struct Details {
    quantization: String,
    figures: String,
}

#[derive(Debug, Deserialize)]
pub struct Model {
    pub id: String,
    pub name: String,
    pub advice: String,
    pub licence: String,
    /// The size of the quantized file.
    pub bytes: u64,
    /// On the Hugging Face hub.
    pub repository: String,
    pub revision: String,
    pub files: BTreeMap<String, SourceFile>,
}

#[derive(Debug, Deserialize)]
pub struct SourceFile {
    pub bytes: u64,
    pub sha256: String,
}

const JSON: &str = include_str!("../../../models/catalogue.json");
pub static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| serde_json::from_str(JSON).expect("it is valid"));
static SUPPLEMENT: LazyLock<Supplement> = LazyLock::new(|| serde_json::from_str(JSON).expect("it is valid"));

impl Catalogue {
    /// All that every site has.
    pub fn all(&self) -> impl Iterator<Item = &Model> {
        self.chat.iter().chain(self.helpers()).chain([&self.multilingual])
    }

    /// What comes with every chat model.
    pub fn helpers(&self) -> impl Iterator<Item = &Model> {
        [&self.embedder].into_iter().chain(&self.encoders)
    }

    /// Chat models so large that a site has them only if its maker asks.
    pub fn on_request(&self) -> &'static [Model] {
        &SUPPLEMENT.on_request
    }

    pub fn chat_model(&self, id: &str) -> Option<&Model> {
        self.chat.iter().chain(self.on_request()).find(|model| model.id == id)
    }
}

impl Model {
    /// As llama.cpp names it.
    pub fn quantization(&self) -> &'static str {
        SUPPLEMENT.details.get(&self.id).map_or("Q8_0", |details| &details.quantization)
    }

    /// What `cargo xtask eval` found of a chat model, in a sentence or two.
    pub fn figures(&self) -> &'static str {
        SUPPLEMENT.details.get(&self.id).map_or("", |details| &details.figures)
    }

    pub fn file_name(&self) -> String {
        format!("{}.gguf", self.id)
    }
}
