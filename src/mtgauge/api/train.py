"""`mtgauge.train`: adapt a model to the user's own human scores."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.api.arguments import Texts, as_inputs
from mtgauge.api.human import Numbers, numbers
from mtgauge.encoder.base import Base
from mtgauge.encoder.model import BUILT_IN, Model, find_model, load_model
from mtgauge.errors import InputError, needs_extra
from mtgauge.files import PathLike
from mtgauge.formats.inputs import Input
from mtgauge.scorers.gauge import Gauge
from mtgauge.scorers.guarded import Guarded
from mtgauge.scorers.model_options import ModelOptions
from mtgauge.segments import Progress
from mtgauge.stats.correlation import KINDS, correlations
from mtgauge.training import labelled
from mtgauge.training.labelled import Labelled
from mtgauge.training.options import TrainOptions

LEAST_ROWS = 20


@dataclass(frozen=True)
class Trained:
    """`before` and `after` are correlations on the held-out rows, averaged over language pairs.

    They are None with too few such rows, and `before` also where training starts from nothing.
    """

    folder: Path
    trained_on: int
    held_out: int
    before: dict[str, float] | None
    after: dict[str, float] | None


def train(
    sources: Texts | Input | Sequence[Input],
    translations: Texts | None = None,
    *,
    human: Numbers,
    output: PathLike,
    start: PathLike = "gauge",
    pair: str | Iterable[str] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Trained:
    """Train from `start` (a model, or an encoder's Hub id or folder) and save to `output`.

    `options` are those of `TrainOptions` and `ModelOptions`. A killed run resumes when it is
    called again.
    """
    how = TrainOptions(
        **{f.name: options.pop(f.name) for f in fields(TrainOptions) if f.name in options}
    )
    running = ModelOptions(**options)
    rows = labelled_rows(as_inputs(sources, translations, pair=pair), human, how.lower_is_better)
    kept, held = labelled.split(rows, how.holdout, how.seed)
    if len(kept) < LEAST_ROWS or len({row.human for row in kept}) < 2:
        raise InputError(
            f"Training needs at least {LEAST_ROWS} segments with human scores that differ, and "
            f"has {len(kept)} after holding out {len(held)}. A few hundred give a clear gain."
        )
    with needs_extra("torch", "Training"):
        from mtgauge.training.estimator import Settings, fit

    origin = _origin(start)
    folder = Path(output)
    if BUILT_IN.resolve() in folder.resolve().parents or folder.is_file():
        raise InputError(f"Cannot save the model as {output}. Name a folder of your own.")
    before = _agreement(origin, held, running) if isinstance(origin, Model) else None
    settings = Settings(
        rank=how.rank,
        layers=how.layers,
        batch_size=running.batch_size or 16,
        learning_rate=how.learning_rate or (1.5e-4 if isinstance(origin, Model) else 5e-4),
        seed=how.seed,
    )
    checkpoint = folder / "checkpoint.pt"
    model = fit(
        labelled.passes(kept, how.epochs, isinstance(origin, Model), how.seed),
        origin,
        settings,
        checkpoint=checkpoint,
        device=running.device,
        stand_ins=running.base,
        progress=progress,
    )
    model.save(folder)
    checkpoint.unlink(missing_ok=True)
    return Trained(folder, len(kept), len(held), before, _agreement(model, held, running))


def labelled_rows(inputs: Sequence[Input], human: Numbers, lower_is_better: bool) -> list[Labelled]:
    """The segments that have a human score, turned so that higher is better."""
    if any(not one.roles >= {"source", "translation"} for one in inputs):
        raise InputError("Training needs a source and a translation for each segment.")
    return [
        Labelled(segment, -value if lower_is_better else value, str(segment.pair or one.name))
        for one in inputs
        for segment, value in zip(one, numbers(one, human).tolist(), strict=True)
        if not math.isnan(value)
    ]


def _origin(start: PathLike) -> Model | Base:
    if folder := find_model(str(start)):
        return load_model(folder)
    return Base(str(Path(start).resolve()) if Path(start).is_dir() else str(start))


def _agreement(
    model: Model, rows: Sequence[Labelled], options: ModelOptions
) -> dict[str, float] | None:
    if not rows:
        return None
    scores = Guarded(Gauge("model", model, options)).score([row.segment for row in rows])
    groups = defaultdict(list)
    for row, score in zip(rows, scores, strict=True):
        if score.value is not None:
            groups[row.group].append((row.human, score.value))
    tables = (np.array(group).T for group in groups.values() if len(group) >= 3)
    found = [correlations(table[0], table[1:])[0] for table in tables]
    found = [values for values in found if not np.isnan(values).any()]
    return dict(zip(KINDS, np.mean(found, axis=0).tolist(), strict=True)) if found else None
