//! Characters, profiles, conversations and prompts.
//!
//! This crate does no I/O and knows neither Leptos nor Candle. It reaches a model only through
//! [`twofold_interface::Engine`], so the page and the command share it, and tests can script it.

pub mod backup;
mod branches;
pub mod card;
pub mod catalogue;
pub mod character;
pub mod chat_log;
pub mod comparison;
pub mod conversation;
mod id;
pub mod index;
pub mod item_file;
mod judging;
pub mod knowledge;
pub mod lab;
pub mod learning;
pub mod lesson;
pub mod likelihood;
pub mod link;
pub mod loose;
pub mod lore;
pub mod markdown;
pub mod memory;
pub mod opening;
pub mod pace;
pub mod pane;
pub mod parts;
mod persona;
mod plan;
pub mod profile;
pub mod profile_file;
pub mod prompt;
pub mod ranking;
pub mod record;
pub mod report;
pub mod retrieval;
pub mod settings;
pub mod speech;
pub mod stage;
mod table_file;
pub mod text;
pub mod text_file;
mod topics;
pub mod transcript;
pub mod turn;
pub mod vector;
mod window;

pub use id::Id;
