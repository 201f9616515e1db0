"""Users' own metrics: a column of scores, a `Scorer` of theirs, or a plain function."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING, Any, SupportsFloat

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Metric, Progress, Role, Score, Segment
from mtgauge.formats.tables import cell_number, find_column, plain
from mtgauge.scoring.protocol import Floats, Scorer, ScorerLike, Tally, Wrapper

if TYPE_CHECKING:
    from mtgauge.formats.systems import Corpus


PREFIX = "column:"


class Column(Scorer):
    """Scores that the input holds already, from any tool."""

    def __init__(self, name: str, lower_is_better: bool = False) -> None:
        self.name = name
        self.metric = Metric("score", frozenset(), not lower_is_better)
        self.signature: str = PREFIX + plain(name) + ("|lower-is-better" if lower_is_better else "")

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        return [self._read(segment) for segment in segments]

    def _read(self, segment: Segment) -> Score:
        cell = segment.fields.get(find_column(list(segment.fields), self.name) or self.name)
        value = cell_number(cell, f"{segment.place}, column {self.name}")
        return Score(value, f"The column {self.name} is empty." if value is None else None)


ARGUMENTS: dict[str, tuple[Role | None, Callable[[Segment], Any]]] = {
    "source": ("source", lambda segment: segment.source),
    "translation": ("translation", lambda segment: segment.translation),
    "reference": ("reference", lambda segment: next(iter(segment.references), "")),
    "references": ("reference", lambda segment: segment.references),
    "pair": (None, lambda segment: segment.pair),
    "segment": (None, lambda segment: segment),
}
"""The parameters that a function may have: the side that each needs, and its value."""


MetricLike = str | PathLike[str] | ScorerLike | Callable[..., Any]
"""A metric's name, a model's folder, a scorer or a function."""


def as_scorer(given: object) -> Scorer:
    """Make a user's scorer or function into a whole `Scorer`, whose answers are checked."""
    if isinstance(given, Scorer | ScorerLike) and not isinstance(given, type):
        return _Checked(given)
    if callable(given) and not isinstance(given, type):
        return _Checked(_Function(given))
    raise InputError(
        f"{given!r:.60} is not a metric. Give a name, a function, or an instance of "
        "mtgauge.Scorer that has a metric, a signature and a score method."
    )


class _Function(Scorer):
    """The function is called once a segment, and its parameters' names say what it reads."""

    def __init__(self, function: Callable[..., Any]) -> None:
        named = function.func if isinstance(function, partial) else function
        named = named if inspect.isroutine(named) else type(named)
        name = named.__name__.strip("<>")
        parameters = inspect.signature(function).parameters.values()
        required = [
            p.name
            for p in parameters
            if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ]
        self._function = function
        self._reads = [p.name for p in parameters if p.name in ARGUMENTS]
        if not self._reads or not set(required) <= ARGUMENTS.keys():
            raise InputError(
                f"The metric {name} takes ({', '.join(required)}). Name its parameters for what "
                f"they hold, from: {', '.join(ARGUMENTS)}."
            )
        needs = (ARGUMENTS[parameter][0] for parameter in required)
        self.metric = Metric(name, frozenset(role for role in needs if role))
        try:
            code = inspect.getsource(named)
        except (OSError, TypeError):  # It is compiled, or was typed at a prompt.
            code = name
        self.signature: str = f"function:{name}|code:{key_of(code).hex()[:8]}"

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        return [
            self._function(**{name: ARGUMENTS[name][1](segment) for name in self._reads})
            for segment in segments
        ]


class _Checked(Wrapper):
    """This wrapper turns a user's numbers into scores, and refuses answers that do not fit."""

    def __init__(self, inner: ScorerLike) -> None:
        super().__init__(inner)
        # A user's attribute of this name may count requests, and promises no thread safety.
        self.concurrency = 1

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        answers = list(self.inner.score(segments))
        if len(answers) != len(segments):
            raise InputError(
                f"The metric {self.metric.name} gave {len(answers):,} scores for "
                f"{len(segments):,} segments. It must give one each, with None for a failure."
            )
        return list(map(self._as_score, answers, segments))

    def tally(self, corpus: "Corpus", progress: Progress | None = None) -> Tally:
        if type(self.inner).tally is Scorer.tally:
            return super().tally(corpus, progress)
        return self.inner.tally(corpus, progress)

    def expected_scores(self, candidates: Sequence[Segment]) -> Floats:
        if type(self.inner).expected_scores is Scorer.expected_scores:
            return super().expected_scores(candidates)
        return self.inner.expected_scores(candidates)

    def _as_score(self, answer: Any, segment: Segment) -> Score:
        score = answer if isinstance(answer, Score) else Score(answer)
        if not isinstance(score.value, SupportsFloat | None):
            raise InputError(
                f"{segment.place or 'A segment'}: the metric {self.metric.name} gave "
                f"{score.value!r:.40}. It must give a number, None or an mtgauge.Score."
            )
        if score.value is None or not math.isfinite(score.value):
            return replace(score, value=None, reason=score.reason or "The metric gave no number.")
        return replace(score, value=float(score.value))
