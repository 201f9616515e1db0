"""The parts that COMET's and MetricX's networks share, which run on torch without transformers.

The texts of a batch are packed: they are laid end to end, so that no work goes into padding.
"""

import pickle
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.core.errors import ModelError
from mtgauge.models.batching import token_batches

Ids = tuple[int, ...]
Runs = Sequence[tuple[int, int]]
"""It holds (texts, length) for each stretch of texts of one length in a packed batch."""

PROBE = (
    "The night bus was late again, so we walked home along the river.",
    "Bitte bringen Sie am Montag die Rechnung mit.",
    "Завтра в городе будет холодно и ветрено.",
    "这家商店每天早上九点开门。",
    "Gracias, ya lo tengo.",
)
"""A network reads these texts first, so that no `Linear` is centred on the user's input."""
PREFERS_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
"""torch multiplies float32 with MKL, which has half the speed of oneDNN on AMD's processors."""


def load_pickled(path: Path, plain_dicts: Sequence[str] = ()) -> Any:
    """Read a file of `torch.save` without running any code that it holds.

    Objects of the classes that `plain_dicts` names become dicts. Tensors stay on disk until used.
    """
    try:
        with torch.serialization.safe_globals([(dict, name) for name in plain_dicts]):
            return torch.load(path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:
        raise ModelError(
            f"{path} holds more than weights and plain settings, or is damaged. It is not loaded, "
            "since that could run code. Save its weights and settings alone."
        ) from error
    except Exception as error:  # torch passes on whatever its readers raise.
        raise ModelError(f"{path} is damaged or is no checkpoint: {error}") from error


def packed_batches(
    texts: Iterable[Ids], device: torch.device, batch_size: int | None
) -> Iterator[list[Ids]]:
    """Yield batches of `batch_size` texts, or else of as many tokens as suit the device."""
    budget = 1024 if device.type == "cpu" else 16_384
    return token_batches(texts, len, None if batch_size else budget, batch_size)


def runs_of(texts: Iterable[Sequence[int]]) -> Runs:
    return [(len(list(same)), length) for length, same in groupby(map(len, texts))]


def attend(
    projected: Tensor,
    runs: Runs,
    heads: int,
    bias: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    """Return self-attention within each text of a packed batch: [tokens, heads * head width].

    `projected` has each token's query, key and value in a row. `bias` is added to the attention's
    logits, and is [1, heads, tokens, tokens] for the longest text.
    """
    parts = projected.split([texts * length for texts, length in runs])
    attended = []
    for part, (texts, length) in zip(parts, runs, strict=True):
        # [3, texts, heads, tokens, head width]
        query, key, value = part.view(texts, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
        mask = None if bias is None else bias[..., :length, :length]
        mixed = functional.scaled_dot_product_attention(query, key, value, mask, scale=scale)
        attended.append(mixed.transpose(1, 2).reshape(texts * length, -1))
    return torch.cat(attended)


class Linear:
    """This layer joins the maps of `weights`. It multiplies in `dtype`, from and to float32.

    Most of an input's size is a constant, and rounding would turn it into a bias of every score.
    So below float32, the first call's mean input is mapped exactly, and only what differs from it
    is rounded from then on.
    """

    def __init__(self, weights: Sequence[Tensor], bias: Tensor, dtype: torch.dtype) -> None:
        self._parts, self._bias, self._dtype = list(weights), bias, dtype

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._parts:
            self._centre_on(inputs.mean(0))
        if self._dtype == torch.float32 and inputs.is_cpu and PREFERS_ONEDNN:
            return functional.linear(inputs.to_mkldnn(), self._weight, self._bias).to_dense()
        if self._dtype == torch.float32:
            return functional.linear(inputs, self._weight, self._bias)
        varying = torch.empty_like(inputs, dtype=self._dtype)
        torch.sub(inputs, self._centre, out=varying)
        return functional.linear(varying, self._weight).float().add_(self._bias)

    def split(self, parts: int) -> tuple[tuple[Tensor, ...], Tensor]:
        """Return the weights for each of so many equal parts of a float32 input, and the bias."""
        if self._parts:
            self._centre_on(self._bias)  # In float32, only its device is used.
        return self._weight.chunk(parts, dim=1), self._bias

    def _centre_on(self, centre: Tensor) -> None:
        weight = torch.cat(self._parts) if len(self._parts) > 1 else self._parts[0]
        weight = weight.to(centre.device).float()
        if self._dtype != torch.float32:
            self._centre, self._bias = centre, torch.addmv(self._bias, weight, centre)
        self._weight, self._parts = weight.to(self._dtype), []
