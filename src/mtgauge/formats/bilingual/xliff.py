"""XLIFF 1.0 to 1.2, with the states of Trados, memoQ and Phrase, and XLIFF 2.0 to 2.2."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeVar, cast

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Result
from mtgauge.formats.bilingual.content import (
    LOCKED,
    SIZE,
    UNTRANSLATED,
    Code,
    Content,
    Limit,
    Unseen,
    inherited,
    limit_of,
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
    xml_header,
)
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import XML, Editor, Element, as_xml, scan, xml_text

T = TypeVar("T")
Note = tuple[str, str]
"""A note's author and its text."""

LANGUAGES = {"file": ("source-language", "target-language"), "xliff": ("srcLang", "trgLang")}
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
            yield (_Unit1 if piece.tag == "trans-unit" else _Unit2)(piece, pair)
        elif (names := LANGUAGES.get(piece.tag)) and names[0] in piece.attrib:
            source, target = map(piece.get, names)
            pair, stated = (file_pair(file.name, source, target, given) for given in (asked, None))
            yield xml_header(piece, names[1], pair.target if pair and not stated else None)
        else:
            yield piece.raw


class _Unit:
    """What the units of both versions share: their segments' facts, and the text of our notes."""

    def __init__(self, unit: Element, pair: Pair | None, notes: list[Element], author: str) -> None:
        """A note's attribute `author` tells whose it is."""
        self._unit, self._pair = unit, pair
        self._ours = [note for note in notes if note.get(author) == OURS]
        self._theirs = [note for note in notes if note.get(author) != OURS]
        file = next((element for element in unit.ancestors if element.tag == "file"), unit)
        self._fields = {
            "file": file.get("original") or file.get("id") or "",
            "id": unit.get("id", ""),
            "segment": "",
            "context": unit.get("resname") or unit.get("name") or "",
            "note": "\n".join("".join(note.itertext()).strip() for note in self._theirs),
        }
        self.slots: list[Slot] = []

    def _add_slot(
        self, name: str, line: int, source: Content, target: Content, skipped: str | None
    ) -> Slot:
        unit, pair, fields = self._unit, self._pair, self._fields | {"segment": name}
        slot = Slot(line, source, target, pair, fields, skipped, fields["file"], stateless=False)
        slot.key, slot.marks = fields["context"], weblate_flags(unit)
        if form := PLURAL_ID.search(fields["id"]) or PLURAL_ID.search(unit.get("resname", "")):
            served = categories(pair.target) if pair else {}
            slot.plural, slot.counts = source.text, counts_of(form[1], served)
        self.slots.append(slot)
        return slot

    def _set_limits(self, limits: list[Limit]) -> None:
        """Give each segment the unit's limits. The last one answers for the whole unit."""
        if limits and self.slots:
            *earlier, last = self.slots
            others = "".join(f"{s.translation.text} " for s in earlier if s.translation.text)
            for slot in earlier:
                slot.limits = tuple(limits)
            last.limits = tuple(limit._replace(shared_with=others) for limit in limits)

    def _allow_moves(self) -> None:
        """Forgive a code that has only moved to another segment of the unit."""
        slots = self.slots
        lost, added = [c for s in slots for c in s.lost], [c for s in slots for c in s.added]
        if len(slots) > 1 and lost and added:
            gone, new = map(set, unmatched(lost, added))
            for slot in slots:
                slot.lost = [code for code in slot.lost if code in gone]
                slot.added = [code for code in slot.added if code in new]

    def _target_attributes(self, source: Element) -> dict[str, str]:
        """Return the attributes that a new target takes after its source."""
        pair, space = self._pair, source.get(f"{XML}space")
        attributes = {"xml:lang": pair.target} if pair and f"{XML}lang" in source.attrib else {}
        return attributes | ({"xml:space": space} if space else {})

    def _note_start(self, slot: Slot) -> str:
        """Return a note's start, which in a unit of several segments says which it is about."""
        return f"segment: {slot.fields['segment']} | " if len(self.slots) > 1 else ""

    def _with_starts(self, values: list[T | None]) -> list[tuple[str, T]]:
        """Return each value that a segment has, after the start of that segment's notes."""
        both = zip(self.slots, values, strict=True)
        return [(self._note_start(slot), value) for slot, value in both if value]

    def _result_notes(self, results: list[Result | None]) -> list[Note]:
        return [(OURS, start + sentence(result)) for start, result in self._with_starts(results)]

    def _filling_notes(self, translations: list[Filled | None]) -> list[Note]:
        given = self._with_starts(translations)
        return [(OURS, f"{start}note: {note}") for start, filled in given for note in filled.notes]

    def _revision_notes(self, revisions: list[Filled | None]) -> list[Note]:
        notes = []
        for start, revision in self._with_starts(revisions):
            notes += [(FIX, start + note) for note in revision.notes]
            notes.append((OURS, start + revision.remark))
        return notes

    def _outdated(self, revisions: list[Filled | None]) -> list[Element]:
        """Return those of our notes that are about a revised segment."""
        starts = tuple(start for start, _ in self._with_starts(revisions))
        return [note for note in self._ours if (note.text or "").startswith(starts)]


class _Unit1(_Unit):
    """A <trans-unit> of XLIFF 1.0 to 1.2."""

    def __init__(self, unit: Element, pair: Pair | None) -> None:
        super().__init__(unit, pair, unit.children("note"), "from")
        self._editor, self._trados = Editor(unit), _trados_segments(unit)
        self._source = cast(Element, unit.find(".//source"))
        self._target, self._segmented = unit.child("target"), unit.child("seg-source")
        self._sides = self._segments() or {"": (self._source, self._target)}
        self._signed = any((note.text or "").endswith(SIGNED) for note in self._ours)
        all_locked = inherited("translate", *unit.ancestors, unit) == "no" or _is_locked(unit)
        for mid, (source, target) in self._sides.items():
            locked = mid in self._trados and self._trados[mid].get("locked") == "true"
            skipped = LOCKED if locked or all_locked else None
            self._add_slot(mid, source.line, self._read(source), self._read(target), skipped)
        if not (is_approved := unit.get("approved") == "yes"):
            self._mark_untranslated()
        if "" not in self._sides and not any(slot.skipped for slot in self.slots):
            self._check_between_segments()
        self._allow_moves()
        self._set_limits(_limits_1(unit))
        if is_approved:
            for slot in self.slots:
                slot.approved = True
        else:
            self._mark_unseen()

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
        accepted = {n.text.partition(ACCEPTED)[0] for n in self._ours if n.text}
        for holder, states, indices in self._holders():
            state = holder.get(states.key)
            for slot in (self.slots[index] for index in indices):
                noted = self._note_start(slot) in accepted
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
        return read_inline(side, self._editor, preserve, _is_phrase(unit))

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
        elif states := _unit_states(self._unit):
            yield self._unit, states, list(slots.values())
        elif self._target is not None:
            yield self._target, STANDARD, list(slots.values())

    def annotated(self, results: list[Result | None]) -> bytes:
        editor, notes = Editor(self._unit), self._result_notes(results)
        for holder, states, indices in self._holders():
            state, decision = holder.get(states.key), overall([results[i] for i in indices])
            ours = self._signed and state == STANDARD.values["accept"]
            rejected = holder.get("state-qualifier", "").startswith("rejected-")
            settled = state in states.settled and not ours
            if settled or rejected or self._unit.get("approved") == "yes":
                continue
            if decision:
                editor.set(holder, states.written, states.values[decision])
            if notes and states is STANDARD and (decision == "accept" if decision else ours):
                notes[-1] = OURS, notes[-1][1] + SIGNED
        self._write_notes(editor, notes, self._ours)
        return editor.result()

    def _write_notes(self, editor: Editor, notes: list[Note], replaced: list[Element]) -> None:
        for note in replaced:
            editor.remove(note)
        new = [editor.new("note", {"from": author}, as_xml(text)) for author, text in notes]
        editor.after(self._last_element(), new)

    def _last_element(self) -> Element:
        """Return the element that our additions follow, before those of other namespaces."""
        earlier = set(self._ours)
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
        self._write_notes(editor, self._filling_notes(translations), [])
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
            attributes = self._target_attributes(self._source)
            if not self._trados and not _unit_states(self._unit):
                attributes |= new_state
            last = self._source if self._segmented is None else self._segmented
            editor.after(last, [editor.new("target", attributes, whole)])

    def revised(self, revisions: list[Filled | None]) -> bytes:
        targets = (target for _, target in self._sides.values())
        if not any(revisions := list(map(_writable, targets, revisions))):
            return self._unit.raw
        editor, passed = Editor(self._unit), list(map(self._has_passed, self.slots))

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
        self._write_notes(editor, self._revision_notes(revisions), self._outdated(revisions))
        return editor.result()

    def _has_passed(self, slot: Slot) -> bool:
        """Say whether a reviewer has approved the segment, or an earlier run has accepted it."""
        starts = tuple(self._note_start(slot) + remark for remark in (ACCEPTED, GOOD))
        return slot.approved or any((note.text or "").startswith(starts) for note in self._ours)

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


def _trados_segments(unit: Element) -> dict[str, Element]:
    """Return Trados's segments by the `mid` of their marks, in which a space is _x0020_."""
    lists = unit.children(f"{TRADOS}seg-defs")
    segments = (segment for listed in lists for segment in listed.children(f"{TRADOS}seg"))
    return {segment.get("id", "").replace(" ", "_x0020_"): segment for segment in segments}


def _unit_states(unit: Element) -> States | None:
    if MEMOQ_STATES.key in unit.attrib:
        return MEMOQ_STATES
    if (confirmed := unit.get(CONFIRMED)) is not None:
        return _phrase_states(inherited(f"{PHRASE}level", *unit.ancestors) or "1", confirmed)
    return None


def _is_locked(unit: Element) -> bool:
    return unit.get(f"{MEMOQ}locked") in ("locked", "true") or unit.get(f"{PHRASE}locked") == "true"


def _is_phrase(unit: Element) -> bool:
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
    limits = list(limit_of(size, "bytes"))
    if SIZE.fullmatch(width) and unit_name in ("char", "col", "glyph", "byte", ""):
        lines = int(height) if SIZE.fullmatch(height) else 1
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


class _Unit2(_Unit):
    """A <unit> of XLIFF 2.0 to 2.2."""

    def __init__(self, unit: Element, pair: Pair | None) -> None:
        notes = [note for listed in unit.children("notes") for note in listed.children("note")]
        super().__init__(unit, pair, notes, "category")
        self._segments = [
            (segment, source, segment.child("target"))
            for segment in unit.children("segment")
            for source in segment.children("source")[:1]
        ]
        editor, locked = Editor(unit), inherited("translate", *unit.ancestors, unit) == "no"
        for number, (segment, source, target) in enumerate(self._segments, 1):
            preserve = preserves(*unit.ancestors, unit, source)
            before, after = (read_inline(side, editor, preserve) for side in (source, target))
            waiting = segment.get("state", "initial") == "initial" and before.text == after.text
            skipped = UNTRANSLATED if waiting else None
            if locked and not any(mark.get("translate") == "yes" for mark in source.iter()):
                skipped = LOCKED
            name = segment.get("id") or str(number)
            slot = self._add_slot(name, source.line, before, after, skipped)
            slot.unseen, slot.approved = _unseen(segment), _is_approved(segment)
        self._allow_moves()
        self._set_limits(_limits_2(unit))

    def annotated(self, results: list[Result | None]) -> bytes:
        editor = Editor(self._unit)
        for (segment, _, _), result in zip(self._segments, results, strict=True):
            if result and result.decision and not _is_approved(segment):
                _set_state(editor, segment, result.decision)
        self._write_notes(editor, self._result_notes(results), self._ours)
        return editor.result()

    def _write_notes(self, editor: Editor, texts: list[Note], replaced: list[Element]) -> None:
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
        self._write_notes(editor, self._filling_notes(translations), [])
        return editor.result()

    def _write_text(
        self, editor: Editor, source: Element, target: Element | None, filled: Filled
    ) -> None:
        content = write_inline(filled.parts, _copied)
        if target is None:
            attributes = self._target_attributes(source)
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
        self._write_notes(editor, self._revision_notes(revisions), self._outdated(revisions))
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


def _limits_2(unit: Element) -> list[Limit]:
    """Read the size restriction module's `most` or `least,most`, by its standard profiles."""
    size, storage = (
        unit.get(f"{RESTRICTIONS}{name}Restriction", "").rpartition(",")[2].strip()
        for name in ("size", "storage")
    )
    return [*limit_of(size), *limit_of(storage, "bytes")]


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
