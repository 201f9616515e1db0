"""The built-in kind of model as a scorer: 0-100, with no reference."""

import math
import os
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from mtgauge.core.languages import Pair, language_of
from mtgauge.core.segments import Metric, Score, Segment
from mtgauge.models.gauge.conversion import INT8, runtime_folder
from mtgauge.models.gauge.estimate import estimate
from mtgauge.models.gauge.model import Model, find_model, load_model
from mtgauge.models.gauge.runtime import Int8Runtime, Runtime, TorchRuntime
from mtgauge.models.options import ModelOptions
from mtgauge.scoring.cached import Cached
from mtgauge.scoring.penalties import Penalised
from mtgauge.scoring.protocol import Scorer, ScorerSpec, Wrapper

INPUT_VERSION = 2
"""This is part of the signature: raise it with any change to tokens, windows or spans."""


def make(spec: ScorerSpec) -> Scorer:
    model = load_model(find_model(spec.name) or Path(spec.name))
    cached = Cached(Gauge(spec.label, model, spec.options), spec.store)
    return KnownLanguages(Penalised(cached, spec.skipped), model.shape.languages)


class Gauge(Scorer):
    """This scorer runs a trained model, in int8 on a CPU unless the options ask otherwise."""

    def __init__(self, name: str, model: Model, options: ModelOptions) -> None:
        self.metric = Metric(name, frozenset({"source", "translation"}))
        self._model, self._options = model, options
        precision = INT8 if options.is_int8 else "float32"
        self.signature: str = f"gauge|model:{model.digest}|input:{INPUT_VERSION}|{precision}"
        # A second batch feeds the cores while the first one ends.
        self.concurrency = 2 if options.is_int8 else 1
        self._runtimes: dict[int, Runtime] = {}
        self._loading: dict[int, threading.Lock] = {}

    @property
    def _runtime(self) -> Runtime:
        """Each process loads its own, since a fork copies none of a runtime's threads."""
        process = os.getpid()
        with self._loading.setdefault(process, threading.Lock()):
            if process not in self._runtimes:
                self._runtimes[process] = self._load()
        return self._runtimes[process]

    def _load(self) -> Runtime:
        options = self._options
        if options.is_int8:
            return Int8Runtime(self._model, options.threads, options.batch_size, options.base)
        return TorchRuntime(self._model, options.device, options.batch_size, options.base)

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        shape = self._model.shape
        sources, translations = [s.source for s in segments], [s.translation for s in segments]
        return [
            Score(
                round(100 / (1 + math.exp(-e.logit(shape.strictness))), 4),
                spans=e.spans(shape.span_threshold),
            )
            for e in estimate(self._runtime, shape, sources, translations)
        ]

    def footprint(self) -> tuple[int, int]:
        """Return the int8 model's bytes on disk and its number of parameters, as WMT asks."""
        folder = runtime_folder(self._model, self._options.base)
        size = sum(path.stat().st_size for path in folder.iterdir())
        return size, int((folder / "parameters.txt").read_text())


class KnownLanguages(Wrapper):
    """This wrapper gives no score for a language that the model lacks, as it would be noise."""

    def __init__(self, inner: Scorer, languages: Sequence[str]) -> None:
        super().__init__(inner)
        self._languages = tuple(languages)

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        refusals = [_refusal(segment.pair, self._languages) for segment in segments]
        asked = [s for s, refusal in zip(segments, refusals, strict=True) if not refusal]
        answers = iter(self.inner.score(asked) if asked else ())
        return [refusal or next(answers) for refusal in refusals]


@lru_cache(maxsize=1024)
def _refusal(pair: Pair | None, languages: tuple[str, ...]) -> Score | None:
    for tag in pair if pair and languages else ():
        if language_of(tag) not in map(language_of, languages):
            return Score(
                None,
                f"The model does not know the language {tag}. "
                "Use another metric, or teach it with mtgauge train.",
            )
    return None
