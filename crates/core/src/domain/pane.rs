//! The four ways of answering.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pane {
    Plain,
    Role,
    Profile,
    Both,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Role, Self::Profile, Self::Both];

    pub fn of(has_character: bool, has_profile: bool) -> Self {
        Self::ALL[usize::from(has_character) + 2 * usize::from(has_profile)]
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Role => "role",
            Self::Profile => "profile",
            Self::Both => "both",
        }
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Plain => "Plain",
            Self::Role => "Role-play",
            Self::Profile => "Personalized",
            Self::Both => "Both",
        }
    }

    pub fn has_character(self) -> bool {
        matches!(self, Self::Role | Self::Both)
    }

    pub fn has_profile(self) -> bool {
        matches!(self, Self::Profile | Self::Both)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the panes are plain, role, profile and both")]
pub struct UnknownPane;

impl FromStr for Pane {
    type Err = UnknownPane;

    fn from_str(id: &str) -> Result<Self, UnknownPane> {
        Self::ALL.into_iter().find(|pane| pane.id().eq_ignore_ascii_case(id.trim())).ok_or(UnknownPane)
    }
}
