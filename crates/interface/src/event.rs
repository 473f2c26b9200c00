//! What an engine answers.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Anatomy, EngineError, Judgement};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// Progress through the tokens of a prompt that were not cached, or through texts to embed or classify.
    Reading {
        read: usize,
        total: usize,
    },
    /// One more token of a reply. The text has whole characters only, so it may be empty.
    Text(String),
    Generated {
        ending: Ending,
        usage: Usage,
    },
    LaidOut(Layout),
    Prepared,
    Scored(Scored),
    /// The likeliest first.
    Alternatives(Vec<Alternative>),
    Embedded(Vec<Vec<f32>>),
    Classified(Vec<Judgement>),
    Anatomy(Anatomy),
    Activations(Vec<f32>),
    Projected(Option<f32>),
    Cancelled,
    Failed(EngineError),
}

impl Event {
    /// Every request gets exactly one such event.
    pub fn is_last(&self) -> bool {
        !matches!(self, Self::Reading { .. } | Self::Text(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The model ended its turn.
    Complete,
    /// The reply reached `max_tokens`, or the end of the model's context.
    Length,
    /// The reply reached one of its stops.
    Cut,
}

/// Counts of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub prompt: usize,
    /// The part of the prompt that did not have to be read again.
    pub cached: usize,
    pub written: usize,
}

/// A prompt as the model reads it. Positions are byte offsets into `text`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub text: String,
    /// Where each message's content stands, without the white space around it.
    /// The range is empty if the chat template left the message out.
    pub messages: Vec<Range<usize>>,
    /// Where each token starts, in ascending order.
    pub token_starts: Vec<usize>,
}

impl Layout {
    pub fn tokens(&self) -> usize {
        self.token_starts.len()
    }

    pub fn tokens_before(&self, offset: usize) -> usize {
        self.token_starts.partition_point(|&start| start < offset)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scored {
    pub prompt_ids: Vec<u32>,
    pub ids: Vec<u32>,
    /// The natural logarithm of the probability of each of `ids`.
    pub logprobs: Vec<f32>,
    /// Where each of `ids` starts in the continuation, in bytes.
    #[serde(default)]
    pub starts: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alternative {
    /// Absent for the end of the reply, and empty for a part of a character.
    pub text: Option<String>,
    pub logprob: f32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelInfo {
    /// The most tokens that a prompt and its reply can have together.
    pub context: usize,
    /// Why the model runs on Candle's slower stock code, if it does.
    pub stock_reason: Option<String>,
}
