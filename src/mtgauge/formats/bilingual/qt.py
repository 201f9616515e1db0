"""Qt Linguist's .ts files."""

import re
from collections.abc import Iterator

from mtgauge.core.languages import Pair, posix_locale
from mtgauge.formats.bilingual.content import FUZZY, LOCKED, Content, limits_in_flags
from mtgauge.formats.bilingual.plurals import numbered_forms
from mtgauge.formats.bilingual.units import (
    Filled,
    Slot,
    Unit,
    file_pair,
    read_units,
    shared_state,
    xml_header,
)
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import Editor, Element, as_xml, scan, xml_text

BYTE = re.compile(r"x([0-9a-fA-F]{1,2})|(\d{1,3})")


def read(file: InputFile, needs: Needs) -> Input:
    return read_units("qt", xml_text(file), lambda: pieces(file, needs), needs)


def pieces(file: InputFile, needs: Needs) -> Iterator[bytes | Unit]:
    asked, pair, context = needs.options.languages, None, ""
    for piece in scan(xml_text(file), ("message", "name")):
        if isinstance(piece, bytes):
            yield piece
        elif piece.tag == "message":
            yield _Message(piece, context, pair, needs.options.fuzzy)
        elif piece.tag == "TS":
            source = piece.get("sourcelanguage") or (asked.source if asked else "en")
            pair = file_pair(file.name, source, piece.get("language"), asked)
            lacking = posix_locale(pair.target) if pair and not piece.get("language") else None
            yield xml_header(piece, "language", lacking)
        else:
            context = piece.text or "" if piece.tag == "name" else context
            yield piece.raw


class _Message:
    """A <message>, of which each plural form is a segment."""

    def __init__(self, message: Element, context: str, pair: Pair | None, fuzzy: bool) -> None:
        self._message, self._translation = message, message.child("translation")
        self.slots: list[Slot] = []
        state = None if self._translation is None else self._translation.get("type")
        if state in ("obsolete", "vanished"):
            return
        source, is_plural = _text(message.child("source")), message.get("numerus") == "yes"
        served = numbered_forms(pair.target) if pair and is_plural else {}
        self._forms: list[Element | None] = [self._translation]
        if is_plural:
            forms = [] if self._translation is None else self._translation.children("numerusform")
            self._forms = [*forms] or [None] * (len(served) or 2)
        marks = tuple((message.findtext("extra-po-flags") or "").replace(",", " ").split())
        skipped = FUZZY if state == "unfinished" and not fuzzy else None
        fields = {
            "id": message.get("id", ""),
            "context": " | ".join(filter(None, [context, message.findtext("comment")])),
            "note": (message.findtext("extracomment") or "").strip(),
        }
        for number, form in enumerate(self._forms):
            text = _text(form)
            self.slots.append(
                Slot(
                    message.line if form is None else form.line,
                    Content(source, (), (source,)),
                    Content(text, (), (text,)),
                    pair,
                    fields | {"form": str(number) if is_plural else ""},
                    LOCKED if "read-only" in marks else skipped,
                    plural=source if is_plural else None,
                    # Qt gives a few languages, such as Turkish, fewer forms than gettext does.
                    counts=served.get(number, ()) if len(served) == len(self._forms) else (),
                    unseen="waiting" if state == "unfinished" else None,
                    limits=limits_in_flags(marks),
                    stateless=False,
                    key=(fields["id"] or source) + (f"[{number}]" if is_plural else ""),
                    context=fields["context"],
                    marks=marks,
                    syntax="qt",
                )
            )

    def revised(self, revisions: list[Filled | None]) -> bytes:
        finished = [not slot.unseen and not slot.translation.empty for slot in self.slots]
        return self._written(revisions, shared_state(revisions, finished) == "approved")

    def filled(self, translations: list[Filled | None]) -> bytes:
        return self._written(translations, finished=False)

    def _written(self, translations: list[Filled | None], finished: bool) -> bytes:
        if not any(translations):
            return self._message.raw
        editor, new = Editor(self._message), []
        for form, filled in zip(self._forms, translations, strict=True):
            content = as_xml("".join(map(str, filled.parts))) if filled else b""
            if form is None:
                is_plural = self.slots[0].plural is not None
                new.append(editor.new("numerusform", {}, content) if is_plural else content)
            elif filled and filled.parts:
                editor.fill(next(iter(form.children("lengthvariant")), form), content)
        if self._translation is None:
            state = {} if finished else {"type": "unfinished"}
            translation = editor.new("translation", state, b"".join(new))
            editor.after(self._message.children()[-1], [translation])
        else:
            if finished:
                editor.unset(self._translation, "type")
            else:
                editor.set(self._translation, "type", "unfinished")
            if any(new):
                editor.fill(self._translation, b"".join(new))
        return editor.result()


def _text(element: Element | None) -> str:
    """Return an element's text. Of several lengths, the first is the full one."""
    if element is None:
        return ""
    pieces = [element.text or ""]
    for child in element.children():
        if child.tag == "lengthvariant":
            return _text(child)
        if code := BYTE.fullmatch(child.get("value", "")):  # A control character.
            pieces.append(chr(int(code[1], 16) if code[1] else int(code[2])))
        pieces.append(child.tail or "")
    return "".join(pieces)
