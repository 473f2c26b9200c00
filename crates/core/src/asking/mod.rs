//! Ways to ask a model one thing, outside any conversation.

pub mod contrast;
pub(crate) mod judging;
pub mod likelihood;
pub mod pace;
pub mod providing;
pub mod recommendation;
pub(crate) mod reviewing;
pub mod speech;
pub mod speed_test;
