"""XLM-R's forward pass on texts laid end to end, so that no work goes into padding."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.nn import functional

from mtgauge.encoder.comet.checkpoint import Checkpoint
from mtgauge.errors import ModelError

PAD = 1


class Linear:
    """The maps of several keys side by side, from float32 to float32, with the product in `dtype`.

    Most of an input's size is a constant, and rounding would turn it into a bias of every score.
    So below float32, the first call's mean input is mapped exactly, and only what differs from it
    is rounded from then on.
    """

    def __init__(
        self, checkpoint: Checkpoint, keys: Sequence[str], device: torch.device, dtype: torch.dtype
    ) -> None:
        self._parts = [checkpoint.take(f"{key}.weight") for key in keys]
        self._bias = torch.cat([checkpoint.take(f"{key}.bias") for key in keys]).to(device).float()
        self._dtype = dtype

    def __call__(self, inputs: Tensor) -> Tensor:
        if self._parts:
            self._prepare(inputs.mean(0))
        if self._dtype == torch.float32:
            return functional.linear(inputs, self._weight, self._bias)
        varying = torch.empty_like(inputs, dtype=self._dtype)
        torch.sub(inputs, self._centre, out=varying)
        return functional.linear(varying, self._weight).float().add_(self._bias)

    def _prepare(self, centre: Tensor) -> None:
        weight = torch.cat(self._parts) if len(self._parts) > 1 else self._parts[0]
        weight = weight.to(centre.device).float()
        if self._dtype != torch.float32:
            self._centre, self._bias = centre, torch.addmv(self._bias, weight, centre)
        self._weight, self._parts = weight.to(self._dtype), []


class _Norm:
    def __init__(self, checkpoint: Checkpoint, key: str, device: torch.device) -> None:
        self._weight, self._bias = (
            checkpoint.take(f"{key}.{part}").to(device, torch.float32)
            for part in ("weight", "bias")
        )
        self._epsilon = float(checkpoint.config.get("layer_norm_eps", 1e-12))

    def __call__(self, states: Tensor) -> Tensor:
        shape = self._weight.shape
        return functional.layer_norm(states, shape, self._weight, self._bias, self._epsilon)


class _Layer:
    def __init__(
        self, checkpoint: Checkpoint, key: str, device: torch.device, dtype: torch.dtype
    ) -> None:
        def linear(*names: str) -> Linear:
            return Linear(checkpoint, [f"{key}.{name}" for name in names], device, dtype)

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

    def __call__(self, states: Tensor, runs: Sequence[tuple[int, int]]) -> Tensor:
        """states: [tokens, width], which stay in float32 from layer to layer."""
        if self._pre_norm:
            states = states + self._attend(self._first(states), runs)
            return states + self._feed(self._second(states))
        states = self._first(states + self._attend(states, runs))
        return self._second(states + self._feed(states))

    def _feed(self, states: Tensor) -> Tensor:
        return self._narrow(functional.gelu(self._widen(states)))

    def _attend(self, states: Tensor, runs: Sequence[tuple[int, int]]) -> Tensor:
        parts = self._project(states).split([count * length for count, length in runs])
        attended = []
        for part, (count, length) in zip(parts, runs, strict=True):
            # [3, texts, heads, tokens, head width]
            query, key, value = part.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value)
            attended.append(mixed.transpose(1, 2).reshape(count * length, -1))
        return self._merge(torch.cat(attended))


class Transformer:
    def __init__(self, checkpoint: Checkpoint, device: torch.device, dtype: torch.dtype) -> None:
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
        """The embeddings and then each layer's output: [tokens of all the texts, width]."""
        runs = [(len(list(same)), length) for length, same in groupby(map(len, texts))]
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
