"""Which of a table's columns holds what."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from mtgauge.errors import InputError
from mtgauge.formats.inputs import ReadOptions
from mtgauge.languages import best_tags
from mtgauge.segments import Role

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
