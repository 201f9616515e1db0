"""The lines above a PO entry: its flags, and our comments."""

import re

from mtgauge.formats.localisation.remarks import OURS
from mtgauge.formats.localisation.segment import FUZZY

COMMENT = f"# {OURS}: "


def is_fuzzy(above: list[str]) -> bool:
    return FUZZY in all_flags(above)


def all_flags(above: list[str]) -> list[str]:
    return [flag for line in above for flag in _flags(line)]


def with_comments(above: list[str], comments: list[str], fuzzy: bool, newline: str) -> list[str]:
    """With these comments in place of our earlier ones, and the fuzzy flag set or not."""
    above = [line for line in above if not line.lstrip().startswith(COMMENT)]
    if fuzzy != is_fuzzy(above):
        above = _add_fuzzy(above, newline) if fuzzy else _remove_fuzzy(above)
    at = len(above)  # Translators' comments come before the other kinds.
    while at and above[at - 1].lstrip()[:2] in ("#.", "#:", "#,", "#=", "#|"):
        at -= 1
    return [*above[:at], *(f"{COMMENT}{comment}{newline}" for comment in comments), *above[at:]]


def _flags(line: str) -> list[str]:
    """Newer versions of gettext read flags after `#=` as well."""
    line = line.strip()
    return line[2:].replace(",", " ").split() if line.startswith(("#,", "#=")) else []


def _add_fuzzy(above: list[str], newline: str) -> list[str]:
    # Of several lines of flags, gettext heeds the last.
    for at in reversed(range(len(above))):
        if _flags(above[at]) and above[at].lstrip().startswith("#,"):
            return [*above[:at], above[at].replace("#,", "#, fuzzy,", 1), *above[at + 1 :]]
    at = next((at for at, line in enumerate(above) if line.startswith("#|")), len(above))
    return [*above[:at], f"#, fuzzy{newline}", *above[at:]]


def _remove_fuzzy(above: list[str]) -> list[str]:
    return [
        re.sub(r",\s*fuzzy\b|(?<=#=)\s*fuzzy\b,?", "", line) if FUZZY in _flags(line) else line
        for line in above
        if _flags(line) != [FUZZY]
    ]
