"""Runs a MetricX checkpoint: mT5's encoder, one step of its decoder, and one logit.

The network is written out here because a score needs far less than transformers computes: no
padding, no keys and values for the decoder's attention, and one row of the output matrix.
"""

import json
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import sentencepiece
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from mtgauge.core import hub
from mtgauge.core.cache import sampled_digest
from mtgauge.core.errors import ModelError, option
from mtgauge.models.batching import token_batches
from mtgauge.models.inference import (
    PROBE,
    Ids,
    Linear,
    Runs,
    attend,
    load_pickled,
    packed_batches,
    runs_of,
)

SCORE_TOKEN = 250_089
START_TOKEN = 0
TOKENIZER = "google/mt5-xl"
"""The published checkpoints hold no tokenizer. Every size of mT5 has this one."""
TOKENIZER_FILES = ("spiece.model", "tokenizer.json")
WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
"""Each may instead be a set of shards, which a file of its name plus `.index.json` lists."""
DEFAULTS = {
    "feed_forward_proj": "gated-gelu",
    "layer_norm_epsilon": 1e-6,
    "relative_attention_max_distance": 128,
    "tie_word_embeddings": False,
}
DECODER_TOKENS = 16_384
"""The decoder's step reads all its weights for one row a text, so it takes many texts at once."""


class MetricXFiles:
    """This class finds and reads the files of a model, given as a folder or a Hub id."""

    def __init__(self, name: str, copies: Sequence[str] = ()) -> None:
        """`copies` are folders that may hold mT5's tokenizer."""
        self.name, self._copies = name, copies

    @cached_property
    def config(self) -> dict[str, Any]:
        return DEFAULTS | _read_json(self._folder / "config.json")

    @cached_property
    def digest(self) -> str:
        return sampled_digest([self._tokenizer_file, self._folder / "config.json", *self._shards])

    def tokenize(self, texts: list[str]) -> list[Ids]:
        """Return each text's tokens, with no end token."""
        return list(map(tuple, self._tokenizer(texts)))

    def weights(self) -> dict[str, Tensor]:
        """Return the weights under transformers' names. They stay on disk until they are used."""
        weights: dict[str, Tensor] = {}
        for path in self._shards:
            try:
                weights |= load_file(path) if path.suffix == ".safetensors" else load_pickled(path)
            except (SafetensorError, TypeError) as error:
                raise ModelError(f"{path} is damaged or is no checkpoint: {error}") from error
        return weights

    def footprint(self) -> tuple[int, int]:
        """Return the bytes on disk and the number of parameters."""
        sizes = [w.numel() for key, w in self.weights().items() if "embed_tokens" not in key]
        return sum(path.stat().st_size for path in self._shards), sum(sizes)

    @cached_property
    def _folder(self) -> Path:
        if Path(self.name).is_dir():
            return Path(self.name)
        # A model that is here already is used as it is, so that a rerun finds its scores.
        if (config := hub.downloaded(self.name, "config.json")) and _list_shards(config.parent):
            return config.parent
        for file in WEIGHT_FILES:  # A repository may hold the same weights in both formats.
            patterns = ["config.json", *TOKENIZER_FILES, file.replace(".", "*.") + "*"]
            if _list_shards(folder := hub.download_folder(self.name, patterns)):
                break
        return folder

    @cached_property
    def _shards(self) -> list[Path]:
        if not (shards := _list_shards(self._folder)):
            raise ModelError(
                f"{self.name} lacks weights. It must hold {' or '.join(WEIGHT_FILES)}, or all the "
                "shards that their index lists."
            )
        return shards

    @cached_property
    def _tokenizer_file(self) -> Path:
        copies = [Path(copy) for copy in self._copies if "mt5" in Path(copy).resolve().name.lower()]
        for folder in (self._folder, *copies):
            for file in TOKENIZER_FILES:
                if (folder / file).is_file():
                    return folder / file
        file = TOKENIZER_FILES[0]
        alternative = (
            f"put its {file} in the model's folder, or in one given as {option('base', 'mt5-xl')}"
        )
        return hub.downloaded(TOKENIZER, file) or hub.download(TOKENIZER, file, alternative)

    @cached_property
    def _tokenizer(self) -> Callable[[list[str]], list[list[int]]]:
        path = self._tokenizer_file
        try:
            if path.suffix == ".model":
                pieces = sentencepiece.SentencePieceProcessor(model_file=str(path))
                # Its pool of threads is slower than one thread on a few short texts.
                return lambda texts: [pieces.encode(text) for text in texts]
            tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # Both libraries raise plain exceptions.
            raise ModelError(f"{path} is damaged: {error}") from error
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return lambda texts: [
            encoding.ids for encoding in tokenizer.encode_batch(texts, add_special_tokens=False)
        ]


def _list_shards(folder: Path) -> list[Path]:
    """Return the folder's files of weights, or none unless all of them are there."""
    for file in WEIGHT_FILES:
        index = folder / f"{file}.index.json"
        names = _read_json(index).get("weight_map", {}).values() if index.is_file() else [file]
        shards = sorted({folder / name for name in names})
        if shards and all(path.is_file() for path in shards):
            return shards
    return []


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"Cannot read {path}, which a MetricX model needs: {error}") from error


class MetricXModel:
    """This class turns token ids into MetricX's raw score."""

    def __init__(self, files: MetricXFiles, device: torch.device, dtype: torch.dtype) -> None:
        config, parts = files.config, _Parts(files, device, dtype)
        if config["feed_forward_proj"] != "gated-gelu":
            raise ModelError(f"{files.name} is not built as mT5 is, with gated-gelu layers.")
        self._device, self._max_distance = device, config["relative_attention_max_distance"]
        # This stays on disk, where only the rows in use are read.
        self._words = parts.stored("shared")
        if len(self._words) <= SCORE_TOKEN:
            raise ModelError(f"{files.name} has no token {SCORE_TOKEN}, so it is not a MetricX.")
        self._distances = parts.exact(
            "encoder.block.0.layer.0.SelfAttention.relative_attention_bias"
        )
        depth = config["num_layers"]
        self._encoder = [_EncoderLayer(parts, f"encoder.block.{n}.layer") for n in range(depth)]
        depth = config.get("num_decoder_layers") or depth
        self._decoder = [_DecoderLayer(parts, f"decoder.block.{n}.layer") for n in range(depth)]
        self._encoder_norm = parts.norm("encoder.final_layer_norm")
        self._decoder_norm = parts.norm("decoder.final_layer_norm")
        self._head = self._score_row(parts, config["tie_word_embeddings"]).to(device)
        self.logits(files.tokenize([f"source: {text} candidate: {text}" for text in PROBE]), None)

    @torch.inference_mode()
    def logits(self, texts: Sequence[Ids], batch_size: int | None) -> list[float]:
        """Return each text's score before clipping. Without a `batch_size`, tokens set the size."""
        logits: dict[Ids, float] = {}
        distinct = sorted(dict.fromkeys(texts), key=len)
        budget = None if batch_size else DECODER_TOKENS
        for group in token_batches(distinct, len, budget, batch_size, padded=True):
            batches = packed_batches(group, self._device, batch_size)
            encoded = [states for batch in batches for states in self._encode(batch)]
            logits.update(zip(group, self._decode(encoded).tolist(), strict=True))
        return [logits[text] for text in texts]

    def _score_row(self, parts: "_Parts", tied: bool) -> Tensor:
        """Return the output matrix's row for the score, with the scale that a tied one gets."""
        word = self._words[SCORE_TOKEN].float()
        row = word if tied and not parts.has("lm_head") else parts.stored("lm_head")[SCORE_TOKEN]
        # transformers 5 saves every mT5 as tied, even one that has an output matrix of its own.
        return word / math.sqrt(len(word)) if tied and word.equal(row.float()) else row.float()

    def _encode(self, texts: Sequence[Ids]) -> Sequence[Tensor]:
        """Return each text's states: [tokens, width]."""
        sizes, runs = [len(text) for text in texts], runs_of(texts)
        ids = torch.tensor([token for text in texts for token in text])
        states = self._words[ids].to(self._device, torch.float32)
        bias = self._position_bias(max(sizes))
        for layer in self._encoder:
            states = layer(states, runs, bias)
        encoded: Sequence[Tensor] = self._encoder_norm(states).split(sizes)
        return encoded

    def _position_bias(self, length: int) -> Tensor:
        """Return T5's bias of each token's attention to each other: [1, heads, tokens, tokens].

        Half of the buckets are for later tokens. Of each half, the first half hold one distance
        each, and the rest cover distances that grow geometrically.
        """
        half = len(self._distances) // 2
        exact = half // 2
        offsets = torch.arange(1 - length, length)
        distances = offsets.abs()
        growth = (distances.clamp(min=exact) / exact).log() / math.log(self._max_distance / exact)
        far = (exact + (growth * (half - exact)).long()).clamp(max=half - 1)
        buckets = torch.where(distances < exact, distances, far) + torch.where(offsets > 0, half, 0)
        by_offset = self._distances[buckets.to(self._device)].T
        return by_offset.unfold(1, length, 1).flip(1).contiguous()[None]

    def _decode(self, encoded: list[Tensor]) -> Tensor:
        memory = pad_sequence(encoded, batch_first=True)  # [texts, tokens, width]
        sizes = torch.tensor([len(states) for states in encoded], device=self._device)
        padding = torch.arange(memory.shape[1], device=self._device) >= sizes[:, None, None]
        states = self._words[START_TOKEN].to(self._device, torch.float32).expand(len(encoded), -1)
        for layer in self._decoder:
            states = layer(states, memory, padding)
        return self._decoder_norm(states) @ self._head


class _Parts:
    """This class makes the parts of the network from a checkpoint's weights, by their names."""

    def __init__(self, files: MetricXFiles, device: torch.device, dtype: torch.dtype) -> None:
        self.heads = int(files.config["num_heads"])
        self._name, self._epsilon = files.name, float(files.config["layer_norm_epsilon"])
        self._weights, self._device, self._dtype = files.weights(), device, dtype

    def has(self, key: str) -> bool:
        return f"{key}.weight" in self._weights

    def stored(self, key: str) -> Tensor:
        if not self.has(key):
            raise ModelError(f"The checkpoint of {self._name} lacks {key}.weight.")
        return self._weights[f"{key}.weight"]

    def exact(self, key: str) -> Tensor:
        return self.stored(key).to(self._device, torch.float32)

    def linear(self, key: str, *names: str) -> Linear:
        weights = [self.stored(f"{key}.{name}") for name in names]
        bias = torch.zeros(sum(map(len, weights)), device=self._device)
        return Linear(weights, bias, self._dtype)

    def norm(self, key: str) -> Callable[[Tensor], Tensor]:
        weight, epsilon = self.exact(key), self._epsilon
        return lambda states: functional.rms_norm(states, weight.shape, weight, epsilon)


class _FeedForward:
    def __init__(self, parts: _Parts, key: str) -> None:
        self._norm = parts.norm(f"{key}.layer_norm")
        self._gate, self._widen, self._narrow = (
            parts.linear(f"{key}.DenseReluDense", name) for name in ("wi_0", "wi_1", "wo")
        )

    def __call__(self, states: Tensor) -> Tensor:
        normed = self._norm(states)
        gate = functional.gelu(self._gate(normed), approximate="tanh")
        return states + self._narrow(gate.mul_(self._widen(normed)))


class _EncoderLayer:
    def __init__(self, parts: _Parts, key: str) -> None:
        self._heads, self._norm = parts.heads, parts.norm(f"{key}.0.layer_norm")
        self._project = parts.linear(f"{key}.0.SelfAttention", "q", "k", "v")
        self._merge = parts.linear(f"{key}.0.SelfAttention", "o")
        self._feed = _FeedForward(parts, f"{key}.1")

    def __call__(self, states: Tensor, runs: Runs, bias: Tensor) -> Tensor:
        attended = attend(self._project(self._norm(states)), runs, self._heads, bias, scale=1.0)
        return self._feed(states + self._merge(attended))


class _DecoderLayer:
    """This layer runs the decoder's first step, in which each text has one token."""

    def __init__(self, parts: _Parts, key: str) -> None:
        self._first, self._second = (parts.norm(f"{key}.{n}.layer_norm") for n in (0, 1))
        self._self_value, self._self_merge = (
            parts.linear(f"{key}.0.SelfAttention", name) for name in ("v", "o")
        )
        cross = f"{key}.1.EncDecAttention"
        self._query, self._merge = (parts.linear(cross, name) for name in ("q", "o"))
        self._keys, self._values = (  # [heads, head width, width]
            parts.exact(f"{cross}.{name}").unflatten(0, (parts.heads, -1)) for name in ("k", "v")
        )
        self._feed = _FeedForward(parts, f"{key}.2")

    def __call__(self, states: Tensor, memory: Tensor, padding: Tensor) -> Tensor:
        # A lone token attends to itself alone, whatever its query and key are.
        states = states + self._self_merge(self._self_value(self._first(states)))
        # The key and value maps are applied to the one query and its result, and not to each of
        # the encoder's tokens. The letters stand for text, head, head width and width.
        query = self._query(self._second(states)).unflatten(1, self._keys.shape[:2])
        logits = torch.einsum("thk,hkw->thw", query, self._keys) @ memory.mT
        mixed = logits.masked_fill_(padding, -math.inf).softmax(-1) @ memory
        attended = torch.einsum("thw,hkw->thk", mixed, self._values)
        return self._feed(states + self._merge(attended.flatten(1)))
