"""What a localisation file knows of a segment beyond its text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mtgauge.formats.localisation.content import Code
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
    source_parts: Sequence[str | Code] = field(default=(), compare=False)
    translation_parts: Sequence[str | Code] = field(default=(), compare=False)
    """Each side's text with its inline codes in place, for people to read."""


class Filling(NamedTuple):
    """A translation for an untranslated segment, with what its reviewer must know."""

    text: str
    notes: tuple[str, ...] = ()
    match: float | None = None
    """The rate of a memory's fuzzy match, from 0 to 100."""
