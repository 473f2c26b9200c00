//! The choices that a model makes by likelihood. Each gives a probability for every option.

use twofold_interface::{Engine, EngineError};

use crate::asking::judging::{Verdict, compare};
use crate::asking::likelihood::{label_shares, score_each, shares, total};
use crate::asking::reviewing::{Review, asks_for_sounder, review};
use crate::base::vector::similarity;
use crate::domain::character::Character;
use crate::domain::opening::Opening;

pub const VOTES: [&str; 2] = ["Yes", "No"];
/// Of a large library, only the nearest by meaning are put to the model.
const SHORTLIST: usize = 24;

pub async fn vote(engine: &impl Engine, voter: &Opening, question: &str) -> Result<Vec<f64>, EngineError> {
    label_shares(engine, voter.ask(&[], &format!("{question} Answer Yes or No.")), "", &VOTES).await
}

/// `quality` ends the question “Which reply …?”. If that asks which is sounder, each is heard alone.
pub async fn judge(
    engine: &impl Engine,
    judge: &Opening,
    topic: &str,
    texts: [&str; 2],
    quality: &str,
) -> Result<Verdict, EngineError> {
    if !asks_for_sounder(quality) {
        return compare(engine, judge, topic, texts, quality).await;
    }
    let logits = review_both(engine, judge, topic, texts).await?.map(|review| review.logit);
    Ok(Verdict([shares(&logits)[0]; 2]))
}

pub(super) async fn review_both(
    engine: &impl Engine,
    judge: &Opening,
    topic: &str,
    texts: [&str; 2],
) -> Result<[Review; 2], EngineError> {
    let [first, second] = texts.map(|text| review(engine, judge, topic, "", text));
    Ok(futures::future::try_join(first, second).await?.into())
}

/// By how much `evidence` raises each option, so that a common one does not win just for being common.
pub async fn rank(
    engine: &impl Engine,
    ranker: &Opening,
    evidence: &str,
    question: &str,
    options: &[String],
) -> Result<Vec<f64>, EngineError> {
    let with = score_each(engine, &ranker.ask(&[], &format!("{evidence}\n{question}")), options).await?;
    let without = score_each(engine, &ranker.ask(&[], question), options).await?;
    Ok(shares(&with.iter().zip(&without).map(|(with, without)| total(with) - total(without)).collect::<Vec<_>>()))
}

/// The characters that fit `need`, the best first, each with its probability.
pub async fn recruit<'a>(
    engine: &impl Engine,
    need: &str,
    library: &'a [Character],
) -> Result<Vec<(&'a Character, f64)>, EngineError> {
    let by_score = |characters: Vec<&'a Character>, scores: Vec<f64>| {
        let mut ranked: Vec<_> = characters.into_iter().zip(scores).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    };
    let mut candidates: Vec<_> =
        library.iter().filter(|character| character.kind != crate::domain::character::Kind::Individualized).collect();
    if candidates.len() > SHORTLIST {
        let vectors = engine
            .embed([need.into()].into_iter().chain(candidates.iter().map(|character| character.summary())).collect())
            .await?;
        let nearness = vectors[1..].iter().map(|vector| similarity(vector, &vectors[0])).collect();
        candidates =
            by_score(candidates, nearness).into_iter().take(SHORTLIST).map(|(character, _)| character).collect();
    }
    // The need is scored under each character, not the reverse, so that every score is of the same words.
    let case = |character: &&Character| {
        let who = format!("You are {}. {}", character.name, crate::base::text::shorten(&character.description, 120));
        (Opening::of_base_prompt(&who).ask(&[], "What can you help with?"), format!("I can help with this: {need}"))
    };
    let scored = crate::asking::likelihood::score_all(engine, candidates.iter().map(case).collect()).await?;
    Ok(by_score(candidates, shares(&scored.iter().map(total).collect::<Vec<_>>())))
}
