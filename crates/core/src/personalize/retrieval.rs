//! Chooses the facts and the memories that bear on a message. A small model is easily distracted,
//! so it gets few, and none for a question that is not about the user.

use std::collections::HashSet;

use twofold_interface::{Engine, EngineError};

use crate::base::Id;
use crate::base::Time;
use crate::base::vector::Vector;
use crate::domain::gist::Kind;
use crate::domain::profile::{Fact, Profile};
use crate::domain::uses::{Reason, Use};
use crate::language::relation::{Claim, Relation};
use crate::language::topics::{Affinities, Side, TOPICS};
use crate::language::words::{List, Words};
use crate::personalize::index::Index;
use crate::personalize::memory::Memory;

/// Relevance is this much topic, and the rest plain cosine.
const TOPIC_WEIGHT: f32 = 0.5;
/// The least relevance for a message that asks on the user's own behalf, and for any other.
const LEAST_IF_PERSONAL: f32 = 0.27;
const LEAST_OTHERWISE: f32 = 0.45;
/// A message this close to one of a topic's questions is personal even without an “I”.
const TYPICAL_QUESTION: f32 = 0.55;
/// After the best, another fact must be too close to it to call, or be within the margin and
/// relevant by the stricter bound.
const TIE: f32 = 0.03;
const MARGIN: f32 = 0.08;
const MOST_FACTS: usize = 3;
/// Memories are many and unchecked, so they need more relevance than facts do.
const MEMORY_HANDICAP: f32 = 0.07;
const MOST_MEMORIES: usize = 2;
const SHORTLIST: usize = 24;

const PERSONAL: List = List(
    "i, my, mine, myself, we, us, our, for me, to me, near me, show me, teach me, give me an idea, give me a tip, recommend, recommendation, recommendations, suggest, suggestions, \
     idea, ideas, tips, advice, nearby, here, tonight, weekend, worth, a good, any good, the best, would be",
);
const FOLLOW_UP_OPENINGS: List = List(
    "and, but, also, then, what about, how about, why, why not, another, something, anything, what else, more, any other, any more, ok and, not",
);
const BACK_REFERENCES: List = List("it, that, those, them, else, another, instead, more, other, one, ones");
const ABOUT_THE_PAST: List =
    List("earlier, before, last time, yesterday, remember, remind me, did i, did we, i asked, we talked, we discussed");

/// A message, ready to be compared.
pub struct Query<'a> {
    index: &'a Index,
    words: Words,
    vector: Vector,
    topics: Affinities,
    least: f32,
    /// What the previous turn used, if this follows it up.
    carried: Vec<Id>,
}

/// Does ahead of time all that does not depend on the message.
pub async fn prepare(
    engine: &impl Engine,
    index: &Index,
    profile: &Profile,
    memories: &[Memory],
) -> Result<(), EngineError> {
    let facts = profile.active_facts();
    if facts.is_empty() && memories.is_empty() {
        return Ok(());
    }
    let edited = memories.iter().filter(|memory| memory.vector.is_none()).map(|memory| &memory.text);
    index.embed(engine, TOPICS.texts().chain(facts.iter().map(|fact| &fact.text)).chain(edited)).await?;
    for memory in memories.iter().filter(|memory| memory.kind == Kind::Lasting) {
        memory.vector.iter().for_each(|vector| drop(index.affinities(&memory.text, vector)));
    }
    Ok(())
}

impl<'a> Query<'a> {
    /// `previous` is the message before this one, with what its reply used. Call [`prepare`] first.
    pub async fn new(
        engine: &impl Engine,
        index: &'a Index,
        message: &str,
        previous: Option<(&str, &[Use])>,
    ) -> Result<Self, EngineError> {
        let words = Words::new(message);
        let length = words.iter().count();
        let leans_back =
            length <= 8 && words.start_with(FOLLOW_UP_OPENINGS) && (length <= 3 || !words.start_with(List("why")))
                || length <= 7 && words.mention(BACK_REFERENCES);
        let previous = previous.filter(|_| leans_back);
        let text = previous.map_or_else(|| message.into(), |(previous, _)| format!("{previous} {message}"));
        let vector = index.vector(engine, &text).await?;
        let topics = TOPICS.affinities(Side::Questions, &vector, |text| index.known(text));
        let is_personal = Words::new(&text).mention(PERSONAL) || topics.strongest() >= TYPICAL_QUESTION;
        let is_chosen = |used: &&Use| !matches!(used.reason, Reason::Pinned | Reason::WholeProfile);
        Ok(Self {
            index,
            words,
            topics,
            vector,
            least: if is_personal { LEAST_IF_PERSONAL } else { LEAST_OTHERWISE },
            carried: previous
                .into_iter()
                .flat_map(|(_, uses)| uses)
                .filter(is_chosen)
                .map(|used| used.id.clone())
                .collect(),
        })
    }

    fn relevance(&self, text: &str, vector: &Vector) -> (f32, Option<&'static str>) {
        let (cosine, (topic, bridge)) =
            (self.vector.cosine(vector), TOPICS.bridge(&self.index.affinities(text, vector), &self.topics));
        ((1.0 - TOPIC_WEIGHT) * cosine + TOPIC_WEIGHT * bridge, (bridge > cosine).then_some(topic))
    }

    /// In the order for the prompt: the most relevant comes last, next to the message.
    pub fn facts(&self, facts: &[Fact]) -> Vec<Use> {
        let scored = |fact: &Fact| Some((fact.id.clone(), self.relevance(&fact.text, &self.index.known(&fact.text)?)));
        let mut ranked: Vec<_> = facts.iter().filter_map(scored).collect();
        ranked.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        let best = ranked.first().map_or(0.0, |(_, (relevance, _))| *relevance);
        let least = self.least.max((best - TIE).min((best - MARGIN).max(LEAST_OTHERWISE)));
        let chosen = ranked.into_iter().take(MOST_FACTS).filter(|(_, (relevance, _))| *relevance >= least);
        let relevant: Vec<_> = chosen
            .rev()
            .map(|(id, (relevance, topic))| Use {
                id,
                reason: Reason::Relevant { relevance, topic: topic.map(String::from) },
            })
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

    /// Ranked as Generative Agents does, by a sum of relevance, recency and importance. Only
    /// relevance can rule a memory out, so fading never loses one.
    ///
    /// `in_window` are the turns that the prompt has anyway, and `chosen` the facts that it has.
    pub fn memories(
        &self,
        memories: &[Memory],
        profile: &Profile,
        chosen: &[Use],
        in_window: &HashSet<&Id>,
        now: Time,
    ) -> Vec<Use> {
        let best_fact = chosen
            .iter()
            .map(|used| if let Reason::Relevant { relevance, .. } = used.reason { relevance } else { 0.0 })
            .fold(0.0, f32::max);
        let (least, looks_back) =
            ((self.least + MEMORY_HANDICAP).max(best_fact - MARGIN), self.words.mention(ABOUT_THE_PAST));
        let available = memories
            .iter()
            .filter(|memory| !memory.is_off && !memory.turns.iter().any(|turn| in_window.contains(turn)));
        let (pinned, others): (Vec<_>, Vec<_>) = available.partition(|memory| memory.is_pinned);

        let scored = |memory: &&'_ Memory| {
            let vector = memory.vector.clone().or_else(|| self.index.known(&memory.text))?;
            let relevance = match memory.kind {
                Kind::Lasting => self.relevance(&memory.text, &vector).0,
                Kind::Request if !looks_back => return None,
                _ => Some(self.vector.cosine(&vector)).filter(|&cosine| cosine >= LEAST_OTHERWISE)?,
            };
            (relevance >= least || self.carried.contains(&memory.id))
                .then(|| (relevance, memory.retention(now), vector))
        };
        let mut ranked: Vec<_> = others.iter().filter_map(|memory| Some((*memory, scored(memory)?))).collect();
        let rank = |(memory, (relevance, retention, _)): &(&Memory, (f32, f32, _))| {
            3.0 * relevance + 0.5 * retention + 0.5 * memory.importance()
        };
        ranked.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
        ranked.truncate(SHORTLIST);

        // A memory gives way to a fact on the same matter, even one that is switched off, and to a later memory.
        let gives_way = |memory: &Memory, vector: &Vector| {
            let later = ranked
                .iter()
                .filter(|(other, _)| other.said > memory.said)
                .map(|(other, (_, _, vector))| (other.text.as_str(), Some(vector.clone())));
            let rivals =
                profile.facts.iter().map(|fact| (fact.text.as_str(), self.index.known(&fact.text))).chain(later);
            let rivals = rivals
                .map(|(text, other)| (text, other.map_or(1.0, |other| other.cosine(vector))))
                .filter(|&(_, similarity)| similarity >= 0.3);
            let claims: Vec<_> =
                self.index.reading(&memory.text).statements.iter().map(|statement| Claim::new(statement)).collect();
            Words::new(&memory.text) == self.words || { rivals }.any(|(text, similarity)| {
                claims
                    .iter()
                    .any(|old| Claim::new(text).relation(old, &Words::new(text), similarity) != Relation::Unrelated)
            })
        };
        let recalled =
            ranked.iter().filter(|(memory, (_, _, vector))| !gives_way(memory, vector)).take(MOST_MEMORIES).map(
                |&(memory, (relevance, retention, _))| Use {
                    id: memory.id.clone(),
                    reason: Reason::Recalled { relevance, retention, importance: memory.importance() },
                },
            );
        let recalled: Vec<_> = recalled.collect();
        pinned
            .iter()
            .map(|memory| Use { id: memory.id.clone(), reason: Reason::Pinned })
            .chain(recalled.into_iter().rev())
            .collect()
    }
}

/// Memories, then facts. A weak fact gives way to a memory that is clearly more relevant.
pub(crate) fn combine(recalled: Vec<Use>, mut facts: Vec<Use>) -> Vec<Use> {
    let relevance = |used: &Use| if let Reason::Recalled { relevance, .. } = used.reason { relevance } else { 0.0 };
    let least = (recalled.iter().map(relevance).fold(0.0, f32::max) - MARGIN).min(LEAST_OTHERWISE);
    facts.retain(|used| !matches!(used.reason, Reason::Relevant { relevance, .. } if relevance < least));
    [recalled, facts].concat()
}
