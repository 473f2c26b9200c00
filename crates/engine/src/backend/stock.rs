//! Candle's own quantized models: the benchmark's baseline, and the last resort for a few files. Their caches can be
//! extended or cleared, but not shortened.

use candle_core::quantized::gguf_file::{TensorInfo, Value};
use candle_core::{DType, Device, Result, Tensor};
use candle_transformers::models::{quantized_llama, quantized_qwen2, quantized_qwen3};
use twofold_interface::{EngineError, LoadError};

use super::{Answer, Backend, Feed, Pass};
use crate::decoder::Decoder;
use crate::gguf::{Gguf, corrupt};

/// The budget for kept caches, which are 32-bit and share nothing.
const CACHE_TOKENS: usize = 1024;

enum Model {
    Llama(quantized_llama::ModelWeights),
    Qwen2(quantized_qwen2::ModelWeights),
    Qwen3(quantized_qwen3::ModelWeights),
}

pub struct Stock {
    model: Model,
    /// Counts the passes through the model's own cache.
    passes: u64,
}

#[derive(Clone)]
pub enum StockCache {
    /// A clone of Llama shares its weights, and so serves as a snapshot of the cache.
    Snapshot(Box<quantized_llama::ModelWeights>),
    /// Qwen2 cannot be cloned, and a clone of Qwen3 takes up to a gigabyte. Their one cache
    /// belongs to the sequence that made the latest pass.
    AfterPass(u64),
}

impl Stock {
    pub fn load(file: Gguf, decoder: &Decoder, context: usize) -> std::result::Result<Self, LoadError> {
        let Gguf { mut content, tensors, mut source, .. } = file;
        content.tensor_data_offset = 0;
        content.tensor_infos.extend(tensors.into_iter().filter_map(|(name, stored)| {
            Some((
                name,
                TensorInfo { ggml_dtype: stored.kind.candle?, shape: stored.shape.into(), offset: stored.start },
            ))
        }));
        // Candle needs keys that GGUF makes optional, and tabulates every position up to the context.
        let name = decoder.architecture;
        let sizes = [
            ("context_length", context),
            ("attention.head_count_kv", decoder.heads.key_value),
            ("attention.key_length", decoder.heads.size),
            ("rope.dimension_count", decoder.heads.size),
        ];
        content.metadata.extend(sizes.map(|(key, size)| (format!("{name}.{key}"), Value::U32(size as u32))));
        let (source, device) = (&mut source, &Device::Cpu);
        let model = match name {
            "llama" => quantized_llama::ModelWeights::from_gguf(content, source, device).map(Model::Llama),
            "qwen2" => quantized_qwen2::ModelWeights::from_gguf(content, source, device).map(Model::Qwen2),
            _ => quantized_qwen3::ModelWeights::from_gguf(content, source, device).map(Model::Qwen3),
        };
        Ok(Self { model: model.map_err(corrupt)?, passes: 0 })
    }

    /// The logits after the last of `tokens`.
    fn pass(&mut self, cache: &mut StockCache, tokens: &[u32], position: usize) -> Result<Vec<f32>> {
        let tokens = Tensor::new(tokens, &Device::Cpu)?.unsqueeze(0)?;
        self.passes += 1;
        if let StockCache::AfterPass(pass) = cache {
            *pass = self.passes;
        }
        let logits = match (&mut self.model, cache) {
            (_, StockCache::Snapshot(model)) => model.forward(&tokens, position),
            (Model::Llama(model), _) => model.forward(&tokens, position),
            (Model::Qwen2(model), _) => model.forward(&tokens, position),
            (Model::Qwen3(model), _) => {
                if position == 0 {
                    model.clear_kv_cache();
                }
                model.forward(&tokens, position)
            }
        };
        logits?.flatten_all()?.to_dtype(DType::F32)?.to_vec1()
    }

    fn answer(&mut self, feed: Feed<StockCache>) -> std::result::Result<Vec<Answer>, EngineError> {
        let (Feed { cache, mut position, tokens, wants, .. }, mut answers) = (feed, Vec::new());
        // A pass gives logits for its last token only.
        let (together, singly) = tokens.split_at(tokens.len() - wants.len().saturating_sub(1));
        for tokens in std::iter::once(together).chain(singly.chunks(1)) {
            let row = self.pass(cache, tokens, position).map_err(EngineError::internal)?;
            position += tokens.len();
            answers.extend(wants.get(answers.len()).map(|want| want.answer(row)).transpose()?);
        }
        Ok(answers)
    }
}

impl Backend for Stock {
    type Cache = StockCache;

    fn concurrency(&self) -> usize {
        if matches!(self.model, Model::Llama(_)) { 4 } else { 1 }
    }

    fn empty_cache(&self) -> StockCache {
        match &self.model {
            Model::Llama(model) => StockCache::Snapshot(Box::new(model.clone())),
            _ => StockCache::AfterPass(0),
        }
    }

    fn reusable(&self, cache: &StockCache, held: usize, wanted: usize) -> usize {
        let is_stale = matches!(cache, StockCache::AfterPass(pass) if *pass != self.passes);
        if held <= wanted && !is_stale { held } else { 0 }
    }

    fn fork(&self, cache: &StockCache, _: usize) -> StockCache {
        cache.clone()
    }

    fn is_crowded(&self, kept: usize, _: &[usize]) -> bool {
        kept > CACHE_TOKENS
    }

    fn run(&mut self, feeds: Vec<Feed<StockCache>>) -> Pass {
        Box::pin(std::future::ready(feeds.into_iter().map(|feed| self.answer(feed)).collect()))
    }
}
