//! A decoder on a GPU, through WebGPU. A step is one submission, and what it wants is worked out there.
//!
//! A pass that meets a fault never ends, so nothing of it is committed. [`Gpu::fault`] then has the cause.

mod constants;
mod dispatch;
mod gpu;
mod pages;
mod program;
mod shaders;
mod step;
#[cfg(test)]
pub mod tests;
mod weights;

use std::ops::Range;
use std::rc::Rc;

use twofold_interface::LoadError;
use twofold_interface::placement::{Fault, Reason};

use super::{Answer, Backend, CacheBudget, Feed, MOST_SEQUENCES, Pass};
use crate::decoder::Decoder;
use crate::gguf::Gguf;
use crate::kernels::{PAGE_TOKENS, Rotation};
use constants::Constants;
use gpu::Buffer;
pub use gpu::{Features, Gpu};
use pages::{Pages, Pool, Store, page_bytes};
use program::Program;
pub use shaders::Shaders;
use step::{Expected, Header, MOST_ANSWER_WORDS, MOST_TOKENS, Sizes, Step};
use weights::Uploader;

/// The dimensions that a workgroup of attention has room for.
const MOST_BUNDLED_DIMENSIONS: usize = 256;
/// Enough for all but the longest lists of penalties.
const FIRST_STEP_BYTES: u64 = 256 << 10;

/// Why a model did not get onto the GPU.
#[derive(Debug)]
pub enum Refusal {
    /// The CPU would fare no better.
    File(LoadError),
    Gpu(Reason),
}

impl Refusal {
    pub fn unfit(cause: impl Into<String>) -> Self {
        Self::Gpu(Reason::Unfit(cause.into()))
    }
}

impl From<LoadError> for Refusal {
    fn from(error: LoadError) -> Self {
        Self::File(error)
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Gpu(Reason::Failed(fault))
    }
}

/// The buffers of `step.wgsl`: the step, the constants, and the lowered inputs.
struct Shared {
    buffers: [Buffer; 3],
    group: wgpu::BindGroup,
}

impl Shared {
    fn new(shaders: &Shaders, buffers: [Buffer; 3]) -> Self {
        Self { group: shaders.gpu.bind(&shaders.layouts.step, &buffers.each_ref()), buffers }
    }

    fn replace(&mut self, shaders: &Shaders, index: usize, buffer: Buffer) {
        self.buffers[index] = buffer;
        self.group = shaders.gpu.bind(&shaders.layouts.step, &self.buffers.each_ref());
    }
}

pub struct WebGpu {
    shaders: Rc<Shaders>,
    program: Program,
    constants: Constants,
    shared: Shared,
    /// For the answers, and any whole rows and states.
    mailbox: Buffer,
    pool: Rc<Pool>,
    store: Store,
    budget: CacheBudget,
    sizes: Sizes,
    /// One for each of the decoder's.
    rotations: Vec<Rotation>,
    steps: u32,
}

impl WebGpu {
    /// Whether the kernels can take this decoder, with sequences of `context` tokens.
    pub fn check_fit(gpu: &Gpu, decoder: &Decoder, context: usize) -> Result<(), Refusal> {
        let heads = decoder.heads;
        if !heads.size.is_multiple_of(8) || shaders::bundle(heads) * heads.size > MOST_BUNDLED_DIMENSIONS {
            return Err(Refusal::unfit(format!("no kernel takes attention heads of {} dimensions", heads.size)));
        }
        if context.div_ceil(PAGE_TOKENS) as u64 * page_bytes(heads) > gpu.binding_bytes {
            return Err(Refusal::unfit("a layer's cache is larger than WebGPU's limit of 128 MiB"));
        }
        Ok(())
    }

    pub async fn load(
        shaders: &Rc<Shaders>,
        file: &mut Gguf<'_>,
        decoder: &Decoder,
        mut budget: CacheBudget,
        progress: &mut dyn FnMut(f32),
    ) -> Result<Self, Refusal> {
        let (gpu, mut constants) = (&shaders.gpu, Constants::new(decoder.all_stacks()));
        let rotations =
            decoder.rotations.iter().map(|rotation| rotation.tabulate(file)).collect::<Result<Vec<_>, _>>()?;
        let pairings: Vec<_> = rotations.iter().map(|rotation| rotation.pairing).collect();
        let program =
            Program::load(shaders, Uploader::new(gpu, file, &mut constants), decoder, &pairings, progress).await?;
        let page_bytes = page_bytes(decoder.heads);
        budget.most = budget.most.min((gpu.binding_bytes / page_bytes) as usize);
        budget.usual = budget.usual.min(budget.most);
        let backend = Self {
            shared: Shared::new(shaders, [gpu.buffer(FIRST_STEP_BYTES), constants.upload(gpu, None), gpu.buffer(0)]),
            mailbox: gpu.mailbox(4 * MOST_ANSWER_WORDS as u64),
            pool: Pool::new(budget.most),
            store: Store::new(shaders, decoder.layers.len(), page_bytes, budget.usual),
            shaders: Rc::clone(shaders),
            sizes: Sizes { vocabulary: decoder.vocabulary, width: decoder.width, layers: decoder.layers.len() },
            steps: 0,
            program,
            constants,
            budget,
            rotations,
        };
        gpu.round_trip().await?;
        Ok(backend)
    }

    /// Writes what the kernels are to know. Buffers grow only for a new adapter, or for the first step of its size.
    fn write_step(&mut self, feeds: Vec<Feed<Pages>>) -> Step {
        let (shaders, gpu) = (&*self.shaders, &self.shaders.gpu);
        for adaptation in feeds.iter().filter_map(|feed| feed.adaptation) {
            if self.constants.find(&adaptation.adapter).is_none() {
                self.shared.replace(shaders, 1, self.constants.upload(gpu, Some(&adaptation.adapter)));
                let lowered_floats = 2 * MOST_TOKENS as u64 * u64::from(self.constants.lowered_floats());
                // The kernels read four at a time, and so up to three past the end.
                self.shared.replace(shaders, 2, gpu.buffer(4 * (lowered_floats + 3)));
            }
        }
        self.steps = self.steps.wrapping_add(1);
        let step = Step::new(feeds, self.steps, self.sizes, &self.rotations, &self.constants);
        let (header_bytes, words) = (size_of::<Header>() as u64, bytemuck::cast_slice(&step.words));
        if header_bytes + words.len() as u64 > self.shared.buffers[0].size() {
            self.shared.replace(shaders, 0, gpu.buffer((header_bytes + words.len() as u64).next_power_of_two()));
        }
        if 4 * step.expected.words() as u64 > self.mailbox.size() {
            self.mailbox = gpu.mailbox(4 * step.expected.words().next_power_of_two() as u64);
        }
        gpu.queue.write_buffer(&self.shared.buffers[0], 0, bytemuck::bytes_of(&step.header));
        gpu.queue.write_buffer(&self.shared.buffers[0], header_bytes, words);
        step
    }

    /// Returns how many dispatches it took. They are one pass, unless a state must be copied out before the next layer
    /// writes over it.
    fn record(&self, encoder: &mut wgpu::CommandEncoder, header: &Header, expected: &Expected) -> u64 {
        let (Program { dispatches, activations, .. }, state_bytes) = (&self.program, 4 * self.sizes.width as u64);
        let (mut start, mut recorded) = (0, 0);
        for (dispatch, end) in dispatches.iter().zip(1..) {
            let states = expected.states.iter().zip(0..).filter(|((layer, _), _)| dispatch.ends_layer == Some(*layer));
            if states.clone().next().is_none() && end < dispatches.len() {
                continue;
            }
            let mut pass = encoder.begin_compute_pass(&Default::default());
            pass.set_bind_group(0, &self.shared.group, &[]);
            let stretch = std::mem::replace(&mut start, end)..end;
            recorded += self.program.record(&mut pass, stretch, &self.store.layers, (header.tokens, header.wants));
            drop(pass);
            for (&(_, token), index) in states {
                let (from, to) =
                    (u64::from(token) * state_bytes, 4 * expected.first_state() as u64 + index * state_bytes);
                encoder.copy_buffer_to_buffer(&activations.floats, from, &self.mailbox, to, state_bytes);
            }
        }
        recorded
    }

    /// As [`Backend::run`], but it ends with a fault too.
    pub fn try_run(
        &mut self,
        feeds: Vec<Feed<Pages>>,
    ) -> impl Future<Output = Result<Vec<Vec<Answer>>, Fault>> + use<> {
        let Step { header, expected, .. } = self.write_step(feeds);
        let (gpu, activations) = (Rc::clone(&self.shaders.gpu), &self.program.activations);
        let mut encoder = gpu.encoder();
        let outgrown = self.store.keep_up(&self.pool, &self.shaders, &mut encoder);
        let dispatches = self.record(&mut encoder, &header, &expected);
        gpu.count(|traffic| {
            traffic.steps += 1;
            traffic.dispatches += dispatches;
        });

        let (answer_bytes, row_bytes) = (4 * expected.answer_words.max(1) as u64, 4 * self.sizes.vocabulary as u64);
        encoder.copy_buffer_to_buffer(&activations.answers, 0, &self.mailbox, 0, answer_bytes);
        for (&row, index) in expected.rows.iter().zip(0..) {
            let (from, to) = (4 * (row * activations.logit_stride) as u64, answer_bytes + index * row_bytes);
            encoder.copy_buffer_to_buffer(&activations.logits, from, &self.mailbox, to, row_bytes);
        }
        let words = gpu.finish(encoder, &self.mailbox, expected.words());
        drop(outgrown);
        async move { expected.answers(&words.await?).map_err(|fault| gpu.fail(fault)) }
    }
}

impl Backend for WebGpu {
    type Cache = Pages;

    fn concurrency(&self) -> usize {
        MOST_SEQUENCES
    }

    fn capacity(&self) -> usize {
        self.budget.most * PAGE_TOKENS
    }

    fn empty_cache(&self) -> Pages {
        Pages::default()
    }

    fn reusable(&self, _: &Pages, held: usize, wanted: usize) -> usize {
        held.min(wanted)
    }

    fn fork(&self, cache: &Pages, tokens: usize) -> Pages {
        cache.fork(tokens)
    }

    fn is_crowded(&self, _: usize, feeds: &[usize]) -> bool {
        self.budget.is_crowded(self.pool.pages_in_use(), feeds)
    }

    fn make_room(&self, cache: &mut Pages, positions: Range<usize>) -> bool {
        cache.make_room(&self.pool, positions).is_some()
    }

    fn run(&mut self, feeds: Vec<Feed<Pages>>) -> Pass {
        let answers = self.try_run(feeds);
        Box::pin(async move {
            match answers.await {
                Ok(answers) => answers.into_iter().map(Ok).collect(),
                Err(_) => std::future::pending().await,
            }
        })
    }
}
