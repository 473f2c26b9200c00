"""A tiny random model of each kind of decoder, as a GGUF file, and what transformers makes of the same weights."""

import json
from collections.abc import Callable
from typing import Any

import gguf
import torch
from gguf import GGUFWriter, RopeScalingType
from torch import Tensor
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel

from data import ROOT

FOLDER = ROOT / "crates" / "fixtures" / "golden" / "decoders"
# Heads are twice as wide as the width would give, and no setting is one that the engine could fall back on.
WIDTH, HEADS, KEY_VALUE_HEADS, HEAD_SIZE, CONTEXT, BASE, EPSILON = 32, 4, 2, 16, 256, 700.0, 3e-2
SHORT_CONTEXT, FACTOR, WINDOW, WINDOW_BASE, CAP = 64, 4.0, 40, 90.0, 5.0
PROMPT = "A prompt that is longer than one page of the cache, and than a window."
CONTINUATION = "A reply of some length, which crosses another page."

LLAMA_3 = {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
STRETCHED = {"factor": FACTOR, "original_max_position_embeddings": SHORT_CONTEXT}
# By the name of the file: the architecture in GGUF, and the settings in transformers.
KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "llama3": ("llama", {"model_type": "llama", "rope_parameters": {"rope_theta": BASE, **LLAMA_3, **STRETCHED}}),
    "llama-biased": ("llama", {"model_type": "llama", "attention_bias": True, "mlp_bias": True}),
    "qwen2": ("qwen2", {"model_type": "qwen2", "head_dim": WIDTH // HEADS, "tie_word_embeddings": False}),
    "qwen3": ("qwen3", {"model_type": "qwen3"}),
    "qwen3-yarn": (
        "qwen3",
        {"model_type": "qwen3", "rope_parameters": {"rope_theta": BASE, "rope_type": "yarn", **STRETCHED}},
    ),
    "smollm3": ("smollm3", {"model_type": "smollm3", "num_hidden_layers": 5}),
    "gemma3": (
        "gemma3",
        {
            "model_type": "gemma3_text",
            "num_hidden_layers": 7,
            "sliding_window": WINDOW,
            "query_pre_attn_scalar": HEAD_SIZE,
            "final_logit_softcapping": CAP,
            "rope_parameters": {
                "full_attention": {"rope_theta": BASE, "rope_type": "linear", "factor": FACTOR},
                "sliding_attention": {"rope_theta": WINDOW_BASE, "rope_type": "default"},
            },
        },
    ),
}


def tokens() -> list[str]:
    """One for each byte, as byte-level tokenizers spell them, one merge of two unused bytes, and an end."""
    shown = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    hidden = [byte for byte in range(256) if byte not in shown]
    return [*(chr(byte if byte in shown else 256 + hidden.index(byte)) for byte in range(256)), "ÿþ", "<|end|>"]


def model_of(settings: dict[str, Any]) -> PreTrainedModel:
    usual = {
        "vocab_size": len(tokens()),
        "hidden_size": WIDTH,
        "intermediate_size": 2 * WIDTH,
        "num_hidden_layers": 2,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KEY_VALUE_HEADS,
        "head_dim": HEAD_SIZE,
        "max_position_embeddings": CONTEXT,
        "rms_norm_eps": EPSILON,
        "rope_parameters": {"rope_theta": BASE, "rope_type": "default"},
        "tie_word_embeddings": True,
    }
    unused = dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"])
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**(usual | unused | settings))).eval()
    for name, weights in model.named_parameters():
        if weights.dim() == 1:
            weights.add_(0.3 * torch.randn_like(weights))
        else:
            # The file has these very weights.
            scale = 0.3 if "embed" in name else 1.3 * weights.shape[1] ** -0.5
            stored = gguf.quantize((scale * torch.randn_like(weights)).numpy(), gguf.GGMLQuantizationType.Q8_0)
            weights.copy_(torch.from_numpy(gguf.dequantize(stored, gguf.GGMLQuantizationType.Q8_0)))
    return model


def describe(writer: GGUFWriter, name: str, model: PreTrainedModel) -> None:
    config = model.config
    sizes: list[tuple[Callable[[int], None], int]] = [
        (writer.add_context_length, CONTEXT),
        (writer.add_embedding_length, WIDTH),
        (writer.add_feed_forward_length, config.intermediate_size),
        (writer.add_block_count, config.num_hidden_layers),
        (writer.add_head_count, HEADS),
        (writer.add_head_count_kv, KEY_VALUE_HEADS),
        (writer.add_key_length, config.head_dim),
        (writer.add_value_length, config.head_dim),
        (writer.add_bos_token_id, len(tokens()) - 1),
        (writer.add_eos_token_id, len(tokens()) - 1),
    ]
    for add, size in sizes:
        add(size)
    writer.add_layer_norm_rms_eps(EPSILON)
    writer.add_rope_freq_base(BASE)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("qwen2")
    writer.add_token_list(tokens())
    writer.add_token_types([1] * (len(tokens()) - 1) + [3])
    writer.add_token_merges(["ÿ þ"])
    writer.add_add_bos_token(False)
    writer.add_chat_template("{{ messages[0].content }}")
    if name == "llama3":
        unscaled = BASE ** -(torch.arange(0, HEAD_SIZE, 2) / HEAD_SIZE)
        writer.add_tensor("rope_freqs.weight", (unscaled / model.model.rotary_emb.inv_freq).numpy())
    if name in {"qwen3-yarn", "gemma3"}:
        writer.add_rope_scaling_type(RopeScalingType.LINEAR if name == "gemma3" else RopeScalingType.YARN)
        writer.add_rope_scaling_factor(FACTOR)
        writer.add_rope_scaling_orig_ctx_len(SHORT_CONTEXT)
    if name == "gemma3":
        writer.add_sliding_window(WINDOW)
        writer.add_float32("gemma3.rope.freq_base_swa", WINDOW_BASE)
        writer.add_final_logit_softcapping(CAP)


def as_stored(architecture: str, name: str, weights: Tensor) -> Tensor:
    """What llama.cpp's converter does to a tensor."""
    if architecture == "gemma3" and "norm" in name:
        return weights + 1
    if architecture in {"llama", "smollm3"} and name.split(".")[-2] in {"q_proj", "k_proj"}:
        return weights[torch.arange(len(weights)).reshape(-1, 2, HEAD_SIZE // 2).transpose(1, 2).flatten()]
    return weights


def write(name: str, architecture: str, model: PreTrainedModel) -> None:
    writer = GGUFWriter(FOLDER / f"{name}.gguf", architecture)
    describe(writer, name, model)
    naming = gguf.MODEL_ARCH.GEMMA3 if architecture == "gemma3" else gguf.MODEL_ARCH.QWEN3
    names = gguf.get_tensor_name_map(naming, model.config.num_hidden_layers)
    for key, weights in model.named_parameters():
        kind = gguf.GGMLQuantizationType.Q8_0 if weights.dim() == 2 else gguf.GGMLQuantizationType.F32
        stored = gguf.quantize(as_stored(architecture, key, weights).detach().numpy(), kind)
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight", ".bias")), stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()

    prompt, ids = list(PROMPT.encode()), list(CONTINUATION.encode())
    logprobs = model(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1].log_softmax(1)[range(len(ids)), ids]
    found = {"prompt_ids": prompt, "ids": ids, "logprobs": [round(value, 4) for value in logprobs.tolist()]}
    case = {"messages": [{"role": "user", "content": PROMPT}], "continuation": CONTINUATION, **found}
    (FOLDER / f"{name}.jsonl").write_text(json.dumps(case) + "\n", encoding="utf-8")


def make() -> None:
    FOLDER.mkdir(exist_ok=True)
    with torch.no_grad():
        for name, (architecture, settings) in KINDS.items():
            write(name, architecture, model_of(settings))
