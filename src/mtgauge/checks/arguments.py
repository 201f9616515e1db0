"""The arguments that a message takes, in any syntax, and whether a translation takes the same."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from mtgauge.core.segments import Flag

# The sentence that says what a translation lost and what it gained.


SHOWN, LONGEST = 5, 80


def listed(items: Iterable[str]) -> str:
    distinct = [" ".join(item.split()) for item in dict.fromkeys(items)]
    shown = ", ".join(item[:LONGEST] + "…" * (len(item) > LONGEST) for item in distinct[:SHOWN])
    return shown + f" and {len(distinct) - SHOWN} more" * (len(distinct) > SHOWN)


def difference(name: str, lost: Collection[str], added: Collection[str]) -> Flag | None:
    if not lost and not added:
        return None
    lacks, has = listed(lost), listed(added)
    if lacks and has:
        return Flag(name, f"The translation has {has} where the source has {lacks}.")
    if lacks:
        return Flag(name, f"The translation lacks {lacks}.")
    return Flag(name, f"The translation adds {has}.")


COUNT = re.compile(r"%.*[diu]$|%L?n$|%1$|count|num|total|\bn\b", re.IGNORECASE)
"""A field that looks as if it showed a plural's count."""


class Argument(NamedTuple):
    name: str
    """Its name or its number."""
    type: str
    text: str
    """The field that shows it, as written."""


class Parsed(NamedTuple):
    arguments: Sequence[Argument]
    fault: str | None = None
    """Why the program cannot use the message. It continues "The translation …"."""
    styles: frozenset[str] = frozenset()
    """Which of named, numbered and unnumbered fields it has."""

    @property
    def fields(self) -> dict[tuple[str, str], str]:
        """Each argument's text, by its name and type."""
        return {(name, kind): text for name, kind, text in self.arguments}


def changes(source: Parsed, translation: Parsed) -> tuple[list[str], list[str]]:
    """The fields that the translation lost, and those that it added."""
    before, after = source.fields, translation.fields
    return (
        [text for key, text in before.items() if key not in after],
        [text for key, text in after.items() if key not in before],
    )


def verdict(lost: list[str], added: list[str], fault: str | None) -> Flag | None:
    """The flag that says most plainly what is wrong, if anything is."""
    missing, extra = Counter(lost) - Counter(added), Counter(added) - Counter(lost)
    if fault and not (fault.startswith("has a bare") and missing):
        return Flag("placeholder", f"The translation {fault}.")
    if lost and not missing and not extra:
        return Flag("placeholder", f"{listed(lost)} stand in another order, and have no numbers.")
    return difference("placeholder", missing, extra)
