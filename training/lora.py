"""A LoRA on a Llama, as PEFT trains it and as llama.cpp's files name it."""

from collections.abc import Iterator

import torch
from torch import Tensor
from transformers import PreTrainedModel

MATRICES = {
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def halves(model: PreTrainedModel) -> Iterator[tuple[str, Tensor, Tensor]]:
    """Each half of the adapter, with its name in a GGUF file and the order that its rows have there."""
    for key, weights in model.named_parameters():
        if weights.requires_grad:
            _, _, layer, block, matrix, half, *_ = key.split(".")
            rows = torch.arange(len(weights))
            if half == "lora_B" and matrix in {"q_proj", "k_proj"}:
                # GGUF pairs neighbouring dimensions of a head, and transformers those half a head apart.
                rows = rows.reshape(-1, 2, model.config.head_dim // 2).transpose(1, 2).flatten()
            yield f"blk.{layer}.{MATRICES[f'{block}.{matrix}']}.weight.{half.lower()}", weights, rows
