//! A decoder on the processor: Candle tensors, with tuned operations. All the sequences of a batch go
//! through each matrix together, so the weights are read from memory once.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use candle_core::{Device, Result, Tensor};
use twofold_interface::{EngineError, LoadError};

use super::choice::CacheBudget;
use super::{Backend, Feed, MOST_SEQUENCES, Pass, Want};
use crate::adapter::{Adapter, Projection, Stack};
use crate::control::Directions;
use crate::decoder::{Decoder, EMBEDDINGS, Norms, OUTPUT};
use crate::gguf::Gguf;
use crate::kernels::{
    Attention, Gate, Matrix, PAGE_TOKENS, PagePool, PagedCache, RmsNorm, Rotary, Rotation, Shift, Sight, Span,
};

type Loaded<T> = std::result::Result<T, LoadError>;

struct Layer {
    norms: Norms,
    /// Queries, keys and values, stacked.
    projection: Projection,
    attention_output: Projection,
    /// Gate and up, stacked.
    expansion: Projection,
    gate: Gate,
    contraction: Projection,
}

impl Layer {
    fn load(file: &mut Gguf, decoder: &Decoder, index: usize) -> Loaded<Self> {
        let [projection, attention_output, expansion, contraction] = decoder.stacks(index);
        Ok(Self {
            norms: decoder.norms(file, index)?,
            projection: Projection::load(file, projection)?,
            attention_output: Projection::load(file, attention_output)?,
            expansion: Projection::load(file, expansion)?,
            gate: Gate { width: decoder.feed_forward, activation: decoder.activation },
            contraction: Projection::load(file, contraction)?,
        })
    }

    /// All that follows attention. Both tensors have a row for each token, and each token has its adapter.
    fn finish(&self, hidden: &Tensor, attended: &Tensor, adapters: &[Option<&Adapter>]) -> Result<Tensor> {
        let join = |hidden: &Tensor, branch: Tensor, which: usize| match &self.norms.branches {
            Some(norms) => hidden + branch.apply_op1_no_bwd(&norms[which])?,
            None => hidden + branch,
        };
        let hidden = join(hidden, self.attention_output.apply(attended, adapters)?, 0)?;
        let expanded = self.expansion.apply(&hidden.apply_op1_no_bwd(&self.norms.feed_forward)?, adapters)?;
        join(&hidden, self.contraction.apply(&expanded.apply_op1_no_bwd(&self.gate)?, adapters)?, 1)
    }
}

pub struct Cpu {
    decoder: Decoder,
    embeddings: Matrix,
    layers: Vec<Layer>,
    output_norm: RmsNorm,
    /// Absent where the model ties it to the embeddings.
    output: Option<Projection>,
    /// One for each of the decoder's.
    rotations: Vec<Rotation>,
    pool: Rc<PagePool>,
    budget: CacheBudget,
}

impl Cpu {
    pub fn load(file: &mut Gguf, decoder: Decoder, cache: CacheBudget, progress: &mut dyn FnMut(f32)) -> Loaded<Self> {
        let Decoder { width, vocabulary, .. } = decoder;
        let embeddings = file.matrix(&[(EMBEDDINGS, vocabulary)], width)?;
        let output = file.has(OUTPUT).then(|| Projection::load(file, Stack::of_one(OUTPUT, vocabulary, width)));
        let (output, mut layers) = (output.transpose()?, BTreeMap::new());
        for index in decoder.layers_as_stored(file) {
            layers.insert(index, Layer::load(file, &decoder, index)?);
            progress(layers.len() as f32 / decoder.layers.len() as f32);
        }
        Ok(Self {
            embeddings,
            layers: layers.into_values().collect(),
            output_norm: decoder.output_norm(file)?,
            output,
            rotations: decoder.rotations.iter().map(|rotation| rotation.tabulate(file)).collect::<Loaded<_>>()?,
            pool: PagePool::new(cache.shape, cache.most),
            budget: cache,
            decoder,
        })
    }

    /// For each want of each feed: the logits, or a layer's state.
    fn rows(&self, feeds: &mut [Feed<PagedCache>]) -> Result<Vec<Vec<f32>>> {
        let layers: Vec<_> = feeds.iter().flat_map(|feed| &feed.wants).map(Want::layer).collect();
        let mut states = vec![Vec::new(); layers.len()];
        let mut logits = self.logits(feeds, &layers, &mut states)?.into_iter();
        let row = |(layer, state): (&Option<usize>, _)| if layer.is_some() { Some(state) } else { logits.next() };
        Ok(layers.iter().zip(states).filter_map(row).collect())
    }

    /// `[token][vocabulary]`, for the wants that have no layer in `read`. The others get their `states` instead.
    fn logits(
        &self,
        feeds: &mut [Feed<PagedCache>],
        read: &[Option<usize>],
        states: &mut [Vec<f32>],
    ) -> Result<Vec<Vec<f32>>> {
        let Decoder { heads, score_size, embedding_scale, .. } = self.decoder;
        let (mut tokens, mut positions, mut wanted, mut adapters) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut directions = Vec::<Option<&Directions>>::new();
        for feed in feeds.iter() {
            let own = feed.position..feed.position + feed.tokens.len();
            adapters.extend(own.clone().map(|position| feed.adaptation?.at(position)));
            directions.extend(own.clone().map(|_| feed.directions));
            positions.extend(own);
            tokens.extend(feed.tokens);
            wanted.extend((tokens.len() - feed.wants.len()) as u32..tokens.len() as u32);
        }
        let rotaries: Vec<_> =
            self.rotations.iter().map(|rotation| Rotary::new(rotation, positions.iter().copied())).collect();
        let spans = feeds.iter_mut().map(|Feed { cache, position, tokens, .. }| Span {
            cache,
            first_position: *position,
            tokens: tokens.len(),
        });
        let spans = &RefCell::new(spans.collect());

        let mut hidden = (self.embeddings.look_up(&tokens)? * embedding_scale)?;
        for (index, (layer, reach)) in self.layers.iter().zip(&self.decoder.layers).enumerate() {
            let rotary = reach.rotation.map(|rotation| &rotaries[rotation]);
            let sight = Sight { norms: layer.norms.heads.as_ref(), rotary, window: reach.window, score_size };
            let projected = layer.projection.apply(&hidden.apply_op1_no_bwd(&layer.norms.attention)?, &adapters)?;
            let mut attended = projected.apply_op1_no_bwd(&Attention { heads, layer: index, sight, spans })?;
            // The last keys and values are now cached, so only tokens that need logits go on.
            if index + 1 == self.layers.len() {
                wanted =
                    wanted.into_iter().zip(read).filter_map(|(token, read)| read.is_none().then_some(token)).collect();
                if wanted.is_empty() {
                    return Ok(Vec::new());
                }
                adapters = wanted.iter().map(|&token| adapters[token as usize]).collect();
                directions = wanted.iter().map(|&token| directions[token as usize]).collect();
                let wanted = Tensor::new(wanted.as_slice(), &Device::Cpu)?;
                (hidden, attended) = (hidden.index_select(&wanted, 0)?, attended.index_select(&wanted, 0)?);
            }
            hidden = layer.finish(&hidden, &attended, &adapters)?;
            if directions.iter().flatten().any(|own| own.after(index).is_some()) {
                hidden.inplace_op1(&Shift(directions.iter().map(|own| (*own)?.after(index)).collect()))?;
            }
            for (want, _) in read.iter().enumerate().filter(|(_, layer)| **layer == Some(index)) {
                states[want] = hidden.get(wanted[want] as usize)?.to_vec1()?;
            }
        }
        let hidden = hidden.apply_op1_no_bwd(&self.output_norm)?;
        let logits = match &self.output {
            Some(output) => output.apply(&hidden, &vec![None; wanted.len()])?,
            None => hidden.apply_op1_no_bwd(&self.embeddings)?,
        };
        match self.decoder.logit_cap {
            Some(cap) => ((logits / cap)?.tanh()? * cap)?.to_vec2(),
            None => logits.to_vec2(),
        }
    }
}

impl Backend for Cpu {
    type Cache = PagedCache;

    fn concurrency(&self) -> usize {
        MOST_SEQUENCES
    }

    fn capacity(&self) -> usize {
        self.pool.most_pages() * PAGE_TOKENS
    }

    fn empty_cache(&self) -> PagedCache {
        PagedCache::new(&self.pool)
    }

    fn reusable(&self, _: &PagedCache, held: usize, wanted: usize) -> usize {
        held.min(wanted)
    }

    fn fork(&self, cache: &PagedCache, tokens: usize) -> PagedCache {
        cache.fork(tokens)
    }

    fn is_crowded(&self, _: usize, feeds: &[usize]) -> bool {
        self.budget.is_crowded(self.pool.pages_in_use(), feeds)
    }

    fn make_room(&self, cache: &mut PagedCache, positions: Range<usize>) -> bool {
        cache.make_room(positions).is_some()
    }

    fn run(&mut self, mut feeds: Vec<Feed<PagedCache>>) -> Pass {
        let mut rows = self.rows(&mut feeds).map(Vec::into_iter).map_err(EngineError::internal);
        let answers = feeds.iter().map(|feed| {
            // A feed takes all its rows, even if the first fails.
            let own: Vec<_> = rows.as_mut().map_err(|error| error.clone())?.take(feed.wants.len()).collect();
            feed.wants.iter().zip(own).map(|(want, row)| want.answer(row)).collect()
        });
        Box::pin(std::future::ready(answers.collect()))
    }
}
