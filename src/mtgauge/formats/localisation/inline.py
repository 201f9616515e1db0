"""The inline elements of XLIFF 1.2, XLIFF 2 and TMX, in which like names mean like things."""

import re
from collections.abc import Callable, Iterable, Iterator

from mtgauge.formats.localisation.content import NOTHING, Code, CodeRole, Content, content_of
from mtgauge.formats.xml import XML, Element
from mtgauge.formats.xml_edits import Editor, as_xml

ENCLOSING = {"g", "pc", "hi"}
ROLES: dict[str, CodeRole] = {
    **dict.fromkeys(("bpt", "bx", "sc"), "start"),
    **dict.fromkeys(("ept", "ex", "ec"), "end"),
}
POSITIONS: dict[str, CodeRole] = {"open": "start", "begin": "start", "close": "end", "end": "end"}
ANNOTATIONS = {"mrk", "sm", "em"}
PHRASE_CODE = re.compile(r"\{(\d+|[biu_^]{1,4})>|<(\d+|[biu_^]{1,4})\}|\{(\d+|j)\}")
"""Phrase writes codes into the text: {1>bold<1} and {2}."""


def inherited(name: str, *outermost_first: Element) -> str | None:
    return next((v for e in reversed(outermost_first) if (v := e.get(name)) is not None), None)


def preserves(*outermost_first: Element) -> bool:
    return inherited(f"{XML}space", *outermost_first) == "preserve"


def read_inline(
    element: Element | None, editor: Editor, preserve: bool, phrase: bool = False
) -> Content:
    if element is None:
        return NOTHING
    parts: Iterable[str | Code] = (
        _parts(element, editor, {}) if len(element) else [element.text or ""]
    )
    if phrase:
        parts = (p for part in parts for p in (_phrase(part) if isinstance(part, str) else [part]))
    return content_of(list(parts), preserve)


def write_inline(
    parts: Iterable[str | Code], copied: Callable[[Code], bytes] = lambda code: code.raw
) -> bytes:
    """`copied` gives a code's copy, in a format where that cannot be the same element again."""
    return b"".join(
        as_xml(part) if isinstance(part, str) else copied(part) if part.copy else part.raw
        for part in parts
    )


def _parts(parent: Element, editor: Editor, ids: dict[str, str]) -> Iterator[str | Code]:
    yield parent.text or ""
    for element in parent.children():
        if element.tag == "cp":
            yield Code("alone", "", "", "", b"".join(editor.parts(element)), text=" ")
        elif element.tag not in ANNOTATIONS:
            yield from _code(element, editor, ids)
        elif element.get("mtype") == "protected" or (
            element.get("translate") == "no" and _text(element)
        ):
            text = "".join(p for p in _parts(element, editor, ids) if isinstance(p, str))
            yield Code("alone", "", "", "", b"".join(editor.parts(element)), text=text)
        elif not _deleted(element):
            yield from _parts(element, editor, ids)
        yield element.tail or ""


def _deleted(mark: Element) -> bool:
    """By a tracked change, in Trados or memoQ."""
    trados = mark.get("mtype") in ("x-sdl-deleted", "x-sdl-feedback-deleted")
    return trados or mark.get("MQXliff}tctype") == "del"


def _text(element: Element) -> str:
    """Without sub-flows, which are translated."""
    return (element.text or "") + "".join(child.tail or "" for child in element)


def _code(element: Element, editor: Editor, ids: dict[str, str]) -> Iterator[str | Code]:
    tag, get = element.tag, element.get
    key = get("copyOf") or get("startRef") or get("x") or get("id") or ""
    if tag == "sc":
        ids[get("id", "")] = key
    # An end has the id of its start, to which it is tied by `i` in TMX and by `rid` in XLIFF 1.2.
    if tag in ROLES and (tie := get("i") or get("rid")):
        key = ids.setdefault(tie, key or f"i{tie}")
    elif tag == "ec":
        key = ids.get(key, key)  # Its start may be a copy.
    start, content, end = editor.parts(element)
    name = tag.rpartition("}")[2]
    label = f"<{name} {key}>" if key else f"<{name}>"
    if tag in ENCLOSING or ("}" in tag and content):
        yield Code(
            "start", key, get("dataRefStart", ""), get("dispStart") or label, start, encloses=True
        )
        yield from _parts(element, editor, ids)
        yield Code(
            "end",
            key,
            get("dataRefEnd", ""),
            get("dispEnd") or f"</{label[1:]}",
            end,
            encloses=True,
        )
        return
    native = _text(element).strip().removeprefix("{}")  # memoQ's mark for a code with no content.
    shown = native or get("equiv-text") or get("disp") or get("equiv") or label
    role = ROLES.get(tag) or POSITIONS.get(get("pos", ""), "alone")
    yield Code(role, key, native or get("dataRef", ""), shown, start + content + end)


def _phrase(text: str) -> Iterator[str | Code]:
    at = 0
    for found in PHRASE_CODE.finditer(text):
        role: CodeRole = "start" if found[1] else "end" if found[2] else "alone"
        yield text[at : found.start()]
        yield Code(role, found[1] or found[2] or found[3], "", found[0], as_xml(found[0]))
        at = found.end()
    yield text[at:]
