"""Trains every weight of a pruned model's layers to do as the model that it was cut from.

The student learns the teacher's last state at each token, beside its scores and the labels. A state
holds hundreds of numbers where a label holds one, and most of what the student gains comes from
them.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import mse_loss, smooth_l1_loss

from mtgauge.core.segments import Progress, chunked
from mtgauge.models.gauge.head import apply_heads
from mtgauge.models.gauge.model import ADAPTED, Model
from mtgauge.models.gauge.runtime import Int8Runtime
from mtgauge.training.estimator import Loss, centres, fingerprint, tensor_batches
from mtgauge.training.examples import BatchPools, Example
from mtgauge.training.loop import TrainingLoop
from mtgauge.training.refinement import Int8Learner, Unpadded
from recipes.gauge.muon import Muon
from recipes.gauge.pruning import Regression, in_int8

CPU = torch.device("cpu")
CHECKPOINT_SECONDS = 120
STATE_WEIGHT = 20.0
WORD_WEIGHTS = (2.0, 0.3)
"""Those of "wrong" and of "if so, badly"."""
STEPS_IN_SPREAD = 16
"""The teacher's states are kept in int8, to this share of their standard deviation."""

Pair = tuple[tuple[int, ...], tuple[int, ...]]


@dataclass(frozen=True)
class Settings:
    batch_size: int
    batches_in_step: int
    """A step of Muon costs as much as 1,500 tokens, so it waits for several batches."""
    learning_rate: float
    weight_decay: float


class Teacher:
    """The teacher reads each pair once, however often its student does."""

    def __init__(self, model: Model) -> None:
        self._runtime = Int8Runtime(model, torch.get_num_threads())
        self.tokenizer = self._runtime.tokenizer
        self._known: dict[Pair, np.ndarray] = {}
        weights = {n[5:]: w for n, w in model.weights.items() if n.startswith("head.")}
        self._mean, self._spread = weights["mean"], weights["spread"]
        self.heads = {name: torch.tensor(weight).float() for name, weight in weights.items()}
        """They read standardised states."""
        self.heads["mean"].zero_()
        self.heads["spread"].fill_(1)

    def states(self, batch: Mapping[str, Tensor]) -> Tensor:
        """The standardised last states of the batch: [batch, tokens, width]."""
        sizes = batch["sides"].sum(2).int().tolist()
        pairs = [
            (tuple(ids[1 : first - 1]), tuple(ids[first : first + second - 1]))
            for ids, (first, second) in zip(batch["ids"].tolist(), sizes, strict=True)
        ]
        if new := [pair for pair in pairs if pair not in self._known]:
            with ThreadPoolExecutor() as threads:
                list(threads.map(self._read, chunked(new, 8)))
        grid = np.zeros((*batch["ids"].shape, len(self._mean)), np.int8)
        for row, pair in zip(grid, pairs, strict=True):
            row[: len(self._known[pair])] = self._known[pair]
        return torch.from_numpy(grid) / STEPS_IN_SPREAD

    def _read(self, pairs: Sequence[Pair]) -> None:
        states, sides = self._runtime.states(pairs)
        steps = np.rint((states - self._mean) / self._spread * STEPS_IN_SPREAD).clip(-127, 127)
        for pair, rows, size in zip(pairs, steps, sides.sum((1, 2)), strict=True):
            self._known[pair] = rows[: int(size)].astype(np.int8)


class Student(Unpadded):
    """The network of a pruned model, without its adapter, whose layers all learn."""

    def __init__(self, model: Model) -> None:
        super().__init__(model, model.shape.base.locate(), torch.float32)
        for layer in self.base.encoder.layer:
            for name in ADAPTED:
                layer.set_submodule(name, Int8Learner(layer.get_submodule(name).frozen))
        self.sides.requires_grad_(False)
        self.layers = dict(self.base.encoder.requires_grad_().named_parameters("encoder"))
        # The teacher's states are a linear map away. It serves training alone, and is not saved.
        self.bridge = Int8Learner(nn.Linear(len(self.head["mean"]), len(self.head["mean"])))
        self.round_weights()

    def standardised(self, states: Tensor) -> Tensor:
        return (states - self.head["mean"]) / self.head["spread"]

    def round_weights(self) -> None:
        for module in [*self.modules()]:
            if isinstance(module, Int8Learner):
                module.round_weights()

    @torch.no_grad()
    def fit_bridge(self, teacher: Teacher, batches: Sequence[Mapping[str, Tensor]]) -> None:
        own = torch.cat([self.states(b["ids"], b["sides"])[_visible(b)] for b in batches])
        wanted = torch.cat([teacher.states(b)[_visible(b)] for b in batches])
        affine = Regression(self.standardised(own), wanted).solved(slice(None))
        self.bridge.load_state_dict({"weight": affine[:, :-1], "bias": affine[:, -1]})

    def saved_weights(self) -> dict[str, nn.Parameter]:
        return {n: w for n, w in super().saved_weights().items() if n.startswith(("head", "sides"))}

    def export(self) -> Model:
        layers = in_int8({name: weight.detach() for name, weight in self.layers.items()})
        return Model(self.shape, {**super().export().weights, **layers})


def imitating(
    epochs: Sequence[Sequence[Example]],
    start: Model,
    original: Model,
    settings: Settings,
    checkpoint: Path,
    progress: Progress | None = None,
) -> Model:
    """`start`, which `pruning.py` cut from `original`, trained on each epoch in turn."""
    student, teacher = Student(start), Teacher(original)
    pools = BatchPools(epochs, teacher.tokenizer, settings.batch_size, start.shape.max_tokens, 0)
    student.fit_bridge(teacher, list(islice(tensor_batches(pools, CPU), 16)))
    labels = Loss(centres(epochs[0], pools), word_weight=0.5)
    weights = nn.ParameterList([*student.layers.values(), *student.bridge.parameters()])
    weights.extend(weight for weight in student.head.values() if weight.requires_grad)
    learning = nn.ParameterList([*weights, *labels.parameters()])
    # A batch for each core is faster than all the cores on one batch.
    cores = ThreadPoolExecutor(torch.get_num_threads(), "", torch.set_num_threads, [1])

    def loss(batch: Mapping[str, Tensor]) -> Tensor:
        sides, shown = batch["sides"], _visible(batch)
        states, wanted = student.states(batch["ids"], sides), teacher.states(batch)
        quality, tokens = apply_heads(torch, dict(student.head), states, sides)
        its_quality, its_tokens = apply_heads(torch, teacher.heads, wanted, sides)
        words = cross_entropy(tokens[shown], its_tokens[shown].sigmoid(), reduction="none")
        bridged = student.bridge(student.standardised(states[shown]))
        return (
            labels(quality, tokens, batch)
            + smooth_l1_loss(quality, its_quality)
            + words.mean(0) @ torch.tensor(WORD_WEIGHTS)
            + STATE_WEIGHT * mse_loss(bridged, wanted[shown])
        )

    def gradients(batch: Mapping[str, Tensor]) -> tuple[Tensor, ...]:
        return torch.autograd.grad(loss(batch), [*learning], materialize_grads=True)

    def backward(batches: Sequence[Mapping[str, Tensor]], _: int) -> None:
        student.round_weights()
        longest_first = sorted(batches, key=lambda batch: -batch["ids"].numel())
        for weight, *each in zip(learning, *cores.map(gradients, longest_first), strict=True):
            weight.grad = reduce(Tensor.add_, each[1:], each[0].clone()).div_(len(each))

    matrices = [weight for weight in student.layers.values() if weight.ndim == 2]
    rest = [weight for weight in weights if not any(weight is matrix for matrix in matrices)]
    groups = [{"params": rest}, {"params": list(labels.parameters()), "lr": 0.01}]
    together = settings.batches_in_step
    TrainingLoop(
        optimizer=Muon(matrices, groups, settings.learning_rate, settings.weight_decay, cores),
        clipped=weights,
        state=learning,
        steps=-(-pools.steps // together),
        max_warm_up=20,
        checkpoint=checkpoint,
        checkpoint_seconds=CHECKPOINT_SECONDS,
        fingerprint=fingerprint(epochs, start.digest, original.digest, settings),
    ).run(
        lambda done: chunked(tensor_batches(pools, CPU, done * together), together),
        backward,
        progress,
    )
    return student.export()


def _visible(batch: Mapping[str, Tensor]) -> Tensor:
    """Which of the batch's tokens are no padding."""
    return batch["sides"].sum(1) > 0
