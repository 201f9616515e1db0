"""Trains a finished model further on a CPU, at a third of the cost of training its whole adapter.

The model's adapter is merged into the encoder, whose matrix products then run in int8 in both
directions. Only a small new adapter on the upper layers learns, with the heads. At the end the two
adapters are compressed into one of the model's own rank, so the result is no larger.

Only `recipes/gauge` trains this way. It calls oneDNN's operators, since torch's quantised modules
pass no gradient.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from mtgauge.models.devices import fastest_type
from mtgauge.models.gauge.model import ADAPTED, BaseFolder, Model
from mtgauge.models.gauge.network import LowRank, Network

FAST = fastest_type(torch.device("cpu"))


class Int8Matrix:
    """Computes `rows @ weight.T` with oneDNN, each row of either matrix scaled by itself.

    The weights get seven bits: with eight, the sums overflow on a processor without VNNI.
    """

    def __init__(self, weight: Tensor) -> None:
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / 63
        rounded = (weight / self._scales[:, None]).round_().to(torch.int8).contiguous()
        self._packed = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, rows: Tensor) -> Tensor:
        largest = torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True))
        scales = largest.clamp(min=1e-30) / 127
        rounded = (rows / scales).add_(128.5).to(torch.uint8)
        inputs = rounded, 1.0, 128, self._packed, self._scales, self._zeros, None
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *inputs, 1.0, 0, torch.float32, "none", [], ""
        )
        return product.mul_(scales)


class Int8Linear(nn.Module):
    """A frozen linear map, through which gradients pass."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.matrix, self.transposed, self.bias = Int8Matrix(weight), Int8Matrix(weight.T), bias

    def forward(self, rows: Tensor) -> Tensor:
        outputs: Tensor = _Int8Product.apply(rows, self)  # type: ignore[no-untyped-call]
        return outputs


class Int8Learner(nn.Module):
    """A linear map that learns in float32, and passes its input and its gradient on in int8."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = linear.weight, linear.bias

    def round_weights(self) -> None:
        """Take up the weights as they are now. Until this is called again, they do not change."""
        self._rounded = Int8Linear(self.weight.detach(), self.bias.detach())

    def forward(self, rows: Tensor) -> Tensor:
        outputs: Tensor = _Int8Product.apply(  # type: ignore[no-untyped-call]
            rows, self._rounded, self.weight, self.bias
        )
        return outputs


class _Int8Product(torch.autograd.Function):
    """If the float32 weight and bias that `linear` stands for are given, they get gradients too."""

    @staticmethod
    def forward(context: Any, rows: Tensor, linear: Int8Linear, *learning: Tensor) -> Tensor:
        context.linear = linear
        context.save_for_backward(rows.to(FAST) if learning else None)
        return linear.matrix(rows).add_(linear.bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (rows,) = context.saved_tensors
        passed = context.linear.transposed(gradient) if context.needs_input_grad[0] else None
        if rows is None:
            return passed, None
        # Packing the rows for a single product in int8 would cost more than it saves.
        return passed, None, (gradient.to(FAST).T @ rows).float(), gradient.sum(0)


class Unpadded(Network):
    """A network for CPUs, which leaves the padding out of all but the attention."""

    def states(self, ids: Tensor, sides: Tensor) -> Tensor:
        visible = sides.sum(1) > 0
        words = self.word_vectors(ids, sides)
        rows = self.base.embeddings(inputs_embeds=words)[visible]  # [tokens, width]
        places = visible.flatten().nonzero()[:, 0]

        def padded(rows: Tensor) -> Tensor:
            grid = rows.new_zeros(ids.numel(), rows.shape[1]).index_copy_(0, places, rows)
            return grid.view(*ids.shape, -1)

        for layer in self.base.encoder.layer:
            attention = layer.attention.self
            query, key, value = (
                padded(linear(rows))
                .unflatten(2, (-1, attention.attention_head_size))
                .transpose(1, 2)
                for linear in (attention.query, attention.key, attention.value)
            )
            mixed = scaled_dot_product_attention(query, key, value, visible[:, None, None, :])
            mixed = mixed.transpose(1, 2).reshape(ids.numel(), -1).index_select(0, places)
            rows = layer.attention.output(mixed, rows)
            rows = layer.output(layer.intermediate(rows), rows)
        return padded(rows)


class Refinement(Unpadded):
    """The network of `model` in int8, with a new adapter of `rank` on its last `layers` layers."""

    def __init__(self, model: Model, base: BaseFolder, rank: int, layers: int) -> None:
        super().__init__(model, base, torch.float32)
        self.sides.requires_grad_(False)
        self._adapters: dict[str, LowRank] = {}
        for index in range(model.shape.layers):
            for name in (f"encoder.layer.{index}.{name}" for name in ADAPTED):
                old = self.base.get_submodule(name)
                merged = (old.frozen.weight + old.up @ old.down).detach()
                linear: nn.Module = Int8Linear(merged, old.frozen.bias.detach())
                if index >= model.shape.layers - layers:
                    linear = self._adapters[name] = LowRank(linear, rank, merged.shape)
                self.base.set_submodule(name, linear)

    @torch.no_grad()
    def compressed(self, batches: Iterable[Mapping[str, Tensor]]) -> Model:
        """Return the model, each of whose adapters keeps what varies most on `batches`."""
        stacked = {
            name: [
                torch.cat([torch.tensor(self.loaded[f"{name}.{part}"]).float(), new], axis)
                for part, new, axis in (("up", adapter.up, 1), ("down", adapter.down, 0))
            ]
            for name, adapter in self._adapters.items()
        }
        activations: dict[str, list[Tensor]] = {name: [] for name in stacked}
        hooks = [
            adapter.register_forward_pre_hook(
                lambda _, inputs, name=name: activations[name].append(
                    inputs[0] @ stacked[name][1].T
                )
            )
            for name, adapter in self._adapters.items()
        ]
        for batch in batches:
            self.states(batch["ids"], batch["sides"])
        for hook in hooks:
            hook.remove()

        weights = dict(self.export().weights)
        for name, (up, down) in stacked.items():
            basis, mixing = torch.linalg.qr(up)
            outputs = torch.cat(activations[name]) @ mixing.T
            kept = torch.linalg.eigh((outputs.T @ outputs).double())[1].float()
            kept = kept[:, -self.shape.rank :]
            weights[f"{name}.up"] = (basis @ kept).numpy().astype(np.float16, order="C")
            weights[f"{name}.down"] = (kept.T @ mixing @ down).numpy().astype(np.float16, order="C")
        return Model(self.shape, weights)
