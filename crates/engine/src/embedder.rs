//! all-MiniLM-L6-v2: a BERT encoder, mean-pooled. Its matrices are Q8_0 on the tuned product, which
//! takes a quarter of the memory and download that Candle's stock BERT would.

use candle_core::quantized::gguf_file::Value;
use candle_core::{Module, Result, Tensor};
use candle_nn::LayerNorm;
use tokenizers::Tokenizer;
use tokenizers::models::bpe::Vocab;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use twofold_interface::{EngineError, LoadError};

use crate::gguf::{Gguf, corrupt};
use crate::kernels::Matrix;

/// The model was trained on texts up to this long. The rest of a text is ignored.
const MOST_TOKENS: usize = 256;
const EPSILON: f64 = 1e-12;

struct Linear {
    weights: Matrix,
    bias: Tensor,
}

impl Module for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        input.apply_op1_no_bwd(&self.weights)?.broadcast_add(&self.bias)
    }
}

struct Layer {
    /// Queries, keys and values.
    projections: [Linear; 3],
    attention_output: Linear,
    attention_norm: LayerNorm,
    expansion: Linear,
    contraction: Linear,
    output_norm: LayerNorm,
}

pub struct Embedder {
    tokenizer: Tokenizer,
    /// The tokens that open and close every text.
    brackets: [u32; 2],
    words: Matrix,
    /// `[position, width]`, with the embedding of the first segment added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
    heads: usize,
}

type Loaded<T> = std::result::Result<T, LoadError>;

impl Embedder {
    pub fn load(file: &mut Gguf) -> Loaded<Self> {
        let size = |key: &str| file.size(&format!("minilm.{key}"), 4096);
        let (width, inner, heads) =
            (size("embedding_length")?, size("feed_forward_length")?, size("attention.head_count")?);
        let (layer_count, context) = (size("block_count")?, size("context_length")?);
        let tokens = file.list("tokenizer.ggml.tokens", Value::to_string)?;
        let token_count = tokens.len();
        let vocabulary: Vocab = tokens.into_iter().cloned().zip(0..).collect();
        let bracket =
            |name: &str| vocabulary.get(name).copied().ok_or_else(|| corrupt(format!("it has no {name} token")));
        let brackets = [bracket("[CLS]")?, bracket("[SEP]")?];
        let mut tokenizer = Tokenizer::new(WordPiece::builder().vocab(vocabulary).build().map_err(corrupt)?);
        tokenizer
            .with_normalizer(Some(BertNormalizer::default()))
            .map_err(corrupt)?
            .with_pre_tokenizer(Some(BertPreTokenizer));

        let linear = |file: &mut Gguf, name: String, rows, columns| -> Loaded<_> {
            let weights = file.matrix(&[(&format!("{name}.weight"), rows)], columns)?;
            Ok(Linear { weights, bias: file.tensor(&format!("{name}.bias"), &[rows])? })
        };
        let norm = |file: &mut Gguf, name: String| -> Loaded<_> {
            let [gains, bias] =
                ["weight", "bias"].map(|part| file.tensor(&format!("{name}.LayerNorm.{part}"), &[width]));
            Ok(LayerNorm::new(gains?, bias?, EPSILON))
        };
        let mut layers = Vec::new();
        for layer in 0..layer_count {
            let name = |part: &str| format!("encoder.layer.{layer}.{part}");
            let [queries, keys, values] = ["query", "key", "value"]
                .map(|part| linear(file, name(&format!("attention.self.{part}")), width, width));
            layers.push(Layer {
                projections: [queries?, keys?, values?],
                attention_output: linear(file, name("attention.output.dense"), width, width)?,
                attention_norm: norm(file, name("attention.output"))?,
                expansion: linear(file, name("intermediate.dense"), inner, width)?,
                contraction: linear(file, name("output.dense"), width, inner)?,
                output_norm: norm(file, name("output"))?,
            });
        }
        let positions = file.tensor("embeddings.position_embeddings.weight", &[context, width])?;
        let segments = file.tensor("embeddings.token_type_embeddings.weight", &[2, width])?;
        Ok(Self {
            tokenizer,
            brackets,
            words: file.matrix(&[("embeddings.word_embeddings.weight", token_count)], width)?,
            positions: segments.get(0).and_then(|first| positions.broadcast_add(&first)).map_err(corrupt)?,
            norm: norm(file, "embeddings".into())?,
            layers,
            heads,
        })
    }

    /// The text's unit vector, and the number of tokens read for it.
    pub fn embed(&self, text: &str) -> std::result::Result<(Vec<f32>, usize), EngineError> {
        let encoding = self.tokenizer.encode_fast(text, false).map_err(EngineError::internal)?;
        let words = &encoding.get_ids()[..encoding.len().min(MOST_TOKENS - 2)];
        let tokens = [&self.brackets[..1], words, &self.brackets[1..]].concat();
        Ok((self.forward(&tokens).map_err(EngineError::internal)?, tokens.len()))
    }

    fn forward(&self, tokens: &[u32]) -> Result<Vec<f32>> {
        let count = tokens.len();
        let mut hidden = (self.words.look_up(tokens)? + self.positions.narrow(0, 0, count)?)?.apply(&self.norm)?;
        for layer in &self.layers {
            // Each is `[head, token, size]`.
            let [queries, keys, values] = (layer.projections.each_ref()).map(|projection| {
                hidden.apply(projection)?.reshape((count, self.heads, ()))?.transpose(0, 1)?.contiguous()
            });
            let keys = keys?;
            let scores = (queries?.matmul(&keys.t()?)? / (keys.dim(2)? as f64).sqrt())?;
            let attended =
                candle_nn::ops::softmax_last_dim(&scores)?.matmul(&values?)?.transpose(0, 1)?.reshape((count, ()))?;
            hidden = (attended.apply(&layer.attention_output)? + hidden)?.apply(&layer.attention_norm)?;
            let change = hidden.apply(&layer.expansion)?.gelu_erf()?.apply(&layer.contraction)?;
            hidden = (change + hidden)?.apply(&layer.output_norm)?;
        }
        let pooled = hidden.sum(0)?;
        pooled.broadcast_div(&pooled.sqr()?.sum_all()?.sqrt()?)?.to_vec1()
    }
}
