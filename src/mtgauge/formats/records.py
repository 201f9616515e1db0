"""Writes the input's records back, each with the values that a command adds."""

import csv
import json
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, Self, TextIO

from mtgauge.core.segments import Metric, Result
from mtgauge.formats.inputs import Dialect
from mtgauge.formats.tables import unique

Row = tuple[Mapping[str, Any], Mapping[str, Any]]
"""The input's own fields, and ours."""


FORMULA = re.compile(r"'*+(?![+-][.,]?\d[\d.,]*+(?:[eE][+-]?\d++)?%?\Z) *+[=+\-@\t\r\n＝＋－＠]")
"""Starts a cell that a spreadsheet would run, which a signed number is not. Apostrophes may come
first, so that text which only looks escaped is escaped too, and reads back the same."""


ENCODER = json.JSONEncoder(ensure_ascii=False, default=str)


SCALARS = {str, int, float, bool, type(None)}


log = logging.getLogger(__name__)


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
    """One that a float cannot hold, such as `1e999`. Parquet and workbooks take it as text."""


class JsonLine(dict[str, Any]):
    """A record of JSON Lines, with the `text` of its line, which output repeats."""

    __slots__ = ("text",)
    text: str


def result_columns(metrics: Sequence[Metric], decided: bool = False) -> list[str]:
    """The keys of `result_values` that a table has room for."""
    own = [name for m in metrics for name in (m.name, *(f"{m.name}_{key}" for key in m.details))]
    return [*own, "flags", *["decision"] * decided, "notes"]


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


def free_names(added: Sequence[str], own: Sequence[str]) -> list[str]:
    """Our columns' names, changed where they would overwrite one of the user's."""
    names = unique(added, own)
    for wanted, name in zip(added, names, strict=True):
        if name != wanted:
            log.warning(
                "The input already has a column '%s', so the new one is '%s'.", wanted, name
            )
    return names


def flat(value: Any) -> Any:
    """A value as one cell."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return " ".join(value)
    return own_cell(value)


def own_cell(value: Any) -> Any:
    """One of the input's values as a cell, from which it can be read back."""
    return _as_json(value) if isinstance(value, list | dict) else value


def _as_json(value: Any) -> str:
    """As `json.dumps` gives it, but with each number as the input spelled it."""
    if isinstance(value, JsonNumber):
        return value.text
    if not _holds_json_number(value):
        return ENCODER.encode(value)
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    return "{" + ", ".join(f"{_as_json(k)}: {_as_json(v)}" for k, v in value.items()) + "}"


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


def cells(rows: Iterable[Row], own: Sequence[str], added: Sequence[str]) -> Iterator[list[Any]]:
    """The header, and then each row."""
    yield [*own, *free_names(added, own)]
    for fields, values in rows:
        yield [*map(own_cell, map(fields.get, own)), *map(flat, map(values.get, added))]


def added_cells(
    each: Iterable[Mapping[str, Any]], own: Sequence[str], added: Sequence[str]
) -> Iterator[list[Any]]:
    """The header of our columns alone, and then each row of them."""
    yield free_names(added, own)
    for values in each:
        yield [flat(values.get(key)) for key in added]


def without_formulas(table: Iterable[list[Any]], kept: int = 0) -> Iterator[list[Any]]:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula.

    The first `kept` columns came from the user's own CSV file, and go back as they were.
    """
    for row in table:
        for index, cell in enumerate(row):
            if type(cell) is Unescaped or (
                index >= kept and isinstance(cell, str) and FORMULA.match(cell)
            ):
                row[index] = f"'{cell}"
        yield row


def unescaped(cell: str) -> str:
    """Undo `without_formulas`."""
    return Unescaped(cell[1:]) if cell.startswith("'") and FORMULA.match(cell) else cell


def json_extender(
    own: Sequence[str], added: Sequence[str], ascii_only: bool = False
) -> Callable[[str, Mapping[str, Any]], str]:
    """A function that adds our values to the text of a JSON object, and changes nothing in it."""
    free_names(added, own)
    names = cache(partial(unique, taken=own))
    encode = json.JSONEncoder(ensure_ascii=ascii_only, default=str).encode

    def extended(text: str, values: Mapping[str, Any]) -> str:
        ours = encode(dict(zip(names(tuple(values)), values.values(), strict=True)))[1:-1]
        start, brace, rest = text.rpartition("}")
        comma = ", " if ours and start.strip() != "{" else ""
        return f"{start}{comma}{ours}{brace}{rest}"

    return extended


def write_jsonl(rows: Iterable[Row], own: Sequence[str], added: Sequence[str], out: TextIO) -> None:
    extended = json_extender(own, added)
    for fields, values in rows:
        text = fields.text.strip() if isinstance(fields, JsonLine) else _as_json(dict(fields))
        out.write(extended(text, values) + "\n")


def row_speller(dialect: Dialect) -> Callable[[Sequence[Any]], str]:
    """A function that gives a row's text, with no line ending.

    A table that was read with no quoting is written with none, so its cells are unchanged.
    """
    if dialect.quoted:
        # The writer encloses a cell with a CR or an LF only if its own line ending has that.
        sink = SimpleNamespace(write=lambda line: line[:-2])
        return csv.writer(sink, delimiter=dialect.delimiter, lineterminator="\r\n").writerow
    gap = dialect.delimiter

    def unquoted(cell: Any) -> str:
        text = "" if cell is None else str(cell)
        return text.replace(gap, " ").replace("\r", " ").replace("\n", " ")

    return lambda row: gap.join(map(unquoted, row))


def write_delimited(table: Iterable[Sequence[Any]], dialect: Dialect, out: TextIO) -> None:
    if dialect.byte_order_mark:
        out.write("\ufeff")
    spelled = row_speller(dialect)
    for row in table:
        out.write(spelled(row) + "\n")
