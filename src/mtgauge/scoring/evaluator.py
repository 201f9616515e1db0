"""`mtgauge.Evaluator`: metrics and checks, loaded once and used on any number of inputs."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

from mtgauge.checks.options import CheckOptions
from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.options import check_keywords, take
from mtgauge.core.segments import Flag, Metric, Progress, Result, Role, Score, Segment
from mtgauge.formats.inputs import Input
from mtgauge.scoring.custom import MetricLike, as_scorer
from mtgauge.scoring.lexical.pitfalls import Pitfalls
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import assuming, pair_of_text, unnamed
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.registry import make_scorer

if TYPE_CHECKING:
    from mtgauge.checks.run import Checks

FLAGS: dict[Role, str] = {
    "source": "-s",
    "translation": "-t",
    "reference": "-r",
    "document": "--docs",
}
Metrics = MetricLike | Iterable[MetricLike]

log = logging.getLogger(__name__)


class Evaluator:
    """A metric is a name, a model's folder, a `Scorer` or a function. `options` are those of
    `MetricOptions` and `CheckOptions`, such as `device="cuda"` or `glossary="terms.csv"`."""

    def __init__(
        self,
        metrics: Metrics = "gauge",
        scoring: MetricOptions | None = None,
        checks: CheckOptions | None = None,
        /,
        **options: Any,
    ) -> None:
        check_keywords(Evaluator, options, MetricOptions, CheckOptions)
        self.check_options = checks or take(CheckOptions, options)
        self.options = scoring or take(MetricOptions, options)
        store = Store() if self.options.cache else None
        listed: list[MetricLike] = []
        if isinstance(metrics, str) or not isinstance(metrics, Iterable):
            listed.append(metrics)
        else:
            listed.extend(metrics)
        self.scorers = [
            make_scorer(str(one), self.options, store, self.check_options.skipped)
            if isinstance(one, str | PathLike)
            else as_scorer(one)
            for index, one in enumerate(listed)
            if one not in listed[:index]
        ]
        self.latest: Sequence[Scorer] = ()
        """The scorers as they were for the latest input."""
        names = [metric.name for metric in self.metrics]
        if not names or len(set(names)) < len(names):
            raise InputError(
                f"Name at least one metric, and none twice. These were given: {names}."
            )

    @staticmethod
    def of(metrics: "Metrics | Evaluator", **options: Any) -> "Evaluator":
        """Make a new one, unless `metrics` is one already."""
        if not isinstance(metrics, Evaluator):
            return Evaluator(metrics, **options)
        if options:
            raise InputError(f"Pass {', '.join(options)} to the Evaluator when you make it.")
        return metrics

    def with_scorers(self, scorers: Iterable[Scorer]) -> "Evaluator":
        """Return one with the same options and checks, and these scorers."""
        other = copy(self)
        other.scorers, other.latest, other._checks = list(scorers), (), self._checks
        return other

    @property
    def metrics(self) -> list[Metric]:
        return [scorer.metric for scorer in self.scorers]

    @property
    def signatures(self) -> dict[str, str]:
        """Those for the latest input, since BLEU's tokenizer and the like follow the input."""
        return _signatures(self.latest or self.scorers)

    @cached_property
    def _checks(self) -> "Checks":
        from mtgauge.checks.run import Checks

        return Checks(self.check_options)

    @property
    def checks_signature(self) -> str:
        """It fixes all that the flags depend on, besides their segment."""
        return self._checks.signature

    @property
    def needs(self) -> frozenset[Role]:
        return frozenset[Role]().union(*(metric.needs for metric in self.metrics))

    def with_files(self, segments: Input, *others: object) -> Input:
        """The same input, which keeps an output from replacing this evaluator's files too, and
        those of the `others` that are paths."""
        named = (self.check_options.glossary, self.options.prompt, self.options.judge_examples)
        paths = (one for one in (*named, *others) if isinstance(one, str | PathLike))
        return segments.with_files(*paths)

    def check(self, segments: Input) -> None:
        """Refuse an input that lacks a side which a metric needs."""
        for metric in self.metrics:
            for role in sorted(metric.needs - segments.roles):
                raise InputError(
                    f"{metric.name} needs a {role} for each segment, and {segments.name} has none. "
                    f"Give it with {FLAGS[role]}, or in a table with --{role}-column."
                )

    def stream(
        self,
        segments: Input,
        progress: Progress | None = None,
        *,
        flags: bool = True,
        find_pair: bool = True,
    ) -> "Stream":
        """Check the input, and return its results, which are computed as they are drawn.

        Without `flags`, no checks run but those that a score depends on. With `find_pair`,
        segments that name no language pair get the one that their text reads as.
        """
        self.check(segments)
        # The pair serves the checks and the metrics that read the source. BLEU goes by the script.
        uses_pair = "source" in (segments.roles if flags else self.needs)
        assumed = pair_of_text(unnamed(segments)) if find_pair and uses_pair else None
        segments = assuming(segments, assumed)
        self.latest = scorers = [scorer.for_input(segments) for scorer in self.scorers]
        flags_of = self._checks.for_input(segments) if flags else lambda _: ()
        results = self._results(segments, scorers, flags_of, progress)
        return Stream(explaining(results, assumed), segments, scorers, assumed)

    def _results(
        self,
        segments: Input,
        scorers: Sequence[Scorer],
        flags: Callable[[Segment], tuple[Flag, ...]],
        progress: Progress | None,
    ) -> Iterator[Result]:
        done, pitfalls = 0, Pitfalls(self.options.normalize, most=3)
        size = min(metric.chunk_size for metric in self.metrics)
        for chunk in whole_chunks(segments, size, "document" in self.needs):
            states = [_skipped(segment, "translation" in segments.roles) for segment in chunk]
            asked = [segment for segment, state in zip(chunk, states, strict=True) if not state]
            if any(metric.lexical for metric in self.metrics):
                pitfalls.check_segments(asked)
            scores = {s.metric.name: iter(s.score(asked) if asked else ()) for s in scorers}
            for segment, state in zip(chunk, states, strict=True):
                if state:
                    unscored = Score(None, f"The segment is {state}.", skipped=True)
                    yield Result(segment, dict.fromkeys(scores, unscored))
                else:
                    own = {name: next(values) for name, values in scores.items()}
                    yield Result(segment, own, flags(segment))
            if progress:
                progress(done := done + len(chunk), len(segments))


class Stream(Iterator[Result]):
    """One result a segment, in order, with only a chunk in memory at a time.

    `segments` is the input with the pair that was `assumed` for it, if any, and `scorers` are
    those for this input. Their signatures are final before the first result.
    """

    def __init__(
        self,
        results: Iterator[Result],
        segments: Input,
        scorers: Sequence[Scorer],
        assumed: Pair | None,
    ) -> None:
        self._results, self.segments, self.scorers = results, segments, scorers
        self.assumed = assumed

    def __next__(self) -> Result:
        return next(self._results)

    @property
    def signatures(self) -> dict[str, str]:
        return _signatures(self.scorers)


def _skipped(segment: Segment, has_text: bool) -> str | None:
    """Say why no metric is to be asked. A row with no text, as one of totals, has no score."""
    if segment.skipped or segment.translation.strip() or not has_text:
        return segment.skipped
    return None if any(map(str.strip, (segment.source, *segment.references))) else "blank"


def _signatures(scorers: Iterable[Scorer]) -> dict[str, str]:
    return {scorer.metric.name: scorer.signature for scorer in scorers}


def explaining(results: Iterator[Result], assumed: Pair | None) -> Iterator[Result]:
    """Pass the results on, with one warning if a flag rests on a pair that was only assumed."""
    if assumed:
        for result in results:
            yield result
            if any(flag.name == "wrong-language" for flag in result.flags):
                log.warning(
                    "%s is flagged as wrong-language. No pair is named, and most of the text "
                    "reads as %s. If it holds several pairs, name them in an lp column.",
                    *(result.segment.place or "A segment", assumed),
                )
                break
    yield from results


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
