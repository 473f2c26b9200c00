//! Attention's inner loop: a block of 16 rows by 32 columns, times up to four inputs, in integers.
//!
//! Rows are interleaved by pairs of columns. One dot instruction against a repeated pair of inputs
//! then advances several rows at once, and no sum across lanes is ever needed.

use bytemuck::{cast, cast_ref};

use super::simd::{LANES, Simd};
use super::tile::{COLUMNS, GROUPS, opaque, unroll};

/// The most inputs that share one pass over a block. More would not fit x86's sixteen registers.
pub const TILE: usize = 4;
const PAIRS: usize = COLUMNS / 2;

/// Two neighbouring columns of each row of a group: `[row][column]`.
type Pairs<T> = [[T; 2]; LANES];

/// `[group of rows][pair of columns]`
#[derive(Clone, Copy)]
pub struct Block<W>([[Pairs<W>; PAIRS]; GROUPS]);

/// The 32 inputs that meet a block's columns.
pub type Inputs = [i16; COLUMNS];

pub trait Weight: Copy + Default + Sync {
    /// The largest magnitude that is stored.
    const LIMIT: i16;

    fn of(integer: i32) -> Self;
    fn load<S: Simd>(simd: S, pairs: &Pairs<Self>) -> S::Integers;
}

impl Weight for i8 {
    const LIMIT: i16 = 127;

    #[inline(always)]
    fn of(integer: i32) -> Self {
        integer as i8
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, pairs: &Pairs<i8>) -> S::Integers {
        simd.widen_pairs(cast_ref(pairs))
    }
}

impl Weight for i16 {
    /// A block's 32 products of such numbers still fit a 32-bit sum.
    const LIMIT: i16 = 8191;

    #[inline(always)]
    fn of(integer: i32) -> Self {
        integer as i16
    }

    #[inline(always)]
    fn load<S: Simd>(simd: S, pairs: &Pairs<i16>) -> S::Integers {
        simd.load_integers(&cast(*pairs))
    }
}

impl<W: Weight> Default for Block<W> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<W: Weight> Block<W> {
    pub fn set(&mut self, row: usize, column: usize, weight: W) {
        self.0[row / LANES][column / 2][row % LANES][column % 2] = weight;
    }

    pub fn set_row(&mut self, row: usize, weights: &[W; COLUMNS]) {
        for (slot, pair) in self.0[row / LANES].iter_mut().zip(weights.as_chunks().0) {
            slot[row % LANES] = *pair;
        }
    }

    /// The exact products of `G` groups of rows, from `first_group` on, with `T` inputs.
    #[inline(always)]
    pub fn dot<S: Simd, const G: usize, const T: usize>(
        &self,
        simd: S,
        first_group: usize,
        inputs: &[Inputs; T],
    ) -> [[S::Integers; G]; T] {
        // V8 adds an offset to the memory's base once for all the loads that share it.
        let groups: [_; G] = std::array::from_fn(|group| opaque(&self.0[first_group + group]));
        let inputs = inputs.each_ref().map(opaque);
        let mut sums = [[simd.splat_integer(0); G]; T];
        unroll!(|pair| in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] {
            for group in 0..G {
                let weights = W::load(simd, &groups[group][pair]);
                for input in 0..T {
                    let values = simd.splat_integer(cast(inputs[input].as_chunks::<2>().0[pair]));
                    sums[input][group] = simd.dot_shorts(weights, values, sums[input][group]);
                }
            }
        });
        sums
    }
}

/// Evaluates `$body` with constants for a tile of `$inputs` inputs: `$T` for their number, and `$G`
/// for as many groups of rows as then fit the registers.
macro_rules! with_tile_shape {
    ($inputs:expr, |$G:ident, $T:ident| $body:expr) => {{
        const TALL: usize = if cfg!(target_arch = "wasm32") { 1 } else { 2 };
        match $inputs {
            1 => $crate::kernels::block::with_tile_shape!(@ $G = 2, $T = 1, $body),
            2 => $crate::kernels::block::with_tile_shape!(@ $G = 2, $T = 2, $body),
            3 => $crate::kernels::block::with_tile_shape!(@ $G = TALL, $T = 3, $body),
            _ => $crate::kernels::block::with_tile_shape!(@ $G = TALL, $T = 4, $body),
        }
    }};
    (@ $G:ident = $groups:expr, $T:ident = $inputs:expr, $body:expr) => {{
        const $G: usize = $groups;
        const $T: usize = $inputs;
        $body
    }};
}
pub(super) use with_tile_shape;
