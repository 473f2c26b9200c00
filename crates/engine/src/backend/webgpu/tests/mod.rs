//! The kernels on whatever GPU this machine has, which in CI is lavapipe.

mod answers;
mod twins;

use std::io::Cursor;

use futures::executor::block_on;
use twofold_fixtures::tiny::{GgmlDType, Tiny};

use super::*;
use crate::LoadOptions;
use crate::backend::{Choice, Want};

/// Nothing, if the test must be skipped.
pub fn open_gpu() -> Option<Rc<Gpu>> {
    let gpu = block_on(Gpu::open()).ok().map(Rc::new);
    if gpu.is_none() {
        twofold_fixtures::skip("there is no GPU driver, such as Debian's mesa-vulkan-drivers");
    }
    gpu
}

/// With none of the optional features, and with all.
fn ways(gpu: &Gpu) -> [Features; 2] {
    [Features::default(), gpu.offered]
}

/// Its cache starts with one page, so it has to grow.
fn load(gpu: &Rc<Gpu>, features: Features, file: &mut Gguf) -> (WebGpu, Decoder) {
    let decoder = Decoder::read(file).unwrap();
    let cache = CacheBudget { usual: 1, ..Choice::new(file, &decoder, LoadOptions::default()).unwrap().cache };
    match block_on(WebGpu::load(&Shaders::new(gpu, features, &decoder), file, &decoder, cache, &mut |_| {})) {
        Ok(backend) => (backend, decoder),
        Err(refusal) => panic!("{refusal:?}"),
    }
}

fn feed<'a>(
    backend: &WebGpu,
    cache: &'a mut Pages,
    position: usize,
    tokens: &'a [u32],
    wants: Vec<Want>,
) -> Feed<'a, Pages> {
    assert!(backend.make_room(cache, position..position + tokens.len()));
    Feed { cache, position, tokens, wants, adaptation: None, directions: None }
}

/// The bits of the logits after each token, when they are read `chunk` at a time.
fn logits(backend: &mut WebGpu, tokens: &[u32], chunk: usize) -> Vec<Vec<u32>> {
    let (mut cache, mut rows) = (Pages::default(), Vec::new());
    for (tokens, position) in tokens.chunks(chunk).zip((0..).step_by(chunk)) {
        let feed = feed(backend, &mut cache, position, tokens, tokens.iter().map(|_| Want::Row).collect());
        for answer in block_on(backend.try_run(vec![feed])).unwrap().remove(0) {
            let Answer::Row(row) = answer else { panic!("a row was wanted") };
            rows.push(bytemuck::cast_vec(row));
        }
    }
    rows
}

#[test]
fn neither_the_tile_nor_the_features_nor_a_table_in_pieces_changes_a_bit() {
    let Some(whole) = open_gpu() else { return };
    let tokens = (0..3000).map(|token| (token.to_string(), 1)).collect();
    let mut bytes = Cursor::new(Tiny::new("qwen3", 256, GgmlDType::Q6K).with_tokens(tokens).bytes());
    let (mut file, tokens) = (Gguf::open(&mut bytes).unwrap(), Vec::from_iter((0..40).map(|place| place * 76)));
    let (mut backend, _) = load(&whole, Features::default(), &mut file);
    let expected = logits(&mut backend, &tokens, 1);

    let mut small = block_on(Gpu::open()).unwrap();
    small.binding_bytes = 600_000;
    let (mut in_pieces, _) = load(&Rc::new(small), whole.offered, &mut file);
    assert_eq!(in_pieces.program.dispatches.len(), backend.program.dispatches.len() + 2);
    for chunk in [1, 3, 8, 21] {
        assert!(logits(&mut backend, &tokens, chunk) == expected, "{chunk} at a time");
        assert!(logits(&mut in_pieces, &tokens, chunk) == expected, "{chunk} at a time, with {:?}", whole.offered);
    }
}
