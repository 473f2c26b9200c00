//! Suggests facts from what the user says: add one, update one, or do nothing, as mem0 decides.

use twofold_interface::{Engine, EngineError};

use crate::domain::gist::Kind;
use crate::domain::profile::{Fact, Origin, Profile, Suggestion};
use crate::language::relation::{Claim, Relation};
use crate::language::words::Words;
use crate::personalize::index::Index;
use crate::personalize::memory::Memory;

/// What has been said this many times, in much the same words, is proposed as a fact (MaLP).
const RECURRING_TIMES: usize = 3;
const RECURRING_SIMILARITY: f32 = 0.75;
/// An old fact less similar than this to a new one is not looked at.
const LEAST_SIMILARITY: f32 = 0.15;

/// `origin` is given to the suggested facts, and `memories` are the profile's earlier messages.
pub async fn suggest(
    engine: &impl Engine,
    index: &Index,
    profile: &Profile,
    memories: &[Memory],
    message: &str,
    origin: Origin,
) -> Result<Vec<Suggestion>, EngineError> {
    let reading = index.reading(message);
    let mut candidates: Vec<_> = reading.facts.iter().map(|text| (text.clone(), None)).collect();
    if let Some((text, Kind::Personal)) = Memory::text_of(message, &reading) {
        let vector = index.vector(engine, &text).await?;
        let is_alike = |memory: &&Memory| {
            memory.kind == Kind::Personal
                && memory.vector.as_ref().is_some_and(|other| other.cosine(&vector) >= RECURRING_SIMILARITY)
        };
        let times = 1 + memories.iter().filter(is_alike).map(|memory| memory.turns.len()).sum::<usize>();
        // Asking again at every later time would nag.
        candidates.extend((times == RECURRING_TIMES).then_some((text, Some(times))));
    }
    if candidates.is_empty() {
        return Ok(Vec::new());
    }

    let known: Vec<_> = profile.facts.iter().cloned().chain(profile.name_fact()).collect();
    index.embed(engine, known.iter().map(|fact| &fact.text).chain(candidates.iter().map(|(text, _)| text))).await?;
    let (said, mut suggestions) = (Words::new(message), Vec::<Suggestion>::new());
    for (text, times) in candidates {
        let Ok(fact) = Fact::new(&text) else { continue };
        let claim = Claim::new(&text);
        let mut related: Vec<_> = known
            .iter()
            .map(|old| (old, index.cosine(&text, &old.text)))
            .filter(|&(_, similarity)| similarity >= LEAST_SIMILARITY)
            .collect();
        related.sort_by(|a, b| b.1.total_cmp(&a.1));
        let relations: Vec<_> = related
            .into_iter()
            .map(|(old, similarity)| (old, claim.relation(&Claim::new(&old.text), &said, similarity)))
            .collect();
        let first = |wanted| relations.iter().find(|&&(_, relation)| relation == wanted).map(|(old, _)| old.id.clone());
        if first(Relation::Repeats).is_none() && suggestions.iter().all(|other| other.fact.text != fact.text) {
            let replaces = first(Relation::Replaces).filter(|old| {
                profile.fact(old).is_some() && suggestions.iter().all(|other| other.replaces.as_ref() != Some(old))
            });
            suggestions.push(Suggestion { fact: Fact { origin: origin.clone(), ..fact }, replaces, times });
        }
    }
    Ok(suggestions)
}
