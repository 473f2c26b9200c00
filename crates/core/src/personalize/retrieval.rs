//! Chooses the facts that bear on a message. A small model is easily distracted, so it gets few, and none
//! for a question that is not about the user.

use twofold_catalogue::add_ons::BEARING;
use twofold_interface::{Engine, EngineError};

use crate::base::Id;
use crate::base::vector::{Embedder, Vector};
use crate::domain::gist::Kind;
use crate::domain::profile::{Fact, Profile};
use crate::domain::uses::{Reason, Use};
use crate::language::foreign::is_foreign;
use crate::personalize::index::{Bearing, Index};
use crate::personalize::memory::Memory;

/// The least relevance, for a message that asks for advice and for one whose answer is the same for everyone.
const LEAST_IF_PERSONAL: f32 = 0.2;
const LEAST_IF_GENERAL: f32 = 0.55;
/// The part of relevance that is plain likeness, which knows names that the judge never met.
const LIKENESS_SHARE: f32 = 0.25;
/// After the best, another fact must be too close to it to call and fairly relevant, or be plainly relevant.
const TIE: f32 = 0.02;
pub(super) const FAIRLY_RELEVANT: f32 = 0.35;
pub(super) const PLAINLY_RELEVANT: f32 = 0.55;
const MOST_FACTS: usize = 3;
/// The judge places this many of the latest lasting memories ahead of time. Older ones are found by plain likeness.
const PLACED_MEMORIES: usize = 200;
/// The language of a profile is told from so many bytes of it.
const LANGUAGE_SAMPLE: usize = 2000;

/// Relevance, from the judge's cosine and the plain embedder's.
pub(super) fn blended(bearing: f32, likeness: f32) -> f32 {
    (1.0 - LIKENESS_SHARE) * bearing + LIKENESS_SHARE * likeness
}

/// A message, ready to be compared.
pub struct Query<'a> {
    pub(super) index: &'a Index,
    /// With the message before, if it follows that up.
    pub(super) text: String,
    pub(super) vector: Vector,
    pub(super) bearing: Bearing,
    /// The judge is there, and can read the message.
    pub(super) is_judged: bool,
    /// What the previous turn used, if this follows it up.
    pub(super) carried: Vec<Id>,
}

/// Does ahead of time all that does not depend on the message.
pub async fn prepare(
    engine: &impl Engine,
    index: &Index,
    profile: &Profile,
    memories: &[Memory],
) -> Result<(), EngineError> {
    let (facts, embedder) = (profile.active_facts(), index.follow(engine));
    let facts = || facts.iter().map(|fact| fact.text.as_str());
    let is_stale = |memory: &&Memory| memory.vector.as_ref().is_none_or(|vector| vector.embedder() != embedder);
    // A fact that is switched off still silences the memories that repeat it.
    let all = profile.facts.iter().map(|fact| fact.text.as_str()).chain(facts());
    index.embed(engine, all.chain(memories.iter().filter(is_stale).map(|memory| memory.text.as_str()))).await?;
    let lasting = memories.iter().rev().filter(|memory| memory.kind == Kind::Lasting).take(PLACED_MEMORIES);
    index.bearings(engine, facts().chain(lasting.map(|memory| memory.text.as_str()))).await?;
    index.set_foreign(is_mostly_foreign(profile));
    index.ruled_out(engine, facts()).await.map(drop)
}

/// The fact that bears most on `message`, if any does.
pub(crate) async fn nearest_fact(
    engine: &impl Engine,
    index: &Index,
    profile: &Profile,
    message: &str,
) -> Result<Option<Fact>, EngineError> {
    prepare(engine, index, profile, &[]).await?;
    let (query, facts) = (Query::new(engine, index, message, None).await?, profile.active_facts());
    let nearest = query.facts(&facts).pop().filter(|used| matches!(used.reason, Reason::Relevant { .. }));
    Ok(nearest.and_then(|used| facts.into_iter().find(|fact| fact.id == used.id)))
}

fn is_mostly_foreign(profile: &Profile) -> bool {
    let all: String = profile.facts.iter().flat_map(|fact| [fact.text.as_str(), " "]).collect();
    is_foreign(&all[..all.floor_char_boundary(LANGUAGE_SAMPLE)])
}

/// Whether some facts can be found only with the multilingual embedder.
pub fn needs_multilingual(profile: &Profile) -> bool {
    is_mostly_foreign(profile) || profile.facts.iter().any(|fact| is_foreign(&fact.text))
}

impl<'a> Query<'a> {
    /// `previous` is the message before this one, with what its reply used. Call [`prepare`] first.
    pub async fn new(
        engine: &impl Engine,
        index: &'a Index,
        message: &str,
        previous: Option<(&str, &[Use])>,
    ) -> Result<Self, EngineError> {
        let is_judged = engine.has_add_on(BEARING) && !index.is_foreign() && !is_foreign(message);
        let follows_up = index.bearings(engine, [message]).await?[0].follow > 0.5 && !is_foreign(message);
        let previous = previous.filter(|_| follows_up);
        let text = previous.map_or_else(|| message.into(), |(previous, _)| format!("{previous} {message}"));
        let is_chosen = |used: &&Use| !matches!(used.reason, Reason::Pinned | Reason::WholeProfile);
        Ok(Self {
            index,
            vector: index.vector(engine, &text).await?,
            bearing: index.bearings(engine, [text.as_str()]).await?.remove(0),
            text,
            is_judged,
            carried: previous
                .into_iter()
                .flat_map(|(_, uses)| uses)
                .filter(is_chosen)
                .map(|used| used.id.clone())
                .collect(),
        })
    }

    /// Whether its answer is surely a matter of fact, about the world or about the user's own past.
    pub(crate) fn asks_no_advice(&self) -> bool {
        self.is_judged && self.bearing.general + self.bearing.recall > 0.95
    }

    pub(super) fn least_relevance(&self) -> f32 {
        let general = if self.is_judged { self.bearing.general } else { 0.0 };
        LEAST_IF_PERSONAL + general * (LEAST_IF_GENERAL - LEAST_IF_PERSONAL)
    }

    /// Of a text that [`prepare`] or the like has made known. Where the judge cannot read, plain likeness stands in,
    /// for which `stored` is the text's vector if it has one.
    pub(crate) fn relevance(&self, text: &str, stored: Option<&Vector>) -> f32 {
        let can_judge = self.is_judged && !(self.vector.embedder() == Embedder::Multilingual && is_foreign(text));
        let likeness = self.index.current(text, stored).map_or(0.0, |vector| self.vector.cosine(&vector));
        let bearing = self.index.known_bearing(text).filter(|_| can_judge);
        bearing.map_or(likeness, |vector| blended(self.bearing.vector.cosine(&vector), likeness))
    }

    /// In the order for the prompt: the most relevant comes last, next to the message.
    pub fn facts(&self, facts: &[Fact]) -> Vec<Use> {
        let mut ranked: Vec<_> = facts.iter().map(|fact| (&fact.id, self.relevance(&fact.text, None))).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let best = ranked.first().map_or(0.0, |&(_, relevance)| relevance);
        let least = self.least_relevance().max((best - TIE).clamp(FAIRLY_RELEVANT, PLAINLY_RELEVANT).min(best));
        let chosen = ranked.into_iter().take(MOST_FACTS).filter(|&(_, relevance)| relevance >= least).rev();
        let relevant: Vec<_> = chosen
            .map(|(id, relevance)| Use { id: id.clone(), reason: Reason::Relevant { relevance, topic: None } })
            .collect();

        let standing = facts.iter().filter(|fact| relevant.iter().all(|used| used.id != fact.id)).filter_map(|fact| {
            let reason = if fact.is_pinned {
                Reason::Pinned
            } else {
                self.carried.contains(&fact.id).then_some(Reason::FollowUp)?
            };
            Some(Use { id: fact.id.clone(), reason })
        });
        standing.collect::<Vec<_>>().into_iter().chain(relevant).collect()
    }
}
