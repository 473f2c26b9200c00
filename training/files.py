"""The catalogue's models going in, and GGUF files coming out."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
from torch import Tensor

from data import ROOT

CATALOGUE = ROOT / "models" / "catalogue.json"
TRAINED = ROOT / "public" / "trained"


def catalogued(model_id: str) -> dict[str, Any]:
    catalogue = json.loads(CATALOGUE.read_text(encoding="utf-8"))
    chat = [*catalogue["chat"], *catalogue["on_request"]]
    models = [*chat, catalogue["embedder"], *catalogue["encoders"], catalogue["multilingual"]]
    return next(model for model in models if model["id"] == model_id)


def source(model_id: str) -> dict[str, str]:
    """The arguments of `from_pretrained`, for the very files that the engine's copy is made from."""
    model = catalogued(model_id)
    return {"pretrained_model_name_or_path": model["repository"], "revision": model["revision"]}


def trained_path(name: str) -> Path:
    return TRAINED / f"{name}.gguf"


def adapter_file(path: Path, architecture: str, alpha: float) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", alpha)
    return writer


def finish(
    writer: gguf.GGUFWriter, tensors: dict[str, Tensor], is_coarse: Callable[[str], bool] = lambda _: False
) -> None:
    """Matrices get 16 bits, or Q8_0 where `is_coarse` says so of their names."""
    for name, tensor in tensors.items():
        values = (tensor.half() if tensor.dim() == 2 else tensor).detach().contiguous().numpy()
        if is_coarse(name):
            kind = gguf.GGMLQuantizationType.Q8_0
            writer.add_tensor(name, gguf.quants.quantize(values, kind), raw_dtype=kind)
        else:
            writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    list_sizes()


def list_sizes() -> None:
    catalogue = json.loads(CATALOGUE.read_text(encoding="utf-8"))
    catalogue["trained"] = {file.stem: file.stat().st_size for file in sorted(TRAINED.glob("*.gguf"))}
    CATALOGUE.write_text(json.dumps(catalogue, indent=2) + "\n", encoding="utf-8")
