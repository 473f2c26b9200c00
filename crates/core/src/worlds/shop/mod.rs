//! Search, open, choose options and buy (WebShop, arXiv 2207.01206).

mod catalogue;
mod goal;

use std::collections::{BTreeMap, BTreeSet};

use catalogue::{Catalogue, Listing};
use goal::Goal;
use serde::{Deserialize, Serialize};

use super::data::{self, Dice, Own, WorldError, numbers};
use super::decision::{Asking, Decision, Examples, Narrowing, Offer};
use super::{Drawing, Effect, Layout, Outcome, Rules, Setting, Tile};
use crate::base::text::{capitalized, shorten, words};

const KINDS: Examples = &[
    ("Something to boil my eggs in, under $20.\nWhat do I want to buy?", "saucepan"),
    ("Get me some red trainers with a soft sole.\nWhat do I want to buy?", "pair of shoes"),
];
const LIMITS: Examples = &[
    ("A rug for 2 rooms, $40 tops.\nWhat is the most that I will pay?", "$40"),
    ("Get me 6 pencils.\nWhat is the most that I will pay?", "Any price"),
    ("A comb, under 3 dollars.\nWhat is the most that I will pay?", "$3"),
];
/// The likeness of having no limit, which goes without saying.
const UNLIMITED: f32 = 0.8;
const OPTIONS: Examples = &[
    ("Get me some crimson trainers with a soft sole.\nWhich colour?", "red"),
    ("A big rug for the hall, under $40.\nWhich size?", "large"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Search {
    query: String,
    hits: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shop {
    catalogue: Own<Catalogue>,
    task: String,
    goal: Option<Goal>,
    search: Option<Search>,
    /// In dollars. It is settled once it has been set, if only to none.
    limit: Option<u32>,
    is_limit_settled: bool,
    opened: Option<String>,
    chosen: BTreeMap<String, String>,
    has_bought: bool,
    /// The actions that led nowhere.
    tried: BTreeSet<String>,
}

impl Shop {
    pub fn new(setting: &Setting, task: &mut String, dice: &mut Dice) -> Result<Self, WorldError> {
        let catalogue = Own::read(&setting.data)?;
        let goal =
            data::goal(&setting.goal, task, || Goal::draw(&catalogue, dice), |task| Goal::read(&catalogue, task))?;
        let (search, limit, is_limit_settled, opened, chosen, has_bought, tried) = Default::default();
        Ok(Self {
            catalogue,
            task: task.clone(),
            goal,
            search,
            limit,
            is_limit_settled,
            opened,
            chosen,
            has_bought,
            tried,
        })
    }

    fn hits(&self) -> impl Iterator<Item = Listing<'_>> {
        let found = self.search.iter().flat_map(|search| &search.hits).filter_map(|title| self.catalogue.find(title));
        found.filter(|(_, product)| self.limit.is_none_or(|limit| product.price <= limit))
    }

    fn listing(&self) -> Option<Listing<'_>> {
        self.catalogue.find(self.opened.as_ref()?)
    }

    fn described(&self, (_, product): Listing) -> String {
        let details: Vec<_> = product.attributes.iter().chain(self.chosen.values()).map(String::as_str).collect();
        let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(", ")) };
        format!("{}{details}", product.title)
    }

    fn priced(&self, listing: Listing) -> String {
        format!("{}, for ${}", self.described(listing), listing.1.price)
    }

    fn what_to_search(&self) -> Decision {
        let prompt = format!("{}\nWhat do I want to buy?", self.task);
        let offer = |kind: &String| Offer::new(&format!("search[{kind}]"), kind).asked(&prompt, kind).means([kind]);
        let mut offers: Vec<_> = self.catalogue.departments.iter().map(|department| offer(&department.kind)).collect();
        if offers.iter().any(|offer| !self.tried.contains(&offer.action)) {
            offers.retain(|offer| !self.tried.contains(&offer.action));
        }
        let decision = Decision::new("What to search for?", &self.task, Narrowing::Meaning(4), offers);
        decision.taught(KINDS).ruled("offered the shop's departments as searches.")
    }

    fn what_to_pay(&self) -> Option<Decision> {
        let prompt = format!("{}\nWhat is the most that I will pay?", self.task);
        let offer =
            |object: &str, said: &str| Offer::new(&format!("limit[{object}]"), said).asked(&prompt, said).means([said]);
        let limits = numbers(&self.task).into_iter().map(|limit| limit as u32);
        let offers: Vec<_> = limits
            .map(|limit| offer(&limit.to_string(), &format!("${limit}")))
            .chain([offer("", "Any price").standing(Some(UNLIMITED))])
            .collect();
        let decision = (offers.len() > 1).then(|| {
            Decision::new("Which price limit?", &self.task, Narrowing::Words { most: 4, least: 0.0 }, offers)
        })?;
        Some(decision.taught(LIMITS).ruled("offered the task's numbers. The shop compares the prices."))
    }

    fn what_to_open(&self, knows_user: bool) -> Option<Decision> {
        // Titles draw both models off the attributes, so they are read only where they may matter.
        let said = words(&self.task);
        let is_named = self.hits().any(|(department, product)| {
            words(&product.title)
                .iter()
                .any(|word| word.len() > 3 && said.contains(word) && !department.kind.contains(word))
        });
        let offer = |(department, product): Listing| {
            let (title, attributes) = (&product.title, product.attributes.join(" and "));
            let name = |by_title: bool| if by_title { title } else { &department.kind };
            Offer::new(&format!("open[{title}]"), title)
                .asked(&format!("Write a request for this {}: {attributes}.", name(is_named || knows_user)), &self.task)
                .means([format!("{}, {attributes}", name(is_named))])
                .tastes_of(title)
        };
        let offers: Vec<_> = self.hits().map(offer).filter(|offer| !self.tried.contains(&offer.action)).collect();
        let decision =
            (!offers.is_empty()).then(|| Decision::new("Which product?", &self.task, Narrowing::Meaning(4), offers))?;
        Some(decision.asked(Asking::Backwards))
    }

    fn what_to_choose(&self, listing: Listing) -> Decision {
        let Some((group, values)) = listing.0.options.iter().find(|(group, _)| !self.chosen.contains_key(*group))
        else {
            let done = format!("You found this: {}.", self.priced(listing));
            return Decision::to_finish(&self.task, &done, "Buy it?", Offer::new("buy[]", "Buy"));
        };
        let question = format!("Which {group}?");
        let prompt = format!("{}\n{question}", self.task);
        let offer = |value: &String| {
            Offer::new(&format!("choose[{group}: {value}]"), value).asked(&prompt, value).means([value])
        };
        let decision = Decision::new(
            &question,
            &self.task,
            Narrowing::Words { most: 4, least: 0.0 },
            values.iter().map(offer).collect(),
        );
        decision.asked(Asking::Against(format!("N/A\n{question}"))).taught(OPTIONS).ruled("takes the options in order.")
    }
}

impl Rules for Shop {
    fn turn(&self) -> Option<usize> {
        (!self.has_bought).then_some(0)
    }

    fn decision(&self, knows_user: bool) -> Option<Decision> {
        let is_unlimited = self.search.is_some() && !self.is_limit_settled;
        let decision = self.listing().map(|listing| self.what_to_choose(listing));
        let decision =
            decision.or_else(|| self.what_to_pay().filter(|_| is_unlimited)).or_else(|| self.what_to_open(knows_user));
        Some(decision.unwrap_or_else(|| self.what_to_search()))
    }

    fn apply(&mut self, verb: &str, object: &str) -> Option<Effect> {
        let text = match verb {
            "search" if !object.is_empty() => {
                let search = Search { query: shorten(object, 80), hits: self.catalogue.search(object) };
                (self.search, self.opened) = (Some(search), None);
                self.tried.insert(format!("search[{object}]"));
                format!("Products found: {}.", self.hits().count())
            }
            "limit" if self.search.is_some() && self.opened.is_none() => {
                let limit = if object.is_empty() { None } else { Some(*numbers(object).first()? as u32) };
                (self.limit, self.is_limit_settled) = (limit, true);
                format!("Products left: {}.", self.hits().count())
            }
            "open" if self.opened.is_none() => {
                let title =
                    self.hits().find(|(_, product)| product.title.eq_ignore_ascii_case(object))?.1.title.clone();
                (self.opened, self.chosen) = (Some(title), BTreeMap::new());
                format!("Opened {}.", self.priced(self.listing()?))
            }
            "choose" => {
                let (group, value) = object.split_once(": ")?;
                let value =
                    self.listing()?.0.options.get(group)?.iter().find(|one| one.eq_ignore_ascii_case(value))?.clone();
                self.chosen.insert(group.into(), value.clone());
                format!("The {group} is {value}.")
            }
            "back" => {
                self.tried.insert(format!("open[{}]", self.opened.take()?));
                "Went back to the results.".into()
            }
            "buy" => {
                let bought = self.priced(self.listing()?);
                self.has_bought = true;
                format!("Bought {bought}.")
            }
            _ => return None,
        };
        Some(text.into())
    }

    fn outcome(&self) -> Option<Outcome> {
        Some(self.goal.as_ref()?.reward(self.listing().filter(|_| self.has_bought), &self.chosen))
    }

    fn result(&self) -> String {
        let bought = self.listing().filter(|_| self.has_bought);
        bought.map_or_else(
            || "I bought nothing.".into(),
            |listing| format!("I paid ${} for the {}.", listing.1.price, self.described(listing)),
        )
    }

    fn draw(&self) -> Drawing {
        if let Some((department, product)) = self.listing() {
            let about = format!("${} · {}", product.price, product.attributes.join(", "));
            let place = format!("Shop › {}", if self.has_bought { "Your order" } else { &product.title });
            let mut drawing =
                Drawing::at(place).with("", Layout::Lines, [Tile::new(&department.icon, &product.title).detail(about)]);
            for (group, values) in &department.options {
                let tile = |value: &String| {
                    Tile::new("", value)
                        .marked(self.chosen.get(group) == Some(value))
                        .does(format!("choose[{group}: {value}]"))
                };
                drawing = drawing.with(&capitalized(group), Layout::Chips, values.iter().map(tile));
            }
            let buttons = [Tile::new("🛒", "Buy").does("buy[]"), Tile::new("", "Back to the results").does("back[]")];
            return drawing.with("", Layout::Chips, buttons.into_iter().filter(|_| !self.has_bought));
        }
        let search_box = |query: &str| Tile::new("", "Search").detail(query).types("search[");
        let Some(Search { query, .. }) = &self.search else {
            let tile =
                |one: &catalogue::Department| Tile::new(&one.icon, &one.kind).does(format!("search[{}]", one.kind));
            let drawing = Drawing::at("Shop").with("", Layout::Lines, [search_box("")]);
            return drawing.with("Departments", Layout::Chips, self.catalogue.departments.iter().map(tile));
        };
        let limit =
            Tile::new("", "Price limit, $").detail(self.limit.map(|limit| limit.to_string()).unwrap_or_default());
        let card = |(department, product): Listing| {
            let about = format!("${} · {}", product.price, product.attributes.join(", "));
            Tile::new(&department.icon, &product.title).detail(about).does(format!("open[{}]", product.title))
        };
        let nothing = self.hits().next().is_none().then(|| Tile::new("", "Nothing was found."));
        let drawing = Drawing::at("Shop › Results").with("", Layout::Chips, [search_box(query), limit.types("limit[")]);
        drawing.with("", Layout::Cards, self.hits().map(card)).with("", Layout::Lines, nothing)
    }
}
