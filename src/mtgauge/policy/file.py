"""A policy, and the JSON file that holds it."""

import json
import math
from collections.abc import Sequence
from dataclasses import MISSING, asdict, dataclass, field, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from mtgauge.errors import InputError
from mtgauge.files import Output, PathLike
from mtgauge.formats.text import InputFile
from mtgauge.languages import parse_pair
from mtgauge.policy.parts import Calibration, Calibrations, Terms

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
