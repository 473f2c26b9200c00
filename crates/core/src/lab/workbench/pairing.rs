//! Whether one column is better than another, or it is too early to tell.

use statrs::distribution::{Binomial, DiscreteCDF};

use super::Sheet;

const LEVEL: f64 = 0.05;

/// An exact sign test. Its unit is the row, since the seeds of one message are not independent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pairing {
    /// The column that is held against the first.
    pub column: usize,
    /// Rows in which it passes more often, less often, and as often.
    pub wins: u64,
    pub losses: u64,
    pub ties: u64,
    /// Two-sided, and multiplied by the number of columns that are held against the first (Bonferroni).
    pub p: f64,
}

impl Pairing {
    /// Nothing, while chance could explain the difference.
    pub fn better(&self) -> Option<usize> {
        (self.p < LEVEL).then_some(if self.wins > self.losses { self.column } else { 0 })
    }
}

impl Sheet {
    /// For each column but the first that shares a checked row with that.
    pub fn pairings(&self) -> Vec<Pairing> {
        let rates = self.rates();
        let pairing = |column: usize| {
            let count = |holds: fn(f64, f64) -> bool| {
                rates.iter().filter_map(|row| row[column].zip(row[0])).filter(|&(own, first)| holds(own, first)).count()
                    as u64
            };
            let (wins, losses, ties) = (count(|a, b| a > b), count(|a, b| a < b), count(|a, b| a == b));
            let tail = Binomial::new(0.5, wins + losses).expect("a half is a probability").cdf(wins.min(losses));
            Pairing { column, wins, losses, ties, p: (2.0 * tail * (self.heads.len() - 1) as f64).min(1.0) }
        };
        (1..self.heads.len()).map(pairing).filter(|own| own.wins + own.losses + own.ties > 0).collect()
    }

    /// A sentence or two for each pairing.
    pub fn findings(&self) -> Vec<String> {
        let finding = |pairing: Pairing| {
            let (Pairing { wins, losses, ties, p, .. }, own, first) =
                (pairing, &self.heads[pairing.column].name, &self.heads[0].name);
            let verdict = match pairing.better() {
                Some(better) => format!("“{}” is better on these checks.", self.heads[better].name),
                None => "Too early to tell.".into(),
            };
            let p = if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") };
            format!(
                "{verdict} Against “{first}”, “{own}” wins {wins}, loses {losses} and ties {ties} of the rows ({p})."
            )
        };
        self.pairings().into_iter().map(finding).collect()
    }
}
