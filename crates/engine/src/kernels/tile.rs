//! The shape of the blocks that products and attention work on, and what keeps their loops fast in a browser.

use super::simd::LANES;

pub const COLUMNS: usize = 32;
pub const GROUPS: usize = 2;
pub const ROWS: usize = GROUPS * LANES;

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
        $crate::kernels::tile::unroll!(|$index| in [$($value)*] where true => $body)
    };
    (|$index:ident| in [$($value:literal)*] where $is_wanted:expr => $body:block) => {
        let never = $crate::kernels::tile::opaque(usize::MAX);
        'steps: {$(
            let $index: usize = $value;
            if $is_wanted {
                $body
                if $index == never {
                    break 'steps;
                }
            }
        )*}
    };
}
pub(super) use unroll;
