//! Personas in the weights and the activations: what a request may have besides its prompt.

use serde::{Deserialize, Serialize};

use crate::{AddOnRequest, Engine, Events, LoadError, Priority, Request};

/// The add-ons that one request runs under, by their names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shaping {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter: Option<String>,
    /// Control vectors with their strengths. They are summed, and added at every token, as in llama.cpp.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vectors: Vec<(String, f32)>,
}

/// An engine refuses a strength that is no number.
impl Eq for Shaping {}

impl Shaping {
    pub fn is_empty(&self) -> bool {
        self.names().next().is_none()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.adapter.iter().chain(self.vectors.iter().map(|(name, _)| name)).map(String::as_str)
    }

    /// With the vectors of both. A request has one adapter, and this one's comes first.
    pub fn and(mut self, other: Self) -> Self {
        self.vectors.extend(other.vectors);
        Self { adapter: self.adapter.or(other.adapter), ..self }
    }
}

/// An engine whose chat model answers under a [`Shaping`].
pub struct Shaped<'a, E> {
    pub engine: &'a E,
    pub shaping: Shaping,
}

impl<E: Engine> Shaped<'_, E> {
    fn submit_with(&self, more: Shaping, request: Request, priority: Priority) -> Events {
        match self.shaping.clone().and(more) {
            Shaping { adapter: None, vectors } if vectors.is_empty() => self.engine.submit(request, priority),
            Shaping { adapter: Some(adapter), vectors } if vectors.is_empty() => {
                self.engine.submit_to_add_on(AddOnRequest::Adapted { adapter, request }, priority)
            }
            shaping => self.engine.submit_to_add_on(AddOnRequest::Shaped { shaping, request }, priority),
        }
    }
}

impl<E: Engine> Engine for Shaped<'_, E> {
    fn submit(&self, request: Request, priority: Priority) -> Events {
        self.submit_with(Shaping::default(), request, priority)
    }

    fn has_add_on(&self, name: &str) -> bool {
        self.engine.has_add_on(name)
    }

    fn submit_to_add_on(&self, request: AddOnRequest, priority: Priority) -> Events {
        match request {
            AddOnRequest::Adapted { adapter, request } => {
                self.submit_with(Shaping { adapter: Some(adapter), ..Shaping::default() }, request, priority)
            }
            AddOnRequest::Shaped { shaping, request } => self.submit_with(shaping, request, priority),
            other => self.engine.submit_to_add_on(other, priority),
        }
    }

    async fn attach(&self, name: &str, file: Vec<u8>) -> Result<(), LoadError> {
        self.engine.attach(name, file).await
    }

    async fn provide(&self, name: &str) -> Result<bool, LoadError> {
        self.engine.provide(name).await
    }
}

/// As much of a chat model as is needed to make a vector or an adapter for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anatomy {
    /// As its file gives them.
    pub name: String,
    pub architecture: String,
    pub layers: usize,
    pub width: usize,
    /// The size of an attention head, if the file has the rows of its queries and keys in another order than the hub.
    pub interleaved_head: Option<usize>,
}
