//! One reply, outside any conversation.

use futures::StreamExt;
use twofold_interface::{Engine, EngineError, Event, Message, Priority, Request, Role, Sampling, Steering};

use crate::domain::conversation::{Outcome, Reply};
use crate::domain::opening::Opening;

/// `show` gets the text so far, after each token.
pub async fn write_live(
    engine: &impl Engine,
    messages: Vec<Message>,
    sampling: Sampling,
    steering: Steering,
    show: &dyn Fn(&str),
) -> Result<Reply, EngineError> {
    let mut reply = Reply { text: steering.start.clone(), ..Reply::default() };
    let mut events =
        engine.submit(Request::Generate { slot: "speech".into(), messages, sampling, steering }, Priority::Interactive);
    while let Some(event) = events.next().await {
        if let Event::Failed(error) = event {
            return Err(error);
        }
        reply.receive(&event, 0);
        show(&reply.text);
    }
    if reply.outcome == Outcome::Unfinished { Err(EngineError::Unloaded) } else { Ok(reply) }
}

pub async fn write(
    engine: &impl Engine,
    messages: Vec<Message>,
    sampling: Sampling,
    stops: Vec<String>,
) -> Result<String, EngineError> {
    Ok(write_live(engine, messages, sampling, Steering { stops, ..Steering::default() }, &|_| {})
        .await?
        .text
        .trim()
        .into())
}

impl Opening {
    /// The prompt for `message`, after the exchanges of `history`.
    pub fn ask(&self, history: &[(String, String)], message: &str) -> Vec<Message> {
        let mut messages = self.messages();
        let notes = messages.split_off(messages.len() - self.notes.len());
        messages.extend(
            history
                .iter()
                .flat_map(|(said, reply)| [Message::new(Role::User, said), Message::new(Role::Assistant, reply)]),
        );
        messages.into_iter().chain([Message::new(Role::User, message)]).chain(notes).collect()
    }
}
