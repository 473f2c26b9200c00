//! Twofold's own quantizer and GGUF writer against Candle's.

use std::collections::HashMap;

use candle_core::quantized::{GgmlDType, QTensor, gguf_file};
use candle_core::{DType, Device, Tensor};
use serde_json::json;
use twofold_engine::convert::{Checkpoint, write_gguf};
use twofold_weights::convert::{Quantization, write_quantized};

use super::*;

const HEAD_SIZE: usize = 16;

fn convert(tensors: &HashMap<&str, Tensor>) -> candle_core::Result<Vec<u8>> {
    convert_as("llama", tensors)
}

fn convert_as(model_type: &str, tensors: &HashMap<&str, Tensor>) -> candle_core::Result<Vec<u8>> {
    convert_with(model_type, tensors, |checkpoint, output| write_gguf("Tiny", checkpoint, output))
}

fn convert_with(
    model_type: &str,
    tensors: &HashMap<&str, Tensor>,
    write: impl Fn(&Checkpoint, &mut Cursor<Vec<u8>>) -> candle_core::Result<()>,
) -> candle_core::Result<Vec<u8>> {
    let config = json!({
        "model_type": model_type, "id2label": { "0": "fits" }, "hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 8,
        "num_attention_heads": 64 / HEAD_SIZE, "num_key_value_heads": 2, "max_position_embeddings": 128,
        "rms_norm_eps": 3e-5, "rope_theta": 7e3, "bos_token_id": 0, "eos_token_id": 0,
    });
    let tokenizer = json!({ "added_tokens": [{ "id": 0 }], "model": { "vocab": { "é": 1, "<end>": 0 } } });
    let (file, mut output) = (tempfile::NamedTempFile::new()?, Cursor::new(Vec::new()));
    candle_core::safetensors::save(tensors, &file)?;
    let checkpoint = Checkpoint {
        config: &config.to_string().into_bytes(),
        tokenizer: &tokenizer.to_string().into_bytes(),
        tokenizer_config: br#"{"chat_template": "x"}"#,
        weights: &std::fs::read(&file)?,
    };
    write(&checkpoint, &mut output).map(|()| output.into_inner())
}

/// Its first block is all zeros.
fn wave(shape: &[usize], dtype: DType) -> Tensor {
    let value = |index: usize| if index < 32 { 0.0 } else { (index as f32).sin() * (index / 32) as f32 / 50.0 };
    let values = Tensor::from_iter((0..shape.iter().product()).map(value), &Device::Cpu);
    values.and_then(|values| values.reshape(shape)?.to_dtype(dtype)).unwrap()
}

#[test]
fn every_tensor_has_the_bytes_that_candle_gives_it() -> candle_core::Result<()> {
    for dtype in [DType::BF16, DType::F16, DType::F32] {
        let (table, keys, gains) = (wave(&[3, 64], dtype), wave(&[32, 64], dtype), wave(&[65], dtype));
        let interleaved = keys.reshape((2, 2, HEAD_SIZE / 2, 64))?.transpose(1, 2)?.reshape((32, 64))?;
        let named = [
            ("model.embed_tokens.weight", table.clone()),
            ("model.layers.0.self_attn.k_proj.weight", keys),
            ("model.norm.weight", gains.clone()),
        ];
        let mut file = Cursor::new(convert(&named.into())?);
        let content = gguf_file::Content::read(&mut file)?;
        for (name, tensor, stored) in [
            ("token_embd.weight", table, GgmlDType::Q8_0),
            ("blk.0.attn_k.weight", interleaved, GgmlDType::Q8_0),
            ("output_norm.weight", gains, GgmlDType::F32),
        ] {
            let found = content.tensor(&mut file, name, &Device::Cpu)?;
            let expected = QTensor::quantize(&tensor.to_dtype(DType::F32)?, stored)?;
            assert_eq!((found.shape(), found.data()?), (expected.shape(), expected.data()?), "{name} as {dtype:?}");
        }
        assert_eq!(content.metadata["llama.rope.freq_base"].to_f32()?, 7e3);
        assert_eq!(content.metadata["llama.attention.layer_norm_rms_epsilon"].to_f32()?, 3e-5);
        assert_eq!(content.metadata["tokenizer.ggml.tokens"].to_vec()?[1].to_string()?, "é");
    }
    Ok(())
}

#[test]
fn the_k_types_are_mixed_as_in_llama_cpp_and_come_as_near_as_candles() -> candle_core::Result<()> {
    let bell = |index: u32| (1..5).map(|part| ((index * part) as f32 * 12.9898).sin()).sum::<f32>().powi(3) / 99.0;
    let values = (0..64 * 512).map(|index| if index < 300 { 0.0 } else { bell(index) });
    let weights = Tensor::from_iter(values, &Device::Cpu)?.reshape((64, 512))?;
    let error =
        |stored: QTensor| (stored.dequantize(&Device::Cpu)? - &weights)?.sqr()?.mean_all()?.sqrt()?.to_scalar::<f32>();
    let names =
        ["model.embed_tokens.weight", "model.layers.2.mlp.down_proj.weight", "model.layers.3.mlp.down_proj.weight"];
    for (quantization, usual) in [(Quantization::Q4KM, GgmlDType::Q4K), (Quantization::Q5KM, GgmlDType::Q5K)] {
        let mut file = Cursor::new(convert_with(
            "llama",
            &names.map(|name| (name, weights.clone())).into(),
            |checkpoint, output| {
                write_quantized("Tiny", checkpoint, Cursor::new(checkpoint.weights), quantization, output)
                    .map_err(candle_core::Error::msg)
            },
        )?);
        let content = gguf_file::Content::read(&mut file)?;
        for (name, dtype) in
            [("token_embd", GgmlDType::Q6K), ("blk.2.ffn_down", usual), ("blk.3.ffn_down", GgmlDType::Q6K)]
        {
            let ours = content.tensor(&mut file, &format!("{name}.weight"), &Device::Cpu)?;
            assert_eq!(ours.dtype(), dtype, "{name}");
            let (ours, candles) = (error(ours)?, error(QTensor::quantize(&weights, dtype)?)?);
            assert!(ours < 1.03 * candles, "{dtype:?} is off by {ours}, and Candle's by {candles}");
        }
    }
    Ok(())
}

#[test]
fn a_cross_encoders_words_have_the_four_bits_that_candle_gives_them() -> candle_core::Result<()> {
    let table = wave(&[5, 64], DType::F32);
    let mut file =
        Cursor::new(convert_as("bert", &[("bert.embeddings.word_embeddings.weight", table.clone())].into())?);
    let found =
        gguf_file::Content::read(&mut file)?.tensor(&mut file, "embeddings.word_embeddings.weight", &Device::Cpu)?;
    assert_eq!(found.data()?, QTensor::quantize(&table, GgmlDType::Q4_0)?.data()?);
    Ok(())
}

#[test]
fn a_tensor_that_cannot_be_converted_is_named() {
    for (name, tensor) in [
        ("model.layers.0.mlp.bias", wave(&[64], DType::F32)),
        ("lm_head.weight", wave(&[2, 40], DType::F32)),
        ("model.norm.weight", wave(&[64], DType::I64)),
        ("model.layers.0.self_attn.q_proj.weight", wave(&[24, 64], DType::F32)),
    ] {
        assert!(convert(&[(name, tensor)].into()).unwrap_err().to_string().contains(name), "{name}");
    }
}
