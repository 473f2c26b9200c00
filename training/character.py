"""Makes an adapter that plays a character with no prompt, from its card and its chat logs."""

import argparse
import json
import random
import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerBase

from chats import Card, Exchange, UnusableFileError, read_card, read_log
from data import ROOT, SEED
from files import adapter_file, catalogued, finish, source, trained_path
from fitting import batches, fit
from lessons import BASE_PROMPT
from lora import halves

BUILT_IN = "captain-brine"
MODELS = ["smollm2-360m", "smollm2-135m", "smollm2-1.7b"]
# What writes to the hidden state, and the values. Queries and keys add little to a voice.
MATRICES = ["v_proj", "o_proj", "down_proj"]
# Mostly none, but the character should also hold against one that calls it an assistant.
SYSTEM_PROMPTS = ["", "", "", BASE_PROMPT]
# Each window has from one to so many exchanges, and is cut at so many tokens.
MOST_EXCHANGES = 5
MOST_TOKENS = 768
# A reply that opens in the model's own voice stays in it, so its first tokens count more.
OPENING_TOKENS = 5
OPENING_WEIGHT = 3.0
BATCH = 2
RATE = 1e-3
UNSCORED = -100

type Window = tuple[list[int], list[int]]


@dataclass(frozen=True)
class Plan:
    model: str = MODELS[0]
    rank: int = 8
    passes: int = 3


def window(tokenizer: PreTrainedTokenizerBase, exchanges: list[Exchange]) -> Window:
    """Its tokens, and beside each the next one where that is the character's."""

    def markup(text: str) -> list[int]:
        return tokenizer.encode(text, add_special_tokens=False)

    def words(text: str) -> list[int]:
        return tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    tokens = markup(f"<|im_start|>system\n{random.choice(SYSTEM_PROMPTS)}<|im_end|>")
    wanted = [UNSCORED] * len(tokens)
    for said, reply in exchanges:
        asked = [*markup("\n<|im_start|>user\n"), *words(said), *markup("<|im_end|>\n<|im_start|>assistant\n")]
        answered = [*words(reply), *markup("<|im_end|>")]
        tokens += asked + answered
        wanted += [UNSCORED] * len(asked) + answered
    return tokens[:-1][:MOST_TOKENS], wanted[1:][:MOST_TOKENS]


def windows(tokenizer: PreTrainedTokenizerBase, chats: list[list[Exchange]]) -> list[Window]:
    """Each exchange once, cut at other places in every pass."""
    cut = []
    for chat in chats:
        start = 0
        while start < len(chat):
            end = start + random.randint(1, MOST_EXCHANGES)
            cut.append(window(tokenizer, chat[start:end]))
            start = end
    return [own for own in cut if max(own[1]) != UNSCORED]


def train(card: Card, logs: list[Path], plan: Plan, output: Path) -> None:
    chats = card.chats + [read_log(log, card.name) for log in logs]
    print(f"{sum(map(len, chats))} exchanges of {card.name}", flush=True)
    tokenizer = AutoTokenizer.from_pretrained(**source(plan.model))
    model = AutoModelForCausalLM.from_pretrained(**source(plan.model), dtype=torch.float32)
    # The backward pass stops at the middle.
    layers = list(range(model.config.num_hidden_layers // 2, model.config.num_hidden_layers))
    alpha = 2 * plan.rank
    inject_adapter_in_model(
        LoraConfig(r=plan.rank, lora_alpha=alpha, target_modules=MATRICES, layers_to_transform=layers), model
    )

    def loss(batch: list[Window]) -> Tensor:
        tokens, wanted = (
            torch.nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, padding)
            for rows, padding in zip(zip(*batch, strict=True), [0, UNSCORED], strict=True)
        )
        hidden = model.model(tokens, use_cache=False).last_hidden_state
        is_scored = wanted != UNSCORED
        weights = torch.where(is_scored.roll(OPENING_TOKENS, 1), 1.0, OPENING_WEIGHT)[is_scored]
        losses = functional.cross_entropy(model.lm_head(hidden[is_scored]), wanted[is_scored], reduction="none")
        return losses @ weights / weights.sum()

    passes = [batches(windows(tokenizer, chats), BATCH, lambda own: len(own[0])) for _ in range(plan.passes)]
    fit(model, [batch for each in passes for batch in each], loss, RATE)
    writer = adapter_file(output, "llama", alpha)
    writer.add_name(card.name)
    writer.add_base_model_count(1)
    writer.add_base_model_name(0, catalogued(plan.model)["name"])
    tensors = {key: weights[rows] for key, weights, rows in halves(model)}
    finish(writer, tensors, is_coarse=lambda key: key.endswith("lora_a"))


def make() -> None:
    """The built-in character's, at the rank that the 25 MB for all trained files allow."""
    characters = json.loads((ROOT / "public" / "data" / "characters.json").read_text(encoding="utf-8"))
    own = next(character for character in characters if character["id"] == BUILT_IN)
    card = Card(own["name"], [[(example["user"], example["reply"]) for example in own["examples"]]])
    logs = sorted((ROOT / "training" / "data" / BUILT_IN).glob("*.jsonl"))
    train(card, logs, Plan(rank=4), trained_path(f"{MODELS[0]}-{BUILT_IN}-adapter"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask tune", description=__doc__)
    parser.add_argument("card", type=Path, help="a JSON, PNG or CHARX character card")
    parser.add_argument("logs", type=Path, nargs="+", help="SillyTavern chat logs, as Twofold exports them too")
    parser.add_argument("--output", type=Path, default=Path("adapter.gguf"), help="default: %(default)s")
    parser.add_argument("--model", choices=MODELS, default=Plan.model)
    parser.add_argument("--rank", type=int, choices=range(1, 65), metavar="1..64", default=Plan.rank)
    parser.add_argument("--passes", type=int, choices=range(1, 21), metavar="1..20", default=Plan.passes)
    arguments = parser.parse_args()
    if arguments.output.exists() or not arguments.output.parent.is_dir():
        sys.exit(f"{arguments.output} exists already, or its folder does not. Name another with --output.")
    random.seed(SEED)
    torch.manual_seed(SEED)
    try:
        plan = Plan(arguments.model, arguments.rank, arguments.passes)
        train(read_card(arguments.card), arguments.logs, plan, arguments.output)
    except UnusableFileError as error:
        sys.exit(str(error))
    print(f"Wrote {arguments.output}. Open it in the character's studio, under Vector and adapter.")


if __name__ == "__main__":
    main()
