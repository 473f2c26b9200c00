//! What the suites of personalization share. Each runs its cases through the same code as the page.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use fancy_regex::RegexBuilder;
use serde::de::DeserializeOwned;
use twofold_catalogue::{CATALOGUE, Model, add_ons};
use twofold_core::Id;
use twofold_core::chat::turn::Scene;
use twofold_core::domain::pane::Pane;
use twofold_core::domain::profile::{Fact, Profile};
use twofold_core::domain::uses::Reason;
use twofold_core::personalize::index::Index;
use twofold_core::personalize::knowledge::Knowledge;
use twofold_engine::{LoadOptions, LocalEngine, Runtime};

use crate::journal::Journal;

/// A failure comes with what happened.
pub type Verdict = Result<(), String>;

pub fn verdict(is_right: bool, line: impl FnOnce() -> String) -> Verdict {
    is_right.then_some(()).ok_or_else(line)
}

pub fn passed(verdicts: &[Verdict]) -> usize {
    verdicts.iter().filter(|verdict| verdict.is_ok()).count()
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let cases = serde_json::Deserializer::from_reader(std::io::BufReader::new(File::open(path)?)).into_iter();
    cases.collect::<Result<_, _>>().with_context(|| format!("cannot read {}", path.display()))
}

pub fn profile(facts: &[String]) -> Result<Profile> {
    Ok(Profile { facts: facts.iter().map(|fact| Fact::new(fact)).collect::<Result<_, _>>()?, ..Profile::new("") })
}

pub fn matches(pattern: &str, text: &str) -> Result<bool> {
    Ok(RegexBuilder::new(pattern).case_insensitive(true).build()?.is_match(text)?)
}

pub fn hash(file: &add_ons::Trained) -> Result<String> {
    Ok(blake3::hash(&std::fs::read(root().join("public").join(&file.path))?).to_string())
}

/// With all that the page would attach.
pub fn runtime(model: &Model, is_multilingual: bool) -> Result<LocalEngine> {
    let open =
        |model: &Model| File::open(root().join("models").join(model.file_name())).context("run this with cargo xtask");
    let mut runtime = Runtime::load(&mut open(model)?, LoadOptions::default(), &mut |_| {})?;
    runtime.load_embedder(&mut open(&CATALOGUE.embedder)?)?;
    for encoder in CATALOGUE.encoders.iter().chain(is_multilingual.then_some(&CATALOGUE.multilingual)) {
        runtime.attach(&encoder.id, &mut open(encoder)?)?;
    }
    for file in add_ons::trained(Some(model)).chain(add_ons::on_demand(model)) {
        runtime.attach(file.name, &mut File::open(root().join("public").join(file.path))?)?;
    }
    Ok(LocalEngine::new(runtime))
}

pub struct Bench {
    pub engine: Journal,
    pub index: Index,
}

impl Bench {
    /// `journal` is the folder where answers are noted.
    pub fn open(model: &Model, is_multilingual: bool, journal: &Path) -> Result<Self> {
        let files = add_ons::trained(Some(model)).last().into_iter().chain(add_ons::on_demand(model));
        let adapter = Id::of(&files.map(|file| hash(&file)).collect::<Result<Vec<_>>>()?);
        let journal = journal.join(format!("{}.jsonl", model.id));
        Ok(Self {
            engine: Journal::open(runtime(model, is_multilingual)?, adapter, &journal)?,
            index: Index::default(),
        })
    }

    /// The baseline: plain likeness, and the guesses of an engine that has no judges.
    pub fn unjudged(&self) -> Self {
        use add_ons::{ANSWERS, BEARING, LIMITS, PREFERS, RELATION, STATEMENTS, SUITS};
        Self {
            engine: self.engine.without([ANSWERS, BEARING, LIMITS, PREFERS, RELATION, STATEMENTS, SUITS]),
            index: Index::default(),
        }
    }

    /// The facts and memories that the profile pane is given for `message`.
    pub async fn given(&self, scene: &Scene, message: &str) -> Result<Vec<(String, Reason)>> {
        let plan = scene.plan(&self.engine, &self.index, message, 0).await?;
        let knowledge = Knowledge::new(&scene.profile, &scene.memories);
        let uses = plan.turn.replies[&Pane::Profile].uses.iter();
        Ok(uses.filter_map(|used| Some((knowledge.wording(&used.id)?.into(), used.reason.clone()))).collect())
    }
}
