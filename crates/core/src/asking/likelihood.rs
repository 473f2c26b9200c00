//! Asks a model by likelihood, which a small one answers far better than a question with options.

use futures::{StreamExt, TryStreamExt};
use twofold_interface::{Engine, EngineError, Message, Priority, Scored};

/// As many as the engine runs at once.
pub const BATCH: usize = 16;

/// The natural logarithm of the probability of the whole continuation.
pub fn total(scored: &Scored) -> f64 {
    scored.logprobs.iter().copied().map(f64::from).sum()
}

pub fn per_token(scored: &Scored) -> f64 {
    total(scored) / scored.logprobs.len().max(1) as f64
}

/// Each text as the reply to its prompt, in batches that read a shared prompt once.
pub async fn score_all(engine: &impl Engine, cases: Vec<(Vec<Message>, String)>) -> Result<Vec<Scored>, EngineError> {
    let score = |(messages, text)| engine.score(messages, text, Priority::Interactive);
    futures::stream::iter(cases).map(score).buffered(BATCH).try_collect().await
}

/// Each of `texts` as the reply to one prompt.
pub async fn score_each(
    engine: &impl Engine,
    messages: &[Message],
    texts: &[String],
) -> Result<Vec<Scored>, EngineError> {
    score_all(engine, texts.iter().map(|text| (messages.to_vec(), text.clone())).collect()).await
}

/// How much likelier one prompt makes `text` than another does, in nats a token.
pub async fn lift(
    engine: &impl Engine,
    with: Vec<Message>,
    without: Vec<Message>,
    text: &str,
) -> Result<f64, EngineError> {
    let scored = score_all(engine, vec![(with, text.into()), (without, text.into())]).await?;
    Ok(per_token(&scored[0]) - per_token(&scored[1]))
}

/// Shares that add up to one, from log-probabilities.
pub fn shares(logprobs: &[f64]) -> Vec<f64> {
    let best = logprobs.iter().copied().fold(f64::MIN, f64::max);
    let sum: f64 = logprobs.iter().map(|logprob| (logprob - best).exp()).sum();
    logprobs.iter().map(|logprob| (logprob - best).exp() / sum).collect()
}

/// The place of the largest value; the first, in a tie.
pub fn best(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, index| if values[index] > values[best] { index } else { best })
}

/// The shares of one-token `labels` as the next token after `start`. One that is not among the likeliest gets none.
pub async fn label_shares(
    engine: &impl Engine,
    messages: Vec<Message>,
    start: &str,
    labels: &[&str],
) -> Result<Vec<f64>, EngineError> {
    const LIKELIEST: usize = 50;
    let alternatives = engine.alternatives(messages, start.into(), LIKELIEST).await?;
    let logprob = |label: &&str| {
        let found = alternatives.iter().find(|alternative| alternative.text.as_deref().map(str::trim) == Some(label));
        found.map_or(-99.0, |alternative| alternative.logprob.into())
    };
    Ok(shares(&labels.iter().map(logprob).collect::<Vec<_>>()))
}
