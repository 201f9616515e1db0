"""The run of `train`, which holds segments out, trains on the rest, and measures the gain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mtgauge.core.errors import InputError, needs_extra, option
from mtgauge.core.files import Output, PathLike
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Progress
from mtgauge.core.tabular import Tabular
from mtgauge.formats.inputs import Input
from mtgauge.formats.ratings import Numbers
from mtgauge.models.gauge.model import BUILT_IN, Base, Model, find_model, load_model
from mtgauge.models.options import ModelOptions
from mtgauge.scoring.gauge import Gauge
from mtgauge.scoring.judge.prompts import save_prompts, scoring_prompts
from mtgauge.scoring.options import JudgePromptOptions, MetricOptions
from mtgauge.scoring.penalties import Penalised
from mtgauge.training import labels
from mtgauge.training.options import TrainOptions

MIN_ROWS = 20


@dataclass(frozen=True, repr=False)
class Trained(Tabular):
    """What a training run made, and what it gained.

    `before` and `after` are correlations on the held-out segments, averaged over language pairs.
    They are None with too few such segments, and for a judge on a service, where each would be
    paid for twice. `before` is also None where training starts from a bare encoder.
    """

    folder: Path
    trained_on: int
    held_out: int
    before: dict[str, float] | None = None
    after: dict[str, float] | None = None
    llm: str | None = None
    """The SPEC of a judge that was tuned."""

    def records(self) -> Iterator[dict[str, Any]]:
        before = self.before or {}
        for name, value in (self.after or {}).items():
            yield {"correlation": name, "before": before.get(name), "after": value}

    def headline(self) -> str:
        return f"{self.folder}, from {self.trained_on:,} segments with {self.held_out:,} held out"


class TrainingRun:
    """Trains the estimator `start`, or the LLM that `judge.llm` names, and saves it in `output`.

    Making a run checks the options and the labels. Nothing is loaded or written until `execute`.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        human: Numbers | None,
        output: PathLike,
        start: PathLike,
        options: TrainOptions,
        judge: JudgePromptOptions,
        models: ModelOptions,
    ) -> None:
        if judge.llm and start != "gauge":
            raise InputError(
                f"Give either {option('start')}, for an encoder, or {option('llm')}, for a judge."
            )
        if not judge.llm and (judge.prompt or options.export_only):
            raise InputError(
                f"{option('prompt')} and {option('export_only', True)} are for a judge. "
                f"Name its model with {option('llm')}."
            )
        self._start, self._options, self._judge, self._models = start, options, judge, models
        rows = labels.rated_segments(inputs, human, options.lower_is_better)
        self._rows, self._held_out = labels.split(rows, options.holdout, options.seed)
        if len(self._rows) < MIN_ROWS or len({row.human for row in self._rows}) < 2:
            raise InputError(
                f"Training needs at least {MIN_ROWS} segments with human scores that differ, and "
                f"has {len(self._rows)} after holding out {len(self._held_out)}. "
                "Bring a few hundred."
            )
        self._folder = folder = Path(output)
        if BUILT_IN.resolve() in folder.resolve().parents or folder.is_file():
            raise InputError(f"Cannot save the model as {output}. Name a folder of your own.")
        for export in (folder / "training.jsonl", folder / "validation.jsonl"):
            if judge.llm and export.exists():  # Making an Output refuses an input.
                Output(export, (file for one in inputs for file in one.files))

    def execute(self, progress: Progress | None = None) -> Trained:
        """Train to the end. After a kill, the same run resumes from what it left in the folder."""
        counts = Trained(self._folder, len(self._rows), len(self._held_out))
        if self._judge.llm:
            return self._tune_judge(self._judge.llm, counts, progress)
        return self._fit_estimator(counts, progress)

    def _fit_estimator(self, counts: Trained, progress: Progress | None) -> Trained:
        with needs_extra("torch", "Training"):
            from mtgauge.training.estimator import Settings, fit

        def agreement(model: Model) -> dict[str, float] | None:
            return labels.agreement(Penalised(Gauge("model", model, self._models)), self._held_out)

        options, start = self._options, _model_or_encoder(self._start)
        before = agreement(start) if isinstance(start, Model) else None
        settings = Settings(
            rank=options.rank,
            layers=options.layers,
            batch_size=self._models.batch_size or 16,
            learning_rate=options.learning_rate or (1.5e-4 if isinstance(start, Model) else 5e-4),
            seed=options.seed,
        )
        checkpoint = self._folder / "checkpoint.pt"
        model = fit(
            labels.estimator_epochs(
                self._rows, options.epochs, isinstance(start, Model), options.seed
            ),
            start,
            settings,
            checkpoint=checkpoint,
            device=self._models.device,
            stand_ins=self._models.base,
            progress=progress,
        )
        if known := model.shape.languages:
            taught = {language_of(tag) for row in self._rows for tag in row.segment.pair or ()}
            shape = replace(model.shape, languages=tuple(sorted({*known, *taught})))
            model = replace(model, shape=shape)
        model.save(self._folder)
        checkpoint.unlink(missing_ok=True)
        return replace(counts, before=before, after=agreement(model))

    def _tune_judge(self, spec: str, counts: Trained, progress: Progress | None) -> Trained:
        from mtgauge.models.llm.spec import parse_spec
        from mtgauge.models.llm.weights import Weights
        from mtgauge.scoring.registry import make_scorer
        from mtgauge.training.hosted import HostedJob

        kind, name = parse_spec(spec)
        rows, prompts = [*self._rows, *self._held_out], scoring_prompts(self._judge)
        has_reference = [any(row.segment.references) for row in rows]
        if "reference" in prompts.needs and not all(has_reference):
            raise InputError("The prompt holds {reference}, and some segments have none.")
        prompts = replace(prompts, use_reference=prompts.use_reference and any(has_reference))
        examples = labels.judge_examples(rows, prompts)
        training, validation = examples[: len(self._rows)], examples[len(self._rows) :]
        folder, options = self._folder, self._options
        if kind == "openai" or options.export_only:
            job = HostedJob(name, training, validation, folder, options, self._judge)
            return counts if options.export_only else replace(counts, llm=f"openai:{job.finish()}")

        with needs_extra("torch", "Training"):
            from mtgauge.training.lora import tune

        def agreement(llm: str) -> dict[str, float] | None:
            judge = replace(self._judge, llm=llm, use_reference=prompts.use_reference)
            scorer = make_scorer("judge", MetricOptions(**vars(judge), **vars(self._models)), None)
            return labels.agreement(scorer, self._held_out)

        if (folder / "config.json").exists():
            raise InputError(f"{folder} holds a whole model. Name another folder for the adapter.")
        folder.mkdir(parents=True, exist_ok=True)
        before, tuned = agreement(spec), f"hf:{folder}"
        tune(training, Weights(name), folder, options, self._models, progress)
        save_prompts(prompts, folder)
        return replace(counts, before=before, after=agreement(tuned), llm=tuned)


def _model_or_encoder(start: PathLike) -> Model | Base:
    if folder := find_model(str(start)):
        return load_model(folder)
    return Base(str(Path(start).resolve()) if Path(start).is_dir() else str(start))
