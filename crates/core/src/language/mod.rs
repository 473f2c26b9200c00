//! What a sentence says, by rules of English and by its likeness to examples.

pub mod relation;
pub mod statements;
pub mod topics;
pub mod words;
