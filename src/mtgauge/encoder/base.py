"""The pretrained encoder that a model adapts: finding it, and checking that it is the right one."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from mtgauge.errors import ModelError
from mtgauge.files import PathLike

FILES = ("config.json", "tokenizer.json", "model.safetensors")
ARCHITECTURES = ("bert", "roberta", "xlm-roberta")


class BaseFolder:
    """A Hugging Face BERT or RoBERTa encoder on disk, read without torch."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if missing := [name for name in FILES if not (path / name).is_file()]:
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
        """A weight, or some rows of it, under its name in the bare encoder."""
        part = self._file.get_slice(self._names[name])
        return np.asarray(part[slice(*rows.indices(part.get_shape()[0]))], np.float32)

    @property
    def first_position(self) -> int:
        """RoBERTa counts positions from just past its padding id."""
        return 0 if self.config["model_type"] == "bert" else int(self.config["pad_token_id"]) + 1

    @property
    def fingerprint(self) -> str:
        """Tells encoders apart by the first layer's biases, which any fine-tuning changes."""
        biases = (
            self.tensor(f"encoder.layer.0.{n}.dense.bias") for n in ("intermediate", "output")
        )
        return hashlib.sha256(b"".join(bias.tobytes() for bias in biases)).hexdigest()[:16]


def _plain_name(name: str) -> str:
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


@dataclass(frozen=True)
class Base:
    """Names an encoder: a folder, or a Hub id with an optional `@revision`."""

    name: str
    fingerprint: str | None = None

    def locate(self, stand_ins: Sequence[PathLike] = ()) -> BaseFolder:
        """Open the encoder from a folder that stands in for it, or else from its own place.

        Stand-ins also come from `MTGAUGE_BASE`, a list like `PATH`. With any given, nothing
        is downloaded.
        """
        stand_ins = stand_ins or [p for p in os.getenv("MTGAUGE_BASE", "").split(os.pathsep) if p]
        paths = [Path(path) for path in stand_ins] or [self._fetch()]
        for folder in map(BaseFolder, paths):
            if self.fingerprint in (None, folder.fingerprint):
                return folder
        raise ModelError(
            f"This model was trained on {self.name}, but the weights in "
            f"{', '.join(map(str, paths))} are different. Give --base a copy of that encoder."
        )

    def _fetch(self) -> Path:
        if Path(self.name).is_dir():
            return Path(self.name)
        import huggingface_hub

        repository, _, revision = self.name.partition("@")
        try:
            paths = [
                huggingface_hub.hf_hub_download(repository, name, revision=revision or None)
                for name in FILES
            ]
        except Exception as error:  # The client raises errors of its own and of its HTTP library.
            raise ModelError(
                f"Cannot download {repository} from the Hugging Face Hub: "
                f"{str(error).splitlines()[0]} Check the name and the connection, or give --base "
                f"a folder that holds its {', '.join(FILES)}."
            ) from error
        return Path(paths[0]).parent
