//! Writes control vectors and LoRA adapters as llama.cpp reads them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use safetensors::SafeTensors;
use serde::Deserialize;
use serde_json::Value as Json;

use crate::convert::{floats, interleave_rotary_pairs, llama_name};
use crate::gguf::{self, Tensor, Value};

/// The engine's limit.
const MOST_RANK: usize = 256;
/// With any of these set, an adapter is more than `α / r × B × A`.
const REFUSED_OPTIONS: [&str; 9] = [
    "use_dora",
    "rank_pattern",
    "alpha_pattern",
    "modules_to_save",
    "fan_in_fan_out",
    "lora_bias",
    "layer_replication",
    "trainable_token_indices",
    "use_qalora",
];

/// The model that a file is for.
#[derive(Clone, Copy)]
pub struct Base<'a> {
    pub name: &'a str,
    pub architecture: &'a str,
}

fn text(text: &str) -> Value {
    Value::String(text.into())
}

fn write(mut metadata: Vec<(&str, Value)>, base: &str, tensors: &[(String, Tensor)]) -> Result<Vec<u8>> {
    metadata.extend([("general.base_model.count", Value::U32(1)), ("general.base_model.0.name", text(base))]);
    let (metadata, mut file) =
        (Vec::from_iter(metadata.into_iter().map(|(key, value)| (key.into(), value))), Vec::new());
    gguf::write(&mut file, &metadata, tensors).map(|()| file)
}

/// One direction, to be added to what `layer` puts out. `ends` are its dot products with the mean activations that it leads
/// from and to, which llama.cpp ignores.
pub fn control_vector(base: Base, layer: usize, direction: &[f32], ends: [f32; 2]) -> Result<Vec<u8>> {
    let metadata = vec![
        ("general.architecture", text("controlvector")),
        ("controlvector.model_hint", text(base.architecture)),
        ("controlvector.layer_count", Value::I32(1)),
        ("twofold.ends.from", Value::F32(ends[0])),
        ("twofold.ends.to", Value::F32(ends[1])),
    ];
    write(metadata, base.name, &[(format!("direction.{layer}"), Tensor::new(&[direction.len()], direction)?)])
}

#[derive(Deserialize)]
struct Config {
    peft_type: String,
    r: Option<usize>,
    lora_alpha: Option<f32>,
    use_rslora: Option<bool>,
    bias: Option<String>,
    base_model_name_or_path: Option<String>,
    alora_invocation_tokens: Option<Vec<u32>>,
    #[serde(flatten)]
    rest: BTreeMap<String, Json>,
}

fn is_set(option: &Json) -> bool {
    match option {
        Json::Null | Json::Bool(false) => false,
        Json::Array(items) => !items.is_empty(),
        Json::Object(fields) => !fields.is_empty(),
        _ => true,
    }
}

/// Such as `blk.0.attn_q.weight` and `a`, from `base_model.model.model.layers.0.self_attn.q_proj.lora_A.weight`.
fn matrix_and_half(name: &str) -> Option<(String, &'static str)> {
    let (module, rest) = name[name.find("model.layers.")?..].split_once(".lora_")?;
    let half =
        [("A.", "a"), ("B.", "b")].into_iter().find(|(own, _)| rest.starts_with(own) && rest.ends_with(".weight"))?;
    Some((llama_name(&format!("{module}.weight"))?, half.1))
}

/// From PEFT's `adapter_config.json` and `adapter_model.safetensors`. `interleaved_head` is the size of an attention head,
/// where GGUF orders the rows of queries and keys otherwise than the hub.
pub fn lora(config: &str, weights: &[u8], architecture: &str, interleaved_head: Option<usize>) -> Result<Vec<u8>> {
    let config: Config = serde_json::from_str(config).context("its JSON file is no adapter_config.json of PEFT's")?;
    ensure!(config.peft_type.eq_ignore_ascii_case("lora"), "it is of the type {:.40}, not LORA", config.peft_type);
    if let Some(option) = REFUSED_OPTIONS.iter().find(|&&option| config.rest.get(option).is_some_and(is_set)) {
        bail!("it was trained with {option}, and so is no plain LoRA");
    }
    ensure!(config.bias.as_ref().is_none_or(|bias| bias == "none"), "it changes biases too, and so is no plain LoRA");
    // These are PEFT's defaults.
    let (rank, alpha) = (config.r.unwrap_or(8), config.lora_alpha.unwrap_or(8.0));
    ensure!((1..=MOST_RANK).contains(&rank), "its rank is {rank}, and must be from 1 to {MOST_RANK}");
    ensure!(alpha != 0.0, "its lora_alpha is 0, so it changes nothing");

    let mut tensors = Vec::new();
    let weights = SafeTensors::deserialize(weights).context("its weights are no whole safetensors file")?;
    for (name, tensor) in BTreeMap::from_iter(weights.tensors()) {
        let (matrix, half) =
            matrix_and_half(&name).with_context(|| format!("{name:.100} is no LoRA on a layer's matrix"))?;
        let &[rows, columns] = tensor.shape() else { bail!("{name:.100} is no matrix") };
        ensure!(
            rank == if half == "a" { rows } else { columns },
            "{name:.100} does not have its config's rank of {rank}"
        );
        let mut values =
            floats(tensor.data(), tensor.dtype()).with_context(|| format!("{name:.100} cannot be read"))?;
        let is_rotated = half == "b" && (matrix.ends_with("attn_q.weight") || matrix.ends_with("attn_k.weight"));
        if let Some(head_size) = interleaved_head.filter(|_| is_rotated) {
            values =
                interleave_rotary_pairs(&values, tensor.shape(), head_size).context("it was made for another model")?;
        }
        tensors.push((format!("{matrix}.lora_{half}"), Tensor::of_halves(tensor.shape(), &values)));
    }
    let mut metadata = vec![
        ("general.architecture", text(architecture)),
        ("general.type", text("adapter")),
        ("adapter.type", text("lora")),
        // llama.cpp divides by the rank, and rsLoRA by its root.
        (
            "adapter.lora.alpha",
            Value::F32(if config.use_rslora == Some(true) { alpha * (rank as f32).sqrt() } else { alpha }),
        ),
    ];
    let invocation =
        config.alora_invocation_tokens.map(|tokens| Value::Array(tokens.into_iter().map(Value::U32).collect()));
    metadata.extend(invocation.map(|tokens| ("adapter.alora.invocation_tokens", tokens)));
    write(metadata, &config.base_model_name_or_path.unwrap_or_default(), &tensors)
}

#[cfg(test)]
mod tests {
    use half::f16;
    use safetensors::Dtype;
    use safetensors::tensor::TensorView;

    use super::*;

    /// The second half of a change to `matrix`, which in PEFT's file counts up through two heads of four rows.
    fn rows(matrix: &str, interleaved_head: Option<usize>) -> Vec<f32> {
        let bytes: Vec<_> = (0..8u8).flat_map(|row| f32::from(row).to_le_bytes()).collect();
        let name = format!("base_model.model.model.layers.0.self_attn.{matrix}.lora_B.weight");
        let weights =
            safetensors::serialize([(name, TensorView::new(Dtype::F32, vec![8, 1], &bytes).unwrap())], None).unwrap();
        let file = lora(r#"{"peft_type": "LORA", "r": 1}"#, &weights, "llama", interleaved_head).unwrap();
        file[file.len() - 32..][..16].as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect()
    }

    #[test]
    fn only_the_rows_of_queries_and_keys_are_interleaved_and_only_where_the_model_has_them_so() {
        let (interleaved, kept) = ([0.0, 2.0, 1.0, 3.0, 4.0, 6.0, 5.0, 7.0], [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        assert_eq!([rows("q_proj", Some(4)), rows("k_proj", Some(4))], [interleaved; 2]);
        assert_eq!([rows("v_proj", Some(4)), rows("q_proj", None)], [kept; 2]);
    }
}
