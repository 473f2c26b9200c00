//! The few vector instructions that the kernels need, once for each kind of processor.
//!
//! A vector has eight lanes, one for each row of a group. A value of a type that implements
//! [`Simd`] is the proof that its instructions can run.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(not(target_arch = "wasm32"))]
mod portable;
#[cfg(target_arch = "wasm32")]
mod wasm;

#[cfg(test)]
pub use portable::Portable;

pub const LANES: usize = 8;

/// Two neighbouring columns of each row of a group: `[row][column]`.
pub type Pairs<T> = [[T; 2]; LANES];

pub trait Simd: Copy {
    /// Two 16-bit integers in each lane.
    type Pairs: Copy;
    /// One 16-bit integer, or two bytes, in each lane.
    type Shorts: Copy;
    type Integers: Copy;
    type Floats: Copy;

    fn load_pairs(self, pairs: &Pairs<i16>) -> Self::Pairs;
    fn widen_pairs(self, pairs: &Pairs<i8>) -> Self::Pairs;
    fn splat_pair(self, pair: &[i16; 2]) -> Self::Pairs;
    fn zero(self) -> Self::Integers;
    /// Adds each lane's two products to `sum`.
    fn dot(self, a: Self::Pairs, b: Self::Pairs, sum: Self::Integers) -> Self::Integers;

    /// The low and the high four bits of each byte.
    fn split_nibbles(self, pairs: &Pairs<u8>) -> [Self::Shorts; 2];
    /// Repeats four bytes, which callers make two equal halves.
    fn splat_bytes(self, bytes: &[i8; 4]) -> Self::Shorts;
    /// Adds each lane's two products of bytes to `sum`, wrapping.
    /// The bytes of `small` must be 0 to 127: beyond that, x86 and ARM disagree.
    fn dot_bytes(self, signed: Self::Shorts, small: Self::Shorts, sum: Self::Shorts) -> Self::Shorts;
    fn widen(self, shorts: Self::Shorts) -> Self::Integers;

    fn load_shorts(self, shorts: &[i16; LANES]) -> Self::Shorts;
    fn to_floats(self, integers: Self::Integers) -> Self::Floats;
    fn load(self, floats: &[f32; LANES]) -> Self::Floats;
    fn store(self, floats: Self::Floats) -> [f32; LANES];
    fn splat(self, value: f32) -> Self::Floats;
    fn multiply(self, a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// `a * b + sum`, fused where the processor can.
    fn multiply_add(self, a: Self::Floats, b: Self::Floats, sum: Self::Floats) -> Self::Floats;

    /// Adds `a * b` to a total in memory. In registers, totals make browsers spill the sums.
    #[inline(always)]
    fn accumulate(self, a: Self::Floats, b: Self::Floats, total: &mut [f32; LANES]) {
        *total = self.store(self.multiply_add(a, b, self.load(total)));
    }
}

/// Work written once for every [`Simd`]. `run` and all that it calls must be `#[inline(always)]`,
/// and free of closures around instructions, to be compiled with the processor's features.
pub trait Kernel {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// Never inlined: browsers optimize a function only between calls, and allocate registers best
/// in a small one.
#[inline(never)]
pub fn run<K: Kernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = avx2::Avx2::detect() {
        return avx2.run(kernel);
    }
    #[cfg(not(target_arch = "wasm32"))]
    return kernel.run(portable::Portable);
    #[cfg(target_arch = "wasm32")]
    return wasm::run(kernel);
}
