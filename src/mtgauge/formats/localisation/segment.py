"""What a localisation file knows of a segment beyond its text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mtgauge.formats.localisation.content import Code
from mtgauge.segments import Segment

LOCKED, UNTRANSLATED, FUZZY, KEYED = "locked", "untranslated", "fuzzy", "keyed"
Unseen = Literal["waiting", "unstated", "triaged"]
"""Why no person may have read a translation: it is not confirmed, its format counts a segment with
no state as a draft, or `triage` accepted it."""


class Limit(NamedTuple):
    """The room that a file gives to a translation."""

    most: int
    unit: Literal["characters", "bytes"] = "characters"
    shared_with: str = ""
    """The translations of the unit's other segments, which count too."""


@dataclass(frozen=True, slots=True)
class UnitSegment(Segment):
    """Its text holds no inline codes."""

    lost_codes: tuple[str, ...] = ()
    added_codes: tuple[str, ...] = ()
    plural: str | None = None
    """The source's plural, if this is one form of a plural message."""
    counts: tuple[int, ...] = ()
    """The first few counts that a plural form serves, where they are known."""
    wrong_forms: tuple[int, int] | None = None
    """How many plural forms its PO entry has and should have, if it has too few."""
    formats: tuple[str, ...] = ()
    """A PO entry's format flags without their ending, such as `c` or `no-python`."""
    limits: tuple[Limit, ...] = ()
    unseen: Unseen | None = None
    source_parts: Sequence[str | Code] = field(default=(), compare=False)
    translation_parts: Sequence[str | Code] = field(default=(), compare=False)
    """Each side's text with its inline codes in place, for people to read."""


class Filling(NamedTuple):
    """A translation for an untranslated segment, with what its reviewer must know."""

    text: str
    notes: tuple[str, ...] = ()
    match: float | None = None
    """The rate of a memory's fuzzy match, from 0 to 100."""
