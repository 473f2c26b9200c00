//! One engine for every scenario. Code owns routing, state and stop rules; the model only speaks,
//! or chooses among fixed options by likelihood.

mod acting;
pub mod choices;
mod choosing;
mod derailment;
mod figures;
mod lanes;
mod playing;
mod protocol;
mod rehearsal;
mod routing;
mod scenario;
mod sharing;
mod trading;
mod validation;

use std::collections::{BTreeMap, BTreeSet};

pub use acting::{Backstage, Cue};
pub use derailment::Derailment;
pub use playing::Account;
pub use scenario::{Action, BUILT_IN, Part, SavedScenario, Scenario, Step};
use serde::{Deserialize, Serialize};
pub use sharing::{SharedScenario, recast};
use twofold_interface::Message;
pub use validation::ScenarioError;

use crate::base::Id;
use crate::base::Time;
use crate::base::record::Stored;
/// A role as a transcript names it.
pub use crate::base::text::capitalized as label;
use crate::domain::character::Character;
use crate::domain::opening::Opening;
use crate::domain::settings::Settings;
use crate::personalize::rewording::Rewording;
use crate::worlds::World;
pub use crate::worlds::market::Shop;

/// The role, and the kind, of what the user throws in from outside the cast.
const VISITOR: &str = "visitor";
/// The kind of the note that tells a role about the user.
const PROFILE_KIND: &str = "profile";
pub const MOST_TYPED_BYTES: usize = 2000;

/// A scenario as it is played. It can be stored between any two steps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: Id,
    /// It is deleted with this profile.
    pub profile: Id,
    /// The scenario's, under which it is listed.
    pub source: Id,
    /// The hash of the scenario's file when this was made from it. The first release left it empty.
    #[serde(default)]
    pub edition: Id,
    pub started: Time,
    pub model: String,
    pub settings: Settings,
    /// Its steps must stay as they are once the run has begun.
    pub scenario: Scenario,
    /// Each role's character, as it was when it was cast.
    pub cast: BTreeMap<String, Opening>,
    /// The roles that the user plays.
    pub taken: BTreeSet<String>,
    pub may_use_profile: bool,
    pub lines: Vec<Line>,
    pub ended: Option<Ending>,
    /// One plain assistant's answer to the same task.
    pub alone: Option<Line>,
    /// What the user has typed for the step that is waiting, by role.
    typed: BTreeMap<String, String>,
    /// The step that is next in each loop that is open, outermost first, and that loop's round.
    cursor: Vec<(usize, usize)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    world: Option<World>,
    /// By the place of the line.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    accounts: BTreeMap<usize, Account>,
    /// The plain lane and the profile's, if it runs side by side.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    beside: Vec<Run>,
    #[serde(skip)]
    protocol: protocol::Protocol,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub role: String,
    /// The character's name and face, if it has one.
    pub speaker: String,
    pub kind: String,
    pub text: String,
    pub source: Source,
    /// How many bytes at the start of `text` the scenario gave.
    pub given: usize,
    /// Everyone may see it, if this is empty.
    pub to: Vec<String>,
    /// The places of the lines that its speaker was shown.
    pub saw: Vec<usize>,
    pub prompt: Vec<Message>,
    /// What a loop's `until` is compared with.
    pub choice: String,
    /// Each option's probability.
    pub shares: Vec<(String, f64)>,
    pub plot: String,
    pub tokens: usize,
}

/// Whose words a line is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    Model,
    /// The model chose by likelihood, and code put that into words.
    Choice(Action),
    Rules,
    Visitor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Finished,
    Limit,
    Stopped,
    Derailed(Derailment),
}

impl Ending {
    /// Its name for scripts, and its reason for people.
    pub fn describe(self) -> (&'static str, &'static str) {
        match self {
            Self::Finished => ("finished", "The scenario ran to its end."),
            Self::Limit => ("limit", "The run reached the most messages that its stop rule allows."),
            Self::Stopped => ("stopped", "You stopped the run."),
            Self::Derailed(Derailment::Echo) => {
                ("echo", "The run was ended because the speakers kept echoing each other.")
            }
            Self::Derailed(Derailment::Thanks) => {
                ("thanks", "The run was ended because the speakers were only thanking each other.")
            }
            Self::Derailed(Derailment::Swap) => ("swap", "The run was ended because a speaker took on another's role."),
        }
    }
}

impl Run {
    /// `find` gives a character of the library by its id.
    pub fn new(
        scenario: Scenario,
        settings: Settings,
        find: &dyn Fn(&str) -> Option<Character>,
    ) -> Result<Self, ScenarioError> {
        validation::task(&scenario)?;
        let mut run = Self { id: Id::random(), settings, cursor: vec![(0, 0)], ..Self::default() };
        for (index, part) in scenario.cast.iter().enumerate() {
            let unknown = || {
                ScenarioError::at(
                    &format!("cast[{index}].character"),
                    format!("“{}” is not in the library", crate::base::text::shorten(&part.character, 40)),
                )
            };
            let character =
                (!part.character.is_empty()).then(|| find(&part.character).ok_or_else(unknown)).transpose()?;
            run.recast(&part.role, character.as_ref());
            run.taken.extend((!part.script.is_empty()).then(|| part.role.clone()));
        }
        run.scenario = scenario;
        run.set_up_world()?;
        run.settle();
        Ok(run)
    }

    pub fn recast(&mut self, role: &str, character: Option<&Character>) {
        self.cast.insert(role.into(), character.map(Opening::of_character).unwrap_or_default());
    }

    /// The character's face and name, or nothing.
    pub fn speaker(&self, role: &str) -> String {
        let speaker =
            self.cast.get(role).and_then(|opening| opening.speaker.as_ref()).filter(|_| !self.taken.contains(role));
        speaker
            .map(|speaker| {
                format!("{} {}", crate::domain::character::face(&speaker.avatar, &speaker.name), speaker.name)
            })
            .unwrap_or_default()
    }

    /// Every role sees it at its next turn.
    pub fn interject(&mut self, text: &str) {
        self.lines.push(Line {
            role: VISITOR.into(),
            kind: VISITOR.into(),
            text: typed(text),
            source: Source::Visitor,
            ..Line::default()
        });
    }

    /// The user's line for a role that they have taken over. In a world it is an action, and is played at once.
    pub fn answer(&mut self, role: &str, text: &str) {
        self.typed.insert(role.into(), typed(text));
        self.catch_up();
    }

    /// The next of a role's stand-in lines, or the last when they have run out.
    pub fn stand_in(&self, role: &str) -> Option<&str> {
        let script = &self.scenario.cast.iter().find(|part| part.role == role)?.script;
        script.get(self.lines.iter().filter(|line| line.role == role).count()).or(script.last()).map(String::as_str)
    }

    /// How many tokens the model has written. A choice counts as one.
    pub fn tokens(&self) -> usize {
        self.lines.iter().map(|line| line.tokens).sum()
    }

    /// What the cast came to: the choices of a closing step, or else the last words. A vote in a loop only steers.
    pub fn outcome(&self) -> Vec<&Line> {
        let closes = |line: &&Line| {
            self.scenario
                .steps
                .last()
                .is_some_and(|step| line.source == Source::Choice(step.action) && line.kind == step.kind)
        };
        let lines = || self.lines.iter().rev().filter(|line| matches!(line.source, Source::Model | Source::Choice(_)));
        let mut outcome: Vec<_> = lines().take_while(closes).collect();
        if outcome.is_empty() {
            outcome.extend(lines().find(|line| line.source == Source::Model));
        }
        outcome.reverse();
        outcome
    }

    pub(crate) fn reword(&mut self, rewording: &Rewording) {
        self.beside.iter_mut().for_each(|lane| lane.reword(rewording));
        if self.holds_profile() {
            self.cast.values_mut().for_each(|opening| rewording.opening(opening));
            let is_struck = |line: &Line| line.kind == PROFILE_KIND && rewording.is_in(&line.text);
            let notes: Vec<_> = (0..self.lines.len()).filter(|&place| is_struck(&self.lines[place])).collect();
            notes.into_iter().for_each(|place| self.forget_assumptions(place));
            for line in &mut self.lines {
                line.prompt.iter_mut().for_each(|message| rewording.strike(&mut message.content));
                rewording.strike(&mut line.text);
                line.given = line.text.floor_char_boundary(line.given);
            }
        }
    }

    pub fn holds_profile(&self) -> bool {
        self.may_use_profile
            || self.beside.iter().any(Self::holds_profile)
            || self.cast.values().flat_map(|opening| &opening.speaker).any(|speaker| speaker.is_individualized)
    }
}

fn typed(text: &str) -> String {
    text[..text.floor_char_boundary(MOST_TYPED_BYTES)].trim().into()
}

impl Stored for Run {
    const KIND: &'static str = "runs";

    fn id(&self) -> &Id {
        &self.id
    }

    fn is_kept(&self) -> bool {
        crate::domain::profile::is_kept(&self.profile)
    }
}
