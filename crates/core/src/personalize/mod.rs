//! What a profile adds to an answer: retrieval, learning, memory, forgetting and ranking.

pub mod forgetting;
pub mod index;
pub mod knowledge;
pub mod learning;
pub mod memory;
pub mod memory_index;
pub mod ranking;
pub mod retrieval;
