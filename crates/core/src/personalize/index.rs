//! What has been worked out about texts so far, so that nothing is worked out twice. It is never stored.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use twofold_interface::{Engine, EngineError};

use crate::base::vector::Vector;
use crate::language::statements::{self, Reading};
use crate::language::topics::{Affinities, Side, TOPICS};

#[derive(Default)]
pub struct Index {
    vectors: RefCell<HashMap<String, Vector>>,
    readings: RefCell<HashMap<String, Rc<Reading>>>,
    affinities: RefCell<HashMap<String, Rc<Affinities>>>,
}

fn remembered<T>(known: &RefCell<HashMap<String, Rc<T>>>, text: &str, work_out: impl FnOnce() -> T) -> Rc<T> {
    let found = known.borrow().get(text).cloned();
    found.unwrap_or_else(|| Rc::clone(known.borrow_mut().entry(text.into()).or_insert(Rc::new(work_out()))))
}

impl Index {
    /// Makes sure of each text's vector, with one request at most.
    pub async fn embed(
        &self,
        engine: &impl Engine,
        texts: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<(), EngineError> {
        let is_missing = |text: &str| !self.vectors.borrow().contains_key(text);
        let missing: BTreeSet<String> =
            texts.into_iter().filter(|text| is_missing(text.as_ref())).map(|text| text.as_ref().into()).collect();
        if !missing.is_empty() {
            let vectors = engine.embed(missing.iter().cloned().collect()).await?;
            self.vectors.borrow_mut().extend(missing.into_iter().zip(vectors.iter().map(|values| Vector::new(values))));
        }
        Ok(())
    }

    pub async fn vector(&self, engine: &impl Engine, text: &str) -> Result<Vector, EngineError> {
        self.embed(engine, [text]).await?;
        self.known(text).ok_or_else(|| EngineError::internal("an embedding is missing"))
    }

    pub fn known(&self, text: &str) -> Option<Vector> {
        self.vectors.borrow().get(text).cloned()
    }

    /// Zero unless both have been embedded.
    pub fn cosine(&self, a: &str, b: &str) -> f32 {
        self.known(a).zip(self.known(b)).map_or(0.0, |(a, b)| a.cosine(&b))
    }

    pub(crate) fn reading(&self, message: &str) -> Rc<Reading> {
        remembered(&self.readings, message, || statements::read(message))
    }

    /// A fact's topics. The topics must have been embedded.
    pub(crate) fn affinities(&self, text: &str, vector: &Vector) -> Rc<Affinities> {
        remembered(&self.affinities, text, || TOPICS.affinities(Side::Facts, vector, |text| self.known(text)))
    }
}
