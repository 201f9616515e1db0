"""Trains the built-in kind of estimator: a LoRA adapter and heads on a frozen encoder.

A run is fixed by its examples and settings, so `recipes/gauge` can rebuild the shipped model.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import softplus
from torch.utils.data import DataLoader

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Progress
from mtgauge.models.devices import fastest_type, torch_device
from mtgauge.models.gauge.inputs import PairTokenizer
from mtgauge.models.gauge.model import Base, BaseFolder, Model, Shape
from mtgauge.models.gauge.network import Network
from mtgauge.models.gauge.runtime import WIDTH_STEP
from mtgauge.training.examples import BATCHES_IN_POOL, BatchPools, Example
from mtgauge.training.loop import TrainingLoop
from mtgauge.training.refinement import Refinement

MARGIN = 0.4
"""By how much, in logits, a better pair should lead: about eight points in mid-scale."""
MERIT_SCALE = 2.5
"""How much merit one logit of quality stands for."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The hyperparameters of one run.

    `rank` and `layers` shape a new adapter, and a model that is trained further keeps its own. With
    `refined_layers`, a trained model goes on as a `Refinement` of that many layers and of `rank`.
    """

    rank: int = 16
    layers: int | None = None
    refined_layers: int | None = None
    batch_size: int = 16
    learning_rate: float = 5e-4
    dropout: float = 0.1
    weight_decay: float = 0.01
    word_weight: float = 1.0
    """The weight of the word-level loss against the segment-level one."""
    seed: int = 0


def fit(
    epochs: Sequence[Sequence[Example]],
    start: Model | Base,
    settings: Settings,
    *,
    checkpoint: Path,
    checkpoint_seconds: float = 30,
    device: str = "cpu",
    stand_ins: Sequence[PathLike] = (),
    progress: Progress | None = None,
) -> Model:
    """Train on each epoch's examples in turn, from a trained model or a bare encoder.

    The state is saved to `checkpoint` as the run goes, and the same call resumes from it.
    """
    torch.manual_seed(settings.seed)
    compute_device = torch_device(device)
    base = (start.shape.base if isinstance(start, Model) else start).locate(stand_ins)
    shape = start.shape if isinstance(start, Model) else _new_shape(start, base, settings)
    tokenizer = PairTokenizer(base.path / "tokenizer.json")
    pools = BatchPools(epochs, tokenizer, settings.batch_size, shape.max_tokens, settings.seed)
    network: Network
    if isinstance(start, Model) and settings.refined_layers:
        compute_device = torch_device("cpu")
        network = Refinement(start, base, settings.rank, settings.refined_layers)
    else:
        dtype, known = fastest_type(compute_device), start if isinstance(start, Model) else shape
        network = Network(known, base, dtype, settings.dropout).to(compute_device)
        if not isinstance(start, Model):
            _standardise(network, tensor_batches(pools, compute_device))

    loss = Loss(centres(epochs[0], pools), settings.word_weight).to(compute_device)
    weights = network.saved_weights()
    origin = start.digest if isinstance(start, Model) else shape
    loop = TrainingLoop(
        optimizer=_optimizer(weights, loss, settings),
        clipped=weights.values(),
        state=nn.ModuleList([nn.ParameterList(weights.values()), loss]),
        steps=pools.steps,
        max_warm_up=200,
        checkpoint=checkpoint,
        checkpoint_seconds=checkpoint_seconds,
        fingerprint=fingerprint(epochs, origin, settings),
    )

    def backward(batch: Mapping[str, Tensor], step: int) -> None:
        torch.manual_seed(settings.seed * 1_000_003 + step)  # A resumed run drops the same units.
        loss(*network(batch["ids"], batch["sides"]), batch).backward()

    network.train()
    workers = 2 if compute_device.type == "cuda" else 0
    loop.run(lambda done: tensor_batches(pools, compute_device, done, workers), backward, progress)
    if isinstance(network, Refinement):
        return network.compressed(islice(tensor_batches(pools, compute_device), BATCHES_IN_POOL))
    return network.export()


class Loss(nn.Module):
    """One loss over all that an `Example` can say. Ranks teach order, and scores the scale.

    Each group of raters gets its own link from quality to rank. The links take up the differences
    between data sets, so the model need not learn one scale per language. They are not saved.
    """

    def __init__(self, centres: Tensor, word_weight: float) -> None:
        """`centres` holds the typical quality logit of each group."""
        super().__init__()
        self.word_weight = word_weight
        # The last link serves the rows of no group, whose rank term is masked.
        self.centre = nn.Parameter(torch.cat([centres, torch.zeros(1)]))
        self.log_slope = nn.Parameter(torch.full_like(self.centre, 0.5))

    def forward(self, quality: Tensor, tokens: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
        low, high, rank, weight, merit = batch["numbers"].unbind(1)
        group, worse, tags = batch["group"], batch["worse"], batch["tags"]

        # A quality inside the known range is its own target, and so has no gradient.
        nearest = quality.detach().sigmoid().clamp(low, high)
        rows = cross_entropy(quality, nearest, reduction="none")

        rank_logit = (quality - self.centre[group]) * self.log_slope[group].exp()
        rows = rows + cross_entropy(rank_logit, rank, reduction="none") * (group >= 0)

        known = tags >= 0
        words = cross_entropy(tokens, tags.clamp(min=0), reduction="none") * known
        words = words[..., 0].sum(1) + 0.3 * words[..., 1].sum(1)
        rows = rows + self.word_weight * words / known[..., 0].sum(1).clamp(min=10)

        # The better version of a row is the row after it.
        margins = 0.4 * softplus(2 * (MARGIN - quality[worse + 1] + quality[worse]))

        # A difference within one source cancels how hard that source is. Near ties count least.
        first, second = batch["compared"].unbind(1)
        lead = MERIT_SCALE * (quality[first] - quality[second])
        true_lead = merit[first] - merit[second]
        compared = cross_entropy(lead, true_lead.sigmoid(), reduction="none")
        compared = 0.6 * compared * (0.2 + true_lead.abs()).clamp(max=1)

        terms = rows * weight, margins * weight[worse], compared * weight[first]
        return torch.cat(terms).sum() / len(rows)


def _new_shape(start: Base, base: BaseFolder, settings: Settings) -> Shape:
    available = base.config["num_hidden_layers"]
    layers = settings.layers or available
    if layers > available:
        raise InputError(f"{start.name} has {available} layers, not {layers}.")
    positions = base.config["max_position_embeddings"] - base.first_position
    max_tokens = min(Shape.max_tokens, positions // WIDTH_STEP * WIDTH_STEP)
    return Shape(Base(start.name, base.fingerprint), layers, settings.rank, max_tokens)


def tensor_batches(
    pools: BatchPools, device: torch.device, skip: int = 0, workers: int = 0
) -> Iterator[dict[str, Tensor]]:
    """Yield all but the first `skip` batches. `workers` processes tokenise the pools ahead."""
    first_pool, skip = divmod(skip, BATCHES_IN_POOL)
    loader: DataLoader[Any] = DataLoader(
        pools,  # type: ignore[arg-type]
        batch_size=None,
        sampler=range(first_pool, len(pools)),
        num_workers=workers,
        collate_fn=list,
    )
    for arrays in islice(chain.from_iterable(loader), skip, None):
        yield {k: torch.from_numpy(a).to(device, non_blocking=True) for k, a in arrays.items()}


@torch.no_grad()
def _standardise(network: Network, batches: Iterator[dict[str, Tensor]]) -> None:
    """Measure the mean and spread of each dimension of the bare encoder's states."""
    network.eval()
    states = torch.cat(
        [network.states(b["ids"], b["sides"])[b["sides"].sum(1) > 0] for b in islice(batches, 8)]
    )
    network.head["mean"].copy_(states.mean(0))
    network.head["spread"].copy_(states.std(0) + 0.05)


def centres(examples: Sequence[Example], pools: BatchPools) -> Tensor:
    """Return the logit of each group's mean score. An unknown score counts as 75."""
    scores = defaultdict(list)
    for example in examples:
        known = example.high - example.low < 100
        scores[example.group].append((example.low + example.high) / 200 if known else 0.75)
    return torch.tensor([fmean(scores[group] or [0.75]) for group in pools.groups]).logit(0.05)


def _optimizer(
    weights: dict[str, nn.Parameter], loss: Loss, settings: Settings
) -> torch.optim.AdamW:
    adapter = [weight for name, weight in weights.items() if name.startswith("encoder.")]
    rest = [weight for name, weight in weights.items() if not name.startswith("encoder.")]
    groups = [
        {"params": adapter, "lr": settings.learning_rate, "weight_decay": settings.weight_decay},
        {"params": rest, "lr": settings.learning_rate / 3},
        {"params": list(loss.parameters()), "lr": 5e-3},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)


def fingerprint(epochs: Sequence[Sequence[Example]], *rest: object) -> str:
    digest = hashlib.sha256(repr(rest).encode())
    for e in chain.from_iterable(epochs):
        digest.update(f"{e.source}\0{e.translation}\0{e.low} {e.high} {e.rank}\0".encode())
    return digest.hexdigest()
