"""A trained model on disk: `model.json`, and the adapter and heads in `weights.safetensors`."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from mtgauge.encoder.base import Base
from mtgauge.errors import ModelError
from mtgauge.files import whole_file

FORMAT_VERSION = 2
"""Version 1 lacks the last three fields of `Shape`, whose defaults say what it meant."""
BUILT_IN = Path(__file__).parent.parent / "models"
ADAPTED = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)
"""The linear maps of each layer. The adapter adds `NAME.up @ NAME.down` to each one's weight."""


@dataclass(frozen=True)
class Shape:
    """All that a model is, besides its weights."""

    base: Base
    layers: int
    rank: int
    max_tokens: int = 256
    span_threshold: float = 0.4
    """How likely a word must be wrong to be marked."""
    whole_tokens: int | None = None
    """A longer pair is read a sentence or two at a time. It is `max_tokens` unless given."""
    strictness: float = 0.0
    """How much more a long pair's bad windows count than its good ones. At 0, all count alike."""
    languages: tuple[str, ...] = ()
    """The languages that the model can judge. Where there are none, it is not known."""


@dataclass(frozen=True, eq=False)
class Model:
    shape: Shape
    weights: Mapping[str, NDArray[np.floating]]

    @cached_property
    def digest(self) -> str:
        """Changes with anything that changes a score."""
        digest = hashlib.sha256(json.dumps(asdict(self.shape), sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(np.ascontiguousarray(self.weights[name]).data)
        return digest.hexdigest()[:12]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            whole_file(folder / "model.json") as description,
            whole_file(folder / "weights.safetensors") as weights,
        ):
            weights.write_bytes(safetensors.numpy.save(dict(self.weights)))
            described = {"format": "mtgauge-model", "version": FORMAT_VERSION, **asdict(self.shape)}
            description.write_text(json.dumps(described, indent=2) + "\n")


def find_model(name: str) -> Path | None:
    """The folder of a built-in model, or `name` itself where it is a trained model's folder."""
    folders = [BUILT_IN / name] if Path(name).name == name else []
    return next((f for f in [*folders, Path(name)] if (f / "model.json").is_file()), None)


def load_model(folder: Path) -> Model:
    try:
        described = json.loads((folder / "model.json").read_bytes())
        if described.pop("format") != "mtgauge-model":
            raise ValueError("it has another format")
        if described.pop("version") > FORMAT_VERSION:
            raise ModelError(f"The model in {folder} was written by a newer mtgauge. Upgrade it.")
        described["languages"] = tuple(described.get("languages", ()))
        shape = Shape(**{**described, "base": Base(**described["base"])})
        return Model(shape, safetensors.numpy.load_file(folder / "weights.safetensors"))
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise ModelError(f"{folder} is not a whole mtgauge model: {error}") from error
