//! Ways to ask a model one thing, outside any conversation.

pub(crate) mod judging;
pub mod likelihood;
pub mod pace;
pub mod recommendation;
pub(crate) mod reviewing;
pub mod speech;
pub mod speed_test;
