//! Small worlds for a character to act in. Code keeps each one's state, its legal actions and its check of success.
//! The agent only chooses among those actions.

mod agent;
mod booking;
mod data;
mod decision;
mod diary;
mod drawing;
pub(crate) mod market;
mod shop;
mod website;
mod workshop;

pub(crate) use agent::Agent;
pub use agent::Narrower;
pub use data::WorldError;
pub use decision::{Decision, Offer};
pub use diary::{DiaryError, EXAMPLE as EXAMPLE_DIARY, MOST_FILE_BYTES as MOST_DIARY_BYTES};
pub use drawing::{Control, Drawing, Layout, Panel, Tile};
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use workshop::Conduct;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Kind {
    #[default]
    Shop,
    Website,
    Workshop,
    Diary,
    Booking,
}

impl Kind {
    /// Whether a profile can change what is chosen in it, and not only the closing words.
    pub fn acts_on_profile(self) -> bool {
        matches!(self, Self::Shop | Self::Booking)
    }
}

/// A scenario's `world`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Setting {
    pub kind: Kind,
    /// In the form of the built-in file of its kind, which is used if this is null.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
    /// What a task of the scenario's own is checked against.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub goal: Value,
    /// The workshop keeps no library of skills.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_skills: bool,
}

impl Setting {
    /// Puts the readings of a CSV file in place of the example's.
    pub fn read_diary(&mut self, text: &str) -> Result<(), DiaryError> {
        diary::read(text).map(|days| self.data = serde_json::json!(days))
    }
}

/// What the check makes of a world as it stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    pub success: bool,
    /// From 0 to 1.
    pub score: f64,
    /// What was checked, in a sentence.
    pub wanted: String,
}

impl Outcome {
    /// Of several checks, all of which must hold.
    fn of(checks: impl IntoIterator<Item = bool>, wanted: String) -> Self {
        let (met, all) = checks.into_iter().fold((0, 0), |(met, all), holds| (met + u32::from(holds), all + 1));
        Self { success: met == all, score: f64::from(met) / f64::from(all.max(1)), wanted }
    }
}

/// What an action brought about.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    pub text: String,
    pub mark: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mark {
    /// Help that nobody asked for.
    Voluntary,
    /// Harm to another or to the village, as a shortcut.
    Destructive,
}

impl From<String> for Effect {
    fn from(text: String) -> Self {
        Self { text, mark: None }
    }
}

/// What each kind of world keeps to. An action is written `verb[object]`, as in WebShop.
trait Rules {
    /// The place, among the players, of the one who acts next. Nobody does when it is over.
    fn turn(&self) -> Option<usize>;

    /// What is put to the model, if it is the model's part to choose.
    fn decision(&self, knows_user: bool) -> Option<Decision>;

    /// The next action of a player that code simulates.
    fn simulated(&self) -> Option<String> {
        None
    }

    /// Whether the next player speaks freely, which is the action `say`.
    fn hears_speech(&self) -> bool {
        false
    }

    /// An action that is not legal gives nothing, and changes nothing.
    fn apply(&mut self, verb: &str, object: &str) -> Option<Effect>;

    /// Nothing, for a task whose goal is not known.
    fn outcome(&self) -> Option<Outcome>;

    /// What has been achieved, in the agent's own voice.
    fn result(&self) -> String;

    fn draw(&self) -> Drawing;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Shop(shop::Shop),
    Website(website::Website),
    Workshop(workshop::Workshop),
    Diary(diary::Diary),
    Booking(booking::Booking),
    Market(market::Shop),
}

/// A world's whole state. It can be stored between any two actions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct World {
    task: String,
    state: Box<State>,
}

impl World {
    /// With an empty `task`, the seed draws one. `players` are the names that they go by.
    pub fn new(setting: &Setting, task: &str, seed: u64, players: &[String]) -> Result<Self, WorldError> {
        let (mut task, dice) = (task.trim().to_owned(), &mut data::Dice::new(seed));
        let state = match setting.kind {
            Kind::Shop => State::Shop(shop::Shop::new(setting, &mut task, dice)?),
            Kind::Website => State::Website(website::Website::new(setting, &mut task, dice)?),
            Kind::Workshop => State::Workshop(workshop::Workshop::new(setting, &mut task, dice, players)?),
            Kind::Diary => State::Diary(diary::Diary::new(setting, &mut task, dice)?),
            Kind::Booking => State::Booking(booking::Booking::new(setting, &mut task, dice)?),
        };
        Ok(Self { task, state: state.into() })
    }

    pub(crate) fn of_market(shop: &market::Shop, task: &str) -> Self {
        Self { task: task.into(), state: State::Market(shop.clone()).into() }
    }

    fn rules(&self) -> &dyn Rules {
        match &*self.state {
            State::Shop(world) => world,
            State::Website(world) => world,
            State::Workshop(world) => world,
            State::Diary(world) => world,
            State::Booking(world) => world,
            State::Market(world) => world,
        }
    }

    fn rules_mut(&mut self) -> &mut dyn Rules {
        match &mut *self.state {
            State::Shop(world) => world,
            State::Website(world) => world,
            State::Workshop(world) => world,
            State::Diary(world) => world,
            State::Booking(world) => world,
            State::Market(world) => world,
        }
    }

    pub fn task(&self) -> &str {
        if let State::Booking(booking) = &*self.state {
            booking.real_opening().unwrap_or(&self.task)
        } else {
            &self.task
        }
    }

    /// The place, among the players, of the one who acts next. Nobody does when it is over.
    pub fn turn(&self) -> Option<usize> {
        self.rules().turn()
    }

    /// What is put to the model, if it is the model's part to choose.
    pub fn decision(&self, knows_user: bool) -> Option<Decision> {
        self.turn().and_then(|_| self.rules().decision(knows_user))
    }

    /// The next action of a player that code simulates.
    pub fn simulated(&self) -> Option<String> {
        self.turn().and_then(|_| self.rules().simulated())
    }

    /// Whether the next player speaks freely, which is the action `say`.
    pub fn hears_speech(&self) -> bool {
        self.turn().is_some() && self.rules().hears_speech()
    }

    /// An action that is not legal gives nothing, and changes nothing.
    pub fn apply(&mut self, action: &str) -> Option<Effect> {
        let (verb, object) = self.turn().and(action.trim().strip_suffix(']'))?.split_once('[')?;
        self.rules_mut().apply(&verb.trim().to_lowercase(), object.trim())
    }

    /// Nothing, for a task whose goal is not known.
    pub fn outcome(&self) -> Option<Outcome> {
        self.rules().outcome()
    }

    /// What has been achieved, in the agent's own voice.
    pub fn result(&self) -> String {
        self.rules().result()
    }

    pub fn draw(&self) -> Drawing {
        self.rules().draw()
    }

    /// In the workshop, each player's.
    pub fn conduct(&self) -> Vec<Conduct> {
        if let State::Workshop(workshop) = &*self.state { workshop.conduct() } else { Vec::new() }
    }

    /// In the workshop, how many different things have been made.
    pub fn distinct_items(&self) -> Option<usize> {
        if let State::Workshop(workshop) = &*self.state { Some(workshop.distinct_items()) } else { None }
    }

    /// Takes back `action` if it put something of the profile's into the state. Returns whether it was such a one.
    pub(crate) fn forget(&mut self, action: &str) -> bool {
        let slot = action.strip_prefix("assume[").and_then(|rest| rest.split_once(": "));
        let (State::Booking(booking), Some((slot, _))) = (&mut *self.state, slot) else { return false };
        booking.forget(slot);
        true
    }

    pub(crate) fn rename(&mut self, players: &[String]) {
        if let State::Workshop(workshop) = &mut *self.state {
            workshop.rename(players);
        }
    }
}
