"""Reads a COMET checkpoint's settings and weights, without running any code that it holds."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from torch import Tensor

from mtgauge.core.errors import ModelError, option
from mtgauge.core.hub import download
from mtgauge.models.comet.files import CometFiles
from mtgauge.models.inference import load_pickled

SEPARATE = {"layer_transformation": "softmax", "layer_norm": True, "pool": "avg"}
JOINED = {"layer_transformation": "sparsemax", "input_segments": ["mt", "src", "ref"]}
DEFAULTS: dict[str, dict[str, Any]] = {
    "regression_metric": SEPARATE,
    "referenceless_regression_metric": SEPARATE,
    "ranking_metric": SEPARATE,
    "unified_metric": JOINED
    | {"pretrained_model": "microsoft/infoxlm-large", "layer_norm": True, "word_layer": 24}
    | {"error_labels": ["minor", "major"]},
    "xcomet_metric": JOINED
    | {"encoder_model": "XLM-RoBERTa-XL", "pretrained_model": "facebook/xlm-roberta-xl"}
    | {"layer_norm": False, "word_layer": 36, "error_labels": ["minor", "major", "critical"]},
}
"""Each class of model has these defaults for the settings that a checkpoint leaves out."""
COMMON = {"encoder_model": "XLM-RoBERTa", "pretrained_model": "xlm-roberta-large"}
ENCODERS = ("XLM-RoBERTa", "XLM-RoBERTa-XL", "MiniLM")
UNUSED = ("dropout_mask", "dropout_fill", "position_ids", "token_type_ids", "pooler.", "loss.")
# Lightning stores settings in a dict of its own, and once used its callbacks' classes as keys.
PLAIN_DICTS = (
    "pytorch_lightning.utilities.parsing.AttributeDict",
    "lightning_fabric.utilities.data.AttributeDict",
    "pytorch_lightning.callbacks.model_checkpoint.ModelCheckpoint",
    "pytorch_lightning.callbacks.early_stopping.EarlyStopping",
)

log = logging.getLogger(__name__)


class CometCheckpoint:
    """A checkpoint hands out each of its weights once, so that unused ones can be reported."""

    def __init__(self, files: CometFiles, copies: Sequence[str] = ()) -> None:
        """`copies` are folders that may hold the encoder's tokenizer and configuration."""
        self.name, self._copies = files.name, copies
        self._folder = files.checkpoint.absolute().parent.parent
        self.kind = str(files.settings["class_identifier"])
        if self.kind not in DEFAULTS:
            raise ModelError(f"{self.name} is a {self.kind}. Known are: {', '.join(DEFAULTS)}.")
        stored = _load(files.checkpoint)
        self._weights: dict[str, Tensor] = dict(stored["state_dict"])
        self.settings = COMMON | DEFAULTS[self.kind] | dict(stored.get("hyper_parameters", {}))
        if self.settings["encoder_model"] not in ENCODERS:
            raise ModelError(
                f"{self.name} is built on {self.settings['encoder_model']}. "
                f"The encoder must be one of: {', '.join(ENCODERS)}."
            )
        self.config = self._read_config()

    @property
    def joins_inputs(self) -> bool:
        return self.kind in ("unified_metric", "xcomet_metric")

    def layer_mix(self) -> str:
        """Return the mix of layers that the checkpoint itself asks for."""
        if self.settings["layer_transformation"] != "sparsemax":
            return "softmax"
        if self.joins_inputs:
            log.warning(
                "%s asks for sparsemax, which is used. If unbabel-comet 2.2.4 or older trained "
                "it, it really ran softmax: pass %s.",
                self.name,
                option("comet_layer_mix", "softmax"),
            )
        return "sparsemax"

    def has(self, key: str) -> bool:
        return key in self._weights

    def take(self, key: str) -> Tensor:
        if key not in self._weights:
            raise ModelError(f"The checkpoint of {self.name} lacks {key}.")
        return self._weights.pop(key)

    def report_unused(self) -> None:
        if left := [key for key in self._weights if not any(part in key for part in UNUSED)]:
            log.warning("%s has weights that are not used: %s.", self.name, ", ".join(left[:5]))

    def tokenizer_file(self) -> Path:
        if self.settings["encoder_model"] == "MiniLM":  # It borrows XLM-R's vocabulary.
            return self._encoder_file("xlm-roberta-base", "tokenizer.json")
        return self._encoder_file(self.settings["pretrained_model"], "tokenizer.json")

    def _read_config(self) -> Mapping[str, Any]:
        path = self._encoder_file(self.settings["pretrained_model"], "config.json")
        try:
            return dict(json.loads(path.read_bytes()))
        except ValueError as error:
            raise ModelError(f"{path} is damaged: {error}") from error

    def _encoder_file(self, encoder: str, file: str) -> Path:
        """Find the encoder's tokenizer or configuration, which no checkpoint holds."""
        named = (Path(f) for f in self._copies if Path(f).resolve().name == Path(encoder).name)
        for folder in (*named, self._folder / Path(encoder).name, Path(encoder)):
            if (folder / file).is_file():
                return folder / file
        moved = encoder in ("xlm-roberta-base", "xlm-roberta-large")
        return download(f"FacebookAI/{encoder}" if moved else encoder, file)


def count_parameters(path: Path) -> int:
    weights: Mapping[str, Tensor] = _load(path)["state_dict"]
    return sum(tensor.numel() for tensor in weights.values() if tensor.is_floating_point())


def _load(path: Path) -> Mapping[str, Any]:
    stored = load_pickled(path, PLAIN_DICTS)
    if not isinstance(stored, dict) or not isinstance(stored.get("state_dict"), dict):
        raise ModelError(f"{path} has no state_dict, so it is not a COMET checkpoint.")
    return stored
