//! Whom a profile's user can play.

use serde::{Deserialize, Serialize};

use crate::base::Id;

/// Who the user plays. It is fiction, so every character is told it, and it is no fact of the profile.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnRole {
    pub id: Id,
    pub name: String,
    pub description: String,
}
