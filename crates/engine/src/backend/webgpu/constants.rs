//! The one buffer of gains, biases and adapters. Places in it count in quads, of four words.

use std::rc::Rc;

use super::gpu::{Buffer, Gpu, QUAD_BYTES};
use super::shaders::BLOCK;
use crate::adapter::{Adapter, Stack};

/// An adapter on the GPU.
#[derive(Clone)]
pub struct Uploaded {
    adapter: Rc<Adapter>,
    /// See `change` in `step.wgsl`.
    pub table: u32,
    /// Of any one matrix.
    pub most_rank: u32,
    /// The most floats that one token's shares of a `down × input` take.
    pub lowered_floats: u32,
}

pub struct Constants {
    /// The model's own, which are small. They are kept, since an adapter needs a larger buffer.
    own: Vec<[f32; 4]>,
    stacks: Vec<Stack>,
    adapters: Vec<Uploaded>,
}

impl Constants {
    /// `stacks` are the model's projections, in order.
    pub fn new(stacks: Vec<Stack>) -> Self {
        // Zero stands for none.
        Self { own: vec![[0.0; 4]], stacks, adapters: Vec::new() }
    }

    /// Returns their place.
    pub fn add(&mut self, values: &[f32]) -> u32 {
        let place = self.own.len();
        self.own.resize(place + values.len().div_ceil(4), [0.0; 4]);
        self.own[place..].as_flattened_mut()[..values.len()].copy_from_slice(values);
        place as u32
    }

    pub fn find(&self, adapter: &Rc<Adapter>) -> Option<&Uploaded> {
        self.adapters.iter().find(|uploaded| Rc::ptr_eq(&uploaded.adapter, adapter))
    }

    /// See [`Uploaded::lowered_floats`].
    pub fn lowered_floats(&self) -> u32 {
        self.adapters.iter().map(|uploaded| uploaded.lowered_floats).max().unwrap_or(0)
    }

    /// A new buffer, with `added` and with the adapters that are still attached or in use.
    pub fn upload(&mut self, gpu: &Gpu, added: Option<&Rc<Adapter>>) -> Buffer {
        let kept = self.adapters.drain(..).map(|uploaded| uploaded.adapter).filter(|kept| Rc::strong_count(kept) > 1);
        let adapters: Vec<_> = kept.chain(added.cloned()).collect();
        let (mut writes, mut end) = (vec![(0, self.own.as_flattened())], self.own.len() as u32);
        let mut tables = Vec::new();
        for adapter in &adapters {
            // The last four entries are for the logits, which no adapter changes.
            let mut table = vec![[0u32; 4]; 4 * (self.stacks.len() + 1)];
            let mut uploaded = Uploaded { adapter: Rc::clone(adapter), table: end, most_rank: 0, lowered_floats: 0 };
            end += table.len() as u32;
            let mut append = |values| {
                writes.push((end, values));
                std::mem::replace(&mut end, writes[writes.len() - 1].0 + <[f32]>::len(values) as u32 / 4)
            };
            for (stack, entries) in self.stacks.iter().zip(table.as_chunks_mut::<4>().0) {
                let changes = || {
                    (stack.parts.iter().zip(1..))
                        .filter_map(|((name, _), entry)| Some((entry, adapter.changes.get(name)?)))
                };
                // The parts' `down` follow each other, as one matrix.
                let downs: Vec<_> = changes().map(|(_, change)| append(&change.down)).collect();
                let mut ranks = 0;
                for (entry, change) in changes() {
                    entries[entry] = [ranks, change.rank as u32, append(&change.up), 0];
                    ranks += change.rank as u32;
                    uploaded.most_rank = uploaded.most_rank.max(change.rank as u32);
                }
                entries[0] = [ranks, downs.first().copied().unwrap_or(0), 0, 0];
                uploaded.lowered_floats = uploaded.lowered_floats.max(ranks * (stack.columns / BLOCK) as u32);
            }
            tables.push((uploaded.table, table));
            self.adapters.push(uploaded);
        }
        let buffer = gpu.buffer(u64::from(end) * QUAD_BYTES);
        let tables = tables.iter().map(|(place, table)| (*place, bytemuck::cast_slice(table)));
        for (place, bytes) in
            writes.into_iter().map(|(place, values)| (place, bytemuck::cast_slice(values))).chain(tables)
        {
            gpu.queue.write_buffer(&buffer, u64::from(place) * QUAD_BYTES, bytes);
        }
        buffer
    }
}
