//! The only form in which a profile can go into a link or a lesson.

use super::{Fact, Origin, Profile, is_kept};
use crate::base::Id;

/// The name, style and facts of a person who does not exist. It has no memories and no suggestions.
#[derive(Clone, Debug, PartialEq)]
pub struct Invented(Profile);

impl Invented {
    /// Nothing, unless its user has marked it. An example goes as it shipped, since a visitor tells it real things.
    pub fn of(profile: &Profile) -> Option<Self> {
        let marked = || (profile.is_invented && is_kept(&profile.id)).then(|| Self::marking(profile));
        Self::example(&profile.id).or_else(marked)
    }

    pub fn example(id: &Id) -> Option<Self> {
        super::BUILT_IN.iter().find(|example| example.is_example && example.id == *id).cloned().map(Self)
    }

    /// Every id follows from the content, so a stored reply finds its facts again on the next visit.
    pub(crate) fn marking(profile: &Profile) -> Self {
        let mut seen = std::collections::HashSet::new();
        let fixed = |fact: &Fact| Fact {
            is_pinned: fact.is_pinned,
            rules_out: fact.rules_out.clone(),
            ..Fact::fixed(fact.text.clone(), Origin::Imported)
        };
        let facts = profile.facts.iter().filter(|fact| !fact.is_off && seen.insert(fact.gist())).map(fixed).collect();
        let (name, style) = (profile.name.trim(), profile.style);
        Self(Profile { id: Id::of(&(name, &facts, style)), facts, style, is_invented: true, ..Profile::new(name) })
    }

    pub fn profile(&self) -> &Profile {
        &self.0
    }

    /// All that goes, a line each.
    pub fn lines(&self) -> Vec<String> {
        let line = |fact: &Fact| match fact.rules_out.as_deref() {
            Some(terms @ [_, ..]) => format!("{} (It rules out {}.)", fact.text, terms.join(", ")),
            _ => fact.text.clone(),
        };
        self.0
            .facts
            .iter()
            .map(line)
            .chain(self.0.style.requests().map(|request| format!("Style: {request}")))
            .collect()
    }
}

impl Default for Invented {
    fn default() -> Self {
        Self(super::BUILT_IN[0].clone())
    }
}
