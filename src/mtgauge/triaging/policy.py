"""A policy, and the JSON file that holds it, with the same fields under the same names."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output, PathLike
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.core.tabular import Tabular
from mtgauge.core.versioned import JsonFormat
from mtgauge.formats.text import InputFile


@dataclass(frozen=True)
class Scale:
    """The scores that a threshold is tied to."""

    name: str
    """What `-m` takes, or the column that holds them."""
    signature: str
    higher_is_better: bool

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def reaches(self, value: float, threshold: float) -> bool:
        return self.sign * value >= self.sign * threshold


@dataclass(frozen=True)
class Band:
    """The doubtful scores, from `edge` to the rule's threshold. The second metric decides them."""

    edge: float
    threshold: float
    """The second metric's."""


@dataclass(frozen=True)
class Rule:
    threshold: float | None
    """The worst score that is accepted outright. None accepts nothing."""
    band: Band | None = None


@dataclass(frozen=True)
class Point:
    """The rule for one risk, and what it does to the sample, in shares from 0 to 1."""

    risk: float
    rule: Rule
    segments: float
    words: float
    bad: float
    """Of the accepted segments."""
    doubtful: float


@dataclass(frozen=True)
class Calibration:
    """What one sample supports. `held` counts the segments that are flagged or have no score."""

    labels: int
    bad: int
    held: int
    chosen: Point
    curve: tuple[Point, ...]
    advice: tuple[str, ...]


@dataclass(frozen=True)
class Terms:
    """The bound on the share of bad segments, and the metrics and checks that it holds for."""

    risk: float
    confidence: float
    bad: str
    """What made a segment of the sample bad, in words."""
    pooled: bool
    """The bound is for the pairs' mix, and not for each."""
    metric: Scale
    cascade: Scale | None
    checks: str
    arguments: tuple[str, ...] = ()
    """The arguments of the `calibrate` that made it, but for its metrics. They may be absent."""

    @property
    def statement(self) -> str:
        """The bound, as a sentence for people."""
        mix = ", with its mix of language pairs" if self.pooled else ""
        return (
            f"With {percent(self.confidence)} confidence, at most {percent(self.risk)} of the "
            f"accepted segments are bad ({self.bad}), in text like the calibration sample{mix}."
        )


Calibrations = Mapping[Pair | None, Calibration]
"""By language pair. None stands for text whose languages are not known."""


def percent(share: float) -> str:
    return f"{100 * share:g}%"


FORMAT = JsonFormat(
    what="a policy", remedy="mtgauge calibrate makes one.", version=1, name="mtgauge-policy"
)
UNKNOWN_PAIR = "unknown"
MAX_CHARACTERS = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Tabular):
    """A bound on errors, and for each language pair the rule that keeps to it."""

    terms: Terms
    pairs: Calibrations
    inputs: Sequence[PathLike] = ()
    """The files of the run that has just made it, which `save` will not replace."""
    failed: int = 0
    """How many scores failed in that run."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and (self.terms, self.pairs) == (other.terms, other.pairs)

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield each language pair's threshold, with the shares that it accepts of the sample."""
        for pair, one in self.pairs.items():
            yield {"pair": str(pair or UNKNOWN_PAIR), "labels": one.labels, **asdict(one.chosen)}

    def headline(self) -> str:
        return self.terms.statement

    def as_json(self) -> str:
        pairs = {str(pair or UNKNOWN_PAIR): asdict(one) for pair, one in self.pairs.items()}
        return FORMAT.dumps({**asdict(self.terms), "pairs": pairs})

    def save(self, path: PathLike) -> None:
        with Output(path, self.inputs).text() as out:
            out.write(self.as_json())

    @staticmethod
    def of(policy: "Policy | PathLike | None") -> "Policy | None":
        """Load the policy if it is a path."""
        return policy if policy is None or isinstance(policy, Policy) else Policy.load(policy)

    @staticmethod
    def load(path: PathLike) -> "Policy":
        file = InputFile(path)
        whole = FORMAT.loads(file.text(MAX_CHARACTERS), file.name, parse_int=float)
        try:
            pairs = {
                None if name == UNKNOWN_PAIR else parse_pair(name): _built(Calibration, one, name)
                for name, one in _built(dict, whole.get("pairs"), "pairs").items()
            }
            return Policy(_built(Terms, whole, ""), pairs)
        except InputError as error:
            raise InputError(f"{file.name} is damaged: {error} Calibrate again.") from error


def _built(kind: Any, value: Any, place: str) -> Any:
    """Turn a JSON value into the type that a field declares."""
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
        if value is None:
            return None
    if is_dataclass(kind) and isinstance(kind, type) and isinstance(value, dict):
        # A field with a default may be newer than the policy.
        absent = {f.name for f in fields(kind) if f.default is not MISSING} - value.keys()
        hints = [(k, t) for k, t in get_type_hints(kind).items() if k not in absent]
        return kind(**{k: _built(t, value.get(k, ...), f"{place}.{k}") for k, t in hints})
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_built(get_args(kind)[0], item, place) for item in value)
    if isinstance(value, float):
        if kind in (int, float) and math.isfinite(value):
            return kind(value)
    elif type(value) is kind:
        return value
    raise InputError(f"{place.lstrip('.')} is {'missing' if value is ... else 'not valid'}.")
