//! Files and links, in and out.

pub mod add_on_file;
pub mod card;
pub mod chat_log;
pub mod comparison;
mod fact_list;
pub mod item_file;
pub mod link;
pub(crate) mod markup;
pub(crate) mod pasted;
pub mod profile_file;
pub(crate) mod table_file;
pub mod text_file;

/// The `format` field of a backup, by which an importer can send one to where it belongs.
pub(crate) const BACKUP_FORMAT: &str = "twofold-backup";
