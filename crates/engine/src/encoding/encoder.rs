//! A BERT or RoBERTa encoder. Its matrices are quantized and run on the tuned product, which
//! takes a quarter of the memory and download that Candle's stock BERT would.

use candle_core::{Result, Tensor};
use twofold_interface::LoadError;

use super::pieces::{Pieces, Tokens};
use crate::adapter::{Adapter, Projection, Stack};
use crate::gguf::Gguf;
use crate::kernels::{Gelu, LayerNorm, Matrix};

pub const ARCHITECTURE: &str = "minilm";
/// Of all-MiniLM-L6-v2: its layers, times its width squared.
const SMALLEST_SIZE: usize = 6 * 384 * 384;

struct Layer {
    /// Queries, keys and values.
    projections: [Projection; 3],
    attention_output: Projection,
    attention_norm: LayerNorm,
    expansion: Projection,
    activation: Gelu,
    contraction: Projection,
    output_norm: LayerNorm,
}

pub struct Encoder {
    /// By which a judge asks for it.
    pub name: String,
    pub width: usize,
    pub pieces: Pieces,
    words: Matrix,
    /// `[position, width]`
    positions: Tensor,
    /// `[segment, width]`. RoBERTa has one for both texts.
    segments: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
    /// A cross-encoder sums a passage up in its first token, through this. A sentence encoder takes the mean.
    pooler: Option<Projection>,
}

type Loaded<T> = std::result::Result<T, LoadError>;

impl Encoder {
    pub fn load(file: &mut Gguf) -> Loaded<Self> {
        let size = |key: &str| file.size(&format!("{ARCHITECTURE}.{key}"), 4096);
        let (width, inner, heads) =
            (size("embedding_length")?, size("feed_forward_length")?, size("attention.head_count")?);
        let (layer_count, context) = (size("block_count")?, size("context_length")?);
        let epsilon = file.float(&format!("{ARCHITECTURE}.attention.layer_norm_epsilon")).unwrap_or(1e-12);
        let norm = |file: &mut Gguf, name: String| -> Loaded<_> {
            let [gains, biases] =
                ["weight", "bias"].map(|part| file.vector(&format!("{name}.LayerNorm.{part}"), width));
            Ok(LayerNorm { gains: gains?, biases: biases?, epsilon })
        };
        let mut layers = Vec::new();
        for layer in 0..layer_count {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let [queries, keys, values] = ["query", "key", "value"]
                .map(|part| Projection::with_bias(file, &name(&format!("attention.self.{part}")), width, width));
            layers.push(Layer {
                projections: [queries?, keys?, values?],
                attention_output: Projection::with_bias(file, &name("attention.output.dense"), width, width)?,
                attention_norm: norm(file, name("attention.output"))?,
                expansion: Projection::with_bias(file, &name("intermediate.dense"), inner, width)?,
                activation: Gelu { width: inner },
                contraction: Projection::with_bias(file, &name("output.dense"), width, inner)?,
                output_norm: norm(file, name("output"))?,
            });
        }
        let [words, segments] = ["word", "token_type"].map(|kind| format!("embeddings.{kind}_embeddings.weight"));
        let (word_count, segment_count) = (file.rows(&words)?, file.rows(&segments)?);
        Ok(Self {
            name: file.text("general.name").unwrap_or_default().into(),
            width,
            pieces: Pieces::load(file)?,
            words: file.matrix(&[(&words, word_count)], width)?,
            positions: file.tensor("embeddings.position_embeddings.weight", &[context, width])?,
            segments: file.tensor(&segments, &[segment_count, width])?,
            norm: norm(file, "embeddings".into())?,
            layers,
            heads,
            pooler: file
                .has("pooler.weight")
                .then(|| Projection::with_bias(file, "pooler", width, width))
                .transpose()?,
        })
    }

    pub fn stacks(&self) -> Vec<Stack> {
        let of_layers = self.layers.iter().flat_map(|layer| {
            layer.projections.iter().chain([&layer.attention_output, &layer.expansion, &layer.contraction])
        });
        of_layers.chain(&self.pooler).map(|projection| projection.stack.clone()).collect()
    }

    /// The time that a token takes, where all-MiniLM-L6-v2's is 1.
    pub fn cost(&self) -> usize {
        (self.layers.len() * self.width * self.width).div_ceil(SMALLEST_SIZE)
    }

    pub fn is_sentence_encoder(&self) -> bool {
        self.pooler.is_none()
    }

    /// The last layer's `[token, width]`.
    pub fn forward(&self, tokens: &Tokens, adapter: Option<&Adapter>) -> Result<Tensor> {
        let (count, last_segment) = (tokens.ids.len(), self.segments.dim(0)? as u32 - 1);
        let adapters = &vec![adapter; count];
        let segments = (0..count).map(|token| u32::from(token >= tokens.first_length).min(last_segment));
        let segments = self.segments.index_select(&Tensor::from_iter(segments, self.segments.device())?, 0)?;
        let mut hidden = (self.words.look_up(&tokens.ids)? + (self.positions.narrow(0, 0, count)? + segments)?)?
            .apply_op1_no_bwd(&self.norm)?;
        for layer in &self.layers {
            // Each is `[head, token, size]`.
            let [queries, keys, values] = (layer.projections.each_ref()).map(|projection| {
                projection.apply(&hidden, adapters)?.reshape((count, self.heads, ()))?.transpose(0, 1)?.contiguous()
            });
            let keys = keys?;
            let scores = (queries?.matmul(&keys.t()?)? / (keys.dim(2)? as f64).sqrt())?;
            let attended =
                candle_nn::ops::softmax_last_dim(&scores)?.matmul(&values?)?.transpose(0, 1)?.reshape((count, ()))?;
            hidden = (layer.attention_output.apply(&attended, adapters)? + hidden)?
                .apply_op1_no_bwd(&layer.attention_norm)?;
            let expanded = layer.expansion.apply(&hidden, adapters)?.apply_op1_no_bwd(&layer.activation)?;
            hidden = (layer.contraction.apply(&expanded, adapters)? + hidden)?.apply_op1_no_bwd(&layer.output_norm)?;
        }
        Ok(hidden)
    }

    /// `[token, width]` to `[1, width]`.
    pub fn pool(&self, hidden: &Tensor, adapter: Option<&Adapter>) -> Result<Tensor> {
        match &self.pooler {
            Some(pooler) => pooler.apply(&hidden.narrow(0, 0, 1)?, &[adapter])?.tanh(),
            None => hidden.mean_keepdim(0),
        }
    }
}
