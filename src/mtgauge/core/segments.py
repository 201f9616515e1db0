"""The plain data that every layer passes around."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any, Literal, TypeVar

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.tabular import with_added

Role = Literal["source", "translation", "reference", "document"]
Severity = Literal["error", "warning"]
Progress = Callable[[int, int], None]
"""Called with the work done so far and the total."""

MAX_CHARACTERS = 100_000
"""The longest text that one side of a segment may hold: about forty pages."""

DUPLICATE = "a duplicate"
"""Why a segment is skipped where a filter drops repeated ones."""

T = TypeVar("T")


class _Findings(dict[object, "Flag | None"]):
    """What the checks found in a segment. A pickle leaves it out: its keys are functions."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Findings, ()


@dataclass(frozen=True, slots=True)
class Segment:
    """One unit of text. A side that the input lacks is empty.

    `fields` is the input's own record, which output repeats unchanged. `place` says where the
    segment stands, for messages: "pairs.tsv line 12".
    """

    source: str = ""
    translation: str = ""
    references: tuple[str, ...] = ()
    pair: Pair | None = None
    document: str | None = None
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False)
    place: str = field(default="", compare=False)
    skipped: str | None = None
    """Why it is not to be scored: locked, untranslated, fuzzy or `DUPLICATE`."""
    _findings: _Findings = field(default_factory=_Findings, init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        longest = max(map(len, (self.source, self.translation, *self.references)))
        if longest > MAX_CHARACTERS:
            raise InputError(
                f"{self.place or 'A segment'} holds {longest:,} characters, and the limit is "
                f"{MAX_CHARACTERS:,}. Split it into paragraphs or sentences."
            )

    def checked(self, check: "Callable[[Segment], Flag | None]") -> "Flag | None":
        """Return what `check` finds. It runs once, however many scorers and reports ask."""
        if check not in self._findings:
            self._findings[check] = check(self)
        return self._findings[check]

    def awaits(self, check: "Callable[[Segment], Flag | None]") -> bool:
        """Say whether `check` has yet to run on this segment."""
        return check not in self._findings

    def flagged_by(self, checks: "Sequence[Callable[[Segment], Flag | None]]") -> "list[Flag]":
        """Return what `checked` finds with each check, without a call of it for each."""
        findings = self._findings
        try:
            return [*filter(None, map(findings.__getitem__, checks))]
        except KeyError:
            pass  # They have not all run yet.
        for check in checks:
            if check not in findings:
                findings[check] = check(self)
        return self.flagged_by(checks)


def check_all(check: "Callable[[Segment], Flag | None]", segments: Iterable[Segment]) -> None:
    """Have each segment remember what `checked` finds, without a call of it for each."""
    for segment in segments:
        if check not in (findings := segment._findings):
            findings[check] = check(segment)


@dataclass(frozen=True, slots=True)
class Span:
    """An error at `translation[start:end]`."""

    start: int
    end: int
    severity: str = "major"
    confidence: float | None = None
    category: str | None = None


@dataclass(frozen=True, slots=True)
class Flag:
    """What a rule found: a short fixed name, and a sentence for people."""

    name: str
    detail: str
    severity: Severity = "error"
    """It is an `error` where the program breaks or a fact changes, and a `warning` for style."""
    may_be_meant: bool = field(default=False, compare=False, repr=False)
    """From an engine it is a failure, but a translator may do it on purpose, and nothing breaks.
    `check` reads a project's own files, and so makes it a warning."""

    def __str__(self) -> str:
        return f"{self.name}{' (warning)' if self.severity == 'warning' else ''}: {self.detail}"


@dataclass(frozen=True, slots=True)
class Score:
    """One metric's verdict on one segment. A failure has no value, and a reason.

    A `skipped` segment, such as a blank line, has a reason too but is no failure.
    `details` holds what else a metric reports, as JSON values; output names each one
    `METRIC_KEY`.
    """

    value: float | None
    reason: str | None = None
    spans: tuple[Span, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    skipped: bool = False

    @property
    def failed(self) -> bool:
        return self.value is None and not self.skipped

    @property
    def whole_value(self) -> float | None:
        """The value, unless the model cut the segment and so vouches only for its start."""
        return None if self.details.get("truncated") else self.value


@dataclass(frozen=True, slots=True)
class Metric:
    """What can be said of a metric before it has scored anything."""

    name: str
    needs: frozenset[Role]
    higher_is_better: bool = True
    top: float = 100.0
    """The upper end of its usual range, which starts at 0."""
    details: tuple[str, ...] = ()
    """The keys of `Score.details` that tables give a column."""
    chunk_size: int = 512
    """How many segments it likes to score between two reports of progress."""
    lexical: bool = False
    """It matches characters or words with a reference's, so even invisible differences count."""


class Result(Mapping[str, Any]):
    """A segment with its scores, by metric name, and its flags.

    As a mapping it is the flat record that JSON Lines output has, so `result["chrf"]` is a number.
    It is no dataclass, since pandas would then make nested columns of its attributes.
    """

    __slots__ = ("_record", "decision", "flags", "reason", "scores", "segment")

    def __init__(
        self,
        segment: Segment,
        scores: Mapping[str, Score],
        flags: tuple[Flag, ...] = (),
        decision: Literal["accept", "review"] | None = None,
        reason: str | None = None,
    ) -> None:
        self.segment, self.scores, self.flags = segment, scores, flags
        self.decision, self.reason = decision, reason
        """Triage's decision, and why in one sentence."""
        self._record: dict[str, Any] | None = None

    def replace(self, **changes: Any) -> "Result":
        return Result(**self._attributes() | changes)

    def _attributes(self) -> dict[str, Any]:
        names = "segment", "scores", "flags", "decision", "reason"
        return {name: getattr(self, name) for name in names}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self._attributes() == other._attributes()

    def __repr__(self) -> str:
        return f"Result({', '.join(f'{k}={v!r:.200}' for k, v in self.record.items())})"

    @property
    def record(self) -> dict[str, Any]:
        if self._record is None:
            self._record = with_added(self.segment.fields, result_values(self))
        return self._record

    def __getitem__(self, column: str) -> Any:
        return self.record[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self.record)

    def __len__(self) -> int:
        return len(self.record)

    def __bool__(self) -> bool:
        return True

    @property
    def score(self) -> float | None:
        """The value of the first metric."""
        return next(iter(self.scores.values())).value

    @property
    def errors(self) -> tuple[Flag, ...]:
        """The flags that are more than warnings. Only these decide anything."""
        return errors_among(self.flags)

    @property
    def left_alone(self) -> bool:
        """Whether it is locked or blank, and so no work for a reviewer."""
        skipped = next(iter(self.scores.values())).skipped
        return skipped and self.segment.skipped in (None, "locked")

    @property
    def status(self) -> str:
        """One of `accept`, `review`, `skipped` and, where nothing was decided, `scored`."""
        return "skipped" if self.left_alone else self.decision or "scored"


def errors_among(flags: Iterable[Flag]) -> tuple[Flag, ...]:
    """Return the flags whose severity is `error`."""
    return tuple([flag for flag in flags if flag.severity == "error"])


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Yield consecutive lists of at most `size` items."""
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def result_values(result: Result) -> dict[str, Any]:
    values: dict[str, Any] = {}
    notes = [flag.detail for flag in result.flags]
    for name, score in result.scores.items():
        values[name] = score.value
        if score.value is None:
            values[f"{name}_reason"] = score.reason
            notes.append(f"No {name} score: {score.reason}")
        values |= {f"{name}_{key}": value for key, value in score.details.items()}
        if score.spans:
            text = result.segment.translation
            values[f"{name}_spans"] = [
                {"text": text[span.start : span.end]}
                | {key: value for key, value in asdict(span).items() if value is not None}
                for span in score.spans
            ]
    values["flags"] = list(dict.fromkeys(flag.name for flag in result.flags))
    if result.decision:
        values["decision"] = result.decision
        notes += [result.reason] if result.reason else []
    return values | ({"notes": notes} if notes else {})
