"""Finds the files of an LLM that runs in this process, and identifies them without torch."""

import json
import math
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mtgauge.core import hub
from mtgauge.core.cache import sampled_digest
from mtgauge.core.errors import ModelError

ADAPTER_CONFIG = "adapter_config.json"
NEEDED = [
    "*.json",
    "model*.safetensors",
    "adapter_model.safetensors",
    "*.jinja",
    "*.model",
    "*.txt",
]
INDEX = "model.safetensors.index.json"
WEIGHT_FILES = ("model.safetensors", "adapter_model.safetensors", INDEX)


@dataclass(frozen=True)
class Weights:
    """Weights are a whole model, or a LoRA adapter that names its base, by Hub id or folder."""

    name: str

    @cached_property
    def folder(self) -> Path:
        if (path := Path(self.name).expanduser()).is_dir():
            return path.resolve()
        # A model that is here already is used as it is, so that a rerun finds its replies.
        for name in WEIGHT_FILES:
            if (file := hub.downloaded(self.name, name)) and _is_whole(file.parent):
                return file.parent
        return hub.download_folder(self.name, NEEDED)

    @cached_property
    def base(self) -> "Weights | None":
        """The model under an adapter, or None for a whole model."""
        if not (config := self.folder / ADAPTER_CONFIG).exists():
            return None
        try:
            base = Weights(os.fspath(json.loads(config.read_bytes())["base_model_name_or_path"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{config} does not name the adapter's base model.") from error
        if (base.folder / ADAPTER_CONFIG).exists():
            raise ModelError(f"The base model of {self.name} is itself an adapter.")
        return base

    @cached_property
    def digest(self) -> str:
        paths = {path for pattern in NEEDED for path in self.folder.glob(pattern)}
        return sampled_digest(sorted(paths), self.base.digest if self.base else "")

    def footprint(self) -> tuple[int, int]:
        """Return the bytes on disk and the number of parameters, with those of any base."""
        from safetensors import safe_open

        size, parameters = self.base.footprint() if self.base else (0, 0)
        for path in self.folder.glob("*.safetensors"):
            size += path.stat().st_size
            with safe_open(path, "numpy") as file:
                names = file.keys()
                parameters += sum(math.prod(file.get_slice(name).get_shape()) for name in names)
        return size, parameters


def _is_whole(folder: Path) -> bool:
    """Say whether a download ran to its end."""
    if (folder / ADAPTER_CONFIG).exists():
        return True
    index = folder / INDEX
    try:
        shards = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ()
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{index} is damaged. Delete the model from the Hub's cache.") from error
    names = {"config.json", "tokenizer.json", "tokenizer_config.json", *shards}
    return all((folder / name).exists() for name in names)
