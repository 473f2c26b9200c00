//! Finds the facts that bear on a message.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use twofold_interface::{Engine, EngineError};

use crate::Id;
use crate::profile::Profile;

/// Below this cosine, a fact has nothing to do with the message.
const LEAST_SIMILARITY: f32 = 0.1;

/// A fact that went into a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Use {
    pub fact: Id,
    pub similarity: f32,
}

/// Embeddings by text, so that each is computed once.
#[derive(Default)]
pub struct Embeddings(RefCell<HashMap<String, Rc<[f32]>>>);

impl Embeddings {
    pub async fn of(&self, engine: &impl Engine, texts: &[&str]) -> Result<Vec<Rc<[f32]>>, EngineError> {
        let missing: Vec<String> =
            texts.iter().filter(|text| !self.0.borrow().contains_key(**text)).map(|&text| text.into()).collect();
        if !missing.is_empty() {
            let vectors = engine.embed(missing.clone()).await?;
            self.0.borrow_mut().extend(missing.into_iter().zip(vectors.into_iter().map(Rc::from)));
        }
        let known = self.0.borrow();
        texts
            .iter()
            .map(|text| known.get(*text).cloned().ok_or_else(|| EngineError::internal("an embedding is missing")))
            .collect()
    }
}

/// The nearest fact alone: a second one distracts a small model more often than it helps.
pub async fn retrieve(
    engine: &impl Engine,
    embeddings: &Embeddings,
    profile: &Profile,
    message: &str,
) -> Result<Vec<Use>, EngineError> {
    if profile.facts.is_empty() {
        return Ok(Vec::new());
    }
    let texts: Vec<&str> =
        std::iter::once(message).chain(profile.facts.iter().map(|fact| fact.text.as_str())).collect();
    let vectors = embeddings.of(engine, &texts).await?;
    let uses = profile.facts.iter().zip(&vectors[1..]).map(|(fact, vector)| Use {
        fact: fact.id.clone(),
        similarity: vector.iter().zip(vectors[0].iter()).map(|(a, b)| a * b).sum(),
    });
    Ok(uses
        .max_by(|a, b| a.similarity.total_cmp(&b.similarity))
        .filter(|best| best.similarity >= LEAST_SIMILARITY)
        .into_iter()
        .collect())
}
