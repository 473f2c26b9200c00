//! Bridges from questions to the facts that bear on them.
//!
//! An embedding knows that two texts say alike things. It hardly knows that “Where can I go for a
//! walk?” depends on “I live in Rome.” So each topic lists some facts, and some questions that such
//! facts bear on; a fact and a message that each resemble their side of one topic belong together.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::base::vector::Vector;

/// A fact belongs to its nearest topic, and to any other that is within this cosine of it.
const TOPIC_MARGIN: f32 = 0.15;

#[derive(Deserialize)]
struct Topic {
    name: String,
    facts: Vec<String>,
    questions: Vec<String>,
}

#[derive(Deserialize)]
pub struct Topics(Vec<Topic>);

pub static TOPICS: LazyLock<Topics> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../public/data/topics.json")).expect("the topics are valid")
});

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Facts,
    Questions,
}

/// For each topic, the cosine of a text with the nearest of its examples.
pub struct Affinities(Vec<f32>);

impl Affinities {
    pub fn strongest(&self) -> f32 {
        self.0.iter().copied().fold(0.0, f32::max)
    }
}

impl Topics {
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.0.iter().flat_map(|topic| topic.facts.iter().chain(&topic.questions))
    }

    /// `embedded` gives the vector of one of [`Topics::texts`].
    pub fn affinities(&self, side: Side, vector: &Vector, embedded: impl Fn(&str) -> Option<Vector>) -> Affinities {
        let nearest = |topic: &Topic| {
            let examples = if side == Side::Facts { &topic.facts } else { &topic.questions };
            examples
                .iter()
                .filter_map(|example| embedded(example))
                .map(|example| example.cosine(vector))
                .fold(0.0, f32::max)
        };
        let all = Affinities(self.0.iter().map(nearest).collect());
        let least = if side == Side::Facts { all.strongest() - TOPIC_MARGIN } else { 0.0 };
        Affinities(all.0.into_iter().map(|affinity| if affinity >= least { affinity } else { 0.0 }).collect())
    }

    /// The topic that joins a fact and a question best, and how well.
    pub fn bridge(&self, fact: &Affinities, question: &Affinities) -> (&str, f32) {
        let strengths = fact.0.iter().zip(&question.0).map(|(fact, question)| (fact * question).sqrt());
        self.0
            .iter()
            .map(|topic| topic.name.as_str())
            .zip(strengths)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .unwrap_or_default()
    }
}
