//! All that decides what a cache holds.

use std::rc::Rc;

use crate::adapter::Adaptation;
use crate::control::Directions;

#[derive(Clone)]
pub struct Sequence {
    pub tokens: Vec<u32>,
    pub adaptation: Option<Adaptation>,
    pub directions: Option<Rc<Directions>>,
}

impl Sequence {
    pub fn prefix(&self, tokens: usize) -> Self {
        Self {
            tokens: self.tokens[..tokens].to_vec(),
            adaptation: self.adaptation.clone(),
            directions: self.directions.clone(),
        }
    }

    /// For how many tokens the two have the same keys and values. An adapter changes those from its first token on,
    /// and steering changes all.
    pub fn shared_length(&self, other: &Self) -> usize {
        if self.directions != other.directions {
            return 0;
        }
        let same_tokens = self.tokens.iter().zip(&other.tokens).take_while(|(a, b)| a == b).count();
        let differing = [&self.adaptation, &other.adaptation].into_iter().flatten();
        let differing = differing.filter(|_| self.adaptation != other.adaptation);
        differing.map(|adaptation| adaptation.first_token).fold(same_tokens, usize::min)
    }
}
