//! Quantizes a model from the Hugging Face hub into a Q8_0 GGUF file.
//!
//! A Llama with SmolLM2's kind of tokenizer becomes a standard file that llama.cpp also loads.
//! A BERT becomes the embedding model, and keeps its own tensor names.

use std::collections::BTreeMap;
use std::io::{Seek, Write};

use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::SliceSafetensors;
use candle_core::{Context, DType, Device, Error, Result, Tensor, bail};
use serde::Deserialize;

use crate::text::kind;

/// `general.file_type` for a file that is mostly Q8_0.
const MOSTLY_Q8_0: u32 = 7;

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
    vocab: BTreeMap<String, u32>,
    #[serde(default)]
    merges: Vec<String>,
}

#[derive(Deserialize)]
struct TokenizerConfig {
    chat_template: String,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(Error::wrap)
}

fn strings(items: impl IntoIterator<Item = String>) -> Value {
    Value::Array(items.into_iter().map(Value::String).collect())
}

/// The same checkpoint always gives the same bytes.
pub fn write_gguf(name: &str, checkpoint: &Checkpoint, output: &mut (impl Write + Seek)) -> Result<()> {
    let config: Config = parse(checkpoint.config)?;
    let TokenizerFile { added_tokens, model } = parse(checkpoint.tokenizer)?;
    let (architecture, llama) = match config.model_type.as_str() {
        "llama" => ("llama", Some(parse::<LlamaConfig>(checkpoint.config)?)),
        "bert" => ("minilm", None),
        other => bail!("a model of type {other} cannot be converted"),
    };
    let tokens: BTreeMap<u32, String> = model.vocab.into_iter().map(|(token, id)| (id, token)).collect();
    let kind_of =
        |id: &u32| if added_tokens.iter().any(|added| added.id == *id) { kind::CONTROL } else { kind::NORMAL };
    let mut metadata = vec![
        ("general.architecture", Value::String(architecture.into())),
        ("general.name", Value::String(name.into())),
        ("general.file_type", Value::U32(MOSTLY_Q8_0)),
        ("general.quantization_version", Value::U32(2)),
        (".context_length", Value::U32(config.max_position_embeddings)),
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
            (".rope.dimension_count", Value::U32(config.hidden_size / config.num_attention_heads)),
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
    }
    let keys: Vec<String> = metadata
        .iter()
        .map(|(key, _)| if key.starts_with('.') { format!("{architecture}{key}") } else { (*key).into() })
        .collect();

    let weights = SliceSafetensors::new(checkpoint.weights)?;
    let mut tensors = BTreeMap::new();
    for (name, _) in weights
        .tensors()
        .into_iter()
        .filter(|(name, _)| !name.starts_with("pooler.") && !name.ends_with("position_ids"))
    {
        let mut tensor = weights.load(&name, &Device::Cpu)?.to_dtype(DType::F32)?;
        let name =
            if llama.is_some() { llama_name(&name).with_context(|| format!("unknown tensor {name}"))? } else { name };
        if name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight") {
            tensor = interleave_rotary_pairs(&tensor, (config.hidden_size / config.num_attention_heads) as usize)?;
        }
        let dtype = if tensor.rank() == 2 { GgmlDType::Q8_0 } else { GgmlDType::F32 };
        tensors.insert(name, QTensor::quantize(&tensor, dtype)?);
    }
    let metadata: Vec<_> = keys.iter().zip(&metadata).map(|(key, (_, value))| (key.as_str(), value)).collect();
    gguf_file::write(
        output,
        &metadata,
        &tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect::<Vec<_>>(),
    )
}

fn llama_name(name: &str) -> Option<String> {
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
fn interleave_rotary_pairs(matrix: &Tensor, head_size: usize) -> Result<Tensor> {
    let (rows, columns) = matrix.dims2()?;
    matrix.reshape((rows / head_size, 2, head_size / 2, columns))?.transpose(1, 2)?.reshape((rows, columns))
}
