//! A pane of the user's own making, beside the four presets.

use serde::{Deserialize, Serialize};

use crate::base::Id;
use crate::domain::pane::Pane;
use crate::domain::way::Way;

pub const MOST_SEATS: usize = 4;

/// A character or none, with a profile or none. An empty id is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Seat {
    pub character: Id,
    /// Empty for the character as it is now.
    pub version: Id,
    pub profile: Id,
    #[serde(skip_serializing_if = "Way::is_prompt")]
    pub way: Way,
}

impl Seat {
    pub fn of_character(character: &Id, way: Way) -> Self {
        Self { character: character.clone(), way, ..Self::default() }
    }

    /// The preset that it answers like.
    pub fn pane(&self) -> Pane {
        Pane::of(self.character != Id::default(), self.profile != Id::default())
    }
}
