//! Each kernel against a scalar twin in plain floats.

use std::cell::RefCell;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{CustomOp1, Device, Tensor};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

pub(super) fn seeded() -> ProptestConfig {
    ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..ProptestConfig::default() }
}

fn lend_threads() {
    static THREADS: Once = Once::new();
    THREADS.call_once(|| (0..3).for_each(|_| drop(std::thread::spawn(|| pool::lend_thread()))));
}

/// From -1 to 1.
pub fn noise(seed: u32, rows: usize, columns: usize) -> Vec<Vec<f32>> {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        state as i32 as f32 / i32::MAX as f32
    };
    (0..rows).map(|_| (0..columns).map(|_| next()).collect()).collect()
}

pub(super) fn apply(operation: &impl CustomOp1, rows: &[Vec<f32>]) -> Vec<Vec<f32>> {
    lend_threads();
    Tensor::new(rows.to_vec(), &Device::Cpu).unwrap().apply_op1_no_bwd(operation).unwrap().to_vec2().unwrap()
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>() as f32
}

#[track_caller]
pub fn assert_close(found: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
    }
}

fn matrix(weights: Vec<Vec<f32>>) -> Matrix {
    let mut matrix = Matrix::new(weights[0].len());
    matrix.begin_part(Precision::Q8_0, weights.len()).unwrap();
    let stored = QTensor::quantize(&Tensor::new(weights, &Device::Cpu).unwrap(), GgmlDType::Q8_0).unwrap();
    matrix.push_rows(&stored.data().unwrap(), &mut || {}).unwrap();
    matrix
}

fn pool(heads: Heads, has_coarse_values: bool) -> std::rc::Rc<PagePool> {
    PagePool::new(PageShape { layers: 2, heads, has_coarse_values }, 3)
}

/// Takes the rows through attention, `chunk` at a time.
fn attend(
    pool: &std::rc::Rc<PagePool>,
    heads: Heads,
    rotation: &Rotation,
    window: usize,
    rows: &[Vec<f32>],
    chunk: usize,
) -> Vec<Vec<f32>> {
    let mut cache = PagedCache::new(pool);
    let step = |(rows, first_position): (&[Vec<f32>], usize)| {
        let positions = first_position..first_position + rows.len();
        cache.make_room(positions.clone()).unwrap();
        let rotary = Rotary::new(rotation, positions);
        let spans = &RefCell::new(vec![Span { cache: &mut cache, first_position, tokens: rows.len() }]);
        let sight = Sight { norms: None, rotary: Some(&rotary), window, score_size: heads.size };
        apply(&Attention { heads, layer: 1, sight, spans }, rows)
    };
    rows.chunks(chunk).zip((0..).step_by(chunk)).flat_map(step).collect()
}

fn scalar_attention(heads: Heads, rotation: &Rotation, window: usize, projected: &[Vec<f32>]) -> Vec<Vec<f32>> {
    let head = |position: usize, head: usize| &projected[position][head * heads.size..][..heads.size];
    let rotated = |position: usize, index: usize| -> Vec<f32> {
        let turn = |(pair, frequency): (usize, &f32)| {
            let (sine, cosine) = (position as f32 * frequency).sin_cos();
            let places = if rotation.pairing == Pairing::Halves {
                [pair, pair + heads.size / 2]
            } else {
                [2 * pair, 2 * pair + 1]
            };
            let [x, y] = places.map(|place| head(position, index)[place]);
            [x * cosine - y * sine, x * sine + y * cosine]
        };
        rotation.frequencies.iter().enumerate().flat_map(turn).collect()
    };
    let attend = |position: usize, query: usize| -> Vec<f32> {
        let key = heads.query + query / (heads.query / heads.key_value);
        let seen = || (0..=position).filter(|earlier| position - earlier < window);
        let weights: Vec<f32> = seen()
            .map(|earlier| (dot(&rotated(position, query), &rotated(earlier, key)) / (heads.size as f32).sqrt()).exp())
            .collect();
        let values = |dimension: usize| {
            seen().map(|earlier| head(earlier, key + heads.key_value)[dimension]).collect::<Vec<_>>()
        };
        (0..heads.size).map(|dimension| dot(&weights, &values(dimension)) / weights.iter().sum::<f32>()).collect()
    };
    (0..projected.len()).map(|position| (0..heads.query).flat_map(|query| attend(position, query)).collect()).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn attention_matches_its_twin_however_the_prompt_is_cut(
        seed: u32, key_value in 1..3usize, group in 1..6usize, size in prop::sample::select(vec![8usize, 48, 64]), tokens in 1..80usize, chunk in 1..40usize,
        pairing in prop::sample::select(vec![Pairing::Neighbours, Pairing::Halves]), window in prop_oneof![1..50usize, Just(usize::MAX)], is_coarse: bool,
    ) {
        let heads = Heads { query: key_value * group, key_value, size };
        let rotation = Rotation { pairing, frequencies: (0..size / 2).map(|pair| 0.7f32.powi(pair as i32)).collect(), gain: 1.0 };
        let projected: Vec<Vec<f32>> = noise(seed, tokens, heads.projected_width()).iter().map(|row| row.iter().map(|value| 3.0 * value).collect()).collect();
        // Both runs take the same pages, so the second meets the first one's leftovers.
        let pool = pool(heads, is_coarse);
        let whole = attend(&pool, heads, &rotation, window, &projected, tokens);
        // Half a step of an 8-bit value is 0.012.
        let tolerance = if is_coarse { 0.017 } else { 0.005 };
        assert_close(&whole.concat(), &scalar_attention(heads, &rotation, window, &projected).concat(), tolerance);
        prop_assert_eq!(attend(&pool, heads, &rotation, window, &projected, chunk), whole);
        prop_assert_eq!(pool.pages_in_use(), 0);
    }

    #[test]
    fn each_token_gets_the_bias_and_its_own_changes(seed: u32, rank in 1..6usize, first_row in 0..20usize, blocks in 1..4usize) {
        let (rows, columns, changed) = (40, 32 * blocks, 20);
        let (matrix, bias) = (matrix(noise(seed, rows, columns)), noise(seed ^ 1, 1, rows).remove(0));
        let (down, up, inputs) = (noise(seed ^ 2, rank, columns), noise(seed ^ 3, rank, changed), noise(!seed, 2, columns));
        let change = LowRank { rank, down: down.concat(), up: up.concat() };
        let found = apply(&Amended { matrix: &matrix, bias: &bias, changes: &[vec![], vec![(first_row, &change)]] }, &inputs);
        let mut expected = apply(&matrix, &inputs);
        expected.iter_mut().for_each(|row| row.iter_mut().zip(&bias).for_each(|(value, bias)| *value += bias));
        for row in 0..changed {
            expected[1][first_row + row] += (0..rank).map(|at| up[at][row] * dot(&down[at], &inputs[1])).sum::<f32>();
        }
        assert_close(&found.concat(), &expected.concat(), 1e-4);
        // One token alone is cut into pieces.
        let alone = apply(&Amended { matrix: &matrix, bias: &bias, changes: &[vec![(first_row, &change)]] }, &inputs[1..]);
        prop_assert_eq!(alone, &found[1..]);
    }

    #[test]
    fn an_encoders_row_operations_match_candles(seed: u32, width in 2..50usize, magnitude in prop::sample::select(vec![0.01f32, 5.0, 200.0])) {
        use candle_core::Module;

        let rows: Vec<Vec<f32>> = noise(seed, 3, width).iter().map(|row| row.iter().map(|value| magnitude * value).collect()).collect();
        let [gains, biases] = [1, 2].map(|other| noise(seed ^ other, 1, width).remove(0));
        let tensor = |values: &[f32]| Tensor::new(values, &Device::Cpu).unwrap().to_dtype(candle_core::DType::F64).unwrap();
        let input = tensor(&rows.concat()).reshape((3, width)).unwrap().t().unwrap().contiguous().unwrap().t().unwrap();
        let values = |tensor: Tensor| tensor.flatten_all().unwrap().to_dtype(candle_core::DType::F32).unwrap().to_vec1().unwrap();
        let normed = candle_nn::LayerNorm::new(tensor(&gains), tensor(&biases), 1e-5).forward(&input).unwrap();
        assert_close(&apply(&LayerNorm { gains, biases, epsilon: 1e-5 }, &rows).concat(), &values(normed), 1e-3);
        assert_close(&apply(&Gelu { width }, &rows).concat(), &values(input.gelu_erf().unwrap()), 1e-5 * magnitude);
    }

    #[test]
    fn row_operations_match_their_twins(seed: u32, width in 1..50usize, magnitude in prop::sample::select(vec![0.01f32, 5.0, 200.0])) {
        let row: Vec<f32> = noise(seed, 1, 2 * width)[0].iter().map(|value| value * magnitude).collect();
        let gains = noise(!seed, 1, 2 * width).remove(0);
        let root = (dot(&row, &row) / row.len() as f32 + 1e-5).sqrt();
        let normed: Vec<f32> = row.iter().zip(&gains).map(|(value, gain)| value / root * gain).collect();
        assert_close(&apply(&RmsNorm { gains, epsilon: 1e-5 }, std::slice::from_ref(&row))[0], &normed, 1e-5);

        let gated: Vec<f32> = (0..width).map(|index| row[index] / (1.0 + (-row[index]).exp()) * row[width + index]).collect();
        assert_close(&apply(&Gate { width, activation: Activation::Silu }, std::slice::from_ref(&row))[0], &gated, 1e-5 * magnitude * magnitude);
        let gelu = |x: f32| 0.5 * x * (1.0 + (std::f32::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh());
        let gated: Vec<f32> = (0..width).map(|index| gelu(row[index]) * row[width + index]).collect();
        assert_close(&apply(&Gate { width, activation: Activation::Gelu }, std::slice::from_ref(&row))[0], &gated, 1e-5 * magnitude * magnitude);

        let expected = f64::from(row[0]) - row.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln();
        assert_close(&[log_probability(&mut row.clone(), 0)], &[expected as f32], 1e-4);
    }
}

fn turning_by(frequency: f32) -> Rotation {
    Rotation { pairing: Pairing::Neighbours, frequencies: vec![frequency; 32], gain: 1.0 }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let heads = Heads { query: 6, key_value: 2, size: 64 };
    let (weights, inputs) = (noise(1, heads.projected_width(), 256), noise(2, 70, 256));
    let layer = || {
        let projected = apply(&matrix(weights.clone()), &inputs);
        let attended = attend(&pool(heads, false), heads, &turning_by(0.01), usize::MAX, &projected, inputs.len());
        let normed = apply(&RmsNorm { gains: vec![1.0; 384], epsilon: 1e-5 }, &attended);
        apply(&Gate { width: 192, activation: Activation::Silu }, &normed)
    };
    let shared = layer();
    // Inside a job the pool is taken, so each kernel runs on one thread.
    pool::split(2, |_| assert!(layer() == shared));
}

#[test]
fn attention_does_not_overflow_with_every_query_key_weight_and_value_at_its_limit() {
    let heads = Heads { query: 1, key_value: 1, size: 64 };
    let attended = attend(&pool(heads, false), heads, &turning_by(0.0), usize::MAX, &vec![vec![2.0; 192]; 64], 64);
    assert_close(&attended.concat(), &[2.0; 64 * 64], 1e-3);
}

#[test]
fn a_full_pool_refuses_a_page_or_a_copy_until_one_comes_back() {
    let mut first = PagedCache::new(&pool(Heads { query: 1, key_value: 1, size: 8 }, false));
    assert!(first.make_room(0..96).is_some() && first.make_room(96..97).is_none());
    let mut second = first.fork(40);
    assert!(second.make_room(40..41).is_none());
    drop(first);
    assert!(second.make_room(40..96).is_some());
}

#[test]
fn the_pool_runs_each_index_once_and_outlives_a_panic() {
    lend_threads();
    assert!(std::panic::catch_unwind(|| pool::split(64, |range| assert!(!range.contains(&40)))).is_err());
    for count in (0..2000).map(|round| round % 67) {
        let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
        pool::split(count, |range| runs[range].iter().for_each(|runs| _ = runs.fetch_add(1, Ordering::Relaxed)));
        assert!(runs.iter().all(|runs| runs.load(Ordering::Relaxed) == 1));
    }
}
