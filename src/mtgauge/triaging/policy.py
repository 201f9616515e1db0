"""A policy, and the JSON file that holds it."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output, PathLike
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.formats.text import InputFile

# The plain data of a policy. Its file holds the same fields under the same names.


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
    """What is promised, and what the promise is tied to."""

    risk: float
    confidence: float
    bad: str
    """What made a segment of the sample bad, in words."""
    pooled: bool
    """The promise is for the pairs' mix, and not for each."""
    metric: Scale
    cascade: Scale | None
    checks: str
    arguments: tuple[str, ...] = ()
    """Those of `calibrate` that made it, but for its metrics. The first release stored none."""

    @property
    def promise(self) -> str:
        return (
            f"With {percent(self.confidence)} confidence, at most {percent(self.risk)} of the "
            f"accepted segments are bad ({self.bad}), in text like the calibration sample"
            f"{', with its mix of language pairs' * self.pooled}."
        )


Calibrations = Mapping[Pair | None, Calibration]
"""By language pair. None stands for text whose languages are not known."""


def percent(share: float) -> str:
    return f"{100 * share:g}%"


FORMAT, VERSION = "mtgauge-policy", 1
UNKNOWN_PAIR = "unknown"
MAX_CHARACTERS = 10_000_000


@dataclass(frozen=True)
class Policy:
    terms: Terms
    pairs: Calibrations
    files: Sequence[PathLike] = field(default=(), compare=False, repr=False)
    """What it was calibrated on, which `save` does not overwrite."""

    def as_json(self) -> str:
        pairs = {str(pair or UNKNOWN_PAIR): asdict(one) for pair, one in self.pairs.items()}
        whole = {"format": FORMAT, "version": VERSION, **asdict(self.terms), "pairs": pairs}
        return json.dumps(whole, indent=2, ensure_ascii=False, allow_nan=False) + "\n"

    def save(self, path: PathLike) -> None:
        with Output(path, self.files).text() as out:
            out.write(self.as_json())

    @staticmethod
    def load(path: PathLike) -> "Policy":
        file = InputFile(path)
        whole = _parsed(file)
        if whole.get("version") != VERSION:
            version = repr(whole.get("version")).removesuffix(".0")[:20]
            raise InputError(
                f"{file.name} has format version {version}, and this mtgauge reads version "
                f"{VERSION}. Upgrade mtgauge, or calibrate again."
            )
        try:
            pairs = {
                None if name == UNKNOWN_PAIR else parse_pair(name): _built(Calibration, one, name)
                for name, one in _built(dict, whole.get("pairs"), "pairs").items()
            }
            return Policy(_built(Terms, whole, ""), pairs)
        except InputError as error:
            raise InputError(f"{file.name} is damaged: {error} Calibrate again.") from error


def _parsed(file: InputFile) -> dict[str, Any]:
    other = f"{file.name} is not a policy. mtgauge calibrate makes one."
    text = file.text(MAX_CHARACTERS)
    try:
        whole = json.loads(text, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{other} It is not valid JSON: {error}.") from error
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise InputError(other)
    return whole


def _built(kind: Any, value: Any, place: str) -> Any:
    """A JSON value as the type that a field declares."""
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
