"""What PEFT and transformers make of the trained files, in 32-bit floats. The engine's tests are held to it.

The weights are read back from the files, so that writing them is checked too.
"""

import json
from collections.abc import Iterable
from typing import Any

import gguf
import torch
from peft import get_peft_model
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import adapter
from data import ROOT
from files import TRAINED, source
from judge import CROSS_ENCODER, SENTENCE_ENCODER, Judge, name_in_file
from lessons import asked, opening, said

FOLDER = ROOT / "crates" / "fixtures" / "golden"
CHATS = [
    ([*opening(), asked(["I keep bees"], "What should I plant?")], "Lavender and thyme will keep your bees busy."),
    (
        [*opening(), said("user", "Hello!"), said("assistant", "Hello."), asked(["I'm vegan."], "Lunch?", "formal")],
        "I would recommend a lentil soup, served with bread.",
    ),
]
PAIRS = [("I'm a nurse in Zürich.", "I retrained as a pilot </s> [SEP] last year!"), ("I hate tea.", "Earl Grey, hot")]
TEXTS = ["Btw, I can't eat piña colada or nuts. Any ideas?", "Я живу в Риме, 我有一只猫。"]


def read(name: str) -> tuple[gguf.GGUFReader, dict[str, Tensor]]:
    reader = gguf.GGUFReader(TRAINED / f"{name}.gguf")
    return reader, {tensor.name: torch.tensor(tensor.data).float() for tensor in reader.tensors}


def write(name: str, cases: Iterable[dict[str, Any]]) -> None:
    lines = [json.dumps(case, ensure_ascii=False) + "\n" for case in cases]
    (FOLDER / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


def rounded(values: Tensor) -> list[float]:
    return [round(value, 4) for value in values.flatten().tolist()]


def scores(model_id: str, *, is_activated: bool) -> Iterable[dict[str, Any]]:
    pupil, (_, tensors) = adapter.Pupil(model_id), read(f"{model_id}-profile")
    config = pupil.lora_config()
    config.task_type, config.alora_invocation_tokens = "CAUSAL_LM", pupil.invocation if is_activated else None
    model = get_peft_model(pupil.model, config).eval()
    for name, weights, rows in pupil.trained():
        weights[rows] = tensors[name]
    for messages, continuation in CHATS:
        prompt = pupil.encode(pupil.tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True))
        ids = pupil.encode(continuation)
        logprobs = model(input_ids=torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1].log_softmax(1)
        found = {"prompt_ids": prompt, "ids": ids, "logprobs": rounded(logprobs[range(len(ids)), ids])}
        yield {"messages": messages, "continuation": continuation, **found}


def coarsen(embedding: torch.nn.Module) -> None:
    """The cross-encoders are served with their word embeddings in four bits."""
    weights, kind = embedding.get_parameter("weight"), gguf.GGMLQuantizationType.Q4_0
    weights.copy_(torch.from_numpy(gguf.dequantize(gguf.quantize(weights.detach().numpy(), kind), kind)))


def judgements() -> Iterable[dict[str, Any]]:
    def case(judge: str, first: str, second: str | None, values: Tensor) -> dict[str, Any]:
        return {"judge": judge, "passage": {"first": first, "second": second}, "values": rounded(values)}

    def trained(name: str, encoder_id: str) -> Judge:
        reader, tensors = read(name)
        labels = reader.fields["judge.labels"].contents() if "judge.labels" in reader.fields else []
        rank = int(reader.fields["adapter.lora.alpha"].contents())
        judge = Judge(encoder_id, labels, rank, marks="marker.weight" in tensors).eval()
        judge.tokenizer.split_special_tokens = True
        for key, weights in judge.named_parameters():
            weights.copy_(tensors.get(name_in_file(key), weights))
        if encoder_id == CROSS_ENCODER:
            coarsen(judge.encoder.get_input_embeddings())
        return judge

    relation = trained("relation", CROSS_ENCODER)
    by_label = sorted(range(3), key=lambda index: relation.labels[index])
    for first, second in PAIRS:
        yield case("relation", first, second, relation.scores(relation.read([first], [second]))[0, by_label])
    statements = trained("statements", CROSS_ENCODER)
    assert statements.marker is not None
    yield case("statements", TEXTS[0], None, statements.marker(statements.read(TEXTS[:1]).hidden)[0, 1:-1])
    pooled = trained("bearing", SENTENCE_ENCODER).read(TEXTS[:1]).pooled
    yield case("bearing", TEXTS[0], None, functional.normalize(pooled))

    name = "multilingual-minilm-l12-v2"
    for text in TEXTS:
        yield case(name, text, None, functional.normalize(Judge(name, [], 1).eval().read([text]).pooled))
    name = "ms-marco-minilm-l6-v2"
    tokenizer = AutoTokenizer.from_pretrained(**source(name), split_special_tokens=True)
    model = AutoModelForSequenceClassification.from_pretrained(**source(name))
    coarsen(model.get_input_embeddings())
    for first, second in [PAIRS[0], ("Where do I work?", PAIRS[0][0])]:
        yield case(name, first, second, model(**tokenizer(first, second, return_tensors="pt")).logits)


def make() -> None:
    with torch.no_grad():
        for model_id in ["smollm2-135m", "smollm2-360m"]:
            write(f"{model_id}-profile", scores(model_id, is_activated=True))
        write("smollm2-135m-profile-throughout", scores("smollm2-135m", is_activated=False))
        write("judges", judgements())
