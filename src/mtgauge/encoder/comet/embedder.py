"""From token ids to one vector a text: COMET's mix of layers, and its pooling."""

from collections.abc import Iterator, Sequence
from itertools import islice

import torch
from torch import Tensor

from mtgauge.encoder.comet.checkpoint import Checkpoint
from mtgauge.encoder.comet.transformer import PAD, Linear, Transformer
from mtgauge.errors import ModelError

Ids = tuple[int, ...]
Embedded = tuple[Tensor, Tensor | None]
"""A text's vector, and with a word-level head its tokens' label probabilities."""


def sparsemax(logits: Tensor) -> Tensor:
    """The nearest point of the simplex (Martins and Astudillo, 2016)."""
    falling = logits.sort(descending=True).values
    thresholds = (falling.cumsum(0) - 1) / torch.arange(1, len(logits) + 1)
    return (logits - thresholds[falling > thresholds][-1]).clamp(min=0)


class Embedder:
    def __init__(
        self, checkpoint: Checkpoint, mix: str | None, device: torch.device, dtype: torch.dtype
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
            self._tagger = Linear(checkpoint, ["hidden2tag"], device, torch.float32)
            self._word_layer = int(settings["word_layer"])
        self._depth = max(*self._weights, self._word_layer) + 1
        if self._depth > count:
            raise ModelError(f"{checkpoint.name} reads layer {self._depth - 1} of {count - 1}.")

    def embed(self, texts: Sequence[Ids], batch_size: int | None) -> dict[Ids, Embedded]:
        """Each distinct text is encoded once."""
        found: dict[Ids, Embedded] = {}
        budget = 1024 if self._device.type == "cpu" else 16_384
        for batch in _batches(sorted(dict.fromkeys(texts), key=len), batch_size, budget):
            found.update(zip(batch, self._embed_batch(batch), strict=True))
        return found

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
        for ids, own, label in zip(texts, mixed.split(sizes), labels, strict=True):
            if self._pool in ("cls", "default"):
                yield own[0].clone(), label
                continue
            # COMET leaves a literal <pad> out of the sum, but not out of the count.
            own = own[torch.tensor(ids) != PAD] if PAD in ids else own
            yield own.amax(0) if self._pool == "max" else own.sum(0) / len(ids), label


def _standardized(states: Tensor) -> Tensor:
    """COMET's `layer_norm`: one mean and variance over a text's tokens and dimensions together."""
    return torch.nn.functional.layer_norm(states, states.shape, eps=1e-12)


def _batches(texts: Sequence[Ids], size: int | None, budget: int) -> Iterator[list[Ids]]:
    """`size` texts each, or else about `budget` tokens."""
    batch: list[Ids] = []
    tokens = 0
    for text in texts:
        batch.append(text)
        tokens += len(text)
        if len(batch) == size or (not size and tokens >= budget):
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch
