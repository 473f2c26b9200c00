//! Adds each token's own direction to its hidden state.

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, bail};

/// For each row of `[tokens, width]`. One with none keeps its bits.
pub struct Shift<'a>(pub Vec<Option<&'a [f32]>>);

impl InplaceOp1 for Shift<'_> {
    fn name(&self) -> &'static str {
        "shift"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
        let (CpuStorage::F32(values), Some((start, end))) = (storage, layout.contiguous_offsets()) else {
            bail!("expected contiguous floats")
        };
        for (row, direction) in values[start..end].chunks_exact_mut(layout.shape().dims2()?.1).zip(&self.0) {
            row.iter_mut().zip(direction.unwrap_or_default()).for_each(|(value, step)| *value += step);
        }
        Ok(())
    }
}
