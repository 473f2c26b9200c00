//! Each kernel's task, and the dispatches that make up a decoder.
//!
//! A layer is six: queries, keys and values; placing those; attention; its output; the gate; and the way down. A decoder
//! that norms its branches joins each in one more.

use std::cell::OnceCell;

use bytemuck::{Pod, Zeroable, bytes_of};

use super::gpu::Buffer;
use super::program::{Activations, Layer};
use super::shaders::{BLOCK, Kernel, Shaders, bundle};
use super::step::NONE;
use super::weights::{Part, Weights};
use crate::decoder::Decoder;
use crate::kernels::Pairing;

/// The tokens that a product takes at a time: for one pane, for a few, and for reading.
const TILES: [usize; 3] = [1, 4, 8];
/// A row of at least so many blocks is shared by 16 threads, and a shorter one by 8.
const LONG_ROW_BLOCKS: usize = 64;
/// As in `place.wgsl`.
const PLACING_THREADS: usize = 64;

/// As in `emit.wgsl`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Next {
    gains: u32,
    projection: u32,
    blocks: u32,
    unused: u32,
}

impl Next {
    pub fn new(projection: usize, gains: u32, columns: usize) -> Self {
        Self { gains, projection: projection as u32, blocks: (columns / BLOCK) as u32, unused: 0 }
    }
}

/// As in `product.wgsl`.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Kept,
    Logits,
    Added,
    Gated,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
struct ProductTask {
    next: Next,
    parts: [Part; 3],
    blocks: u32,
    projection: u32,
    is_normed: u32,
    ending: u32,
    output: u32,
    stride: u32,
    shape: [f32; 2],
}

pub struct Dispatch {
    /// Each with the tokens that one of its workgroups takes. It is compiled when first needed, which is in the trial.
    kernels: Vec<(usize, Kernel, OnceCell<wgpu::ComputePipeline>)>,
    pub group: wgpu::BindGroup,
    /// Workgroups for each of those.
    pub across: u32,
    /// Whether it is only for the tokens of which something is wanted.
    pub is_for_wants: bool,
    /// The layer whose cache it binds, for itself and those that follow.
    pub layer: Option<usize>,
    /// The layer whose output it leaves in the hidden state.
    pub ends_layer: Option<usize>,
    _task: Buffer,
}

impl Dispatch {
    /// The smallest tile that holds so many tokens, or else the largest, and its pipeline.
    pub fn pipeline(&self, shaders: &Shaders, tokens: u32) -> (u32, &wgpu::ComputePipeline) {
        let fitting = self.kernels.iter().find(|(tile, ..)| *tile >= tokens as usize);
        let (tile, kernel, pipeline) = fitting.or(self.kernels.last()).expect("a dispatch has a kernel");
        (*tile as u32, pipeline.get_or_init(|| shaders.pipeline(kernel.clone())))
    }
}

pub struct Builder<'a> {
    pub shaders: &'a Shaders,
    pub decoder: &'a Decoder,
    pub activations: &'a Activations,
    pub dispatches: Vec<Dispatch>,
}

impl<'a> Builder<'a> {
    /// The buffers of a kernel that emits the inputs of `projection`: weights, inputs, what is emitted, and floats.
    fn buffers<'b>(&self, weights: Option<&'b Weights>, projection: u32) -> [&'b Buffer; 4]
    where
        'a: 'b,
    {
        let (Activations { inputs, floats, nothing, .. }, parity) = (self.activations, projection as usize % 2);
        [weights.map_or(nothing, |weights| &weights.buffer), &inputs[1 - parity], &inputs[parity], floats]
    }

    fn add(
        &mut self,
        kernels: Vec<(usize, Kernel)>,
        task: &[&[u8]],
        buffers: [&Buffer; 4],
        across: usize,
    ) -> &mut Dispatch {
        let task = self.shaders.gpu.uniform(&task.concat());
        self.dispatches.push_mut(Dispatch {
            kernels: kernels.into_iter().map(|(tile, kernel)| (tile, kernel, OnceCell::new())).collect(),
            group: self.shaders.gpu.bind(&self.shaders.layouts.task, &[&[&task], &buffers[..]].concat()),
            across: across as u32,
            is_for_wants: false,
            layer: None,
            ends_layer: None,
            _task: task,
        })
    }

    pub fn embed(&mut self, piece: &Weights, next: Next) {
        let scale = self.decoder.embedding_scale as f32;
        let task = [bytes_of(&next), bytes_of(&piece.parts[0]), bytes_of(&scale)];
        self.add(vec![(1, Kernel::Embed(piece.formats[0]))], &task, self.buffers(Some(piece), 0), next.blocks as usize);
    }

    /// `task` says where the output goes.
    fn product(&mut self, weights: &Weights, projection: u32, ending: Ending, mut task: ProductTask) {
        let blocks = weights.columns / BLOCK;
        // No band reaches a part that is not there.
        task.parts.iter_mut().for_each(|part| part.first_band = NONE);
        task.parts[..weights.parts.len()].copy_from_slice(&weights.parts);
        let is_normed = projection.is_multiple_of(2).into();
        let task = ProductTask { blocks: blocks as u32, projection, is_normed, ending: ending as u32, ..task };
        let slices = if blocks >= LONG_ROW_BLOCKS { 16 } else { 8 };
        let tiles = if self.shaders.features.has_one_tile { &TILES[1..2] } else { &TILES };
        let kernels =
            tiles.iter().map(|&tile| (tile, Kernel::Product { formats: weights.formats.clone(), tile, slices }));
        let mut buffers = self.buffers(Some(weights), projection + 1);
        if ending == Ending::Logits {
            buffers[3] = &self.activations.logits;
        }
        let bands = weights.bands as usize / if ending == Ending::Gated { 2 } else { 1 };
        self.add(kernels.collect(), &[bytes_of(&task)], buffers, bands).is_for_wants = ending == Ending::Logits;
    }

    /// Adds a product to the hidden state, through a norm if the branch has one.
    fn branch(&mut self, weights: &Weights, norm: Option<u32>, next: Next) {
        let task = ProductTask { next, stride: self.decoder.width as u32 / 4, ..ProductTask::default() };
        let Some(gains) = norm else { return self.product(weights, next.projection - 1, Ending::Added, task) };
        let output = self.activations.projected;
        self.product(weights, next.projection - 1, Ending::Kept, ProductTask { output, ..task });
        let buffers = self.buffers(None, next.projection);
        self.add(
            vec![(1, Kernel::Join)],
            &[bytes_of(&next), bytes_of(&[output, gains])],
            buffers,
            next.blocks as usize,
        );
    }

    /// `pairings` has one for each of the decoder's rotations, and `after` is the input of what follows the layer.
    pub fn layer(&mut self, index: usize, layer: &Layer, pairings: &[Pairing], after: Next) {
        let Decoder { width, feed_forward, heads, activation, score_size, .. } = *self.decoder;
        let (Activations { projected, queries, .. }, reach) = (self.activations, self.decoder.layers[index]);
        let attended = Next::new(4 * index + 1, 0, heads.query * heads.size);
        let buffers = self.buffers(None, attended.projection);

        let task =
            ProductTask { output: *projected, stride: heads.projected_width() as u32 / 4, ..ProductTask::default() };
        self.product(&layer.stacks[0], attended.projection - 1, Ending::Kept, task);

        let rotation = reach
            .rotation
            .map_or([NONE, 0], |rotation| [rotation as u32, (pairings[rotation] == Pairing::Halves).into()]);
        let task = [[*projected, *queries], layer.head_norms, rotation];
        let across = (heads.projected_width() / 8).div_ceil(PLACING_THREADS);
        self.add(vec![(1, Kernel::Place)], &[bytes_of(&task)], buffers, across).layer = Some(index);

        let task =
            [*queries, reach.window.try_into().unwrap_or(u32::MAX), (score_size as f32).sqrt().recip().to_bits()];
        let across = heads.query / bundle(heads);
        self.add(vec![(1, Kernel::Attention)], &[bytes_of(&attended), bytes_of(&task)], buffers, across);

        let [first_norm, second_norm] = [0, 1].map(|which| layer.branch_norms.map(|norms| norms[which]));
        self.branch(&layer.stacks[1], first_norm, Next::new(4 * index + 2, layer.feed_forward_norm, width));
        let next = Next::new(4 * index + 3, 0, feed_forward);
        let task = ProductTask { next, shape: activation.coefficients(), ..ProductTask::default() };
        self.product(&layer.stacks[2], next.projection - 1, Ending::Gated, task);
        self.branch(&layer.stacks[3], second_norm, after);
        self.dispatches.last_mut().expect("the layer has some").ends_layer = Some(index);
    }

    /// The logits, and what is wanted of them.
    pub fn answer(&mut self, table: &[Weights]) {
        let Activations { logits, logit_stride, answers, nothing, .. } = self.activations;
        let shape = [self.decoder.logit_cap.unwrap_or(0.0) as f32, 0.0];
        for piece in table {
            let task = ProductTask { stride: *logit_stride as u32 / 4, shape, ..ProductTask::default() };
            self.product(piece, 4 * self.decoder.layers.len() as u32, Ending::Logits, task);
        }
        let task = [self.decoder.vocabulary as u32, *logit_stride as u32];
        self.add(vec![(1, Kernel::Answer)], &[bytes_of(&task)], [nothing, nothing, answers, logits], 1).is_for_wants =
            true;
    }
}
