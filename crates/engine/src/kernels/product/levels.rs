//! The integer part of a block of weights: 16 rows by 32 columns, at 4, 5, 6 or 8 bits each.
//!
//! A step is four neighbouring columns, whose levels fill one lane for each row. One dot instruction against four
//! repeated inputs then advances several rows at once, and no sum across lanes is ever needed.

use crate::kernels::simd::{LANES, Lanes, Simd};
use crate::kernels::tile::{COLUMNS, GROUPS, unroll};

pub const STEPS: usize = COLUMNS / 4;

/// `[word][group of rows]`. A row's 32 levels take as many 32-bit words as each has bits.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Levels<const BITS: usize>([[Lanes; GROUPS]; BITS]);

/// Some bits of a step's levels: they are `word >> shift & mask`, in each byte.
#[derive(Clone, Copy)]
pub struct Piece {
    pub word: usize,
    pub shift: u32,
    pub mask: u8,
}

/// Most steps are the low bits of one word. The others are made of what those leave over.
pub const fn pieces(bits: usize, step: usize) -> [Option<Piece>; 3] {
    const fn piece(word: usize, shift: u32, mask: u8) -> Option<Piece> {
        Some(Piece { word, shift, mask })
    }
    match (bits, step) {
        (4, _) => [piece(step / 2, step as u32 % 2 * 4, 0x0f), None, None],
        (5, 0..5) => [piece(step, 0, 0x1f), None, None],
        (5, 5 | 6) => [piece(step - 5, 5, 0x07), piece(step - 2, 3, 0x18), None],
        (5, _) => [piece(2, 5, 0x07), piece(3, 2, 0x08), piece(4, 1, 0x10)],
        (6, 3 | 7) => {
            [piece(step / 4 * 3, 6, 0x03), piece(step / 4 * 3 + 1, 4, 0x0c), piece(step / 4 * 3 + 2, 2, 0x30)]
        }
        (6, _) => [piece(step - step / 4, 0, 0x3f), None, None],
        _ => [piece(step, 0, 0xff), None, None],
    }
}

/// The byte, in all four places of a lane.
#[inline(always)]
pub const fn fourfold(byte: u8) -> i32 {
    i32::from_le_bytes([byte; 4])
}

impl<const BITS: usize> Levels<BITS> {
    const PIECES: [[Option<Piece>; 3]; STEPS] = {
        let (mut all, mut step) = ([[None; 3]; STEPS], 0);
        while step < STEPS {
            all[step] = pieces(BITS, step);
            step += 1;
        }
        all
    };
    pub const EMPTY: Self = Self([[[0; LANES]; GROUPS]; BITS]);

    #[inline(always)]
    pub fn set_row(&mut self, row: usize, steps: [i32; STEPS]) {
        let mut words = [0; BITS];
        // For WebAssembly, LLVM would keep an iterator and look each piece up: four times slower.
        unroll!(|step| in [0 1 2 3 4 5 6 7] {
            for piece in 0..3 {
                if let Some(Piece { word, shift, mask }) = Self::PIECES[step][piece] {
                    words[word] |= (steps[step] & fourfold(mask)) << shift;
                }
            }
        });
        for word in 0..BITS {
            self.0[word][row / LANES % GROUPS][row % LANES] = words[word];
        }
    }

    #[inline(always)]
    pub fn step<S: Simd>(&self, simd: S, step: usize, group: usize) -> S::Integers {
        if const { BITS == 8 } {
            return simd.load_integers(&self.0[step][group]);
        }
        let [first, second, third] = Self::PIECES[step];
        let mut levels = self.piece(simd, first.expect("every step has bits"), group);
        if const { BITS > 4 }
            && let Some(second) = second
        {
            levels = simd.xor(levels, self.piece(simd, second, group));
            if let Some(third) = third {
                levels = simd.xor(levels, self.piece(simd, third, group));
            }
        }
        levels
    }

    #[inline(always)]
    fn piece<S: Simd>(&self, simd: S, Piece { word, shift, mask }: Piece, group: usize) -> S::Integers {
        let shifted = simd.shift_shorts_right(simd.load_integers(&self.0[word][group]), shift);
        simd.and(shifted, simd.splat_integer(fourfold(mask)))
    }
}
