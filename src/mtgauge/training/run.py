"""`mtgauge.train`: adapt a model to the user's own human scores."""

import logging
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mtgauge.core.errors import InputError, needs_extra
from mtgauge.core.files import Output, PathLike
from mtgauge.core.languages import language_of
from mtgauge.core.options import check_keywords, take
from mtgauge.core.segments import Progress, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import Texts, as_inputs
from mtgauge.formats.ratings import Numbers, numbers
from mtgauge.models.gauge.model import BUILT_IN, Base, Model, find_model, load_model
from mtgauge.models.gauge.rendering import renderings
from mtgauge.scoring.gauge import Gauge
from mtgauge.scoring.guarded import Guarded
from mtgauge.scoring.judge.examples import is_on_scale
from mtgauge.scoring.options import JudgePromptOptions, ModelOptions
from mtgauge.scoring.protocol import Scorer
from mtgauge.stats.correlation import KINDS, correlations
from mtgauge.training.damage import Good, Text, generate
from mtgauge.training.examples import Example, ranks
from mtgauge.training.options import TrainOptions

# A user's own labelled segments, as a held-out part and passes of examples.


DAMAGED_SHARE = 0.15
"""Generated examples for each labelled one, so that training does not undo the model's wariness."""

log = logging.getLogger(__name__)


class Labelled(NamedTuple):
    """`group` is the language pair or else the file: scores compare only within one."""

    segment: Segment
    human: float
    group: str


def split(
    rows: Sequence[Labelled], share: float, seed: int
) -> tuple[list[Labelled], list[Labelled]]:
    """Rows to train on and rows held out. No source stands in both."""
    sources = sorted({row.segment.source.strip() for row in rows})
    held = set(random.Random(seed).sample(sources, round(len(sources) * share)))
    kept = [row for row in rows if row.segment.source.strip() not in held]
    return kept, [row for row in rows if row.segment.source.strip() in held]


def passes(
    rows: Sequence[Labelled], epochs: int, has_scale: bool, seed: int
) -> list[list[Example]]:
    """Scores from 0 to 100 teach order and scale. Any others teach only the order, and the scale
    stays the starting model's, or is that of percentiles where there is none (`has_scale`)."""
    values = [row.human for row in rows]
    on_scale = is_on_scale(values)
    if not on_scale:
        log.info("The human scores are not from 0 to 100, so only their order is learned.")
    groups = defaultdict(list)
    for row in rows:
        groups[row.group].append(row)
    examples, goods = [], []
    for name, group in groups.items():
        places = ranks([row.human for row in group]).tolist()
        for (segment, human, _), place in zip(group, places, strict=True):
            low = high = human if on_scale else 100 * place
            if has_scale and not on_scale:
                low, high = 0, 100
            # The model learns from the text as it will score it. An ICU message's last branch
            # stands for them all.
            texts = [side.text for side in renderings(segment.source, segment.translation)[-1]]
            examples.append(Example(texts[0], texts[1], low, high, name, place))
            if place > 0.6 and (human >= 70 or not on_scale):
                languages = map(language_of, segment.pair or (f"{name} source", name))
                goods.append(Good(*map(Text, texts, languages)))
    damaged = generate(goods, seed) if len(goods) >= 10 else iter(())
    count = int(len(examples) * DAMAGED_SHARE)
    return [[*examples, *islice(damaged, count)] for _ in range(epochs)]


# What a training run gained, on the rows that it held out.


@dataclass(frozen=True)
class Trained:
    """`before` and `after` are correlations on the held-out rows, averaged over language pairs.

    They are None with too few such rows, and `before` also where training starts from nothing.
    """

    folder: Path
    trained_on: int
    held_out: int
    before: dict[str, float] | None = None
    after: dict[str, float] | None = None
    llm: str | None = None
    """The SPEC of a judge that was tuned."""


def agreement(scorer: Scorer, rows: Sequence[Labelled]) -> dict[str, float] | None:
    if not rows:
        return None
    scores = scorer.score([row.segment for row in rows])
    groups = defaultdict(list)
    for row, score in zip(rows, scores, strict=True):
        if score.value is not None:
            groups[row.group].append((row.human, score.value))
    tables = (np.array(group).T for group in groups.values() if len(group) >= 3)
    found = [correlations(table[0], table[1:])[0] for table in tables]
    found = [values for values in found if not np.isnan(values).any()]
    return dict(zip(KINDS, np.mean(found, axis=0).tolist(), strict=True)) if found else None


LEAST_ROWS = 20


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

    With `llm=SPEC`, fine-tune that model as the judge instead. `options` are those of
    `TrainOptions`, `JudgePromptOptions` and `ModelOptions`. A killed run resumes when called again.
    """
    check_keywords(train, options, TrainOptions, JudgePromptOptions, ModelOptions)
    how, asking = take(TrainOptions, options), take(JudgePromptOptions, options)
    running = ModelOptions(**options)
    if asking.llm and start != "gauge":
        raise InputError("Give either --from, for an encoder, or --llm, for a judge.")
    if not asking.llm and (asking.prompt or how.export_only):
        raise InputError("--prompt and --export-only are for a judge. Name its model with --llm.")
    inputs = as_inputs(sources, translations, pair=pair)
    rows = labelled_rows(inputs, human, how.lower_is_better)
    kept, held = split(rows, how.holdout, how.seed)
    if len(kept) < LEAST_ROWS or len({row.human for row in kept}) < 2:
        raise InputError(
            f"Training needs at least {LEAST_ROWS} segments with human scores that differ, and "
            f"has {len(kept)} after holding out {len(held)}. Bring a few hundred."
        )
    folder = Path(output)
    if BUILT_IN.resolve() in folder.resolve().parents or folder.is_file():
        raise InputError(f"Cannot save the model as {output}. Name a folder of your own.")
    if asking.llm:
        from mtgauge.training.judge.run import train_judge

        for name in ("training.jsonl", "validation.jsonl"):
            if (folder / name).exists():  # Making an Output refuses an input.
                Output(folder / name, (file for one in inputs for file in one.files))
        return train_judge(kept, held, folder, asking, how, running, progress)
    with needs_extra("torch", "Training"):
        from mtgauge.training.estimator import Settings, fit

    origin = _origin(start)
    before = agreement(_scorer(origin, running), held) if isinstance(origin, Model) else None
    settings = Settings(
        rank=how.rank,
        layers=how.layers,
        batch_size=running.batch_size or 16,
        learning_rate=how.learning_rate or (1.5e-4 if isinstance(origin, Model) else 5e-4),
        seed=how.seed,
    )
    checkpoint = folder / "checkpoint.pt"
    model = fit(
        passes(kept, how.epochs, isinstance(origin, Model), how.seed),
        origin,
        settings,
        checkpoint=checkpoint,
        device=running.device,
        stand_ins=running.base,
        progress=progress,
    )
    if known := model.shape.languages:
        taught = {language_of(tag) for row in kept for tag in row.segment.pair or ()}
        shape = replace(model.shape, languages=tuple(sorted({*known, *taught})))
        model = replace(model, shape=shape)
    model.save(folder)
    checkpoint.unlink(missing_ok=True)
    return Trained(folder, len(kept), len(held), before, agreement(_scorer(model, running), held))


def labelled_rows(inputs: Sequence[Input], human: Numbers, lower_is_better: bool) -> list[Labelled]:
    """The segments that have a human score, turned so that higher is better."""
    if any(not one.roles >= {"source", "translation"} for one in inputs):
        raise InputError("Training needs a source and a translation for each segment.")
    return [
        Labelled(segment, -value if lower_is_better else value, str(segment.pair or one.name))
        for one in inputs
        for segment, value in zip(one, numbers(one, human).tolist(), strict=True)
        if not math.isnan(value) and not segment.skipped
    ]


def _origin(start: PathLike) -> Model | Base:
    if folder := find_model(str(start)):
        return load_model(folder)
    return Base(str(Path(start).resolve()) if Path(start).is_dir() else str(start))


def _scorer(model: Model, options: ModelOptions) -> Guarded:
    return Guarded(Gauge("model", model, options))
