"""What the localisation formats share: a file is a stream of units, and a unit holds segments."""

import logging
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import NamedTuple, Protocol, TypeVar, cast

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, agree, same_language, standard_tag
from mtgauge.core.segments import Result, Role, Segment
from mtgauge.formats.bilingual.content import (
    KEYED,
    LEFT_OVER,
    LOCKED,
    UNTRANSLATED,
    BrokenCodes,
    Code,
    Content,
    Limit,
    Tagged,
    UnitSegment,
    Unseen,
    distinct,
    has_plural,
    reversed_codes,
    unmatched,
)
from mtgauge.formats.inputs import Filling, Input, LocalisationFile, Revision, Survey, Surveyed
from mtgauge.formats.registry import FORMATS
from mtgauge.formats.tables import Needs, find_column
from mtgauge.formats.text import DeclaredText
from mtgauge.formats.xml import Editor, Element

T = TypeVar("T")
Parts = Sequence[str | Code]
KEY = re.compile(
    r"[A-Za-z_][\w-]*+(?:(?:[./]|::?)[\w-]++)++|[A-Za-z][A-Za-z\d]*+(?:_[A-Za-z\d]++)++", re.ASCII
)
"""How programs name their messages: basket.empty, or BASKET_EMPTY."""
LOWER_CASE_WORD = re.compile(r"(?<!\S)[^\W\dA-Z_]{2,}[.,!?:]?(?!\S)")
OURS = "mtgauge"
SHOWN_SPANS = 10
ACCEPTED, FOR_REVIEW = "decision: accept", "decision: review"
"""How notes and comments begin after `triage`."""
GOOD, BAD = "verdict: good", "verdict: bad"
"""What they say once `fix` has put a reviewer's verdict in."""
FIX = f"{OURS}-fix"
"""Signs the notes that hold a replaced text, which no later run removes."""
BACKLOG = 20_000
"""The most pieces that wait in memory to be written: two for each unit of the largest chunk, and
as many again."""
LOOK_AHEAD = 2_000
"""How many slots tell a single pass whether a file has keys in place of source text."""

log = logging.getLogger(__name__)


class NoSegments(InputError):
    """A file that is sound but holds no text, as Android's dimens.xml does."""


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
    key: str = ""
    context: str = ""
    marks: tuple[str, ...] = ()
    syntax: str = ""
    file: str | None = None
    """The file that `line` is in, if not the one that is read: the source of a missing key."""
    missing: bool = False
    approved: bool = False
    defect: str = ""

    def __post_init__(self) -> None:
        if self.translation.empty and self.skipped not in (LOCKED, LEFT_OVER):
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
        """A slot that holds only markup, with nothing to say of it, is no segment."""
        return bool(self.source.text.strip() or self.translation.text or self.lost or self.added)


class Filled(NamedTuple):
    """A `Filling` whose inline codes are the file's own again."""

    parts: Parts
    notes: Sequence[str] = ()
    """Each note is one line."""
    match: float | None = None
    refuse: Callable[[str], None] = lambda fault: None
    """A unit that cannot take the text calls this, with the end of "the translation …"."""
    approved: bool = False

    @property
    def remark(self) -> str:
        """What a revision leaves in place of our earlier remarks on its segment."""
        return GOOD if self.approved else FOR_REVIEW if self.parts else BAD


class Unit(Protocol):
    """A part of a file that can be written again by itself, such as a PO entry."""

    slots: list[Slot]

    def filled(self, translations: list[Filled | None]) -> bytes:
        """Return the unit with a translation in each slot that is given one."""

    def revised(self, revisions: list[Filled | None]) -> bytes:
        """Return the unit with these slots approved, or else marked for review.

        A revision that has no parts leaves the text. With no revision, the unit is as it came.
        """


class AnnotatedUnit(Unit, Protocol):
    """A unit of a format that has a place for scores and remarks."""

    def annotated(self, results: list[Result | None]) -> bytes:
        """Return the unit without our earlier remarks, and with each scored slot's."""


class MemoryUnit(Unit, Protocol):
    """A unit that a file can do without, as a translation memory can."""

    def kept(self, reasons: list[str]) -> bytes:
        """Return what is left of it without the slots that have a reason to be dropped."""

    def dropped(self, reasons: list[str]) -> bytes:
        """Return the whole unit with the reasons, or nothing if `kept` has all of it."""


class Header:
    """A unit with no segments. A file that gains translations gets its `completed` form, which
    names their language."""

    def __init__(self, raw: bytes, completed: bytes) -> None:
        self.slots: list[Slot] = []
        self._raw, self._completed = raw, completed

    def filled(self, translations: list[Filled | None]) -> bytes:
        return self._completed

    def revised(self, revisions: list[Filled | None]) -> bytes:
        return self._raw

    def annotated(self, results: list[Result | None]) -> bytes:
        return self._raw


def xml_header(element: Element, attribute: str, language: str | None) -> Header:
    """Return the header that is an XML start tag, which lacks `language` if one is given."""
    editor = Editor(element)
    if language:
        editor.set(element, attribute, language)
    return Header(element.raw, editor.result())


Pieces = Callable[[], Iterator[bytes | Unit]]
"""Parses a file into its units and the bytes between them."""


def read_units(
    form: str, text: DeclaredText, pieces: Pieces, needs: Needs, *more: Role, quiet: bool = False
) -> Input:
    """Check the whole file once, and log what it holds unless `quiet`.

    Its segments have a source and a translation, and any `more` roles.
    """
    name = text.file.name
    columns: dict[str, None] = {}
    tally: Counter[_Traits] = Counter()
    pairs: dict[Pair | None, None] = {}
    # Which slots hold keys is known only at the end, so there is a survey for either answer.
    surveys = {mostly_keys: Survey() for mostly_keys in (False, True)}
    for slot in _slots(pieces()):
        segment, traits = _segment(name, slot, slot.skipped), _traits(slot)
        columns |= dict.fromkeys(segment.fields)
        tally[traits] += 1
        pairs[slot.pair] = None
        for mostly_keys, survey in surveys.items():
            if not traits.is_key(mostly_keys):
                survey.add(segment)
    if not tally:
        raise NoSegments(f"{name} has no segments.")
    for column in needs.columns:
        if find_column(list(columns), column) is None:
            raise InputError(f"{name} has no '{column}'. It has: {', '.join(columns)}.")
    sides = frozenset[Role]({"source", *more})
    file = _File(text, pieces, tally, tuple(columns), sides)
    counts = ", ".join(f"{n:,} {state or 'translated'}" for state, n in file.states.most_common())
    languages = " and ".join(str(pair) for pair in pairs if pair) or "no language pair"
    if not quiet:
        log.info("Read %s as %s, %s: %s.", name, FORMATS[form].title, languages, counts)
    if file.states[KEYED]:
        log.warning(
            "%s has message keys in place of source text (%s in all), and nothing is scored or "
            "translated from a key. Export the file with the source language's text.",
            *(name, f"{file.states[KEYED]:,}"),
        )
    read = Surveyed(file.segments, surveys[file.mostly_keys])
    return Input(name, tally.total(), tuple(columns), sides | {"translation"}, read, original=file)


def stream_units(name: str, pieces: Iterable[bytes | Unit]) -> Iterator[UnitSegment]:
    """Yield the segments in one pass, which meets a fault of the file only when it gets there."""
    slots = _slots(pieces)
    first = list(islice(slots, LOOK_AHEAD))
    mostly_keys = _are_mostly_keys(sum(map(_is_like_key, first)), len(first))
    for slot in chain(first, slots):
        may_be_key = mostly_keys or _is_like_key(slot)
        yield _segment(name, slot, _traits(slot).state(mostly_keys) if may_be_key else slot.skipped)


@lru_cache(maxsize=1024)
def file_pair(name: str, source: str | None, target: str | None, asked: Pair | None) -> Pair | None:
    """Return a file's languages. The user's fill in what it lacks, and may not contradict it."""
    source, target = standard_tag(source or ""), standard_tag(target or "")
    if source == target:
        target = None  # A template, as some tools export it.
    if asked is None:
        return Pair(source, target) if source and target else None
    pair = Pair(source or asked.source, target or asked.target)
    if not all(agree(named, tag, any_script=True) for named, tag in zip(pair, asked, strict=True)):
        raise InputError(
            f"{name} says that it is {pair}, not {asked}. "
            f"Leave out {option('pair')}, or correct the file."
        )
    return pair


def remarks(result: Result) -> list[tuple[str, str]]:
    """Return what is written into a file about a result, each as a name and one line of text."""
    named = [("decision", result.decision), ("reason", result.reason)]
    for name, score in result.scores.items():
        value = score.value
        shown = (
            f"none ({score.reason})" if value is None else f"{value:.{2 if abs(value) > 2 else 4}f}"
        )
        named.append((name, shown))
    named += [("flag", str(flag)) for flag in result.flags]
    text = result.segment.translation
    spans = [span for score in result.scores.values() for span in score.spans][:SHOWN_SPANS]
    named.append(("errors", ", ".join(f'"{text[s.start : s.end]}" ({s.severity})' for s in spans)))
    return [(name, " ".join(value.split())) for name, value in named if value]


def sentence(result: Result) -> str:
    return " | ".join(f"{name}: {value}" for name, value in remarks(result))


def overall(results: list[Result | None]) -> str | None:
    """Decide on segments that share one state. One that was not scored needs review."""
    decisions = {result.decision for result in results if result}
    if decisions <= {None}:
        return None
    return "accept" if decisions == {"accept"} and all(results) else "review"


def shared_state(revisions: Sequence[Filled | None], passed: Sequence[bool]) -> str | None:
    """Decide on revised segments that share one state: `approved`, `review`, or None to leave it.

    `passed` says of each whether an earlier run accepted or approved it.
    """
    if any(revision and not revision.approved for revision in revisions):
        return "review"
    settled = all(revision or ok for revision, ok in zip(revisions, passed, strict=True))
    return "approved" if settled and any(revisions) else None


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

    def is_key(self, mostly_keys: bool) -> bool:
        """Tell a message key from source text. In a file of keys, one sign is enough."""
        return (self.like_key or self.named) if mostly_keys else (self.like_key and self.named)

    def state(self, mostly_keys: bool) -> str | None:
        """Return why the slot is not scored, if it is not."""
        return KEYED if self.is_key(mostly_keys) and self.skipped != LOCKED else self.skipped


def _are_mostly_keys(keys: int, total: int) -> bool:
    return keys > 1 and 2 * keys > total


def _is_like_key(slot: Slot) -> bool:
    # A file name or an address is translated as another, and a key as text.
    return bool(KEY.fullmatch(slot.source.text)) and not KEY.fullmatch(slot.translation.text)


def _traits(slot: Slot) -> _Traits:
    source, translation, pair = slot.source.text, slot.translation.text, slot.pair
    copy = source == translation and slot.stateless and not slot.skipped
    copy = copy and not (pair and same_language(*pair))
    return _Traits(
        slot.skipped,
        slot.outdated,
        copy,
        prefilled=copy and slot.prefilled and len(LOWER_CASE_WORD.findall(source)) > 1,
        named=" " not in source and source in (slot.fields.get("id"), slot.fields.get("context")),
        like_key=_is_like_key(slot),
    )


def _slots(pieces: Iterable[bytes | Unit]) -> Iterator[Slot]:
    units = (piece for piece in pieces if not isinstance(piece, bytes))
    return (slot for unit in units for slot in unit.slots if slot.is_segment)


def _segment(name: str, slot: Slot, skipped: str | None, to_translate: bool = False) -> UnitSegment:
    source = Tagged(slot.source).text if to_translate else slot.source.text
    translation = "" if to_translate else slot.translation.text
    texts = {"source": source, "translation": translation, "status": skipped or "translated"}
    return UnitSegment(
        source,
        translation,
        pair=slot.pair,
        document=slot.document,
        fields=slot.fields | texts,
        place=f"{slot.file or name} line {slot.line}",
        file=slot.file or name,
        line=slot.line,
        key=slot.key or slot.fields.get("id", ""),
        context=slot.context,
        missing=slot.missing,
        marks=slot.marks,
        syntax=slot.syntax,
        skipped=None if to_translate else skipped,
        lost_codes=tuple([c.label for c in slot.lost]) if slot.lost and not to_translate else (),
        added_codes=tuple([c.label for c in slot.added]) if slot.added and not to_translate else (),
        wrong_forms=None if to_translate else slot.wrong_forms,
        formats=slot.formats,
        limits=slot.limits,
        plural=slot.plural,
        counts=slot.counts,
        unseen=slot.unseen,
        approved=slot.approved,
        defect="" if to_translate else slot.defect,
        source_parts=() if to_translate else slot.source.parts,
        translation_parts=() if to_translate else slot.translation.parts,
    )


class _File(LocalisationFile):
    """A checked file. The `tally` of its slots decides which are scored and which translated."""

    def __init__(
        self,
        text: DeclaredText,
        pieces: Pieces,
        tally: Counter[_Traits],
        columns: tuple[str, ...],
        sides: frozenset[Role],
    ) -> None:
        self._name, self._text, self._parser = text.file.name, text, _SharedParser(pieces)
        keys = sum(count for traits, count in tally.items() if traits.like_key)
        self.mostly_keys = _are_mostly_keys(keys, tally.total())
        self._only_copies = all(traits.copy for traits in tally if not traits.skipped)
        self.states = Counter()
        for traits, count in tally.items():
            self.states[traits.state(self.mostly_keys)] += count
        waiting = sum(count for traits, count in tally.items() if self._is_to_translate(traits))
        self.untranslated = Input(self._name, waiting, columns, sides, self._to_translate)

    def _is_to_translate(self, traits: _Traits) -> bool:
        # A copy is scored as well, since an engine that copies its input must be caught.
        if skipped := traits.state(self.mostly_keys):
            return skipped == UNTRANSLATED
        return traits.outdated or traits.prefilled or (traits.copy and self._only_copies)

    def segments(self) -> Iterator[Segment]:
        for slot in _slots(self._parser.for_reading()):
            yield _segment(self._name, slot, _traits(slot).state(self.mostly_keys))

    def _to_translate(self) -> Iterator[Segment]:
        for slot in _slots(self._parser.for_reading()):
            if self._is_to_translate(_traits(slot)):
                yield _segment(self._name, slot, UNTRANSLATED, to_translate=True)

    def annotate(self, results: Iterable[Result]) -> Iterator[bytes]:
        def result_of(slot: Slot, given: Iterator[Result]) -> Result | None:
            if not slot.is_segment:
                return None
            result = self._next(given)
            texts = (result.segment.source, result.segment.translation)
            if texts != (slot.source.text, slot.translation.text):
                raise InputError(
                    f"{self._name} line {slot.line} is not the segment that was scored. "
                    "Give all of the file's results, in order, and do not edit it meanwhile."
                )
            return None if result.segment.skipped else result

        def annotated(unit: Unit, given: Iterator[Result]) -> bytes:
            return cast(AnnotatedUnit, unit).annotated([result_of(s, given) for s in unit.slots])

        return self._rewrite(results, annotated)

    def fill(self, texts: Iterable[Filling | str | None], refused: list[str]) -> Iterator[bytes]:
        def filling_of(slot: Slot, given: Iterator[Filling | str | None]) -> Filled | None:
            if not slot.is_segment:
                markup = slot.skipped == UNTRANSLATED and slot.source.codes
                return Filled(slot.source.parts) if markup else None
            if not self._is_to_translate(_traits(slot)):
                return None
            value = self._next(given)
            text, notes, match = value if isinstance(value, Filling) else Filling(value or "")
            if not text.strip():
                return None

            def refuse(fault: str) -> None:
                place = f"{slot.file or self._name} line {slot.line}"
                refused.append(f"{place} is left empty: the translation {fault}.")

            try:
                lines = [" ".join(note.split()) for note in notes]
                return Filled(Tagged(slot.source).restore(text), lines, match, refuse)
            except BrokenCodes as fault:
                refuse(str(fault))
                return None

        return self._rewrite(
            texts, lambda unit, given: unit.filled([filling_of(s, given) for s in unit.slots])
        )

    def revise(self, revisions: Mapping[int, Revision]) -> Iterator[bytes]:
        indices = iter(range(self.states.total()))

        def revision_of(slot: Slot) -> Filled | None:
            if not slot.is_segment or not (revision := revisions.get(next(indices))):
                return None
            segment, approved, note, refuse = revision
            parts = segment.translation_parts if isinstance(segment, UnitSegment) else ()
            return Filled(parts, [note] if note else [], None, refuse, approved)

        revised = (
            piece if isinstance(piece, bytes) else piece.revised([*map(revision_of, piece.slots)])
            for piece in self._parser.for_reading()
        )
        return self._text.encoded(revised, "xmlcharrefreplace")

    def filter(self, reasons: Iterable[str], dropped: bool) -> Iterator[bytes]:
        def filtered(unit: Unit, given: Iterator[str]) -> bytes:
            why = [self._next(given) if slot.is_segment else "" for slot in unit.slots]
            entry = cast(MemoryUnit, unit)
            return entry.dropped(why) if dropped else entry.kept(why)

        return self._rewrite(reasons, filtered)

    def _next(self, given: Iterator[T]) -> T:
        for value in given:
            return value
        raise InputError(f"{self._name} has more segments than there are results. Give one each.")

    def _rewrite(
        self, values: Iterable[T], edit: Callable[[Unit, Iterator[T]], bytes]
    ) -> Iterator[bytes]:
        pieces, given = self._parser.for_writing(values)

        def edited() -> Iterator[bytes]:
            indent = b""  # A unit that is left out takes the space before it along.
            for piece in pieces:
                if isinstance(piece, bytes) and not piece.strip():
                    indent += piece
                    continue
                if content := piece if isinstance(piece, bytes) else edit(piece, given):
                    yield indent + content
                indent = b""
            yield indent

        yield from self._text.encoded(edited(), "xmlcharrefreplace")
        for _ in given:
            raise InputError(f"{self._name} has fewer segments than there are results.")


class _SharedParser:
    """Let a file's writer use the pieces that were parsed a moment ago for scoring or translating.

    A reading that starts while the writer waits for its first value leaves its pieces in a backlog.
    Where that lacks the next piece, as when the values come from a list, the writer parses for
    itself. Either way it gets the same pieces, and memory is bounded.
    """

    def __init__(self, parse: Pieces) -> None:
        self._parse = parse
        self._backlog: deque[tuple[int, bytes | Unit | None]] | None = None
        """Each piece has its index, and None stands for the end of the file."""

    def for_reading(self) -> Iterator[bytes | Unit]:
        backlog, self._backlog = self._backlog, None
        for index, piece in enumerate(chain(self._parse(), [None])):
            if backlog is not None:
                backlog.append((index, piece))
            if piece is not None:
                yield piece

    def for_writing(self, values: Iterable[T]) -> tuple[Iterator[bytes | Unit], Iterator[T]]:
        """Return the file's pieces, and the same values."""
        backlog = self._backlog = deque[tuple[int, bytes | Unit | None]](maxlen=BACKLOG)
        # Drawing one value ahead keeps the reading ahead of the writer.
        ahead = (cast(T, value) for value, _ in pairwise(chain(values, [None])))
        first = list(islice(ahead, 1))
        self._backlog = None

        def pieces() -> Iterator[bytes | Unit]:
            done = 0
            while backlog and backlog[0][0] == done:
                if (piece := backlog.popleft()[1]) is None:
                    return
                yield piece
                done += 1
            yield from islice(self._parse(), done, None)

        return pieces(), chain(first, ahead)
