"""The catalogue's models going in, and GGUF adapters coming out."""

import json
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


def adapter_file(name: str, architecture: str, alpha: float) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(TRAINED / f"{name}.gguf", architecture)
    writer.add_type("adapter")
    writer.add_string("adapter.type", "lora")
    writer.add_float32("adapter.lora.alpha", alpha)
    return writer


def finish(writer: gguf.GGUFWriter, tensors: dict[str, Tensor]) -> None:
    for name, tensor in tensors.items():
        writer.add_tensor(name, (tensor.half() if tensor.dim() == 2 else tensor).detach().contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    catalogue = json.loads(CATALOGUE.read_text(encoding="utf-8"))
    catalogue["trained"] = {file.stem: file.stat().st_size for file in sorted(TRAINED.glob("*.gguf"))}
    CATALOGUE.write_text(json.dumps(catalogue, indent=2) + "\n", encoding="utf-8")
