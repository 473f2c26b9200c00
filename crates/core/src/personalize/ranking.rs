//! Orders a list of items with and without a profile.
//!
//! Every fact that bears on the list has its say. A liking lifts the items that resemble it, a limit sinks those that it rules out, and a judge
//! reads each fact with the items. The chat model is not asked: at this size its choices do not follow a stated
//! preference, least of all a dislike.

use std::sync::LazyLock;

use serde::Deserialize;
use twofold_interface::{Engine, EngineError, Passage};

use crate::base::vector::Vector;
use crate::domain::profile::{Fact, Profile};
use crate::language::claim::subject;
use crate::language::foreign::is_foreign;
use crate::language::things::{Ban, Named};
use crate::personalize::index::Index;
use crate::personalize::limits;
use crate::personalize::retrieval::{FAIRLY_RELEVANT, blended};

/// The judge reads this many pairs of a fact and an item, the closest. Each takes some tens of milliseconds.
const MOST_JUDGED: usize = 32;
/// Whether a fact bears on a list is told from so many items, those most like it.
const SAMPLE: usize = 8;
/// The relevance that a fact needs, for each fact of the profile, up to [`FAIRLY_RELEVANT`].
const LEAST_FOR_EACH_FACT: f32 = 0.085;
const RULED_OUT: f32 = -1.0;
/// What the judge's certainty is worth, beside resemblance.
const FOR: f32 = 0.5;
const AGAINST_LIMIT: f32 = 1.0;
const AGAINST_LIKING: f32 = 0.25;
const SURE_OBJECTION: f32 = 0.7;
/// What an objection counts for beside other facts, if it is too weak to rule the item out. The judge raises many.
const UNSURE: f32 = 0.5;
/// A fact that sinks an item so far decides its place, and is named as the reason.
pub(crate) const BROKEN: f32 = -0.75;
/// A liking that lifts an item by less is not named.
const LEAST_LIFT: f32 = 0.15;

/// A built-in list.
#[derive(Debug, Deserialize)]
pub struct Example {
    pub name: String,
    pub query: String,
    pub items: Vec<String>,
}

pub static EXAMPLES: LazyLock<Vec<Example>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../public/data/lists.json")).expect("the lists are valid")
});

#[derive(Clone, Debug, PartialEq)]
pub struct Ranked {
    pub item: String,
    /// Its place without the profile, from 0.
    pub plain_place: usize,
    pub score: f32,
    /// The fact that moved it most, and by how much.
    pub because: Option<(String, f32)>,
}

/// How far one fact moves each item.
struct Say {
    is_limit: bool,
    effects: Vec<f32>,
}

/// `likeness` is `[fact][item]`. The more facts there are, the likelier it is that one seems relevant by chance.
async fn bear_on(
    engine: &impl Engine,
    index: &Index,
    facts: &[Fact],
    items: &[String],
    likeness: &[Vec<f32>],
) -> Result<Vec<bool>, EngineError> {
    let least = (LEAST_FOR_EACH_FACT * facts.len() as f32).min(FAIRLY_RELEVANT);
    let own = index.bearings(engine, facts.iter().map(|fact| fact.text.as_str())).await?;
    let mut verdicts = Vec::new();
    for ((fact, own), likeness) in facts.iter().zip(own).zip(likeness) {
        // The judge reads only English.
        if is_foreign(&fact.text) {
            verdicts.push(likeness.iter().any(|&likeness| likeness >= least));
            continue;
        }
        let mut sample: Vec<_> = items.iter().zip(likeness).collect();
        sample.sort_by(|a, b| b.1.total_cmp(a.1));
        sample.truncate(SAMPLE);
        let theirs = index.bearings(engine, sample.iter().map(|(item, _)| item.as_str())).await?;
        let mut pairs = theirs.iter().map(|item| own.vector.cosine(&item.vector)).zip(sample);
        verdicts.push(pairs.any(|(bearing, (_, &likeness))| blended(bearing, likeness) >= least));
    }
    Ok(verdicts)
}

async fn says(engine: &impl Engine, index: &Index, facts: &[Fact], items: &[String]) -> Result<Vec<Say>, EngineError> {
    let limits = limits::of(engine, index, facts).await?;
    let subjects = index.vectors(engine, facts.iter().map(|fact| subject(&fact.text))).await?;
    let vectors = index.vectors(engine, items).await?;
    let likeness: Vec<Vec<_>> =
        subjects.iter().map(|subject| vectors.iter().map(|item| subject.cosine(item)).collect()).collect();
    let bears = bear_on(engine, index, facts, items, &likeness).await?;
    // What all items share, such as being films, says nothing about any of them.
    let apart = Vector::apart_from(&vectors);
    let (distinct, named): (Vec<_>, Vec<_>) =
        vectors.iter().zip(items).map(|(vector, item)| (apart(vector), Named::new(item))).unzip();

    let (mut says, mut pairs) = (Vec::new(), Vec::new());
    for (fact, subject) in subjects.iter().enumerate() {
        let ban = limits.iter().find(|limit| limit.id == facts[fact].id).map(|limit| Ban::of(&limit.terms));
        let taste = apart(subject);
        let effect = |(item, named): (&Vector, &Named)| match &ban {
            Some(ban) if !ban.offers(named).is_empty() => RULED_OUT,
            None if bears[fact] => taste.cosine(item).max(0.0),
            _ => 0.0,
        };
        says.push(Say { is_limit: ban.is_some(), effects: distinct.iter().zip(&named).map(effect).collect() });
        // A broken limit matters more than a missed liking.
        let urgency = |(item, likeness)| (fact, item, likeness + if ban.is_some() { 0.3 } else { 0.0 });
        pairs.extend(likeness[fact].iter().enumerate().filter(|_| bears[fact]).map(urgency));
    }
    pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
    pairs.truncate(MOST_JUDGED);
    let passages = pairs.iter().map(|&(fact, item, _)| Passage::pair(&facts[fact].text, &items[item]));
    let judged: Vec<_> = pairs.iter().zip(index.fits(engine, passages).await?).collect();
    let of_fact = |fact: usize| judged.iter().filter(move |(pair, _)| pair.0 == fact).map(|(_, fit)| fit);
    // Of a liking, resemblance says more than the judge does, whose errors add up over several.
    let voices = bears.iter().filter(|bears| **bears).count() as f32;
    for &(&(fact, item, _), ref fit) in &judged {
        let Say { is_limit, effects } = &mut says[fact];
        let (weight, share) = if *is_limit { (AGAINST_LIMIT, 1.0) } else { (AGAINST_LIKING, 1.0 / (voices + 2.0)) };
        let usual_praise = of_fact(fact).map(|fit| fit.suits).sum::<f32>() / of_fact(fact).count() as f32;
        let objection = fit.against - usual_objection(of_fact(fact).map(|fit| fit.against));
        effects[item] += share * (FOR * (fit.suits - usual_praise) - weight * objection);
    }
    Ok(says)
}

/// Under some facts, such as a diet, the judge objects to every item. Only what goes beyond that tells them apart.
fn usual_objection(objections: impl Iterator<Item = f32>) -> f32 {
    let mut objections: Vec<_> = objections.collect();
    objections.sort_by(f32::total_cmp);
    let unsure = objections.partition_point(|&objection| objection < SURE_OBJECTION);
    objections.get(unsure.saturating_sub(1) / 2).copied().filter(|_| unsure > 0 || objections.len() > 1).unwrap_or(0.0)
}

/// Best first. Without the profile, items stand by their likeness to `query`, or as given if it is empty.
pub async fn rank(
    engine: &impl Engine,
    index: &Index,
    profile: &Profile,
    items: &[String],
    query: &str,
) -> Result<Vec<Ranked>, EngineError> {
    if items.is_empty() {
        return Ok(Vec::new());
    }
    let facts: Vec<_> = profile.facts.iter().filter(|fact| !fact.is_off).cloned().collect();
    let (says, query) =
        (says(engine, index, &facts, items).await?, Some(query.trim()).filter(|query| !query.is_empty()));
    index.embed(engine, query).await?;

    let place = |(position, item): (usize, &String)| {
        let effects = says.iter().map(|say| say.effects[position]);
        let worst = effects.clone().fold(0.0, f32::min);
        let weigh = |effect: f32| if effect < 0.0 { UNSURE * effect } else { effect };
        // No number of likings makes up for a broken limit.
        let total = if worst <= BROKEN { worst } else { effects.map(weigh).sum() };
        // To keep a limit is no merit.
        let is_reason = |say: &Say| match say.effects[position] {
            effect if total < 0.0 => effect <= BROKEN,
            effect => !say.is_limit && effect >= LEAST_LIFT,
        };
        let reasons = facts.iter().zip(&says).filter(|(_, say)| is_reason(say));
        let because = reasons
            .map(|(fact, say)| (fact, say.effects[position]))
            .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
            .map(|(fact, effect)| (fact.text.clone(), effect));
        let score = query.map_or(0.0, |query| index.cosine(query, item));
        (Ranked { item: item.clone(), plain_place: 0, score, because }, total)
    };
    let mut ranked: Vec<_> = items.iter().enumerate().map(place).collect();
    ranked.sort_by(|a, b| b.0.score.total_cmp(&a.0.score));
    let moved = |(plain_place, (ranked, total)): (usize, (Ranked, f32))| Ranked {
        plain_place,
        score: ranked.score + total,
        ..ranked
    };
    let mut ranked: Vec<_> = ranked.into_iter().enumerate().map(moved).collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(ranked)
}
