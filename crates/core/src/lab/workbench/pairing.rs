//! Whether one column is better than another, or it is too early to tell.

use super::Sheet;
use crate::lab::statistics::{p_in_words, sign_test};

const LEVEL: f64 = 0.05;

/// An exact sign test. Its unit is the row, since the seeds of one message are not independent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pairing {
    pub column: usize,
    /// The column that it is held against.
    pub against: usize,
    /// Rows in which it passes more often, less often, and as often.
    pub wins: u64,
    pub losses: u64,
    pub ties: u64,
    /// Two-sided, and multiplied by the number of pairings (Bonferroni).
    pub p: f64,
}

impl Pairing {
    /// Nothing, while chance could explain the difference.
    pub fn better(&self) -> Option<usize> {
        (self.p < LEVEL).then_some(if self.wins > self.losses { self.column } else { self.against })
    }
}

impl Sheet {
    /// For each column but the first that shares a checked row with that.
    pub fn pairings(&self) -> Vec<Pairing> {
        self.pair(&Vec::from_iter((1..self.heads.len()).map(|column| (column, 0))))
    }

    fn pair(&self, pairs: &[(usize, usize)]) -> Vec<Pairing> {
        let rates = self.rates();
        let pairing = |&(column, against): &(usize, usize)| {
            let count = |holds: fn(f64, f64) -> bool| {
                rates
                    .iter()
                    .filter_map(|row| row[column].zip(row[against]))
                    .filter(|&(own, first)| holds(own, first))
                    .count() as u64
            };
            let (wins, losses, ties) = (count(|a, b| a > b), count(|a, b| a < b), count(|a, b| a == b));
            Pairing { column, against, wins, losses, ties, p: (sign_test(wins, losses) * pairs.len() as f64).min(1.0) }
        };
        pairs.iter().map(pairing).filter(|own| own.wins + own.losses + own.ties > 0).collect()
    }

    /// A sentence or two for each pairing.
    pub fn findings(&self) -> Vec<String> {
        self.tell(self.pairings())
    }

    /// For a sheet of [`Sheet::beside`], whose first `earlier` columns are the other run's. Each column is held against the
    /// one that had its place. Where some prompts have changed, only those are. With no earlier columns, it gives
    /// [`Sheet::findings`].
    pub fn findings_since(&self, earlier: usize) -> Vec<String> {
        if earlier == 0 {
            return self.findings();
        }
        let all: Vec<_> = (earlier..self.heads.len()).zip(0..earlier).collect();
        let changed: Vec<_> =
            all.iter().copied().filter(|&(new, old)| self.heads[new].key != self.heads[old].key).collect();
        self.tell(self.pair(if changed.is_empty() { &all } else { &changed }))
    }

    fn tell(&self, pairings: Vec<Pairing>) -> Vec<String> {
        let corrected = if pairings.len() > 1 { ", corrected for several comparisons" } else { "" };
        let finding = |pairing: Pairing| {
            let (Pairing { wins, losses, ties, p, .. }, own, first) =
                (pairing, &self.heads[pairing.column].name, &self.heads[pairing.against].name);
            let verdict = match pairing.better() {
                Some(better) => format!("“{}” is better on these checks.", self.heads[better].name),
                None => "Too early to tell.".into(),
            };
            let p = p_in_words(p);
            format!(
                "{verdict} Against “{first}”, “{own}” wins {wins}, loses {losses} and ties {ties} of the rows ({p}{corrected})."
            )
        };
        pairings.into_iter().map(finding).collect()
    }
}
