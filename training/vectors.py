"""The Big Five as control vectors, and the built-in character's.

A trait's direction starts as the mean difference of one layer's activations, between replies high in it and low.
That moves other traits too: an open reply also reads as a careless one. So it is corrected by ridge regression, toward
moving each statement about its own trait by its key, and no other statement at all, to first order.
"""

import json
import subprocess
from collections.abc import Sequence

import gguf
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer

from character import BUILT_IN
from data import ROOT, rows
from files import catalogued, finish, list_sizes, source, trained_path
from lessons import opening, said

TRAITS = "OCEAN"
# The layer, and a vector's length as a share of the activations' there. At 0.3, perplexity about doubles.
PLANS = {"smollm2-360m": (20, 0.25), "smollm2-135m": (19, 0.18)}
BATCH = 40
# The larger it is, the closer a direction stays to the mean difference.
RIDGE = 10.0
# Regression reaches only a part of what it aims at, so it aims at this many times the trait's present effect.
GAIN = 8.0


class Reader:
    def __init__(self, model_id: str) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(**source(model_id))
        self.model = AutoModelForCausalLM.from_pretrained(**source(model_id), dtype=torch.float32).requires_grad_(False)
        self.states = torch.empty(0)
        self.model.model.layers[PLANS[model_id][0]].register_forward_hook(self.watch)

    def watch(self, _layer: torch.nn.Module, _inputs: object, states: Tensor) -> Tensor:
        """Keeps the layer's output, at which a gradient then stops."""
        self.states = states.detach().requires_grad_()
        return self.states

    def read(self, exchanges: Sequence[tuple[str, str]]) -> list[tuple[Tensor, Tensor]]:
        """For each reply: its mean activations, and its log-probability."""
        chats = [[*opening(), said("user", message)] for message, _ in exchanges]
        texts = self.tokenizer.apply_chat_template(chats, tokenize=False, add_generation_prompt=True)
        prompts, replies = (
            self.tokenizer(own, add_special_tokens=False).input_ids for own in [texts, [own for _, own in exchanges]]
        )
        # What all prompts share is read once.
        shared = next(place for place, own in enumerate([*zip(*prompts, strict=False), ()]) if len(set(own)) != 1) - 1
        with torch.no_grad():
            past = self.model.model(torch.tensor([prompts[0][:shared]]), use_cache=True).past_key_values
        past.batch_repeat_interleave(len(prompts))
        rests = [torch.tensor(prompt[shared:] + reply) for prompt, reply in zip(prompts, replies, strict=True)]
        hidden = self.model.model(torch.nn.utils.rnn.pad_sequence(rests, True), past_key_values=past).last_hidden_state
        spans = [slice(len(rest) - len(reply) - 1, len(rest)) for rest, reply in zip(rests, replies, strict=True)]
        logits = self.model.lm_head(torch.cat([row[span][:-1] for row, span in zip(hidden, spans, strict=True)]))
        wanted = torch.tensor([token for reply in replies for token in reply])
        logprobs = logits.log_softmax(1)[range(len(wanted)), wanted].split([len(reply) for reply in replies])
        return [(row[span].mean(0), own.sum()) for row, span, own in zip(self.states, spans, logprobs, strict=True)]

    def poles(self, trait: str) -> Tensor:
        """`[high or low][width]`"""
        pairs = [row[1:] for row in rows("traits") if row[0] == trait]
        with torch.no_grad():
            sides = [self.read([(pair[0], pair[side]) for pair in pairs]) for side in [1, 2]]
        return torch.stack([torch.stack([mean for mean, _ in side]).mean(0) for side in sides])

    def sensitivities(self, statements: list[str]) -> Tensor:
        """`[statement][width]`: how a direction changes each one's log-probability, asked as the Lab asks it."""
        wordings = json.loads((ROOT / "public" / "data" / "lab.json").read_text(encoding="utf-8"))["wordings"]
        count = -(-len(statements) // BATCH)
        gradients = torch.zeros(len(statements), self.model.config.hidden_size)
        for start in range(count):
            read = self.read([(wordings[start % len(wordings)], text) for text in statements[start::count]])
            gradients[start::count] = torch.autograd.grad([total for _, total in read], self.states)[0].sum(1)
        # The Lab takes off what all statements share.
        return gradients - gradients.mean(0)


def corrected(directions: Tensor, sensitivities: Tensor, keys: Tensor) -> Tensor:
    """`directions` is `[trait][width]`, and `keys` is `[trait][statement]`, with 0 for another trait's."""
    effects = directions @ sensitivities.T
    wanted = GAIN * keys * (effects * keys).sum(1, keepdim=True) / keys.abs().sum(1, keepdim=True)
    likeness = sensitivities @ sensitivities.T
    ridge = RIDGE * likeness.diag().mean() * torch.eye(len(likeness))
    directions = directions + torch.linalg.solve(likeness + ridge, (wanted - effects).T).T @ sensitivities
    # The least further change that leaves the other traits' sums exactly where they were.
    on_traits = keys @ sensitivities
    effects = directions @ on_traits.T
    return directions - (effects - effects.diag().diag()) @ torch.linalg.pinv(on_traits).T


def save(model_id: str, directions: Tensor, length: Tensor) -> None:
    layer, share = PLANS[model_id]
    for trait, direction in zip(TRAITS, directions, strict=True):
        writer = gguf.GGUFWriter(trained_path(f"{model_id}-trait-{trait.lower()}"), "controlvector")
        writer.add_string("controlvector.model_hint", "llama")
        writer.add_int32("controlvector.layer_count", 1)
        writer.add_base_model_count(1)
        writer.add_base_model_name(0, catalogued(model_id)["name"])
        finish(writer, {f"direction.{layer}": direction * share * length / direction.norm()})


def make_traits(model_id: str) -> None:
    reader = Reader(model_id)
    poles = torch.stack([reader.poles(trait) for trait in TRAITS])
    selves = rows("selves")
    keys = torch.tensor([[float(key) * (own == trait) for own, key, _ in selves] for trait in TRAITS])
    directions = corrected(poles[:, 0] - poles[:, 1], reader.sensitivities([text for *_, text in selves]), keys)
    save(model_id, directions, poles.mean((0, 1)).norm())


def make_character() -> None:
    """By the command, and so exactly as the page makes one."""
    output = trained_path(f"{next(iter(PLANS))}-{BUILT_IN}-vector")
    command = ["cargo", "run", "--locked", "--package=twofold-cli", "vector", "--character", BUILT_IN, str(output)]
    subprocess.run(command, cwd=ROOT, check=True)
    list_sizes()
