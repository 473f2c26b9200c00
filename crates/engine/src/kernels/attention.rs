//! Causal attention for a batch of sequences, over the paged cache.

use std::cell::RefCell;

use candle_core::{CpuStorage, CustomOp1, Layout, Result, Shape};

use super::block::{Block, Inputs, TILE, Weight, with_tile_shape};
use super::elementwise::{RmsNorm, exponentiate, quantize, scale_for};
use super::pages::{HeadPage, PAGE_TOKENS, PagedCache, Values};
use super::pool::{self, Disjoint};
use super::simd::{self, Kernel, LANES, Simd};
use super::tile::{COLUMNS, GROUPS, ROWS};
use super::{Rotary, rows_of};

const LIMIT: i16 = <i16 as Weight>::LIMIT;

#[derive(Clone, Copy, Debug)]
pub struct Heads {
    pub query: usize,
    /// Divides `query`: each key-value head serves a group of query heads.
    pub key_value: usize,
    pub size: usize,
}

impl Heads {
    /// The width of a token's queries, keys and values, side by side.
    pub fn projected_width(self) -> usize {
        (self.query + 2 * self.key_value) * self.size
    }

    /// A head is padded with zeros to whole blocks.
    pub(super) fn blocks_across(self) -> usize {
        self.size.div_ceil(COLUMNS)
    }
}

/// Consecutive tokens of a batch that continue one sequence.
pub struct Span<'a> {
    pub cache: &'a mut PagedCache,
    pub first_position: usize,
    pub tokens: usize,
}

/// Maps `[tokens, projected width]` to `[tokens, query heads × size]`, and extends the caches, which must have room.
pub struct Attention<'a, 'b> {
    pub heads: Heads,
    pub layer: usize,
    pub sight: Sight<'a>,
    pub spans: &'a RefCell<Vec<Span<'b>>>,
}

/// How a layer's queries meet its keys.
#[derive(Clone, Copy)]
pub struct Sight<'a> {
    /// For each head of the queries, and of the keys.
    pub norms: Option<&'a [RmsNorm; 2]>,
    pub rotary: Option<&'a Rotary>,
    /// How many of the latest positions a token sees, its own included.
    pub window: usize,
    /// Scores are divided by its square root.
    pub score_size: usize,
}

#[derive(Clone, Copy)]
struct Query {
    /// Its row in the batch.
    token: usize,
    head: usize,
    /// The positions that it sees.
    first: usize,
    end: usize,
}

impl Sight<'_> {
    /// Norms and turns a head of a token's queries (`which` 0) or keys (1).
    fn prepare(&self, token: usize, which: usize, head: &[f32], prepared: &mut [f32]) {
        match self.norms {
            Some(norms) => norms[which].apply(head, prepared),
            None => prepared.copy_from_slice(head),
        }
        if let Some(rotary) = self.rotary {
            rotary.rotate(token, prepared);
        }
    }
}

impl CustomOp1 for Attention<'_, '_> {
    fn name(&self) -> &'static str {
        "paged-attention"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let Heads { query: query_heads, key_value, size } = self.heads;
        let width = self.heads.projected_width();
        let (projected, tokens) = rows_of(storage, layout, width)?;
        let head_of = |token: usize, head: usize| &projected[token * width + head * size..][..size];
        let (group, Self { sight, layer, .. }) = (query_heads / key_value, self);

        let mut spans = self.spans.borrow_mut();
        let mut rotated = vec![0.0; size];
        let mut readers = Vec::new();
        let mut first_token = 0;
        for Span { cache, first_position, tokens } in spans.iter_mut() {
            let places = (first_token..first_token + *tokens).zip(*first_position..);
            for head in 0..key_value {
                let mut queries = Vec::with_capacity(*tokens * group);
                for (token, position) in places.clone() {
                    sight.prepare(token, 1, head_of(token, query_heads + head), &mut rotated);
                    cache.write(*layer, head, position, &rotated, head_of(token, query_heads + key_value + head));
                    queries.extend((head * group..(head + 1) * group).map(|head| Query {
                        token,
                        head,
                        first: (position + 1).saturating_sub(sight.window),
                        end: position + 1,
                    }));
                }
                readers.push(queries);
            }
            first_token += *tokens;
        }
        let pages: Vec<_> =
            spans.iter().flat_map(|span| (0..key_value).map(|head| span.cache.head(*layer, head))).collect();
        // Queries that share a key-value head share each pass over its pages.
        let tasks: Vec<_> = (readers.iter().zip(&pages))
            .flat_map(|(queries, pages)| queries.chunks(TILE).map(move |queries| (queries, pages)))
            .collect();

        let mut output = vec![0.0; tokens * query_heads * size];
        let shared = Disjoint::new(&mut output);
        let across = self.heads.blocks_across();
        pool::split(tasks.len(), |range| {
            let mut scratch = Scratch::default();
            let mut rotated = vec![0.0; across * COLUMNS];
            for &(queries, pages) in &tasks[range] {
                scratch.queries.resize(across * queries.len(), [0; COLUMNS]);
                for (index, query) in queries.iter().enumerate() {
                    sight.prepare(query.token, 0, head_of(query.token, query.head), &mut rotated[..size]);
                    let (scale, inverse) = scale_for(&rotated, LIMIT);
                    for (block, part) in rotated.chunks(COLUMNS).enumerate() {
                        quantize(part, inverse, &mut scratch.queries[block * queries.len() + index]);
                    }
                    scratch.query_scales[index] = scale / (sight.score_size as f32).sqrt();
                }
                let sums = with_tile_shape!(queries.len(), |G, T| scratch.attend::<G, T>(queries, pages));
                for (index, (query, sum)) in queries.iter().zip(sums).enumerate() {
                    let start = (query.token * query_heads + query.head) * size;
                    // SAFETY: each token and head is in exactly one task.
                    let output = unsafe { shared.part(start..start + size) };
                    for (output, mixed) in output.chunks_mut(ROWS).zip(&scratch.mixed) {
                        output
                            .iter_mut()
                            .zip(mixed[index].as_flattened())
                            .for_each(|(output, mixed)| *output = mixed / sum);
                    }
                }
            }
        });
        Ok((CpuStorage::F32(output), (tokens, query_heads * size).into()))
    }
}

/// One thread's buffers for a tile of queries.
#[derive(Default)]
struct Scratch {
    /// `[block of dimensions][query]`
    queries: Vec<Inputs>,
    query_scales: [f32; TILE],
    /// `[query][position]`: scores, and then their exponentials.
    weights: [Vec<f32>; TILE],
    mixed: Vec<Mixed>,
}

/// For 16 dimensions, each query's weighted sum of values.
type Mixed = [[[f32; LANES]; GROUPS]; TILE];

impl Scratch {
    /// Fills `mixed`, and returns the sums of weights by which to divide it.
    fn attend<const G: usize, const T: usize>(&mut self, queries: &[Query], pages: &[HeadPage]) -> [f32; TILE] {
        let skipped = queries[0].first / PAGE_TOKENS;
        let (pages, start) = (&pages[skipped..queries[T - 1].end.div_ceil(PAGE_TOKENS)], skipped * PAGE_TOKENS);
        self.weights.iter_mut().for_each(|weights| weights.resize(pages.len() * PAGE_TOKENS, 0.0));
        simd::run(Score::<G, T> { scratch: self, pages });
        let mut sums = [1.0; TILE];
        for ((weights, query), sum) in self.weights.iter_mut().zip(queries).zip(&mut sums) {
            weights[..query.first - start].fill(f32::NEG_INFINITY);
            weights[query.end - start..].fill(f32::NEG_INFINITY);
            *sum = exponentiate(weights);
        }
        self.mixed.clear();
        self.mixed.resize(pages[0].keys.len(), Default::default());
        simd::run(Mix::<G, T> { scratch: self, pages });
        sums
    }
}

/// Queries times keys.
struct Score<'a, const G: usize, const T: usize> {
    scratch: &'a mut Scratch,
    pages: &'a [HeadPage<'a>],
}

impl<const G: usize, const T: usize> Kernel for Score<'_, G, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Scratch { queries, query_scales, weights, .. } = self.scratch;
        let queries = queries.as_chunks::<T>().0;
        for (index, page) in self.pages.iter().enumerate() {
            for first_group in (0..PAGE_TOKENS / LANES / G).map(|pass| pass * G) {
                let panel = &page.keys[first_group / GROUPS * queries.len()..];
                let mut totals = [[simd.splat(0.0); G]; T];
                for (block, queries) in panel.iter().zip(queries) {
                    let sums = block.dot::<S, G, T>(simd, first_group % GROUPS, queries);
                    for query in 0..T {
                        for group in 0..G {
                            let (sum, scale) = (simd.to_floats(sums[query][group]), simd.splat(query_scales[query]));
                            totals[query][group] = simd.multiply_add(sum, scale, totals[query][group]);
                        }
                    }
                }
                for group in 0..G {
                    let scales = simd.load(&page.scales.keys.as_chunks().0[first_group + group]);
                    for query in 0..T {
                        weights[query].as_chunks_mut().0[index * PAGE_TOKENS / LANES + first_group + group] =
                            simd.store(simd.multiply(totals[query][group], scales));
                    }
                }
            }
        }
    }
}

/// Weights times values. Weights get a scale for each page, so that small ones far from the
/// largest keep their precision.
struct Mix<'a, const G: usize, const T: usize> {
    scratch: &'a mut Scratch,
    pages: &'a [HeadPage<'a>],
}

impl<const G: usize, const T: usize> Kernel for Mix<'_, G, T> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Scratch { weights, mixed, .. } = self.scratch;
        let (mut inputs, mut scales) = ([[0; COLUMNS]; T], [0.0; T]);
        for (index, page) in self.pages.iter().enumerate() {
            for query in 0..T {
                let weights = &mut weights[query].as_chunks_mut::<PAGE_TOKENS>().0[index];
                weights.iter_mut().zip(&page.scales.values).for_each(|(weight, scale)| *weight *= scale);
                let (scale, inverse) = scale_for(weights, LIMIT);
                quantize(weights, inverse, &mut inputs[query]);
                scales[query] = scale;
            }
            match page.values {
                Values::Fine(blocks) => Self::add(simd, blocks, &inputs, scales, mixed),
                Values::Coarse(blocks) => Self::add(simd, blocks, &inputs, scales, mixed),
            }
        }
    }
}

impl<const G: usize, const T: usize> Mix<'_, G, T> {
    #[inline(always)]
    fn add<S: Simd, W: Weight>(
        simd: S,
        values: &[Block<W>],
        weights: &[Inputs; T],
        scales: [f32; T],
        mixed: &mut [Mixed],
    ) {
        for (block, mixed) in values.iter().zip(mixed) {
            for first_group in (0..GROUPS / G).map(|pass| pass * G) {
                let sums = block.dot::<S, G, T>(simd, first_group, weights);
                for query in 0..T {
                    for group in 0..G {
                        let (sum, total) = (simd.to_floats(sums[query][group]), &mut mixed[query][first_group + group]);
                        simd.accumulate(sum, simd.splat(scales[query]), total);
                    }
                }
            }
        }
    }
}
