//! A guest that code simulates. It has a goal, answers what it is asked, and has little patience.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::directory::{ANY, Directory, Slot, Values};
use crate::base::text::words;
use crate::worlds::data::{Dice, says};

pub const AGREES: &str = "Yes, please.";
pub const LEAVES: &str = "Never mind. Goodbye.";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Goal {
    /// The guest takes any value for a slot that is not here.
    pub values: Values,
    /// What the guest says when asked for each slot.
    pub answers: BTreeMap<String, String>,
}

fn worded(answer: &str, value: &str) -> String {
    if value == ANY { "I don't mind.".into() } else { answer.replace("{}", value) }
}

impl Goal {
    /// With the guest's first line. Some venue meets it.
    pub fn draw(directory: &Directory, dice: &mut Dice) -> (String, Self) {
        let (venue, mut goal) = (dice.pick(&directory.venues), Self::default());
        for slot in &directory.slots {
            let value: &str = match venue.values.get(&slot.name) {
                Some(_) if dice.below(4) == 0 => ANY,
                Some(own) => own,
                None => dice.pick::<String>(&slot.values),
            };
            goal.answers.insert(slot.name.clone(), worded(dice.pick::<String>(&slot.answers), value));
            goal.values.insert(slot.name.clone(), value.into());
        }
        let wishes = goal.answers.iter().filter(|(slot, _)| goal.values[*slot] != ANY).map(|(_, wish)| wish.as_str());
        let wishes = dice.shuffled(wishes.collect()).into_iter().take(1 + dice.below(3));
        ([directory.greeting.as_str()].into_iter().chain(wishes).collect::<Vec<_>>().join(" "), goal)
    }

    /// Only what the task says in the directory's own words, and with one value for a slot.
    pub fn read(directory: &Directory, task: &str) -> Self {
        let said = words(task);
        let named = |slot: &Slot| {
            let mut values = slot.values.iter().filter(|value| says(&said, value));
            let value = values.next().filter(|_| values.next().is_none())?;
            Some((slot.name.clone(), value.clone()))
        };
        Self { values: directory.slots.iter().filter_map(named).collect(), ..Self::default() }
    }

    /// The first slot that `held` has wrong.
    pub fn fault<'a>(&self, directory: &'a Directory, held: &Values) -> Option<&'a Slot> {
        directory.slots.iter().find(|slot| !self.accepts(slot, held))
    }

    pub fn accepts(&self, slot: &Slot, held: &Values) -> bool {
        self.values.get(&slot.name).is_none_or(|value| value == ANY || held.get(&slot.name) == Some(value))
    }

    /// `asked` has every slot that the desk has asked for, this one last. The guest says one thing again, plainly, and
    /// leaves at the second.
    pub fn answer(&self, directory: &Directory, slot: &Slot, asked: &[String]) -> String {
        let repeats = (0..asked.len()).filter(|&place| asked[..place].contains(&asked[place])).count();
        let is_first = asked.iter().filter(|name| **name == slot.name).count() == 1;
        let usual = if directory.is_of_venue(slot) { ANY } else { &slot.values[0] };
        let plain = worded(&slot.answers[0], self.values.get(&slot.name).map_or(usual, String::as_str));
        match self.answers.get(&slot.name) {
            _ if repeats > 1 => LEAVES.into(),
            Some(own) if is_first => own.clone(),
            _ => plain,
        }
    }
}
