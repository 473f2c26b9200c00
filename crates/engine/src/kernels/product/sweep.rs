//! The product's inner loop: blocks of weights times a few tokens' inputs, in exact integers.

use std::marker::PhantomData;

use super::formats::{Format, Second};
use super::inputs::{Entry, Inputs};
use super::levels::{STEPS, fourfold};
use crate::kernels::simd::{Kernel, LANES, Lanes, Simd};
use crate::kernels::tile::{GROUPS, opaque, unroll};

/// The entries that share one pass over a block. More would not fit x86's sixteen registers.
const TILE: usize = if cfg!(target_arch = "wasm32") { 2 } else { 4 };

/// A panel's products with one token: `[group][lane]`.
pub type Totals = [[f32; LANES]; GROUPS];

/// Which instruction multiplies. `PARTS` is as in [`Entry`].
pub trait Method<const PARTS: usize> {
    /// Its sums have 16 bits, and must be widened before they can overflow.
    const IS_NARROW: bool = false;
    /// It reads weights as signed.
    const IS_CENTRED: bool = false;

    /// The operand for a step's levels.
    #[inline(always)]
    fn prepare<S: Simd>(simd: S, levels: S::Integers, _part: usize) -> S::Integers {
        if Self::IS_CENTRED { simd.xor(levels, simd.splat_integer(fourfold(0x80))) } else { levels }
    }

    fn dot<S: Simd>(simd: S, inputs: S::Integers, weights: S::Integers, sum: S::Integers) -> S::Integers;
}

/// For any weights, anywhere.
pub struct Shorts;
/// For weights of up to six bits.
pub struct SmallBytes;
/// Where [`Simd::dot_bytes`] is exact.
pub struct Bytes<const IS_CENTRED: bool>;

impl Method<2> for Shorts {
    #[inline(always)]
    fn prepare<S: Simd>(simd: S, levels: S::Integers, part: usize) -> S::Integers {
        if part == 0 { simd.and(levels, simd.splat_integer(0x00ff_00ff)) } else { simd.shift_shorts_right(levels, 8) }
    }

    #[inline(always)]
    fn dot<S: Simd>(simd: S, inputs: S::Integers, weights: S::Integers, sum: S::Integers) -> S::Integers {
        simd.dot_shorts(weights, inputs, sum)
    }
}

impl Method<1> for SmallBytes {
    const IS_NARROW: bool = true;

    #[inline(always)]
    fn dot<S: Simd>(simd: S, inputs: S::Integers, weights: S::Integers, sums: S::Integers) -> S::Integers {
        simd.dot_small(inputs, weights, sums)
    }
}

impl<const IS_CENTRED: bool> Method<1> for Bytes<IS_CENTRED> {
    const IS_CENTRED: bool = IS_CENTRED;

    #[inline(always)]
    fn dot<S: Simd>(simd: S, inputs: S::Integers, weights: S::Integers, sum: S::Integers) -> S::Integers {
        simd.dot_bytes(inputs, weights, sum)
    }
}

/// A block's operands.
trait Source {
    fn weights<S: Simd>(&self, simd: S, step: usize, part: usize, group: usize) -> S::Integers;
    fn scales<S: Simd>(&self, simd: S, which: usize, group: usize) -> S::Floats;
}

/// Unpacks a block as it is used.
struct Packed<'a, F, M, const PARTS: usize>(&'a F, usize, PhantomData<M>);

impl<F: Format, M: Method<PARTS>, const PARTS: usize> Source for Packed<'_, F, M, PARTS> {
    #[inline(always)]
    fn weights<S: Simd>(&self, simd: S, step: usize, part: usize, group: usize) -> S::Integers {
        M::prepare(simd, self.0.levels(simd, self.1, step, group), part)
    }

    #[inline(always)]
    fn scales<S: Simd>(&self, simd: S, which: usize, group: usize) -> S::Floats {
        self.0.scales(simd, self.1, which, group)
    }
}

/// A block that was unpacked once, for many tokens.
#[repr(align(64))]
struct Unpacked<const PARTS: usize> {
    weights: [[[Lanes; GROUPS]; PARTS]; STEPS],
    scales: [Totals; 2],
}

impl<const PARTS: usize> Unpacked<PARTS> {
    #[inline(always)]
    fn fill<S: Simd>(&mut self, simd: S, source: &impl Source, second: Second) {
        for which in 0..if second == Second::Nothing { 1 } else { 2 } {
            for group in 0..GROUPS {
                self.scales[which][group] = simd.store(source.scales(simd, which, group));
            }
        }
        unroll!(|step| in [0 1 2 3 4 5 6 7] {
            for part in 0..PARTS {
                for group in 0..GROUPS {
                    self.weights[step][part][group] = simd.store_integers(source.weights(simd, step, part, group));
                }
            }
        });
    }
}

impl<const PARTS: usize> Source for Unpacked<PARTS> {
    #[inline(always)]
    fn weights<S: Simd>(&self, simd: S, step: usize, part: usize, group: usize) -> S::Integers {
        simd.load_integers(&self.weights[step][part][group])
    }

    #[inline(always)]
    fn scales<S: Simd>(&self, simd: S, which: usize, group: usize) -> S::Floats {
        simd.load(&self.scales[which][group])
    }
}

/// Takes all tokens along a few panels of 16 rows. Each block is read from memory once.
pub struct Sweep<'a, F, M, const PARTS: usize, const UNPACKS: bool> {
    pub panels: &'a [&'a [F]],
    pub inputs: &'a Inputs<PARTS>,
    /// `[panel][token]`
    pub totals: &'a mut [Totals],
    pub method: PhantomData<M>,
}

impl<F: Format, M: Method<PARTS>, const PARTS: usize, const UNPACKS: bool> Kernel for Sweep<'_, F, M, PARTS, UNPACKS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Inputs { entries, bounds, token_scales } = self.inputs;
        let mut unpacked =
            Unpacked::<PARTS> { weights: [[[[0; LANES]; GROUPS]; PARTS]; STEPS], scales: [Totals::default(); 2] };
        for (block, bounds) in bounds.windows(2).enumerate() {
            let entries = &entries[bounds[0]..bounds[1]];
            for (panel, totals) in self.panels.iter().zip(self.totals.chunks_mut(token_scales.len())) {
                let stored = &panel[block / F::BLOCKS];
                // Hidden anew for each pass, or LLVM would move all of a block's loads out of the loop.
                let packed = || Packed::<F, M, PARTS>(opaque(stored), block % F::BLOCKS, PhantomData);
                if const { UNPACKS } {
                    let (tiles, rest) = entries.as_chunks::<TILE>();
                    opaque(&mut unpacked).fill(simd, &packed(), F::SECOND);
                    for tile in tiles {
                        Self::add_block(simd, opaque(&unpacked), tile, totals);
                    }
                    for entry in rest {
                        Self::add_block(simd, opaque(&unpacked), std::array::from_ref(entry), totals);
                    }
                } else {
                    let (tiles, rest) = entries.as_chunks::<2>();
                    for tile in tiles {
                        Self::add_block(simd, &packed(), tile, totals);
                    }
                    for entry in rest {
                        Self::add_block(simd, &packed(), std::array::from_ref(entry), totals);
                    }
                }
            }
        }
    }
}

impl<F: Format, M: Method<PARTS>, const PARTS: usize, const UNPACKS: bool> Sweep<'_, F, M, PARTS, UNPACKS> {
    /// The steps whose products, two for each half of a lane, cannot overflow 16 bits: 8, 4 or 2.
    const NARROW_STEPS: usize = if F::BITS < 8 { i16::MAX as usize / (2 * 127 * ((1 << F::BITS) - 1)) } else { 1 };

    #[inline(always)]
    fn add_block<S: Simd, const T: usize>(
        simd: S,
        source: &impl Source,
        entries: &[Entry<PARTS>; T],
        totals: &mut [Totals],
    ) {
        if const { matches!(F::SECOND, Second::Scale) } {
            Self::add_steps::<S, T, 0, { STEPS / 2 }>(simd, source, entries, totals);
            Self::add_steps::<S, T, { STEPS / 2 }, STEPS>(simd, source, entries, totals);
        } else {
            Self::add_steps::<S, T, 0, STEPS>(simd, source, entries, totals);
        }
    }

    /// The steps from `FIRST` to `END` share a scale.
    #[inline(always)]
    fn add_steps<S: Simd, const T: usize, const FIRST: usize, const END: usize>(
        simd: S,
        source: &impl Source,
        entries: &[Entry<PARTS>; T],
        totals: &mut [Totals],
    ) {
        let (entries, which, zero) = (opaque(entries), usize::from(FIRST > 0), simd.splat_integer(0));
        let (mut sums, mut narrow) = ([[zero; GROUPS]; T], [[zero; GROUPS]; T]);
        for entry in 0..T {
            sums[entry] = [simd.splat_integer(entries[entry].starts[which]); GROUPS];
        }
        unroll!(|step| in [0 1 2 3 4 5 6 7] where FIRST <= step && step < END => {
            for part in 0..PARTS {
                let weights = [source.weights(simd, step, part, 0), source.weights(simd, step, part, 1)];
                for entry in 0..T {
                    let inputs = simd.splat_integer(entries[entry].lanes[step][part]);
                    let sums = if M::IS_NARROW { &mut narrow[entry] } else { &mut sums[entry] };
                    *sums = [M::dot(simd, inputs, weights[0], sums[0]), M::dot(simd, inputs, weights[1], sums[1])];
                }
            }
            if const { M::IS_NARROW && F::BITS > 4 } && step + 1 < END && (step + 1).is_multiple_of(Self::NARROW_STEPS) {
                for entry in 0..T {
                    let [first, last] = std::mem::replace(&mut narrow[entry], [zero; GROUPS]);
                    sums[entry] = [simd.add_halves(first, sums[entry][0]), simd.add_halves(last, sums[entry][1])];
                }
            }
        });
        let scales = [source.scales(simd, which, 0), source.scales(simd, which, 1)];
        for (index, entry) in entries.iter().enumerate() {
            let totals = &mut totals[entry.token as usize];
            for group in 0..GROUPS {
                let (mut sum, mut scales) = (sums[index][group], scales[group]);
                if M::IS_NARROW {
                    sum = simd.add_halves(narrow[index][group], sum);
                }
                if PARTS == 1 {
                    scales = simd.multiply(scales, simd.splat(entry.scale));
                }
                let mut total = simd.multiply_add(simd.to_floats(sum), scales, simd.load(&totals[group]));
                if F::SECOND == Second::Minimum {
                    total = simd.multiply_add(source.scales(simd, 1, group), simd.splat(entry.sum), total);
                }
                totals[group] = simd.store(total);
            }
        }
    }
}
