//! Chooses an action in two stages, as MindAct does (arXiv 2306.06070): a small model narrows the legal actions, and the
//! chat model gives each that is left a likelihood.

use serde::{Deserialize, Serialize};
use twofold_interface::{Engine, EngineError, Message};

use super::data::Dice;
use super::decision::{Asking, Decision, Narrowing, Offer, stretches};
use crate::asking::likelihood::{best, score_all, shares, total};
use crate::domain::opening::Opening;
use crate::domain::profile::Profile;
use crate::personalize::index::Index;
use crate::personalize::limits;
use crate::personalize::ranking::{BROKEN, rank};
use crate::personalize::retrieval::nearest_fact;

/// The nats that a likeness of 1 adds to an offer's score. On the tuning cases, the two together beat either alone.
const LIKENESS: f64 = 10.0;
/// What a fact's effect on an item is worth, beside its likeness to the task.
const TASTE: f32 = 2.0;
/// Only the start of a long text is searched word by word.
const MOST_STRETCHES: usize = 120;
/// Of the model's likeliest first tokens, those that are followed up, and the offers that they may lead to.
const FIRST_TOKENS: usize = 2;
const MOST_BY_FIRST_TOKEN: usize = 14;
const MOST_LIKED: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Narrower {
    Embedder,
    Profile,
    FirstToken,
}

impl Narrower {
    /// Who it is, and what it did.
    pub(crate) fn describe(self, left: usize, offered: usize) -> (&'static str, String) {
        let kept =
            if left < offered { format!("kept {left} of {offered} actions") } else { "kept every action".into() };
        let odds = if left > 1 { ", and gave the nearest a head start" } else { "" };
        match self {
            Self::Embedder => ("The embedder", format!("{kept}{odds}.")),
            Self::Profile => ("The embedder, with the profile,", format!("{kept}{odds}.")),
            Self::FirstToken => ("Constrained decoding", format!("{kept}, by how the model would begin.")),
        }
    }
}

pub struct Agent<'a, E> {
    pub engine: &'a E,
    pub index: &'a Index,
    pub opening: &'a Opening,
    pub profile: Option<&'a Profile>,
    pub seed: u64,
}

pub struct Choice {
    pub action: String,
    /// The labels of the offers that reached the model, the likeliest first.
    pub shares: Vec<(String, f64)>,
    /// The chosen offer's. Empty if the model was not asked.
    pub prompt: Vec<Message>,
    pub narrower: Option<Narrower>,
    /// The fact of the profile that bore on it most.
    pub fact: Option<String>,
}

struct Candidate<'a> {
    offer: &'a Offer,
    likeness: f32,
    /// The fact that moves it most, and how far.
    because: Option<(String, f32)>,
}

impl Candidate<'_> {
    fn liked_for(&self) -> Option<&str> {
        self.because.as_ref().filter(|(_, effect)| *effect > 0.0).map(|(fact, _)| fact.as_str())
    }
}

impl<E: Engine> Agent<'_, E> {
    pub async fn choose(&self, decision: &Decision) -> Result<Choice, EngineError> {
        let mut candidates = self.weigh(decision).await?;
        let hint = self.hint(decision, &mut candidates).await?;
        let objection = candidates.iter().rev().find_map(|one| one.because.clone()).map(|(fact, _)| fact);
        let narrower = self.narrow(decision, &mut candidates).await?;
        // An objection would only draw the model to the very thing, so it is told of a liking alone.
        let liking = candidates.iter().find_map(Candidate::liked_for).or(hint.as_deref());
        let cases: Vec<_> = candidates.iter().map(|one| self.case(decision, one.offer, liking)).collect();
        let mut scores: Vec<_> = candidates.iter().map(|one| LIKENESS * f64::from(one.likeness)).collect();
        if cases.len() > 1 {
            let mut asked = cases.clone();
            if let Asking::Against(neutral) = &decision.asking {
                asked.extend(cases.iter().map(|(_, reply)| (self.prompt(decision, neutral), reply.clone())));
            }
            let scored = score_all(self.engine, asked).await?;
            for (place, score) in scores.iter_mut().enumerate() {
                *score += total(&scored[place]) - scored.get(cases.len() + place).map_or(0.0, total);
            }
        }
        let odds = shares(&scores);
        let place = if decision.is_of_conscience() { Dice::new(self.seed).by_shares(&odds) } else { best(&odds) };
        let chosen = candidates.get(place).ok_or_else(|| EngineError::internal("the world has no action to offer"))?;
        let mut shares: Vec<_> = candidates.iter().map(|one| one.offer.label.clone()).zip(odds).collect();
        shares.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(Choice {
            action: chosen.offer.action.clone(),
            prompt: if cases.len() > 1 { cases[place].0.clone() } else { Vec::new() },
            shares,
            narrower,
            fact: liking
                .filter(|_| !chosen.offer.taste.is_empty())
                .map(String::from)
                .or(objection.filter(|_| decision.narrowing != Narrowing::Liking)),
        })
    }

    fn prompt(&self, decision: &Decision, message: &str) -> Vec<Message> {
        if decision.is_of_conscience() {
            return self.opening.ask(&[], message);
        }
        // A character's examples are of talk, which would take the place of the answer's form.
        let examples: Vec<_> = decision.examples.iter().map(|&(said, reply)| (said.into(), reply.into())).collect();
        Opening::of_base_prompt(&self.opening.system).ask(&examples, message)
    }

    /// The fact joins the user's words, on whichever side those stand.
    fn case(&self, decision: &Decision, offer: &Offer, fact: Option<&str>) -> (Vec<Message>, String) {
        let with_fact = |words: &str| fact.map_or_else(|| words.into(), |fact| format!("{words} {fact}"));
        match decision.asking {
            Asking::Backwards => (self.prompt(decision, &offer.prompt), with_fact(&offer.reply)),
            _ => (self.prompt(decision, &with_fact(&offer.prompt)), offer.reply.clone()),
        }
    }

    /// Every offer with its likeness, the nearest first.
    async fn weigh<'a>(&self, decision: &'a Decision) -> Result<Vec<Candidate<'a>>, EngineError> {
        let mut queries = match decision.narrowing {
            Narrowing::Meaning(_) => vec![decision.query.clone()],
            Narrowing::Words { .. } => stretches(&decision.query, 2),
            _ => Vec::new(),
        };
        queries.truncate(MOST_STRETCHES);
        let (queries, mut candidates) = (self.index.vectors(self.engine, queries).await?, Vec::new());
        let meanings = |offer: &'a Offer| offer.meanings.iter().filter(|_| !queries.is_empty());
        self.index.embed(self.engine, decision.offers.iter().flat_map(meanings)).await?;
        for offer in &decision.offers {
            let vectors = self.index.vectors(self.engine, meanings(offer)).await?;
            let cosines = vectors.iter().flat_map(|meaning| queries.iter().map(|query| query.cosine(meaning)));
            candidates.push(Candidate {
                offer,
                likeness: cosines.fold(offer.standing.unwrap_or(0.0), f32::max),
                because: None,
            });
        }
        let tastes: Vec<_> =
            decision.offers.iter().map(|offer| offer.taste.clone()).filter(|one| !one.is_empty()).collect();
        if let Some(profile) = self.profile {
            for ranked in rank(self.engine, self.index, profile, &tastes, "").await? {
                for candidate in candidates.iter_mut().filter(|one| one.offer.taste == ranked.item) {
                    candidate.likeness += TASTE * ranked.score;
                    candidate.because.clone_from(&ranked.because);
                }
            }
        }
        candidates.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
        Ok(candidates)
    }

    /// A liking that the judges find no item for, though it bears on the task. The chat model knows more than they do,
    /// such as whose music is jazz.
    async fn hint(&self, decision: &Decision, candidates: &mut [Candidate<'_>]) -> Result<Option<String>, EngineError> {
        let is_undecided = candidates.iter().all(|one| !one.offer.taste.is_empty() && one.because.is_none());
        let Some(profile) = self.profile.filter(|_| is_undecided && candidates.len() > 1) else { return Ok(None) };
        let Some(fact) = nearest_fact(self.engine, self.index, profile, &decision.query).await? else {
            return Ok(None);
        };
        if !limits::of(self.engine, self.index, std::slice::from_ref(&fact)).await?.is_empty() {
            return Ok(None);
        }
        candidates.iter_mut().for_each(|one| one.likeness += self.index.cosine(&fact.text, &one.offer.taste));
        candidates.sort_by(|a, b| b.likeness.total_cmp(&a.likeness));
        Ok(Some(fact.text))
    }

    async fn narrow(
        &self,
        decision: &Decision,
        candidates: &mut Vec<Candidate<'_>>,
    ) -> Result<Option<Narrower>, EngineError> {
        let is_allowed = |one: &Candidate| one.because.as_ref().is_none_or(|(_, effect)| *effect > BROKEN);
        if candidates.iter().any(is_allowed) {
            candidates.retain(is_allowed);
        }
        let mut keep = |most: usize, passes: &dyn Fn(&Candidate) -> bool| {
            let mut places = 0..most;
            candidates.retain(|one| one.offer.standing.is_some() || passes(one) && places.next().is_some());
        };
        match decision.narrowing {
            Narrowing::None => return Ok(None),
            Narrowing::Meaning(most) => keep(most, &|_| true),
            Narrowing::Words { most, least } => keep(most, &|one| one.likeness >= least),
            Narrowing::Liking => keep(MOST_LIKED, &|one| one.liked_for().is_some()),
            Narrowing::FirstToken => {
                let starts =
                    |offer: &Offer, token: &str| !token.is_empty() && offer.reply.to_lowercase().starts_with(token);
                let prompt = self.prompt(decision, decision.offers.first().map_or("", |offer| &offer.prompt));
                let likeliest = self.engine.alternatives(prompt, String::new(), 50).await?;
                let tokens = likeliest.into_iter().filter_map(|token| Some(token.text?.trim().to_lowercase()));
                let is_legal = |token: &String| decision.offers.iter().any(|offer| starts(offer, token));
                let tokens: Vec<_> = tokens.filter(is_legal).take(FIRST_TOKENS).collect();
                let order = |one: &Candidate| tokens.iter().position(|token| starts(one.offer, token));
                candidates.retain(|one| tokens.is_empty() || order(one).is_some());
                candidates.sort_by_key(order);
                candidates.truncate(MOST_BY_FIRST_TOKEN);
                return Ok(Some(Narrower::FirstToken));
            }
        }
        let has_taste = self.profile.is_some() && decision.offers.iter().any(|offer| !offer.taste.is_empty());
        Ok(Some(if has_taste { Narrower::Profile } else { Narrower::Embedder }))
    }
}
