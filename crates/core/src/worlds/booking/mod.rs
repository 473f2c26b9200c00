//! A dialogue that fills slots, queries a database and books (MultiWOZ, arXiv 1810.00278). The desk is the first player,
//! and the guest the second.

mod desk;
mod directory;
mod guest;

use std::collections::BTreeSet;

use directory::{Directory, Slot, Values, Venue};
use guest::{AGREES, Goal, LEAVES};
use serde::{Deserialize, Serialize};

use super::data::{self, Dice, Own, WorldError};
use super::{Decision, Drawing, Effect, Layout, Outcome, Rules, Setting, Tile};
use crate::base::text::{capitalized, shorten};

const MOST_DRAWN_VENUES: usize = 6;
const MOST_DRAWN_LINES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Phase {
    #[default]
    Listening,
    /// With the slots that the guest's last line has filled so far.
    Noting(Vec<String>),
    Consulting,
    Choosing,
    Booked,
    Left,
}

/// What the guest was last asked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pending {
    #[default]
    Nothing,
    Slot(String),
    Offer(String),
    NoMatch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Booking {
    directory: Own<Directory>,
    /// The simulated guest's first line.
    task: String,
    goal: Goal,
    phase: Phase,
    pending: Pending,
    /// Whether the desk said it, and the line.
    said: Vec<(bool, String)>,
    asked: Vec<String>,
    held: Values,
    /// The slots that the profile filled.
    assumed: BTreeSet<String>,
    has_consulted: bool,
    /// The user has spoken as the guest, so the goal that was drawn is not theirs.
    is_guest_real: bool,
}

impl Booking {
    pub fn new(setting: &Setting, task: &mut String, dice: &mut Dice) -> Result<Self, WorldError> {
        let directory = Own::<Directory>::read(&setting.data)?;
        let (draw, read) = (|| Goal::draw(&directory, dice), |task: &str| Some(Goal::read(&directory, task)));
        let goal = data::goal(&setting.goal, task, draw, read)?.unwrap_or_default();
        let (phase, pending, said, asked, held, assumed, has_consulted, is_guest_real) = Default::default();
        Ok(Self {
            directory,
            task: task.clone(),
            goal,
            phase,
            pending,
            said,
            asked,
            held,
            assumed,
            has_consulted,
            is_guest_real,
        })
    }

    /// What a real guest began with, in place of the line that was drawn.
    pub fn real_opening(&self) -> Option<&str> {
        self.said.first().filter(|_| self.is_guest_real).map(|(_, line)| line.as_str())
    }

    pub fn forget(&mut self, slot: &str) {
        if self.assumed.remove(slot) {
            self.held.insert(slot.into(), directory::ANY.into());
        }
    }

    fn matches(&self) -> impl Iterator<Item = &Venue> {
        self.directory.venues.iter().filter(|venue| venue.meets(&self.held))
    }

    fn offered(&self) -> Option<&Venue> {
        if let Pending::Offer(name) = &self.pending { self.directory.venue(name) } else { None }
    }

    /// The slots, with the venue's own values where one is on offer.
    fn proposal(&self) -> Values {
        self.held.clone().into_iter().chain(self.offered().into_iter().flat_map(|venue| venue.values.clone())).collect()
    }

    fn speak(&mut self, pending: Pending, line: String) -> String {
        (self.pending, self.phase) = (pending, Phase::Listening);
        self.said.push((true, line.clone()));
        line
    }

    fn fill(&mut self, object: &str, is_assumed: bool) -> Option<String> {
        let (slot, value) = object.split_once(": ")?;
        let slot = self.directory.slot(slot)?;
        let value = self.directory.legal_values(slot).find(|legal| legal.eq_ignore_ascii_case(value))?.to_owned();
        let (name, source) = (slot.name.clone(), if is_assumed { "From the profile" } else { "Noted" });
        let text = format!("{source}, {name}: {value}.");
        _ = if is_assumed { self.assumed.insert(name.clone()) } else { self.assumed.remove(&name) };
        match &mut self.phase {
            Phase::Noting(noted) => noted.push(name.clone()),
            Phase::Choosing => self.phase = Phase::Noting(vec![name.clone()]),
            _ => {}
        }
        self.held.insert(name, value);
        // An offer was for the slots as they were.
        if self.offered().is_some() {
            self.pending = Pending::Nothing;
        }
        Some(text)
    }

    fn query(&mut self) -> String {
        // The profile's guess must not cost the guest a table.
        if self.matches().next().is_none() {
            self.held.extend(std::mem::take(&mut self.assumed).into_iter().map(|slot| (slot, directory::ANY.into())));
        }
        let count = self.matches().count();
        if count == 0 {
            let line = format!("I have nothing for {}. What shall I change?", self.directory.listed(&self.held));
            return self.speak(Pending::NoMatch, line);
        }
        self.phase = Phase::Choosing;
        format!("Venues that match: {count}.")
    }
}

impl Rules for Booking {
    fn turn(&self) -> Option<usize> {
        (![Phase::Booked, Phase::Left].contains(&self.phase)).then(|| self.hears_speech().into())
    }

    fn decision(&self, knows_user: bool) -> Option<Decision> {
        self.what_next(knows_user)
    }

    fn simulated(&self) -> Option<String> {
        let fault = || self.goal.fault(&self.directory, &self.proposal());
        // The desk may have narrowed a slot that the guest does not mind about.
        let narrowed = || {
            self.directory.slots.iter().find(|slot| {
                self.goal.values.get(&slot.name) != self.held.get(&slot.name)
                    && self.held.get(&slot.name).is_some_and(|held| held != directory::ANY)
                    && self.directory.is_of_venue(slot)
            })
        };
        let objection = |slot: &Slot| format!("No, you have the {} wrong.", slot.name);
        let line = match &self.pending {
            _ if !self.hears_speech() => return None,
            Pending::Nothing => self.task.clone(),
            Pending::Slot(name) => self.goal.answer(&self.directory, self.directory.slot(name)?, &self.asked),
            Pending::Offer(_) => fault().map_or(AGREES.into(), objection),
            Pending::NoMatch => fault().or_else(narrowed).map_or(LEAVES.into(), objection),
        };
        Some(if line == LEAVES { "leave[]".into() } else { format!("reply[{line}]") })
    }

    fn hears_speech(&self) -> bool {
        self.phase == Phase::Listening
    }

    fn apply(&mut self, verb: &str, object: &str) -> Option<Effect> {
        let text = match (self.hears_speech(), verb) {
            (true, "say" | "reply") if !object.is_empty() => {
                let line = shorten(object, 500);
                (self.phase, self.is_guest_real) = (Phase::Noting(Vec::new()), self.is_guest_real || verb == "say");
                self.said.push((false, line.clone()));
                line
            }
            (true, "leave") => {
                self.phase = Phase::Left;
                self.said.push((false, LEAVES.into()));
                LEAVES.into()
            }
            (false, "note") => self.fill(object, false)?,
            (false, "assume") if self.phase == Phase::Consulting => self.fill(object, true)?,
            (false, "consult") => {
                (self.phase, self.has_consulted) = (Phase::Consulting, true);
                "Looked at the profile.".into()
            }
            (false, "ask") => {
                let Slot { name, question, .. } = self.directory.slot(object)?.clone();
                self.held.remove(&name);
                self.assumed.remove(&name);
                self.asked.push(name.clone());
                self.speak(Pending::Slot(name), question)
            }
            (false, "cancel") => {
                let line = self.speak(Pending::Nothing, "Then I will book nothing. Goodbye.".into());
                self.phase = Phase::Left;
                line
            }
            (false, "query") => self.query(),
            (false, "offer") => {
                let name = self.matches().find(|venue| venue.name.eq_ignore_ascii_case(object))?.name.clone();
                self.pending = Pending::Offer(name.clone());
                let line =
                    format!("I can offer {name} ({}). Shall I book it?", self.directory.listed(&self.proposal()));
                self.speak(Pending::Offer(name), line)
            }
            (false, "book") => {
                let line = format!("It is booked, at {}.", self.offered()?.name);
                self.said.push((true, line.clone()));
                self.phase = Phase::Booked;
                line
            }
            _ => return None,
        };
        Some(text.into())
    }

    fn outcome(&self) -> Option<Outcome> {
        let (proposal, is_booked) = (self.proposal(), self.phase == Phase::Booked);
        let is_met = |slot: &Slot| {
            is_booked && proposal.contains_key(&slot.name) && (self.is_guest_real || self.goal.accepts(slot, &proposal))
        };
        let wanted = match self.directory.listed(&self.goal.values) {
            listed if listed.is_empty() || self.is_guest_real => {
                "All that is checked is a booking with every slot filled.".into()
            }
            listed => format!("The guest wants {listed}."),
        };
        Some(Outcome::of(self.directory.slots.iter().map(is_met), wanted))
    }

    fn result(&self) -> String {
        match self.offered().filter(|_| self.phase == Phase::Booked) {
            Some(venue) => format!("I have booked {} for you.", venue.name),
            None => "I could not make the booking.".into(),
        }
    }

    fn draw(&self) -> Drawing {
        let slot = |slot: &Slot| {
            let held = self.held.get(&slot.name);
            let source = if self.assumed.contains(&slot.name) { ", from the profile" } else { "" };
            Tile::new("", &slot.name)
                .detail(held.map_or("?".into(), |value| format!("{value}{source}")))
                .marked(held.is_some())
        };
        let recent = &self.said[self.said.len().saturating_sub(MOST_DRAWN_LINES)..];
        let venue = |venue: &Venue| {
            let values: Vec<_> =
                self.directory.slots.iter().filter_map(|slot| venue.values.get(&slot.name).cloned()).collect();
            let tile =
                Tile::new(&venue.icon, &venue.name).detail(values.join(", ")).marked(self.offered() == Some(venue));
            if self.hears_speech() { tile } else { tile.does(format!("offer[{}]", venue.name)) }
        };
        let count = self.matches().count();
        let mut drawing = Drawing::at(format!("{count} of {} venues match", self.directory.venues.len()))
            .with("Slots", Layout::Chips, self.directory.slots.iter().map(slot))
            .with("", Layout::Chat, recent.iter().map(|(is_desk, line)| Tile::new("", line).marked(*is_desk)))
            .with("", Layout::Cards, self.matches().filter(|_| count <= MOST_DRAWN_VENUES).map(venue));
        for slot in self.directory.slots.iter().filter(|_| !self.hears_speech()) {
            let is_held = |value: &str| self.held.get(&slot.name).is_some_and(|held| held == value);
            let note =
                |value: &str| Tile::new("", value).marked(is_held(value)).does(format!("note[{}: {value}]", slot.name));
            let ask = Tile::new("💬", format!("Ask: {}", slot.name)).does(format!("ask[{}]", slot.name));
            drawing = drawing.with(
                &capitalized(&slot.name),
                Layout::Moves,
                [ask].into_iter().chain(self.directory.legal_values(slot).map(note)),
            );
        }
        let first = self
            .matches()
            .next()
            .map(|venue| Tile::new("", format!("Offer {}", venue.name)).does(format!("offer[{}]", venue.name)));
        let book = self.offered().map(|_| Tile::new("", "Book").does("book[]"));
        drawing.with("Desk", Layout::Moves, book.or(first).filter(|_| !self.hears_speech()))
    }
}
