//! A decoder as a list of dispatches. All that they need is made here, once, so a step only records them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use super::Refusal;
use super::dispatch::{Builder, Dispatch, Next};
use super::gpu::{Buffer, QUAD_BYTES};
use super::shaders::{BLOCK, Shaders};
use super::step::{MOST_ANSWER_WORDS, MOST_TOKENS};
use super::weights::{Uploader, Weights};
use crate::adapter::Stack;
use crate::backend::{MOST_SEQUENCES, logit_rows};
use crate::decoder::{Decoder, EMBEDDINGS, OUTPUT};
use crate::kernels::{Pairing, RmsNorm};

/// As in `arithmetic.wgsl`.
pub const INPUT_QUADS: usize = 5;

/// What dispatches hand to each other.
pub struct Activations {
    /// A projection reads the one of its number's parity, while the next one's are emitted into the other.
    pub inputs: [Buffer; 2],
    /// The hidden states, then from `projected` on a product's outputs, then from `queries` on those. In quads.
    pub floats: Buffer,
    pub projected: u32,
    pub queries: u32,
    /// `[want][vocabulary]`, with rows of `logit_stride` floats.
    pub logits: Buffer,
    pub logit_stride: usize,
    pub answers: Buffer,
    /// Stands in for the weights of a kernel that has none.
    pub nothing: Buffer,
}

impl Activations {
    fn new(shaders: &Shaders, decoder: &Decoder) -> Self {
        let Decoder { width, feed_forward, heads, vocabulary, .. } = *decoder;
        let (queries, logit_stride) = (heads.query * heads.size, vocabulary.next_multiple_of(4));
        let quads = |count: usize| shaders.gpu.buffer(count as u64 * QUAD_BYTES);
        let [hidden, projected] = [width, heads.projected_width().max(width)].map(|floats| MOST_TOKENS * floats / 4);
        Self {
            inputs: [width, feed_forward.max(queries)].map(|floats| quads(MOST_TOKENS * floats / BLOCK * INPUT_QUADS)),
            floats: quads(hidden + projected + MOST_TOKENS * queries / 4),
            projected: hidden as u32,
            queries: (hidden + projected) as u32,
            logits: quads((logit_rows(vocabulary) + MOST_SEQUENCES) * logit_stride / 4),
            logit_stride,
            answers: quads(MOST_ANSWER_WORDS.div_ceil(4)),
            nothing: quads(1),
        }
    }
}

pub struct Program {
    shaders: Rc<Shaders>,
    pub dispatches: Vec<Dispatch>,
    pub activations: Activations,
    _weights: Vec<Buffer>,
}

/// A layer's matrices on the GPU, and the places of its gains.
pub struct Layer {
    pub stacks: Vec<Weights>,
    attention_norm: u32,
    pub head_norms: [u32; 2],
    pub feed_forward_norm: u32,
    pub branch_norms: Option<[u32; 2]>,
}

impl Layer {
    async fn load(uploader: &mut Uploader<'_, '_>, decoder: &Decoder, index: usize) -> Result<Self, Refusal> {
        let (norms, mut stacks) = (decoder.norms(uploader.file, index)?, Vec::new());
        for stack in decoder.stacks(index) {
            stacks.push(uploader.stack(&stack).await?);
        }
        let mut add = |norm: RmsNorm| uploader.constants.add(&norm.gains);
        Ok(Self {
            stacks,
            attention_norm: add(norms.attention),
            head_norms: norms.heads.map_or([0; 2], |norms| norms.map(&mut add)),
            feed_forward_norm: add(norms.feed_forward),
            branch_norms: norms.branches.map(|norms| norms.map(&mut add)),
        })
    }
}

impl Program {
    pub async fn load(
        shaders: &Rc<Shaders>,
        mut uploader: Uploader<'_, '_>,
        decoder: &Decoder,
        pairings: &[Pairing],
        progress: &mut dyn FnMut(f32),
    ) -> Result<Self, Refusal> {
        let table = |name| Stack::of_one(name, decoder.vocabulary, decoder.width);
        let embeddings = uploader.table(&table(EMBEDDINGS)).await?;
        let output = if uploader.file.has(OUTPUT) { Some(uploader.table(&table(OUTPUT)).await?) } else { None };
        let mut layers = BTreeMap::new();
        for index in decoder.layers_as_stored(uploader.file) {
            layers.insert(index, Layer::load(&mut uploader, decoder, index).await?);
            progress(layers.len() as f32 / decoder.layers.len() as f32);
        }
        let output_norm = uploader.constants.add(&decoder.output_norm(uploader.file)?.gains);

        let activations = Activations::new(shaders, decoder);
        let mut builder = Builder { shaders, decoder, activations: &activations, dispatches: Vec::new() };
        let input_of = |layer: usize| {
            Next::new(4 * layer, layers.get(&layer).map_or(output_norm, |layer| layer.attention_norm), decoder.width)
        };
        embeddings.iter().for_each(|piece| builder.embed(piece, input_of(0)));
        layers.iter().for_each(|(&index, layer)| builder.layer(index, layer, pairings, input_of(index + 1)));
        builder.answer(output.as_ref().unwrap_or(&embeddings));

        let dispatches = builder.dispatches;
        let weights = layers.into_values().map(|layer| layer.stacks).chain([embeddings]).chain(output).flatten();
        Ok(Self {
            shaders: Rc::clone(shaders),
            dispatches,
            activations,
            _weights: weights.map(|weights| weights.buffer).collect(),
        })
    }

    /// Records the dispatches in `stretch`, and returns how many. The step's own group must be bound.
    pub fn record(
        &self,
        pass: &mut wgpu::ComputePass,
        stretch: Range<usize>,
        caches: &[(Buffer, wgpu::BindGroup)],
        (tokens, wants): (u32, u32),
    ) -> u64 {
        let mut recorded = 0;
        pass.set_bind_group(2, &caches[0].1, &[]);
        for dispatch in self.dispatches[stretch].iter().filter(|dispatch| wants > 0 || !dispatch.is_for_wants) {
            let count = if dispatch.is_for_wants { wants } else { tokens };
            let (tile, pipeline) = dispatch.pipeline(&self.shaders, count);
            if let Some(layer) = dispatch.layer {
                pass.set_bind_group(2, &caches[layer].1, &[]);
            }
            pass.set_pipeline(pipeline);
            pass.set_bind_group(1, &dispatch.group, &[]);
            // Tiles come first, so that those which share a band's weights run together.
            pass.dispatch_workgroups(count.div_ceil(tile), dispatch.across, 1);
            recorded += 1;
        }
        recorded
    }
}
