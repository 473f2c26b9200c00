//! The record of a model that this browser keeps. Its bytes are in the store of blobs.

use serde::{Deserialize, Serialize};
use twofold_catalogue::parts::Manifest;
use twofold_core::Id;
use twofold_core::base::record::Stored;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedModel {
    /// A catalogue id, or a random one for a file from disk.
    pub id: Id,
    pub name: String,
    pub bytes: u64,
    /// Absent for a file from disk.
    pub manifest: Option<Manifest>,
    /// False while parts are missing.
    pub is_complete: bool,
}

impl Stored for SavedModel {
    const KIND: &'static str = "models";

    fn id(&self) -> &Id {
        &self.id
    }
}
