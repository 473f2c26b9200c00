//! What all panes share.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use twofold_interface::{Sampling, Shaping};

use crate::domain::character::traits::{self, Trait};
use crate::domain::pane::Pane;

pub const SEEDS: RangeInclusive<u64> = 0..=u32::MAX as u64;
pub const TEMPERATURES: RangeInclusive<f32> = 0.0..=2.0;
pub const LENGTHS: RangeInclusive<usize> = 1..=1024;
pub const CONTEXTS: RangeInclusive<usize> = 128..=8192;
pub const STRENGTHS: RangeInclusive<f32> = 1.0..=3.0;
pub const BASE_PROMPT: &str = "You are a helpful assistant. Answer in two or three sentences.";

const TOP_P: f32 = 0.9;
const REPETITION_PENALTY: f32 = 1.1;
/// Short enough to read out to a class.
const DRAWN_SEEDS: u32 = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub seed: u64,
    pub temperature: f32,
    /// The most tokens in a reply.
    pub length: usize,
    /// The most tokens in a prompt and its reply together.
    pub context: usize,
    /// Puts the whole profile in the system prompt, to show how much worse that works.
    pub is_naive: bool,
    /// Classifier-free guidance toward the character; 1 is none.
    pub strength: f32,
    /// Repeats who the character is after each message.
    pub has_reminder: bool,
    /// Has the profile panes answer under the trained adapter, unless they go the naive way.
    pub has_adapter: bool,
    /// Checks the profile panes' replies against the profile's limits.
    pub has_guard: bool,
    #[serde(skip_serializing_if = "Sliders::are_untouched")]
    pub sliders: Sliders,
}

/// The Big Five, as they steer the replies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sliders {
    /// From -1 to 1, for each of [`Trait::ALL`].
    pub strengths: [f32; 5],
    /// The panes with no character then stay as they are, to compare with.
    pub characters_only: bool,
}

impl Sliders {
    fn are_untouched(&self) -> bool {
        *self == Self::default()
    }

    pub fn shaping(&self, pane: Pane) -> Shaping {
        if !self.characters_only || pane.has_character() {
            traits::steering(self.strengths)
        } else {
            Shaping::default()
        }
    }

    /// Such as “Extraversion +0.8, Neuroticism -0.5”. Empty while all are at zero.
    pub fn in_words(&self) -> String {
        let moved = Trait::ALL.into_iter().zip(self.strengths).filter(|&(_, strength)| strength != 0.0);
        moved.map(|(big, strength)| format!("{} {strength:+}", big.title())).collect::<Vec<_>>().join(", ")
    }
}

/// How a profile reaches the model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    WholeProfile,
    Retrieval,
    Adapter,
}

impl Method {
    pub const ALL: [Self; 3] = [Self::WholeProfile, Self::Retrieval, Self::Adapter];

    pub fn title(self) -> &'static str {
        match self {
            Self::WholeProfile => "Whole profile in the prompt",
            Self::Retrieval => "Retrieved facts",
            Self::Adapter => "Retrieved facts, with the adapter",
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            seed: 1,
            temperature: 0.5,
            length: 128,
            context: 2048,
            is_naive: false,
            strength: 1.0,
            has_reminder: false,
            has_adapter: true,
            has_guard: true,
            sliders: Sliders::default(),
        }
    }
}

impl Settings {
    /// Every pane starts its own random stream from the same seed. So two panes differ only where
    /// their prompts make them differ.
    pub fn sampling(&self) -> Sampling {
        Sampling {
            seed: self.seed,
            temperature: self.temperature,
            top_p: TOP_P,
            repetition_penalty: REPETITION_PENALTY,
            max_tokens: self.length,
        }
    }

    pub fn method(&self) -> Method {
        match self {
            Self { is_naive: true, .. } => Method::WholeProfile,
            Self { has_adapter: false, .. } => Method::Retrieval,
            Self { has_adapter: true, .. } => Method::Adapter,
        }
    }

    pub fn with_method(self, method: Method) -> Self {
        Self { is_naive: method == Method::WholeProfile, has_adapter: method != Method::Retrieval, ..self }
    }

    pub fn is_valid(&self) -> bool {
        SEEDS.contains(&self.seed)
            && TEMPERATURES.contains(&self.temperature)
            && LENGTHS.contains(&self.length)
            && CONTEXTS.contains(&self.context)
            && STRENGTHS.contains(&self.strength)
            && self.sliders.strengths.iter().all(|strength| strength.abs() <= 1.0)
    }

    /// The most tokens in a prompt.
    pub fn room(&self) -> usize {
        self.context.saturating_sub(self.length)
    }

    /// For all but Compare, which alone shows the sliders.
    pub fn unsteered(self) -> Self {
        Self { sliders: Sliders::default(), ..self }
    }

    /// For a model whose own context may be shorter.
    pub fn within(self, model_context: usize) -> Self {
        Self { context: self.context.min(model_context), ..self }
    }

    /// A random seed other than the present one.
    pub fn draw_seed(&self) -> u64 {
        let draw = || u64::from(u32::from_le_bytes(crate::base::random_bytes()) % DRAWN_SEEDS);
        std::iter::repeat_with(draw).find(|&seed| seed != self.seed).unwrap_or_default()
    }
}

/// All that a link or a lesson may choose in place of the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    pub settings: Settings,
    pub panes: BTreeSet<Pane>,
    pub base_prompt: String,
}
