//! GGUF's block types, rearranged for 16 rows at a time and kept at about their stored size.
//!
//! A weight is `scale × (level − offset) + minimum`. The file's 16-bit floats, which WebAssembly cannot convert quickly,
//! become 16-bit fractions of each row's largest.

use std::array::from_fn;

use bytemuck::cast;
use half::f16;

use super::levels::{Levels, STEPS, fourfold};
use crate::kernels::elementwise::round;
use crate::kernels::simd::{LANES, Simd};
use crate::kernels::tile::{COLUMNS, GROUPS};

/// One value for each of 16 rows.
type Rows<T> = [[T; LANES]; GROUPS];

const HALF: usize = COLUMNS / 2;
/// The blocks that share a K type's 16-bit scales.
const RUN: usize = 8;
/// What IQ4_NL's levels stand for, plus 128.
pub const TABLE: [u8; 16] = [1, 24, 45, 63, 79, 93, 106, 118, 129, 141, 153, 166, 181, 197, 217, 241];

/// What a block has for each row besides its scale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Second {
    Nothing,
    Minimum,
    /// The scale of its last 16 columns.
    Scale,
}

/// What one block of the file becomes, over 16 rows. It is all integers, with no padding: `blocks.wgsl` reads it too.
pub trait Format: Copy + Send + Sync + 'static {
    const EMPTY: Self;
    /// Of 32 columns each.
    const BLOCKS: usize;
    const STORED_BYTES: usize;
    /// Of the levels that [`Format::levels`] gives.
    const BITS: usize;
    const SECOND: Second;
    const OFFSET: i32 = if matches!(Self::SECOND, Second::Minimum) { 0 } else { 1 << (Self::BITS - 1) };

    /// The 16-bit floats of a stored block.
    fn floats(stored: &[u8]) -> [f32; 2];
    /// `fractions` stand for those floats.
    fn set_row(&mut self, row: usize, stored: &[u8], fractions: [i16; 2]);
    fn levels<S: Simd>(&self, simd: S, block: usize, step: usize, group: usize) -> S::Integers;
    /// The scale for `which` 0, and the [`Second`] for 1.
    fn scales<S: Simd>(&self, simd: S, block: usize, which: usize, group: usize) -> S::Floats;
}

pub fn fractions(floats: [f32; 2], inverse: f32) -> [i16; 2] {
    [round(floats[0] * inverse) as i16, round(floats[1] * inverse) as i16]
}

#[inline(always)]
fn float_at(stored: &[u8], place: usize) -> f32 {
    f16::from_le_bytes([stored[place], stored[place + 1]]).to_f32_const()
}

#[inline(always)]
fn bytes_at<const N: usize>(stored: &[u8], place: usize) -> &[u8; N] {
    stored[place..].first_chunk().expect("a stored block is whole")
}

/// `byte >> shift & mask`, for the 32 bytes from `place` on.
#[inline(always)]
fn bits_at(stored: &[u8], place: usize, shift: usize, mask: u8) -> [i32; STEPS] {
    let steps: [i32; STEPS] = cast(*bytes_at::<COLUMNS>(stored, place));
    from_fn(|step| steps[step] >> shift & fourfold(mask))
}

/// The types with 32 weights to a block, and `FLOATS` floats.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Flat<const BITS: usize, const FLOATS: usize, const HAS_TABLE: bool = false> {
    levels: Levels<BITS>,
    fractions: [Rows<i16>; FLOATS],
}

impl<const BITS: usize, const FLOATS: usize, const HAS_TABLE: bool> Format for Flat<BITS, FLOATS, HAS_TABLE> {
    const EMPTY: Self = Self { fractions: [[[0; LANES]; GROUPS]; FLOATS], levels: Levels::EMPTY };
    const BLOCKS: usize = 1;
    const STORED_BYTES: usize = 2 * FLOATS + 4 * BITS;
    const BITS: usize = if HAS_TABLE { 8 } else { BITS };
    const SECOND: Second = if FLOATS == 2 { Second::Minimum } else { Second::Nothing };

    #[inline(always)]
    fn floats(stored: &[u8]) -> [f32; 2] {
        [float_at(stored, 0), if FLOATS == 2 { float_at(stored, 2) } else { 0.0 }]
    }

    #[inline(always)]
    fn set_row(&mut self, row: usize, stored: &[u8], fractions: [i16; 2]) {
        for which in 0..FLOATS {
            self.fractions[which].as_flattened_mut()[row] = fractions[which];
        }
        if BITS == 8 {
            let steps: [i32; STEPS] = cast(*bytes_at::<COLUMNS>(stored, 2));
            return self.levels.set_row(row, from_fn(|step| steps[step] ^ fourfold(0x80)));
        }
        let nibbles: [i32; 4] = cast(*bytes_at::<HALF>(stored, Self::STORED_BYTES - HALF));
        let mut steps = from_fn(|step| nibbles[step % 4] >> (step / 4 * 4) & fourfold(0x0f));
        if BITS == 5 {
            let fifths = i32::from_le_bytes(*bytes_at(stored, 2 * FLOATS));
            // The product spreads four bits over four bytes.
            steps = from_fn(|step| steps[step] | ((fifths >> (4 * step) & 0x0f) * 0x0204_0810) & 0x1010_1010);
        }
        self.levels.set_row(row, steps);
    }

    #[inline(always)]
    fn levels<S: Simd>(&self, simd: S, _: usize, step: usize, group: usize) -> S::Integers {
        let levels = self.levels.step(simd, step, group);
        if HAS_TABLE { simd.look_up(&TABLE, levels) } else { levels }
    }

    #[inline(always)]
    fn scales<S: Simd>(&self, simd: S, _: usize, which: usize, group: usize) -> S::Floats {
        simd.to_floats(simd.widen_shorts(&self.fractions[which % FLOATS][group]))
    }
}

/// The K types, in which each block's two scales are small multiples of floats that eight blocks share.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
pub struct Nested<const BITS: usize> {
    fractions: [Rows<i16>; 2],
    blocks: [Inner<BITS>; RUN],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Inner<const BITS: usize> {
    levels: Levels<BITS>,
    multiples: [Rows<i8>; 2],
}

impl<const BITS: usize> Nested<BITS> {
    /// A block of Q4_K or Q5_K.
    #[inline(always)]
    fn with_minimum(stored: &[u8], block: usize) -> ([u8; 2], [i32; STEPS]) {
        let packed: &[u8; 12] = bytes_at(stored, 4);
        let multiples = from_fn(|which| match block {
            0..4 => packed[block + 4 * which] & 0x3f,
            _ => packed[block + 4] >> (4 * which) & 0x0f | packed[block - 4 + 4 * which] >> 6 << 4,
        });
        let nibbles = bits_at(stored, Self::STORED_BYTES - 128 + block / 2 * COLUMNS, block % 2 * 4, 0x0f);
        let fifths = if BITS == 5 { bits_at(stored, 16, block, 1) } else { [0; STEPS] };
        (multiples, from_fn(|step| nibbles[step] | fifths[step] << 4))
    }

    /// A block of Q6_K.
    #[inline(always)]
    fn with_two_scales(stored: &[u8], block: usize) -> ([u8; 2], [i32; STEPS]) {
        let nibbles = bits_at(stored, block / 4 * 64 + block % 2 * COLUMNS, block / 2 % 2 * 4, 0x0f);
        let tops = bits_at(stored, 128 + block / 4 * COLUMNS, block % 4 * 2, 3);
        (*bytes_at(stored, 192 + 2 * block), from_fn(|step| nibbles[step] | tops[step] << 4))
    }
}

impl<const BITS: usize> Format for Nested<BITS> {
    const EMPTY: Self = Self {
        fractions: [[[0; LANES]; GROUPS]; 2],
        blocks: [Inner { multiples: [[[0; LANES]; GROUPS]; 2], levels: Levels::EMPTY }; RUN],
    };
    const BLOCKS: usize = RUN;
    const STORED_BYTES: usize = RUN * 4 * BITS + if BITS == 6 { 18 } else { 16 };
    const BITS: usize = BITS;
    const SECOND: Second = if BITS == 6 { Second::Scale } else { Second::Minimum };

    #[inline(always)]
    fn floats(stored: &[u8]) -> [f32; 2] {
        if BITS == 6 { [float_at(stored, 208); 2] } else { [float_at(stored, 0), -float_at(stored, 2)] }
    }

    #[inline(always)]
    fn set_row(&mut self, row: usize, stored: &[u8], fractions: [i16; 2]) {
        for which in 0..2 {
            self.fractions[which].as_flattened_mut()[row] = fractions[which];
        }
        for (block, inner) in self.blocks.iter_mut().enumerate() {
            let (multiples, levels) =
                if BITS == 6 { Self::with_two_scales(stored, block) } else { Self::with_minimum(stored, block) };
            inner.levels.set_row(row, levels);
            for which in 0..2 {
                inner.multiples[which].as_flattened_mut()[row] = multiples[which].cast_signed();
            }
        }
    }

    #[inline(always)]
    fn levels<S: Simd>(&self, simd: S, block: usize, step: usize, group: usize) -> S::Integers {
        self.blocks[block].levels.step(simd, step, group)
    }

    #[inline(always)]
    fn scales<S: Simd>(&self, simd: S, block: usize, which: usize, group: usize) -> S::Floats {
        let multiples = simd.widen_bytes(&self.blocks[block].multiples[which][group]);
        simd.multiply(simd.to_floats(multiples), simd.to_floats(simd.widen_shorts(&self.fractions[which][group])))
    }
}
