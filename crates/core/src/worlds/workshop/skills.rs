//! The library of skills (Voyager, arXiv 2305.16291). A skill is a small program: it calls the skills for whatever is
//! missing, and then does one piece of work.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::recipes::{Item, Recipes};

/// A skill that takes more pieces of work than this is given up.
const MOST_WORK: usize = 64;

/// How many there are of each item. None is zero.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory(pub BTreeMap<String, u32>);

impl Inventory {
    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn add(&mut self, name: &str, count: u32) {
        *self.0.entry(name.into()).or_default() += count;
    }

    /// Returns whether there was one.
    pub fn remove(&mut self, name: &str) -> bool {
        let count = self.0.remove(name).unwrap_or(0);
        self.0.extend((count > 1).then(|| (name.into(), count - 1)));
        count > 0
    }

    /// Or says what is missing, and changes nothing.
    pub fn work<'a>(&mut self, item: &'a Item) -> Result<(), Vec<&'a String>> {
        let missing: Vec<_> = item.requires().filter(|name| !self.has(name)).collect();
        if !missing.is_empty() {
            return Err(missing);
        }
        item.needs.iter().for_each(|name| _ = self.remove(name));
        self.add(&item.name, 1 + u32::from(item.spare));
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Skill {
    pub item: String,
    pub uses: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Library(pub Vec<Skill>);

impl Library {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|skill| skill.item == name)
    }

    /// Keeps a skill for `item` if it works with empty hands, which it cannot if an ingredient was only ever taken.
    pub fn verify_and_keep(&mut self, recipes: &Recipes, item: &Item) -> bool {
        let is_new = !self.has(&item.name) && self.run(recipes, item, &mut Inventory::default()).is_some();
        self.0.extend(is_new.then(|| Skill { item: item.name.clone(), uses: 0 }));
        is_new
    }

    /// The items that it made on the way, with `item` last. If it fails, the inventory is as it was.
    pub fn run<'a>(&self, recipes: &'a Recipes, item: &'a Item, inventory: &mut Inventory) -> Option<Vec<&'a str>> {
        let (mut trial, mut open, mut made) = (inventory.clone(), vec![item], Vec::new());
        while let Some(next) = open.last() {
            match trial.work(next) {
                Ok(()) if made.len() < MOST_WORK => made.extend(open.pop().map(|item| item.name.as_str())),
                Ok(()) => return None,
                Err(missing) => open.push(recipes.item(missing.last()?).filter(|item| self.has(&item.name))?),
            }
        }
        *inventory = trial;
        Some(made)
    }
}
