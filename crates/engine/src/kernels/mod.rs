//! The hot operations of a transformer, as Candle custom operations. All `unsafe` lives here.
//!
//! A token's result never depends on the other tokens of its batch, nor on the number of threads:
//! integer sums are exact, and floating-point sums always run in the same order.
#![allow(unsafe_code)]
#![expect(clippy::needless_range_loop, reason = "tile indices name registers, and are unrolled")]

mod attention;
mod block;
mod elementwise;
mod low_rank;
mod pages;
pub mod pool;
mod product;
mod rotary;
mod shift;
mod simd;
#[cfg(test)]
pub mod tests;
mod tile;

use candle_core::{CpuStorage, Layout, Result, bail};

pub(crate) use attention::{Attention, Heads, Sight, Span};
pub(crate) use elementwise::{Activation, Gate, Gelu, LayerNorm, RmsNorm, log_probability, maximum};
pub(crate) use low_rank::{Amended, LowRank};
pub(crate) use pages::{LOGITS_MEBIBYTES, PAGE_TOKENS, PagePool, PageShape, PagedCache};
#[cfg(feature = "webgpu")]
pub(crate) use product::Packing;
pub(crate) use product::{Matrix, Precision};
pub(crate) use rotary::{Pairing, Rotary, Rotation};
pub(crate) use shift::Shift;

/// The values of a contiguous `[rows, columns]` tensor, and its number of rows.
fn rows_of<'a>(storage: &'a CpuStorage, layout: &Layout, columns: usize) -> Result<(&'a [f32], usize)> {
    match (layout.contiguous_offsets(), layout.dims()) {
        (Some((start, end)), &[rows, found]) if found == columns => Ok((&storage.as_slice::<f32>()?[start..end], rows)),
        _ => bail!("expected contiguous rows of {columns} values, found {layout:?}"),
    }
}
