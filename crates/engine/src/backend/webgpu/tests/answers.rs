//! The last kernel, against `want.rs` and the sampler.

use twofold_interface::Sampling;

use super::*;
use crate::kernels::tests::{assert_close, noise};
use crate::sampler::Sampler;

/// No multiple of four, and several for each thread.
const VOCABULARY: usize = 1501;

/// Only its last dispatch is left, which answers from whatever logits it finds.
fn answerer(gpu: &Rc<Gpu>, features: Features) -> WebGpu {
    let tokens = (0..VOCABULARY).map(|token| (token.to_string(), 1)).collect();
    let mut bytes = Cursor::new(Tiny::llama().with_tokens(tokens).bytes());
    let (mut backend, _) = load(gpu, features, &mut Gguf::open(&mut bytes).unwrap());
    backend.program.dispatches.drain(..backend.program.dispatches.len() - 1);
    backend
}

fn ask(backend: &mut WebGpu, row: &[f32], want: Want) -> Result<Vec<(u32, f32)>, Fault> {
    backend.shaders.gpu.queue.write_buffer(&backend.program.activations.logits, 0, bytemuck::cast_slice(row));
    let mut cache = Pages::default();
    let feed = feed(backend, &mut cache, 0, &[0], vec![want]);
    Ok(pairs(block_on(backend.try_run(vec![feed]))?.remove(0).remove(0)))
}

fn pairs(answer: Answer) -> Vec<(u32, f32)> {
    match answer {
        Answer::Tokens(tokens) => tokens,
        Answer::LogProbability(value) => vec![(0, value)],
        Answer::Row(_) => panic!("no row was wanted"),
    }
}

/// Peaked, flat, far from zero, or full of ties.
fn row(seed: u32) -> Vec<f32> {
    let shape = |value: f32| match seed % 4 {
        0 => 14.0 * value.powi(21),
        1 => value,
        2 => 9.0 * value.powi(5) - 300.0,
        _ => (3.0 * value).round(),
    };
    noise(seed, 1, VOCABULARY).remove(0).into_iter().map(shape).collect()
}

#[test]
fn the_likeliest_tokens_and_a_log_probability_match_their_twins() {
    let Some(gpu) = open_gpu() else { return };
    for mut backend in ways(&gpu).map(|features| answerer(&gpu, features)) {
        for seed in 0..12 {
            let wants = || [Want::Top(0), Want::Top(1), Want::Top(50), Want::LogProbability(1500 - seed)];
            for (want, twin) in wants().into_iter().zip(wants()) {
                let found: (Vec<_>, Vec<_>) = ask(&mut backend, &row(seed), want).unwrap().into_iter().unzip();
                let expected: (Vec<_>, Vec<_>) = pairs(twin.answer(row(seed)).unwrap()).into_iter().unzip();
                assert_eq!(found.0, expected.0);
                assert_close(&found.1, &expected.1, 2e-4);
            }
        }
    }
}

#[test]
fn a_seed_draws_the_tokens_that_it_draws_on_the_cpu() {
    let Some(gpu) = open_gpu() else { return };
    for mut backend in ways(&gpu).map(|features| answerer(&gpu, features)) {
        for (temperature, top_p) in [(0.0, 0.9), (0.5, 0.9), (0.9, 0.3), (2.0, 1.0), (1.0, 0.0), (1.0, 1e-12)] {
            let sampling = Sampling { seed: 3, temperature, top_p, repetition_penalty: 1.3, max_tokens: 1 };
            let (mut on_gpu, mut on_cpu, mut reply) = (Sampler::new(sampling), Sampler::new(sampling), Vec::new());
            // Of tokens that tie at the edge of top-p, the GPU keeps all, so there are no ties here.
            for mut row in (0..60).map(|turn| row(turn % 3)) {
                let lowered = Vec::from_iter(reply.last().map(|&last| (last, 0.7)));
                let drawn =
                    ask(&mut backend, &row, Want::Shortlist(on_gpu.shortlist(&reply, lowered.clone()))).unwrap();
                let token = on_cpu.sample(&on_cpu.shortlist(&reply, lowered).of(&mut row).unwrap()).unwrap();
                assert_eq!(on_gpu.sample(&drawn).unwrap(), token, "{sampling:?}, after {reply:?}");
                assert_close(&[drawn[0].1], &[row[token as usize]], 1e-3);
                reply.push(token);
            }
        }
    }
}

#[test]
fn what_is_no_number_and_a_step_that_did_not_run_are_faults() {
    for value in [f32::NAN, f32::INFINITY, 0.0] {
        let Some(gpu) = open_gpu() else { return };
        let (mut backend, mut row) = (answerer(&gpu, gpu.offered), row(0));
        assert!(ask(&mut backend, &row, Want::Top(1)).is_ok());
        row[700] = value;
        backend.program.dispatches.retain(|_| !value.is_finite());
        assert_eq!((ask(&mut backend, &row, Want::Top(1)), gpu.fault()), (Err(Fault::Wrong), Some(&Fault::Wrong)));
    }
}
