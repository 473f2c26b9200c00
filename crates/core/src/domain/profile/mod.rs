//! What the model knows about you.

mod invented;
mod name;
mod role;
mod style;
mod traces;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub use invented::Invented;
pub use role::OwnRole;
pub use style::{Length, ReadingLevel, Style, Tone};
pub use traces::Traces;

use crate::base::Id;
use crate::base::Time;
use crate::base::record::Stored;
use crate::domain::seat::Seat;

pub const MOST_FACTS: usize = 1000;
pub const MOST_FACT_CHARACTERS: usize = 500;
/// Older suggestions give way. What they said is still a memory.
const MOST_SUGGESTIONS: usize = 50;
/// The profile that stores nothing.
pub const GUEST: &str = "guest";
/// What shows in a lesson or a presentation: a step's invented profile, or else the first example as it shipped.
pub const CLASS: &str = "class";
/// These profiles, and all that belongs to them, live in memory only.
pub const UNKEPT: [&str; 2] = [GUEST, CLASS];

pub fn is_kept(profile: &Id) -> bool {
    !UNKEPT.contains(&profile.as_str())
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    pub id: Id,
    pub name: String,
    /// One that ships with Twofold, and is marked as such wherever the name shows.
    pub is_example: bool,
    pub facts: Vec<Fact>,
    pub style: Style,
    pub suggestions: Vec<Suggestion>,
    pub saves_automatically: bool,
    pub recalls_memories: bool,
    /// By the memory's id.
    pub amendments: BTreeMap<Id, Amendment>,
    /// What no later prompt, recall or suggestion may draw on.
    pub withdrawn: Traces,
    /// The ids of the facts that were deleted or replaced, so that an older backup does not bring them back.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub removed: BTreeSet<Id>,
    /// From 2 on, tells it from another profile of its name. The model never sees it.
    #[serde(default)]
    pub number: usize,
    /// Its user has said that it describes nobody. Only then can it be shared; see [`Invented`].
    #[serde(default)]
    pub is_invented: bool,
    /// Whom its user can play in a story, and the one that they do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub roles: Vec<OwnRole>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Id>,
    /// The panes of its user's own making. They may name its own facts, so no other profile has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub seats: Vec<Seat>,
}

/// Editing replaces the fact, so that replies which used the old one can be told. Only its case and closing mark can change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub id: Id,
    pub text: String,
    pub origin: Origin,
    pub is_pinned: bool,
    pub is_off: bool,
    /// The user's own list of what it rules out, in place of the judge's. An empty one says that it is no limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules_out: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Typed,
    Example,
    Imported,
    Said { turn: Id, time: Time },
}

/// A fact that waits for the user's consent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    pub fact: Fact,
    /// The fact that it supersedes.
    pub replaces: Option<Id>,
    /// How often it has come up, if that is why it is suggested.
    pub times: Option<usize>,
}

/// The user's changes to a memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Amendment {
    pub text: Option<String>,
    pub is_pinned: bool,
    pub is_off: bool,
    /// It was part of a reflection that the user took up or turned down.
    #[serde(default)]
    pub is_reflected: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FactError {
    #[error("Write the fact first, such as “I have a dog.”")]
    Empty,
    #[error("A fact can have {MOST_FACT_CHARACTERS} characters, and this one has {0}.")]
    TooLong(usize),
    #[error("A profile can have {MOST_FACTS} facts.")]
    TooMany,
}

/// Why a profile does not take a fact.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AddError {
    #[error("The profile has “{0}” already.")]
    Twin(String),
    #[error(transparent)]
    Fact(#[from] FactError),
}

impl Fact {
    pub fn new(text: &str) -> Result<Self, FactError> {
        let text = crate::base::text::tidied(text);
        match text.chars().count() {
            0 => Err(FactError::Empty),
            count if count > MOST_FACT_CHARACTERS => Err(FactError::TooLong(count)),
            _ => Ok(Self {
                id: Id::random(),
                text,
                origin: Origin::Typed,
                is_pinned: false,
                is_off: false,
                rules_out: None,
            }),
        }
    }

    /// For [`Fact::rules_out`], from a list as people type it.
    pub fn terms(list: &str) -> Result<Vec<String>, FactError> {
        let terms = list.split([',', ';', '\n', '，', '、']).map(str::trim).filter(|term| !term.is_empty());
        match list.chars().count() {
            count if count > MOST_FACT_CHARACTERS => Err(FactError::TooLong(count)),
            _ => Ok(terms.map(String::from).collect()),
        }
    }

    /// Its wording, but for letter case and the closing mark.
    pub(crate) fn gist(&self) -> String {
        crate::base::text::folded(self.text.trim_end_matches(['.', '!', '。']))
    }

    pub(crate) fn is_twin_of(&self, other: &Self) -> bool {
        self.gist() == other.gist()
    }

    pub(crate) fn was_said_in(&self, message: &Id) -> bool {
        matches!(&self.origin, Origin::Said { turn, .. } if turn == message)
    }

    /// One whose id follows from its text, so that it is the same on every visit without being stored.
    fn fixed(text: String, origin: Origin) -> Self {
        Self { id: Id::of(&text), text, origin, is_pinned: false, is_off: false, rules_out: None }
    }
}

/// The examples, of which the first is chosen on a first visit, and then the guest.
pub static BUILT_IN: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct Example {
        id: Id,
        name: String,
        facts: Vec<String>,
        pinned: Vec<String>,
        style: Style,
    }
    let examples: Vec<Example> = serde_json::from_str(include_str!("../../../../../public/data/profiles.json"))
        .expect("the example profiles are valid");
    let example = |Example { id, name, facts, pinned, style }| {
        let fact = |is_pinned| move |text| Fact { is_pinned, ..Fact::fixed(text, Origin::Example) };
        let facts = pinned.into_iter().map(fact(true)).chain(facts.into_iter().map(fact(false))).collect();
        Profile { id, is_example: true, facts, style, ..Profile::new(&name) }
    };
    examples.into_iter().map(example).chain([Profile { id: GUEST.into(), ..Profile::new("") }]).collect()
});

impl Profile {
    pub fn new(name: &str) -> Self {
        Self {
            id: Id::random(),
            name: name.into(),
            is_example: false,
            facts: Vec::new(),
            style: Style::default(),
            suggestions: Vec::new(),
            saves_automatically: false,
            recalls_memories: true,
            amendments: BTreeMap::new(),
            withdrawn: Traces::default(),
            removed: BTreeSet::new(),
            number: 0,
            is_invented: false,
            roles: Vec::new(),
            role: None,
            seats: Vec::new(),
        }
    }

    pub fn built_in(id: &Id) -> Option<Self> {
        let class = || (id.as_str() == CLASS).then(|| Self { id: id.clone(), ..BUILT_IN[0].clone() });
        BUILT_IN.iter().find(|built_in| built_in.id == *id).cloned().or_else(class)
    }

    pub fn is_guest(&self) -> bool {
        self.id.as_str() == GUEST
    }

    pub fn playing(&self) -> Option<&OwnRole> {
        self.roles.iter().find(|own| self.role.as_ref() == Some(&own.id))
    }

    /// All that a prompt may be given.
    pub fn active_facts(&self) -> Vec<Fact> {
        self.facts.iter().filter(|fact| !fact.is_off).cloned().chain(self.name_fact()).collect()
    }

    pub fn fact(&self, id: &Id) -> Option<&Fact> {
        self.facts.iter().find(|fact| fact.id == *id)
    }

    /// The wording of a fact, the name or a waiting suggestion.
    pub fn wording(&self, id: &Id) -> Option<String> {
        let suggested = self.suggestions.iter().map(|suggestion| &suggestion.fact);
        let name = self.name_fact();
        self.facts.iter().chain(&name).chain(suggested).find(|fact| fact.id == *id).map(|fact| fact.text.clone())
    }

    pub fn add(&mut self, fact: Fact) -> Result<(), FactError> {
        if self.facts.len() >= MOST_FACTS {
            return Err(FactError::TooMany);
        }
        self.facts.extend(self.fact(&fact.id).is_none().then_some(fact));
        Ok(())
    }

    /// Whether there is room for `fact`, in the place of `old` if that is given.
    pub fn admit(&self, fact: &Fact, old: Option<&Id>) -> Result<(), AddError> {
        let others = || self.facts.iter().filter(|other| Some(&other.id) != old);
        match others().find(|other| other.is_twin_of(fact)) {
            Some(twin) => Err(AddError::Twin(twin.text.clone())),
            None if others().count() >= MOST_FACTS => Err(FactError::TooMany.into()),
            None => Ok(()),
        }
    }

    /// The newest word on a matter stands in for an older one that still waits.
    pub fn propose(&mut self, mut suggestion: Suggestion) {
        let is_replaced = |old: &Suggestion| suggestion.replaces.as_ref() == Some(&old.fact.id);
        if let Some(place) = self.suggestions.iter().position(is_replaced) {
            suggestion.replaces = self.suggestions.remove(place).replaces;
        }
        let is_outdated = |old: &Suggestion| {
            old.fact.is_twin_of(&suggestion.fact) || old.replaces.is_some() && old.replaces == suggestion.replaces
        };
        self.suggestions.retain(|old| !is_outdated(old));
        self.suggestions.push(suggestion);
        self.suggestions.drain(..self.suggestions.len().saturating_sub(MOST_SUGGESTIONS));
    }

    pub fn dismiss(&mut self, fact: &Id) {
        self.suggestions.retain(|suggestion| suggestion.fact.id != *fact);
    }
}

impl Stored for Profile {
    const KIND: &'static str = "profiles";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        is_kept(&self.id)
    }
}
