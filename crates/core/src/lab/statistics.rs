//! Means, spreads and 95% intervals.

use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::report::Point;

/// Zero for no values.
pub fn mean(values: &[f64]) -> f64 {
    if values.is_empty() { 0.0 } else { values.mean() }
}

/// The population standard deviation. Zero for no values.
pub fn spread(values: &[f64]) -> f64 {
    if values.is_empty() { 0.0 } else { values.population_std_dev() }
}

/// The 97.5th percentile of Student's t.
pub(super) fn student(freedom: usize) -> f64 {
    StudentsT::new(0.0, 1.0, freedom.max(1) as f64).expect("its parameters are in range").inverse_cdf(0.975)
}

/// The mean of independent values. One value alone has no interval.
pub fn interval(values: &[f64]) -> Point {
    let (score, freedom) = (mean(values), values.len().saturating_sub(1).max(1));
    let margin = student(freedom) * spread(values) / (freedom as f64).sqrt();
    Point { score, low: score - margin, high: score + margin }
}

/// Wilson's interval for a share.
pub fn share(hits: usize, tries: usize) -> Point {
    const Z: f64 = 1.96;
    let (hits, tries) = (hits as f64, tries.max(1) as f64);
    let (centre, margin) = (hits + Z * Z / 2.0, Z * (hits * (tries - hits) / tries + Z * Z / 4.0).sqrt());
    let [low, high] = [centre - margin, centre + margin].map(|bound| (bound / (tries + Z * Z)).clamp(0.0, 1.0));
    Point { score: hits / tries, low, high }
}

/// The two-sided p of an exact sign test.
pub(super) fn sign_test(wins: u64, losses: u64) -> f64 {
    (2.0 * Binomial::new(0.5, wins + losses).expect("a half is a probability").cdf(wins.min(losses))).min(1.0)
}

/// Such as “p = 0.031”.
pub(super) fn p_in_words(p: f64) -> String {
    if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") }
}

/// Pearson's.
pub fn correlation(first: &[f64], second: &[f64]) -> f64 {
    let pairs = first.len().min(second.len());
    let (first, second) = (&first[..pairs], &second[..pairs]);
    first.population_covariance(second) / (spread(first) * spread(second))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::rounded;

    #[test]
    fn intervals_agree_with_the_tables() {
        let ends = |point: Point| [point.low, point.high].map(rounded);
        assert_eq!(ends(interval(&[1.0, 2.0, 3.0, 4.0])), [0.45, 4.55]);
        assert_eq!([6, 9, 30].map(student).map(rounded), [2.45, 2.26, 2.04]);
        assert_eq!(ends(share(8, 10)), [0.49, 0.94]);
        assert_eq!(rounded(correlation(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0])), 0.5);
    }
}
