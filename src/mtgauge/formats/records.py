"""Writes the input's records back, each with the values that a command adds."""

import csv
import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial
from typing import Any, TextIO

from mtgauge.formats.columns import unique
from mtgauge.formats.inputs import Dialect
from mtgauge.segments import Metric, Result

Row = tuple[Mapping[str, Any], Mapping[str, Any]]
"""The input's own fields, and ours."""

log = logging.getLogger(__name__)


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
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def cells(rows: Iterable[Row], own: Sequence[str], added: Sequence[str]) -> Iterator[list[Any]]:
    """The header, and then each row."""
    yield [*own, *free_names(added, own)]
    for fields, values in rows:
        yield [*map(own_cell, map(fields.get, own)), *map(flat, map(values.get, added))]


def write_jsonl(rows: Iterable[Row], own: Sequence[str], added: Sequence[str], out: TextIO) -> None:
    free_names(added, own)
    names = cache(partial(unique, taken=own))
    for fields, values in rows:
        record = {**fields, **dict(zip(names(tuple(values)), values.values(), strict=True))}
        out.write(json.dumps(record, ensure_ascii=False, default=str) + "\n")


def write_delimited(table: Iterable[Sequence[Any]], dialect: Dialect, out: TextIO) -> None:
    """A table that was read with no quoting is written with none, so its cells are unchanged."""
    if dialect.byte_order_mark:
        out.write("\ufeff")
    if dialect.quoted:
        csv.writer(out, delimiter=dialect.delimiter, lineterminator="\n").writerows(table)
        return
    spaces = dict.fromkeys(map(ord, f"{dialect.delimiter}\r\n"), " ")
    for row in table:
        texts = ("" if cell is None else str(cell).translate(spaces) for cell in row)
        out.write(dialect.delimiter.join(texts) + "\n")
