"""Trains every weight of a pruned model's layers to do as the model that it was cut from.

The student learns the teacher's last state at each token, beside its scores and the labels. A state
holds hundreds of numbers where a label holds one, and most of what the student gains comes from
them. Its matrices are trained with Muon (Jordan et al. 2024).
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import linear, mse_loss, smooth_l1_loss

from mtgauge.core.segments import Progress, chunked
from mtgauge.models.gauge.head import apply_heads
from mtgauge.models.gauge.model import ADAPTED, Model
from mtgauge.models.gauge.runtime import Int8Runtime
from mtgauge.training.estimator import Loss, centres, fingerprint, tensor_batches
from mtgauge.training.examples import BatchPools, Example
from mtgauge.training.loop import TrainingLoop
from mtgauge.training.refinement import Unpadded
from recipes.gauge.pruning import FAST, Regression, in_int8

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
    """The network of a pruned model, without its adapter.

    Its layers compute in the fastest type. They learn through `exact`, a copy in float32.
    """

    def __init__(self, model: Model) -> None:
        base = model.shape.base.locate()
        super().__init__(model, base, FAST)
        for layer in self.base.encoder.layer:
            for name in ADAPTED:
                layer.set_submodule(name, layer.get_submodule(name).frozen)
        self.sides.requires_grad_(False)
        self._layers = dict(self.base.encoder.requires_grad_().named_parameters("encoder"))
        self.exact = nn.ParameterList(torch.tensor(model.tensor(base, n)) for n in self._layers)
        # The teacher's states are a linear map away. It serves training alone, and is not saved.
        self.bridge = nn.Linear(len(self.head["mean"]), len(self.head["mean"]))

    def standardised(self, states: Tensor) -> Tensor:
        return (states - self.head["mean"]) / self.head["spread"]

    def bridged(self, states: Tensor) -> Tensor:
        maps = self.standardised(states), self.bridge.weight, self.bridge.bias
        return linear(*(tensor.to(FAST) for tensor in maps)).float()

    @torch.no_grad()
    def fit_bridge(self, teacher: Teacher, batches: Sequence[Mapping[str, Tensor]]) -> None:
        own = torch.cat([self.states(b["ids"], b["sides"])[_visible(b)] for b in batches])
        wanted = torch.cat([teacher.states(b)[_visible(b)] for b in batches])
        affine = Regression(self.standardised(own), wanted).solved(slice(None))
        self.bridge.load_state_dict({"weight": affine[:, :-1], "bias": affine[:, -1]})

    @torch.no_grad()
    def take_weights(self) -> None:
        for weight, exact in zip(self._layers.values(), self.exact, strict=True):
            weight.copy_(exact)

    def give_gradients(self) -> None:
        for weight, exact in zip(self._layers.values(), self.exact, strict=True):
            exact.grad, weight.grad = weight.grad.float(), None

    def saved_weights(self) -> dict[str, nn.Parameter]:
        return {n: w for n, w in super().saved_weights().items() if n.startswith(("head", "sides"))}

    def export(self) -> Model:
        layers = in_int8({n: w.detach() for n, w in zip(self._layers, self.exact, strict=True)})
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
    weights = nn.ParameterList([*student.exact, *student.bridge.parameters()])
    weights.extend(weight for weight in student.head.values() if weight.requires_grad)

    def loss(batch: Mapping[str, Tensor]) -> Tensor:
        sides, shown = batch["sides"], _visible(batch)
        states, wanted = student.states(batch["ids"], sides), teacher.states(batch)
        quality, tokens = apply_heads(torch, dict(student.head), states, sides)
        its_quality, its_tokens = apply_heads(torch, teacher.heads, wanted, sides)
        words = cross_entropy(tokens[shown], its_tokens[shown].sigmoid(), reduction="none")
        return (
            labels(quality, tokens, batch)
            + smooth_l1_loss(quality, its_quality)
            + words.mean(0) @ torch.tensor(WORD_WEIGHTS)
            + STATE_WEIGHT * mse_loss(student.bridged(states[shown]), wanted[shown])
        )

    def backward(batches: Sequence[Mapping[str, Tensor]], _: int) -> None:
        student.take_weights()
        for batch in batches:
            (loss(batch) / len(batches)).backward()
        student.give_gradients()

    together = settings.batches_in_step
    TrainingLoop(
        optimizer=_Optimizers(student, weights, labels, settings),
        clipped=weights,
        state=nn.ModuleList([weights, labels]),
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


class _Optimizers:
    """Muon for the layers' matrices and AdamW for all else, as one optimizer."""

    def __init__(
        self, student: Student, weights: nn.ParameterList, labels: Loss, how: Settings
    ) -> None:
        matrices = [weight for weight in student.exact if weight.ndim == 2]
        rest = [weight for weight in weights if not any(weight is m for m in matrices)]
        groups = [{"params": rest}, {"params": list(labels.parameters()), "lr": 0.01}]
        muon = {"momentum": 0.9, "ns_steps": 4, "adjust_lr_fn": "match_rms_adamw"}
        self._both = (
            torch.optim.Muon(matrices, how.learning_rate, how.weight_decay, **muon),
            torch.optim.AdamW(groups, how.learning_rate / 2, (0.9, 0.98), weight_decay=0),
        )

    @property
    def param_groups(self) -> list[dict]:
        return [group for one in self._both for group in one.param_groups]

    def step(self) -> None:
        for one in self._both:
            one.step()

    def zero_grad(self) -> None:
        for one in self._both:
            one.zero_grad()

    def state_dict(self) -> list[dict]:
        return [one.state_dict() for one in self._both]

    def load_state_dict(self, states: list[dict]) -> None:
        for one, state in zip(self._both, states, strict=True):
            one.load_state_dict(state)


def _visible(batch: Mapping[str, Tensor]) -> Tensor:
    """Which of the batch's tokens are no padding."""
    return batch["sides"].sum(1) > 0
