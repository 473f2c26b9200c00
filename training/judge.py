"""A judge: a frozen encoder, a LoRA adapter, and heads for the passage and its tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from data import Marked
from files import adapter_file, catalogued, finish, source, trained_path

SENTENCE_ENCODER = "all-minilm-l6-v2"
CROSS_ENCODER = "nli-minilm2-l6-h768"


class Reading(NamedTuple):
    pooled: Tensor  # [passage, width]
    hidden: Tensor  # [passage, token, width]
    places: Tensor  # [passage, token, 2], in characters. Empty for brackets and padding.


class Judge(nn.Module):
    def __init__(self, encoder_id: str, labels: Sequence[str], rank: int, *, marks: bool = False) -> None:
        super().__init__()
        self.encoder_id, self.labels, self.rank = encoder_id, list(labels), rank
        self.tokenizer = AutoTokenizer.from_pretrained(**source(encoder_id))
        self.pooler, self.head = None, None
        if encoder_id == CROSS_ENCODER:
            whole = AutoModelForSequenceClassification.from_pretrained(**source(encoder_id))
            self.encoder, self.pooler = whole.roberta, whole.classifier.dense.requires_grad_(False)
            # Three labels start as its own: contradiction, entailment and neither.
            self.head = whole.classifier.out_proj if len(labels) == 3 else None
        else:
            self.encoder = AutoModel.from_pretrained(**source(encoder_id), add_pooling_layer=False)
        config = LoraConfig(r=rank, lora_alpha=rank, target_modules=["query", "key", "value", "dense"])
        inject_adapter_in_model(config, self.encoder)
        width = self.encoder.config.hidden_size
        if labels and self.head is None:
            self.head = nn.Linear(width, len(labels))
        self.marker = nn.Linear(width, 2) if marks else None
        self.train()

    def read(self, firsts: Sequence[str], seconds: Sequence[str] | None = None) -> Reading:
        texts = [list(firsts)] if seconds is None else [list(firsts), list(seconds)]
        tokens = self.tokenizer(*texts, padding=True, return_offsets_mapping=True, return_tensors="pt")
        places, mask = tokens.pop("offset_mapping"), tokens["attention_mask"].unsqueeze(2)
        hidden = self.encoder(**tokens).last_hidden_state
        if self.pooler is None:
            return Reading((hidden * mask).sum(1) / mask.sum(1), hidden, places)
        return Reading(self.pooler(hidden[:, 0]).tanh(), hidden, places)

    def scores(self, reading: Reading) -> Tensor:
        assert self.head is not None
        return self.head(reading.pooled)

    def marking_loss(self, reading: Reading, texts: Sequence[Marked]) -> Tensor:
        """Each token is inside a stretch or not, and the first of one or not."""
        assert self.marker is not None
        starts, ends = reading.places.unbind(2)
        is_word, wanted = ends > starts, torch.zeros(*starts.shape, 2)
        for index, text in enumerate(texts):
            for stretch in text.stretches:
                inside = (is_word[index] & (ends[index] > stretch.start) & (starts[index] < stretch.stop)).nonzero()
                wanted[index, inside, 0], wanted[index, inside[:1], 1] = 1, 1
        return functional.binary_cross_entropy_with_logits(self.marker(reading.hidden)[is_word], wanted[is_word])

    def save(self, name: str, *, gives_vectors: bool = False) -> None:
        writer = adapter_file(trained_path(name), "minilm", self.rank)
        writer.add_string("judge.encoder", catalogued(self.encoder_id)["name"])
        writer.add_array("judge.labels", self.labels)
        writer.add_bool("judge.gives_vectors", gives_vectors)
        finish(
            writer, {name_in_file(key): weights for key, weights in self.named_parameters() if weights.requires_grad}
        )


def name_in_file(parameter: str) -> str:
    name = parameter.removeprefix("encoder.")
    return name.replace("lora_A.default.weight", "weight.lora_a").replace("lora_B.default.weight", "weight.lora_b")
