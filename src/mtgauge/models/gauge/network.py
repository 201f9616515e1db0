"""The model in torch, for training and for GPUs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from mtgauge.models.devices import quiet_transformers
from mtgauge.models.gauge.head import FEATURES, apply_heads
from mtgauge.models.gauge.model import ADAPTED, BaseFolder, Model, Shape

HIDDEN_UNITS = 256
# cuDNN's attention is left out: it plans anew for each batch shape, and ours all differ.
ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class LowRank(nn.Module):
    """This layer adds a trained change of low rank to a frozen map (LoRA, Hu et al. 2021)."""

    def __init__(self, frozen: Any, rank: int, shape: Sequence[int] = ()) -> None:
        super().__init__()
        self.frozen = frozen
        outputs, inputs = shape or frozen.weight.shape
        self.down = nn.Parameter(torch.randn(rank, inputs) * (3 * inputs) ** -0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        low = rows @ self.down.to(rows.dtype).T
        outputs: Tensor = self.frozen(rows).addmm_(low, self.up.to(rows.dtype).T)
        return outputs.view(*inputs.shape[:-1], -1)


class Network(nn.Module):
    """The network is a frozen encoder in `dtype`, with an adapter and heads in float32.

    They are those of a trained model, or new ones of a shape.
    """

    def __init__(
        self, start: Model | Shape, base: BaseFolder, dtype: torch.dtype, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.shape = shape = start.shape if isinstance(start, Model) else start
        self.loaded = start.weights if isinstance(start, Model) else {}
        with quiet_transformers():
            self.base = transformers.AutoModel.from_pretrained(
                base.path,
                dtype=dtype,
                num_hidden_layers=shape.layers,
                add_pooling_layer=False,
                use_kernels=False,  # On a GPU, the default downloads code from the Hub.
                hidden_dropout_prob=dropout,
                attention_probs_dropout_prob=0.0,
            )
        if isinstance(start, Model) and start.is_pruned:
            for name, weight in self.base.encoder.named_parameters("encoder"):
                weight.data = torch.tensor(start.tensor(base, name), dtype=dtype)
        self.base.requires_grad_(False)
        for layer in self.base.encoder.layer:
            for name in ADAPTED:
                layer.set_submodule(name, LowRank(layer.get_submodule(name), shape.rank))
        width = self.base.config.hidden_size
        self.sides = nn.Parameter(torch.zeros(2, width))
        self.head = nn.ParameterDict(
            {
                "mean": nn.Parameter(torch.zeros(width), requires_grad=False),
                "spread": nn.Parameter(torch.ones(width), requires_grad=False),
                "token": torch.zeros(width, 2),
                "token_bias": torch.tensor([-1.5, 0.0]),
                "hidden": torch.randn(FEATURES * width, HIDDEN_UNITS) / (FEATURES * width) ** 0.5,
                "hidden_bias": torch.zeros(HIDDEN_UNITS),
                "output": torch.zeros(HIDDEN_UNITS, 1),
                "output_bias": torch.ones(1),
            }
        )
        if isinstance(start, Model):
            for name, weight in self.saved_weights().items():
                weight.data.copy_(torch.from_numpy(start.weights[name].astype(np.float32)))

    def word_vectors(self, ids: Tensor, sides: Tensor) -> Tensor:
        """Return each token's embedding, with that of its side added: [batch, tokens, width]."""
        words: Tensor = self.base.embeddings.word_embeddings(ids)
        return words + (sides.transpose(1, 2) @ self.sides).to(words.dtype)

    def states(self, ids: Tensor, sides: Tensor) -> Tensor:
        """Return the last layer, [batch, tokens, width], for a batch from `PairTokenizer.join`."""
        words = self.word_vectors(ids, sides)
        visible = (sides.sum(1) > 0)[:, None, None, :]
        with sdpa_kernel(ATTENTION):
            output = self.base(inputs_embeds=words, attention_mask=visible)
        states: Tensor = output.last_hidden_state.float()
        return states

    def forward(self, ids: Tensor, sides: Tensor) -> tuple[Tensor, Tensor]:
        return apply_heads(torch, dict(self.head), self.states(ids, sides), sides)

    def saved_weights(self) -> dict[str, nn.Parameter]:
        """Return the weights that are trained, under their names in a model's folder."""
        return {
            name.removeprefix("base."): weight
            for name, weight in self.named_parameters()
            if not name.startswith("base.") or name.endswith((".up", ".down"))
        }

    def export(self) -> Model:
        """Return the trained model, with its large matrices in float16."""
        weights = {
            name: (weight.half() if weight.numel() > 4096 else weight).detach().cpu().numpy().copy()
            for name, weight in self.saved_weights().items()
        }
        return Model(self.shape, {**self.loaded, **weights})
