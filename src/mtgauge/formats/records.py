"""What the writers of tables share: the input's records, each with the values that a run adds."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from mtgauge.core.segments import Metric
from mtgauge.core.tabular import unique
from mtgauge.formats.inputs import Input

Row = tuple[Mapping[str, Any], Mapping[str, Any]]
"""A record's fields, and the values that are added to them."""

ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)
SCALARS = {str, int, float, bool, type(None)}
DETAIL_TYPES = {"truncated": bool, "spread": float, "share": float, "mqm": float}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Records:
    """A table that is to be written. Its rows can be drawn only once."""

    rows: Iterable[Row | None]
    """One for each segment. If the table is `filtered`, None stands for one that is left out."""
    segments: Input
    added: Sequence[str]
    """The keys of the added values that get a column."""
    types: Mapping[str, type]
    """The types of those that hold no text, so that Parquet need not guess from the first rows."""
    filtered: bool = False

    def added_values(self) -> Iterator[Mapping[str, Any]]:
        return (values for _, values in filter(None, self.rows))

    def cells(self) -> Iterator[list[Any]]:
        """Yield the header, and then each row."""
        columns, added = self.segments.columns, self.added
        yield [*columns, *free_names(added, columns)]
        for fields, values in filter(None, self.rows):
            yield [*map(field_cell, map(fields.get, columns)), *map(_cell, map(values.get, added))]


def added_cells(
    rows: Iterable[Mapping[str, Any]], columns: Sequence[str], added: Sequence[str]
) -> Iterator[list[Any]]:
    """Yield the header of the added columns alone, and then each row of them."""
    yield free_names(added, columns)
    for values in rows:
        yield [_cell(values.get(key)) for key in added]


def free_names(added: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return the added columns' names, changed where they would overwrite one of the input's."""
    names = unique(added, columns)
    for key, name in zip(added, names, strict=True):
        if name != key:
            log.warning("The input already has a column '%s', so the new one is '%s'.", key, name)
    return names


def result_columns(metrics: Sequence[Metric], decided: bool = False) -> list[str]:
    """Return the keys of `result_values` that a table has room for."""
    scores = [name for m in metrics for name in (m.name, *(f"{m.name}_{key}" for key in m.details))]
    return [*scores, "flags", "decision", "notes"] if decided else [*scores, "flags", "notes"]


def result_types(metrics: Sequence[Metric]) -> dict[str, type]:
    """Return the types of the scores, and of the built-in metrics' details."""
    details = {f"{m.name}_{key}": kind for m in metrics for key, kind in DETAIL_TYPES.items()}
    return details | {metric.name: float for metric in metrics}


class Unescaped(str):
    """A cell of a CSV file, less the apostrophe that kept it from running as a formula."""

    __slots__ = ()


class JsonNumber(float):
    """A number from JSON that Python would spell otherwise, such as `1.50`. It prints as read."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = str(text)
        return number

    def __repr__(self) -> str:
        return self.text


class LongNumber(JsonNumber):
    """A number that a float cannot hold, such as `1e999`. Parquet and workbooks take it as text."""


def _cell(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return field_cell(value)


def field_cell(value: Any) -> Any:
    """Return one of the input's values as a cell from which it can be read back."""
    return as_json(value) if isinstance(value, list | dict) else value


def as_json(value: Any) -> str:
    """Do as `json.dumps`, but spell each number as the input did."""
    if isinstance(value, JsonNumber):
        return value.text
    if not _holds_json_number(value):
        return ENCODER.encode(value)
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    return "{" + ", ".join(f"{as_json(k)}: {as_json(v)}" for k, v in value.items()) + "}"


def _holds_json_number(value: Any) -> bool:
    if isinstance(value, dict) and SCALARS.issuperset(map(type, value.values())):
        return False  # Most records are flat.
    left = [value]
    while left:
        if isinstance(item := left.pop(), JsonNumber):
            return True
        if isinstance(item, list | dict):
            left.extend(item.values() if isinstance(item, dict) else item)
    return False
