"""XLIFF 1.0 to 1.2, with the states of Trados, memoQ and Phrase, and XLIFF 2.0 to 2.2."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, cast

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Result
from mtgauge.formats.bilingual.content import (
    LOCKED,
    UNTRANSLATED,
    Code,
    Content,
    Limit,
    Unseen,
    inherited,
    preserves,
    read_inline,
    unmatched,
    weblate_flags,
    write_inline,
)
from mtgauge.formats.bilingual.plurals import categories, counts_of
from mtgauge.formats.bilingual.units import (
    ACCEPTED,
    FIX,
    GOOD,
    OURS,
    Filled,
    Slot,
    Unit,
    file_pair,
    overall,
    read_units,
    sentence,
    shared_state,
)
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import XML, Editor, Element, as_xml, scan, xml_text

LANGUAGES = {"file": ("source-language", "target-language"), "xliff": ("srcLang", "trgLang")}
NUMBER = re.compile(r"[1-9][0-9]{0,8}")
PLURAL_ID = re.compile(
    r"(?:\bplural\.|/(?=\w+:dict/:string$)|\[(?=\w+\]$))(zero|one|two|few|many|other)\b"
)
"""How an id names a plural form: in Xcode's catalogues and .stringsdict, and as `key[few]`."""


# The namespaces in which tools keep the lock and the state of a segment in XLIFF 1.2.
TRADOS = "http://sdl.com/FileTypes/SdlXliff/1.0}"
MEMOQ = "MQXliff}"
PHRASE = "http://www.memsource.com/mxlf/2.0}"


class States(NamedTuple):
    """The values of the attribute in which one tool keeps a segment's state."""

    key: str
    """The attribute, as the parser names it."""
    values: Mapping[str, str]
    """The states for accept, for review, for a segment that was just filled, and for one that a
    reviewer has approved."""
    settled: frozenset[str]
    """A reviewer's verdicts, which stay."""
    waiting: frozenset[str | None]
    """The states of a translation that nobody has confirmed. None stands for no attribute."""
    untouched: frozenset[str | None]
    """The states in which a copy of the source is no translation."""

    @property
    def written(self) -> str:
        return ":" + self.key.partition("}")[2] if "}" in self.key else self.key

    def approves(self, state: str | None) -> bool:
        return state in self.settled and not str(state).startswith("Rejected")


REVIEW = "needs-review-translation"
STANDARD = States(
    "state",
    {"accept": "signed-off", "review": REVIEW, "filled": REVIEW, "approved": "signed-off"},
    settled=frozenset({"signed-off", "final"}),
    waiting=frozenset(
        {"new", "needs-translation", "needs-adaptation", "needs-l10n"}
        | {REVIEW, "needs-review-adaptation", "needs-review-l10n"}
    ),
    untouched=frozenset({"new", "needs-translation"}),
)
TRADOS_STATES = States(
    "conf",
    {
        "accept": "Translated",
        "review": "Draft",
        "filled": "Draft",
        "approved": "ApprovedTranslation",
    },
    settled=frozenset(
        {"ApprovedTranslation", "ApprovedSignOff", "RejectedTranslation", "RejectedSignOff"}
    ),
    waiting=frozenset({None, "Unspecified", "Draft"}),
    untouched=frozenset({None, "Unspecified"}),
)
MEMOQ_STATES = States(
    f"{MEMOQ}status",
    {
        "accept": "ManuallyConfirmed",
        "review": "PartiallyEdited",
        "filled": "MachineTranslated",
        "approved": "Reviewer1Confirmed",
    },
    settled=frozenset({"Proofread", "Reviewer1Confirmed", "Rejected"}),
    waiting=frozenset({"NotStarted", "PreTranslated", "PartiallyEdited", "MachineTranslated"}),
    untouched=frozenset({"NotStarted"}),
)
CONFIRMED = f"{PHRASE}confirmed"
SIGNED = f" | state: {STANDARD.values['accept']}"
"""Ends our note where we signed the target off, so that a later run may take that back."""

# XLIFF 2 has states and limits of its own.
STATES = {
    "accept": "reviewed",
    "review": "translated",
    "filled": "translated",
    "approved": "reviewed",
}
RESTRICTIONS = "urn:oasis:names:tc:xliff:sizerestriction:2.0}"
REVIEWER_MARK = re.compile(r"(x-)?comment$|x-sdl-(comment|added|deleted|feedback)")
NAMING = re.compile(rb"""\s(id|startRef)\s*=\s*["']([^"']*)["']""")


def read(file: InputFile, needs: Needs) -> Input:
    return read_units("xliff", xml_text(file), lambda: pieces(file, needs), needs, "document")


def pieces(file: InputFile, needs: Needs) -> Iterator[bytes | Unit]:
    text, asked = xml_text(file), needs.options.languages
    source = target = None
    for piece in scan(text, ("trans-unit", "unit")):
        if isinstance(piece, bytes):
            yield piece
        elif piece.tag in ("trans-unit", "unit"):
            if (first := piece.find(".//source")) is None:
                raise InputError(f"{file.name} line {piece.line}: the unit has no <source>.")
            second = piece.find("target" if piece.tag == "trans-unit" else "segment/target")
            language = None if second is None else second.get(f"{XML}lang")
            pair = file_pair(
                file.name, source or first.get(f"{XML}lang"), target or language, asked
            )
            yield (TransUnit if piece.tag == "trans-unit" else Unit2)(piece, pair)
        elif (names := LANGUAGES.get(piece.tag)) and names[0] in piece.attrib:
            source, target = map(piece.get, names)
            yield _Languages(piece, names[1], file_pair(file.name, source, target, asked))
        else:
            yield piece.raw


class TransUnit:
    """A <trans-unit> of XLIFF 1.0 to 1.2."""

    def __init__(self, unit: Element, pair: Pair | None) -> None:
        self._unit, self._pair, self._editor = unit, pair, Editor(unit)
        self._source = cast(Element, unit.find(".//source"))
        self._target, self._segmented = unit.child("target"), unit.child("seg-source")
        self._trados = trados_segments(unit)
        self._notes = [note for note in unit.children("note") if note.get("from") == OURS]
        self._sides = self._segments() or {"": (self._source, self._target)}
        locked = inherited("translate", *unit.ancestors, unit) == "no" or is_locked(unit)
        notes = [note for note in unit.children("note") if note.get("from") != OURS]
        fields, document = unit_fields(unit, "", notes), document_of(unit)
        self.slots = []
        for mid, (source, target) in self._sides.items():
            before, after = self._read(source), self._read(target)
            skipped = None
            if locked or (mid in self._trados and self._trados[mid].get("locked") == "true"):
                skipped = LOCKED
            slot_fields = fields | {"segment": mid}
            self.slots.append(
                Slot(
                    source.line,
                    before,
                    after,
                    pair,
                    slot_fields,
                    skipped,
                    document,
                    stateless=False,
                )
            )
        if unit.get("approved") != "yes":
            self._mark_untranslated()
        add_program_facts(self.slots, unit, _limits_1(unit))
        if "" not in self._sides and not any(slot.skipped for slot in self.slots):
            self._check_between_segments()
        allow_moves(self.slots)
        self._signed = any((note.text or "").endswith(SIGNED) for note in self._notes)
        if unit.get("approved") != "yes":
            self._mark_unseen()
        else:
            for slot in self.slots:
                slot.approved = True

    def _mark_untranslated(self) -> None:
        standard = None if self._target is None else self._target.get("state")
        for holder, states, indices in self._holders():
            state = holder.get(states.key)
            for slot in (self.slots[index] for index in indices):
                untouched = state in states.untouched or standard in STANDARD.untouched
                if untouched and slot.source.text == slot.translation.text:
                    slot.skipped, slot.lost, slot.added = UNTRANSLATED, (), ()
                # Phrase has no state for a segment that nobody has opened.
                slot.stateless = slot.prefilled = state is None or (
                    states.key == CONFIRMED and state == "0"
                )
                slot.outdated = states is STANDARD and state == "needs-translation"

    def _mark_unseen(self) -> None:
        """Mark what nobody has read. Vendors have no state for our acceptance, so a note tells."""
        accepted = {n.text.partition(ACCEPTED)[0] for n in self._notes if n.text}
        for holder, states, indices in self._holders():
            state = holder.get(states.key)
            for slot in (self.slots[index] for index in indices):
                noted = note_start(self.slots, slot) in accepted
                if state in states.waiting:
                    slot.unseen = "waiting"
                elif state == states.values["accept"] and (
                    self._signed if states is STANDARD else noted
                ):
                    slot.unseen = "triaged"
                else:
                    slot.approved = states.approves(state)

    def _check_between_segments(self) -> None:
        """A code that is lost outside the segments counts against the first."""
        inside = {code for slot in self.slots for code in slot.source.codes}
        if outside := [c for c in self._read(self._segmented).codes if c.label and c not in inside]:
            lost, _ = unmatched(outside, self._read(self._target).codes)
            self.slots[0].lost = [*self.slots[0].lost, *lost]

    def _read(self, side: Element | None) -> Content:
        unit = self._unit
        preserve = side is not None and preserves(*unit.ancestors, unit, self._source, side)
        return read_inline(side, self._editor, preserve, is_phrase(unit))

    def _segments(self) -> dict[str, tuple[Element, Element | None]]:
        """Pair the sides' segments. There are none where the two are segmented differently."""
        sources, targets = _marks(self._segmented), _marks(self._target)
        if not sources or (targets and sources.keys() != targets.keys()):
            return {}
        if not targets:
            whole, parted = (self._read(s).text.split() for s in (self._source, self._segmented))
            differs = "".join(whole) != "".join(parted) and not self._trados
            if differs or not self._read(self._target).empty:
                return {}
        return {mid: (mark, targets.get(mid)) for mid, mark in sources.items()}

    def _holders(self) -> Iterator[tuple[Element, States, list[int]]]:
        """Yield each element that has a state, with the indices of the slots that it is for."""
        slots = {
            mid: index
            for index, (mid, slot) in enumerate(zip(self._sides, self.slots, strict=True))
            if slot.skipped != LOCKED and slot.is_segment
        }
        if self._trados:
            for mid, segment in self._trados.items():
                if (index := slots.get(mid, slots.get(""))) is not None:
                    yield segment, TRADOS_STATES, [index]
        elif states := unit_states(self._unit):
            yield self._unit, states, list(slots.values())
        elif self._target is not None:
            yield self._target, STANDARD, list(slots.values())

    def annotated(self, results: list[Result | None]) -> bytes:
        editor, texts = Editor(self._unit), note_texts(self.slots, results)
        for holder, states, indices in self._holders():
            state, decision = holder.get(states.key), overall([results[i] for i in indices])
            ours = self._signed and state == STANDARD.values["accept"]
            rejected = holder.get("state-qualifier", "").startswith("rejected-")
            settled = state in states.settled and not ours
            if settled or rejected or self._unit.get("approved") == "yes":
                continue
            if decision:
                editor.set(holder, states.written, states.values[decision])
            if texts and states is STANDARD and (decision == "accept" if decision else ours):
                texts[-1] += SIGNED
        for note in self._notes:
            editor.remove(note)
        self._add_notes(editor, texts)
        return editor.result()

    def _add_notes(self, editor: Editor, texts: list[str]) -> None:
        notes = [editor.new("note", {"from": OURS}, as_xml(text)) for text in texts]
        editor.after(self._last_element(), notes)

    def _last_element(self) -> Element:
        """Return the element that our additions follow, before those of other namespaces."""
        earlier = set(self._notes)
        return [e for e in self._unit.children() if "}" not in e.tag and e not in earlier][-1]

    def filled(self, translations: list[Filled | None]) -> bytes:
        if not any(translations):
            return self._unit.raw
        editor = Editor(self._unit)
        fuzzy = any(filled and filled.match is not None for filled in translations)
        for holder, states, indices in self._holders():
            if any(translations[index] for index in indices):
                editor.set(holder, states.written, states.values["filled"])
                if fuzzy and states is STANDARD:
                    editor.set(holder, "state-qualifier", "fuzzy-match")
        kind = "fuzzy-match" if fuzzy else "mt-suggestion"
        new_state = {"state": STANDARD.values["filled"], "state-qualifier": kind}
        self._write_texts(editor, translations, new_state)
        self._add_notes(editor, filling_notes(self.slots, translations))
        if self._target is not None and any(s.outdated and not s.skipped for s in self.slots):
            self._keep_old_target(editor, self._target)
        return editor.result()

    def _write_texts(
        self, editor: Editor, translations: list[Filled | None], new_state: dict[str, str]
    ) -> None:
        """Put the texts in. A target that must be made gets `new_state`, unless a tool keeps it."""
        copy, whole = Editor(self._unit), None
        for (source, target), filled in zip(self._sides.values(), translations, strict=True):
            content = write_inline(filled.parts if filled else ())
            if source is self._source:
                whole = content
            elif target is None:
                copy.fill(source, content)
            elif filled and filled.parts:
                editor.fill(target, content)
        if whole is None and not _marks(self._target):
            whole = copy.result(within=self._segmented)
        if whole is not None and self._target is not None:
            editor.fill(self._target, whole)
        elif whole is not None:
            attributes = target_attributes(self._source, self._pair)
            if not self._trados and not unit_states(self._unit):
                attributes |= new_state
            last = self._source if self._segmented is None else self._segmented
            editor.after(last, [editor.new("target", attributes, whole)])

    def revised(self, revisions: list[Filled | None]) -> bytes:
        targets = (target for _, target in self._sides.values())
        if not any(revisions := list(map(_writable, targets, revisions))):
            return self._unit.raw
        editor, earlier = Editor(self._unit), [note.text or "" for note in self._notes]
        passed = [
            slot.approved or _has_passed(earlier, note_start(self.slots, slot))
            for slot in self.slots
        ]

        def step_of(indices: Sequence[int]) -> str | None:
            return shared_state([revisions[i] for i in indices], [passed[i] for i in indices])

        for holder, states, indices in self._holders():
            step = step_of(indices)
            if step == "review" or (step and not states.approves(holder.get(states.key))):
                editor.set(holder, states.written, states.values[step])
            if step == "review" and self._unit.get("approved") == "yes":
                editor.set(self._unit, "approved", "no")
            if step == "approved" and holder.get("state-qualifier", "").startswith("rejected-"):
                editor.unset(holder, "state-qualifier")
        if any(revision and revision.parts for revision in revisions):
            step = step_of([i for i, slot in enumerate(self.slots) if slot.is_segment])
            self._write_texts(editor, revisions, {"state": STANDARD.values[step or "review"]})
        for note in _outdated(self._notes, self.slots, revisions):
            editor.remove(note)
        notes = _revision_notes(self.slots, revisions)
        new = [editor.new("note", {"from": author}, as_xml(text)) for author, text in notes]
        editor.after(self._last_element(), new)
        return editor.result()

    def _keep_old_target(self, editor: Editor, target: Element) -> None:
        """Copy the target to an <alt-trans>, which is XLIFF's place for an earlier version."""
        old = editor.new("target", {}, editor.parts(target)[1])
        kind = {"alttranstype": "previous-version"}
        if inherited("version", *self._unit.ancestors[:1]) != "1.2":
            kind = {}
        editor.after(self._last_element(), [editor.new("alt-trans", kind, old)])


@lru_cache(maxsize=64)
def _phrase_states(job_level: str, confirmed: str) -> States:
    """Phrase notes the step of the workflow at which a segment was confirmed.

    That counts against the step that the job is at: one that was confirmed earlier is open again.
    """
    steps = [str(step) for step in range(100)]
    level = steps.index(job_level) if job_level in steps[1:] else 1
    unconfirmed = confirmed if confirmed in steps[:level] else "0"
    return States(
        CONFIRMED,
        {"accept": steps[level], "review": unconfirmed, "filled": "0", "approved": steps[level]},
        settled=frozenset(steps[level + 1 :]),
        waiting=frozenset(steps[:level]),
        untouched=frozenset(),
    )


def trados_segments(unit: Element) -> dict[str, Element]:
    """Return Trados's segments by the `mid` of their marks, in which a space is _x0020_."""
    lists = unit.children(f"{TRADOS}seg-defs")
    segments = (segment for listed in lists for segment in listed.children(f"{TRADOS}seg"))
    return {segment.get("id", "").replace(" ", "_x0020_"): segment for segment in segments}


def unit_states(unit: Element) -> States | None:
    if MEMOQ_STATES.key in unit.attrib:
        return MEMOQ_STATES
    if (confirmed := unit.get(CONFIRMED)) is not None:
        return _phrase_states(inherited(f"{PHRASE}level", *unit.ancestors) or "1", confirmed)
    return None


def is_locked(unit: Element) -> bool:
    return unit.get(f"{MEMOQ}locked") in ("locked", "true") or unit.get(f"{PHRASE}locked") == "true"


def is_phrase(unit: Element) -> bool:
    return any(key.startswith(PHRASE) for key in unit.attrib)


def _limits_1(unit: Element) -> list[Limit]:
    """Read the limits of a <trans-unit>.

    A width with no unit is in pixels by the standard, and in characters by most tools. More
    characters than that are too many either way.
    """
    width, height, size, unit_name = (
        inherited(name, *unit.ancestors, unit) or ""
        for name in ("maxwidth", "maxheight", "maxbytes", "size-unit")
    )
    limits = [Limit(int(size), "bytes")] if NUMBER.fullmatch(size) else []
    if NUMBER.fullmatch(width) and unit_name in ("char", "col", "glyph", "byte", ""):
        lines = int(height) if NUMBER.fullmatch(height) else 1
        limits.append(Limit(int(width) * lines, "bytes" if unit_name == "byte" else "characters"))
    return limits


def _marks(side: Element | None) -> dict[str, Element]:
    """Return a side's segments by id, or none where an id repeats or one holds another."""
    if side is None or not len(side):
        return {}
    marks = [cast(Element, mark) for mark in side.iter("mrk") if mark.get("mtype") == "seg"]
    by_id = {mark.get("mid") or str(number): mark for number, mark in enumerate(marks, 1)}
    apart = all(a.close <= b.start for a, b in pairwise(marks))
    return by_id if apart and len(by_id) == len(marks) else {}


class Unit2:
    """A <unit> of XLIFF 2.0 to 2.2."""

    def __init__(self, unit: Element, pair: Pair | None) -> None:
        self._unit, self._pair = unit, pair
        self._segments = [
            (segment, source, segment.child("target"))
            for segment in unit.children("segment")
            for source in segment.children("source")[:1]
        ]
        notes = [note for listed in unit.children("notes") for note in listed.children("note")]
        self._ours = [note for note in notes if note.get("category") == OURS]
        self._theirs = [note for note in notes if note.get("category") != OURS]
        fields, document = unit_fields(unit, "", self._theirs), document_of(unit)
        editor, locked = Editor(unit), inherited("translate", *unit.ancestors, unit) == "no"
        self.slots = []
        for number, (segment, source, target) in enumerate(self._segments, 1):
            preserve = preserves(*unit.ancestors, unit, source)
            before, after = (read_inline(side, editor, preserve) for side in (source, target))
            waiting = segment.get("state", "initial") == "initial" and before.text == after.text
            skipped = UNTRANSLATED if waiting else None
            if locked and not any(mark.get("translate") == "yes" for mark in source.iter()):
                skipped = LOCKED
            slot_fields = fields | {"segment": segment.get("id") or str(number)}
            self.slots.append(
                Slot(
                    source.line,
                    before,
                    after,
                    pair,
                    slot_fields,
                    skipped,
                    document,
                    stateless=False,
                )
            )
            self.slots[-1].unseen = _unseen(segment)
            self.slots[-1].approved = _is_approved(segment)
        allow_moves(self.slots)
        add_program_facts(self.slots, unit, _limits_2(unit))

    def annotated(self, results: list[Result | None]) -> bytes:
        editor = Editor(self._unit)
        for (segment, _, _), result in zip(self._segments, results, strict=True):
            if result and result.decision and not _is_approved(segment):
                _set_state(editor, segment, result.decision)
        texts = note_texts(self.slots, results)
        self._write_notes(editor, [(OURS, text) for text in texts], self._ours)
        return editor.result()

    def _write_notes(
        self, editor: Editor, texts: list[tuple[str, str]], replaced: list[Element]
    ) -> None:
        """Each of `texts` is a note's category and its text."""
        holder = self._unit.child("notes")
        notes = [
            editor.new("note", {"category": category, "appliesTo": "target"}, as_xml(text))
            for category, text in texts
        ]
        if kept := [note for note in (*self._ours, *self._theirs) if note not in replaced]:
            for note in replaced:
                editor.remove(note)
            editor.after(kept[-1], notes)
            return
        if holder is not None and (replaced or notes):
            editor.remove(holder)
        if notes:  # They come after the elements of other namespaces, and before all others.
            first = next(e for e in self._unit.children() if "}" not in e.tag and e is not holder)
            editor.before(first, [editor.new("notes", {}, b"".join(notes))])

    def filled(self, translations: list[Filled | None]) -> bytes:
        editor = Editor(self._unit)
        for (segment, source, target), filled in zip(self._segments, translations, strict=True):
            if filled:
                _set_state(editor, segment, "filled")
                self._write_text(editor, source, target, filled)
        texts = filling_notes(self.slots, translations)
        self._write_notes(editor, [(OURS, text) for text in texts], [])
        return editor.result()

    def _write_text(
        self, editor: Editor, source: Element, target: Element | None, filled: Filled
    ) -> None:
        content = write_inline(filled.parts, _copied)
        if target is None:
            attributes = target_attributes(source, self._pair)
            editor.after(source, [editor.new("target", attributes, content)])
        else:
            editor.fill(target, content)

    def revised(self, revisions: list[Filled | None]) -> bytes:
        targets = (target for *_, target in self._segments)
        if not any(revisions := list(map(_writable, targets, revisions))):
            return self._unit.raw
        editor = Editor(self._unit)
        for (segment, source, target), revision in zip(self._segments, revisions, strict=True):
            if revision and not (revision.approved and _is_approved(segment)):
                _set_state(editor, segment, "approved" if revision.approved else "review")
            if revision and revision.parts:
                self._write_text(editor, source, target, revision)
        outdated = _outdated(self._ours, self.slots, revisions)
        self._write_notes(editor, _revision_notes(self.slots, revisions), outdated)
        return editor.result()


def _writable(target: Element | None, revision: Filled | None) -> Filled | None:
    """Refuse a new text for a target whose comments or tracked changes would go with the old."""
    if target is not None and revision and revision.parts:
        for mark in target.iter():
            kind = mark.get("mtype") or mark.get("type") or ""
            is_tracked = f"{MEMOQ}tctype" in mark.attrib
            if mark.tag in ("sm", "em") or is_tracked or REVIEWER_MARK.match(kind):
                revision.refuse("would replace one that holds comments or tracked changes")
                return None
    return revision


def _has_passed(notes: list[str], start: str) -> bool:
    return any(note.startswith((start + ACCEPTED, start + GOOD)) for note in notes)


def _outdated(
    notes: list[Element], slots: list[Slot], revisions: list[Filled | None]
) -> list[Element]:
    """Return those of our notes that are about a revised segment."""
    revised = (slot for slot, revision in zip(slots, revisions, strict=True) if revision)
    starts = tuple(note_start(slots, slot) for slot in revised)
    return [note for note in notes if (note.text or "").startswith(starts)]


def _revision_notes(slots: list[Slot], revisions: list[Filled | None]) -> list[tuple[str, str]]:
    """Return each new note's author and text."""
    return [
        (author, note_start(slots, slot) + text)
        for slot, revision in zip(slots, revisions, strict=True)
        if revision
        for author, text in [*((FIX, note) for note in revision.notes), (OURS, revision.remark)]
    ]


def _limits_2(unit: Element) -> list[Limit]:
    """Read the size restriction module's `most` or `least,most`, by its standard profiles."""
    size, storage = (
        unit.get(f"{RESTRICTIONS}{name}Restriction", "").rpartition(",")[2].strip()
        for name in ("size", "storage")
    )
    limits = [Limit(int(size))] if NUMBER.fullmatch(size) else []
    if NUMBER.fullmatch(storage):
        limits.append(Limit(int(storage), "bytes"))
    return limits


def _copied(code: Code) -> bytes:
    """Spell a code's copy with a new id. It shares its base's data, or else names its base."""

    def renamed(match: re.Match[bytes]) -> bytes:
        linked = match[1] == b"startRef" or re.search(rb"\s(?:dataRef|copyOf)", code.raw)
        base = b"" if linked or code.text else b' copyOf="%b"' % match[2]
        return b' %b="%b.copy%d"%b' % (match[1], match[2], code.copy, base)

    return NAMING.sub(renamed, code.raw)


def _unseen(segment: Element) -> Unseen | None:
    state = segment.get("state")
    ours = [step for step in STATES if segment.get("subState") == f"{OURS}:{step}"]
    if ours and state == STATES[ours[0]]:
        return "triaged" if ours == ["accept"] else None if ours == ["approved"] else "waiting"
    if state is None:
        return "unstated"
    return "waiting" if state == "initial" else None


def _is_approved(segment: Element) -> bool:
    return segment.get("state") in ("reviewed", "final") and not _unseen(segment)


def _set_state(editor: Editor, segment: Element, step: str) -> None:
    """Another tool's subState goes only with the state that it is of."""
    state, detail = segment.get("state"), segment.get("subState")
    editor.set(segment, "state", STATES[step])
    if state != STATES[step] or not detail or detail.startswith(f"{OURS}:"):
        editor.set(segment, "subState", f"{OURS}:{step}")


class _Languages:
    """The start tag that names the languages. A file that gains targets must name theirs."""

    def __init__(self, element: Element, attribute: str, pair: Pair | None) -> None:
        self.slots: list[Slot] = []
        self._element, self._attribute, self._pair = element, attribute, pair

    def annotated(self, results: list[Result | None]) -> bytes:
        return self._element.raw

    def revised(self, revisions: list[Filled | None]) -> bytes:
        return self._element.raw

    def filled(self, translations: list[Filled | None]) -> bytes:
        editor, names = Editor(self._element), LANGUAGES[self._element.tag]
        if self._pair and file_pair("", *map(self._element.get, names), None) is None:
            editor.set(self._element, self._attribute, self._pair.target)
        return editor.result()


def document_of(unit: Element) -> str:
    file = next((element for element in unit.ancestors if element.tag == "file"), unit)
    return file.get("original") or file.get("id") or ""


def unit_fields(unit: Element, segment: str, notes: list[Element]) -> dict[str, str]:
    return {
        "file": document_of(unit),
        "id": unit.get("id", ""),
        "segment": segment,
        "context": unit.get("resname") or unit.get("name") or "",
        "note": "\n".join("".join(note.itertext()).strip() for note in notes),
    }


def add_program_facts(slots: list[Slot], unit: Element, limits: list[Limit]) -> None:
    """Tell each slot its key, its marks, which plural form it is, and how much room it has."""
    form = PLURAL_ID.search(unit.get("id", "")) or PLURAL_ID.search(unit.get("resname", ""))
    for slot in slots:
        slot.key, slot.marks = slot.fields["context"], weblate_flags(unit)
        if form:
            served = categories(slot.pair.target) if slot.pair else {}
            slot.plural, slot.counts = slot.source.text, counts_of(form[1], served)
    if limits and slots:
        # The last segment answers for the whole unit.
        *earlier, last = slots
        others = "".join(f"{slot.translation.text} " for slot in earlier if slot.translation.text)
        for slot in earlier:
            slot.limits = tuple(limits)
        last.limits = tuple(limit._replace(shared_with=others) for limit in limits)


def allow_moves(slots: list[Slot]) -> None:
    """Forgive a code that has only moved to another segment of its unit."""
    lost, added = [c for s in slots for c in s.lost], [c for s in slots for c in s.added]
    if len(slots) > 1 and lost and added:
        gone, new = map(set, unmatched(lost, added))
        for slot in slots:
            slot.lost = [code for code in slot.lost if code in gone]
            slot.added = [code for code in slot.added if code in new]


def note_start(slots: list[Slot], slot: Slot) -> str:
    """Return a note's start, which in a unit of several segments says which it is about."""
    return f"segment: {slot.fields['segment']} | " if len(slots) > 1 else ""


def note_texts(slots: list[Slot], results: list[Result | None]) -> list[str]:
    return [
        note_start(slots, slot) + sentence(result)
        for slot, result in zip(slots, results, strict=True)
        if result
    ]


def filling_notes(slots: list[Slot], translations: list[Filled | None]) -> list[str]:
    return [
        f"{note_start(slots, slot)}note: {note}"
        for slot, filled in zip(slots, translations, strict=True)
        for note in (filled.notes if filled else ())
    ]


def target_attributes(source: Element, pair: Pair | None) -> dict[str, str]:
    """Return the attributes that a new target takes after its source."""
    attributes = {"xml:lang": pair.target} if pair and f"{XML}lang" in source.attrib else {}
    space = source.get(f"{XML}space")
    return attributes | ({"xml:space": space} if space else {})
