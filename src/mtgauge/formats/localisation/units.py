"""What the localisation formats share: a file is a stream of units, and a unit holds segments."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from mtgauge.errors import InputError
from mtgauge.formats.columns import Wanted, find_column
from mtgauge.formats.declared import Declared
from mtgauge.formats.inputs import Input, Native
from mtgauge.formats.localisation.content import (
    Code,
    Content,
    distinct,
    has_plural,
    reversed_codes,
    unmatched,
)
from mtgauge.formats.localisation.segment import LOCKED, UNTRANSLATED, Filling, UnitSegment, Unseen
from mtgauge.formats.localisation.tagged import BrokenCodes, Tagged
from mtgauge.languages import Pair
from mtgauge.segments import Result, Role, Segment

T = TypeVar("T")
Parts = Sequence[str | Code]
log = logging.getLogger(__name__)


@dataclass(slots=True)
class Slot:
    """A segment as its unit holds it."""

    line: int
    source: Content
    translation: Content
    pair: Pair | None
    fields: dict[str, str]
    skipped: str | None = None
    document: str | None = None
    plural: str | None = None
    counts: tuple[int, ...] = ()
    lost: Sequence[Code] = ()
    added: Sequence[Code] = ()
    unseen: Unseen | None = None

    def __post_init__(self) -> None:
        if self.translation.empty and self.skipped != LOCKED:
            self.skipped = UNTRANSLATED
        if not self.skipped and (self.source.codes or self.translation.codes):
            # Protected text and control characters have no label: they are no markup.
            before, after = (
                [c for c in s.codes if c.label] for s in (self.source, self.translation)
            )
            if has_plural(self.source.text):
                before, after = distinct(before), distinct(after)
            self.lost, added = unmatched(before, after)
            early = reversed_codes(before, after)
            self.added = [*added, *(c._replace(label=f"{c.label} before its start") for c in early)]

    @property
    def is_segment(self) -> bool:
        """Not so where there is only markup, and nothing to say of it."""
        return bool(self.source.text.strip() or self.translation.text or self.lost or self.added)


class Filled(NamedTuple):
    """A `Filling` whose inline codes are the file's own again."""

    parts: Parts
    notes: Sequence[str] = ()
    """Each is one line."""
    match: float | None = None


class Unit(Protocol):
    slots: list[Slot]

    def annotated(self, results: list[Result | None]) -> bytes:
        """The unit without our earlier remarks, and with those for each slot that was scored."""

    def filled(self, translations: list[Filled | None]) -> bytes:
        """The unit with a translation in each slot that is given one."""


Pieces = Callable[[], Iterator[bytes | Unit]]


def read_units(form: str, text: Declared, pieces: Pieces, wanted: Wanted) -> Input:
    """Check the whole file once, and say what it holds."""
    file = _File(text, pieces)
    columns: dict[str, None] = {}
    states: Counter[str | None] = Counter()
    pairs: dict[Pair | None, None] = {}
    for segment in file.segments():
        columns |= dict.fromkeys(segment.fields)
        states[segment.skipped] += 1
        pairs[segment.pair] = None
    if not states:
        raise InputError(f"{file.name} has no segments.")
    for name in wanted.named:
        if find_column(list(columns), name) is None:
            raise InputError(f"{file.name} has no '{name}'. It has: {', '.join(columns)}.")
    counts = ", ".join(
        f"{count:,} {state or 'translated'}" for state, count in states.most_common()
    )
    languages = " and ".join(str(pair) for pair in pairs if pair) or "no language pair"
    log.info("Read %s as %s, %s: %s.", file.name, form.upper(), languages, counts)
    sides: frozenset[Role] = frozenset({"source", "document"} if form == "xliff" else {"source"})
    untranslated = Input(file.name, states[UNTRANSLATED], tuple(columns), sides, file.untranslated)
    native = Native(form, file.annotate, untranslated, file.fill)
    roles = frozenset[Role]({*sides, "translation"})
    return Input(file.name, states.total(), tuple(columns), roles, file.segments, native=native)


class _File:
    def __init__(self, text: Declared, pieces: Pieces) -> None:
        self.name, self._text, self._pieces = text.file.name, text, pieces

    def _slots(self) -> Iterator[Slot]:
        units = (piece for piece in self._pieces() if not isinstance(piece, bytes))
        return (slot for unit in units for slot in unit.slots if slot.is_segment)

    def _segment(self, slot: Slot, to_translate: bool = False) -> Segment:
        source = Tagged(slot.source).text if to_translate else slot.source.text
        translation = "" if to_translate else slot.translation.text
        own = {"source": source, "translation": translation, "status": slot.skipped or "translated"}
        return UnitSegment(
            source,
            translation,
            pair=slot.pair,
            document=slot.document,
            fields=slot.fields | own,
            place=f"{self.name} line {slot.line}",
            skipped=None if to_translate else slot.skipped,
            lost_codes=tuple(code.label for code in slot.lost),
            added_codes=tuple(code.label for code in slot.added),
            plural=slot.plural,
            counts=slot.counts,
            unseen=slot.unseen,
            source_parts=() if to_translate else slot.source.parts,
            translation_parts=() if to_translate else slot.translation.parts,
        )

    def segments(self) -> Iterator[Segment]:
        for slot in self._slots():
            yield self._segment(slot)

    def untranslated(self) -> Iterator[Segment]:
        for slot in self._slots():
            if slot.skipped == UNTRANSLATED:
                yield self._segment(slot, to_translate=True)

    def annotate(self, results: Iterable[Result]) -> Iterator[bytes]:
        def own(slot: Slot, given: Iterator[Result]) -> Result | None:
            if not slot.is_segment:
                return None
            result = self._next(given)
            texts = (result.segment.source, result.segment.translation)
            if texts != (slot.source.text, slot.translation.text):
                raise InputError(
                    f"{self.name} line {slot.line} is not the segment that was scored. "
                    "Give all of the file's results, in order, and do not edit it meanwhile."
                )
            return None if slot.skipped else result

        return self._rewrite(
            results, lambda u, given: u.annotated([own(s, given) for s in u.slots])
        )

    def fill(self, texts: Iterable[Filling | str | None], refused: list[str]) -> Iterator[bytes]:
        def own(slot: Slot, given: Iterator[Filling | str | None]) -> Filled | None:
            if slot.skipped != UNTRANSLATED:
                return None
            if not slot.is_segment:
                return Filled(slot.source.parts) if slot.source.codes else None
            value = self._next(given)
            text, notes, match = value if isinstance(value, Filling) else Filling(value or "")
            if not text.strip():
                return None
            try:
                lines = [" ".join(note.split()) for note in notes]
                return Filled(Tagged(slot.source).restore(text), lines, match)
            except BrokenCodes as fault:
                refused.append(
                    f"{self.name} line {slot.line} is left empty: the translation {fault}."
                )
                return None

        return self._rewrite(texts, lambda u, given: u.filled([own(s, given) for s in u.slots]))

    def _next(self, given: Iterator[T]) -> T:
        for value in given:
            return value
        raise InputError(f"{self.name} has more segments than there are results. Give one each.")

    def _rewrite(
        self, values: Iterable[T], edit: Callable[[Unit, Iterator[T]], bytes]
    ) -> Iterator[bytes]:
        given = iter(values)
        edited = (p if isinstance(p, bytes) else edit(p, given) for p in self._pieces())
        yield from self._text.encoded(edited, "xmlcharrefreplace")
        for _ in given:
            raise InputError(f"{self.name} has fewer segments than there are results.")
