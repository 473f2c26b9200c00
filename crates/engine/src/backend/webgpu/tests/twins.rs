//! Walks a step one dispatch at a time. Each is held to a scalar twin, which gets what the GPU had just before it.

use std::collections::HashMap;

use half::f16;
use twofold_fixtures::golden::{self, DECODERS};

use super::super::program::INPUT_QUADS;
use super::*;
use crate::adapter::{Adaptation, Adapter, Stack};
use crate::control::Directions;
use crate::decoder::{EMBEDDINGS, OUTPUT, Reach};
use crate::kernels::tests::{assert_close, dot, noise};
use crate::kernels::{Activation, LowRank, Pairing, Precision, RmsNorm};

type Rows = Vec<Vec<f32>>;

/// As a share of the largest value. Inputs and the cache round to half of this.
const TOLERANCE: f32 = 1e-3;

#[track_caller]
fn assert_rows(found: &Rows, expected: &Rows) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert_close(
            found,
            expected,
            TOLERANCE * expected.iter().fold(0.0f32, |largest, value| largest.max(value.abs())),
        );
    }
}

fn times(values: &[f32], gains: &[f32]) -> Vec<f32> {
    values.iter().zip(gains).map(|(value, gain)| value * gain).collect()
}

fn normed(values: &[f32], norm: &RmsNorm) -> Vec<f32> {
    let root = (dot(values, values) / values.len() as f32 + norm.epsilon).sqrt();
    times(values, &norm.gains).into_iter().map(|value| value / root).collect()
}

fn added(first: &Rows, second: &Rows) -> Rows {
    first.iter().zip(second).map(|(first, second)| first.iter().zip(second).map(|(a, b)| a + b).collect()).collect()
}

struct Walk<'a> {
    backend: WebGpu,
    decoder: Decoder,
    file: Gguf<'a>,
    header: Header,
    /// Each token's position, its sequence's pages, and its adapter.
    tokens: Vec<(usize, Vec<u32>, Option<Rc<Adapter>>)>,
    /// For the tokens that have the adapter.
    directions: Directions,
    walked: usize,
}

impl Walk<'_> {
    /// Runs the step again, one dispatch further.
    fn advance(&mut self) {
        self.walked += 1;
        let (WebGpu { shaders, program, shared, store, pool, .. }, header) = (&mut self.backend, &self.header);
        let mut encoder = shaders.gpu.encoder();
        let _outgrown = store.keep_up(pool, shaders, &mut encoder);
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(0, &shared.group, &[]);
        program.record(&mut pass, 0..self.walked, &store.layers, (header.tokens, header.wants));
        drop(pass);
        shaders.gpu.queue.submit([encoder.finish()]);
    }

    fn read(&self, buffer: &Buffer) -> Vec<u32> {
        let gpu = &self.backend.shaders.gpu;
        let (mut encoder, mailbox) = (gpu.encoder(), gpu.mailbox(buffer.size()));
        encoder.copy_buffer_to_buffer(buffer, 0, &mailbox, 0, buffer.size());
        block_on(gpu.finish(encoder, &mailbox, buffer.size() as usize / 4)).unwrap()
    }

    fn floats(&self, quad: u32, width: usize) -> Rows {
        let floats: Vec<f32> = bytemuck::cast_vec(self.read(&self.backend.program.activations.floats));
        floats[4 * quad as usize..].chunks(width).take(self.tokens.len()).map(Vec::from).collect()
    }

    /// What a projection multiplies, after its norm.
    fn inputs(&self, projection: usize, columns: usize) -> Rows {
        let words = self.read(&self.backend.program.activations.inputs[projection % 2]);
        let unpack = |pair: &[u32]| -> [f32; 4] {
            if !self.backend.shaders.features.has_packed_dots {
                let halves: [u16; 4] = bytemuck::cast([pair[0], pair[1]]);
                return std::array::from_fn(|place| f16::from_bits(halves[place]).to_f32() * [1.0, 256.0][place % 2]);
            }
            let [upper, lower]: [[i8; 4]; 2] = bytemuck::cast([pair[0], pair[1]]);
            std::array::from_fn(|place| 16.0 * f32::from(upper[place]) + f32::from(lower[place]))
        };
        let token = |words: &[u32]| {
            let (mut values, mut squares) = (Vec::new(), 0.0);
            for block in words.chunks(4 * INPUT_QUADS) {
                let [scale, own_squares, first, second] = [16, 17, 18, 19].map(|place| f32::from_bits(block[place]));
                let whole: Vec<_> = block[..16].chunks(2).flat_map(unpack).collect();
                assert_eq!([&whole[..16], &whole[16..]].map(|half| half.iter().sum::<f32>()), [first, second]);
                values.extend(whole.iter().map(|whole| whole * scale));
                squares += own_squares;
            }
            let root = (squares / columns as f32 + self.decoder.epsilon).sqrt();
            values.iter().map(|value| value / if projection.is_multiple_of(2) { root } else { 1.0 }).collect()
        };
        words.chunks(columns / 32 * 4 * INPUT_QUADS).take(self.tokens.len()).map(token).collect()
    }

    fn weights(&mut self, name: &str, rows: usize, columns: usize) -> Rows {
        let matrix = self.file.matrix(&[(name, rows)], columns).unwrap();
        matrix.look_up(&Vec::from_iter(0..rows as u32)).unwrap().to_vec2().unwrap()
    }

    /// Runs the next dispatch, and returns the twin's product.
    fn product(&mut self, projection: usize, stack: &Stack) -> Rows {
        let (inputs, mut outputs) = (self.inputs(projection, stack.columns), vec![Vec::new(); self.tokens.len()]);
        for ((name, rows), bias) in stack.parts.iter().zip(stack.biases(&mut self.file).unwrap()) {
            let weights = self.weights(name, *rows, stack.columns);
            for ((input, output), (.., adapter)) in inputs.iter().zip(&mut outputs).zip(&self.tokens) {
                let change = adapter.as_ref().and_then(|adapter| adapter.changes.get(name));
                let lowered: Vec<_> = change
                    .iter()
                    .flat_map(|change| change.down.chunks(stack.columns))
                    .map(|down| dot(down, input))
                    .collect();
                output.extend(weights.iter().enumerate().map(|(row, weights)| {
                    let up: Vec<_> =
                        change.iter().flat_map(|change| change.up[row..].iter().step_by(*rows)).copied().collect();
                    dot(weights, input) + dot(&up, &lowered) + bias.as_ref().map_or(0.0, |bias| bias[row])
                }));
            }
        }
        self.advance();
        outputs
    }

    fn check_hidden(&self, expected: &Rows, projection: usize, norm: &RmsNorm) {
        assert_rows(&self.floats(0, self.decoder.width), expected);
        let normed = expected.iter().map(|hidden| normed(hidden, norm)).collect();
        assert_rows(&self.inputs(projection, self.decoder.width), &normed);
    }

    fn branch(&mut self, projection: usize, stack: &Stack, own_norm: Option<&RmsNorm>, next_norm: &RmsNorm) {
        let (hidden, mut branch) = (self.floats(0, self.decoder.width), self.product(projection, stack));
        if let Some(norm) = own_norm {
            assert_rows(&self.floats(self.backend.program.activations.projected, self.decoder.width), &branch);
            branch = branch.iter().map(|branch| normed(branch, norm)).collect();
            self.advance();
        }
        let direction = self.directions.after(projection / 4).filter(|_| projection % 4 == 3);
        for (row, _) in branch.iter_mut().zip(&self.tokens).filter(|(_, (.., adapter))| adapter.is_some()) {
            row.iter_mut().zip(direction.unwrap_or_default()).for_each(|(value, step)| *value += step);
        }
        self.check_hidden(&added(&hidden, &branch), projection + 1, next_norm);
    }

    fn turned(&self, head: &[f32], norm: Option<&RmsNorm>, reach: Reach, position: usize) -> Vec<f32> {
        let mut head = norm.map_or(head.to_vec(), |norm| normed(head, norm));
        for rotation in reach.rotation.map(|rotation| &self.backend.rotations[rotation]).iter() {
            for (pair, (sine, cosine)) in rotation.turns(position).enumerate() {
                let (x, y) = if rotation.pairing == Pairing::Halves {
                    (pair, pair + head.len() / 2)
                } else {
                    (2 * pair, 2 * pair + 1)
                };
                (head[x], head[y]) = (head[x] * cosine - head[y] * sine, head[x] * sine + head[y] * cosine);
            }
        }
        head
    }

    /// A position's keys and then its values, head by head.
    fn cached(&self, cache: &[u32], pages: &[u32], position: usize) -> Rows {
        let (heads, halves) = (self.decoder.heads, bytemuck::cast_slice::<_, u16>(cache));
        let (page, slot) = (pages[position / PAGE_TOKENS] as usize, position % PAGE_TOKENS);
        let head = |index: usize| {
            let (is_value, head) = (index / heads.key_value, index % heads.key_value);
            let own = &halves[(2 * (page * heads.key_value + head) + is_value) * PAGE_TOKENS * heads.size..];
            let place = |at: usize| {
                if is_value == 1 { slot * heads.size + at } else { (at / 8 * PAGE_TOKENS + slot) * 8 + at % 8 }
            };
            (0..heads.size).map(|dimension| f16::from_bits(own[place(dimension)]).to_f32()).collect()
        };
        (0..2 * heads.key_value).map(head).collect()
    }

    fn place_and_attend(&mut self, layer: usize, norms: Option<&[RmsNorm; 2]>) {
        let (heads, reach) = (self.decoder.heads, self.decoder.layers[layer]);
        let projected = self.floats(self.backend.program.activations.projected, heads.projected_width());
        self.advance();
        let queries = self.floats(self.backend.program.activations.queries, heads.query * heads.size);
        let (cache, mut attended) = (self.read(&self.backend.store.layers[layer].0), Vec::new());
        for ((projected, queries), (position, pages, _)) in projected.iter().zip(&queries).zip(&self.tokens) {
            let prepared =
                projected.chunks(heads.size).enumerate().map(|(index, head)| match index.checked_sub(heads.query) {
                    Some(cached) if cached >= heads.key_value => head.to_vec(),
                    cached => {
                        self.turned(head, norms.map(|norms| &norms[usize::from(cached.is_some())]), reach, *position)
                    }
                });
            let found = queries.chunks(heads.size).map(Vec::from).chain(self.cached(&cache, pages, *position));
            assert_rows(&found.collect(), &prepared.collect());

            let seen: Vec<_> = ((position + 1).saturating_sub(reach.window)..=*position)
                .map(|other| self.cached(&cache, pages, other))
                .collect();
            let attend = |(index, query): (usize, &[f32])| {
                let (head, root) = (index / (heads.query / heads.key_value), (self.decoder.score_size as f32).sqrt());
                let weights: Vec<_> = seen.iter().map(|cached| (dot(query, &cached[head]) / root).exp()).collect();
                let mix = |at: usize| {
                    dot(&weights, &Vec::from_iter(seen.iter().map(|cached| cached[heads.key_value + head][at])))
                };
                Vec::from_iter((0..heads.size).map(|dimension| mix(dimension) / weights.iter().sum::<f32>()))
            };
            attended.push(queries.chunks(heads.size).enumerate().flat_map(attend).collect());
        }
        self.advance();
        assert_rows(&self.inputs(4 * layer + 1, heads.query * heads.size), &attended);
    }

    fn layer(&mut self, layer: usize, next_norm: &RmsNorm) {
        let (norms, stacks) = (self.decoder.norms(&mut self.file, layer).unwrap(), self.decoder.stacks(layer));
        let projected = self.product(4 * layer, &stacks[0]);
        assert_rows(&self.floats(self.backend.program.activations.projected, projected[0].len()), &projected);
        self.place_and_attend(layer, norms.heads.as_ref());
        self.branch(4 * layer + 1, &stacks[1], norms.branches.as_ref().map(|norms| &norms[0]), &norms.feed_forward);

        let (expanded, width) = (self.product(4 * layer + 2, &stacks[2]), self.decoder.feed_forward);
        let activate = |&x: &f32| match self.decoder.activation {
            Activation::Silu => x / (1.0 + (-x).exp()),
            Activation::Gelu => {
                0.5 * x * (1.0 + ((2.0 / std::f32::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3))).tanh())
            }
        };
        let gated = expanded.iter().map(|row| times(&Vec::from_iter(row[..width].iter().map(activate)), &row[width..]));
        assert_rows(&self.inputs(4 * layer + 3, width), &gated.collect());
        self.branch(4 * layer + 3, &stacks[3], norms.branches.as_ref().map(|norms| &norms[1]), next_norm);
    }

    /// The last `wanted` tokens get logits.
    fn all(&mut self, ids: &[u32], wanted: usize) {
        let Decoder { vocabulary, width, embedding_scale, logit_cap, .. } = self.decoder;
        let layers = self.decoder.layers.len();
        let mut norms: Vec<_> =
            (0..layers).map(|layer| self.decoder.norms(&mut self.file, layer).unwrap().attention).collect();
        norms.push(self.decoder.output_norm(&mut self.file).unwrap());
        let (table, scales) = (self.weights(EMBEDDINGS, vocabulary, width), vec![embedding_scale as f32; width]);
        self.advance();
        self.check_hidden(&ids.iter().map(|&id| times(&table[id as usize], &scales)).collect(), 0, &norms[0]);
        (0..layers).for_each(|layer| self.layer(layer, &norms[layer + 1]));

        let name = if self.file.has(OUTPUT) { OUTPUT } else { EMBEDDINGS };
        let mut expected =
            self.product(4 * layers, &Stack::of_one(name, vocabulary, width)).split_off(ids.len() - wanted);
        for cap in logit_cap.map(|cap| cap as f32).iter() {
            expected.iter_mut().flatten().for_each(|logit| *logit = cap * (*logit / cap).tanh());
        }
        let activations = &self.backend.program.activations;
        let logits: Vec<f32> = bytemuck::cast_vec(self.read(&activations.logits));
        let found = logits.chunks(activations.logit_stride).take(wanted).map(|row| row[..vocabulary].to_vec());
        assert_rows(&found.collect(), &expected);
        assert_eq!(self.walked + 1, self.backend.program.dispatches.len(), "only the answers are left");
    }
}

/// It changes two matrices of every three, at ranks on both sides of a round of 32.
fn adapter(decoder: &Decoder) -> Rc<Adapter> {
    let mut changes = HashMap::new();
    let stacks = decoder.all_stacks();
    let parts = stacks.iter().flat_map(|stack| stack.parts.iter().map(|(name, rows)| (name, *rows, stack.columns)));
    for (seed, (name, rows, columns)) in (0..).zip(parts).filter(|(seed, _)| seed % 3 != 1) {
        let rank = [3, 16, 37, 1][seed as usize % 4];
        let scaled = |seed, length: usize, summed: usize| {
            times(&noise(seed, 1, length)[0], &vec![(summed as f32).sqrt().recip(); length])
        };
        let (down, up) = (scaled(seed, rank * columns, columns), scaled(!seed, rank * rows, rank));
        changes.insert(name.clone(), LowRank { rank, down, up });
    }
    Rc::new(Adapter { changes, invocation: Vec::new() })
}

/// After a prompt of `held` tokens, one step has an adapted and steered sequence that shares a page and a half of it, and the prompt's own.
fn walk(gpu: &Rc<Gpu>, features: Features, mut file: Gguf, held: usize) {
    let (mut backend, decoder) = load(gpu, features, &mut file);
    let ids = Vec::from_iter((0..held + 11).map(|place| (place * 89 % decoder.vocabulary) as u32));
    let (mut own, (prompt, ids)) = (Pages::default(), ids.split_at(held));
    for (tokens, position) in prompt.chunks(100).zip((0..).step_by(100)) {
        let feed = feed(&backend, &mut own, position, tokens, Vec::new());
        block_on(backend.try_run(vec![feed])).unwrap();
    }
    let (mut fork, adapter, shared) = (own.fork(45), adapter(&decoder), 45);
    let (adaptation, original) = (Adaptation::of(&adapter, &[]), Vec::from_iter(own.numbers()));
    // The first layer has none, so that both cases are walked.
    let directions = Directions((1..decoder.layers.len()).zip(noise(7, decoder.layers.len(), decoder.width)).collect());
    let feeds = vec![
        Feed {
            adaptation: adaptation.as_ref(),
            directions: Some(&directions),
            ..feed(&backend, &mut fork, shared, &ids[..6], Vec::new())
        },
        feed(&backend, &mut own, held, &ids[6..], vec![Want::Row, Want::Row]),
    ];
    let header = backend.write_step(feeds).header;
    let adapted = (shared..shared + 6).map(|position| (position, fork.numbers().collect(), Some(Rc::clone(&adapter))));
    let tokens = adapted.chain((held..held + 5).map(|position| (position, own.numbers().collect(), None))).collect();
    let mut walk = Walk { backend, decoder, file, header, tokens, directions, walked: 0 };
    walk.all(ids, 2);

    let (cache, copy) = (walk.read(&walk.backend.store.layers[1].0), Vec::from_iter(fork.numbers()));
    assert!(copy[0] == original[0] && copy[1] != original[1]);
    assert!(
        (0..shared).all(|position| walk.cached(&cache, &copy, position) == walk.cached(&cache, &original, position))
    );
}

fn walk_both_ways(bytes: Vec<u8>, held: usize, change: impl Fn(&mut Gguf)) {
    let Some(gpu) = open_gpu() else { return };
    for features in ways(&gpu) {
        let mut source = Cursor::new(&bytes);
        let mut file = Gguf::open(&mut source).unwrap();
        change(&mut file);
        walk(&gpu, features, file, held);
    }
}

#[test]
fn every_kernel_of_every_decoder_matches_its_twin() {
    for name in DECODERS {
        println!("{name}");
        walk_both_ways(std::fs::read(golden::path(name).with_extension("gguf")).unwrap(), 70, |_| {});
    }
}

#[test]
fn so_does_every_block_type_in_a_stack_and_in_a_table() {
    use GgmlDType::*;
    let layer = [
        ("attn_q", Q4_0),
        ("attn_k", Q5K),
        ("attn_v", Q6K),
        ("attn_output", Q5_0),
        ("ffn_gate", Q4_1),
        ("ffn_up", Q5_1),
        ("ffn_down", Q4_0),
    ];
    for table in [Q6K, Q4K, Q4_0] {
        let mut tiny = Tiny::new("llama", 256, if table == Q6K { Q4K } else { table });
        tiny.tensors.get_mut(EMBEDDINGS).unwrap().1 = table;
        for (part, dtype) in layer.into_iter().filter(|_| table == Q6K) {
            tiny.tensors.get_mut(&format!("blk.0.{part}.weight")).unwrap().1 = dtype;
        }
        // Candle cannot write IQ4_NL, whose blocks look like those of Q4_0.
        walk_both_ways(tiny.bytes(), 70, |file| {
            let kind = &mut file.tensors.get_mut("blk.0.ffn_down.weight").unwrap().kind;
            if kind.tuned == Some(Precision::Q4_0) {
                (kind.candle, kind.tuned) = (None, Some(Precision::Iq4Nl));
            }
        });
    }
}

#[test]
fn so_do_odd_and_wide_heads_long_rows_and_a_long_context() {
    for (width, held) in [(96, 1100), (320, 70), (1024, 70)] {
        walk_both_ways(Tiny::new("qwen3", width, GgmlDType::Q8_0).bytes(), held, |_| {});
    }
}
