//! What all panes share, and what the page remembers between visits.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use twofold_interface::Sampling;

use crate::link::Options;
use crate::pane::Pane;
use crate::record::Stored;
use crate::{Id, character, profile};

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

    pub fn is_valid(&self) -> bool {
        SEEDS.contains(&self.seed)
            && TEMPERATURES.contains(&self.temperature)
            && LENGTHS.contains(&self.length)
            && CONTEXTS.contains(&self.context)
            && STRENGTHS.contains(&self.strength)
    }

    /// The most tokens in a prompt.
    pub fn room(&self) -> usize {
        self.context.saturating_sub(self.length)
    }

    /// For a model whose own context may be shorter.
    pub fn within(self, model_context: usize) -> Self {
        Self { context: self.context.min(model_context), ..self }
    }

    /// A random seed other than the present one.
    pub fn draw_seed(&self) -> u64 {
        let draw = || u64::from(u32::from_le_bytes(crate::id::random_bytes()) % DRAWN_SEEDS);
        std::iter::repeat_with(draw).find(|&seed| seed != self.seed).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preferences {
    pub id: Id,
    pub settings: Settings,
    /// The system prompt of `plain` and `profile`.
    pub base_prompt: String,
    pub panes: BTreeSet<Pane>,
    pub character: Id,
    pub profile: Id,
    /// The conversation that is showing. It is not stored until it has a turn.
    pub conversation: Id,
    /// The model to load on the next visit.
    pub model: Option<Id>,
    /// The user's own options, while those of a link or a lesson stand in for them.
    #[serde(default)]
    pub set_aside: Option<Options>,
    /// The turn and pane of the reply whose lens is open.
    #[serde(default)]
    pub lens: Option<(Id, Pane)>,
    #[serde(default)]
    pub class: Option<Class>,
}

/// A lesson or a presentation that is going on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// The lesson, and the place of its step.
    pub step: Option<(Id, usize)>,
    pub is_presenting: bool,
    /// The profile, conversation and character to go back to.
    own: [Id; 3],
}

impl Preferences {
    pub fn options(&self) -> Options {
        Options { settings: self.settings, panes: self.panes.clone(), base_prompt: self.base_prompt.clone() }
    }

    /// Uses `options` until [`Preferences::restore`].
    pub fn borrow_options(&mut self, options: Options) {
        if options != self.options() {
            self.set_aside = self.set_aside.take().or(Some(self.options()));
            Options { settings: self.settings, panes: self.panes, base_prompt: self.base_prompt } = options;
        }
    }

    /// Switches to the class's example profile and to `conversation`, unless that profile is showing already.
    pub fn begin_class(&mut self, conversation: Id) -> &mut Class {
        let own = [self.profile.clone(), self.conversation.clone(), self.character.clone()];
        if self.profile.as_str() != profile::CLASS {
            (self.profile, self.conversation) = (profile::CLASS.into(), conversation);
        }
        self.class.get_or_insert(Class { step: None, is_presenting: false, own })
    }

    pub fn end_class(&mut self) {
        if let Some(class) = self.class.take() {
            [self.profile, self.conversation, self.character] = class.own;
            self.restore();
        }
    }

    pub fn restore(&mut self) {
        if let Some(own) = self.set_aside.take() {
            Options { settings: self.settings, panes: self.panes, base_prompt: self.base_prompt } = own;
        }
    }
}

impl Default for Preferences {
    fn default() -> Self {
        Self {
            id: Id::random(),
            settings: Settings::default(),
            base_prompt: BASE_PROMPT.into(),
            panes: [Pane::Role, Pane::Profile].into(),
            character: character::BUILT_IN[0].id.clone(),
            profile: profile::BUILT_IN[0].id.clone(),
            conversation: Id::random(),
            model: None,
            set_aside: None,
            lens: None,
            class: None,
        }
    }
}

impl Stored for Preferences {
    const KIND: &'static str = "preferences";

    fn id(&self) -> &Id {
        &self.id
    }
}
