//! What the model knows about you.

use serde::{Deserialize, Serialize};

use crate::Id;
use crate::record::Stored;

pub const MOST_FACTS: usize = 1000;
pub const MOST_FACT_CHARACTERS: usize = 500;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub id: Id,
    pub name: String,
    /// An invented person, and marked as such wherever the name shows.
    pub is_example: bool,
    pub facts: Vec<Fact>,
}

/// A fact's text never changes. Editing replaces the fact, so replies that used the old one can be told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub id: Id,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FactError {
    #[error("Write the fact first, such as “I have a dog.”")]
    Empty,
    #[error("A fact can have {MOST_FACT_CHARACTERS} characters, and this one has {0}.")]
    TooLong(usize),
    #[error("A profile can have {MOST_FACTS} facts.")]
    TooMany,
}

impl Fact {
    pub fn new(text: &str) -> Result<Self, FactError> {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        match text.chars().count() {
            0 => Err(FactError::Empty),
            count if count > MOST_FACT_CHARACTERS => Err(FactError::TooLong(count)),
            _ => Ok(Self { id: Id::random(), text }),
        }
    }
}

impl Profile {
    pub fn new(name: &str) -> Self {
        Self { id: Id::random(), name: name.into(), is_example: false, facts: Vec::new() }
    }

    pub fn label(&self) -> String {
        let name = Some(self.name.trim()).filter(|name| !name.is_empty()).unwrap_or("You");
        if self.is_example { format!("{name} (example)") } else { name.into() }
    }

    pub fn add(&mut self, fact: Fact) -> Result<(), FactError> {
        if self.facts.len() >= MOST_FACTS {
            return Err(FactError::TooMany);
        }
        self.facts.push(fact);
        Ok(())
    }

    pub fn fact(&self, id: &Id) -> Option<&Fact> {
        self.facts.iter().find(|fact| fact.id == *id)
    }
}

impl Stored for Profile {
    const KIND: &'static str = "profiles";

    fn id(&self) -> &Id {
        &self.id
    }
}

/// The profile that a first visit starts with, so that the first message already shows a contrast.
pub fn example() -> Profile {
    let facts = [
        "I am vegetarian.",
        "I live in London.",
        "I have a dog called Biscuit.",
        "I play the guitar.",
        "I love science fiction.",
        "I am learning Spanish.",
    ];
    let facts = facts.map(|text| Fact { id: Id::of(&text), text: text.into() }).into();
    Profile { id: "example-mia".into(), name: "Mia".into(), is_example: true, facts }
}
