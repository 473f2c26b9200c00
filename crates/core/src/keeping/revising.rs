//! Gives up a fact or a memory in every record that has a part of it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{Keeper, Records};
use crate::base::Id;
use crate::domain::character::Character;
use crate::domain::conversation::Aside;
use crate::domain::conversation::{Conversation, Turn};
use crate::domain::gist::Kind;
use crate::domain::profile::{Fact, Profile, Traces};
use crate::lab::Experiment;
use crate::lab::workbench::Sheet;
use crate::personalize::forgetting::Revision;
use crate::personalize::index::Index;
use crate::personalize::memory::Memory;
use crate::personalize::rewording::Rewording;
use crate::stage::Run;

/// A statement this like a fact says the same in other words, unless it is liker still to another.
const LEAST_LIKENESS: f32 = 0.6;

/// What the search for a fact's traces can go by, besides its words.
#[derive(Clone, Copy, Default)]
pub struct Search<'a> {
    pub index: Option<&'a Index>,
    /// The messages that, by the user's word, are about something else.
    pub spared: Option<&'a BTreeSet<Id>>,
}

impl Search<'_> {
    fn means_the_same(self, turn: &Turn, fact: &Fact, profile: &Profile) -> Option<bool> {
        let (index, gist) =
            (self.index?, turn.gist.as_ref().filter(|gist| matches!(gist.kind, Kind::Lasting | Kind::Personal))?);
        let vector = index.current(&gist.text, Some(&gist.vector))?;
        let likeness = |fact: &Fact| index.known(&fact.text).map_or(0.0, |own| own.cosine(&vector));
        let own = likeness(fact);
        (own >= LEAST_LIKENESS && profile.facts.iter().all(|other| likeness(other) <= own)).then_some(true)
    }
}

impl<R: Records> Keeper<R> {
    /// Removes a fact, adds one, or both, and silences all traces of the old one.
    pub fn revise(&mut self, profile: &Profile, old: Option<&Id>, new: Option<Fact>, search: Search) -> Revision {
        // Likeness is a guess, so it counts only where the user is then shown what it found.
        let deleted = old.and_then(|id| profile.fact(id)).filter(|_| new.is_none());
        let verdict = |turn: &Turn| match search.spared {
            Some(spared) if spared.contains(turn.origin()) => Some(false),
            _ => search.means_the_same(turn, deleted?, profile),
        };
        let revision = self.records.look(|all: &[Conversation]| profile.revision_with(all, old, new, &verdict));
        let made = revision.clone();
        self.change(profile, move |profile: &mut Profile| profile.revise(&made));
        if let Some(old) = &revision.old {
            self.silence_seats(
                &profile.id,
                Some(old).filter(|old| revision.new.as_ref().is_none_or(|new| new.id != old.id)),
                &revision.traces,
            );
            self.reword(&profile.id, Rc::new(Rewording::new(profile, old, revision.new.as_ref())));
        }
        revision
    }

    /// A seat's replies are not traced one by one. All go of a seat that was given `old`, that plays the profile, or that
    /// has seen a message in `traces`.
    fn silence_seats(&mut self, profile: &Id, old: Option<&Fact>, traces: &Traces) {
        let (profile, stated) = (profile.clone(), Traces { turns: traces.turns.clone(), ..Traces::default() });
        // Under another profile, an invented one's facts go by their texts.
        let ids: Vec<_> = old.iter().flat_map(|old| [old.id.clone(), Id::of(&old.text)]).collect();
        let has_seats = |own: &Conversation| own.turns.iter().any(|turn| !turn.asides.is_empty());
        self.change_where(has_seats, move |own: &mut Conversation| {
            let twins = own
                .openings
                .iter()
                .filter(|(_, opening)| opening.is_individualized() && own.profile == profile && !ids.is_empty());
            let (is_stated, twins): (_, Vec<_>) = (stated.touch(own), twins.map(|(id, _)| id.clone()).collect());
            own.drop_asides(|Aside { seat, reply }| {
                is_stated
                    || twins.contains(&reply.opening)
                    || seat.profile == profile && reply.uses.iter().any(|used| ids.contains(&used.id))
            });
        });
    }

    fn reword(&mut self, profile: &Id, rewording: Rc<Rewording>) {
        let [character, conversation, run, experiment] = [(); 4].map(|()| Rc::clone(&rewording));
        self.change_where(|own: &Character| own.is_made_from(profile), move |own| character.character(own));
        self.change_where(
            |own: &Conversation| {
                own.profile == *profile && own.openings.values().any(|opening| opening.is_individualized())
            },
            move |own| own.openings.values_mut().for_each(|opening| conversation.opening(opening)),
        );
        self.change_where(|own: &Run| own.profile == *profile, move |own| own.reword(&run));
        self.change_where(|own: &Experiment| own.profile == *profile, move |own| own.reword(&experiment));
        let id = profile.clone();
        self.change_where(|own: &Sheet| own.draws_on(profile), move |own| own.forget(&id, Some(&rewording)));
    }

    /// What was suggested from its old words goes.
    pub fn edit_memory(&mut self, profile: &Profile, memory: &Memory, text: String) {
        let (id, messages) = (memory.id.clone(), memory.turns.iter().cloned().collect());
        self.change(profile, move |profile: &mut Profile| {
            profile.amendments.entry(id.clone()).or_default().text = Some(text.clone());
            profile.dismiss_all_from(&messages);
        });
    }

    pub fn delete_memory(&mut self, profile: &Profile, memory: &Memory) -> Traces {
        let traces = self.records.look(|all: &[Conversation]| Traces::of_memory(all, &profile.id, memory));
        let withdrawn = traces.clone();
        self.change(profile, move |profile: &mut Profile| profile.withdraw(&withdrawn));
        self.silence_seats(&profile.id, None, &traces);
        traces
    }

    pub fn erase(&mut self, profile: &Id, traces: &Traces) {
        let erased = Rc::new(traces.clone());
        self.change_where(
            |own: &Conversation| own.profile == *profile && traces.touch(own),
            move |own| erased.erase(own),
        );
    }
}
