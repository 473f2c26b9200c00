//! A model's choice between two texts, heard in both orders because it favours one place.

use twofold_interface::{Engine, EngineError};

use crate::asking::likelihood::label_shares;
use crate::domain::opening::Opening;

/// The probability that the first text wins, when it is heard first and when it is heard second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict(pub [f64; 2]);

impl Verdict {
    pub fn first_wins(self) -> f64 {
        (self.0[0] + self.0[1]) / 2.0
    }

    pub fn orders_disagree(self) -> bool {
        (self.0[0] > 0.5) != (self.0[1] > 0.5)
    }
}

pub fn question(topic: &str, [first, second]: [&str; 2], quality: &str) -> String {
    format!("{topic}\nReply A: {first}\nReply B: {second}\nWhich reply {quality}, A or B?")
}

/// `quality` ends the question “Which reply …?”.
pub async fn compare(
    engine: &impl Engine,
    judge: &Opening,
    topic: &str,
    texts: [&str; 2],
    quality: &str,
) -> Result<Verdict, EngineError> {
    let ask =
        |texts| label_shares(engine, judge.ask(&[], &question(topic, texts, quality)), "I choose reply", &["A", "B"]);
    let (usual, swapped) = futures::future::try_join(ask(texts), ask([texts[1], texts[0]])).await?;
    Ok(Verdict([usual[0], swapped[1]]))
}
