//! The inner loop that matrix products and attention share: a block of 16 rows by 32 columns,
//! times up to four inputs, in integers.
//!
//! Rows are interleaved by pairs of columns. One dot instruction against a repeated pair of inputs
//! then advances several rows at once, and no sum across lanes is ever needed.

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
        first_group: usize,
        inputs: &[Inputs; T],
    ) -> [[S::Integers; G]; T] {
        // A group's pairs are every other one from its first on.
        let groups: [&[Pairs<W>; GROUPS * PAIRS - 1]; G] = std::array::from_fn(|group| {
            opaque(self.0.as_flattened()[first_group + group..].first_chunk().expect("there are two groups"))
        });
        // V8 adds an offset to the memory's base once for all the loads that share it.
        let inputs = inputs.each_ref().map(opaque);
        let mut sums = [[simd.zero(); G]; T];
        unroll!(|pair| in [0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15] {
            for group in 0..G {
                let weights = W::load(simd, &groups[group][GROUPS * pair]);
                for input in 0..T {
                    let values = simd.splat_pair(&inputs[input].as_chunks().0[pair]);
                    sums[input][group] = simd.dot(weights, values, sums[input][group]);
                }
            }
        });
        sums
    }
}

/// Hides a value from LLVM, where a browser will compile its output again.
///
/// Offsets from a hidden address stay in the loads themselves, instead of being added one by one.
#[inline(always)]
pub fn opaque<T>(value: T) -> T {
    if cfg!(target_arch = "wasm32") { std::hint::black_box(value) } else { value }
}

/// Repeats `$body` for each index, with a way out after each that is never taken. Without it, LLVM
/// moves all the loads ahead of all the sums, and browsers spill them: a third slower.
macro_rules! unroll {
    (|$index:ident| in [$($value:literal)*] $body:block) => {
        let never = $crate::kernels::block::opaque(usize::MAX);
        'steps: {$(
            let $index: usize = $value;
            $body
            if $index == never {
                break 'steps;
            }
        )*}
    };
}
pub(super) use unroll;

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
