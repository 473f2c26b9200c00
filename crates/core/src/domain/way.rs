//! The three ways to make the model a character: a prompt, a vector, or an adapter.

use serde::{Deserialize, Serialize};
use twofold_interface::Shaping;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    #[default]
    Prompt,
    Vector,
    Adapter,
}

impl Way {
    pub const ALL: [Self; 3] = [Self::Prompt, Self::Vector, Self::Adapter];
    /// Those that need a file.
    pub const CARRIED: [Self; 2] = [Self::Vector, Self::Adapter];

    pub fn id(self) -> &'static str {
        ["prompt", "vector", "adapter"][self as usize]
    }

    pub fn find(id: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|way| way.id().eq_ignore_ascii_case(id))
    }

    /// Of a character that is played under `shaping`.
    pub fn of(shaping: &Shaping) -> Self {
        match shaping {
            Shaping { adapter: Some(_), .. } => Self::Adapter,
            _ if shaping.is_empty() => Self::Prompt,
            _ => Self::Vector,
        }
    }

    pub fn title(self) -> &'static str {
        ["By prompt", "By steering", "By fine-tuning"][self as usize]
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Prompt => "Its description and examples go before every message.",
            Self::Vector => "Its prompt says nothing of it: a vector is added to the activations of one layer.",
            Self::Adapter => "It has no prompt: an adapter that was trained on its chats changes the weights.",
        }
    }

    pub fn is_prompt(&self) -> bool {
        *self == Self::Prompt
    }
}
