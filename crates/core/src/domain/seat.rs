//! A pane of the user's own making, beside the four presets.

use serde::{Deserialize, Serialize};

use crate::base::Id;
use crate::domain::pane::Pane;

pub const MOST_SEATS: usize = 4;

/// A character or none, with a profile or none. An empty id is none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Seat {
    pub character: Id,
    /// Empty for the character as it is now.
    pub version: Id,
    pub profile: Id,
}

impl Seat {
    /// The preset that it answers like.
    pub fn pane(&self) -> Pane {
        Pane::of(self.character != Id::default(), self.profile != Id::default())
    }
}
