//! A model's dimensions, checked against its tensors, and what follows from them: which code can
//! run it, and in how much memory.

use candle_core::quantized::GgmlDType;
use candle_core::quantized::gguf_file::TensorInfo;
use twofold_interface::LoadError;

use crate::gguf::{Gguf, corrupt, stored_bytes};
use crate::kernels::{Heads, PAGE_TOKENS, PagePool};

/// Candle's stock Llama has no positions beyond this.
const STOCK_CONTEXT: usize = 4096;
const TUNED_CONTEXT: usize = 8192;
/// Memory must leave room for two conversations of this length.
const USUAL_CONTEXT: usize = 2048;
/// The tokenizers, the embedding model and a step's temporaries.
const OTHER_BYTES: u64 = 100_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    Llama,
    Qwen2,
    Qwen3,
}

#[derive(Clone, Debug)]
pub struct Shape {
    #[cfg(feature = "stock")]
    pub architecture: Architecture,
    pub layers: usize,
    pub width: usize,
    pub feed_forward: usize,
    pub heads: Heads,
    pub vocabulary: usize,
    pub context: usize,
    /// Why the tuned code cannot run the model, if it cannot.
    pub stock_reason: Option<String>,
}

impl Shape {
    pub fn read(file: &Gguf, force_stock: bool) -> Result<Self, LoadError> {
        let name = file.text("general.architecture").ok_or_else(|| corrupt("it names no architecture"))?;
        let architecture = match name {
            "llama" => Architecture::Llama,
            "qwen2" => Architecture::Qwen2,
            "qwen3" => Architecture::Qwen3,
            other => {
                return Err(LoadError::Unsupported(format!(
                    "its architecture is “{other}”, not Llama, Qwen2 or Qwen3"
                )));
            }
        };
        let key = |suffix: &str| format!("{name}.{suffix}");
        let size = |suffix: &str, most| file.size(&key(suffix), most);
        let size_or =
            |suffix: &str, usual| if file.value(&key(suffix)).is_some() { size(suffix, 1024) } else { Ok(usual) };
        let refuse = |cause: &str| Err(LoadError::Unsupported(cause.into()));
        if file.integer("split.count").is_some_and(|count| count > 1) {
            return refuse("it is one part of a split model. Join the parts with llama-gguf-split");
        }
        if file.integer(&key("expert_count")).is_some_and(|count| count > 1) {
            return refuse("it is a mixture of experts");
        }
        if file.text(&key("rope.scaling.type")).is_some_and(|kind| kind != "none") {
            return refuse("it scales its rotary positions");
        }
        if architecture == Architecture::Llama && file.content.tensor_infos.keys().any(|name| name.ends_with(".bias")) {
            return refuse("it is a Llama with biases");
        }

        let (width, query) = (size("embedding_length", 1 << 15)?, size("attention.head_count", 1024)?);
        let heads = Heads {
            query,
            key_value: size_or("attention.head_count_kv", query)?,
            size: size_or("attention.key_length", width / query)?,
        };
        if !query.is_multiple_of(heads.key_value) || heads.size == 0 || heads.size % 2 == 1 {
            return Err(corrupt("its attention heads do not add up"));
        }
        if size_or("rope.dimension_count", heads.size)? != heads.size {
            return refuse("it rotates only part of each attention head");
        }
        let stock_reason = match main_tensor_type(file) {
            _ if force_stock => Some("it was asked for".into()),
            _ if architecture != Architecture::Llama => Some(format!("its architecture is {architecture:?}")),
            Some(GgmlDType::Q8_0 | GgmlDType::Q4_0) | None => None,
            Some(other) => Some(format!("its tensors are {other:?}")),
        };
        let table = file
            .content
            .tensor_infos
            .get("token_embd.weight")
            .ok_or_else(|| corrupt("token_embd.weight is missing"))?;
        let shape = Self {
            #[cfg(feature = "stock")]
            architecture,
            layers: size("block_count", 1024)?,
            width,
            feed_forward: size("feed_forward_length", 1 << 18)?,
            heads,
            vocabulary: table.shape.dims()[0],
            context: size("context_length", usize::MAX)?.min(if stock_reason.is_some() {
                STOCK_CONTEXT
            } else {
                TUNED_CONTEXT
            }),
            stock_reason,
        };
        shape.check_tensors(file)?;
        Ok(shape)
    }

    /// The stock models take their tensors on trust, and some of their kernels panic on a misfit.
    fn check_tensors(&self, file: &Gguf) -> Result<(), LoadError> {
        let Self { width, feed_forward, vocabulary, heads, .. } = *self;
        let (queries, keys) = (heads.query * heads.size, heads.key_value * heads.size);
        if file.list("tokenizer.ggml.tokens", |_| Ok(())).is_ok_and(|tokens| tokens.len() > vocabulary) {
            return Err(corrupt("it has more tokens than embeddings"));
        }
        file.info("token_embd.weight", &[vocabulary, width])?;
        if file.has("output.weight") {
            file.info("output.weight", &[vocabulary, width])?;
        }
        let expected: [(&str, &[usize]); 9] = [
            ("attn_norm", &[width]),
            ("attn_q", &[queries, width]),
            ("attn_k", &[keys, width]),
            ("attn_v", &[keys, width]),
            ("attn_output", &[width, queries]),
            ("ffn_norm", &[width]),
            ("ffn_gate", &[feed_forward, width]),
            ("ffn_up", &[feed_forward, width]),
            ("ffn_down", &[width, feed_forward]),
        ];
        for layer in 0..self.layers {
            for (name, shape) in expected {
                file.info(&format!("blk.{layer}.{name}.weight"), shape)?;
            }
        }
        Ok(())
    }

    pub fn memory_needed(&self, file: &Gguf) -> u64 {
        let (layers, heads) = (self.layers as u64, self.heads);
        let bytes = |info: &TensorInfo| match (info.ggml_dtype, &self.stock_reason) {
            // Candle expands these to 32 bits.
            (GgmlDType::F16 | GgmlDType::BF16, Some(_)) => info.shape.elem_count() as u64 * 4,
            (GgmlDType::Q4_0, _) | (_, Some(_)) => stored_bytes(info).unwrap_or_default(),
            (_, None) => info.shape.elem_count() as u64 * 34 / 32,
        };
        let weights: u64 = file.content.tensor_infos.values().map(bytes).sum();
        let tokens = 2 * USUAL_CONTEXT as u64;
        let rest = match self.stock_reason {
            // The stock models hold their cache, and a copy of the embeddings, as 32-bit floats.
            Some(_) => {
                4 * (tokens * layers * 2 * (heads.key_value * heads.size) as u64
                    + self.vocabulary as u64 * self.width as u64)
            }
            None => tokens / PAGE_TOKENS as u64 * layers * PagePool::page_bytes(1, heads) as u64,
        };
        weights + rest + OTHER_BYTES
    }
}

/// The type of the first layer's queries. Quantizers give other tensors more bits, but not these.
fn main_tensor_type(file: &Gguf) -> Option<GgmlDType> {
    Some(file.content.tensor_infos.get("blk.0.attn_q.weight")?.ggml_dtype)
}
