//! The desk's slots, and its database of venues.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::worlds::data::{Data, require, require_names};

/// The value of a slot that the guest does not mind about.
pub const ANY: &str = "any";

/// By slot.
pub type Values = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Directory {
    /// How a simulated guest begins.
    pub greeting: String,
    pub slots: Vec<Slot>,
    pub venues: Vec<Venue>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slot {
    pub name: String,
    pub question: String,
    pub values: Vec<String>,
    /// A simulated guest's, with `{}` for the value. The first is the plainest.
    pub answers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Venue {
    pub name: String,
    #[serde(default)]
    pub icon: String,
    /// Every venue has the same slots. The others belong to the booking.
    pub values: Values,
}

impl Venue {
    pub fn meets(&self, wanted: &Values) -> bool {
        self.values.iter().all(|(slot, own)| wanted.get(slot).is_none_or(|value| value == ANY || value == own))
    }
}

impl Directory {
    pub fn slot(&self, name: &str) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.name.eq_ignore_ascii_case(name))
    }

    pub fn venue(&self, name: &str) -> Option<&Venue> {
        self.venues.iter().find(|venue| venue.name.eq_ignore_ascii_case(name))
    }

    pub fn is_of_venue(&self, slot: &Slot) -> bool {
        self.venues[0].values.contains_key(&slot.name)
    }

    pub fn legal_values<'a>(&self, slot: &'a Slot) -> impl Iterator<Item = &'a str> + use<'a> {
        slot.values.iter().map(String::as_str).chain(self.is_of_venue(slot).then_some(ANY))
    }

    /// In the order of the slots.
    pub fn listed(&self, values: &Values) -> String {
        let pair = |slot: &Slot| Some(format!("{}: {}", slot.name, values.get(&slot.name)?));
        self.slots.iter().filter_map(pair).collect::<Vec<_>>().join(", ")
    }
}

impl Data for Directory {
    fn built_in() -> &'static Self {
        static DIRECTORY: LazyLock<Directory> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../../../../public/data/worlds/booking.json")).expect("it is valid")
        });
        &DIRECTORY
    }

    fn check(&self) -> Result<(), String> {
        require_names(self.slots.iter().map(|slot| &slot.name), 8, "slots")?;
        require_names(self.venues.iter().map(|venue| &venue.name), 500, "venues")?;
        require_names([&self.greeting], 1, "greetings")?;
        for Slot { name, question, values, answers } in &self.slots {
            require_names(values, 15, &format!("values of “{name}”"))?;
            require_names(answers, 10, &format!("answers for “{name}”"))?;
            require_names([question], 1, "questions")?;
        }
        let is_known = |(name, value): (&String, &String)| {
            self.slots.iter().any(|slot| slot.name == *name && slot.values.contains(value))
        };
        self.venues.iter().try_for_each(|Venue { name, values, .. }| {
            let is_right = values.keys().eq(self.venues[0].values.keys()) && values.iter().all(is_known);
            require(is_right, format!("“{name}” needs the same slots as the first venue, each with one of its values"))
        })
    }
}
