//! What is remembered of one message.

use serde::{Deserialize, Serialize};

use crate::base::vector::Vector;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It states something lasting about the user.
    Lasting,
    /// It is about the user, but perhaps only for the day.
    Personal,
    Statement,
    /// It only asks, or instructs.
    Request,
}

/// What a turn keeps for its memory, so that thousands need not be read or embedded again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gist {
    pub text: String,
    pub kind: Kind,
    pub vector: Vector,
}
