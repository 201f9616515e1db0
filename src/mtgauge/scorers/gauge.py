"""The built-in kind of model as a scorer: 0-100, with no reference."""

import math
from collections.abc import Sequence
from functools import cached_property

from mtgauge.encoder.build import runtime_folder
from mtgauge.encoder.estimate import estimate
from mtgauge.encoder.model import Model
from mtgauge.encoder.runtime import Int8Runtime, Runtime, TorchRuntime
from mtgauge.scorers.model_options import ModelOptions
from mtgauge.segments import Metric, Score, Segment

INPUT_VERSION = 2
"""Part of the signature: raise it with any change to tokens, windows or spans."""


class Gauge:
    def __init__(self, name: str, model: Model, options: ModelOptions) -> None:
        self.metric = Metric(name, frozenset({"source", "translation"}))
        self._model, self._options = model, options
        self._int8 = options.device == "cpu" and options.precision != "float32"
        precision = "int8" if self._int8 else "float32"
        self.signature = f"gauge|model:{model.digest}|input:{INPUT_VERSION}|{precision}"

    @cached_property
    def _runtime(self) -> Runtime:
        options = self._options
        if self._int8:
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
        """The int8 model's bytes on disk and its number of parameters, as WMT asks."""
        folder = runtime_folder(self._model, self._options.base)
        size = sum(path.stat().st_size for path in folder.iterdir())
        return size, int((folder / "parameters.txt").read_text())
