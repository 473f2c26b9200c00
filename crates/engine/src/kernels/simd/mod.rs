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

#[cfg(target_arch = "x86_64")]
pub use avx2::Avx2;
#[cfg(test)]
pub use portable::Portable;

pub const LANES: usize = 8;

/// A lane holds one integer, two of 16 bits, or four bytes.
pub type Lanes = [i32; LANES];

/// What [`Simd::dot_bytes`] makes of a weight above 127. WebAssembly leaves that to the browser, which must stick to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteDot {
    /// Sums of two products saturate, as on x86 without VNNI. Only small weights can use it.
    Narrow,
    /// x86 with VNNI.
    Unsigned,
    /// ARM.
    Signed,
}

pub trait Simd: Copy {
    type Integers: Copy;
    type Floats: Copy;

    fn load_integers(self, lanes: &Lanes) -> Self::Integers;
    fn store_integers(self, integers: Self::Integers) -> Lanes;
    fn splat_integer(self, value: i32) -> Self::Integers;
    fn widen_shorts(self, shorts: &[i16; LANES]) -> Self::Integers;
    fn widen_bytes(self, bytes: &[i8; LANES]) -> Self::Integers;
    /// Each of the sixteen bytes becomes half a lane.
    fn widen_pairs(self, bytes: &[i8; 2 * LANES]) -> Self::Integers;
    fn and(self, a: Self::Integers, b: Self::Integers) -> Self::Integers;
    fn xor(self, a: Self::Integers, b: Self::Integers) -> Self::Integers;
    /// Each half of a lane apart, filling with zeros.
    fn shift_shorts_right(self, shorts: Self::Integers, bits: u32) -> Self::Integers;
    /// Replaces each byte, which must be below 16, by that entry of the table.
    fn look_up(self, table: &[u8; 16], bytes: Self::Integers) -> Self::Integers;

    /// Adds each lane's two products of 16-bit integers to `sum`.
    fn dot_shorts(self, a: Self::Integers, b: Self::Integers, sum: Self::Integers) -> Self::Integers;
    /// Adds two products of bytes to each half of a lane of `sums`. The bytes of `small` must be 0 to 127.
    fn dot_small(self, signed: Self::Integers, small: Self::Integers, sums: Self::Integers) -> Self::Integers;
    /// Adds each lane's four products of bytes to `sum`. See [`ByteDot`].
    fn dot_bytes(self, signed: Self::Integers, weights: Self::Integers, sum: Self::Integers) -> Self::Integers;
    /// Adds both halves of each lane to `sum`.
    #[inline(always)]
    fn add_halves(self, shorts: Self::Integers, sum: Self::Integers) -> Self::Integers {
        self.dot_shorts(shorts, self.splat_integer(0x0001_0001), sum)
    }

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
    return kernel.run(portable::Portable::<false>);
    #[cfg(target_arch = "wasm32")]
    return wasm::run(kernel);
}

/// Tries the dot product of bytes on the largest operands that the kernels give it.
pub struct Probe;

impl Kernel for Probe {
    type Output = ByteDot;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> ByteDot {
        let fourfold = |byte: u8| i32::from_le_bytes([byte; 4]);
        let (inputs, weights) = ([127i8, -127].repeat(LANES / 2), [255u8, 255, 128, 128, 127, 127, 0, 0]);
        let operands = [std::array::from_fn(|lane| fourfold(inputs[lane].cast_unsigned())), weights.map(fourfold)];
        let [signed, stored] = std::hint::black_box(operands);
        let sums = simd.dot_bytes(simd.load_integers(&signed), simd.load_integers(&stored), simd.splat_integer(0));
        let expected =
            |read: fn(u8) -> i32| std::array::from_fn(|lane| 4 * i32::from(inputs[lane]) * read(weights[lane]));
        match simd.store_integers(sums) {
            sums if sums == expected(i32::from) => ByteDot::Unsigned,
            sums if sums == expected(|byte| byte.cast_signed().into()) => ByteDot::Signed,
            _ => ByteDot::Narrow,
        }
    }
}

impl ByteDot {
    /// Whether this build asks the probe. Native code gives 8-bit weights 16-bit inputs on every processor, so that
    /// their results agree.
    pub const IS_RELAXED: bool = cfg!(all(target_arch = "wasm32", feature = "relaxed-simd"));

    pub fn here() -> Self {
        static PROBED: std::sync::LazyLock<ByteDot> = std::sync::LazyLock::new(|| run(Probe));
        *PROBED
    }
}
