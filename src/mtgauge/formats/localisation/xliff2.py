"""A <unit> of XLIFF 2.0 to 2.2."""

import re

from mtgauge.formats.localisation import xliff_common as common
from mtgauge.formats.localisation.content import Code
from mtgauge.formats.localisation.inline import inherited, preserves, read_inline, write_inline
from mtgauge.formats.localisation.remarks import OURS
from mtgauge.formats.localisation.segment import LOCKED, UNTRANSLATED, Limit, Unseen
from mtgauge.formats.localisation.units import Filled, Slot
from mtgauge.formats.xml import Element
from mtgauge.formats.xml_edits import Editor, as_xml
from mtgauge.languages import Pair
from mtgauge.segments import Result

STATES = {"accept": "reviewed", "review": "translated", "filled": "translated"}
RESTRICTIONS = "urn:oasis:names:tc:xliff:sizerestriction:2.0}"
NAMING = re.compile(rb"""\s(id|startRef)\s*=\s*["']([^"']*)["']""")


class Unit2:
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
        fields, document = common.unit_fields(unit, "", self._theirs), common.document_of(unit)
        editor, locked = Editor(unit), inherited("translate", *unit.ancestors, unit) == "no"
        self.slots = []
        for number, (segment, source, target) in enumerate(self._segments, 1):
            preserve = preserves(*unit.ancestors, unit, source)
            before, after = (read_inline(side, editor, preserve) for side in (source, target))
            waiting = segment.get("state", "initial") == "initial" and before.text == after.text
            skipped = UNTRANSLATED if waiting else None
            if locked and not any(mark.get("translate") == "yes" for mark in source.iter()):
                skipped = LOCKED
            own = fields | {"segment": segment.get("id") or str(number)}
            self.slots.append(
                Slot(source.line, before, after, pair, own, skipped, document, stateless=False)
            )
            self.slots[-1].unseen = _unseen(segment)
        common.allow_moves(self.slots)
        common.add_program_facts(self.slots, unit, _limits(unit))

    def annotated(self, results: list[Result | None]) -> bytes:
        editor = Editor(self._unit)
        for (segment, _, _), result in zip(self._segments, results, strict=True):
            if result and result.decision:
                _set_state(editor, segment, result.decision)
        self._write_notes(editor, common.note_texts(self.slots, results), self._ours)
        return editor.result()

    def _write_notes(self, editor: Editor, texts: list[str], replaced: list[Element]) -> None:
        holder, attributes = self._unit.child("notes"), {"category": OURS, "appliesTo": "target"}
        notes = [editor.new("note", attributes, as_xml(text)) for text in texts]
        if kept := self._theirs if replaced else [*self._ours, *self._theirs]:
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
            if not filled:
                continue
            _set_state(editor, segment, "filled")
            content = write_inline(filled.parts, _copied)
            if target is None:
                attributes = common.target_attributes(source, self._pair)
                editor.after(source, [editor.new("target", attributes, content)])
            else:
                editor.fill(target, content)
        self._write_notes(editor, common.filling_notes(self.slots, translations), [])
        return editor.result()


def _limits(unit: Element) -> list[Limit]:
    """Reads the size restriction module's `most` or `least,most`, by its standard profiles."""
    size, storage = (
        unit.get(f"{RESTRICTIONS}{name}Restriction", "").rpartition(",")[2].strip()
        for name in ("size", "storage")
    )
    limits = [Limit(int(size))] if common.NUMBER.fullmatch(size) else []
    if common.NUMBER.fullmatch(storage):
        limits.append(Limit(int(storage), "bytes"))
    return limits


def _copied(code: Code) -> bytes:
    """Ids are unique. A copy shares its base's original data, or else names its base."""

    def renamed(found: re.Match[bytes]) -> bytes:
        linked = found[1] == b"startRef" or re.search(rb"\s(?:dataRef|copyOf)", code.raw)
        base = b"" if linked or code.text else b' copyOf="%b"' % found[2]
        return b' %b="%b.copy%d"%b' % (found[1], found[2], code.copy, base)

    return NAMING.sub(renamed, code.raw)


def _unseen(segment: Element) -> Unseen | None:
    state = segment.get("state")
    ours = [step for step in STATES if segment.get("subState") == f"{OURS}:{step}"]
    if ours and state == STATES[ours[0]]:
        return "triaged" if ours == ["accept"] else "waiting"
    if state is None:
        return "unstated"
    return "waiting" if state == "initial" else None


def _set_state(editor: Editor, segment: Element, step: str) -> None:
    """A reviewer's state stays. Another tool's subState goes only with the state that it is of."""
    state, detail = segment.get("state"), segment.get("subState")
    if state in ("reviewed", "final") and not _unseen(segment) and step != "filled":
        return
    editor.set(segment, "state", STATES[step])
    if state != STATES[step] or not detail or detail.startswith(f"{OURS}:"):
        editor.set(segment, "subState", f"{OURS}:{step}")
