//! A market stall's prices, stock and purse. Only code changes them, whatever the merchant says.

mod haggling;

use haggling::Move;
use serde::{Deserialize, Serialize};
use twofold_interface::{Engine, EngineError};

use super::{Decision, Drawing, Effect, Layout, Outcome, Rules, Tile};
use crate::asking::likelihood::best;
use crate::base::text::words;
use crate::base::vector::similarity;

/// The least that the merchant takes, in hundredths of the price.
const FLOOR: u64 = 70;
/// Below this, a fact has nothing to do with a good.
const RELATED: f64 = 0.25;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shop {
    /// The customer's coins.
    pub purse: u32,
    pub goods: Vec<Good>,
    pub bought: Vec<String>,
    /// The good on the counter, and what is asked for it now.
    offer: Option<(usize, u32)>,
    /// The goods that were offered already.
    shown: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Good {
    pub name: String,
    /// Whom it suits, for matching it with the profile.
    pub about: String,
    pub price: u32,
    pub stock: u32,
}

impl Shop {
    /// The good on the counter, and what is asked for it now.
    pub(crate) fn on_offer(&self) -> Option<(&Good, u32)> {
        self.offer.and_then(|(index, asked)| Some((self.goods.get(index)?, asked)))
    }

    /// Applies the customer's words. Returns what happened, and `sold`, `left` or nothing for a loop to stop on.
    pub(crate) fn haggle(&mut self, said: &str) -> (String, &'static str) {
        let spoken = words(said);
        let is_named = |good: &Good| {
            words(&good.name).last().is_some_and(|noun| spoken.contains(noun) || spoken.contains(&format!("{noun}s")))
        };
        let is_offered = |index: usize| self.offer.is_some_and(|(offered, _)| offered == index);
        let asked_for = (0..self.goods.len()).find(|&index| !is_offered(index) && is_named(&self.goods[index]));
        if let Some(named) = asked_for {
            if self.goods[named].stock == 0 {
                return (format!("The {} is sold out.", self.goods[named].name), "");
            }
            self.offer = Some((named, self.goods[named].price));
        }
        let Some((index, asked)) = self.offer.filter(|&(index, _)| index < self.goods.len()) else {
            return (String::new(), "");
        };
        let Good { name, price, .. } = self.goods[index].clone();
        let floor = (u64::from(price) * FLOOR).div_ceil(100) as u32;
        match Move::read(said, asked) {
            Move::Bid(bid) if bid > self.purse => {
                (format!("The customer has only {} coins, and cannot pay {bid}.", self.purse), "")
            }
            // The first fair bid is countered, and the second is taken.
            Move::Bid(bid) if bid == asked || bid >= floor && asked < price => {
                (self.purse, self.offer) = (self.purse - bid, None);
                self.goods[index].stock = self.goods[index].stock.saturating_sub(1);
                self.bought.push(name.clone());
                (format!("Sold: the {name}, for {bid} coins."), "sold")
            }
            Move::Bid(bid) => {
                self.offer = Some((index, floor.max(asked.midpoint(bid))));
                (format!("An offer of {bid} coins is too low."), "")
            }
            // That was meant for the good before.
            Move::Complain | Move::Refuse if asked_for.is_some() => (String::new(), ""),
            Move::Complain if asked <= floor => ("The merchant will go no lower.".into(), ""),
            Move::Complain => {
                self.offer = Some((index, asked.midpoint(floor)));
                ("The merchant lowers the price.".into(), "")
            }
            Move::Refuse => {
                self.offer = None;
                (format!("The customer does not want the {name}."), "")
            }
            Move::Leave => ("The customer leaves the shop.".into(), "left"),
            Move::Chat => (String::new(), ""),
        }
    }

    /// Puts the next good on the counter, and returns the fact that it suits.
    pub(crate) async fn pitch<'a>(
        &mut self,
        engine: &impl Engine,
        facts: &'a [String],
        purchases: &[String],
    ) -> Result<Option<&'a str>, EngineError> {
        let texts = self.goods.iter().map(|good| format!("{}: {}", good.name, good.about)).chain(facts.iter().cloned());
        let vectors = if facts.is_empty() { Vec::new() } else { engine.embed(texts.collect()).await? };
        let suited = |index: usize| {
            let nearness: Vec<_> =
                vectors.iter().skip(self.goods.len()).map(|fact| similarity(fact, &vectors[index])).collect();
            Some(best(&nearness))
                .and_then(|fact| Some((facts.get(fact)?.as_str(), nearness[fact])))
                .filter(|(_, nearness)| *nearness >= RELATED)
        };
        let appeal = |(index, good): (usize, &Good)| {
            let is_owned = purchases.contains(&good.name) || self.bought.contains(&good.name);
            let drawbacks = self.shown.iter().filter(|&&shown| shown == index).count() + usize::from(is_owned);
            if good.stock == 0 {
                f64::MIN
            } else {
                suited(index).map_or(0.0, |(_, nearness)| nearness) - drawbacks as f64
            }
        };
        let index = best(&self.goods.iter().enumerate().map(appeal).collect::<Vec<_>>());
        let fact = suited(index).map(|(fact, _)| fact);
        self.offer = (self.goods[index].stock > 0).then_some((index, self.goods[index].price));
        self.shown.push(index);
        Ok(fact)
    }
}

impl Rules for Shop {
    fn turn(&self) -> Option<usize> {
        self.goods.iter().any(|good| good.stock > 0).then_some(0)
    }

    fn decision(&self, _: bool) -> Option<Decision> {
        None
    }

    fn hears_speech(&self) -> bool {
        true
    }

    fn apply(&mut self, verb: &str, said: &str) -> Option<Effect> {
        (verb == "say").then(|| self.haggle(said).0.into())
    }

    fn outcome(&self) -> Option<Outcome> {
        Some(Outcome::of([!self.bought.is_empty()], "The goal is a sale.".into()))
    }

    fn result(&self) -> String {
        format!("Bought: {}.", if self.bought.is_empty() { "nothing".into() } else { self.bought.join(", ") })
    }

    fn draw(&self) -> Drawing {
        let good = |(index, good): (usize, &Good)| {
            let asked = self.offer.filter(|&(offered, _)| offered == index).map(|(_, asked)| asked);
            let tile =
                Tile::new("", &good.name).detail(format!("{} coins, {} left", asked.unwrap_or(good.price), good.stock));
            tile.marked(asked.is_some()).does(format!("Show me the {}.", good.name))
        };
        let moves = ["Deal.", "That is too much.", "Show me something else.", "Goodbye."];
        let bought = if self.bought.is_empty() { String::new() } else { format!(" {}", self.result()) };
        Drawing::at(format!("Your purse: {} coins.{bought}", self.purse))
            .with("The stall", Layout::Cards, self.goods.iter().enumerate().map(good))
            .with("Say", Layout::Moves, moves.map(|words| Tile::new("", words).does(words)))
    }
}
