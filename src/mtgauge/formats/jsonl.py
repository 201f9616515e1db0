"""JSON Lines, and a JSON list of objects."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output
from mtgauge.formats.inputs import Input
from mtgauge.formats.records import JsonLine, JsonNumber, LongNumber, json_extender
from mtgauge.formats.tables import Record, Wanted, check_width, read_records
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
                if isinstance(value := _parsed(line, place), dict):
                    value = JsonLine(value)
                    value.text = line
                yield place, value

    def records() -> Iterator[Record]:
        for place, value in values():
            if not isinstance(value, dict):
                raise InputError(f'{place} must be an object, such as {{"src": "…", "mt": "…"}}.')
            yield place, value

    header = list(dict.fromkeys(key for _, record in records() for key in record))
    check_width(file.name, header)
    if wanted.lacks(header):
        raise wanted.not_found(file.name, [header])

    def extend(each: Iterable[Mapping[str, Any]], added: Sequence[str], output: Output) -> None:
        extended = json_extender(header, added, ascii_only=file.codec.name != "utf-8")

        def lines() -> Iterator[str]:
            rest = file.lines()
            for ours in each:
                while not (line := next(rest)).strip():
                    yield line
                yield extended(line, ours)
            yield from rest

        file.write_again(lines(), output)

    table = read_records(file.name, header, records, wanted, "JSON")
    return table if listed is not None else replace(table, form="jsonl", extend=extend)


def _number(text: str) -> float:
    """A number with a point or an exponent, which keeps its spelling where a float would not."""
    if repr(number := float(text)) == text:
        return number
    try:
        exact = Decimal(text)
    except InvalidOperation:  # Its exponent alone has some twenty digits.
        return LongNumber(text)
    # A program that prints floats gives the shortest digits, or else up to 17 of them.
    fits = any(
        exact == Decimal(form) for form in (repr(number), f"{number:.16g}", f"{number:.17g}")
    )
    return JsonNumber(text) if fits else LongNumber(text)


DECODER = json.JSONDecoder(parse_float=_number)


def _parsed(text: str, place: str) -> Any:
    try:
        value = DECODER.decode(text)
        if "\\ud" in text.lower():
            json.dumps(value, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{place} is not valid JSON: {error}. Give one object a line, or one list of objects."
        ) from error
    return value
