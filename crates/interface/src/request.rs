//! What an engine can be asked.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    System,
    User,
    Assistant,
}

/// One message of a chat. Its content is always plain text, never a control token.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

impl Message {
    pub fn new(role: Role, content: impl Into<String>) -> Self {
        Self { role, content: content.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// Starts the request's own random stream.
    pub seed: u64,
    /// Zero always takes the likeliest token.
    pub temperature: f32,
    pub top_p: f32,
    /// Divides the logits of tokens that the reply has recently used; 1 is none.
    pub repetition_penalty: f32,
    pub max_tokens: usize,
}

/// What shapes a reply besides its prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Steering {
    /// Text that the reply goes on from. It is not sent back.
    pub start: String,
    /// The reply ends before the first of these. Its beginning counts as following a line break.
    pub stops: Vec<String>,
    pub guidance: Option<Guidance>,
    /// Texts that the reply is not to copy.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub avoids: Vec<String>,
}

/// Classifier-free guidance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guidance {
    /// The prompt without what is to be strengthened.
    pub without: Vec<Message>,
    /// Multiplies the difference that it makes to the logits; 1 is none.
    pub strength: f32,
}

/// Background work runs only while no interactive work is waiting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    Background,
    Interactive,
}

/// A `slot` names a conversation, such as a pane. Its latest cache is never evicted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    LayOut {
        messages: Vec<Message>,
    },
    /// Reads ahead all that will precede the user's next message.
    Prepare {
        slot: String,
        messages: Vec<Message>,
    },
    Generate {
        slot: String,
        messages: Vec<Message>,
        sampling: Sampling,
        #[serde(default)]
        steering: Steering,
    },
    /// The likeliest tokens to follow `start` in a reply.
    Alternatives {
        messages: Vec<Message>,
        start: String,
        count: usize,
    },
    Score {
        messages: Vec<Message>,
        continuation: String,
    },
    Embed {
        texts: Vec<String>,
    },
}
