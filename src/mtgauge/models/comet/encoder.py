"""Encodes texts as COMET does: XLM-R's forward pass, a mix of its layers, and pooling.

The texts of a batch are laid end to end, so that no work goes into padding.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.core.errors import ModelError
from mtgauge.models.comet.checkpoint import CometCheckpoint
from mtgauge.models.inference import Ids, Linear, Runs, attend, packed_batches, runs_of

PAD = 1

Embedded = tuple[Tensor, Tensor | None]
"""A text's vector, and with a word-level head its tokens' label probabilities."""


class TextEncoder:
    """This class turns token ids into one vector for each text."""

    def __init__(
        self, checkpoint: CometCheckpoint, mix: str | None, device: torch.device, dtype: torch.dtype
    ) -> None:
        settings, self._device = checkpoint.settings, device
        self.transformer = Transformer(checkpoint, device, dtype)
        count = len(self.transformer.layers) + 1
        self._pool = "cls" if checkpoint.joins_inputs else settings["pool"]
        if self._pool not in ("avg", "max", "cls", "default"):
            raise ModelError(f"{checkpoint.name} has an unknown pooling: {self._pool}.")
        layer = settings.get("sent_layer" if checkpoint.joins_inputs else "layer", "mix")
        self._weights, self._standardize = dict[int, float](), False
        if layer == "mix":
            keys = (f"layerwise_attention.scalar_parameters.{index}" for index in range(count))
            logits = torch.cat([checkpoint.take(key) for key in keys]).float()
            sparse = (mix or checkpoint.layer_mix()) == "sparsemax"
            shares = sparsemax(logits) if sparse else logits.softmax(0)
            gamma = float(checkpoint.take("layerwise_attention.gamma"))
            self._weights = {i: gamma * share for i, share in enumerate(shares.tolist()) if share}
            self._standardize = bool(settings["layer_norm"])
        if layer != "mix" or self._pool == "default":
            self._weights = {count - 1 if self._pool == "default" else int(layer): 1.0}
            self._standardize = False
        self._tagger, self._word_layer = None, -1
        if checkpoint.has("hidden2tag.weight"):
            self._tagger = load_linear(checkpoint, ["hidden2tag"], device, torch.float32)
            self._word_layer = int(settings["word_layer"])
        self._depth = max(*self._weights, self._word_layer) + 1
        if self._depth > count:
            raise ModelError(f"{checkpoint.name} reads layer {self._depth - 1} of {count - 1}.")

    def embed(self, texts: Sequence[Ids], batch_size: int | None) -> dict[Ids, Embedded]:
        """Encode each distinct text once, in batches of `batch_size` or else by their tokens."""
        embedded: dict[Ids, Embedded] = {}
        distinct = sorted(dict.fromkeys(texts), key=len)
        for batch in packed_batches(distinct, self._device, batch_size):
            embedded.update(zip(batch, self._embed_batch(batch), strict=True))
        return embedded

    def _embed_batch(self, texts: Sequence[Ids]) -> Iterator[Embedded]:
        sizes = [len(text) for text in texts]
        mixed = torch.zeros((), device=self._device)
        labels: Sequence[Tensor | None] = [None] * len(texts)
        # Layers above the last one with any weight are never run.
        for index, states in enumerate(islice(self.transformer.states(texts), self._depth)):
            if self._tagger and index == self._word_layer:
                labels = self._tagger(states).softmax(-1).cpu().split(sizes)
            if index in self._weights:
                if self._standardize:
                    states = torch.cat([_standardized(text) for text in states.split(sizes)])
                mixed = mixed.add(states, alpha=self._weights[index])
        for ids, tokens, label in zip(texts, mixed.split(sizes), labels, strict=True):
            if self._pool in ("cls", "default"):
                yield tokens[0].clone(), label
                continue
            # COMET leaves a literal <pad> out of the sum, but not out of the count.
            tokens = tokens[torch.tensor(ids) != PAD] if PAD in ids else tokens
            yield tokens.amax(0) if self._pool == "max" else tokens.sum(0) / len(ids), label


def sparsemax(logits: Tensor) -> Tensor:
    """Return the nearest point of the simplex (Martins and Astudillo, 2016)."""
    falling = logits.sort(descending=True).values
    thresholds = (falling.cumsum(0) - 1) / torch.arange(1, len(logits) + 1)
    return (logits - thresholds[falling > thresholds][-1]).clamp(min=0)


def _standardized(states: Tensor) -> Tensor:
    """Apply COMET's `layer_norm`: one mean and variance over all of a text's states."""
    return torch.nn.functional.layer_norm(states, states.shape, eps=1e-12)


class Transformer:
    """This class runs the layers of XLM-R, XLM-R XL or MiniLM on a checkpoint's weights."""

    def __init__(
        self, checkpoint: CometCheckpoint, device: torch.device, dtype: torch.dtype
    ) -> None:
        config, root = checkpoint.config, "encoder.model"
        if config.get("hidden_act", "gelu") != "gelu":
            raise ModelError(f"{checkpoint.name} uses {config['hidden_act']}; only gelu is known.")
        self._device = device
        # These stay on disk, where only the rows in use are read.
        self._words, self._positions, self._types = (
            checkpoint.take(f"{root}.embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
        self.max_tokens = len(self._positions) - 2
        self._counts_from_pad = checkpoint.settings["encoder_model"] != "MiniLM"
        self._pre_norm = checkpoint.has(f"{root}.encoder.LayerNorm.weight")
        place = "encoder" if self._pre_norm else "embeddings"
        self._norm = _Norm(checkpoint, f"{root}.{place}.LayerNorm", device)
        self.layers = [
            _Layer(checkpoint, f"{root}.encoder.layer.{index}", device, dtype)
            for index in range(config["num_hidden_layers"])
        ]

    def states(self, texts: Sequence[Sequence[int]]) -> Iterator[Tensor]:
        """Yield the embeddings and then each layer's output: [tokens of all the texts, width]."""
        runs = runs_of(texts)
        ids = [torch.tensor(text) for text in texts]
        positions = torch.cat([self._positions_of(text) for text in ids])
        states = self._words[torch.cat(ids)].float() + self._types[0] + self._positions[positions]
        states = states.to(self._device)
        yield (states := states if self._pre_norm else self._norm(states))
        for layer in self.layers:
            states = layer(states, runs)
            yield self._norm(states) if self._pre_norm and layer is self.layers[-1] else states

    def _positions_of(self, ids: Tensor) -> Tensor:
        if not self._counts_from_pad:
            return torch.arange(len(ids))
        real = ids != PAD
        return real.cumsum(0) * real + PAD


class _Layer:
    def __init__(
        self, checkpoint: CometCheckpoint, key: str, device: torch.device, dtype: torch.dtype
    ) -> None:
        def linear(*names: str) -> Linear:
            return load_linear(checkpoint, [f"{key}.{name}" for name in names], device, dtype)

        self._heads = int(checkpoint.config["num_attention_heads"])
        self._project = linear(*(f"attention.self.{n}" for n in ("query", "key", "value")))
        self._merge = linear("attention.output.dense")
        self._widen, self._narrow = linear("intermediate.dense"), linear("output.dense")
        self._pre_norm = checkpoint.has(f"{key}.LayerNorm.weight")
        norms = (
            ("attention.self_attn_layer_norm", "LayerNorm")
            if self._pre_norm
            else ("attention.output.LayerNorm", "output.LayerNorm")
        )
        self._first, self._second = (_Norm(checkpoint, f"{key}.{n}", device) for n in norms)

    def __call__(self, states: Tensor, runs: Runs) -> Tensor:
        """`states` is [tokens, width] in float32."""
        if self._pre_norm:
            states = states + self._attend(self._first(states), runs)
            return states + self._feed(self._second(states))
        states = self._first(states + self._attend(states, runs))
        return self._second(states + self._feed(states))

    def _feed(self, states: Tensor) -> Tensor:
        return self._narrow(functional.gelu(self._widen(states)))

    def _attend(self, states: Tensor, runs: Runs) -> Tensor:
        return self._merge(attend(self._project(states), runs, self._heads))


def load_linear(
    checkpoint: CometCheckpoint, keys: Sequence[str], device: torch.device, dtype: torch.dtype
) -> Linear:
    """Return the checkpoint's maps of `keys`, joined into one."""
    weights = [checkpoint.take(f"{key}.weight") for key in keys]
    bias = torch.cat([checkpoint.take(f"{key}.bias") for key in keys])
    return Linear(weights, bias.to(device).float(), dtype)


class _Norm:
    def __init__(self, checkpoint: CometCheckpoint, key: str, device: torch.device) -> None:
        self._weight, self._bias = (
            checkpoint.take(f"{key}.{part}").to(device, torch.float32)
            for part in ("weight", "bias")
        )
        self._epsilon = float(checkpoint.config.get("layer_norm_eps", 1e-12))

    def __call__(self, states: Tensor) -> Tensor:
        shape = self._weight.shape
        return functional.layer_norm(states, shape, self._weight, self._bias, self._epsilon)
