"""Records with named cells become segments, whichever kind of file they came from."""

import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, cast

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair, best_tags, parse_pair
from mtgauge.core.segments import Role, Segment
from mtgauge.formats.inputs import Input, ReadOptions

# Which of a table's columns holds what.


HEADER_ROWS = 50
"""How far down the header may stand, below titles and notes."""

# Patterns of usual names, best first: beside `mt`, a `target` is not the machine's translation.
USUAL = {
    "source": ["src|source", "original|(source|src|original) (text|segment|sentence|string)"],
    "translation": [
        "mt|hyp|hypothesis|machine translation|mt output",
        "translation|translated text",
        "target|tgt|trg|(target|translation) (text|segment|sentence|string)",
    ],
    "reference": [r"(ref|reference)s?( ?(\d+|[a-d]|text|translation))?"],
    "document": ["doc(ument)? ?id", "doc|document"],
    "pair": ["lp|lang(uage)? ?pair"],
}


class ColumnError(InputError):
    """A table has no column for a role, or several."""


def plain(name: str) -> str:
    """A column's name without the differences that people do not mean."""
    return " ".join(name.replace("_", " ").replace("-", " ").casefold().split())


def find_column(columns: Sequence[str], name: str) -> str | None:
    if name in columns:
        return name
    return next((column for column in columns if plain(column) == plain(name)), None)


def unique(names: Iterable[str], taken: Collection[str] = ()) -> list[str]:
    """The names, with `_2`, `_3` and so on after any that is taken or repeats."""
    used, result, tried = set(taken), [], dict[str, int]()
    for name in names:
        free = name
        while free in used:
            tried[name] = tried.get(name, 1) + 1
            free = f"{name}_{tried[name]}"
        used.add(free)
        result.append(free)
    return result


@dataclass(frozen=True)
class Wanted:
    """What a command must find in a table: some roles, and some columns by name."""

    roles: Collection[Role]
    named: Sequence[str]
    options: ReadOptions
    delimiters: str = "\t,;|"
    """Those to try in a text table, likeliest first."""

    def match(self, header: Sequence[str]) -> dict[str, list[str]]:
        """The candidates for each role, and for the language pair."""
        found = {}
        for role, patterns in USUAL.items():
            if given := self._given(role):
                columns = [find_column(header, name) for name in given]
                found[role] = [] if None in columns else [c for c in columns if c is not None]
                continue
            tiers = ([c for c in header if re.fullmatch(p, plain(c))] for p in patterns)
            best = next((tier for tier in tiers if tier), []) or self._by_language(role, header)
            if role in ("source", "translation"):  # A repeated name, as `unique` spells it.
                best += [twin for column in best if (twin := f"{column}_2") in header]
            found[role] = best
        # A column that the user gave one role keeps no other.
        claimed = {column for role in found if self._given(role) for column in found[role]}
        return {
            role: columns if self._given(role) else [c for c in columns if c not in claimed]
            for role, columns in found.items()
        }

    def _given(self, role: str) -> Sequence[str]:
        given = getattr(self.options, f"{role}_column", None)
        listed = [given] if isinstance(given, str | int) else given or ()
        return [str(name) for name in listed if name != ""]

    def _by_language(self, role: str, header: Sequence[str]) -> list[str]:
        """Localisation sheets head their columns with language tags."""
        pair = self.options.languages
        if not pair or role not in ("source", "translation"):
            return []
        tag = pair.source if role == "source" else pair.target
        if len(header) > 2 and plain(header[0]) in ("id", "no"):
            header = header[1:]  # It numbers the rows, and is not Indonesian or Norwegian.
        exact = [column for column in header if plain(column) == plain(tag)]
        return exact or list(best_tags(tag, [c for c in header if len(c) < 20], any_script=True))

    def lacks(self, header: Sequence[str]) -> list[str]:
        """What keeps this row from being the header."""
        found = self.match(header)
        given = [name for role in USUAL for name in self._given(role)]
        lacking = [f"'{n}'" for n in (*given, *self.named) if find_column(header, n) is None]
        usual = (role for role in USUAL if role in self.roles and not self._given(role))
        return lacking + [role for role in usual if not found[role]]

    def not_found(self, name: str, rows: Iterable[Sequence[str]]) -> InputError:
        """The error for a table in which none of these first rows is the header."""
        rows = [row for row in rows if any(cell.strip() for cell in row)]
        if not rows:
            return InputError(f"{name} has no segments.")
        if rows[0][0].count("\0") > 1:
            return InputError(
                f"{name} is not UTF-8 text. Save it as UTF-8, or name its encoding, as in "
                "--encoding utf-16le."
            )
        nearest = min(rows, key=lambda row: (len(self.lacks(row)), len(row) < 2))
        lacking = self.lacks(nearest)
        shown = ", ".join(repr(cell[:30]) for cell in nearest[:20])
        options = " and ".join(f"--{role}-column" for role in lacking if role in USUAL)
        message = f"{name} has no {' or '.join(lacking)} column. It has: {shown}."
        if options:
            message += f" Name the column with {options}, and add --no-header if it has no header."
        if len(nearest) < 2:
            message += f" The header must be in the first {HEADER_ROWS} rows."
        return ColumnError(message)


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
