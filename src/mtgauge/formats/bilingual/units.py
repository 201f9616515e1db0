"""What the localisation formats share: a file is a stream of units, and a unit holds segments."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, zip_longest
from typing import NamedTuple, Protocol, TypeVar

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair, agree, language_of, standard_tag
from mtgauge.core.segments import Result, Role, Segment
from mtgauge.formats.bilingual.content import (
    KEYED,
    LOCKED,
    UNTRANSLATED,
    BrokenCodes,
    Code,
    Content,
    Filling,
    Limit,
    Tagged,
    UnitSegment,
    Unseen,
    distinct,
    has_plural,
    reversed_codes,
    unmatched,
)
from mtgauge.formats.inputs import Input, Native
from mtgauge.formats.lines import aligned_count, plain_lines, reference_columns
from mtgauge.formats.tables import Wanted, find_column
from mtgauge.formats.text import Declared, InputFile

# The languages that a file names, and those that the user asks for.


@lru_cache(maxsize=1024)
def file_pair(name: str, source: str | None, target: str | None, asked: Pair | None) -> Pair | None:
    """The file's own languages. The user's fill in what it lacks, and may not contradict it."""
    source, target = standard_tag(source or ""), standard_tag(target or "")
    if source == target:
        target = None  # A template, as some tools export it.
    if asked is None:
        return Pair(source, target) if source and target else None
    pair = Pair(source or asked.source, target or asked.target)
    if not all(agree(own, tag, any_script=True) for own, tag in zip(pair, asked, strict=True)):
        raise InputError(
            f"{name} says that it is {pair}, not {asked}. Leave out -l, or correct the file."
        )
    return pair


# What is written into a file about one segment.


OURS = "mtgauge"
SHOWN_SPANS = 10
ACCEPTED, FOR_REVIEW = "decision: accept", "decision: review"
"""How notes and comments begin after `triage`."""


def remarks(result: Result) -> list[tuple[str, str]]:
    """Each is a name and one line of text."""
    found = [("decision", result.decision), ("reason", result.reason)]
    for name, score in result.scores.items():
        value = score.value
        shown = (
            f"none ({score.reason})" if value is None else f"{value:.{2 if abs(value) > 2 else 4}f}"
        )
        found.append((name, shown))
    found += [("flag", f"{flag.name}: {flag.detail}") for flag in result.flags]
    text = result.segment.translation
    spans = [span for score in result.scores.values() for span in score.spans][:SHOWN_SPANS]
    found.append(("errors", ", ".join(f'"{text[s.start : s.end]}" ({s.severity})' for s in spans)))
    return [(name, " ".join(value.split())) for name, value in found if value]


def sentence(result: Result) -> str:
    return " | ".join(f"{name}: {value}" for name, value in remarks(result))


def overall(results: list[Result | None]) -> str | None:
    """The decision on segments that share one state. One that was not scored needs review."""
    decisions = {result.decision for result in results if result}
    if decisions <= {None}:
        return None
    return "accept" if decisions == {"accept"} and all(results) else "review"


# Localisation files beside others: as the systems of a comparison, or with references.


def with_references(segments: Input, references: Sequence[InputFile | Input]) -> Input:
    """A text file has one line for each segment, or one for each that is scored."""
    if not references:
        return segments
    states = Counter(segment.skipped for segment in segments)
    # Where there are only keys, the translations can still be held against their references.
    only_keys = states[KEYED] > 0 and not states[None]
    scored = states[KEYED] if only_keys else states[None]
    names = reference_columns(len(references))
    counts = []
    for reference in references:
        if isinstance(reference, Input):
            _check_sources(segments, reference)
            counts.append(len(reference))
        else:
            filled, lines = aligned_count([reference]), sum(1 for _ in reference.lines())
            # Blank last lines may stand for untranslated segments.
            counts.append(len(segments) if scored < filled <= len(segments) <= lines else filled)
        if counts[-1] not in (len(segments), scored):
            raise InputError(
                f"{reference.name} has {counts[-1]:,} lines but {segments.name} has "
                f"{len(segments):,} segments, {scored:,} of them translated. Give one line each."
            )

    def texts(reference: InputFile | Input, count: int) -> Iterator[str]:
        if isinstance(reference, Input):
            return (segment.translation for segment in reference)
        return islice(plain_lines(reference), count)

    def read() -> Iterator[Segment]:
        columns = [
            (texts(r, n), n == len(segments)) for r, n in zip(references, counts, strict=True)
        ]
        for segment in segments:
            if only_keys and segment.skipped == KEYED:
                segment = replace(segment, skipped=None)
            own = tuple(next(c) if every or not segment.skipped else "" for c, every in columns)
            fields = {**segment.fields, **dict(zip(names, own, strict=True))}
            yield replace(segment, references=own, fields=fields)

    roles = frozenset[Role]({*segments.roles, "reference"})
    if only_keys:
        roles -= {"source"}
    return replace(segments, columns=(*segments.columns, *names), roles=roles, read=read)


def as_systems(systems: Sequence[Input]) -> Input:
    """Each file's segments follow the last's, named in `system`."""
    if len(systems) == 1:
        return systems[0]
    for system in systems[1:]:
        _check_sources(systems[0], system)

    def read() -> Iterator[Segment]:
        for system in systems:
            yield from (replace(s, fields={"system": system.name, **s.fields}) for s in system)

    columns = tuple(dict.fromkeys(["system", *(c for system in systems for c in system.columns)]))
    return Input(systems[0].name, sum(map(len, systems)), columns, systems[0].roles, read)


def _check_sources(one: Input, other: Input) -> None:
    for a, b in zip_longest(one, other):
        if a is None or b is None or a.source != b.source:
            raise InputError(
                f"{one.name} and {other.name} differ in their sources, at {(b or a).place}. "
                "They must be translations of the same file."
            )


T = TypeVar("T")
Parts = Sequence[str | Code]
KEY = re.compile(
    r"[A-Za-z_][\w-]*+(?:(?:[./]|::?)[\w-]++)++|[A-Za-z][A-Za-z\d]*+(?:_[A-Za-z\d]++)++", re.ASCII
)
"""How programs name their messages: basket.empty, or BASKET_EMPTY."""
LOWER_CASE_WORD = re.compile(r"(?<!\S)[^\W\dA-Z_]{2,}[.,!?:]?(?!\S)")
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
    wrong_forms: tuple[int, int] | None = None
    formats: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    stateless: bool = True
    """Whether nothing in the file says that a translator has been at the translation."""
    prefilled: bool = False
    """Whether tools write this format with the source in place of a missing translation."""
    outdated: bool = False
    """Whether the file asks for a new translation in place of the one that it has."""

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


class _Traits(NamedTuple):
    """What a slot shows by itself. What that means depends on the rest of its file."""

    skipped: str | None
    outdated: bool
    copy: bool
    """Its translation into another language is its source, and nobody has confirmed that."""
    prefilled: bool
    """It is such a copy of running text, in a format where tools leave those."""
    named: bool
    """Its source is one word, which is also its id or name."""
    like_key: bool


def _traits(slot: Slot) -> _Traits:
    source, translation, pair = slot.source.text, slot.translation.text, slot.pair
    copy = source == translation and slot.stateless and not slot.skipped
    copy = copy and not (pair and language_of(pair.source) == language_of(pair.target))
    # A file name or an address is translated as another, and a key as text.
    like_key = bool(KEY.fullmatch(source)) and not KEY.fullmatch(translation)
    return _Traits(
        slot.skipped,
        slot.outdated,
        copy,
        prefilled=copy and slot.prefilled and len(LOWER_CASE_WORD.findall(source)) > 1,
        named=" " not in source and source in (slot.fields.get("id"), slot.fields.get("context")),
        like_key=like_key,
    )


class _Verdicts:
    """Says of each slot whether it is scored and whether it is to be translated."""

    def __init__(self, tally: Counter[_Traits]) -> None:
        keys = sum(count for traits, count in tally.items() if traits.like_key)
        self._mostly_keys = keys > 1 and 2 * keys > tally.total()
        self._only_copies = all(traits.copy for traits in tally if not traits.skipped)

    def skipped(self, traits: _Traits) -> str | None:
        if self._mostly_keys:
            keyed = traits.like_key or traits.named
        else:
            keyed = traits.like_key and traits.named
        return KEYED if keyed and traits.skipped != LOCKED else traits.skipped

    def to_translate(self, traits: _Traits) -> bool:
        """A copy is scored as well, since an engine that copies its input must be caught."""
        if skipped := self.skipped(traits):
            return skipped == UNTRANSLATED
        return traits.outdated or traits.prefilled or (traits.copy and self._only_copies)


def read_units(form: str, text: Declared, pieces: Pieces, wanted: Wanted) -> Input:
    """Check the whole file once, and say what it holds."""
    file = _File(text, pieces)
    columns: dict[str, None] = {}
    tally: Counter[_Traits] = Counter()
    pairs: dict[Pair | None, None] = {}
    for slot in file.slots():
        columns |= dict.fromkeys(file.segment(slot, slot.skipped).fields)
        tally[_traits(slot)] += 1
        pairs[slot.pair] = None
    if not tally:
        raise InputError(f"{file.name} has no segments.")
    for name in wanted.named:
        if find_column(list(columns), name) is None:
            raise InputError(f"{file.name} has no '{name}'. It has: {', '.join(columns)}.")
    file.verdicts = _Verdicts(tally)
    states: Counter[str | None] = Counter()
    for traits, count in tally.items():
        states[file.verdicts.skipped(traits)] += count
    counts = ", ".join(
        f"{count:,} {state or 'translated'}" for state, count in states.most_common()
    )
    languages = " and ".join(str(pair) for pair in pairs if pair) or "no language pair"
    log.info("Read %s as %s, %s: %s.", file.name, form.upper(), languages, counts)
    if states[KEYED]:
        log.warning(
            "%s has message keys in place of source text (%s in all), and nothing is scored or "
            "translated from a key. Export the file with the source language's text.",
            *(file.name, f"{states[KEYED]:,}"),
        )
    sides: frozenset[Role] = frozenset({"source", "document"} if form == "xliff" else {"source"})
    waiting = sum(count for traits, count in tally.items() if file.verdicts.to_translate(traits))
    untranslated = Input(file.name, waiting, tuple(columns), sides, file.untranslated)
    native = Native(form, file.annotate, untranslated, file.fill)
    roles = frozenset[Role]({*sides, "translation"})
    return Input(file.name, states.total(), tuple(columns), roles, file.segments, native=native)


class _File:
    def __init__(self, text: Declared, pieces: Pieces) -> None:
        self.name, self._text, self._pieces = text.file.name, text, pieces
        self.verdicts = _Verdicts(Counter())

    def slots(self) -> Iterator[Slot]:
        units = (piece for piece in self._pieces() if not isinstance(piece, bytes))
        return (slot for unit in units for slot in unit.slots if slot.is_segment)

    def segment(self, slot: Slot, skipped: str | None, to_translate: bool = False) -> Segment:
        source = Tagged(slot.source).text if to_translate else slot.source.text
        translation = "" if to_translate else slot.translation.text
        own = {"source": source, "translation": translation, "status": skipped or "translated"}
        return UnitSegment(
            source,
            translation,
            pair=slot.pair,
            document=slot.document,
            fields=slot.fields | own,
            place=f"{self.name} line {slot.line}",
            skipped=None if to_translate else skipped,
            lost_codes=() if to_translate else tuple(code.label for code in slot.lost),
            added_codes=() if to_translate else tuple(code.label for code in slot.added),
            wrong_forms=None if to_translate else slot.wrong_forms,
            formats=slot.formats,
            limits=slot.limits,
            plural=slot.plural,
            counts=slot.counts,
            unseen=slot.unseen,
            source_parts=() if to_translate else slot.source.parts,
            translation_parts=() if to_translate else slot.translation.parts,
        )

    def segments(self) -> Iterator[Segment]:
        for slot in self.slots():
            yield self.segment(slot, self.verdicts.skipped(_traits(slot)))

    def untranslated(self) -> Iterator[Segment]:
        for slot in self.slots():
            if self.verdicts.to_translate(_traits(slot)):
                yield self.segment(slot, UNTRANSLATED, to_translate=True)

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
            return None if result.segment.skipped else result

        return self._rewrite(
            results, lambda u, given: u.annotated([own(s, given) for s in u.slots])
        )

    def fill(self, texts: Iterable[Filling | str | None], refused: list[str]) -> Iterator[bytes]:
        def own(slot: Slot, given: Iterator[Filling | str | None]) -> Filled | None:
            if not slot.is_segment:
                markup = slot.skipped == UNTRANSLATED and slot.source.codes
                return Filled(slot.source.parts) if markup else None
            if not self.verdicts.to_translate(_traits(slot)):
                return None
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
