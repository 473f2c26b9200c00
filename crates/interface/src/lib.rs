//! What an engine offers: generate, score, embed and classify, as requests that are answered by events.
//!
//! Every other crate shares these types, so this one knows nothing of personas, Candle or browsers.

mod add_on;
mod error;
mod event;
pub mod placement;
mod request;
mod shaping;
pub mod wire;

use futures::StreamExt;
use futures::stream::LocalBoxStream;

pub use add_on::{Adapted, AddOnRequest, Judgement, Mark, Passage};
pub use error::{EngineError, LoadError};
pub use event::{Alternative, Ending, Event, Layout, ModelInfo, Scored, Usage};
pub use request::{Guidance, Message, Priority, Request, Role, Sampling, Steering};
pub use shaping::{Anatomy, Shaped, Shaping};

/// The events of one request, up to its last. Dropping the stream cancels the request.
pub type Events = LocalBoxStream<'static, Event>;

/// A loaded model, in this process or behind a worker.
///
/// Requests that are open at the same time run as one batch, and never change each other's results.
#[expect(async_fn_in_trait, reason = "browser futures are not `Send`")]
pub trait Engine {
    /// Starts a request at once, whether or not its events are read.
    fn submit(&self, request: Request, priority: Priority) -> Events;

    /// Whether an adapter, a control vector or a judge is attached under this name.
    fn has_add_on(&self, _name: &str) -> bool {
        false
    }

    /// As [`Engine::submit`]. It fails if the add-on is not attached.
    fn submit_to_add_on(&self, _request: AddOnRequest, _priority: Priority) -> Events {
        add_on::unloaded()
    }

    /// Attaches an adapter or a control vector, from a GGUF file.
    async fn attach(&self, _name: &str, _file: Vec<u8>) -> Result<(), LoadError> {
        Err(LoadError::Unsupported("this engine takes no more add-ons".into()))
    }

    /// Attaches an add-on, unless it is there already. Returns false if the engine's host has no file of that name.
    async fn provide(&self, name: &str) -> Result<bool, LoadError> {
        Ok(self.has_add_on(name))
    }

    async fn anatomy(&self) -> Result<Anatomy, EngineError> {
        match outcome(self.submit_to_add_on(AddOnRequest::Anatomy, Priority::Interactive)).await? {
            Event::Anatomy(anatomy) => Ok(anatomy),
            other => Err(EngineError::unexpected(&other)),
        }
    }

    /// What a layer puts out, as a mean over the tokens that a reply is written from: the prompt's last, and its own.
    /// Layers count from 0, and the last cannot be read.
    async fn activations(
        &self,
        messages: Vec<Message>,
        continuation: String,
        layer: usize,
    ) -> Result<Vec<f32>, EngineError> {
        let request = AddOnRequest::Activations { messages, continuation, layer };
        match outcome(self.submit_to_add_on(request, Priority::Interactive)).await? {
            Event::Activations(mean) => Ok(mean),
            other => Err(EngineError::unexpected(&other)),
        }
    }

    /// Where a reply's activations lie along a control vector: 0 at the replies that it leads from, and 1 at those that
    /// it leads to. Nothing, if its file does not say where those lie.
    async fn project(
        &self,
        vector: &str,
        messages: Vec<Message>,
        continuation: String,
    ) -> Result<Option<f32>, EngineError> {
        let request = AddOnRequest::Project { vector: vector.into(), messages, continuation };
        match outcome(self.submit_to_add_on(request, Priority::Background)).await? {
            Event::Projected(place) => Ok(place),
            other => Err(EngineError::unexpected(&other)),
        }
    }

    /// One judgement for each passage.
    async fn classify(&self, judge: &str, passages: Vec<Passage>) -> Result<Vec<Judgement>, EngineError> {
        let request = AddOnRequest::Classify { judge: judge.into(), passages };
        match outcome(self.submit_to_add_on(request, Priority::Interactive)).await? {
            Event::Classified(judgements) => Ok(judgements),
            other => Err(EngineError::unexpected(&other)),
        }
    }

    /// The exact prompt that `messages` become.
    async fn lay_out(&self, messages: Vec<Message>) -> Result<Layout, EngineError> {
        match outcome(self.submit(Request::LayOut { messages }, Priority::Interactive)).await? {
            Event::LaidOut(layout) => Ok(layout),
            other => Err(EngineError::unexpected(&other)),
        }
    }

    /// One unit vector for each text.
    async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, EngineError> {
        match outcome(self.submit(Request::Embed { texts }, Priority::Interactive)).await? {
            Event::Embedded(vectors) => Ok(vectors),
            other => Err(EngineError::unexpected(&other)),
        }
    }

    /// The `count` likeliest tokens to follow `start` in a reply.
    async fn alternatives(
        &self,
        messages: Vec<Message>,
        start: String,
        count: usize,
    ) -> Result<Vec<Alternative>, EngineError> {
        match outcome(self.submit(Request::Alternatives { messages, start, count }, Priority::Interactive)).await? {
            Event::Alternatives(alternatives) => Ok(alternatives),
            other => Err(EngineError::unexpected(&other)),
        }
    }

    /// How likely the model finds `continuation` as its reply. Scores that are awaited together
    /// read a shared prompt once.
    async fn score(
        &self,
        messages: Vec<Message>,
        continuation: String,
        priority: Priority,
    ) -> Result<Scored, EngineError> {
        match outcome(self.submit(Request::Score { messages, continuation }, priority)).await? {
            Event::Scored(scored) => Ok(scored),
            other => Err(EngineError::unexpected(&other)),
        }
    }
}

/// Waits for the last event of a request.
pub async fn outcome(mut events: Events) -> Result<Event, EngineError> {
    while let Some(event) = events.next().await {
        match event {
            Event::Failed(error) => return Err(error),
            event if event.is_last() => return Ok(event),
            _ => {}
        }
    }
    Err(EngineError::Unloaded)
}
