//! Means, spreads and 95% intervals.

use crate::report::Point;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// The sum of the squared distances from the mean.
fn squares(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum()
}

/// The population standard deviation.
pub fn spread(values: &[f64]) -> f64 {
    (squares(values) / values.len().max(1) as f64).sqrt()
}

/// The 97.5th percentile of Student's t.
pub(super) fn student(freedom: usize) -> f64 {
    let exact = [12.71, 4.30, 3.18, 2.78, 2.57];
    exact
        .get(freedom.saturating_sub(1))
        .copied()
        .unwrap_or_else(|| 1.96 + 2.37 / freedom as f64 + 3.2 / (freedom * freedom) as f64)
}

/// The mean of independent values. One value alone has no interval.
pub fn interval(values: &[f64]) -> Point {
    let (score, freedom) = (mean(values), values.len().saturating_sub(1).max(1));
    let margin = student(freedom) * (squares(values) / (freedom * values.len().max(1)) as f64).sqrt();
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

/// Pearson's.
pub fn correlation(first: &[f64], second: &[f64]) -> f64 {
    let (first_mean, second_mean) = (mean(first), mean(second));
    let products: f64 = first.iter().zip(second).map(|(a, b)| (a - first_mean) * (b - second_mean)).sum();
    products / (squares(first) * squares(second)).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::rounded;

    #[test]
    fn intervals_agree_with_the_tables() {
        let ends = |point: Point| [point.low, point.high].map(rounded);
        assert_eq!(ends(interval(&[1.0, 2.0, 3.0, 4.0])), [0.45, 4.55]);
        assert_eq!([6, 9, 30].map(student).map(rounded), [2.44, 2.26, 2.04]);
        assert_eq!(ends(share(8, 10)), [0.49, 0.94]);
        assert_eq!(rounded(correlation(&[1.0, 2.0, 3.0], &[1.0, 3.0, 2.0])), 0.5);
    }
}
