//! Rows of one block type, in panels of 16, and their product with activations.

use std::cell::Cell;
use std::collections::TryReserveError;
use std::marker::PhantomData;
use std::ops::Range;

use super::formats::{Format, Second, fractions};
use super::inputs::{Inputs, Weights};
use super::levels::STEPS;
use super::streams::{MOST_STREAMS, STREAMS};
use super::sweep::{Bytes, Method, Shorts, SmallBytes, Sweep, Totals};
use crate::kernels::elementwise::{largest_magnitude, scale_of};
use crate::kernels::pool::{self, Disjoint};
use crate::kernels::simd::{self, ByteDot, Kernel, LANES, Simd};
use crate::kernels::tile::{COLUMNS, ROWS};

/// For more tokens, it pays to unpack a block once. For four panes, that is a third slower.
const MOST_PACKED_TOKENS: usize = 8;

thread_local! {
    /// All zero between products. Threads share WebAssembly's allocator under one lock, so this is not made anew.
    static TOTALS: Cell<Vec<Totals>> = const { Cell::new(Vec::new()) };
}

/// Where a product goes: from `first` on, in each token's `width` values.
pub struct Output<'a> {
    pub values: Disjoint<'a, f32>,
    pub width: usize,
    pub first: usize,
}

/// [`Panels`] of any format.
pub trait Part: Sync {
    fn rows(&self) -> usize;
    /// Takes whole rows as the file stores them, and a multiple of 16 unless they are the last. This thread
    /// first calls `meanwhile`. Returns whether all their scales were numbers.
    fn push_rows(&mut self, stored: &[u8], meanwhile: &mut dyn FnMut()) -> bool;
    fn append_row(&self, row: usize, values: &mut Vec<f32>);
    /// `values` is `[token][column]`.
    fn multiply(&self, values: &[f32], output: &Output);
    /// Its units as they lie in memory, and its rows' scales.
    #[cfg(feature = "webgpu")]
    fn packed(&self) -> [&[u8]; 2];
}

pub struct Panels<F> {
    /// `[panel][stored block]`
    units: Vec<F>,
    /// What each row's fractions are of.
    row_scales: Vec<[f32; ROWS]>,
    rows: usize,
    across: usize,
}

impl<F: Format> Panels<F> {
    pub fn with_capacity(rows: usize, columns: usize) -> Result<Self, TryReserveError> {
        let across = columns / COLUMNS / F::BLOCKS;
        let mut panels = Self { units: Vec::new(), row_scales: Vec::new(), rows: 0, across };
        panels.units.try_reserve_exact(rows.div_ceil(ROWS).saturating_mul(across))?;
        panels.row_scales.try_reserve_exact(rows.div_ceil(ROWS))?;
        Ok(panels)
    }

    fn panel(&self, index: usize) -> &[F] {
        &self.units[index * self.across..][..self.across]
    }

    /// Returns the rows' scales.
    fn fill(panel: &mut [F], stored: &[u8], floats: &mut Vec<[f32; 2]>) -> [f32; ROWS] {
        let mut row_scales = [0.0; ROWS];
        for (row, stored) in stored.chunks(panel.len() * F::STORED_BYTES).take(ROWS).enumerate() {
            floats.clear();
            floats.extend(stored.chunks_exact(F::STORED_BYTES).map(F::floats));
            let (scale, inverse) = scale_of(largest_magnitude(floats.as_flattened()), i16::MAX);
            row_scales[row] = scale;
            for ((unit, stored), floats) in panel.iter_mut().zip(stored.chunks_exact(F::STORED_BYTES)).zip(&*floats) {
                unit.set_row(row, stored, fractions(*floats, inverse));
            }
        }
        row_scales
    }

    pub(super) fn multiply_by<M: Method<PARTS>, const PARTS: usize>(
        &self,
        values: &[f32],
        output: &Output,
        run: impl Run,
    ) {
        let inputs = &Inputs::<PARTS>::new(values, self.across * F::BLOCKS * COLUMNS, Weights::of::<F>(M::IS_CENTRED));
        let multiply = |panels, streams| self.multiply_panels::<M, PARTS>(panels, streams, inputs, output, run);
        STREAMS.run(inputs.token_scales.len(), self.row_scales.len(), size_of_val(&self.units[..]), &multiply);
    }

    fn multiply_panels<M: Method<PARTS>, const PARTS: usize>(
        &self,
        all: Range<usize>,
        streams: usize,
        inputs: &Inputs<PARTS>,
        output: &Output,
        run: impl Run,
    ) {
        let (tokens, tasks) = (inputs.token_scales.len(), all.len().div_ceil(streams));
        pool::split(tasks, |range| {
            let (mut panels, mut all_totals) = ([&self.units[..0]; MOST_STREAMS], TOTALS.take());
            all_totals.resize(streams * tokens, Totals::default());
            for task in range {
                // The next task's panels follow these in memory, so each stream runs on.
                let indices = (all.start + task..all.end).step_by(tasks);
                panels.iter_mut().zip(indices.clone()).for_each(|(panel, index)| *panel = self.panel(index));
                let totals = &mut all_totals[..indices.len() * tokens];
                let (panels, method) = (&panels[..indices.len()], PhantomData::<M>);
                if tokens > MOST_PACKED_TOKENS {
                    run.run(Sweep::<F, M, PARTS, true> { panels, inputs, totals, method });
                } else {
                    run.run(Sweep::<F, M, PARTS, false> { panels, inputs, totals, method });
                }
                for (index, totals) in indices.zip(totals.chunks_mut(tokens)) {
                    // SAFETY: one thread has the panel.
                    unsafe {
                        output.write(index * ROWS..self.rows, totals, &self.row_scales[index], &inputs.token_scales)
                    }
                }
            }
            TOTALS.set(all_totals);
        });
    }
}

impl Output<'_> {
    /// Writes the first 16 of `rows`, for each token, and leaves its totals at zero.
    ///
    /// # Safety
    /// No other thread may be writing the same rows.
    unsafe fn write(&self, rows: Range<usize>, totals: &mut [Totals], row_scales: &[f32; ROWS], token_scales: &[f32]) {
        let present = ROWS.min(rows.len());
        for (token, (totals, token_scale)) in totals.iter_mut().zip(token_scales).enumerate() {
            let start = token * self.width + self.first + rows.start;
            // SAFETY: the caller has these rows to itself.
            let output = unsafe { self.values.part(start..start + present) };
            let mut scaled: [f32; ROWS] = bytemuck::cast(std::mem::take(totals));
            scaled.iter_mut().zip(row_scales).for_each(|(total, row_scale)| *total = *total * row_scale * token_scale);
            // A copy of unknown length is a call out of WebAssembly.
            match output.first_chunk_mut() {
                Some(whole) => *whole = scaled,
                None => output.copy_from_slice(&scaled[..present]),
            }
        }
    }
}

/// Runs a kernel on some [`Simd`].
pub(super) trait Run: Copy + Sync {
    fn run(self, kernel: impl Kernel<Output = ()>);
}

#[derive(Clone, Copy)]
pub(super) struct Fastest;

impl Run for Fastest {
    fn run(self, kernel: impl Kernel<Output = ()>) {
        simd::run(kernel);
    }
}

#[cfg(target_arch = "x86_64")]
impl Run for simd::Avx2<true> {
    fn run(self, kernel: impl Kernel<Output = ()>) {
        self.run_with_vnni(kernel);
    }
}

impl<F: Format> Part for Panels<F> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn push_rows(&mut self, stored: &[u8], meanwhile: &mut dyn FnMut()) -> bool {
        let (row_bytes, done, across) = (self.across * F::STORED_BYTES, self.row_scales.len(), self.across);
        assert_eq!(self.rows, done * ROWS, "rows may only follow whole panels");
        self.rows += stored.len() / row_bytes;
        let added = self.rows.div_ceil(ROWS) - done;
        self.row_scales.resize(done + added, [0.0; ROWS]);
        // Touching fresh memory is much of the time, so each thread is the first to touch its own panels.
        let units = Disjoint::new(&mut self.units.spare_capacity_mut()[..added * across]);
        let row_scales = Disjoint::new(&mut self.row_scales[done..]);
        pool::split_after(meanwhile, added, |range| {
            let mut floats = Vec::with_capacity(across);
            for index in range {
                // SAFETY: one thread has the panel, and all its units are written before they are read.
                let (panel, scales) = unsafe {
                    let panel = units.part(index * across..(index + 1) * across);
                    panel.iter_mut().for_each(|unit| _ = unit.write(F::EMPTY));
                    (panel.assume_init_mut(), &mut row_scales.part(index..index + 1)[0])
                };
                *scales = Self::fill(panel, &stored[index * ROWS * row_bytes..], &mut floats);
            }
        });
        // SAFETY: every panel up to there has been written.
        unsafe { self.units.set_len((done + added) * across) }
        self.row_scales[done..].as_flattened().iter().all(|scale| scale.is_finite())
    }

    fn append_row(&self, row: usize, values: &mut Vec<f32>) {
        let scale = self.row_scales[row / ROWS][row % ROWS];
        simd::run(Expand { panel: self.panel(row / ROWS), row: row % ROWS, scale, values });
    }

    #[cfg(feature = "webgpu")]
    fn packed(&self) -> [&[u8]; 2] {
        // SAFETY: a format is integers with no padding, which a test of `Packing` holds each one's size to.
        let units = unsafe { std::slice::from_raw_parts(self.units.as_ptr().cast(), size_of_val(&self.units[..])) };
        [units, bytemuck::cast_slice(&self.row_scales)]
    }

    fn multiply(&self, values: &[f32], output: &Output) {
        // The conditions are constants where they can be, so that no build compiles kernels that it cannot use.
        if const { ByteDot::IS_RELAXED }
            && let dot @ (ByteDot::Signed | ByteDot::Unsigned) = ByteDot::here()
        {
            if const { F::BITS == 8 } && dot == ByteDot::Signed {
                self.multiply_by::<Bytes<true>, 1>(values, output, Fastest);
            } else {
                self.multiply_by::<Bytes<false>, 1>(values, output, Fastest);
            }
        } else if const { F::BITS < 8 && (ByteDot::IS_RELAXED || !cfg!(target_arch = "wasm32")) } {
            #[cfg(target_arch = "x86_64")]
            if let Some(vnni) = simd::Avx2::with_vnni() {
                return self.multiply_by::<Bytes<false>, 1>(values, output, vnni);
            }
            self.multiply_by::<SmallBytes, 1>(values, output, Fastest);
        } else {
            self.multiply_by::<Shorts, 2>(values, output, Fastest);
        }
    }
}

/// Appends one row's weights as floats.
struct Expand<'a, F> {
    panel: &'a [F],
    row: usize,
    scale: f32,
    values: &'a mut Vec<f32>,
}

impl<F: Format> Kernel for Expand<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (group, lane) = (self.row / LANES, self.row % LANES);
        for block in 0..self.panel.len() * F::BLOCKS {
            let (unit, block) = (&self.panel[block / F::BLOCKS], block % F::BLOCKS);
            let first = self.scale * simd.store(unit.scales(simd, block, 0, group))[lane];
            let second = self.scale * simd.store(unit.scales(simd, block, 1, group))[lane];
            for step in 0..STEPS {
                let scale = if F::SECOND == Second::Scale && step >= STEPS / 2 { second } else { first };
                let minimum = if F::SECOND == Second::Minimum { second } else { 0.0 };
                let levels = simd.store_integers(unit.levels(simd, block, step, group))[lane].to_le_bytes();
                self.values.extend(levels.map(|level| scale * (i32::from(level) - F::OFFSET) as f32 + minimum));
            }
        }
    }
}
