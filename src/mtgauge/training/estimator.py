"""The training loop of the built-in kind of model."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import DataLoader

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Progress
from mtgauge.models.devices import fastest_type, torch_device
from mtgauge.models.gauge.inputs import PairTokenizer
from mtgauge.models.gauge.model import Base, BaseFolder, Model, Shape
from mtgauge.models.gauge.network import Network
from mtgauge.models.gauge.runtime import WIDTH_STEP
from mtgauge.training.checkpoints import Checkpoint
from mtgauge.training.examples import BATCHES_IN_POOL, Example, Pools
from mtgauge.training.loss import Loss
from mtgauge.training.refinement import Refinement


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`rank` and `layers` shape a new adapter; a model that is trained further keeps its own.

    With `refined_layers`, a trained model goes on as a `Refinement` of so many layers and `rank`.
    """

    rank: int = 16
    layers: int | None = None
    refined_layers: int | None = None
    batch_size: int = 16
    learning_rate: float = 5e-4
    dropout: float = 0.1
    weight_decay: float = 0.01
    word_weight: float = 1.0
    seed: int = 0


def fit(
    passes: Sequence[Sequence[Example]],
    start: Model | Base,
    settings: Settings,
    *,
    checkpoint: Path,
    checkpoint_seconds: float = 30,
    device: str = "cpu",
    stand_ins: Sequence[PathLike] = (),
    progress: Progress | None = None,
) -> Model:
    """Train on each pass in turn, from a trained model or a bare encoder.

    The state is saved to `checkpoint` as the run goes, and the same call resumes from it.
    """
    torch.manual_seed(settings.seed)
    where = torch_device(device)
    base = (start.shape.base if isinstance(start, Model) else start).locate(stand_ins)
    shape = start.shape if isinstance(start, Model) else _new_shape(start, base, settings)
    tokenizer = PairTokenizer(base.path / "tokenizer.json")
    pools = Pools(passes, tokenizer, settings.batch_size, shape.max_tokens, settings.seed)
    network: Network
    if isinstance(start, Model) and settings.refined_layers:
        where = torch_device("cpu")
        network = Refinement(start, base, settings.rank, settings.refined_layers)
    else:
        network = Network(shape, base, fastest_type(where), settings.dropout).to(where)
        if isinstance(start, Model):
            network.load(start)
        else:
            _standardise(network, _batches(pools, 0, where, workers=0))

    loss = Loss(_centres(passes[0], pools), settings.word_weight).to(where)
    weights = network.saved_weights()
    optimizer = _optimizer(weights, loss, settings)
    rates = [group["lr"] for group in optimizer.param_groups]
    state = torch.nn.ModuleList([torch.nn.ParameterList(weights.values()), loss])
    run = _identity(passes, start.digest if isinstance(start, Model) else shape, settings)
    saved = Checkpoint(checkpoint, run, state, optimizer, checkpoint_seconds)
    done = saved.resume()

    network.train()
    warm_up = min(200, pools.steps // 10 + 1)
    batches = _batches(pools, done, where, workers=2 if where.type == "cuda" else 0)
    for step, batch in enumerate(batches, done + 1):
        share = min(step / warm_up, (pools.steps - step + 1) / max(1, pools.steps - warm_up), 1)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * share
        torch.manual_seed(settings.seed * 1_000_003 + step)  # A resumed run drops the same units.
        loss(*network(batch["ids"], batch["sides"]), batch).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        saved.save_if_due(step)
        if progress:
            progress(step, pools.steps)
    if isinstance(network, Refinement):
        return network.compressed(islice(_batches(pools, 0, where, workers=0), BATCHES_IN_POOL))
    return network.export()


def _new_shape(start: Base, base: BaseFolder, settings: Settings) -> Shape:
    available = base.config["num_hidden_layers"]
    layers = settings.layers or available
    if layers > available:
        raise InputError(f"{start.name} has {available} layers, not {layers}.")
    positions = base.config["max_position_embeddings"] - base.first_position
    max_tokens = min(Shape.max_tokens, positions // WIDTH_STEP * WIDTH_STEP)
    return Shape(Base(start.name, base.fingerprint), layers, settings.rank, max_tokens)


def _batches(
    pools: Pools, skip: int, device: torch.device, workers: int
) -> Iterator[dict[str, Tensor]]:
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


def _centres(examples: Sequence[Example], pools: Pools) -> Tensor:
    scores = defaultdict(list)
    for example in examples:
        known = example.high - example.low < 100
        scores[example.group].append((example.low + example.high) / 200 if known else 0.75)
    return torch.tensor([fmean(scores[group] or [0.75]) for group in pools.groups]).logit(0.05)


def _optimizer(
    weights: dict[str, torch.nn.Parameter], loss: Loss, settings: Settings
) -> torch.optim.AdamW:
    adapter = [weight for name, weight in weights.items() if name.startswith("encoder.")]
    rest = [weight for name, weight in weights.items() if not name.startswith("encoder.")]
    groups = [
        {"params": adapter, "lr": settings.learning_rate, "weight_decay": settings.weight_decay},
        {"params": rest, "lr": settings.learning_rate / 3},
        {"params": list(loss.parameters()), "lr": 5e-3},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)


def _identity(passes: Sequence[Sequence[Example]], *rest: object) -> str:
    """Tells this run's checkpoint from that of a run on other data or settings."""
    digest = hashlib.sha256(repr(rest).encode())
    for e in chain.from_iterable(passes):
        digest.update(f"{e.source}\0{e.translation}\0{e.low} {e.high} {e.rank}\0".encode())
    return digest.hexdigest()
