//! The inner loop that matrix products and attention share: a block of 16 rows by 32 columns,
//! times up to four inputs, in integers.
//!
//! Rows are interleaved by pairs of columns. One dot instruction against a repeated pair of inputs
//! then advances several rows at once, and no sum across lanes is ever needed.

use std::hint::black_box;

use super::simd::{LANES, Pairs, Simd};

pub const COLUMNS: usize = 32;
pub const GROUPS: usize = 2;
pub const ROWS: usize = GROUPS * LANES;
/// The most inputs that share one pass over a block. More would not fit x86's sixteen registers.
pub const TILE: usize = 4;
const PAIRS: usize = COLUMNS / 2;

/// `[pair of columns][group of rows]`
#[derive(Clone, Copy)]
pub struct Block<W>(pub [[Pairs<W>; GROUPS]; PAIRS]);

/// The 32 inputs that meet a block's columns.
pub type Inputs = [i16; COLUMNS];

pub trait Weight: Copy + Default {
    fn load<S: Simd>(simd: S, pairs: &Pairs<Self>) -> S::Pairs;
}

impl Weight for i8 {
    #[inline(always)]
    fn load<S: Simd>(simd: S, pairs: &Pairs<i8>) -> S::Pairs {
        simd.widen_pairs(pairs)
    }
}

impl Weight for i16 {
    #[inline(always)]
    fn load<S: Simd>(simd: S, pairs: &Pairs<i16>) -> S::Pairs {
        simd.load_pairs(pairs)
    }
}

impl<W: Weight> Default for Block<W> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<W: Weight> Block<W> {
    pub fn get(&self, row: usize, column: usize) -> W {
        self.0[column / 2][row / LANES][row % LANES][column % 2]
    }

    pub fn set(&mut self, row: usize, column: usize, weight: W) {
        self.0[column / 2][row / LANES][row % LANES][column % 2] = weight;
    }

    pub fn set_row(&mut self, row: usize, weights: &[W; COLUMNS]) {
        for (slot, pair) in self.0.iter_mut().zip(weights.as_chunks().0) {
            slot[row / LANES][row % LANES] = *pair;
        }
    }

    /// The exact products of `G` groups of rows, from `first_group` on, with `T` inputs.
    #[inline(always)]
    pub fn dot<S: Simd, const G: usize, const T: usize>(
        &self,
        simd: S,
        steps: Steps,
        first_group: usize,
        inputs: &[Inputs; T],
    ) -> [[S::Integers; G]; T] {
        let first_group = first_group.min(GROUPS - G);
        let mut sums = [[simd.zero(); G]; T];
        for pair in 0..steps.count(PAIRS) {
            for group in 0..G {
                let weights = W::load(simd, &self.0[pair][first_group + group]);
                for input in 0..T {
                    let values = simd.splat_pair(&inputs[input].as_chunks().0[pair]);
                    sums[input][group] = simd.dot(weights, values, sums[input][group]);
                }
            }
        }
        sums
    }
}

/// Hides a loop's length from LLVM. It would unroll the loop and hoist its loads, and browsers then
/// spill registers: a third slower.
#[derive(Clone, Copy)]
pub struct Steps(usize);

impl Steps {
    #[inline(always)]
    pub fn hidden() -> Self {
        Self(black_box(usize::MAX).max(1))
    }

    #[inline(always)]
    pub fn count(self, length: usize) -> usize {
        self.0.min(length)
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
