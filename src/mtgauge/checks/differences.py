"""Compares what a source and its translation hold, and puts the difference into a flag."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from mtgauge.core.segments import Flag, Severity

MOST_SHOWN, LONGEST_SHOWN = 5, 80
"""A flag's detail names this many items at most, each cut to this many characters."""


class Argument(NamedTuple):
    """A value that a program fills into a message."""

    name: str
    """An argument that has no name goes by its number."""
    type: str
    text: str
    """This is the field that shows the argument, as it is written."""


class Parsed(NamedTuple):
    """The arguments that a message takes, in any placeholder syntax."""

    arguments: Sequence[Argument]
    fault: str | None = None
    """It says why the program cannot use the message, as the rest of "The translation …"."""
    styles: frozenset[str] = frozenset()
    """The message has fields of these styles: named, numbered or unnumbered."""

    @property
    def fields(self) -> dict[tuple[str, str], str]:
        """Map each argument's name and type to its text."""
        return {(name, kind): text for name, kind, text in self.arguments}


def changes(source: Parsed, translation: Parsed) -> tuple[list[str], list[str]]:
    """Return the fields that the translation lost, and those that it added."""
    before, after = source.fields, translation.fields
    return (
        [text for key, text in before.items() if key not in after],
        [text for key, text in after.items() if key not in before],
    )


def verdict(lost: list[str], added: list[str], fault: str | None) -> Flag | None:
    """Return the `placeholder` flag that says most plainly what is wrong, if anything is."""
    missing, extra = Counter(lost) - Counter(added), Counter(added) - Counter(lost)
    if fault and not (fault.startswith("has a bare") and missing):
        return Flag("placeholder", f"The translation {fault}.")
    if lost and not missing and not extra:
        return Flag("placeholder", f"{listed(lost)} stand in another order, and have no numbers.")
    return difference("placeholder", missing, extra)


def difference(
    name: str, lost: Collection[str], added: Collection[str], severity: Severity = "error"
) -> Flag | None:
    """Return a flag of this name that says what was lost and added, or None if nothing was."""
    if not lost and not added:
        return None
    lacks, has = listed(lost), listed(added)
    if lacks and has:
        return Flag(name, f"The translation has {has} where the source has {lacks}.", severity)
    if lacks:
        return Flag(name, f"The translation lacks {lacks}.", severity)
    return Flag(name, f"The translation adds {has}.", severity)


def listed(items: Iterable[str]) -> str:
    """Name the first few distinct items, each on one line, and count the rest."""
    distinct = [" ".join(item.split()) for item in dict.fromkeys(items)]
    shown = ", ".join(
        f"{item[:LONGEST_SHOWN]}…" if len(item) > LONGEST_SHOWN else item
        for item in distinct[:MOST_SHOWN]
    )
    more = len(distinct) - MOST_SHOWN
    return f"{shown} and {more} more" if more > 0 else shown
