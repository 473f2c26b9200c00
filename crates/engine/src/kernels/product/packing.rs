//! How the kernels' weights lie in memory, for a GPU to read them as they are.

use super::formats::{Flat, Format, Nested, Second, TABLE};
use super::levels::{Piece, STEPS, pieces};
use super::{Matrix, Precision, with_format};

/// A unit is one stored block of 16 rows.
pub struct Packing {
    pub unit_bytes: usize,
    /// Of 32 columns, in a unit.
    pub blocks: usize,
    /// Of 32 bits, for one row's levels in a block.
    pub words: usize,
    /// For each four columns, the word, the shift and the mask of each piece of their levels.
    pub pieces: Vec<Vec<[u32; 3]>>,
    /// What a level stands for, if not for itself.
    pub table: Option<[u8; 16]>,
    /// To be taken off that.
    pub offset: i32,
    pub has_minimum: bool,
    pub has_second_scale: bool,
}

impl Precision {
    pub fn packing(self) -> Packing {
        let table = (self == Self::Iq4Nl).then_some(TABLE);
        let (unit_bytes, blocks, bits, second, offset) =
            with_format!(self, |F| (size_of::<F>(), F::BLOCKS, F::BITS, F::SECOND, F::OFFSET));
        let words = table.map_or(bits, |table| table.len().ilog2() as usize);
        let plain = |Piece { word, shift, mask }| [word as u32, shift, mask.into()];
        Packing {
            unit_bytes,
            blocks,
            words,
            pieces: (0..STEPS).map(|step| pieces(words, step).into_iter().flatten().map(plain).collect()).collect(),
            table,
            offset,
            has_minimum: second == Second::Minimum,
            has_second_scale: second == Second::Scale,
        }
    }
}

impl Matrix {
    /// The units of its first part, panel by panel, and the scales of their rows.
    pub fn packed(&self) -> [&[u8]; 2] {
        self.parts[0].packed()
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::PRECISIONS;

    #[test]
    fn a_unit_is_its_levels_and_its_scales_with_no_padding() {
        for (precision, _) in PRECISIONS {
            let packing = precision.packing();
            let scales =
                if packing.blocks > 1 { 4 + 2 * packing.blocks } else { 2 + 2 * usize::from(packing.has_minimum) };
            assert_eq!(packing.unit_bytes, 16 * (packing.blocks * 4 * packing.words + scales), "{precision:?}");
        }
    }
}
