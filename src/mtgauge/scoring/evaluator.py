"""`mtgauge.Evaluator`: metrics and checks, loaded once and run on any number of inputs."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from mtgauge.checks.options import CheckOptions
from mtgauge.core.cache import Store
from mtgauge.core.cores import map_ahead
from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair
from mtgauge.core.options import changed, check_keywords, named_files, take
from mtgauge.core.segments import Flag, Metric, Progress, Result, Role, Score, Segment
from mtgauge.formats.frames import FRAME_NAME
from mtgauge.formats.inputs import Input
from mtgauge.models.llm.protocol import Usage
from mtgauge.scoring.custom import MetricLike, as_scorer
from mtgauge.scoring.lexical.pitfalls import Pitfalls
from mtgauge.scoring.options import EVERYTHING, Keep, MetricOptions
from mtgauge.scoring.pairs import pair_of_text
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.registry import make_scorer

if TYPE_CHECKING:
    from mtgauge.checks.run import Checks
    from mtgauge.scoring.results import Stream

Metrics = MetricLike | Iterable[MetricLike]
_ScoredChunk = tuple[list[Segment], list[str | None], list[Segment], dict[str, Iterator[Score]]]
"""The segments, why each was skipped, those that were not, and each metric's scores of those."""

KEPT_EVALUATORS = 4
"""How many of those that it was sent a process keeps loaded."""

log = logging.getLogger(__name__)


class Evaluator:
    """Metrics with their options and checks. A model loads once, when it is first needed.

    A metric is a name, a model's folder, a `Scorer` or a function. The options are given as the
    two dataclasses, or as their keywords, such as `device="cuda"` or `glossary="terms.csv"`.
    """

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
        is_one = isinstance(metrics, str) or not isinstance(metrics, Iterable)
        listed: list[Any] = [metrics] if is_one else list(metrics)  # type: ignore[arg-type]
        self._given, self._id = listed, uuid4()
        self.scorers = [
            make_scorer(str(one), self.options, store, self.check_options.skipped)
            if isinstance(one, str | PathLike)
            else as_scorer(one)
            for index, one in enumerate(listed)
            if one not in listed[:index]
        ]
        names = [metric.name for metric in self.metrics]
        if not names or len(set(names)) < len(names):
            raise InputError(
                f"Name at least one metric, and none twice. These were given: {names}."
            )

    @staticmethod
    def of(
        metrics: "Metrics | Evaluator", scoring: MetricOptions, checks: CheckOptions
    ) -> "Evaluator":
        """Make a new one, unless `metrics` is one already, and so has its options."""
        refuse_options(metrics, changed(scoring, checks))
        return metrics if isinstance(metrics, Evaluator) else Evaluator(metrics, scoring, checks)

    def with_scorers(self, scorers: Iterable[Scorer]) -> "Evaluator":
        """Return one with the same options and checks, and these scorers."""
        other = object.__new__(Evaluator)
        vars(other).update(vars(self), _checks=self._checks, _id=uuid4())
        other.scorers = other._given = list(scorers)
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the metrics' names and the options. A worker loads the models itself."""
        return _received, (self._id, self._given, self.options, self.check_options)

    def __repr__(self) -> str:
        return f"<Evaluator: {', '.join(metric.name for metric in self.metrics)}>"

    @property
    def metrics(self) -> list[Metric]:
        return [scorer.metric for scorer in self.scorers]

    @property
    def needs(self) -> frozenset[Role]:
        return frozenset[Role]().union(*(metric.needs for metric in self.metrics))

    @property
    def signatures(self) -> dict[str, str]:
        """Each metric's signature before any input. BLEU's is final only in a run's results."""
        return {scorer.metric.name: scorer.signature for scorer in self.scorers}

    @property
    def checks_signature(self) -> str:
        """The signature that fixes all that the flags depend on, besides their segment."""
        return self._checks.signature

    @cached_property
    def _checks(self) -> "Checks":
        from mtgauge.checks.run import Checks

        return Checks(self.check_options)

    def stream(
        self,
        segments: Input,
        progress: Progress | None = None,
        *,
        keep: Keep = EVERYTHING,
        flags: bool = True,
    ) -> "Stream":
        """Check the input, and return its results, which are computed as they are drawn.

        Segments that name no language pair get the one that their text reads as. Without `flags`,
        no checks run but those that a score depends on.
        """
        from mtgauge.scoring.results import Stream

        assumed = self.assumed_pair(segments, flags)
        if keep.drop_duplicates:
            from mtgauge.formats.duplicates import skipping_duplicates

            segments = skipping_duplicates(segments)
        segments, scorers = self.prepare(segments, assumed)
        results = self.results(segments, scorers, assumed, progress, flags)
        return Stream(results, segments, scorers, keep)

    def estimate(self, segments: Input) -> Usage:
        """Return what scoring the input would ask of an LLM. Nothing is sent."""
        segments, scorers = self.prepare(segments, self.assumed_pair(segments, flags=False))
        return sum((one.estimate(s for s in segments if not s.skipped) for one in scorers), Usage())

    # The three steps of `stream`, for the jobs that add a step of their own between them.

    def assumed_pair(self, segments: Input, flags: bool = True) -> Pair | None:
        """Return the pair that the segments which name none read as, if anything would use it."""
        check_sides(self.metrics, segments.roles, segments.name, bool(segments.files))
        # The pair serves the checks and the metrics that read the source. BLEU goes by the script.
        uses_pair = "source" in (segments.roles if flags else self.needs)
        return pair_of_text(segments.sample) if uses_pair else None

    def prepare(self, segments: Input, assumed: Pair | None) -> tuple[Input, list[Scorer]]:
        """Return the input as it will be scored, and the scorers with their final signatures."""
        segments = segments.with_files(*named_files(self.options, self.check_options))
        segments = segments.assuming(assumed)
        return segments, [scorer.for_input(segments) for scorer in self.scorers]

    def results(
        self,
        segments: Input,
        scorers: Sequence[Scorer],
        assumed: Pair | None,
        progress: Progress | None = None,
        flags: bool = True,
    ) -> Iterator[Result]:
        """Return the results for what `prepare` gave. A glossary that does not fit fails now."""
        flags_of = self._checks.for_input(segments) if flags else None
        return _explained(self._scored(segments, scorers, flags_of, progress), assumed)

    def _scored(
        self,
        segments: Input,
        scorers: Sequence[Scorer],
        flags_of: Callable[[Segment], tuple[Flag, ...]] | None,
        progress: Progress | None,
    ) -> Iterator[Result]:
        metrics, done = [scorer.metric for scorer in scorers], 0
        pitfalls = Pitfalls(self.options.normalize, most=3)
        size = min(metric.chunk_size for metric in metrics)

        def score(chunk: list[Segment]) -> _ScoredChunk:
            states = [_why_skipped(segment, "translation" in segments.roles) for segment in chunk]
            asked = [segment for segment, state in zip(chunk, states, strict=True) if not state]
            answers = {s.metric.name: iter(s.score(asked) if asked else ()) for s in scorers}
            return chunk, states, asked, answers

        chunks = whole_chunks(segments, size, any("document" in m.needs for m in metrics))
        # A model that allows it works on the next chunks while this one is checked and written.
        threads = min((s.concurrency for s in scorers if s.concurrency), default=1)
        scored = map_ahead(score, chunks, threads) if threads > 1 else map(score, chunks)
        for chunk, states, asked, answers in scored:
            if any(metric.lexical for metric in metrics):
                pitfalls.check_segments(asked)
            if flags_of:
                self._checks.foresee(asked)
            for segment, state in zip(chunk, states, strict=True):
                if state:
                    unscored = Score(None, f"The segment is {state}.", skipped=True)
                    yield Result(segment, dict.fromkeys(answers, unscored))
                else:
                    scores = {name: next(values) for name, values in answers.items()}
                    yield Result(segment, scores, flags_of(segment) if flags_of else ())
            if progress:
                progress(done := done + len(chunk), len(segments))


_last_received: dict[UUID, Evaluator] = {}


def _received(
    id: UUID, metrics: Metrics, scoring: MetricOptions, checks: CheckOptions
) -> Evaluator:
    """Unpickle an evaluator. A pool sends it again with each task, and its models load once."""
    evaluator = _last_received.pop(id, None) or Evaluator(metrics, scoring, checks)
    _last_received[id] = evaluator
    if len(_last_received) > KEPT_EVALUATORS:
        del _last_received[next(iter(_last_received))]
    return evaluator


def refuse_options(metrics: object, names: Collection[str]) -> None:
    """Refuse options that come with a ready `Evaluator`, since it would keep to its own."""
    if isinstance(metrics, Evaluator) and names:
        raise InputError(f"Pass {', '.join(names)} to the Evaluator when you make it.")


def check_sides(
    metrics: Iterable[Metric], roles: Collection[Role], name: str, from_files: bool, more: str = ""
) -> None:
    """Refuse the input called `name` if it lacks a side that a metric needs. `more` is advice."""
    for metric in metrics:
        for role in sorted(metric.needs.difference(roles)):
            way = option(f"{role}s")
            if name == FRAME_NAME:
                way = f'mtgauge.read(frame, {role}_column="...")'
            if from_files:
                lines = option("documents" if role == "document" else role)
                way = f"{lines}, or in a table with {option(f'{role}_column')}"
            raise InputError(
                f"{metric.name} needs a {role} for each segment, and {name} has none. "
                f"Give it with {way}.{more}"
            )


def whole_chunks(segments: Input, size: int, documents: bool) -> Iterator[list[Segment]]:
    """Yield lists of `size` segments. With `documents`, a list ends only where a document does."""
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


def _why_skipped(segment: Segment, has_text: bool) -> str | None:
    """Say why no metric is to be asked. A row with no text, as one of totals, has no score."""
    if segment.skipped or segment.translation.strip() or not has_text:
        return segment.skipped
    return None if any(map(str.strip, (segment.source, *segment.references))) else "blank"


def _explained(results: Iterator[Result], assumed: Pair | None) -> Iterator[Result]:
    """Pass the results on, with one warning if a flag rests on a pair that was only assumed."""
    if assumed:
        for result in results:
            yield result
            if any(flag.name == "wrong-language" for flag in result.flags):
                log.warning(
                    "%s is flagged as wrong-language. No pair is named, and most of the text "
                    "reads as %s. If it holds several pairs, name them in an lp column.",
                    result.segment.place or "A segment",
                    assumed,
                )
                break
    yield from results
