"""Records with named cells become segments, whichever kind of file they came from."""

import logging
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any, cast

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, best_tags, parse_pair
from mtgauge.core.segments import Role, Segment
from mtgauge.core.tabular import unique
from mtgauge.formats.inputs import Input, ReadOptions, Survey, Surveyed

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
Record = tuple[str, Mapping[str, Any]]
"""Where a record stands, and its cells."""
MAX_COLUMNS = 16_384
"""As many as Excel has."""
MISSING = {"", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "hallucination"}
"""How tables say that there is no number. The last is WMT's mark on rows that it does not score."""
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e(-\d{1,3}|\+?\d{1,2}))?")

log = logging.getLogger(__name__)


class ColumnError(InputError):
    """A table has no column for a role, or several."""


def plain(name: str) -> str:
    """Return a column's name without the differences that people do not mean."""
    return " ".join(name.replace("_", " ").replace("-", " ").casefold().split())


def find_column(columns: Sequence[str], name: str) -> str | None:
    if name in columns:
        return name
    return next((column for column in columns if plain(column) == plain(name)), None)


@dataclass(frozen=True)
class Needs:
    """What a run must find in a file: some roles, and some columns by name."""

    roles: Collection[Role]
    columns: Sequence[str]
    options: ReadOptions
    delimiters: str = "\t,;|"
    """The delimiters to try in a text table, likeliest first."""

    def match(self, header: Sequence[str]) -> dict[str, list[str]]:
        """Return the columns that could hold each role, and the language pair."""
        by_role = {}
        for role, patterns in USUAL.items():
            if given := self._given(role):
                columns = [find_column(header, name) for name in given]
                by_role[role] = [] if None in columns else [c for c in columns if c is not None]
                continue
            tiers = ([c for c in header if re.fullmatch(p, plain(c))] for p in patterns)
            best = next((tier for tier in tiers if tier), []) or self._by_language(role, header)
            if role in ("source", "translation"):  # A repeated name, as `unique` spells it.
                best += [twin for column in best if (twin := f"{column}_2") in header]
            by_role[role] = best
        # A column that the user gave one role keeps no other.
        claimed = {column for role in by_role if self._given(role) for column in by_role[role]}
        return {
            role: columns if self._given(role) else [c for c in columns if c not in claimed]
            for role, columns in by_role.items()
        }

    def _given(self, role: str) -> Sequence[str]:
        given = getattr(self.options, f"{role}_column", None)
        listed = [given] if isinstance(given, str | int) else given or ()
        return [str(name) for name in listed if name != ""]

    def _by_language(self, role: str, header: Sequence[str]) -> list[str]:
        """Find a side's columns in a sheet that is headed with language tags."""
        pair = self.options.languages
        if not pair or role not in ("source", "translation"):
            return []
        tag = pair.source if role == "source" else pair.target
        if len(header) > 2 and plain(header[0]) in ("id", "no"):
            header = header[1:]  # It numbers the rows, and is not Indonesian or Norwegian.
        exact = [column for column in header if plain(column) == plain(tag)]
        return exact or list(best_tags(tag, [c for c in header if len(c) < 20], any_script=True))

    def lacks(self, header: Sequence[str]) -> list[str]:
        """Return the roles and columns whose lack keeps this row from being the header."""
        by_role = self.match(header)
        given = [name for role in USUAL for name in self._given(role)]
        lacking = [f"'{n}'" for n in (*given, *self.columns) if find_column(header, n) is None]
        usual = (role for role in USUAL if role in self.roles and not self._given(role))
        return lacking + [role for role in usual if not by_role[role]]

    def not_found(self, name: str, rows: Iterable[Sequence[str]]) -> InputError:
        """Return the error for a table in which none of these first rows is the header."""
        rows = [row for row in rows if any(cell.strip() for cell in row)]
        if not rows:
            return InputError(f"{name} has no segments.")
        if rows[0][0].count("\0") > 1:
            return InputError(
                f"{name} is not UTF-8 text. Save it as UTF-8, or name its encoding, as in "
                f"{option('encoding', 'utf-16le')}."
            )
        nearest = min(rows, key=lambda row: (len(self.lacks(row)), len(row) < 2))
        lacking = self.lacks(nearest)
        shown = ", ".join(repr(cell[:30]) for cell in nearest[:20])
        options = " and ".join(option(f"{role}_column") for role in lacking if role in USUAL)
        message = f"{name} has no {' or '.join(lacking)} column. It has: {shown}."
        if options:
            message += f" Name the column with {options},"
            message += f" and add {option('header', False)} if it has no header."
        if len(nearest) < 2:
            message += f" The header must be in the first {HEADER_ROWS} rows."
        return ColumnError(message)


def cell_text(value: Any) -> str:
    """Return a cell as a person sees it."""
    if isinstance(value, bool):
        return str(value).upper()
    return "" if value is None else str(value)


def cell_number(value: Any, place: str) -> float | None:
    """Read a score, with a decimal point or comma. A cell may say that there is none."""
    if getattr(value, "ndim", None) == 0:  # One of NumPy's or torch's numbers.
        value = value.item()
    text = unicodedata.normalize("NFKC", cell_text(value)).strip().casefold()
    text = text.replace("−", "-").removesuffix("%").rstrip()
    if text in MISSING:
        return None
    if len(text) > 60 or not NUMBER.fullmatch(text):
        raise InputError(f"{place}: {cell_text(value)[:40]!r} is not a number.")
    return float(text.replace(",", "."))


def _is_number(value: Any) -> bool:
    try:
        cell_number(value, "")
    except InputError:
        return False
    return True


def is_blank_row(cells: Iterable[Any]) -> bool:
    return not any(cell_text(cell).strip() for cell in cells)


def column_names(header: Sequence[Any], has_header: bool) -> list[str]:
    """Return the header's cells as distinct keys, or else the columns' numbers."""
    return (
        unique(map(cell_text, header)) if has_header else [str(n + 1) for n in range(len(header))]
    )


def check_width(name: str, cells: Sized) -> None:
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{name} has more than {MAX_COLUMNS:,} columns. Keep those that you need.")


def cut_short(place: str, column: str) -> InputError:
    return InputError(f"{place} has no {column!r}. Is the row cut short or split?")


def read_records(
    name: str,
    header: Sequence[str],
    records: Callable[[], Iterator[Record]],
    needs: Needs,
    reading: str,
) -> Input:
    """Check every record once, and log how the table was read, which `reading` describes."""
    if needs.lacks(header):
        raise needs.not_found(name, [header])
    by_role = needs.match(header)
    for role in needs.roles:
        if role != "reference" and len(by_role[role]) > 1:
            raise ColumnError(
                f"{name} has more than one {role} column: {', '.join(by_role[role])}. "
                f"Choose one with {option(f'{role}_column')}."
            )
    by_role = {r: cs for r, cs in by_role.items() if len(cs) == 1 or (cs and r == "reference")}
    needed = [column for role in needs.roles if role != "reference" for column in by_role[role]]
    default_pair = needs.options.languages

    def text(cells: Mapping[str, Any], role: str, place: str) -> str:
        value = cells.get(by_role[role][0]) if role in by_role else None
        if isinstance(value, list | dict):
            raise InputError(f"{place}: the {role} must be text, not a list or an object.")
        return cell_text(value)

    def pair(cells: Mapping[str, Any], place: str) -> Pair | None:
        written = text(cells, "pair", place).strip()
        try:
            return parse_pair(written) if written else default_pair
        except InputError as error:
            raise InputError(f"{place}, column {by_role['pair'][0]}: {error}") from error

    def read() -> Iterator[Segment]:
        for place, cells in records():
            if lacking := [column for column in needed if column not in cells]:
                raise cut_short(place, lacking[0])
            listed = (cells.get(column) for column in by_role.get("reference", ()))
            references = [
                r for cell in listed for r in (cell if isinstance(cell, list) else [cell])
            ]
            # Beside a reference, a blank cell is no second one: TER would count its length of 0.
            references = [r for r in references if not is_blank_row([r])] or references[:1]
            yield Segment(
                text(cells, "source", place),
                text(cells, "translation", place),
                tuple(map(cell_text, references)),
                pair(cells, place),
                text(cells, "document", place).strip() if "document" in by_role else None,
                cells,
                place,
            )

    count, survey = 0, Survey()
    numeric = {name: find_column(header, name) or name for name in needs.columns}
    for segment in read():
        count += 1
        survey.add(segment)
        if numeric:
            numeric = {n: c for n, c in numeric.items() if _is_number(segment.fields.get(c))}
    survey.numeric_columns = set(numeric)
    if not count:
        raise InputError(f"{name} has no segments below its header.")
    used = (f"{role} in {' and '.join(map(repr, by_role[role]))}" for role in sorted(needs.roles))
    log.info("Read %s as %s.", name, ", ".join([reading, *used]))
    roles = frozenset(cast(Role, role) for role in by_role if role != "pair")
    column = by_role.get("translation", ["translation"])[0]
    surveyed = Surveyed(read, survey)
    return Input(name, count, tuple(header), roles, surveyed, translation_column=column)
