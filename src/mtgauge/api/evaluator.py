"""`mtgauge.Evaluator`: metrics and checks, loaded once and used on any number of inputs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtgauge.api.arguments import check_keywords, take
from mtgauge.checks.options import CheckOptions
from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.scorers.options import MetricOptions
from mtgauge.scorers.protocol import Scorer
from mtgauge.scorers.registry import make_scorer, watch_input
from mtgauge.segments import Flag, Metric, Progress, Result, Role, Score, Segment
from mtgauge.store import Store

if TYPE_CHECKING:
    from mtgauge.checks.rules import Checks

FLAGS: dict[Role, str] = {
    "source": "-s",
    "translation": "-t",
    "reference": "-r",
    "document": "--docs",
}


class Evaluator:
    """`options` are those of `MetricOptions` and `CheckOptions`, such as `device="cuda"` or
    `glossary="terms.csv"`. A metric is a name, a model's folder or a ready `Scorer`."""

    def __init__(self, metrics: str | Iterable[str | Scorer] = "gauge", **options: Any) -> None:
        check_keywords(Evaluator, options, MetricOptions, CheckOptions)
        self._check_options = take(CheckOptions, options)
        self.options = MetricOptions(**options)
        store = Store() if self.options.cache else None
        given = [metrics] if isinstance(metrics, str | PathLike) else dict.fromkeys(metrics)
        self.scorers = [
            make_scorer(str(one), self.options, store) if isinstance(one, str | PathLike) else one
            for one in given
        ]
        watch_input(self.scorers)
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

    @cached_property
    def _checks(self) -> "Checks":
        from mtgauge.checks.rules import Checks

        return Checks(self._check_options)

    @property
    def checks_signature(self) -> str:
        """Fixes all that the flags depend on, besides their segment."""
        return self._checks.signature

    @property
    def needs(self) -> frozenset[Role]:
        return frozenset[Role]().union(*(metric.needs for metric in self.metrics))

    def with_files(self, segments: Input, *others: object) -> Input:
        """The same input, which keeps an output from replacing this evaluator's files too, and
        those of the `others` that are paths."""
        named = (self._check_options.glossary, self.options.prompt, self.options.judge_examples)
        own = [Path(one).absolute() for one in (*named, *others) if isinstance(one, str | PathLike)]
        return replace(segments, files=(*segments.files, *own), beside=(*segments.beside, *own))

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
        for scorer in self.scorers:
            if check_input := getattr(scorer, "check_input", None):
                check_input(segments)
        return self._results(segments, self._checks.for_input(segments), progress)

    def _results(
        self,
        segments: Input,
        flags: Callable[[Segment], tuple[Flag, ...]],
        progress: Progress | None,
    ) -> Iterator[Result]:
        done = 0
        size = min(metric.chunk_size for metric in self.metrics)
        for chunk in whole_chunks(segments, size, "document" in self.needs):
            asked = [segment for segment in chunk if not segment.skipped]
            scores = {s.metric.name: iter(s.score(asked) if asked else ()) for s in self.scorers}
            for segment in chunk:
                if segment.skipped:
                    unscored = Score(None, f"The segment is {segment.skipped}.", skipped=True)
                    yield Result(segment, dict.fromkeys(scores, unscored))
                else:
                    own = {name: next(values) for name, values in scores.items()}
                    yield Result(segment, own, flags(segment))
            if progress:
                progress(done := done + len(chunk), len(segments))


def whole_chunks(segments: Input, size: int, documents: bool) -> Iterator[list[Segment]]:
    """Lists of `size` segments. With `documents`, a list goes on to the end of its last one."""
    chunk: list[Segment] = []
    for segment in segments:
        if len(chunk) >= size and not (
            documents and segment.document and segment.document == chunk[-1].document
        ):
            yield chunk
            chunk = []
        chunk.append(segment)
    if chunk:
        yield chunk
