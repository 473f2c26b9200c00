//! Characters, profiles, conversations and prompts.
//!
//! This crate does no I/O and knows neither Leptos nor Candle. It reaches a model only through
//! [`twofold_interface::Engine`], so the page and the command share it, and tests can script it.
//!
//! Its modules are layers, lowest first, and each may use only those before it. `tests/tidy.rs` holds that.

pub mod base;

pub mod domain;

mod language;

pub mod asking;

pub mod personalize;

pub mod chat;

pub mod formats;

pub mod report;

pub mod lab;

pub mod worlds;

pub mod stage;

pub mod lesson;

pub mod recording;

pub mod backup;

pub mod keeping;

mod released;

pub use base::Id;
pub use released::*;
