//! What a user makes and chooses, as plain data. Nothing here asks a model.

pub mod character;
pub mod conversation;
pub mod gist;
pub mod guarding;
pub mod library;
pub mod lore;
pub mod maker;
pub mod opening;
pub mod pane;
pub mod preferences;
pub mod profile;
pub mod seat;
pub mod settings;
pub mod story;
pub mod uses;
pub mod way;
