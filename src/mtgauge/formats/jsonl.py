"""JSON Lines, and a JSON list of objects."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from mtgauge.errors import InputError
from mtgauge.formats.columns import Wanted
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Record, check_width, read_records
from mtgauge.formats.text import InputFile


def read_json(file: InputFile, wanted: Wanted) -> Input:
    first_line = next((line for line in file.lines() if line.strip()), "")
    listed = None
    if first_line.lstrip().startswith("["):
        listed = _parsed("".join(file.lines()), file.name)

    def values() -> Iterator[tuple[str, Any]]:
        if listed is not None:
            yield from ((f"{file.name} item {n}", item) for n, item in enumerate(listed, 1))
            return
        for number, line in enumerate(file.lines(), 1):
            if line.strip():
                place = f"{file.name} line {number}"
                yield place, _parsed(line, place)

    def records() -> Iterator[Record]:
        for place, value in values():
            if not isinstance(value, dict):
                raise InputError(f'{place} must be an object, such as {{"src": "…", "mt": "…"}}.')
            yield place, value

    header = list(dict.fromkeys(key for _, record in records() for key in record))
    check_width(file.name, header)
    if wanted.lacks(header):
        raise wanted.not_found(file.name, [header])
    table = read_records(file.name, header, records, wanted, "JSON")
    return replace(table, form="jsonl" if listed is None else None)


def _parsed(text: str, place: str) -> Any:
    try:
        value = json.loads(text)
        if "\\ud" in text.lower():
            json.dumps(value, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place} is not valid JSON: {error}. Give one object a line, or one list of objects."
        ) from error
    return value
