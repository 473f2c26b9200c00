//! Characters, profiles, conversations and prompts.
//!
//! This crate does no I/O and knows neither Leptos nor Candle. It reaches a model only through
//! [`twofold_interface::Engine`], so the page and the command share it, and tests can script it.

pub mod card;
pub mod catalogue;
pub mod character;
pub mod conversation;
mod id;
pub mod index;
pub mod item_file;
pub mod knowledge;
pub mod learning;
pub mod markdown;
pub mod memory;
pub mod pane;
pub mod parts;
pub mod profile;
pub mod profile_file;
pub mod prompt;
pub mod ranking;
pub mod record;
pub mod retrieval;
pub mod settings;
pub mod text_file;
mod topics;
pub mod transcript;
pub mod turn;
pub mod vector;
mod window;

pub use id::Id;
