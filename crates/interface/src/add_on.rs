//! What an engine can be asked of its add-ons: adapters and control vectors for the chat model, and judges.

use std::collections::BTreeMap;
use std::ops::Range;

use futures::StreamExt;
use serde::{Deserialize, Serialize};

use crate::{Engine, EngineError, Event, Events, LoadError, Message, Priority, Request, Shaping};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AddOnRequest {
    /// The adapter applies to this request alone.
    Adapted {
        adapter: String,
        request: Request,
    },
    Classify {
        judge: String,
        passages: Vec<Passage>,
    },
    /// As [`AddOnRequest::Adapted`], with control vectors too.
    Shaped {
        shaping: Shaping,
        request: Request,
    },
    /// See [`Engine::anatomy`].
    Anatomy,
    /// See [`Engine::activations`].
    Activations {
        messages: Vec<Message>,
        continuation: String,
        layer: usize,
    },
    /// See [`Engine::project`].
    Project {
        vector: String,
        messages: Vec<Message>,
        continuation: String,
    },
}

/// One text, or two that a judge reads together.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Passage {
    pub first: String,
    pub second: Option<String>,
}

impl Passage {
    pub fn one(text: impl Into<String>) -> Self {
        Self { first: text.into(), second: None }
    }

    pub fn pair(first: impl Into<String>, second: impl Into<String>) -> Self {
        Self { first: first.into(), second: Some(second.into()) }
    }
}

/// What a judge makes of a passage. Each judge fills in the parts that it was trained for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Judgement {
    /// A logit for each of the judge's labels.
    pub scores: BTreeMap<String, f32>,
    /// For each token of the first text.
    pub marks: Vec<Mark>,
    /// Of unit length.
    pub vector: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// In bytes.
    pub place: Range<usize>,
    /// The logits that the token is inside a marked stretch, and that it starts one.
    pub is_inside: f32,
    pub is_first: f32,
}

/// An engine whose chat model answers under an adapter, or as it is if there is none.
pub struct Adapted<'a, E> {
    pub engine: &'a E,
    pub adapter: Option<&'a str>,
}

impl<E: Engine> Engine for Adapted<'_, E> {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        match self.adapter.map(String::from) {
            Some(adapter) => self.engine.submit_to_add_on(AddOnRequest::Adapted { adapter, request }, priority),
            None => self.engine.submit(request, priority),
        }
    }

    fn has_add_on(&self, name: &str) -> bool {
        self.engine.has_add_on(name)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, priority: Priority) -> Events {
        self.engine.submit_to_add_on(request, priority)
    }

    async fn attach(&self, name: &str, file: Vec<u8>) -> Result<(), LoadError> {
        self.engine.attach(name, file).await
    }

    async fn provide(&self, name: &str) -> Result<bool, LoadError> {
        self.engine.provide(name).await
    }
}

pub(crate) fn unloaded() -> Events {
    futures::stream::iter([Event::Failed(EngineError::Unloaded)]).boxed_local()
}
