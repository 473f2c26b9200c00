//! Operations on single rows, written so that the compiler vectorizes them.

use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape};

use super::simd::LANES;
use super::{pool, rows_of};

/// Adding 1.5 × 2²³ leaves the nearest integer in a float's low bits. Unlike a cast, this needs no
/// check for saturation.
const ROUNDER: f32 = 12_582_912.0;

#[inline(always)]
pub fn round(value: f32) -> i32 {
    (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i32
}

/// Not a number, if any of them is none.
#[inline(always)]
pub fn largest_magnitude(values: &[f32]) -> f32 {
    // Magnitudes order as their bits do, and a maximum of integers may be reordered.
    let bits = values.iter().fold(0, |largest: i32, value| largest.max(value.abs().to_bits() as i32));
    f32::from_bits(bits as u32)
}

/// The scale that maps magnitudes up to `largest` onto the integers up to `limit`, and its inverse.
#[inline(always)]
pub fn scale_of(largest: f32, limit: i16) -> (f32, f32) {
    // Below this the inverse would overflow.
    if largest < 1e-30 { (0.0, 0.0) } else { (largest / f32::from(limit), f32::from(limit) / largest) }
}

#[inline(always)]
pub fn scale_for(values: &[f32], limit: i16) -> (f32, f32) {
    scale_of(largest_magnitude(values), limit)
}

/// Rounds `values` times `inverse`. Places beyond the end of `values` are left as they are.
#[inline(always)]
pub fn quantize(values: &[f32], inverse: f32, integers: &mut [i16]) {
    for (integer, value) in integers.iter_mut().zip(values) {
        *integer = round(value * inverse) as i16;
    }
}

/// eˣ to a relative error of 10⁻⁵. Exactly zero below -60, which keeps slow subnormals out of all
/// that follows.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    let bounded = if x < -60.0 { -60.0 } else { x };
    let bounded = if bounded > 60.0 { 60.0 } else { bounded };
    let twos = bounded * std::f32::consts::LOG2_E;
    let whole = round(twos);
    let rest = (twos - whole as f32) * std::f32::consts::LN_2;
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0 + rest / 120.0))));
    let power = f32::from_bits(((whole + 127) << 23) as u32);
    if x < -60.0 { 0.0 } else { series * power }
}

/// Folds each of eight lanes apart, then the lanes: the order is fixed, yet it vectorizes.
#[inline(always)]
fn reduce(values: &[f32], start: f32, map: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for vector in vectors {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], map(vector[lane]));
        }
    }
    lanes.into_iter().chain(rest.iter().map(|&value| map(value))).fold(start, &join)
}

#[inline(always)]
pub fn mean_square(values: &[f32]) -> f32 {
    reduce(values, 0.0, |value| value * value, |a, b| a + b) / values.len() as f32
}

#[inline(always)]
pub fn maximum(values: &[f32]) -> f32 {
    reduce(values, f32::NEG_INFINITY, |value| value, |a, b| if a < b { b } else { a })
}

/// Replaces scores by their exponentials, relative to the largest, and returns the sum.
#[inline(always)]
pub fn exponentiate(scores: &mut [f32]) -> f32 {
    let largest = maximum(scores);
    for score in scores.iter_mut() {
        *score = exp(*score - largest);
    }
    reduce(scores, 0.0, |value| value, |a, b| a + b)
}

/// The natural logarithm of the probability of `token`. Overwrites `logits`.
pub fn log_probability(logits: &mut [f32], token: u32) -> f32 {
    let relative = logits[token as usize] - maximum(logits);
    relative - exponentiate(logits).ln()
}

/// Scales each row to a root mean square of one, then each column by its gain.
pub struct RmsNorm {
    pub gains: Vec<f32>,
    pub epsilon: f32,
}

impl RmsNorm {
    #[inline(always)]
    pub(super) fn apply(&self, row: &[f32], output: &mut [f32]) {
        let factor = (mean_square(row) + self.epsilon).sqrt().recip();
        for ((output, value), gain) in output.iter_mut().zip(row).zip(&self.gains) {
            *output = value * factor * gain;
        }
    }
}

impl CustomOp1 for RmsNorm {
    fn name(&self) -> &'static str {
        "rms-norm"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        map_rows(storage, layout, self.gains.len(), self.gains.len(), |row, output| self.apply(row, output))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    Silu,
    /// In its tanh form.
    Gelu,
}

impl Activation {
    /// Both are x times the logistic function of `linear × x + cubic × x³`: of x, or of twice what GELU gives to tanh.
    pub fn coefficients(self) -> [f32; 2] {
        match self {
            Self::Silu => [1.0, 0.0],
            Self::Gelu => [1.595_769_2, 0.071_354_82],
        }
    }
}

/// `[tokens, 2 × width]` to `[tokens, width]`: the activation of the first half, times the second.
pub struct Gate {
    pub width: usize,
    pub activation: Activation,
}

impl CustomOp1 for Gate {
    fn name(&self) -> &'static str {
        "gate"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let [linear, cubic] = self.activation.coefficients();
        map_rows(storage, layout, 2 * self.width, self.width, |row, output| {
            let (gates, values) = row.split_at(self.width);
            for ((output, gate), value) in output.iter_mut().zip(gates).zip(values) {
                *output = gate * value / (1.0 + exp(-gate * (linear + cubic * gate * gate)));
            }
        })
    }
}

/// Scales each row to a mean of zero and a variance of one, then each column by its gain and its bias.
pub struct LayerNorm {
    pub gains: Vec<f32>,
    pub biases: Vec<f32>,
    pub epsilon: f32,
}

impl CustomOp1 for LayerNorm {
    fn name(&self) -> &'static str {
        "layer-norm"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let width = self.gains.len();
        map_rows(storage, layout, width, width, |row, output| {
            let mean = reduce(row, 0.0, |value| value, |a, b| a + b) / width as f32;
            let squares = reduce(row, 0.0, |value| (value - mean) * (value - mean), |a, b| a + b);
            let factor = (squares / width as f32 + self.epsilon).sqrt().recip();
            for (((output, value), gain), bias) in output.iter_mut().zip(row).zip(&self.gains).zip(&self.biases) {
                *output = (value - mean) * factor * gain + bias;
            }
        })
    }
}

/// Each value times the normal distribution's mass below it.
pub struct Gelu {
    pub width: usize,
}

impl CustomOp1 for Gelu {
    fn name(&self) -> &'static str {
        "gelu"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        map_rows(storage, layout, self.width, self.width, |row, output| {
            for (output, &value) in output.iter_mut().zip(row) {
                // Abramowitz and Stegun's 7.1.26, for the mass of one tail.
                let t = 1.0 / (1.0 + 0.231_641_9 * value.abs());
                let series =
                    t * (0.254_829_6 + t * (-0.284_496_74 + t * (1.421_413_7 + t * (-1.453_152 + t * 1.061_405_4))));
                let tail = 0.5 * series * exp(-0.5 * value * value);
                *output = value * if value < 0.0 { tail } else { 1.0 - tail };
            }
        })
    }
}

fn map_rows(
    storage: &CpuStorage,
    layout: &Layout,
    columns: usize,
    output_columns: usize,
    map: impl Fn(&[f32], &mut [f32]) + Sync,
) -> Result<(CpuStorage, Shape)> {
    let (input, rows) = rows_of(storage, layout, columns)?;
    let mut output = vec![0.0; rows * output_columns];
    pool::split_chunks(&mut output, output_columns, |row, output| map(&input[row * columns..][..columns], output));
    Ok((CpuStorage::F32(output), (rows, output_columns).into()))
}
