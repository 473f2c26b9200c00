//! Quantizes runs of 256 weights into Q4_K, Q5_K and Q6_K.
//!
//! Each block tries a few steps around the one that just spans it, refits each by least squares, and keeps the best.
//! Larger weights count for more. Its levels are then rounded again, against the scale that is really stored.

use std::array::from_fn;

use half::f16;

pub const RUN: usize = 256;
const LANES: usize = 8;
/// In levels, by which a block's span is stretched or shrunk.
const STRETCHES: [f32; 11] = [0.0, -1.0, -0.8, -0.6, -0.4, -0.2, 0.2, 0.4, 0.6, 0.8, 1.0];

/// By lanes, so that it vectorizes, and gives the same bits on every processor.
#[inline(always)]
fn sum<const N: usize>(term: impl Fn(usize) -> f32) -> f32 {
    let lanes: [f32; LANES] = from_fn(|lane| (0..N / LANES).map(|part| term(part * LANES + lane)).sum());
    lanes.iter().sum()
}

/// The nearest whole number from `lowest` to `highest`.
#[inline(always)]
fn nearest(value: f32, lowest: f32, highest: f32) -> f32 {
    const ROUNDER: f32 = 12_582_912.0;
    value.clamp(lowest, highest) + ROUNDER - ROUNDER
}

fn inverse(scale: f32) -> f32 {
    if scale.abs() < 1e-30 { 0.0 } else { 1.0 / scale }
}

fn extreme(values: &[f32]) -> f32 {
    values.iter().fold(0.0, |extreme, &value| if value.abs() > extreme.abs() { value } else { extreme })
}

fn importance<const N: usize>(values: &[f32; N]) -> [f32; N] {
    let usual = (sum::<N>(|index| values[index] * values[index]) / N as f32).sqrt();
    values.map(|value| usual + value.abs())
}

/// `[scale, depth]`, neither negative, for `scale × level − depth` with levels from 0 to `top`.
fn fit_with_depth(values: &[f32; 32], top: f32) -> [f32; 2] {
    let (lowest, highest) =
        values.iter().fold((0.0f32, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)));
    let weights = importance(values);
    let (total, of_values) = (sum::<32>(|index| weights[index]), sum::<32>(|index| weights[index] * values[index]));
    let (mut best, mut least_error) = ([(highest - lowest) / top, -lowest], f32::INFINITY);
    for stretch in STRETCHES {
        let factor = (top + stretch) * inverse(highest - lowest);
        let levels = values.map(|value| nearest((value - lowest) * factor, 0.0, top));
        let weighted: [f32; 32] = from_fn(|index| weights[index] * levels[index]);
        let [of_levels, squares] =
            [sum::<32>(|index| weighted[index]), sum::<32>(|index| weighted[index] * levels[index])];
        let products = sum::<32>(|index| weighted[index] * values[index]);
        let depth = ((of_levels * products - squares * of_values) / (total * squares - of_levels * of_levels)).max(0.0);
        let scale = (products + depth * of_levels) / squares;
        let error = sum::<32>(|index| weights[index] * (scale * levels[index] - depth - values[index]).powi(2));
        if error < least_error && scale >= 0.0 {
            (best, least_error) = ([scale, depth], error);
        }
    }
    best
}

/// For `scale × level` with levels from -32 to 31.
fn fit_scale(values: &[f32; 16]) -> f32 {
    let (weights, extreme) = (importance(values), extreme(values));
    let (mut best, mut most_explained) = (0.0, 0.0);
    for stretch in STRETCHES {
        let levels = values.map(|value| nearest(-value * (32.0 + stretch) * inverse(extreme), -32.0, 31.0));
        let products = sum::<16>(|index| weights[index] * levels[index] * values[index]);
        let scale = products / sum::<16>(|index| weights[index] * levels[index] * levels[index]);
        if scale * products > most_explained {
            (best, most_explained) = (scale, scale * products);
        }
    }
    best
}

/// Q4_K or Q5_K.
pub fn push_with_depth(values: &[f32; RUN], bits: u32, bytes: &mut Vec<u8>) {
    let (blocks, top) = (values.as_chunks::<32>().0, ((1 << bits) - 1) as f32);
    let fits: [[f32; 2]; 8] = from_fn(|block| fit_with_depth(&blocks[block], top));
    let units: [f16; 2] = from_fn(|which| f16::from_f32(extreme(&fits.map(|fit| fit[which])) / 63.0));
    let multiples: [[u8; 8]; 2] =
        from_fn(|which| fits.map(|fit| nearest(fit[which] * inverse(units[which].to_f32()), 0.0, 63.0) as u8));
    let levels: [[u8; 32]; 8] = from_fn(|block| {
        let [scale, depth] = from_fn(|which| units[which].to_f32() * f32::from(multiples[which][block]));
        blocks[block].map(|value| nearest((value + depth) * inverse(scale), 0.0, top) as u8)
    });

    bytes.extend(units.iter().flat_map(|unit| unit.to_le_bytes()));
    bytes.extend(multiples.iter().flat_map(|own| (0..4).map(|block| own[block] | own[block + 4] >> 4 << 6)));
    bytes.extend((4..8).map(|block| multiples[0][block] & 0x0f | multiples[1][block] << 4));
    if bits == 5 {
        bytes.extend((0..32).map(|column| (0..8).map(|block| levels[block][column] >> 4 << block).sum::<u8>()));
    }
    for [low, high] in levels.as_chunks().0 {
        bytes.extend(low.iter().zip(high).map(|(low, high)| low & 0x0f | high << 4));
    }
}

/// Q6_K.
pub fn push_six_bits(values: &[f32; RUN], bytes: &mut Vec<u8>) {
    let scales: [f32; 16] = from_fn(|group| fit_scale(&values.as_chunks().0[group]));
    let unit = f16::from_f32(extreme(&scales) / -128.0);
    let multiples = scales.map(|scale| nearest(scale * inverse(unit.to_f32()), -128.0, 127.0));
    let factors = multiples.map(|multiple| inverse(unit.to_f32() * multiple));
    let levels: [u8; RUN] = from_fn(|index| (nearest(values[index] * factors[index / 16], -32.0, 31.0) + 32.0) as u8);

    for half in levels.chunks(128) {
        bytes.extend((0..64).map(|index| half[index] & 0x0f | half[index + 64] << 4));
    }
    for half in levels.chunks(128) {
        bytes.extend(
            (0..32).map(|column| (0..4).map(|block| half[32 * block + column] >> 4 << (2 * block)).sum::<u8>()),
        );
    }
    bytes.extend(multiples.map(|multiple| (multiple as i8).cast_unsigned()));
    bytes.extend(unit.to_le_bytes());
}
