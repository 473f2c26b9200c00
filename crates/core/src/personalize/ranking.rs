//! Orders a list of items with and without a profile.
//!
//! It compares embeddings and words. The chat model is not asked: at this size its choices do not
//! follow a stated preference, least of all a dislike.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::Deserialize;
use twofold_interface::{Engine, EngineError};

use crate::domain::profile::{Fact, Profile};
use crate::language::relation::Claim;
use crate::language::words::{List, Words, stem};
use crate::personalize::index::Index;

/// A fact moves an item only if it is this much closer to it than to the list's typical item.
const LEAST_LEAD: f32 = 0.1;
/// And only if that lead is this much of the closest item's.
const SHARE_OF_CLOSEST: f32 = 0.6;
const LEAST_COSINE: f32 = 0.25;
/// What it adds when the item has the fact's own words.
const NAMED: f32 = 0.2;
/// A dislike or a diet outweighs any liking.
const DISLIKE_WEIGHT: f32 = 2.0;
const RULED_OUT: f32 = -1.0;

const AVERSIONS: List =
    List("allergic, allergy, intolerant, intolerance, afraid, scared, terrified, free, bores, boring, bored");
/// Where a fact turns from one leaning to another.
const TURNS: [&str; 6] = [" but ", ", and I ", " and I ", " and hate ", " and dislike ", "; "];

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

/// What a diet rules out. An embedding puts “vegetarian” close to “chicken”, since both are food.
#[derive(Deserialize)]
struct Diet {
    when: &'static str,
    /// `when` is an ingredient, and counts only in a fact that is against it.
    if_avoided: bool,
    avoid: &'static str,
    unless: &'static str,
}

static DIETS: LazyLock<Vec<Diet>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../../../public/data/diets.json")).expect("the diets are valid")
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

/// One thing that a fact is for or against.
struct Leaning<'a> {
    fact: &'a Fact,
    words: Words,
    claim: Claim,
    subject: String,
    is_against: bool,
}

/// `is_common` tells a word that most items have, such as “film”. It says nothing about any of them.
fn leanings(fact: &Fact, is_common: impl Fn(&str) -> bool) -> impl Iterator<Item = Leaning<'_>> {
    let cut = TURNS.iter().find_map(|turn| fact.text.find(turn)).unwrap_or(fact.text.len());
    <[&str; 2]>::from(fact.text.split_at(cut)).into_iter().filter_map(move |part| {
        let (words, claim) = (Words::new(part), Claim::new(part));
        let subject =
            claim.subject().filter(|word| !AVERSIONS.has(word) && !is_common(word)).collect::<Vec<_>>().join(" ");
        let is_against = claim.is_negative || words.mention(AVERSIONS);
        (!subject.is_empty()).then_some(Leaning { fact, words, claim, subject, is_against })
    })
}

impl Diet {
    fn rules_out(&self, item: &Words) -> bool {
        let is_food = |word: &str| {
            [Some(word), word.strip_suffix('s'), word.strip_suffix("es")]
                .into_iter()
                .flatten()
                .any(|word| List(self.avoid).has(word))
        };
        item.iter().any(is_food) && (self.unless.is_empty() || !item.mention(List(self.unless)))
    }
}

impl Leaning<'_> {
    /// How far it moves each item.
    fn effects(&self, index: &Index, items: &[String], stems: &[BTreeSet<String>]) -> Vec<f32> {
        let applies = |diet: &&Diet| {
            self.words.mention(List(diet.when))
                && if diet.if_avoided { self.is_against } else { !self.claim.is_negative }
        };
        let diets: Vec<_> = DIETS.iter().filter(applies).collect();
        let cosines: Vec<f32> = items.iter().map(|item| index.cosine(&self.subject, item)).collect();
        let mut sorted = cosines.clone();
        sorted.sort_by(f32::total_cmp);
        let (typical, closest) = (sorted[(sorted.len() - 1) / 2], sorted[sorted.len() - 1]);
        let least_lead = LEAST_LEAD.max(SHARE_OF_CLOSEST * (closest - typical));

        let named: Vec<_> = self.subject.split(' ').map(stem).collect();
        let effect = |((item, stems), cosine): ((&String, &BTreeSet<String>), f32)| {
            let is_named = named.iter().all(|word| stems.contains(word));
            let is_close = cosine >= LEAST_COSINE && cosine - typical >= least_lead;
            let strength = if is_named {
                NAMED + (cosine - typical).max(0.0)
            } else if is_close {
                cosine - typical
            } else {
                0.0
            };
            match self.is_against {
                _ if diets.iter().any(|diet| diet.rules_out(&Words::new(item))) => RULED_OUT,
                // The diet's own list has spoken, and “gluten-free bread” is close to “gluten”.
                true if !diets.is_empty() => 0.0,
                true => -DISLIKE_WEIGHT * strength,
                false => strength,
            }
        };
        items.iter().zip(stems).zip(cosines).map(effect).collect()
    }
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
    let stems: Vec<BTreeSet<_>> = items.iter().map(|item| Words::new(item).iter().map(stem).collect()).collect();
    let is_common = |word: &str| {
        let stem = stem(word);
        items.len() > 1 && 3 * stems.iter().filter(|stems| stems.contains(&stem)).count() > 2 * items.len()
    };
    let leanings: Vec<_> =
        profile.facts.iter().filter(|fact| !fact.is_off).flat_map(|fact| leanings(fact, is_common)).collect();
    let query = Some(query.trim()).filter(|query| !query.is_empty());
    index
        .embed(
            engine,
            items.iter().chain(leanings.iter().map(|leaning| &leaning.subject)).map(String::as_str).chain(query),
        )
        .await?;

    let effects: Vec<_> = leanings.iter().map(|leaning| leaning.effects(index, items, &stems)).collect();

    let place = |(position, item): (usize, &String)| {
        let all = leanings.iter().zip(&effects).map(|(leaning, effects)| (leaning.fact, effects[position]));
        let worst = all.clone().filter(|(_, effect)| *effect < 0.0).min_by(|a, b| a.1.total_cmp(&b.1));
        let best = all.filter(|(_, effect)| *effect > 0.0).max_by(|a, b| a.1.total_cmp(&b.1));
        // What is ruled out stays so, and otherwise the stronger leaning decides.
        let because =
            worst.filter(|&(_, worst)| worst <= RULED_OUT || best.is_none_or(|(_, best)| -worst >= best)).or(best);
        let score = query.map_or(0.0, |query| index.cosine(query, item));
        Ranked {
            item: item.clone(),
            plain_place: 0,
            score,
            because: because.map(|(fact, effect)| (fact.text.clone(), effect)),
        }
    };
    let mut ranked: Vec<_> = items.iter().enumerate().map(place).collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    for (place, ranked) in ranked.iter_mut().enumerate() {
        ranked.plain_place = place;
        ranked.score += ranked.because.as_ref().map_or(0.0, |(_, effect)| *effect);
    }
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(ranked)
}
