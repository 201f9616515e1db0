"""`mtgauge.Evaluator`: metrics and checks, loaded once and used on any number of inputs."""

from collections.abc import Iterable, Iterator
from typing import Any

from mtgauge.api.arguments import as_names
from mtgauge.checks.rules import run_checks, standard_checks
from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.scorers.options import MetricOptions
from mtgauge.scorers.registry import make_scorer
from mtgauge.segments import Metric, Progress, Result, Role, Segment
from mtgauge.store import Store

FLAGS: dict[Role, str] = {
    "source": "-s",
    "translation": "-t",
    "reference": "-r",
    "document": "--docs",
}


class Evaluator:
    """`options` are those of `MetricOptions`, such as `device="cuda"` or `cache=False`."""

    def __init__(self, metrics: str | Iterable[str] = "gauge", **options: Any) -> None:
        self.options = MetricOptions(**options)
        store = Store() if self.options.cache else None
        self.scorers = [make_scorer(name, self.options, store) for name in as_names(metrics)]
        names = [metric.name for metric in self.metrics]
        if not names or len(set(names)) < len(names):
            raise InputError(
                f"Name at least one metric, and none twice. These were given: {names}."
            )

    @staticmethod
    def of(metrics: "str | Iterable[str] | Evaluator", **options: Any) -> "Evaluator":
        """A new one, unless `metrics` is one already."""
        if not isinstance(metrics, Evaluator):
            return Evaluator(metrics, **options)
        if options:
            raise InputError(f"Pass {', '.join(options)} to the Evaluator when you make it.")
        return metrics

    @property
    def metrics(self) -> list[Metric]:
        return [scorer.metric for scorer in self.scorers]

    @property
    def signatures(self) -> dict[str, str]:
        return {scorer.metric.name: scorer.signature for scorer in self.scorers}

    @property
    def needs(self) -> frozenset[Role]:
        return frozenset[Role]().union(*(metric.needs for metric in self.metrics))

    def check(self, segments: Input) -> None:
        """Refuse an input that lacks a side which a metric needs."""
        for metric in self.metrics:
            for role in sorted(metric.needs - segments.roles):
                raise InputError(
                    f"{metric.name} needs a {role} for each segment, and {segments.name} has none. "
                    f"Give it with {FLAGS[role]}, or in a table with --{role}-column."
                )

    def stream(self, segments: Input, progress: Progress | None = None) -> Iterator[Result]:
        """One result a segment, in order, with only a chunk in memory at a time."""
        self.check(segments)
        return self._results(segments, progress)

    def _results(self, segments: Input, progress: Progress | None) -> Iterator[Result]:
        checks, done = standard_checks(segments.roles), 0
        for chunk in self._chunks(segments):
            scores = {scorer.metric.name: scorer.score(chunk) for scorer in self.scorers}
            for index, segment in enumerate(chunk):
                own = {name: values[index] for name, values in scores.items()}
                yield Result(segment, own, run_checks(checks, segment))
            if progress:
                progress(done := done + len(chunk), len(segments))

    def _chunks(self, segments: Input) -> Iterator[list[Segment]]:
        """Where a metric reads documents, a chunk never ends inside one."""
        size = min(metric.chunk_size for metric in self.metrics)
        whole = "document" in self.needs
        chunk: list[Segment] = []
        for segment in segments:
            if len(chunk) >= size and not (whole and segment.document == chunk[-1].document):
                yield chunk
                chunk = []
            chunk.append(segment)
        if chunk:
            yield chunk
