//! Quantizes a model from the Hugging Face hub into a GGUF file.
//!
//! A Llama with SmolLM2's kind of tokenizer becomes a standard file that llama.cpp also loads.
//! A BERT or a RoBERTa becomes an encoder, and keeps most of its own tensor names.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;
use serde::Deserialize;

use crate::encoder;
use crate::gguf::{self, Tensor, Value};

/// In `tokenizer.ggml.token_type`.
const NORMAL_TOKEN: i32 = 1;
const CONTROL_TOKEN: i32 = 3;
/// The limit of the safetensors format.
const MOST_HEADER_BYTES: u64 = 100_000_000;

/// As llama.cpp names them, with its number for `general.file_type`. The K kinds are for a Llama whose rows are
/// multiples of 256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum Quantization {
    Q8_0 = 7,
    #[serde(rename = "Q4_K_M")]
    Q4KM = 15,
    #[serde(rename = "Q5_K_M")]
    Q5KM = 17,
    #[serde(rename = "Q6_K")]
    Q6K = 18,
}

impl Quantization {
    /// The tables get six bits. So do the values and the last feed-forward matrix of the outer layers, and of
    /// every third between them.
    fn tensor(self, name: &str, layers: u32, shape: &[usize], values: &[f32]) -> Result<Tensor> {
        let is_delicate = match name.split('.').collect::<Vec<_>>()[..] {
            ["blk", layer, "attn_v" | "ffn_down", _] => {
                let layer: u32 = layer.parse()?;
                layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2
            }
            ["blk", ..] => false,
            _ => true,
        };
        match (self, shape) {
            (Self::Q8_0, _) | (_, [_]) => Tensor::new(shape, values),
            (Self::Q4KM, _) if !is_delicate => Tensor::of_k_type(shape, values, 4),
            (Self::Q5KM, _) if !is_delicate => Tensor::of_k_type(shape, values, 5),
            _ => Tensor::of_k_type(shape, values, 6),
        }
    }
}

/// The contents of the hub's files.
pub struct Checkpoint<'a> {
    pub config: &'a [u8],
    pub tokenizer: &'a [u8],
    pub tokenizer_config: &'a [u8],
    pub weights: &'a [u8],
}

#[derive(Deserialize)]
struct Config {
    model_type: String,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    max_position_embeddings: u32,
}

#[derive(Deserialize)]
struct LlamaConfig {
    num_key_value_heads: u32,
    rms_norm_eps: f32,
    rope_theta: f32,
    bos_token_id: u32,
    eos_token_id: u32,
}

#[derive(Deserialize)]
struct TokenizerFile {
    added_tokens: Vec<AddedToken>,
    model: TokenizerModel,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
}

#[derive(Deserialize)]
struct TokenizerModel {
    vocab: Vocabulary,
    #[serde(default)]
    merges: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Vocabulary {
    Numbered(BTreeMap<String, u32>),
    /// A unigram model's, in order, with each token's log-probability.
    Scored(Vec<(String, f32)>),
}

#[derive(Deserialize)]
struct TokenizerConfig {
    chat_template: String,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    Ok(serde_json::from_slice(json)?)
}

pub(crate) fn strings(items: impl IntoIterator<Item = String>) -> Value {
    Value::Array(items.into_iter().map(Value::String).collect())
}

/// At Q8_0. The same checkpoint always gives the same bytes.
pub fn write_gguf(name: &str, checkpoint: &Checkpoint, output: &mut dyn Write) -> Result<()> {
    write_quantized(name, checkpoint, Cursor::new(checkpoint.weights), Quantization::Q8_0, output)
}

/// Takes the weights from `weights` in place of the checkpoint, a tensor at a time.
pub fn write_quantized(
    name: &str,
    checkpoint: &Checkpoint,
    mut weights: impl Read + Seek,
    quantization: Quantization,
    output: &mut dyn Write,
) -> Result<()> {
    let config: Config = parse(checkpoint.config)?;
    let TokenizerFile { added_tokens, model } = parse(checkpoint.tokenizer)?;
    let (architecture, llama) = match config.model_type.as_str() {
        "llama" => ("llama", Some(parse::<LlamaConfig>(checkpoint.config)?)),
        "bert" | "roberta" => ("minilm", None),
        other => bail!("a model of type {other} cannot be converted"),
    };
    let head_size = config.hidden_size.checked_div(config.num_attention_heads).context("the model has no heads")?;
    let (tokens, scores): (BTreeMap<u32, String>, Vec<f32>) = match model.vocab {
        Vocabulary::Numbered(tokens) => (tokens.into_iter().map(|(token, id)| (id, token)).collect(), Vec::new()),
        Vocabulary::Scored(tokens) => (0..).zip(tokens).map(|(id, (token, score))| ((id, token), score)).unzip(),
    };
    let encoder = llama.is_none().then(|| parse::<encoder::Config>(checkpoint.config)).transpose()?;
    let unused_positions = encoder.as_ref().map_or(0, encoder::Config::unused_positions);
    let kind_of =
        |id: &u32| if added_tokens.iter().any(|added| added.id == *id) { CONTROL_TOKEN } else { NORMAL_TOKEN };
    let mut metadata = vec![
        ("general.architecture", Value::String(architecture.into())),
        ("general.name", Value::String(name.into())),
        ("general.file_type", Value::U32(quantization as u32)),
        ("general.quantization_version", Value::U32(2)),
        (".context_length", Value::U32(config.max_position_embeddings.saturating_sub(unused_positions))),
        (".embedding_length", Value::U32(config.hidden_size)),
        (".feed_forward_length", Value::U32(config.intermediate_size)),
        (".block_count", Value::U32(config.num_hidden_layers)),
        (".attention.head_count", Value::U32(config.num_attention_heads)),
        ("tokenizer.ggml.token_type", Value::Array(tokens.keys().map(kind_of).map(Value::I32).collect())),
        ("tokenizer.ggml.tokens", strings(tokens.into_values())),
    ];
    if let Some(llama) = &llama {
        metadata.extend([
            (".attention.head_count_kv", Value::U32(llama.num_key_value_heads)),
            (".attention.layer_norm_rms_epsilon", Value::F32(llama.rms_norm_eps)),
            (".rope.freq_base", Value::F32(llama.rope_theta)),
            (".rope.dimension_count", Value::U32(head_size)),
            ("tokenizer.ggml.model", Value::String("gpt2".into())),
            ("tokenizer.ggml.pre", Value::String("smollm".into())),
            ("tokenizer.ggml.merges", strings(model.merges)),
            ("tokenizer.ggml.bos_token_id", Value::U32(llama.bos_token_id)),
            ("tokenizer.ggml.eos_token_id", Value::U32(llama.eos_token_id)),
            ("tokenizer.ggml.add_bos_token", Value::Bool(false)),
            (
                "tokenizer.chat_template",
                Value::String(parse::<TokenizerConfig>(checkpoint.tokenizer_config)?.chat_template),
            ),
        ]);
    } else if let Some(encoder) = &encoder {
        metadata.extend(encoder.metadata(model.merges, scores));
    }
    let key = |key: &str| if key.starts_with('.') { format!("{architecture}{key}") } else { key.into() };
    let metadata: Vec<_> = metadata.into_iter().map(|(name, value)| (key(name), value)).collect();

    let mut length = [0; 8];
    weights.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length).min(MOST_HEADER_BYTES);
    let (table, mut tensors) = (parse::<Metadata>(&read_at(&mut weights, 8, length)?)?, Vec::new());
    for (name, info) in &table.tensors() {
        let new_name = match &encoder {
            Some(encoder) => encoder.name_of(name),
            None => Some(llama_name(name).with_context(|| format!("unknown tensor {name}"))?),
        };
        let Some(new_name) = new_name else { continue };
        let is_rotated = new_name.ends_with("attn_q.weight") || new_name.ends_with("attn_k.weight");
        let ((start, end), shape, layers) = (info.data_offsets, &info.shape, config.num_hidden_layers);
        let bytes = read_at(&mut weights, 8 + length + start as u64, (end - start) as u64);
        let tensor = bytes.and_then(|bytes| floats(&bytes, info.dtype)).and_then(|values| match &encoder {
            Some(encoder) => encoder.tensor(&new_name, shape, &values),
            None if is_rotated => quantization.tensor(
                &new_name,
                layers,
                shape,
                &interleave_rotary_pairs(&values, shape, head_size as usize)?,
            ),
            None => quantization.tensor(&new_name, layers, shape, &values),
        });
        tensors.push((new_name, tensor.with_context(|| format!("cannot quantize {name}"))?));
    }
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    gguf::write(output, &metadata, &tensors)
}

fn read_at(source: &mut (impl Read + Seek), start: u64, length: u64) -> Result<Vec<u8>> {
    ensure!(start + length <= source.seek(SeekFrom::End(0))?, "the weights are truncated");
    let mut bytes = vec![0; length.try_into()?];
    source.seek(SeekFrom::Start(start))?;
    source.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub(crate) fn floats(bytes: &[u8], dtype: Dtype) -> Result<Vec<f32>> {
    Ok(match dtype {
        Dtype::F32 => bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        Dtype::F16 => bytes.as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        Dtype::BF16 => bytes.as_chunks().0.iter().map(|&bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
        other => bail!("its type is {other}"),
    })
}

pub(crate) fn llama_name(name: &str) -> Option<String> {
    let name = name.strip_suffix(".weight")?;
    let Some((layer, part)) = name.strip_prefix("model.layers.").and_then(|rest| rest.split_once('.')) else {
        return match name {
            "model.embed_tokens" => Some("token_embd.weight".into()),
            "model.norm" => Some("output_norm.weight".into()),
            "lm_head" => Some("output.weight".into()),
            _ => None,
        };
    };
    let part = match part {
        "input_layernorm" => "attn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.v_proj" => "attn_v",
        "self_attn.o_proj" => "attn_output",
        "post_attention_layernorm" => "ffn_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" => "ffn_up",
        "mlp.down_proj" => "ffn_down",
        _ => return None,
    };
    Some(format!("blk.{layer}.{part}.weight"))
}

/// The hub pairs each dimension of a head with the one half a head on. GGUF pairs neighbours.
pub(crate) fn interleave_rotary_pairs(matrix: &[f32], shape: &[usize], head_size: usize) -> Result<Vec<f32>> {
    let &[rows, columns] = shape else { bail!("it is no matrix") };
    ensure!(head_size.is_multiple_of(2) && rows.is_multiple_of(head_size), "its rows are not whole heads");
    let row = |row: usize| {
        let (head, dimension) = (row / head_size, row % head_size);
        &matrix[(head * head_size + dimension % 2 * (head_size / 2) + dimension / 2) * columns..][..columns]
    };
    Ok((0..rows).map(row).collect::<Vec<_>>().concat())
}
