"""Translation memories in TMX 1.1 to 1.4."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, agree, best_tags, standard_tag
from mtgauge.core.segments import Result
from mtgauge.formats.bilingual.content import NOTHING, Code, read_inline, write_inline
from mtgauge.formats.bilingual.units import OURS, Filled, Slot, Unit, read_units, remarks
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import XML, Editor, Element, as_xml, scan, xml_text

PREFIX = f"x-{OURS}-"
NEEDS_REVIEW = ("state", "needs-review")
APPROVED = ("state", "approved")
OF_FILLING = ("state", "note", "match")
"""Our properties that say how a translation was made. Scoring it does not outdate them."""
Named = list[tuple[str, str]]
"""Our properties, each as its name and its value."""
Variants = list[tuple[str, Element]]
"""A unit's <tuv> elements, each with its language."""


def read(file: InputFile, needs: Needs) -> Input:
    return read_units("tmx", xml_text(file), lambda: pieces(file, needs), needs)


def pieces(file: InputFile, needs: Needs) -> Iterator[bytes | Unit]:
    text = xml_text(file)
    chooser, number = _Chooser(file, needs), 0
    for piece in scan(text, ("tu",)):
        if isinstance(piece, bytes):
            yield piece
        elif piece.tag == "tu":
            number += 1
            yield chooser.unit(piece, number)
        else:
            if piece.tag == "header":
                chooser.source = piece.get("srclang", "")
            yield piece.raw
    if number:
        chooser.check()


def languages(file: InputFile) -> tuple[str | None, list[str]]:
    """Return the source language, where the header names one, and all that the units have."""
    source, tags = None, set[str]()
    for piece in scan(xml_text(file), ("tu",)):
        if not isinstance(piece, bytes):
            if piece.tag == "header":
                source = standard_tag(piece.get("srclang", ""))
            elif piece.tag == "tu":
                tags.update(tag for tag, _ in _variants(piece))
    return source, sorted(tags)


def _variants(unit: Element) -> Variants:
    written = ((v.get(f"{XML}lang") or v.get("lang") or "", v) for v in unit.children("tuv"))
    return [(standard_tag(tag) or tag, variant) for tag, variant in written]


class _Chooser:
    """Takes each unit's two sides by their languages, and asks where that leaves a choice."""

    def __init__(self, file: InputFile, needs: Needs) -> None:
        self._file, self._needs, self._asked = file, needs, needs.options.languages
        self._seen: set[str] = set()
        self._targets: dict[str, str] = {}
        """Each source language's target. The key is "" where the user has named both."""
        self.source = ""

    def unit(self, unit: Element, number: int) -> Unit:
        variants = _variants(unit)
        tags = list(dict.fromkeys(tag for tag, _ in variants))
        self._seen.update(tags)
        if self._asked:
            source = self._one(self._asked.source, [t for t in tags if t != self._asked.target])
            target = self._one(self._asked.target, [t for t in tags if t != source])
            # A unit that lacks the language takes the file's spelling of it.
            spelled = self._targets[""] = target or self._targets.get("", self._asked.target)
            pair: Pair | None = Pair(source or self._asked.source, spelled)
        else:
            named = standard_tag(unit.get("srclang", "")) or standard_tag(self.source)
            source = self._one(named, tags) if named else self._ask("names no source language")
            others = [tag for tag in tags if tag != source]
            target = others[0] if others else None
            for other in others:
                if not agree(other, self._targets.setdefault(named or "", other)) or others[1:]:
                    self._ask("has more than one target language")
            pair = Pair(source, target) if source and target else None
        return _Unit(unit, number, variants, source, target, pair) if source else _Foreign(unit)

    def _one(self, asked: str, tags: list[str]) -> str | None:
        fitting = best_tags(asked, tags, any_script=True)
        if len(fitting) > 1:
            self._ask(f"has more than one kind of {asked}")
        return fitting[0] if fitting else None

    def check(self) -> None:
        if (
            not self._asked
            and not self._targets
            and self._seen
            and not best_tags(standard_tag(self.source) or "", self._seen, any_script=True)
        ):
            self._ask(f"has nothing in its source language, {self.source}")
        asked = self._asked or ()
        for tag in asked if "translation" in self._needs.roles else asked[:1]:
            if not best_tags(tag, self._seen, any_script=True):
                self._ask(f"has no {tag}")

    def _ask(self, fault: str) -> NoReturn:
        _, tags = languages(self._file)
        source = standard_tag(self.source) or next(iter(tags), "en")
        target = next((tag for tag in tags if not agree(tag, source)), "de")
        raise InputError(
            f"{self._file.name} {fault}. It has {', '.join(tags[:50])}. "
            f"Choose two, as in {option('pair', str(Pair(source, target)))}."
        )


class _Foreign:
    """A <tu> without the source language, which has nothing to score and stays as it is."""

    def __init__(self, unit: Element) -> None:
        self.slots: list[Slot] = []
        self._raw = unit.raw

    def kept(self, *_: Any, **__: Any) -> bytes:
        return self._raw

    annotated = filled = revised = kept

    def dropped(self, reasons: list[str]) -> bytes:
        return b""


class _Unit:
    """A <tu>, in which each variant in the target language is a segment."""

    def __init__(
        self,
        unit: Element,
        number: int,
        variants: Variants,
        source: str,
        target: str | None,
        pair: Pair | None,
    ) -> None:
        self._unit, self._pair, self._variants = unit, pair, [v for _, v in variants]
        self._source = next(variant for tag, variant in variants if tag == source)
        self._targets: list[Element | None] = [v for tag, v in variants if tag == target] or [None]
        editor = Editor(unit)
        before = read_inline(self._source.child("seg"), editor, True)
        name = {"id": unit.get("tuid") or str(number)}
        fields = name | _properties(unit) | name
        self.slots = []
        for variant in self._targets:
            after = NOTHING if variant is None else read_inline(variant.child("seg"), editor, True)
            properties = _properties(variant) if variant is not None else {}
            self.slots.append(
                Slot(
                    unit.line,
                    before,
                    after,
                    pair,
                    fields | properties | name if properties else fields,
                )
            )
            holders = [unit] if variant is None else [unit, variant]
            if variant is not None and _has_property(variant, *APPROVED):
                self.slots[-1].approved = True
            elif any(_has_property(holder, "decision", "accept") for holder in holders):
                self.slots[-1].unseen = "triaged"
            elif any(_has_property(holder, *NEEDS_REVIEW) for holder in holders):
                self.slots[-1].unseen = "waiting"
            if variant is not None and variant.get("creationtool") == OURS:
                self.slots[-1].stateless = False

    def annotated(self, results: list[Result | None]) -> bytes:
        editor = Editor(self._unit)
        targets = [variant for variant in self._targets if variant is not None]
        for holder in (self._unit, *targets):
            _remove_ours(editor, holder, but=OF_FILLING)
        for variant, result in zip(targets, results, strict=False):
            if result:
                editor.before(self._anchor(variant), _new_properties(editor, remarks(result)))
        return editor.result()

    def filled(self, translations: list[Filled | None]) -> bytes:
        editor = Editor(self._unit)
        for variant, filled in zip(self._targets, translations, strict=True):
            if filled:
                self._write(editor, variant, filled, _marks(filled))
        return editor.result()

    def revised(self, revisions: list[Filled | None]) -> bytes:
        editor = Editor(self._unit)
        if any(revisions) and len(self._variants) == 2:
            _remove_ours(editor, self._unit, but=("note",))
        for variant, revision in zip(self._targets, revisions, strict=True):
            if revision:
                if variant is not None:
                    _remove_ours(editor, variant, but=("note",))
                marks = [("note", note) for note in revision.notes]
                marks.append(APPROVED if revision.approved else NEEDS_REVIEW)
                self._write(editor, variant, revision, marks)
        return editor.result()

    def kept(self, reasons: list[str]) -> bytes:
        if not any(reasons):
            return self._unit.raw
        # Its other languages were not judged, so they stay.
        gone = [v for v, why in zip(self._targets, reasons, strict=True) if why and v is not None]
        if len(self._variants) - len(gone) < 2:
            return b""
        editor = Editor(self._unit)
        for variant in gone:
            editor.remove(variant)
        return editor.result()

    def dropped(self, reasons: list[str]) -> bytes:
        if not any(reasons) or self.kept(reasons) == self._unit.raw:
            return b""
        editor = Editor(self._unit)
        for variant, reason in zip(self._targets, reasons, strict=True):
            if reason:
                editor.before(self._anchor(variant), _new_properties(editor, [("dropped", reason)]))
        return editor.result()

    def _anchor(self, variant: Element | None) -> Element:
        """Return the element before which our properties about a variant go.

        Tools look for them on the unit, but with more than two variants those would not say which
        they are about.
        """
        seg = None if variant is None or len(self._variants) == 2 else variant.child("seg")
        return self._variants[0] if seg is None else seg

    def _write(self, editor: Editor, variant: Element | None, filled: Filled, named: Named) -> None:
        """Give a variant the text and the `named` properties, or add one that has them."""
        content, marks = write_inline(filled.parts, _copied), _new_properties(editor, named)
        new = b"".join([*marks, editor.new("seg", {}, content)])
        if variant is not None and (seg := variant.child("seg")) is not None:
            editor.before(seg, marks)
            if filled.parts:
                editor.fill(seg, content)
        elif variant is not None:
            editor.fill(variant, editor.parts(variant)[1] + new)
        elif self._pair:
            name = "lang" if "lang" in self._source.attrib else "xml:lang"
            attributes = {name: self._pair.target, "creationtool": OURS}
            editor.after(self._variants[-1], [editor.new("tuv", attributes, new)])


def _marks(filled: Filled) -> Named:
    """Return the properties that keep a doubtful translation from passing as an approved one."""
    named = [("note", note) for note in filled.notes]
    if filled.match is not None:
        named.append(("match", f"{filled.match:g}"))
    return [*named, NEEDS_REVIEW] if named else []


def _new_properties(editor: Editor, named: Named) -> list[bytes]:
    return [editor.new("prop", {"type": PREFIX + name}, as_xml(value)) for name, value in named]


def _remove_ours(editor: Editor, holder: Element, but: tuple[str, ...]) -> None:
    for prop in holder.children("prop"):
        name = prop.get("type", "")
        if name.startswith(PREFIX) and name.removeprefix(PREFIX) not in but:
            editor.remove(prop)


def _has_property(holder: Element, name: str, value: str) -> bool:
    return any(e.text == value and e.get("type") == PREFIX + name for e in holder)


def _properties(holder: Element) -> dict[str, str]:
    """Return the user's properties and notes, which may hold human scores."""
    named = ((e.get("type") or e.tag, e) for e in holder if e.tag in ("prop", "note"))
    return {name: (e.text or "").strip() for name, e in named if not name.startswith(PREFIX)}


def _copied(code: Code) -> bytes:
    """Spell a code's copy. The number that ties an end to its start is unique in a segment."""
    return re.sub(rb"""^(<[^>]*\si\s*=\s*["']\d+)""", rb"\g<1>%03d" % code.copy, code.raw)
