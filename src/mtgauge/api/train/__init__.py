"""`mtgauge.train`: adapt a model to the user's own human scores."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mtgauge.api.arguments import Texts, as_inputs, check_keywords, take
from mtgauge.api.human import Numbers, numbers
from mtgauge.encoder.base import Base
from mtgauge.encoder.model import BUILT_IN, Model, find_model, load_model
from mtgauge.errors import InputError, needs_extra
from mtgauge.files import Output, PathLike
from mtgauge.formats.inputs import Input
from mtgauge.languages import language_of
from mtgauge.scorers.gauge import Gauge
from mtgauge.scorers.guarded import Guarded
from mtgauge.scorers.judge_options import JudgePromptOptions
from mtgauge.scorers.model_options import ModelOptions
from mtgauge.segments import Progress
from mtgauge.training import labelled
from mtgauge.training.labelled import Labelled
from mtgauge.training.options import TrainOptions
from mtgauge.training.outcome import Trained, agreement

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
    kept, held = labelled.split(rows, how.holdout, how.seed)
    if len(kept) < LEAST_ROWS or len({row.human for row in kept}) < 2:
        raise InputError(
            f"Training needs at least {LEAST_ROWS} segments with human scores that differ, and "
            f"has {len(kept)} after holding out {len(held)}. Bring a few hundred."
        )
    folder = Path(output)
    if BUILT_IN.resolve() in folder.resolve().parents or folder.is_file():
        raise InputError(f"Cannot save the model as {output}. Name a folder of your own.")
    if asking.llm:
        from mtgauge.api.train.judge import train_judge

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
        labelled.passes(kept, how.epochs, isinstance(origin, Model), how.seed),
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
