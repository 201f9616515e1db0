"""Records with named cells become segments, whichever kind of file they came from."""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, cast

from mtgauge.errors import InputError
from mtgauge.formats.columns import ColumnError, Wanted, unique
from mtgauge.formats.inputs import Input
from mtgauge.languages import Pair, parse_pair
from mtgauge.segments import Role, Segment

Record = tuple[str, Mapping[str, Any]]
"""Where a record stands, and its cells."""

MAX_COLUMNS = 16_384
"""As many as Excel has."""
MISSING = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "hallucination"}
"""How tables say that there is no number. The last is WMT's mark on rows that it does not score."""
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e(-\d{1,3}|\+?\d{1,2}))?")

log = logging.getLogger(__name__)


def cell_text(value: Any) -> str:
    """A cell as a person sees it."""
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def cell_number(value: Any, place: str) -> float | None:
    """A score, with a decimal point or comma; None where the cell says that there is none."""
    if getattr(value, "ndim", None) == 0:  # One of NumPy's or torch's numbers.
        value = value.item()
    text = unicodedata.normalize("NFKC", cell_text(value)).strip().casefold()
    text = text.replace("−", "-").removesuffix("%").rstrip()
    if text in MISSING:
        return None
    if len(text) > 60 or not NUMBER.fullmatch(text):
        raise InputError(f"{place}: {cell_text(value)[:40]!r} is not a number.")
    return float(text.replace(",", "."))


def is_blank(cells: Iterable[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells)


def column_names(header: Sequence[Any], named: bool) -> list[str]:
    """The header's cells as distinct keys, or the columns' numbers where the row is no header."""
    return unique(map(cell_text, header)) if named else [str(n + 1) for n in range(len(header))]


def check_width(name: str, cells: Sized) -> None:
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns. Keep those that you need.")


def cut_short(place: str, column: str) -> InputError:
    return InputError(f"{place} has no {column!r}. Is the row cut short or split?")


def read_records(
    name: str,
    header: Sequence[str],
    records: Callable[[], Iterator[Record]],
    wanted: Wanted,
    reading: str,
) -> Input:
    """Check every record once, and say how the table was read."""
    found = wanted.match(header)
    for role in wanted.roles:
        if role != "reference" and len(found[role]) > 1:
            raise ColumnError(
                f"{name} has more than one {role} column: {', '.join(found[role])}. "
                f"Choose one with --{role}-column."
            )
    found = {role: cs for role, cs in found.items() if len(cs) == 1 or (cs and role == "reference")}
    needed = [column for role in wanted.roles if role != "reference" for column in found[role]]
    default_pair = wanted.options.languages

    def text(cells: Mapping[str, Any], role: str, place: str) -> str:
        value = cells.get(found[role][0]) if role in found else None
        if isinstance(value, list | dict):
            raise InputError(f"{place}: the {role} must be text, not a list or an object.")
        return cell_text(value)

    def pair(cells: Mapping[str, Any], place: str) -> Pair | None:
        written = text(cells, "pair", place).strip()
        try:
            return parse_pair(written) if written else default_pair
        except InputError as error:
            raise InputError(f"{place}, column {found['pair'][0]}: {error}") from error

    def read() -> Iterator[Segment]:
        for place, cells in records():
            if lacking := [column for column in needed if column not in cells]:
                raise cut_short(place, lacking[0])
            listed = (cells.get(column) for column in found.get("reference", ()))
            references = [
                r for cell in listed for r in (cell if isinstance(cell, list) else [cell])
            ]
            # Beside a reference, a blank cell is no second one: TER would count its length of 0.
            references = [r for r in references if not is_blank([r])] or references[:1]
            yield Segment(
                text(cells, "source", place),
                text(cells, "translation", place),
                tuple(map(cell_text, references)),
                pair(cells, place),
                text(cells, "document", place).strip() if "document" in found else None,
                cells,
                place,
            )

    columns, count = dict.fromkeys(header), 0
    for segment in read():
        count += 1
        columns.update(dict.fromkeys(segment.fields))
    if not count:
        raise InputError(f"{name} has no segments below its header.")
    used = (f"{role} in {' and '.join(map(repr, found[role]))}" for role in sorted(wanted.roles))
    log.info("Read %s as %s.", name, ", ".join([reading, *used]))
    roles = frozenset(cast(Role, role) for role in found if role != "pair")
    return Input(name, count, tuple(columns), roles, read)
