//! From a message to every pane's reply: prompts, the context window, and the flow of a turn.

pub mod flow;
mod listening;
pub mod markdown;
mod persona;
pub mod plan;
pub mod prompt;
mod recalling;
pub mod round;
pub mod transcript;
pub mod turn;
mod window;

pub use persona::user_name;
