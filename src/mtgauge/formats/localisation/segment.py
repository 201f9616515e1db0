"""What a localisation file knows of a segment beyond its text."""

from dataclasses import dataclass
from typing import Literal

from mtgauge.segments import Segment

LOCKED, UNTRANSLATED, FUZZY = "locked", "untranslated", "fuzzy"
Unseen = Literal["waiting", "triaged"]
"""Why no person may have read a translation: it is not confirmed, or `triage` accepted it."""


@dataclass(frozen=True, slots=True)
class UnitSegment(Segment):
    """Its text holds no inline codes."""

    lost_codes: tuple[str, ...] = ()
    added_codes: tuple[str, ...] = ()
    plural: str | None = None
    """The source's plural, if this is a form for so few counts that it may spell them out."""
    counts: tuple[int, ...] = ()
    """The first few counts that a plural form serves."""
    unseen: Unseen | None = None
