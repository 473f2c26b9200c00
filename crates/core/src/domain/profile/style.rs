//! How the user likes to be answered.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Style {
    pub reading_level: Option<ReadingLevel>,
    pub length: Option<Length>,
    pub tone: Option<Tone>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReadingLevel {
    Simple,
    Expert,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Length {
    Short,
    Detailed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Tone {
    Friendly,
    Formal,
}

impl Style {
    /// Sentences for the end of the user's message.
    pub fn requests(self) -> impl Iterator<Item = &'static str> {
        let level = self.reading_level.map(|level| match level {
            ReadingLevel::Simple => "Use simple words, as if I were five.",
            ReadingLevel::Expert => "Use technical terms, as for an expert.",
        });
        let tone = self.tone.map(|tone| match tone {
            Tone::Friendly => "Be warm and enthusiastic, like a friend!",
            Tone::Formal => "Use formal language.",
        });
        let length = self.length.map(|length| match length {
            Length::Short => "Keep it very short: ten words at most.",
            Length::Detailed => "Give a long, detailed answer, as a numbered list.",
        });
        [level, tone, length].into_iter().flatten()
    }
}
