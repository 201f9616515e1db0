"""A trained model on disk, and the pretrained encoder that it adapts. Neither needs torch.

A model's folder holds `model.json`, and the adapter and heads in `weights.safetensors`. A pruned
model, such as gauge-fast, also keeps its own narrower layers there, and takes only the embeddings
from the encoder.
"""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from mtgauge.core.errors import ModelError, option
from mtgauge.core.files import PathLike, whole_file
from mtgauge.core.hub import download
from mtgauge.core.versioned import JsonFormat

DESCRIPTION = JsonFormat(
    what="an mtgauge model's description",
    remedy="Copy or train the model again.",
    name="mtgauge-model",
    version=2,  # Version 1 lacks the last three fields of `Shape`, and meant their defaults.
    error=ModelError,
)
BUILT_IN = Path(__file__).parent.parent / "weights"
BASE_FILES = ("config.json", "tokenizer.json", "model.safetensors")
ARCHITECTURES = ("bert", "roberta", "xlm-roberta")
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
    """A shape holds all the settings of a model. With its weights, they fix its scores."""

    base: "Base"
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
    """A model is a shape, and the weights of its adapter and heads by name."""

    shape: Shape
    weights: Mapping[str, NDArray[Any]]

    @cached_property
    def digest(self) -> str:
        """The digest changes with anything that changes a score."""
        digest = hashlib.sha256(json.dumps(asdict(self.shape), sort_keys=True).encode())
        for name in sorted(self.weights):
            digest.update(np.ascontiguousarray(self.weights[name]).data)
        return digest.hexdigest()[:12]

    @property
    def is_pruned(self) -> bool:
        return f"encoder.layer.0.{ADAPTED[0]}.weight" in self.weights

    def tensor(self, base: "BaseFolder", name: str) -> NDArray[np.float32]:
        """Return a weight of the encoder under the adapter: the model's own, or else the base's.

        A model's own matrix is in int8, with the scale of each row in `NAME_scale`.
        """
        if name not in self.weights:
            return base.tensor(name)
        return self.weights[name].astype(np.float32) * self.weights.get(f"{name}_scale", 1)

    def merged(self, base: "BaseFolder", name: str) -> NDArray[np.float32]:
        """Return the weight of one of the `ADAPTED` maps, with the adapter added."""
        up, down = (self.weights[f"{name}.{part}"].astype(np.float64) for part in ("up", "down"))
        # In float32, the product's last digit would depend on the machine's BLAS.
        return (self.tensor(base, f"{name}.weight") + up @ down).astype(np.float32)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            whole_file(folder / "model.json") as description,
            whole_file(folder / "weights.safetensors") as weights,
        ):
            weights.write_bytes(safetensors.numpy.save(dict(self.weights)))
            description.write_text(DESCRIPTION.dumps(asdict(self.shape)))


def find_model(name: str) -> Path | None:
    """Return the folder of a built-in model, or `name` itself if it is a model's folder."""
    folders = [BUILT_IN / name] if Path(name).name == name else []
    return next((f for f in [*folders, Path(name)] if (f / "model.json").is_file()), None)


def load_model(folder: Path) -> Model:
    try:
        with DESCRIPTION.reading(folder / "model.json") as fields:
            fields["base"] = Base(**fields["base"])
            fields["languages"] = tuple(fields.get("languages", ()))
            shape = Shape(**fields)
        return Model(shape, safetensors.numpy.load_file(folder / "weights.safetensors"))
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise ModelError(f"{folder} is not a whole mtgauge model: {error}") from error


@dataclass(frozen=True)
class Base:
    """A base names a pretrained encoder: a folder, or a Hub id with an optional `@revision`."""

    name: str
    fingerprint: str | None = None

    def locate(self, copies: Sequence[PathLike] = ()) -> "BaseFolder":
        """Open the encoder from the one of `copies` that matches it, or else by its name.

        Copies also come from `MTGAUGE_BASE`, a list like `PATH`. With any given, nothing is
        downloaded.
        """
        copies = copies or [p for p in os.getenv("MTGAUGE_BASE", "").split(os.pathsep) if p]
        paths = [Path(path) for path in copies] or [self._fetch()]
        for folder in map(BaseFolder, paths):
            if self.fingerprint in (None, folder.fingerprint):
                return folder
        raise ModelError(
            f"This model was trained on {self.name}, but the weights in "
            f"{', '.join(map(str, paths))} are different. "
            f"Give {option('base')} a copy of that encoder."
        )

    def _fetch(self) -> Path:
        if Path(self.name).is_dir():
            return Path(self.name)
        alternative = f"give {option('base')} a folder that holds its {', '.join(BASE_FILES)}"
        paths = [download(self.name, file, alternative) for file in BASE_FILES]
        return paths[0].parent


class BaseFolder:
    """This class reads a Hugging Face BERT or RoBERTa encoder from disk, without torch."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if missing := [name for name in BASE_FILES if not (path / name).is_file()]:
            raise ModelError(f"{path} lacks {', '.join(missing)}, which an encoder needs.")
        try:
            self.config: dict[str, Any] = json.loads((path / "config.json").read_bytes())
            self._file = safe_open(path / "model.safetensors", "numpy")
        except (ValueError, SafetensorError) as error:
            raise ModelError(f"The encoder in {path} is damaged: {error}") from error
        if self.config.get("model_type") not in ARCHITECTURES:
            raise ModelError(
                f"{path} holds a {self.config.get('model_type')} model. "
                f"The encoder must be one of: {', '.join(ARCHITECTURES)}."
            )
        self._names = {_plain_name(name): name for name in self._file.keys()}  # noqa: SIM118

    def tensor(self, name: str, rows: slice = slice(None)) -> NDArray[np.float32]:
        """Return a weight, or some rows of it, by its name in the bare encoder."""
        part = self._file.get_slice(self._names[name])
        return np.asarray(part[slice(*rows.indices(part.get_shape()[0]))], np.float32)

    @property
    def head_size(self) -> int:
        return int(self.config["hidden_size"] // self.config["num_attention_heads"])

    @property
    def first_position(self) -> int:
        """RoBERTa counts positions from just past its padding id."""
        return 0 if self.config["model_type"] == "bert" else int(self.config["pad_token_id"]) + 1

    @property
    def fingerprint(self) -> str:
        """The fingerprint hashes the first layer's biases, which any fine-tuning changes."""
        biases = (
            self.tensor(f"encoder.layer.0.{n}.dense.bias") for n in ("intermediate", "output")
        )
        return hashlib.sha256(b"".join(bias.tobytes() for bias in biases)).hexdigest()[:16]


def _plain_name(name: str) -> str:
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
