"""JSON Lines, and a JSON list of objects, which is only read."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from functools import cache, partial
from itertools import islice
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output
from mtgauge.core.tabular import unique
from mtgauge.formats.inputs import Input, TableFile
from mtgauge.formats.records import JsonNumber, LongNumber, Records, as_json, free_names
from mtgauge.formats.tables import Needs, Record, check_width, read_records
from mtgauge.formats.text import InputFile

MEMBER = re.compile(r'\s*[{,]\s*("(?:[^"\\]++|\\.)*+")\s*:\s*')
"""Matches what stands before a value in an object."""


def read(file: InputFile, needs: Needs) -> Input:
    is_list = file.first_line().startswith("[")
    items = _parsed("".join(file.lines()), file.name) if is_list else None

    def records() -> Iterator[Record]:
        for place, value in _lines(file) if items is None else _items(file, items):
            if not isinstance(value, dict):
                raise InputError(f'{place} must be an object, such as {{"src": "…", "mt": "…"}}.')
            yield place, value

    def table(keyed: Iterable[Record], records: Callable[[], Iterator[Record]]) -> Input:
        header = list(dict.fromkeys(key for _, record in keyed for key in record))
        check_width(file.name, header)
        segments = read_records(file.name, header, records, needs, "JSON")
        return segments if is_list else replace(segments, original=_LinesFile(file, header))

    # Most files have all their keys in the first record, and need no pass to collect them.
    with suppress(InputError):
        return table(islice(records(), 1), lambda: _with_first_keys(records()))
    return table(records(), records)


def write(records: Records, form: str, output: Output) -> None:
    extended = _extender(records.segments.columns, records.added)
    with output.text() as out:
        for fields, values in filter(None, records.rows):
            text = fields.text.strip() if isinstance(fields, _Line) else as_json(dict(fields))
            out.write(extended(text, values) + "\n")


class _Line(dict[str, Any]):
    """A record with the `text` of its line, which output repeats."""

    __slots__ = ("text",)
    text: str


@dataclass(frozen=True)
class _LinesFile(TableFile):
    file: InputFile
    header: Sequence[str]
    column: str = ""
    texts: Mapping[int, str] = field(default_factory=dict)
    """The new values of that key, by their records' indices."""

    def with_cells(self, column: str, texts: Mapping[int, str]) -> "_LinesFile":
        return replace(self, column=column, texts=texts)

    def extend(
        self, values: Iterable[Mapping[str, Any]], added: Sequence[str], output: Output
    ) -> None:
        ascii_only = self.file.codec.name != "utf-8"
        extended = _extender(self.header, added, ascii_only)

        def lines() -> Iterator[str]:
            rest = self.file.lines()
            for index, row in enumerate(values):
                while not (line := next(rest)).strip():
                    yield line
                if index in self.texts:
                    text = json.dumps(self.texts[index], ensure_ascii=ascii_only)
                    line = _with_value(line, self.column, text)
                yield extended(line, row)
            yield from rest

        self.file.write_again(lines(), output)


def _with_value(line: str, key: str, value: str) -> str:
    """Replace one member's value in the text of a JSON object, and change nothing else."""
    at, start, end = 0, 0, 0
    while member := MEMBER.match(line, at):
        at = DECODER.raw_decode(line, member.end())[1]
        if json.loads(member[1]) == key:  # Of two members with one key, the last counts.
            start, end = member.end(), at
    return line[:start] + value + line[end:]


def _extender(
    columns: Sequence[str], added: Sequence[str], ascii_only: bool = False
) -> Callable[[str, Mapping[str, Any]], str]:
    """Return a function that adds values to the text of a JSON object, and changes nothing else."""
    free_names(added, columns)  # It warns of each name that is taken.
    names = cache(partial(unique, taken=columns))
    encode = json.JSONEncoder(ensure_ascii=ascii_only, default=str).encode

    def extended(text: str, values: Mapping[str, Any]) -> str:
        members = encode(dict(zip(names(tuple(values)), values.values(), strict=True)))[1:-1]
        start, brace, rest = text.rpartition("}")
        comma = ", " if members and start.strip() != "{" else ""
        return f"{start}{comma}{members}{brace}{rest}"

    return extended


def _items(file: InputFile, items: list[Any]) -> Iterator[tuple[str, Any]]:
    return ((f"{file.name} item {number}", item) for number, item in enumerate(items, 1))


def _lines(file: InputFile) -> Iterator[tuple[str, Any]]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            place = f"{file.name} line {number}"
            if isinstance(value := _parsed(line, place), dict):
                value = _Line(value)
                value.text = line
            yield place, value


def _with_first_keys(records: Iterator[Record]) -> Iterator[Record]:
    """Pass the records on, and refuse one that has a key which the first lacks."""
    keys = None
    for place, record in records:
        keys = record.keys() if keys is None else keys
        if not record.keys() <= keys:
            raise InputError(f"{place} has a new key.")
        yield place, record


def _number(text: str) -> float:
    """Read a number with a point or an exponent, and keep its spelling where a float would not."""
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
