"""Remakes the trained files: all of them, or those named. `cargo xtask train` runs this."""

import argparse
import random
from collections.abc import Callable
from functools import partial

import torch

import adapter
import character
import decoders
import golden
import vectors
from data import SEED
from judges import bearing, limits, prefers, relation, statements, suits

MAKERS: dict[str, Callable[[], None]] = {
    "statements": statements.make,
    "relation": relation.make,
    "limits": limits.make,
    "bearing": bearing.make,
    "suits": suits.make,
    "prefers": prefers.make,
    **{f"{model_id}-profile": partial(adapter.make, model_id) for model_id in adapter.PLANS},
    "character-adapter": character.make,
    "character-vector": vectors.make_character,
    **{f"{model_id}-traits": partial(vectors.make_traits, model_id) for model_id in vectors.PLANS},
    "golden": golden.make,
    "decoders": decoders.make,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask train", description=__doc__)
    parser.add_argument("names", nargs="*", choices=list(MAKERS))
    for name in parser.parse_args().names or MAKERS:
        print(f"Making {name}", flush=True)
        random.seed(SEED)
        torch.manual_seed(SEED)
        MAKERS[name]()


if __name__ == "__main__":
    main()
