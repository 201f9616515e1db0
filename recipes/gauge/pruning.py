"""Cuts a model down to its first layers, with fewer attention heads and feed-forward units.

Each layer is two blocks of one form: features of the state are mapped back onto it, and the sum is
normalised. The student's blocks are built in order. Each keeps the features that matter most to
the score, and its maps are fitted by least squares so that its states follow the teacher's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

from mtgauge.models.gauge.head import apply_heads
from mtgauge.models.gauge.inputs import PairTokenizer
from mtgauge.models.gauge.model import ADAPTED, BaseFolder, Model
from mtgauge.models.gauge.network import LowRank, Network
from mtgauge.training.estimator import tensor_batches
from mtgauge.training.examples import BatchPools, Example
from mtgauge.training.refinement import FAST

RIDGE = 0.03


@dataclass(frozen=True)
class Block:
    """`inward` and `outward` are affine maps, whose last column is the bias."""

    head_size: int | None
    """The features of one attention head. A feed-forward block has none."""
    inward: Tensor
    outward: Tensor
    norm: tuple[Tensor, Tensor]

    @property
    def attends(self) -> bool:
        return self.head_size is not None

    def features(self, rows: Tensor, lengths: list[int]) -> Tensor:
        """`rows` holds the tokens of several pairs, one after the other."""
        inner = _apply(self.inward, rows)
        if not self.attends:
            return gelu(inner)
        heads = inner.float().unflatten(1, (3, 1, -1, self.head_size)).movedim(0, 3)
        pairs = heads.split(lengths, 3)  # Each is [query, key and value, 1, heads, tokens, size].
        mixed = torch.cat([scaled_dot_product_attention(*pair)[0] for pair in pairs], 1)
        return mixed.transpose(0, 1).flatten(1)

    def summed(self, rows: Tensor, lengths: list[int]) -> Tensor:
        return rows + _apply(self.outward, self.features(rows, lengths))

    def normalised(self, rows: Tensor) -> Tensor:
        return layer_norm(rows, rows.shape[1:], *self.norm, eps=1e-12)


def pruned(
    teacher: Model, layers: int, heads: int, units: int, rank: int, examples: Sequence[Example]
) -> Model:
    """The teacher's first `layers`, each with so many heads and units, under blank heads.

    Its adapter, of `rank`, is zero.
    """
    base = teacher.shape.base.locate()
    network = Network(teacher, base, torch.float32).requires_grad_(False).eval()
    tokenizer = PairTokenizer(base.path / "tokenizer.json")
    pools = BatchPools([examples], tokenizer, 8, teacher.shape.max_tokens, seed=0)
    batches = []
    for batch in tensor_batches(pools, torch.device("cpu")):
        words, sides = network.word_vectors(batch["ids"], batch["sides"]), batch["sides"]
        batches.append((network.base.embeddings(inputs_embeds=words)[sides.sum(1) > 0], sides))
    blocks = [
        _block(teacher, base, layer, attends)
        for layer in range(teacher.shape.layers)
        for attends in (True, False)
    ]
    stakes = _stakes(blocks, dict(network.head), batches[::3])

    own = taught = torch.cat([rows for rows, _ in batches])
    lengths, kept = [n for _, sides in batches for n in _lengths(sides)], []
    for block, stake in zip(blocks[: 2 * layers], stakes, strict=False):
        wanted = block.summed(taught, lengths)
        narrow = _narrowed(
            block, heads if block.attends else units, stake, own, taught, wanted, lengths
        )
        summed, taught = narrow.summed(own, lengths), block.normalised(wanted)
        kept.append(replace(narrow, norm=_norm(summed, taught)))
        own = kept[-1].normalised(summed)
    return _model(teacher, kept, own, rank)


def _names(layer: int, attends: bool) -> tuple[list[str], str, str]:
    """Those of a block's inward maps, its outward map and its norm."""
    *inward, outward = (f"encoder.layer.{layer}.{n}" for n in (ADAPTED[4:], ADAPTED[:4])[attends])
    return inward, outward, outward.replace("dense", "LayerNorm")


def _block(model: Model, base: BaseFolder, layer: int, attends: bool) -> Block:
    def affine(name: str) -> Tensor:
        return torch.tensor(np.c_[model.merged(base, name), model.tensor(base, f"{name}.bias")])

    inward, outward, norm = _names(layer, attends)
    norms = tuple(torch.tensor(model.tensor(base, f"{norm}.{n}")) for n in ("weight", "bias"))
    head_size = base.head_size if attends else None
    return Block(head_size, torch.cat([*map(affine, inward)]), affine(outward), norms)


def _model(teacher: Model, blocks: list[Block], states: Tensor, rank: int) -> Model:
    torch.manual_seed(0)
    weights = {name: w for name, w in teacher.weights.items() if not name.startswith("encoder.")}
    found = {"head.mean": states.mean(0), "head.spread": states.std(0) + 0.05}
    found |= {name: torch.zeros(weights[name].shape) for name in ("head.token", "head.output")}
    for index, block in enumerate(blocks):
        inward, outward, norm = _names(index // 2, block.attends)
        maps = *block.inward.chunk(len(inward)), block.outward
        found |= {f"{norm}.weight": block.norm[0], f"{norm}.bias": block.norm[1]}
        for name, affine in zip([*inward, outward], maps, strict=True):
            matrix = affine[:, :-1]
            weights |= in_int8({f"{name}.weight": matrix, f"{name}.bias": affine[:, -1]})
            found |= LowRank(None, rank, matrix.shape).half().state_dict(prefix=f"{name}.")
    weights |= {name: weight.contiguous().numpy() for name, weight in found.items()}
    return Model(replace(teacher.shape, layers=len(blocks) // 2, rank=rank), weights)


def in_int8(weights: dict[str, Tensor]) -> dict[str, np.ndarray]:
    """Layers' weights as a pruned model stores them: each matrix in int8, with its rows' scales."""
    stored = dict(weights)
    for name, weight in weights.items():
        if weight.ndim == 2:
            scale = stored[f"{name}_scale"] = weight.abs().amax(1, keepdim=True) / 127
            stored[name] = (weight / scale).round().to(torch.int8)
    return {name: weight.contiguous().numpy() for name, weight in stored.items()}


def _stakes(blocks: list[Block], heads: dict, batches: list[tuple[Tensor, Tensor]]) -> list[Tensor]:
    """For each block, the covariance of the score's gradient: which errors in its sum matter."""
    stakes = [0] * len(blocks)
    for rows, sides in batches:
        rows, sums = rows.clone().requires_grad_(), []
        for block in blocks:
            sums.append(block.summed(rows, _lengths(sides)))
            rows = block.normalised(sums[-1])
        states = rows.new_zeros(len(sides), sides.shape[2], rows.shape[1])
        states[sides.sum(1) > 0] = rows
        quality, _ = apply_heads(torch, heads, states, sides)
        for index, gradient in enumerate(torch.autograd.grad(quality.sum(), sums)):
            # Without the root, a few tokens with huge gradients would decide.
            gradient = (gradient / (gradient.norm(dim=1, keepdim=True).sqrt() + 1e-9)).to(FAST)
            stakes[index] += (gradient.T @ gradient).float()
    return stakes


def _narrowed(
    block: Block,
    size: int,
    stake: Tensor,
    own: Tensor,
    taught: Tensor,
    wanted: Tensor,
    lengths: list[int],
) -> Block:
    """The block with `size` heads or units, which from the state `own` sums to nearly `wanted`.

    The teacher's block reaches it from the state `taught`.
    """
    drift = Regression(own, taught - own).solved(slice(None))
    block = replace(block, inward=block.inward + block.inward[:, :-1] @ drift)
    regression = Regression(block.features(own, lengths), wanted - own)
    kept = regression.best(size, block.head_size or 1, stake)
    inward = block.inward.unflatten(0, (3 if block.attends else 1, -1))[:, kept].flatten(0, 1)
    return replace(block, inward=inward, outward=regression.solved(kept))


def _norm(summed: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The gain and bias that fit best. The teacher's would amplify errors from block to block."""
    rows = layer_norm(summed, summed.shape[1:])
    gain = ((rows - rows.mean(0)) * wanted).mean(0) / rows.var(0)
    return gain, wanted.mean(0) - gain * rows.mean(0)


class Regression:
    """Ridge regression of targets on features, any of which can be left out."""

    def __init__(self, features: Tensor, targets: Tensor) -> None:
        self._means = features.mean(0, dtype=torch.float32), targets.mean(0)
        self._gram = self._cross = 0
        for x, y in zip(features.split(4096), targets.split(4096), strict=True):
            x, y = (x - self._means[0]).to(FAST), (y - self._means[1]).to(FAST)
            self._gram, self._cross = (
                self._gram + (x.T @ x).float(),
                self._cross + (x.T @ y).float(),
            )
        diagonal = self._gram.diagonal()
        diagonal += RIDGE * (diagonal + diagonal.mean())

    def solved(self, kept: Tensor | slice) -> Tensor:
        weight = torch.linalg.solve(self._gram[kept][:, kept], self._cross[kept]).T
        return torch.column_stack([weight, self._means[1] - weight @ self._means[0][kept]])

    def best(self, count: int, group: int, stake: Tensor) -> Tensor:
        """The features of `count` groups, after dropping those whose loss costs the least.

        The cost is that of Optimal Brain Surgeon (Hassibi and Stork 1992), weighed by `stake`.
        """
        kept = torch.arange(len(self._gram)).view(-1, group)
        while len(kept) > count:
            flat, index = kept.flatten(), torch.arange(len(kept))
            inverse = torch.linalg.inv(self._gram[flat][:, flat])
            weight = (inverse @ self._cross[flat]).unflatten(0, kept.shape)
            inverses = inverse.reshape(*kept.shape, *kept.shape)[index, :, index]
            costs = (torch.linalg.solve(inverses, weight) * (weight @ stake)).sum((1, 2))
            left = max(count, len(kept) - 1 if group > 1 else len(kept) * 2 // 3)
            kept = kept[costs.topk(left).indices.sort().values]
        return kept.flatten()


def _apply(affine: Tensor, rows: Tensor) -> Tensor:
    return linear(rows.to(FAST), affine[:, :-1].to(FAST), affine[:, -1].to(FAST))


def _lengths(sides: Tensor) -> list[int]:
    return sides.sum((1, 2)).int().tolist()
