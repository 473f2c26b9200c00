//! Runs a sample of a model on both the CPU and the GPU, to see that they agree and which is faster.

use std::rc::Rc;

use twofold_interface::placement::{Fault, Rates, Trial};
use web_time::Instant;

use super::check::{Entrant, Logits, draw, made_up_changes};
use super::sample::{Sample, layer_weights};
use crate::backend::webgpu::{Features, Gpu, Refusal, Shaders, WebGpu};
use crate::backend::{CacheBudget, Cpu};
use crate::decoder::Decoder;
use crate::gguf::Gguf;

/// More than most processors' caches hold, so that the CPU is timed on its memory, as it will run.
const SAMPLE_WEIGHTS: usize = 32_000_000;
const SAMPLE_PAGES: usize = 12;
/// It ends inside a page, so that a fork must copy one.
const PROMPT_TOKENS: usize = 40;
/// Rounding gives far less, even with the CPU's 8-bit inputs. A broken kernel gives about one.
const MOST_DIFFERENCE: f64 = 0.02;
/// Rounds of timing stop at either. A browser optimizes code only once it has run, and a GPU has to wake up.
const MOST_ROUNDS: usize = 8;
const ROUNDS_SECONDS: f64 = 0.5;
const WRITTEN_TOKENS: usize = 3;

/// For a usual turn: 150 tokens read and 60 written.
pub fn turn_seconds(rates: Rates) -> f64 {
    150.0 / rates.reading + 60.0 / rates.writing
}

/// The least seconds that a step took. Other work only ever slows one.
#[derive(Clone, Copy)]
struct Quickest {
    reading: f64,
    writing: f64,
}

impl Quickest {
    const UNTIMED: Self = Self { reading: f64::INFINITY, writing: f64::INFINITY };

    async fn time<B: Entrant>(&mut self, backend: &mut B, prompt: &[u32]) -> Result<(), Refusal> {
        let (mut cache, start) = (backend.empty_cache(), Instant::now());
        backend.feed(vec![(&mut cache, draw(0, prompt))], 0, prompt, None).await?;
        self.reading = self.reading.min(start.elapsed().as_secs_f64());
        for position in (prompt.len()..).take(WRITTEN_TOKENS) {
            let start = Instant::now();
            backend.feed(vec![(&mut cache, draw(0, prompt))], position, &prompt[..1], None).await?;
            self.writing = self.writing.min(start.elapsed().as_secs_f64());
        }
        Ok(())
    }

    /// A step's `overhead` is the same for any model. The rest grows with the weights that it goes through.
    fn rates(self, overhead: f64, sample: &Decoder, whole: &Decoder) -> Rates {
        let scaled = |seconds: f64, weights: fn(&Decoder) -> usize| {
            // A coarse clock may see no time pass, and an overhead may be timed longer than a step.
            let work = (seconds - overhead).max(seconds / 10.0).max(1e-6);
            overhead + work * weights(whole) as f64 / weights(sample) as f64
        };
        Rates {
            reading: PROMPT_TOKENS as f64 / scaled(self.reading, |decoder| decoder.layers.len()),
            writing: scaled(self.writing, |decoder| {
                decoder.layers.len() * (layer_weights(decoder) / decoder.width) + decoder.vocabulary
            })
            .recip(),
        }
    }
}

/// Gives what it found, and the shaders that were fastest. A GPU that disagrees with the CPU is refused.
pub async fn hold(
    gpu: &Rc<Gpu>,
    file: &mut Gguf<'_>,
    whole: &Decoder,
    cache: CacheBudget,
) -> Result<(Trial, Rc<Shaders>), Refusal> {
    // A software adapter is there only because it was asked for, and would take a minute over a whole trial.
    let Sample { decoder: sample, tensors } =
        Sample::new(whole, &file.tensors, if gpu.is_software { 0 } else { SAMPLE_WEIGHTS });
    let mut cache = CacheBudget { usual: SAMPLE_PAGES, most: SAMPLE_PAGES, ..cache };
    cache.shape.layers = sample.layers.len();
    let all_tensors = std::mem::replace(&mut file.tensors, tensors);
    let held = compare(gpu, file, &sample, whole, cache).await;
    file.tensors = all_tensors;
    held
}

async fn compare(
    gpu: &Rc<Gpu>,
    file: &mut Gguf<'_>,
    sample: &Decoder,
    whole: &Decoder,
    cache: CacheBudget,
) -> Result<(Trial, Rc<Shaders>), Refusal> {
    let prompt: Vec<_> = (1..=PROMPT_TOKENS).map(|place| (place * 613 % sample.vocabulary) as u32).collect();
    let (mut cpu, mut on_cpu) = (Cpu::load(file, sample.clone(), cache, &mut |_| {})?, Quickest::UNTIMED);
    let (changes, mut largest_difference) = (made_up_changes(sample), 0.0);
    let expected = Logits::of(&mut cpu, &prompt, &changes).await?;

    // A browser offers packed dot products even where it has to imitate them, so both ways are tried.
    let mut ways = vec![Features { has_packed_dots: false, ..gpu.offered }];
    ways.extend(Some(gpu.offered).filter(|offered| offered.has_packed_dots && !gpu.is_software));
    let mut entrants = Vec::new();
    while let Some(features) = ways.pop() {
        let shaders = Shaders::new(gpu, features, whole);
        let mut backend = WebGpu::load(&shaders, file, sample, cache, &mut |_| {}).await?;
        let found = Logits::of(&mut backend, &prompt, &changes).await?;
        largest_difference = found.difference(&expected).max(largest_difference);
        if largest_difference > MOST_DIFFERENCE || found.depend_on_the_batch() && features.has_one_tile {
            return Err(gpu.fail(Fault::Wrong).into());
        } else if found.depend_on_the_batch() {
            ways.push(Features { has_one_tile: true, ..features });
        } else {
            entrants.push((shaders, backend, Quickest::UNTIMED));
        }
    }

    let (start, mut overhead) = (Instant::now(), f64::INFINITY);
    for _ in (0..MOST_ROUNDS).take_while(|&round| round == 0 || start.elapsed().as_secs_f64() < ROUNDS_SECONDS) {
        on_cpu.time(&mut cpu, &prompt).await?;
        for (_, backend, quickest) in &mut entrants {
            quickest.time(backend, &prompt).await?;
        }
        let start = Instant::now();
        gpu.round_trip().await?;
        overhead = overhead.min(start.elapsed().as_secs_f64());
    }
    let timed = entrants.into_iter().map(|(shaders, _, quickest)| (shaders, quickest.rates(overhead, sample, whole)));
    let (shaders, rates) =
        timed.min_by(|a, b| turn_seconds(a.1).total_cmp(&turn_seconds(b.1))).expect("one way is always there");
    Ok((Trial::new(on_cpu.rates(0.0, sample, whole), rates, largest_difference, shaders.features.names()), shaders))
}
