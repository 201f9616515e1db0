"""A <trans-unit> of XLIFF 1.0 to 1.2."""

from collections.abc import Iterator
from itertools import pairwise
from typing import cast

from mtgauge.formats.localisation import vendors
from mtgauge.formats.localisation import xliff_common as common
from mtgauge.formats.localisation.content import Content, unmatched
from mtgauge.formats.localisation.inline import inherited, preserves, read_inline, write_inline
from mtgauge.formats.localisation.remarks import ACCEPTED, OURS, overall
from mtgauge.formats.localisation.segment import LOCKED, UNTRANSLATED, Limit
from mtgauge.formats.localisation.units import Filled, Slot
from mtgauge.formats.localisation.vendors import STANDARD, TRADOS_STATES, States
from mtgauge.formats.xml import Element
from mtgauge.formats.xml_edits import Editor, as_xml
from mtgauge.languages import Pair
from mtgauge.segments import Result

SIGNED = f" | state: {STANDARD.values['accept']}"
"""Ends our note where we signed the target off, so that a later run may take that back."""


class TransUnit:
    def __init__(self, unit: Element, pair: Pair | None) -> None:
        self._unit, self._pair, self._editor = unit, pair, Editor(unit)
        self._source = cast(Element, unit.find(".//source"))
        self._target, self._segmented = unit.child("target"), unit.child("seg-source")
        self._trados = vendors.trados_segments(unit)
        self._notes = [note for note in unit.children("note") if note.get("from") == OURS]
        self._sides = self._segments() or {"": (self._source, self._target)}
        locked = inherited("translate", *unit.ancestors, unit) == "no" or vendors.is_locked(unit)
        notes = [note for note in unit.children("note") if note.get("from") != OURS]
        fields, document = common.unit_fields(unit, "", notes), common.document_of(unit)
        self.slots = []
        for mid, (source, target) in self._sides.items():
            before, after = self._read(source), self._read(target)
            skipped = None
            if locked or (mid in self._trados and self._trados[mid].get("locked") == "true"):
                skipped = LOCKED
            own = fields | {"segment": mid}
            self.slots.append(
                Slot(source.line, before, after, pair, own, skipped, document, stateless=False)
            )
        if unit.get("approved") != "yes":
            self._mark_untranslated()
        common.add_program_facts(self.slots, unit, _limits(unit))
        if "" not in self._sides and not any(slot.skipped for slot in self.slots):
            self._check_between_segments()
        common.allow_moves(self.slots)
        self._signed = any((note.text or "").endswith(SIGNED) for note in self._notes)
        if unit.get("approved") != "yes":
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
                    states.key == vendors.CONFIRMED and state == "0"
                )
                slot.outdated = states is STANDARD and state == "needs-translation"

    def _mark_unseen(self) -> None:
        """The vendors have no state for our acceptance alone, so there the note tells."""
        accepted = {n.text.partition(ACCEPTED)[0] for n in self._notes if n.text}
        for holder, states, indices in self._holders():
            state = holder.get(states.key)
            for slot in (self.slots[index] for index in indices):
                noted = common.note_start(self.slots, slot) in accepted
                if state in states.waiting:
                    slot.unseen = "waiting"
                elif state == states.values["accept"] and (
                    self._signed if states is STANDARD else noted
                ):
                    slot.unseen = "triaged"

    def _check_between_segments(self) -> None:
        """A code that is lost outside the segments counts against the first."""
        inside = {code for slot in self.slots for code in slot.source.codes}
        if outside := [c for c in self._read(self._segmented).codes if c.label and c not in inside]:
            lost, _ = unmatched(outside, self._read(self._target).codes)
            self.slots[0].lost = [*self.slots[0].lost, *lost]

    def _read(self, side: Element | None) -> Content:
        unit = self._unit
        preserve = side is not None and preserves(*unit.ancestors, unit, self._source, side)
        return read_inline(side, self._editor, preserve, vendors.is_phrase(unit))

    def _segments(self) -> dict[str, tuple[Element, Element | None]]:
        """None, where the target is not segmented as the source is."""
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
        """Each element that has a state, with the numbers of the slots that it speaks for."""
        slots = {
            mid: index
            for index, (mid, slot) in enumerate(zip(self._sides, self.slots, strict=True))
            if slot.skipped != LOCKED and slot.is_segment
        }
        if self._trados:
            for mid, segment in self._trados.items():
                if (index := slots.get(mid, slots.get(""))) is not None:
                    yield segment, TRADOS_STATES, [index]
        elif states := vendors.unit_states(self._unit):
            yield self._unit, states, list(slots.values())
        elif self._target is not None:
            yield self._target, STANDARD, list(slots.values())

    def annotated(self, results: list[Result | None]) -> bytes:
        editor, texts = Editor(self._unit), common.note_texts(self.slots, results)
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
        """Our additions follow it: they come before the elements of other namespaces."""
        earlier = set(self._notes)
        return [e for e in self._unit.children() if "}" not in e.tag and e not in earlier][-1]

    def filled(self, translations: list[Filled | None]) -> bytes:
        if not any(translations):
            return self._unit.raw
        editor, copy = Editor(self._unit), Editor(self._unit)
        whole = None
        for (source, target), filled in zip(self._sides.values(), translations, strict=True):
            content = write_inline(filled.parts if filled else ())
            if source is self._source:
                whole = content
            elif target is None:
                copy.fill(source, content)
            elif filled:
                editor.fill(target, content)
        if whole is None and not _marks(self._target):
            whole = copy.result(within=self._segmented)
        fuzzy = any(filled and filled.match is not None for filled in translations)
        for holder, states, indices in self._holders():
            if any(translations[index] for index in indices):
                editor.set(holder, states.written, states.values["filled"])
                if fuzzy and states is STANDARD:
                    editor.set(holder, "state-qualifier", "fuzzy-match")
        if whole is not None and self._target is not None:
            editor.fill(self._target, whole)
        elif whole is not None:
            attributes = common.target_attributes(self._source, self._pair)
            if not self._trados and not vendors.unit_states(self._unit):
                attributes |= {
                    "state": STANDARD.values["filled"],
                    "state-qualifier": "fuzzy-match" if fuzzy else "mt-suggestion",
                }
            last = self._source if self._segmented is None else self._segmented
            editor.after(last, [editor.new("target", attributes, whole)])
        self._add_notes(editor, common.filling_notes(self.slots, translations))
        if self._target is not None and any(s.outdated and not s.skipped for s in self.slots):
            self._keep_old_target(editor, self._target)
        return editor.result()

    def _keep_old_target(self, editor: Editor, target: Element) -> None:
        """XLIFF's place for an earlier version is an <alt-trans>."""
        old = editor.new("target", {}, editor.parts(target)[1])
        kind = {"alttranstype": "previous-version"}
        if inherited("version", *self._unit.ancestors[:1]) != "1.2":
            kind = {}
        editor.after(self._last_element(), [editor.new("alt-trans", kind, old)])


def _limits(unit: Element) -> list[Limit]:
    """A width with no unit is in pixels by the standard, and in characters by most tools.

    More characters than that are too many either way.
    """
    width, height, size, unit_name = (
        inherited(name, *unit.ancestors, unit) or ""
        for name in ("maxwidth", "maxheight", "maxbytes", "size-unit")
    )
    limits = [Limit(int(size), "bytes")] if common.NUMBER.fullmatch(size) else []
    if common.NUMBER.fullmatch(width) and unit_name in ("char", "col", "glyph", "byte", ""):
        lines = int(height) if common.NUMBER.fullmatch(height) else 1
        limits.append(Limit(int(width) * lines, "bytes" if unit_name == "byte" else "characters"))
    return limits


def _marks(side: Element | None) -> dict[str, Element]:
    """Its segments by their ids. None where an id repeats or one segment holds another."""
    if side is None or not len(side):
        return {}
    marks = [cast(Element, mark) for mark in side.iter("mrk") if mark.get("mtype") == "seg"]
    found = {mark.get("mid") or str(number): mark for number, mark in enumerate(marks, 1)}
    apart = all(a.close <= b.start for a, b in pairwise(marks))
    return found if apart and len(found) == len(marks) else {}
