"""The profile panes' adapter for a chat model.

It is an activated LoRA: it applies from the user's latest message on. All that precedes that is read by the
base model, so the engine shares that cache with the other panes, and training need not go back through it.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import torch
from gguf import GGUFValueType
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from data import things
from files import adapter_file, finish, source, trained_path
from fitting import batches, fit
from lessons import Lesson, one_pass
from lora import MATRICES, halves


@dataclass(frozen=True)
class Plan:
    passes: int
    rank: int = 16
    layers: int = 16  # The last ones. The backward pass stops there.
    precision: torch.dtype = torch.float32  # Of the frozen weights.
    is_coarse: bool = False  # Stores the first halves in Q8_0.


PLANS = {
    "smollm2-360m": Plan(passes=2),
    "smollm2-135m": Plan(passes=1),
    # As large as the 25 MB for all trained files allow.
    "smollm2-1.7b": Plan(passes=1, rank=3, layers=10, precision=torch.bfloat16, is_coarse=True),
}
ALPHA = 16
BATCH = 8
RATE = 2.5e-4
# The weight of keeping off ruled-out words, beside that of imitating the reply.
AVOIDANCE = 3.0
INVOCATION = "<|im_start|>user\n"


class Pupil:
    def __init__(self, model_id: str) -> None:
        self.plan = PLANS[model_id]
        self.tokenizer = AutoTokenizer.from_pretrained(**source(model_id))
        self.model = AutoModelForCausalLM.from_pretrained(**source(model_id), dtype=self.plan.precision)
        self.invocation = self.encode(INVOCATION)
        # The things that are one token long, in the middle of a sentence or at its start.
        self.tokens_of: dict[str, set[int]] = defaultdict(set)
        for thing, kinds in things().items():
            spellings = [self.encode(form) for form in (f" {thing}", f" {thing}s", f" {thing.title()}", thing.title())]
            for kind in kinds:
                self.tokens_of[kind].update(tokens[0] for tokens in spellings if len(tokens) == 1)

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def split(self, lesson: Lesson) -> tuple[str, str]:
        """The prompt before the invocation, and from it on."""
        prompt = self.tokenizer.apply_chat_template(lesson.messages, tokenize=False, add_generation_prompt=True)
        start = prompt.rindex(INVOCATION)
        return prompt[:start], prompt[start:]

    def read_ahead(self, prefix: str) -> list[tuple[Tensor, Tensor]]:
        """Each layer's keys and values, as `[token, head, size]`."""
        with torch.no_grad():
            read = self.model.model(torch.tensor([self.encode(prefix)]), use_cache=True).past_key_values
        return [(layer.keys[0].transpose(0, 1), layer.values[0].transpose(0, 1)) for layer in read.layers]

    def loss(self, batch: list[Lesson], prefixes: list[list[tuple[Tensor, Tensor]]]) -> Tensor:
        def padded(rows: list[Tensor]) -> Tensor:
            return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)

        past = DynamicCache()
        for number, layer in enumerate(zip(*prefixes, strict=True)):
            keys, values = (padded(list(part)).transpose(1, 2) for part in zip(*layer, strict=True))
            past.update(keys, values, number)
        lengths = torch.tensor([len(prefix[0][0]) for prefix in prefixes]).unsqueeze(1)
        prompts = [self.encode(self.split(lesson)[1]) for lesson in batch]
        replies = [[*self.encode(lesson.reply), self.tokenizer.eos_token_id] for lesson in batch]
        tokens = padded([torch.tensor(prompt + reply[:-1]) for prompt, reply in zip(prompts, replies, strict=True)])
        hidden = self.model.model(
            tokens,
            attention_mask=torch.cat([torch.arange(lengths.max()) < lengths, torch.ones_like(tokens)], 1),
            position_ids=lengths + torch.arange(tokens.shape[1]),
            past_key_values=past,
        ).last_hidden_state
        written = [
            row[len(prompt) - 1 :][: len(reply)] for row, prompt, reply in zip(hidden, prompts, replies, strict=True)
        ]
        logprobs = self.model.lm_head(torch.cat(written)).float().log_softmax(1)
        wanted = torch.tensor([token for reply in replies for token in reply])
        # Good against bad: wherever the model itself would go on with a ruled-out word, that is lowered.
        is_bad = torch.zeros(len(batch), logprobs.shape[1], dtype=torch.bool)
        for row, lesson, reply in zip(is_bad, batch, replies, strict=True):
            row[list(set[int]().union(*(self.tokens_of[kind] for kind in lesson.ruled_out)) - set(reply))] = True
        bad = is_bad.any(0).nonzero().squeeze(1)
        is_bad = is_bad[:, bad].repeat_interleave(torch.tensor([len(reply) for reply in replies]), 0)
        avoidance = -(1.001 - (logprobs[:, bad].exp() * is_bad).sum(1)).log().mean()
        return functional.nll_loss(logprobs, wanted) + AVOIDANCE * avoidance

    def trained(self) -> Iterator[tuple[str, Tensor, Tensor]]:
        return halves(self.model)

    def save(self, name: str) -> None:
        writer = adapter_file(trained_path(name), "llama", ALPHA)
        writer.add_key_value(
            "adapter.alora.invocation_tokens", self.invocation, GGUFValueType.ARRAY, GGUFValueType.UINT32
        )
        tensors = {key: weights[rows] for key, weights, rows in self.trained()}
        finish(writer, tensors, is_coarse=lambda key: self.plan.is_coarse and key.endswith("lora_a"))

    def lora_config(self) -> LoraConfig:
        layers = list(range(self.model.config.num_hidden_layers))[-self.plan.layers :]
        return LoraConfig(r=self.plan.rank, lora_alpha=ALPHA, target_modules=list(MATRICES), layers_to_transform=layers)


def make(model_id: str) -> None:
    pupil = Pupil(model_id)
    passes = [one_pass(number) for number in range(pupil.plan.passes)]
    read_ahead = cache(pupil.read_ahead)
    steps = [
        (batch, [read_ahead(pupil.split(lesson)[0]) for lesson in batch])
        for each in passes
        for batch in batches(each, BATCH, lambda lesson: len(pupil.encode(pupil.split(lesson)[1] + lesson.reply)))
    ]
    inject_adapter_in_model(pupil.lora_config(), pupil.model)
    for _, weights, _ in pupil.trained():
        weights.data = weights.data.float()
    fit(pupil.model, steps, lambda step: pupil.loss(*step), RATE)
    pupil.save(f"{model_id}-profile")
