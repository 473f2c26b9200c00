//! Which back end runs a file, and with how much memory for its cache.

use candle_core::quantized::GgmlDType;
use twofold_interface::{LoadError, ModelInfo};

use crate::LoadOptions;
use crate::decoder::Decoder;
use crate::gguf::{Gguf, Stored};
use crate::kernels::{PAGE_TOKENS, PageShape, Precision};

/// Candle's stock Llama has no positions beyond this.
const STOCK_CONTEXT: usize = 4096;
const TUNED_CONTEXT: usize = 8192;
/// Memory must leave room for two conversations of 2,048 tokens.
const LEAST_CACHED_TOKENS: u64 = 4096;
/// The tokenizers, the embedding model and a step's temporaries.
const OTHER_BYTES: u64 = 100_000_000;
/// The cache does not grow into this. It is for the encoders, the judges and an adapter, which are attached later.
const ADD_ON_BYTES: u64 = 250_000_000;
/// Four panes of 512 tokens, and half as much again for recent prefixes.
const USUAL_TOKENS: usize = 3072;
/// Those may take this much, or a quarter of what the weights do.
const USUAL_BYTES: u64 = 130_000_000;
/// A cache that would take more for each token keeps its values in eight bits.
const MOST_FINE_TOKEN_BYTES: u64 = 150_000;

/// In pages.
#[derive(Clone, Copy)]
pub struct CacheBudget {
    pub shape: PageShape,
    /// Beyond this, recent prefixes are dropped.
    pub usual: usize,
    pub most: usize,
}

impl CacheBudget {
    /// See [`Backend::is_crowded`](super::Backend::is_crowded).
    pub fn is_crowded(&self, pages_in_use: usize, feeds: &[usize]) -> bool {
        // A feed may also have to copy the shared page on which it starts.
        let incoming: usize = feeds.iter().map(|tokens| tokens.div_ceil(PAGE_TOKENS) + 1).sum();
        pages_in_use + incoming > self.usual
    }
}

pub struct Choice {
    pub info: ModelInfo,
    pub cache: CacheBudget,
}

impl Choice {
    pub fn new(file: &Gguf, decoder: &Decoder, options: LoadOptions) -> Result<Self, LoadError> {
        let fine = PageShape { layers: decoder.layers.len(), heads: decoder.heads, has_coarse_values: false };
        let shape = PageShape { has_coarse_values: fine.bytes() / PAGE_TOKENS as u64 > MOST_FINE_TOKEN_BYTES, ..fine };
        let weights: u64 = file.tensors.values().map(|stored| stored.kind.precision().bytes(stored.weights())).sum();
        let tuned = weights + LEAST_CACHED_TOKENS / PAGE_TOKENS as u64 * shape.bytes() + OTHER_BYTES;
        let (limit, stock) = (options.memory_limit.unwrap_or(u64::MAX), stock_bytes(file, decoder));

        let block = Precision::Q8_0.stored_block().0;
        let widths = [decoder.width, decoder.feed_forward, decoder.heads.query * decoder.heads.size];
        let stock_reason = match widths.into_iter().find(|width| !width.is_multiple_of(block)) {
            _ if options.stock => Some("it was asked for".to_owned()),
            Some(width) => Some(format!("its width, {width}, is not a multiple of {block}")),
            None if tuned > limit && stock <= limit && beyond_stock(file, decoder).is_none() => {
                Some("its tensors would not fit in memory as Q8_0".into())
            }
            None => None,
        };
        if let Some((reason, lack)) = stock_reason.as_ref().zip(beyond_stock(file, decoder)) {
            return Err(LoadError::Unsupported(format!(
                "it needs Candle's stock code, since {reason}, and that lacks {lack}"
            )));
        }
        let (needed, context) = if stock_reason.is_some() { (stock, STOCK_CONTEXT) } else { (tuned, TUNED_CONTEXT) };
        if needed > limit {
            return Err(LoadError::TooLarge { needed, limit });
        }

        let pages = |bytes: u64| (bytes / shape.bytes()).min((usize::MAX / PAGE_TOKENS) as u64) as usize;
        let most = pages(
            (limit - needed).saturating_sub(ADD_ON_BYTES) + LEAST_CACHED_TOKENS / PAGE_TOKENS as u64 * shape.bytes(),
        );
        let usual = pages(USUAL_BYTES.max(weights / 4)).min(USUAL_TOKENS / PAGE_TOKENS);
        let info = ModelInfo { context: decoder.context.min(context).min(most * PAGE_TOKENS), stock_reason };
        Ok(Self { info, cache: CacheBudget { shape, usual, most } })
    }
}

/// The stock models hold their cache, a copy of the embeddings, and all 16-bit tensors as 32-bit floats.
fn stock_bytes(file: &Gguf, decoder: &Decoder) -> u64 {
    let bytes = |stored: &Stored| match stored.kind.candle {
        Some(GgmlDType::F16 | GgmlDType::BF16) => 4 * stored.weights(),
        _ => stored.bytes(),
    };
    let cached =
        LEAST_CACHED_TOKENS * decoder.layers.len() as u64 * 2 * (decoder.heads.key_value * decoder.heads.size) as u64;
    let embeddings = decoder.vocabulary as u64 * decoder.width as u64;
    file.tensors.values().map(bytes).sum::<u64>() + 4 * (cached + embeddings) + OTHER_BYTES
}

/// What the stock models would fail on, or silently ignore.
fn beyond_stock(file: &Gguf, decoder: &Decoder) -> Option<&'static str> {
    let Decoder { architecture, heads, width, .. } = *decoder;
    let is_unknown_bias = |name: &String| {
        let is_of_qwen2 = ["q", "k", "v"].iter().any(|part| name.ends_with(&format!(".attn_{part}.bias")));
        name.ends_with(".bias") && !(architecture == "qwen2" && is_of_qwen2)
    };
    let lacks = [
        (!["llama", "qwen2", "qwen3"].contains(&architecture), "its architecture"),
        (
            file.has("rope_freqs.weight") || decoder.rotations.iter().any(|rotation| rotation.is_scaled()),
            "scaled rotary positions",
        ),
        (architecture != "qwen3" && heads.query * heads.size != width, "a head size of its own"),
        (file.tensors.keys().any(is_unknown_bias), "biases"),
        (file.tensors.values().any(|stored| stored.kind.candle.is_none()), "IQ4_NL"),
    ];
    lacks.into_iter().find_map(|(is_lacking, lack)| is_lacking.then_some(lack))
}
