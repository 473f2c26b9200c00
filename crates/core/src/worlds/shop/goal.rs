//! What a shopper asks for, and WebShop's reward for a purchase (arXiv 2207.01206).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::catalogue::{Catalogue, Listing};
use crate::base::text::words;
use crate::worlds::Outcome;
use crate::worlds::data::{Dice, indefinite, numbers, says};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Goal {
    kind: String,
    attributes: Vec<String>,
    options: BTreeMap<String, String>,
    /// In dollars.
    limit: Option<u32>,
}

impl Goal {
    /// With the task that asks for it.
    pub fn draw(catalogue: &Catalogue, dice: &mut Dice) -> (String, Self) {
        let department = dice.pick(&catalogue.departments);
        let product = dice.pick(&department.products);
        let attributes = dice.shuffled(product.attributes.clone()).into_iter().take(1 + dice.below(2)).collect();
        let options =
            department.options.iter().map(|(group, values)| (group.clone(), dice.pick(values).clone())).collect();
        let limit = (dice.below(3) > 0).then(|| (product.price / 5 + 1).saturating_mul(5));
        let goal = Self { kind: department.kind.clone(), attributes, options, limit };
        (format!("{} {}.", dice.pick(&["I want", "Find me", "Please buy", "I am looking for"]), goal.words()), goal)
    }

    /// Only what the task says in the catalogue's own words.
    pub fn read(catalogue: &Catalogue, task: &str) -> Option<Self> {
        let said = words(task);
        let named =
            catalogue.departments.iter().filter(|one| says(&said, one.kind.rsplit(" of ").next().unwrap_or_default()));
        let department = named.max_by_key(|department| department.kind.len())?;
        let mut attributes: Vec<_> =
            department.products.iter().flat_map(|product| product.attributes.clone()).collect();
        attributes.sort();
        attributes.dedup();
        attributes.retain(|attribute| says(&said, attribute));
        let option = |(group, values): (&String, &Vec<String>)| {
            Some((group.clone(), values.iter().find(|value| says(&said, value))?.clone()))
        };
        let limit = task.split_once('$').and_then(|(_, rest)| Some(*numbers(rest).first()? as u32));
        let options = department.options.iter().filter_map(option).collect();
        Some(Self { kind: department.kind.clone(), attributes, options, limit })
    }

    fn words(&self) -> String {
        let attributes = (!self.attributes.is_empty()).then(|| self.attributes.join(" and "));
        let options = self.options.iter().map(|(group, value)| format!("{group} {value}"));
        let limit = self.limit.map(|limit| format!("for at most ${limit}"));
        [indefinite(&self.kind)]
            .into_iter()
            .chain(attributes)
            .chain(options)
            .chain(limit)
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The share of the attributes, the options and the price that are met. It is nothing for the wrong kind of thing,
    /// which is one from another department whose title lacks the kind's noun.
    pub fn reward(&self, bought: Option<Listing>, chosen: &BTreeMap<String, String>) -> Outcome {
        let wanted = format!("The goal is {}.", self.words());
        let noun = words(&self.kind).pop().unwrap_or_default();
        let is_of_kind =
            |(department, one): &Listing| department.kind == self.kind || words(&one.title).contains(&noun);
        let Some((_, product)) = bought.filter(is_of_kind) else { return Outcome::of([false], wanted) };
        let has =
            |attribute: &String| product.attributes.contains(attribute) || says(&words(&product.title), attribute);
        let options = self.options.iter().map(|(group, value)| chosen.get(group) == Some(value));
        let price = self.limit.is_none_or(|limit| product.price <= limit);
        Outcome::of(self.attributes.iter().map(has).chain(options).chain([price]), wanted)
    }
}
