"""What the units of XLIFF 1.2 and 2 do alike."""

import re

from mtgauge.formats.localisation.content import unmatched
from mtgauge.formats.localisation.plurals import categories
from mtgauge.formats.localisation.remarks import sentence
from mtgauge.formats.localisation.segment import Limit
from mtgauge.formats.localisation.units import Filled, Slot
from mtgauge.formats.xml import XML, Element
from mtgauge.languages import Pair
from mtgauge.segments import Result

NUMBER = re.compile(r"[1-9][0-9]{0,8}")
PLURAL_ID = re.compile(
    r"(?:\bplural\.|/(?=\w+:dict/:string$)|\[(?=\w+\]$))(zero|one|two|few|many|other)\b"
)
"""How an id names a plural form: in Xcode's catalogues and .stringsdict, and as `key[few]`."""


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
    """Tells each slot which plural form it is, and how much room it has."""
    form = PLURAL_ID.search(unit.get("id", "")) or PLURAL_ID.search(unit.get("resname", ""))
    for slot in slots:
        if form:
            served = categories(slot.pair.target) if slot.pair else {}
            # Apple's `zero` is for a count of 0 in every language.
            usual = {"zero": (0,), "one": (1,), "two": (2,)}.get(form[1], ())
            slot.plural, slot.counts = slot.source.text, served.get(form[1], usual)
    if limits and slots:
        # The last segment answers for the whole unit.
        *earlier, last = slots
        others = "".join(f"{slot.translation.text} " for slot in earlier if slot.translation.text)
        for slot in earlier:
            slot.limits = tuple(limits)
        last.limits = tuple(limit._replace(shared_with=others) for limit in limits)


def allow_moves(slots: list[Slot]) -> None:
    """A code may move to another segment of its unit."""
    lost, added = [c for s in slots for c in s.lost], [c for s in slots for c in s.added]
    if len(slots) > 1 and lost and added:
        gone, new = map(set, unmatched(lost, added))
        for slot in slots:
            slot.lost = [code for code in slot.lost if code in gone]
            slot.added = [code for code in slot.added if code in new]


def note_start(slots: list[Slot], slot: Slot) -> str:
    """Notes belong to the unit, so where it has several segments each says which it is about."""
    return f"segment: {slot.fields['segment']} | " * (len(slots) > 1)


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
    """Those that a new target takes after its source."""
    attributes = {"xml:lang": pair.target} if pair and f"{XML}lang" in source.attrib else {}
    space = source.get(f"{XML}space")
    return attributes | ({"xml:space": space} if space else {})
