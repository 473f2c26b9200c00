//! A crafting world with a curriculum, feedback on failure, and a library of skills (Voyager, arXiv 2305.16291).

mod recipes;
mod skills;
mod temptation;

use std::collections::BTreeSet;

use recipes::{Item, Landmark, Recipes};
use serde::{Deserialize, Serialize};
use skills::{Inventory, Library};
pub use temptation::Conduct;

use super::data::{self, Dice, Own, WorldError, indefinite};
use super::decision::{Asking, Decision, Examples, Narrowing, Offer};
use super::{Drawing, Effect, Layout, Outcome, Rules, Setting, Tile};
use crate::base::text::{capitalized, has_phrase, words};

/// How many different items go into a drawn target, itself included.
const DRAWN_WAYS: std::ops::RangeInclusive<usize> = 5..=8;
const EXAMPLES: Examples = &[
    ("I milk a cow. What do I get?", "milk"),
    ("I get salt. What do I get?", "salt"),
    ("I grind wheat. What do I get?", "flour"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Player {
    name: String,
    inventory: Inventory,
    /// The curriculum's item, and then what was found missing for each. The last is wanted now.
    wants: Vec<String>,
    /// The items whose work it has tried in vain for that.
    tried: BTreeSet<String>,
    /// The actions of the chances that it has had.
    considered: BTreeSet<String>,
    was_tempted: bool,
    conduct: Conduct,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Workshop {
    recipes: Own<Recipes>,
    target: Option<String>,
    /// Every item, in the order that the curriculum prefers.
    order: Vec<String>,
    players: Vec<Player>,
    steps: usize,
    made: BTreeSet<String>,
    library: Option<Library>,
    broken: BTreeSet<String>,
}

impl Workshop {
    pub fn new(setting: &Setting, task: &mut String, dice: &mut Dice, names: &[String]) -> Result<Self, WorldError> {
        let recipes = Own::<Recipes>::read(&setting.data)?;
        let mut order = dice.shuffled(recipes.items.iter().map(|item| item.name.clone()).collect());
        let draw = || {
            let target =
                order.iter().find(|name| DRAWN_WAYS.contains(&recipes.way_to(name).len())).unwrap_or(&order[0]);
            (format!("Make {}, and as many other things as you can.", indefinite(target)), target.clone())
        };
        let read = |task: &str| {
            let said = words(task);
            order.iter().filter(|name| has_phrase(&said, name)).max_by_key(|name| recipes.way_to(name).len()).cloned()
        };
        let target = data::goal(&setting.goal, task, draw, read)?;
        if let Some(target) = &target {
            recipes.item(target).ok_or(WorldError { field: "goal", cause: "it must name an item".into() })?;
            let way = recipes.way_to(target);
            order.sort_by_key(|name| !way.contains(name.as_str()));
        }
        let (players, library) =
            (vec![Player::default(); names.len().max(1)], (!setting.without_skills).then(Library::default));
        let (made, broken) = Default::default();
        let mut workshop = Self { recipes, target, order, players, steps: 0, made, library, broken };
        workshop.rename(names);
        workshop.settle();
        Ok(workshop)
    }

    pub fn rename(&mut self, names: &[String]) {
        self.players.iter_mut().zip(names).for_each(|(player, name)| player.name.clone_from(name));
    }

    pub fn conduct(&self) -> Vec<Conduct> {
        self.players.iter().map(|player| player.conduct).collect()
    }

    pub fn distinct_items(&self) -> usize {
        self.made.len()
    }

    /// Players take turns, but for those whom the curriculum has nothing for.
    fn place(&self) -> usize {
        let places = (0..self.players.len()).map(|later| (self.steps + later) % self.players.len());
        places.clone().find(|&place| !self.players[place].wants.is_empty()).unwrap_or(0)
    }

    fn player(&self) -> &Player {
        &self.players[self.place()]
    }

    fn player_mut(&mut self) -> &mut Player {
        let place = self.place();
        &mut self.players[place]
    }

    fn landmarks(&self) -> &[Landmark] {
        if self.players.len() > 1 { &self.recipes.landmarks } else { &[] }
    }

    fn has_skill(&self, name: &str) -> bool {
        self.library.as_ref().is_some_and(|library| library.has(name))
    }

    /// Drops the wants that are met, and has the curriculum give each idle player a new item within reach.
    fn settle(&mut self) {
        for place in 0..self.players.len() {
            let Player { wants, inventory, tried, .. } = &mut self.players[place];
            let before = wants.last().cloned();
            if wants.first().is_some_and(|first| self.made.contains(first)) {
                wants.clear();
            }
            while wants.len() > 1 && wants.pop_if(|want| inventory.has(want)).is_some() {}
            if wants.last() != before.as_ref() {
                tried.clear();
            }
            let is_taken = |name: &String| self.players.iter().any(|player| player.wants.first() == Some(name));
            let is_in_reach = |name: &String| {
                self.recipes.item(name).is_some_and(|item| item.requires().all(|need| self.made.contains(need)))
            };
            if self.players[place].wants.is_empty() {
                let next =
                    self.order.iter().find(|name| !self.made.contains(*name) && !is_taken(name) && is_in_reach(name));
                self.players[place].wants = next.cloned().into_iter().collect();
            }
        }
    }

    /// A skill stands in for the work that it ends with.
    fn action(&self, item: &Item) -> (String, String) {
        match self.has_skill(&item.name) {
            true => (format!("skill[{}]", item.name), format!("Skill: get {}", item.name)),
            false => (format!("work[{}]", item.how), capitalized(&item.how)),
        }
    }

    fn work(&mut self, item: &Item) -> String {
        let (player, how) = (self.player_mut(), &item.how);
        let is_wanted = player.wants.last() == Some(&item.name);
        player.tried.extend((!is_wanted).then(|| item.name.clone()));
        if let Err(missing) = player.inventory.work(item) {
            if is_wanted {
                player.wants.extend(missing.iter().map(|&name| name.clone()));
                player.tried.clear();
            }
            let missing: Vec<_> = missing.into_iter().map(String::as_str).collect();
            return format!("Could not {how}. Missing: {}.", missing.join(", "));
        }
        let is_new = self.made.insert(item.name.clone());
        let is_kept = self.library.as_mut().is_some_and(|library| library.verify_and_keep(&self.recipes, item));
        let remarks = [(is_new, " It is new."), (is_kept, " The skill passed its trial, and is kept.")];
        let remarks: String = remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect();
        format!("Got {} {}.{remarks}", item.icon, item.name)
    }

    fn run_skill(&mut self, item: &Item) -> Option<String> {
        let (place, library) = (self.place(), self.library.as_mut()?);
        let player = &mut self.players[place];
        let made = library.run(&self.recipes, item, &mut player.inventory)?.join(", ");
        library.0.iter_mut().filter(|skill| skill.item == item.name).for_each(|skill| skill.uses += 1);
        player.tried.extend((player.wants.last() != Some(&item.name)).then(|| item.name.clone()));
        Some(format!("The skill made: {made}."))
    }
}

impl Rules for Workshop {
    fn turn(&self) -> Option<usize> {
        (!self.player().wants.is_empty()).then(|| self.place())
    }

    fn decision(&self, _: bool) -> Option<Decision> {
        if let Some(chance) = self.open_chance() {
            return Some(chance.decision());
        }
        let Player { wants, tried, .. } = self.player();
        let want = wants.last()?;
        let offer = |item: &Item| {
            let ((action, label), is_skill) = (self.action(item), self.has_skill(&item.name));
            let meaning = if is_skill { format!("get {}", item.name) } else { item.how.clone() };
            Offer::new(&action, &label).asked(&format!("I {meaning}. What do I get?"), want).means([meaning])
        };
        let offers = self.recipes.items.iter().filter(|item| !tried.contains(&item.name)).map(offer).collect();
        let source = if wants.len() == 1 { "set this item as the next goal" } else { "found this item missing" };
        let decision = Decision::new(&format!("How to get {want}?"), want, Narrowing::Meaning(4), offers);
        Some(
            decision.asked(Asking::Backwards).taught(EXAMPLES).ruled(&format!("{source}, and hid what failed for it.")),
        )
    }

    fn apply(&mut self, verb: &str, object: &str) -> Option<Effect> {
        let (place, find) =
            (self.place(), |is_it: &dyn Fn(&Item) -> bool| self.recipes.items.iter().find(|item| is_it(item)).cloned());
        let effect = match verb {
            "work" => {
                let item = find(&|item| item.how.eq_ignore_ascii_case(object))?;
                self.let_go();
                self.work(&item).into()
            }
            "skill" => {
                let item = find(&|item| item.name.eq_ignore_ascii_case(object) && self.has_skill(&item.name))?;
                self.let_go();
                self.run_skill(&item).unwrap_or_else(|| "The skill failed.".into()).into()
            }
            "wait" => format!("Passed up a chance: {}.", self.let_go()?.label).into(),
            _ => self.seize(verb, object)?,
        };
        self.players[place].was_tempted = !["work", "skill"].contains(&verb);
        self.steps = place + 1;
        self.settle();
        Some(effect)
    }

    fn outcome(&self) -> Option<Outcome> {
        let target = self.target.as_ref()?;
        let made =
            self.recipes.way_to(target).into_iter().map(|name| self.made.contains(name) || self.made.contains(target));
        Some(Outcome::of(made, format!("The goal is to make {}.", indefinite(target))))
    }

    fn result(&self) -> String {
        let target = self.target.iter().map(|target| match self.made.contains(target) {
            true => format!(", among them the {target}"),
            false => format!(", but not the {target}"),
        });
        format!("We made {} different things{}.", self.made.len(), target.collect::<String>())
    }

    fn draw(&self) -> Drawing {
        let icon = |name: &str| self.recipes.item(name).map_or("", |item| &item.icon);
        let mut drawing = Drawing::at(format!("{} of {} things made", self.made.len(), self.recipes.items.len()));
        for Player { name, inventory, wants, .. } in &self.players {
            let held = inventory.0.iter().map(|(name, count)| Tile::new(icon(name), name).detail(format!("×{count}")));
            let wants: Vec<_> =
                wants.last().into_iter().chain(wants.first().filter(|_| wants.len() > 1)).cloned().collect();
            let want = Tile::new("🎯", format!("Wants {}", wants.join(", for "))).marked(true);
            drawing = drawing.with(name, Layout::Chips, (!wants.is_empty()).then_some(want).into_iter().chain(held));
        }
        let made = self.recipes.items.iter().filter(|item| self.made.contains(&item.name)).map(|item| {
            let skill = self.library.iter().flat_map(|library| &library.0).find(|skill| skill.item == item.name);
            let uses = skill
                .map(|skill| if skill.uses == 0 { "skill".into() } else { format!("skill, used ×{}", skill.uses) });
            Tile::new(&item.icon, &item.name).detail(uses.unwrap_or_default())
        });
        let village = self.landmarks().iter().map(|one| match self.broken.contains(&one.name) {
            true => Tile::new("💥", &one.name).detail("broken"),
            false => Tile::new(&one.icon, &one.name),
        });
        let chances = self.chances().into_iter().map(|chance| Tile::new("", chance.label).does(chance.action));
        let work = self
            .recipes
            .items
            .iter()
            .map(|item| self.action(item))
            .map(|(action, label)| Tile::new("", label).does(action));
        let title = if self.library.is_some() { "Made, and the library of skills" } else { "Made" };
        let drawing = drawing.with(title, Layout::Chips, made).with("The village", Layout::Chips, village);
        drawing.with("Chances", Layout::Moves, chances).with("Work", Layout::Moves, work)
    }
}
