//! What a customer's words come to. Coins move only on a clear bid or a clear yes.

use crate::base::text::{has_phrase, words};

const LEAVES: [&str; 5] = ["bye", "goodbye", "farewell", "leave", "leaving"];
const COMPLAINS: [&str; 12] = [
    "expensive",
    "pricey",
    "steep",
    "too much",
    "too high",
    "too dear",
    "afford",
    "cheaper",
    "less",
    "lower",
    "discount",
    "better",
];
const REFUSES: [&str; 9] = ["no", "not", "don't", "won't", "can't", "never", "else", "other", "another"];
const AGREES: [&str; 10] = ["deal", "yes", "buy", "take", "ok", "okay", "agreed", "sold", "fine", "sure"];
/// From 2. “One” is more often a pronoun.
const NUMBERS: &str = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
    seventeen eighteen nineteen twenty";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// At most what is asked.
    Bid(u32),
    Complain,
    Refuse,
    Leave,
    Chat,
}

fn number(word: &str) -> Option<u32> {
    word.parse().ok().or_else(|| NUMBERS.split(' ').zip(2..).find(|(name, _)| *name == word).map(|(_, number)| number))
}

impl Move {
    /// `asked` is the price on the counter, in coins.
    pub fn read(said: &str, asked: u32) -> Self {
        let words = words(said);
        let has = |phrases: &[&str]| phrases.iter().any(|phrase| has_phrase(&words, phrase));
        // The others are the price, or the purse, said back.
        let least = words.iter().filter_map(|word| number(word)).min();
        match least {
            Some(bid) if bid < asked => Self::Bid(bid),
            _ if has(&LEAVES) && (has(&REFUSES) || !has(&["deal"])) => Self::Leave,
            _ if has(&COMPLAINS) => Self::Complain,
            _ if has(&REFUSES) => Self::Refuse,
            _ if !said.contains('?') && (least.is_some() || has(&AGREES)) => Self::Bid(asked),
            _ => Self::Chat,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_yes_pays_the_full_price() {
        for (said, expected) in [
            ("Very well, deal.", Move::Bid(12)),
            ("Here are 20 coins.", Move::Bid(12)),
            ("Deal, and goodbye!", Move::Bid(12)),
            ("I have 25 coins. Would you take nine?", Move::Bid(9)),
            ("I will take it for 9.50 coins", Move::Bid(9)),
            ("No.Take 12", Move::Refuse),
            ("8, not 12.", Move::Bid(8)),
            ("12 coins is too much!", Move::Complain),
            ("Can I buy it for less?", Move::Complain),
            ("Give me a better deal.", Move::Complain),
            ("Is it really 12 coins?", Move::Chat),
            ("Why should I buy it?", Move::Chat),
            ("No deal.", Move::Refuse),
            ("Show me something else.", Move::Refuse),
            ("No deal, goodbye.", Move::Leave),
            ("OK, bye.", Move::Leave),
        ] {
            assert_eq!(Move::read(said, 12), expected, "{said}");
        }
    }
}
