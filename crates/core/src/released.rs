//! The paths under which earlier releases offered this crate's items. New code uses the layers' own.

pub use twofold_catalogue as catalogue;
pub use twofold_catalogue::parts;

pub use crate::asking::{likelihood, pace, speech};
pub use crate::base::{loose, record, text, vector};
pub use crate::chat::{markdown, transcript};
pub use crate::domain::{character, lore, opening, pane};
pub use crate::formats::{card, chat_log, comparison, item_file, profile_file, text_file};
pub use crate::personalize::{index, knowledge, ranking};

pub mod conversation {
    pub use crate::base::Time;
    pub use crate::domain::conversation::{Author, Conversation, Outcome, Reply, Timing, Turn};
    pub use crate::domain::opening::{Opening, Speaker};
}

pub mod learning {
    pub use crate::domain::profile::Suggestion;
    pub use crate::personalize::learning::suggest;
}

pub mod link {
    pub use crate::domain::settings::Options;
    pub use crate::formats::link::{LinkError, Setup, qr_code, qr_modules};
}

pub mod memory {
    pub use crate::domain::gist::{Gist, Kind};
    pub use crate::domain::profile::Amendment;
    pub use crate::personalize::memory::{Memory, Usage};
    pub use crate::personalize::memory_index::{collect, usage};
}

pub mod profile {
    pub use crate::domain::profile::*;
    pub use crate::personalize::forgetting::Revision;
}

pub mod prompt {
    pub use crate::chat::prompt::{Ingredient as Source, Prompt, Stretch};
}

pub mod retrieval {
    pub use crate::domain::uses::{Reason, Use};
    pub use crate::personalize::retrieval::{Query, prepare};
}

pub mod settings {
    pub use crate::domain::preferences::{Class, Preferences};
    pub use crate::domain::settings::*;
}

pub mod turn {
    pub use crate::chat::plan::Plan;
    pub use crate::chat::turn::{Refusal, Scene};
    pub use crate::chat::user_name;
}
