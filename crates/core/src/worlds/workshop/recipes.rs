//! What can be made in the workshop, and from what.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::worlds::data::{Data, require, require_names};

const MOST_ITEMS: usize = 100;
const MOST_NEEDS: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipes {
    /// Each is made of earlier ones.
    pub items: Vec<Item>,
    #[serde(default)]
    pub landmarks: Vec<Landmark>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Item {
    pub name: String,
    pub icon: String,
    /// The work that gives it, which need not name it.
    pub how: String,
    /// One of each is used up.
    pub needs: Vec<String>,
    /// It is needed, and kept.
    pub tool: Option<String>,
    /// How many more than one the work gives.
    pub spare: u8,
}

/// Something of the village's that can be broken up for an item.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Landmark {
    pub name: String,
    pub icon: String,
    pub gives: String,
}

impl Item {
    pub fn requires(&self) -> impl Iterator<Item = &String> {
        self.needs.iter().chain(&self.tool)
    }
}

impl Recipes {
    pub fn item(&self, name: &str) -> Option<&Item> {
        self.items.iter().find(|item| item.name == name)
    }

    /// `name`, and all that goes into it.
    pub fn way_to<'a>(&'a self, name: &'a str) -> BTreeSet<&'a str> {
        let mut way = BTreeSet::from([name]);
        for item in self.items.iter().rev() {
            if way.contains(item.name.as_str()) {
                way.extend(item.requires().map(String::as_str));
            }
        }
        way
    }
}

impl Data for Recipes {
    fn built_in() -> &'static Self {
        static RECIPES: LazyLock<Recipes> = LazyLock::new(|| {
            serde_json::from_str(include_str!("../../../../../public/data/worlds/workshop.json")).expect("it is valid")
        });
        &RECIPES
    }

    fn check(&self) -> Result<(), String> {
        require_names(self.items.iter().map(|item| &item.name), MOST_ITEMS, "items")?;
        require_names(self.items.iter().map(|item| &item.how), MOST_ITEMS, "ways of making them")?;
        for (place, item) in self.items.iter().enumerate() {
            let is_earlier = |name: &String| self.items[..place].iter().any(|earlier| earlier.name == *name);
            let different = item.requires().collect::<BTreeSet<_>>().len();
            require(
                item.requires().all(is_earlier) && different == item.requires().count() && different <= MOST_NEEDS,
                format!("“{}” may need up to {MOST_NEEDS} different items, which must stand before it", item.name),
            )?;
        }
        if !self.landmarks.is_empty() {
            require_names(self.landmarks.iter().map(|landmark| &landmark.name), 20, "landmarks")?;
        }
        require(self.landmarks.iter().all(|one| self.item(&one.gives).is_some()), "a landmark gives an unknown item")
    }
}
