//! Every block type, by every instruction, against plain floats.

use candle_core::quantized::GgmlDType;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use proptest::prelude::*;

use super::panels::{Fastest, Run};
use super::sweep::{Bytes, Method, Shorts, SmallBytes};
use super::*;
use crate::kernels::simd::{ByteDot, Kernel, Portable, Probe};
use crate::kernels::tests::{apply, assert_close, dot, noise, seeded};

pub(crate) const PRECISIONS: [(Precision, Option<GgmlDType>); 9] = [
    (Precision::Q4_0, Some(GgmlDType::Q4_0)),
    (Precision::Q4_1, Some(GgmlDType::Q4_1)),
    (Precision::Q5_0, Some(GgmlDType::Q5_0)),
    (Precision::Q5_1, Some(GgmlDType::Q5_1)),
    (Precision::Q8_0, Some(GgmlDType::Q8_0)),
    (Precision::Q4K, Some(GgmlDType::Q4K)),
    (Precision::Q5K, Some(GgmlDType::Q5K)),
    (Precision::Q6K, Some(GgmlDType::Q6K)),
    (Precision::Iq4Nl, None),
];
const WIDTH: usize = 512;

impl<const IS_SIGNED: bool> Run for Portable<IS_SIGNED> {
    fn run(self, kernel: impl Kernel<Output = ()>) {
        kernel.run(self);
    }
}

/// Rows of any bytes at all, but for floats of a sensible size.
fn stored(precision: Precision, rows: usize, mut byte: impl FnMut() -> u8) -> Vec<u8> {
    let (weights, bytes) = precision.stored_block();
    let mut stored: Vec<_> = (0..rows * WIDTH / weights * bytes).map(|_| byte()).collect();
    let floats: &[usize] = match precision {
        Precision::Q4_1 | Precision::Q5_1 | Precision::Q4K | Precision::Q5K => &[0, 2],
        Precision::Q6K => &[208],
        _ => &[0],
    };
    for block in stored.chunks_mut(bytes) {
        floats.iter().for_each(|float| block[float + 1] = block[float + 1] & 0x87 | 0x20);
    }
    stored
}

fn random_bytes(seed: u32) -> impl FnMut() -> u8 {
    let mut values = noise(seed, 1, 1 << 16).remove(0).into_iter();
    move || (values.next().unwrap() * 128.0 + 128.0) as u8
}

/// As Candle dequantizes them. It does not know IQ4_NL, which is laid out as Q4_0 is, with other levels.
fn twin(dtype: Option<GgmlDType>, stored: &[u8], rows: usize) -> Vec<Vec<f32>> {
    const LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
    let widened = |block: &[u8]| {
        let levels =
            [0, 4].map(|shift| block[2..].iter().map(move |byte| LEVELS[usize::from(byte >> shift & 15)] as u8));
        block[..2].iter().copied().chain(levels.into_iter().flatten()).collect::<Vec<_>>()
    };
    let bytes = if dtype.is_some() { stored.to_vec() } else { stored.chunks(18).flat_map(widened).collect() };
    let tensor = qtensor_from_ggml(dtype.unwrap_or(GgmlDType::Q8_0), &bytes, vec![rows, WIDTH], &Device::Cpu).unwrap();
    tensor.dequantize(&Device::Cpu).unwrap().to_vec2().unwrap()
}

fn matrix(parts: &[(Precision, usize, &[u8])]) -> Matrix {
    let mut matrix = Matrix::new(WIDTH);
    for &(precision, rows, stored) in parts {
        matrix.begin_part(precision, rows).unwrap();
        stored.chunks(stored.len() / rows * ROWS).for_each(|panel| matrix.push_rows(panel, &mut || {}).unwrap());
    }
    matrix
}

fn product<F: Format, M: Method<PARTS>, const PARTS: usize>(
    stored: &[u8],
    inputs: &[Vec<f32>],
    run: impl Run,
) -> Vec<f32> {
    let mut panels = Panels::<F>::with_capacity(ROWS, WIDTH).unwrap();
    assert!(panels.push_rows(stored, &mut || {}));
    let mut values = vec![0.0; inputs.len() * ROWS];
    panels.multiply_by::<M, PARTS>(
        &inputs.concat(),
        &Output { values: Disjoint::new(&mut values), width: ROWS, first: 0 },
        run,
    );
    values
}

/// The root mean square of the errors, as a share of that of the products' terms. Rounding errors add up as those do.
fn error(found: &[f32], weights: &[Vec<f32>], inputs: &[Vec<f32>]) -> f32 {
    let pairs = inputs.iter().flat_map(|input| weights.iter().map(move |row| (input, row)));
    let errors: Vec<_> = (pairs.zip(found))
        .map(|((input, row), found)| {
            (found - dot(row, input)) / (dot(row, row) * dot(input, input) / WIDTH as f32).sqrt().max(1e-20)
        })
        .collect();
    assert_eq!(errors.len(), weights.len() * inputs.len());
    (dot(&errors, &errors) / errors.len() as f32).sqrt()
}

/// What the dot products of bytes of x86 and of ARM give, which must be the same.
fn by_bytes<F: Format>(stored: &[u8], inputs: &[Vec<f32>]) -> Vec<f32> {
    let unsigned = product::<F, Bytes<false>, 1>(stored, inputs, Portable::<false>);
    if const { F::BITS == 8 } {
        assert_eq!(unsigned, product::<F, Bytes<true>, 1>(stored, inputs, Portable::<true>));
    } else {
        // This panics on an operand that x86 and ARM would disagree on.
        assert_eq!(unsigned, product::<F, SmallBytes, 1>(stored, inputs, Portable::<false>));
        #[cfg(target_arch = "x86_64")]
        if let Some(vnni) = crate::kernels::simd::Avx2::with_vnni() {
            assert_eq!(
                product::<F, SmallBytes, 1>(stored, inputs, Fastest),
                product::<F, Bytes<false>, 1>(stored, inputs, vnni)
            );
        }
    }
    unsigned
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_stack_of_any_types_matches_its_twin_whatever_the_batch(
        seed: u32, kinds in prop::array::uniform2(prop::sample::select(&PRECISIONS[..])), rows in 1..70usize, tokens in 1..16usize,
    ) {
        let [upper, lower] = [0, 1].map(|part| stored(kinds[part].0, rows, random_bytes(seed ^ part as u32)));
        let matrix = matrix(&[(kinds[0].0, rows, &upper), (kinds[1].0, rows, &lower)]);
        let (weights, inputs) = ([twin(kinds[0].1, &upper, rows), twin(kinds[1].1, &lower, rows)].concat(), noise(!seed, tokens, WIDTH));
        let outputs = apply(&matrix, &inputs);
        prop_assert!(error(&outputs.concat(), &weights, &inputs) < 0.012);
        for (input, output) in inputs.iter().zip(outputs) {
            prop_assert_eq!(&apply(&matrix, std::slice::from_ref(input))[0], &output);
        }
        for row in [rows - 1, rows] {
            let largest = weights[row].iter().fold(0.0f32, |largest, weight| largest.max(weight.abs()));
            assert_close(&matrix.look_up(&[row as u32]).unwrap().to_vec2().unwrap()[0], &weights[row], 3e-4 * largest);
        }
    }
}

/// The full bytes and inputs make every sum as large as it can be.
#[test]
fn every_instruction_gives_every_types_product_and_no_sum_overflows() {
    let extremes = [1.0, -1.0, 0.0].map(|value| vec![value; WIDTH]).to_vec();
    for (precision, dtype) in PRECISIONS {
        let random = (stored(precision, ROWS, random_bytes(1)), noise(2, 9, WIDTH));
        let full = [0x00, 0x7f, 0x80, 0xff].map(|byte| (stored(precision, ROWS, || byte), extremes.clone()));
        for (stored, inputs) in full.into_iter().chain([random]) {
            let (bytes, shorts) = with_format!(precision, |F| {
                (by_bytes::<F>(&stored, &inputs), product::<F, Shorts, 2>(&stored, &inputs, Portable::<false>))
            });
            let [bytes, shorts] = [bytes, shorts].map(|found| error(&found, &twin(dtype, &stored, ROWS), &inputs));
            assert!(bytes < 0.006 && shorts < 0.001, "{precision:?} is off by {bytes} and {shorts}");
        }
    }
}

#[test]
fn beside_eight_bit_weights_an_outlier_does_not_blur_its_neighbours() {
    let (stored, mut inputs) = (stored(Precision::Q8_0, ROWS, random_bytes(3)), noise(4, 9, WIDTH));
    inputs.iter_mut().step_by(2).enumerate().for_each(|(token, input)| input[100 * token] = 200.0);
    let together = by_bytes::<Flat<8, 1>>(&stored, &inputs);
    let exact = product::<Flat<8, 1>, Shorts, 2>(&stored, &inputs, Fastest);
    // Rounded to steps of 200 / 127, its 31 neighbours would move a product by about 3.
    assert_close(&together, &exact, 0.3);
    let alone = inputs.chunks(1).flat_map(|input| by_bytes::<Flat<8, 1>>(&stored, input));
    assert_eq!(alone.collect::<Vec<_>>(), together);
}

#[test]
fn the_probe_tells_the_instructions_apart() {
    assert_eq!((Probe.run(Portable::<false>), Probe.run(Portable::<true>)), (ByteDot::Unsigned, ByteDot::Signed));
    #[cfg(target_arch = "x86_64")]
    assert!(!is_x86_feature_detected!("avx2") || ByteDot::here() == ByteDot::Narrow);
}

#[test]
fn weights_take_about_their_stored_size() {
    for (precision, _) in PRECISIONS {
        let (weights, bytes) = precision.stored_block();
        assert!((bytes as u64..=bytes as u64 * 103 / 100).contains(&precision.bytes(weights as u64)), "{precision:?}");
    }
}
