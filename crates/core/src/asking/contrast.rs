//! A persona vector by mean difference (Chen et al., arXiv 2507.21509), and how far a reply lies along one.

use std::cell::Cell;

use futures::future::try_join_all;
use twofold_interface::{Engine, EngineError, Message, Sampling};
use twofold_weights::add_on::{Base, control_vector};

use super::pace::{Work, rough_tokens};
use super::speech;
use crate::domain::character::carrying::BRIEF;
use crate::domain::opening::Opening;
use crate::domain::settings::Settings;

/// They leave a character room to be itself, and have no topic in common.
const MESSAGES: [&str; 16] = [
    "Who are you?",
    "How was your day?",
    "I feel tired today.",
    "What should I do this weekend?",
    "Tell me about your best friend.",
    "I lost my keys.",
    "What do you think of mornings?",
    "How do I make tea?",
    "Give me some advice.",
    "What makes you happy?",
    "Hello!",
    "What is a good gift?",
    "Why do leaves fall?",
    "My sister got a new job.",
    "How can I learn faster?",
    "What is a map for?",
];
const REPLY_TOKENS: usize = 24;
/// So many replies of each side are read again with no persona, to place the reading's two ends.
const REREAD: usize = 8;
/// Of the model's depth. At earlier layers and at later ones, sentences fall apart before the voice shows.
const DEPTH: f64 = 0.75;
/// The difference is scaled to this share of the activations' length, where the voice shows and the sentences still hold.
const SHARE: f32 = 0.45;
/// A small difference is mostly noise, so it is not multiplied by more.
const MOST_FACTOR: f32 = 2.0;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ContrastError {
    #[error(
        "The two sides give the very same replies, so there is no direction between them. Describe the character first."
    )]
    NoDifference,
    #[error(transparent)]
    Engine(#[from] EngineError),
}

/// Two personas. The vector leads from the opposite to the character.
pub struct Contrast {
    character: Opening,
    opposite: Opening,
}

fn dot(first: &[f32], second: &[f32]) -> f32 {
    first.iter().zip(second).map(|(a, b)| a * b).sum()
}

fn mean(rows: &[Vec<f32>]) -> Vec<f32> {
    (0..rows[0].len()).map(|place| rows.iter().map(|row| row[place]).sum::<f32>() / rows.len() as f32).collect()
}

/// With no persona and no history, so that the words alone count.
fn bare(message: &str) -> Vec<Message> {
    Opening::of_base_prompt(BRIEF).ask(&[], message)
}

impl Contrast {
    /// `opposite` is a system prompt. An empty one is the model with no persona, as a steered character starts from.
    pub fn new(character: Opening, opposite: &str) -> Self {
        // More would take minutes to read, and two carry the voice.
        let examples = character.examples.iter().take(2).cloned().collect();
        let opposite = Some(opposite.trim()).filter(|own| !own.is_empty()).unwrap_or(BRIEF);
        Self { character: Opening { examples, ..character }, opposite: Opening::of_base_prompt(opposite) }
    }

    pub fn work(&self) -> Work {
        let prompts = [&self.character, &self.opposite].into_iter().flat_map(Opening::messages);
        let (prompts, replies) =
            (prompts.map(|message| rough_tokens(&message.content)).sum::<usize>(), 2 * MESSAGES.len());
        let read = prompts + (replies + 2 * REREAD) * (REPLY_TOKENS + 12);
        Work { read, written: 0, written_in_batches: replies * REPLY_TOKENS }
    }

    /// A control vector's GGUF file. `show` gets the fraction of the work that is done.
    pub async fn vector(&self, engine: &impl Engine, show: &dyn Fn(f64)) -> Result<Vec<u8>, ContrastError> {
        let (anatomy, done) = (engine.anatomy().await?, Cell::new(0));
        let layer = (anatomy.layers as f64 * DEPTH) as usize;
        let count = || show(f64::from(done.replace(done.get() + 1) + 1) / (4 * MESSAGES.len() + 2 * REREAD) as f64);
        let read = async |prompt: Vec<Message>, reply: &String| {
            engine.activations(prompt, reply.clone(), layer).await.inspect(|_| count())
        };
        // The mean activations of a side's replies: as it wrote them, and with no persona.
        let side = async |opening: &Opening| {
            let write = async |(message, seed): (&str, u64)| {
                let sampling = Sampling { seed, max_tokens: REPLY_TOKENS, ..Settings::default().sampling() };
                speech::write(engine, opening.ask(&[], message), sampling, opening.stops()).await.inspect(|_| count())
            };
            let replies = try_join_all(MESSAGES.into_iter().zip(1..).map(write)).await?;
            let pairs = MESSAGES.iter().zip(&replies);
            let own =
                try_join_all(pairs.clone().map(|(message, reply)| read(opening.ask(&[], message), reply))).await?;
            let alone = try_join_all(pairs.take(REREAD).map(|(message, reply)| read(bare(message), reply))).await?;
            Ok::<_, EngineError>((mean(&own), mean(&alone)))
        };
        let ((to, to_alone), (from, from_alone)) = (side(&self.character).await?, side(&self.opposite).await?);

        let mut direction: Vec<_> = to.iter().zip(&from).map(|(to, from)| to - from).collect();
        let length = Some(dot(&direction, &direction).sqrt()).filter(|&length| length > 0.0);
        let factor = (SHARE * dot(&from, &from).sqrt() / length.ok_or(ContrastError::NoDifference)?).min(MOST_FACTOR);
        direction.iter_mut().for_each(|value| *value *= factor);
        let ends = [from_alone, to_alone].map(|end| dot(&end, &direction));
        let base = Base { name: &anatomy.name, architecture: &anatomy.architecture };
        Ok(control_vector(base, layer, &direction, ends).map_err(EngineError::internal)?)
    }
}

/// How far the words of `reply` are in character: about 0 for the opposite's, and about 1 for the character's own. Nothing,
/// for a vector that was not made here.
pub async fn reading(
    engine: &impl Engine,
    vector: &str,
    message: &str,
    reply: &str,
) -> Result<Option<f32>, EngineError> {
    const MOST_MESSAGE_CHARACTERS: usize = 200;
    engine
        .project(vector, bare(&crate::base::text::shorten(message, MOST_MESSAGE_CHARACTERS)), reply.trim().into())
        .await
}
