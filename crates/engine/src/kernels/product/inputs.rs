//! Activations as integers, in the form that one of the dot instructions takes.

use std::array::from_fn;

use bytemuck::cast;

use super::formats::{Format, Second};
use super::levels::STEPS;
use crate::kernels::elementwise::{largest_magnitude, mean_square, quantize, round, scale_for, scale_of};
use crate::kernels::pool::{self, Disjoint};
use crate::kernels::tile::COLUMNS;

/// Beside 8-bit weights, 8-bit inputs would lose more than the weights did, and mostly in the few blocks that hold an
/// outlier. A block whose largest value is this many times its token's root mean square is multiplied a second time,
/// with what rounding left over.
const OUTLIER: f32 = 4.0;
/// Less is not worth handing to another thread.
const ENTRIES_IN_A_TASK: usize = 256;

/// A token's 32 values for one block of columns. `PARTS` is 1 for bytes and 2 for 16-bit integers.
#[derive(Clone, Copy)]
pub struct Entry<const PARTS: usize> {
    /// `[step][part]`. Of 16-bit integers, the first part has the step's even columns.
    pub lanes: [[i32; PARTS]; STEPS],
    /// What each of a block's sums starts from, which takes off the levels' offset.
    pub starts: [i32; 2],
    /// For bytes. Sixteen bits need only one scale for the whole token.
    pub scale: f32,
    /// Of the values, for the weights' minimum.
    pub sum: f32,
    pub token: u32,
}

impl<const PARTS: usize> Entry<PARTS> {
    const EMPTY: Self = Self { lanes: [[0; PARTS]; STEPS], starts: [0; 2], scale: 0.0, sum: 0.0, token: 0 };

    #[inline(always)]
    fn new(integers: &[i16; COLUMNS], scale: f32, token: usize, weights: Weights) -> Self {
        let mut lanes = [[0; PARTS]; STEPS];
        if PARTS == 1 {
            let bytes: [i8; COLUMNS] = from_fn(|place| integers[place] as i8);
            lanes.as_flattened_mut().copy_from_slice(&cast::<_, [i32; STEPS]>(bytes));
        } else {
            let paired: [i16; COLUMNS] = from_fn(|place| integers[place / 4 * 4 + [0, 2, 1, 3][place % 4]]);
            lanes.as_flattened_mut().copy_from_slice(&cast::<_, [i32; 2 * STEPS]>(paired));
        }
        let total = |half: &[i16]| half.iter().map(|&integer| i32::from(integer)).sum::<i32>();
        let (first, last) = (total(&integers[..COLUMNS / 2]), total(&integers[COLUMNS / 2..]));
        let sums = if weights.second == Second::Scale { [first, last] } else { [first + last, 0] };
        let starts = [-weights.offset * sums[0], -weights.offset * sums[1]];
        Self { lanes, starts, scale, sum: scale * (first + last) as f32, token: token as u32 }
    }
}

/// What inputs must know of the weights that they will meet.
#[derive(Clone, Copy)]
pub struct Weights {
    offset: i32,
    second: Second,
    is_fine: bool,
}

impl Weights {
    /// `is_centred` is for levels that reach the instruction without their offset.
    pub fn of<F: Format>(is_centred: bool) -> Self {
        Self { offset: if is_centred { 0 } else { F::OFFSET }, second: F::SECOND, is_fine: F::BITS == 8 }
    }
}

pub struct Inputs<const PARTS: usize> {
    /// By block, then by token.
    pub entries: Vec<Entry<PARTS>>,
    /// Where each block's entries start, and the last one's end.
    pub bounds: Vec<usize>,
    pub token_scales: Vec<f32>,
}

impl<const PARTS: usize> Inputs<PARTS> {
    /// `values` is `[token][column]`.
    pub fn new(values: &[f32], columns: usize, weights: Weights) -> Self {
        let (blocks, values) = (columns / COLUMNS, values.as_chunks::<COLUMNS>().0);
        let tokens = values.len() / blocks;
        // `[token][block]`: the magnitude that becomes the largest integer, and whether a second entry follows.
        let (mut ranges, tokens_in_a_task) = (vec![(0.0, false); values.len()], ENTRIES_IN_A_TASK.div_ceil(blocks));
        pool::split_chunks(&mut ranges, tokens_in_a_task * blocks, |task, ranges| {
            for (ranges, values) in
                ranges.chunks_mut(blocks).zip(values[task * tokens_in_a_task * blocks..].chunks(blocks))
            {
                Self::find_ranges(values, weights, ranges);
            }
        });
        let count = |block: usize| tokens + (0..tokens).filter(|token| ranges[token * blocks + block].1).count();
        let mut bounds = vec![0; blocks + 1];
        (0..blocks).for_each(|block| bounds[block + 1] = bounds[block] + count(block));

        let (mut entries, blocks_in_a_task) = (vec![Entry::EMPTY; bounds[blocks]], ENTRIES_IN_A_TASK.div_ceil(tokens));
        let shared = Disjoint::new(&mut entries);
        pool::split(blocks.div_ceil(blocks_in_a_task), |tasks| {
            for block in tasks.start * blocks_in_a_task..blocks.min(tasks.end * blocks_in_a_task) {
                // SAFETY: these are the block's own entries, and one thread has the block.
                let mut places = unsafe { shared.part(bounds[block]..bounds[block + 1]) }.iter_mut();
                for token in 0..tokens {
                    let index = token * blocks + block;
                    Self::round(&values[index], ranges[index], |integers, scale| {
                        *places.next().expect("they were counted") = Entry::new(integers, scale, token, weights);
                    });
                }
            }
        });
        let scale = |token: usize| if PARTS == 1 { 1.0 } else { scale_of(ranges[token * blocks].0, i16::MAX).0 };
        Self { entries, bounds, token_scales: (0..tokens).map(scale).collect() }
    }

    fn find_ranges(token: &[[f32; COLUMNS]], weights: Weights, ranges: &mut [(f32, bool)]) {
        if PARTS == 2 {
            return ranges.fill((largest_magnitude(token.as_flattened()), false));
        }
        let usual = if weights.is_fine { OUTLIER * mean_square(token.as_flattened()).sqrt() } else { f32::INFINITY };
        for (range, values) in ranges.iter_mut().zip(token) {
            let largest = largest_magnitude(values);
            *range = (largest, largest > usual);
        }
    }

    #[inline(always)]
    fn round(values: &[f32; COLUMNS], (largest, is_refined): (f32, bool), mut take: impl FnMut(&[i16; COLUMNS], f32)) {
        let ((scale, inverse), mut integers) =
            (scale_of(largest, if PARTS == 1 { 127 } else { i16::MAX }), [0; COLUMNS]);
        quantize(values, inverse, &mut integers);
        take(&integers, if PARTS == 1 { scale } else { 1.0 });
        if is_refined {
            let rest: [f32; COLUMNS] = from_fn(|place| values[place] * inverse - round(values[place] * inverse) as f32);
            let (fine, inverse) = scale_for(&rest, 127);
            quantize(&rest, inverse, &mut integers);
            take(&integers, scale * fine);
        }
    }
}
