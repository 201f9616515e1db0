"""One side of a unit: its text and its inline codes, as read, as scored and as given to an engine.

The inline elements of XLIFF 1.2, XLIFF 2 and TMX are read alike, since like names mean like things.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

from mtgauge.core.segments import Segment
from mtgauge.formats.xml import XML, Editor, Element, as_xml

SPACES = re.compile(r"[ \t\r\n]+")
WHITE = " \t\r\n"
PLURAL = re.compile(r"\{\s*+[\w.-]++\s*+,\s*+(?:plural|selectordinal)\s*+,")
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff00-\uffef]")
TAG = re.compile(r"<\s*+(/?)\s*+([gx])(\d++)\s*+/?\s*+>")
SIZE = re.compile(r"[1-9][0-9]{0,8}")
MAX_LENGTH = re.compile(r"max-length:(\d{1,9})")
CREDITS = re.compile(
    r"translators?[-_]credits\S*|(?:NAME|EMAIL|ROLES|CREDIT)[ _](?:OF|FOR)[ _]TRANSLATORS"
    r"|Your (?:names|emails)"
)
"""With this source or context, GNOME and KDE ask for the translators' own names."""

CodeRole = Literal["start", "end", "alone"]
ENCLOSING = {"g", "pc", "hi"}
ROLES: dict[str, CodeRole] = {
    **dict.fromkeys(("bpt", "bx", "sc"), "start"),
    **dict.fromkeys(("ept", "ex", "ec"), "end"),
}
POSITIONS: dict[str, CodeRole] = {"open": "start", "begin": "start", "close": "end", "end": "end"}
ANNOTATIONS = {"mrk", "sm", "em"}
PHRASE_CODE = re.compile(r"\{(\d+|[biu_^]{1,4})>|<(\d+|[biu_^]{1,4})\}|\{(\d+|j)\}")
"""Phrase writes codes into the text: {1>bold<1} and {2}."""

LOCKED, UNTRANSLATED, FUZZY, KEYED = "locked", "untranslated", "fuzzy", "keyed"
LEFT_OVER = "left-over"
"""The state of a translation whose key the source file lacks."""
Unseen = Literal["waiting", "unstated", "triaged"]
"""Why no person may have read a translation: it is not confirmed, its format counts a segment with
no state as a draft, or `triage` accepted it."""


class Code(NamedTuple):
    role: CodeRole
    id: str
    """Shared by a start and its end, and by a code and its copy in the translation."""
    native: str
    """What it stands for in the original document, where the file tells."""
    label: str
    raw: bytes = b""
    encloses: bool = False
    """Whether it is a tag of an XML element that holds text, so that it must nest."""
    text: str = ""
    """Text that it protects from translation."""
    copy: int = 0
    """Counts the copies that a translation's further plural branches make of it."""


class Content(NamedTuple):
    text: str
    """What is scored."""
    codes: Sequence[Code] = ()
    parts: Sequence[str | Code] = ()
    preserve: bool = True

    @property
    def empty(self) -> bool:
        return not self.codes and not self.text


NOTHING = Content("")


class Limit(NamedTuple):
    """The room that a file gives to a translation."""

    most: int
    unit: Literal["characters", "bytes"] = "characters"
    shared_with: str = ""
    """The translations of the unit's other segments, which count too."""


def limit_of(size: str, unit: Literal["characters", "bytes"] = "characters") -> tuple[Limit, ...]:
    """Return the limit that a file's text gives, or none if that is no positive number."""
    return (Limit(int(size), unit),) if SIZE.fullmatch(size) else ()


def limits_in_flags(flags: Iterable[str]) -> tuple[Limit, ...]:
    """Return the limits of Weblate's `max-length:20`."""
    return tuple([Limit(int(match[1])) for match in map(MAX_LENGTH.fullmatch, flags) if match])


@dataclass(frozen=True, slots=True)
class UnitSegment(Segment):
    """A segment with what its localisation file knows of it. Its text holds no inline codes."""

    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    """Where the translation stands, or its source if the translation is `missing`."""
    key: str = field(default="", compare=False)
    """What the file calls the message: `menu.save`, `files[few]`, a unit's id or a msgid."""
    context: str = field(default="", compare=False)
    """What tells messages with one source apart, such as a msgctxt or Qt's context."""
    missing: bool = False
    """Whether the target file lacks the key, as opposed to holding an empty text."""
    marks: tuple[str, ...] = ()
    """The flags that the file has for checkers, such as Weblate's `ignore-same`."""
    syntax: str = ""
    """The platform whose messages the file holds, where its format tells: `android`, `fluent`."""
    lost_codes: tuple[str, ...] = ()
    added_codes: tuple[str, ...] = ()
    plural: str | None = None
    """The source's plural, if this is one form of a plural message."""
    counts: tuple[int, ...] = ()
    """The first few counts that a plural form serves, where they are known."""
    wrong_forms: tuple[int, int] | None = None
    """How many plural forms its PO entry has and should have, if it has too few."""
    formats: tuple[str, ...] = ()
    """A PO entry's format flags without their ending, such as `c` or `no-python`."""
    limits: tuple[Limit, ...] = ()
    unseen: Unseen | None = None
    approved: bool = False
    """Whether its state says that a reviewer has signed it off."""
    defect: str = ""
    """Why its platform would refuse the message or fail on it, given how the file holds it."""
    source_parts: Sequence[str | Code] = field(default=(), compare=False)
    translation_parts: Sequence[str | Code] = field(default=(), compare=False)
    """Each side's text with its inline codes in place, for people to read."""


def content_of(parts: Sequence[str | Code], preserve: bool) -> Content:
    """Join the parts' text. A code alone between words, as a line break is, leaves a space."""
    pieces, codes, gap, after_code = [""], [], False, False
    for part in parts:
        if isinstance(part, Code):
            codes.append(part)
            if not part.text:
                gap, after_code = gap or part.role == "alone", True
                continue
            part = part.text
        last = pieces[-1][-1:]
        if after_code and last == " ":
            part = part.removeprefix(" ")
        elif gap and _parted(last, part[:1]):
            pieces.append(" ")
        if part:
            pieces.append(part)
            gap = after_code = False
    text = "".join(pieces)
    return Content(
        (text if preserve else SPACES.sub(" ", text)).strip(WHITE), codes, parts, preserve
    )


def side_of(text: str, parts: Sequence[str | Code]) -> Content:
    """Return a segment's side as its file had it."""
    codes = [part for part in parts if isinstance(part, Code)]
    # A file's indentation is no part of the text, unless the scored text kept it too.
    return Content(text, codes, parts or [text], preserve=SPACES.sub(" ", text) != text)


def _parted(before: str, after: str) -> bool:
    joined = before.isspace() or before in "([“„«'\"/-" or UNSPACED.search(before + after)
    return after.isalnum() and not joined


def has_plural(text: str) -> bool:
    """Tell an ICU plural, whose markup repeats in as many branches as each language has."""
    return PLURAL.search(text) is not None


def distinct(codes: Sequence[Code]) -> list[Code]:
    """Keep the first of the codes that stand for the same thing."""
    first: dict[tuple[str, str], Code] = {}
    for code in codes:
        first.setdefault((code.role, code.native or code.label), code)
    return list(first.values())


SAME_CODE: list[Callable[[Code], Hashable]] = [
    lambda code: (code.role, code.id, code.native),
    lambda code: code.native and (code.role, code.native),
    lambda code: code.id and (code.role, code.id),
]
"""What shows that a translation's code is one of the source's, the surest sign first."""


def unmatched(source: Sequence[Code], translation: Sequence[Code]) -> tuple[list[Code], list[Code]]:
    """Return the codes that the translation lost, and those that it added.

    Tools renumber codes and translate their attributes, so the id or the native code is enough.
    """
    lost, added = list(source), list(translation)
    for key in SAME_CODE:
        if lost and added:
            common = Counter(filter(None, map(key, lost))) & Counter(map(key, added))
            lost, added = _without(lost, common.copy(), key), _without(added, common, key)
    return lost, added


def _without(
    codes: list[Code], counts: Counter[Hashable], key: Callable[[Code], Hashable]
) -> list[Code]:
    left = []
    for code in codes:
        counts[key(code)] -= 1
        if counts[key(code)] < 0:
            left.append(code)
    return left


def reversed_codes(source: Sequence[Code], translation: Sequence[Code]) -> list[Code]:
    """Return the ends that stand before their starts in the translation alone."""

    def early(codes: Sequence[Code]) -> dict[str, Code]:
        starts = {c.id: at for at, c in reversed(list(enumerate(codes))) if c.role == "start"}
        ends = ((at, code) for at, code in enumerate(codes) if code.role == "end" and code.id)
        return {code.id: code for at, code in ends if at < starts.get(code.id, -1)}

    allowed = early(source)
    return [code for key, code in early(translation).items() if key not in allowed]


def inherited(name: str, *outermost_first: Element) -> str | None:
    return next((v for e in reversed(outermost_first) if (v := e.get(name)) is not None), None)


def preserves(*outermost_first: Element) -> bool:
    return inherited(f"{XML}space", *outermost_first) == "preserve"


def weblate_flags(element: Element) -> tuple[str, ...]:
    return tuple(element.get("weblate-flags", "").replace(",", " ").split())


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
    """Spell the parts as XML. `copied` spells a code's copy, where that must differ from it."""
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
    """Tell text that a tracked change has deleted, in Trados or memoQ."""
    trados = mark.get("mtype") in ("x-sdl-deleted", "x-sdl-feedback-deleted")
    return trados or mark.get("MQXliff}tctype") == "del"


def _text(element: Element) -> str:
    """Return an element's text without its sub-flows, which are translated."""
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
    for match in PHRASE_CODE.finditer(text):
        role: CodeRole = "start" if match[1] else "end" if match[2] else "alone"
        yield text[at : match.start()]
        yield Code(role, match[1] or match[2] or match[3], "", match[0], as_xml(match[0]))
        at = match.end()
    yield text[at:]


class BrokenCodes(Exception):
    """A translation that cannot be put into the file."""


class Tagged:
    """A source for an engine, with `<g1>…</g1>` for a pair of codes and `<x2/>` for any other.

    Each language has its own branches of an ICU plural. There, codes that stand for the same
    thing share a tag, and a tag may come back any number of times but none.
    """

    def __init__(self, source: Content) -> None:
        parts, partners = source.parts, _partners(source)
        # Text may hold such tags itself; ours are numbered past them.
        number = max((int(tag[3][:9]) for tag in TAG.finditer(source.text)), default=0)
        self._source, self._plural = source, has_plural(source.text)
        self._codes: dict[str, list[Code]] = defaultdict(list)
        numbers: dict[Hashable, int] = {}
        names: dict[int, str] = {}
        for at, part in enumerate(parts):
            if not isinstance(part, Code) or at in names:
                continue
            end = parts[partners[at]] if at in partners else None
            kind = (_meaning(part), _meaning(end)) if self._plural else at
            tag_number = numbers.setdefault(kind, number + len(numbers) + 1)
            names[at] = f"<g{tag_number}>" if end else f"<x{tag_number}/>"
            self._codes[names[at]].append(part)
            if isinstance(end, Code):
                names[partners[at]] = f"</g{tag_number}>"
                self._codes[f"</g{tag_number}>"].append(end)
        whole = "".join(p if isinstance(p, str) else names[at] for at, p in enumerate(parts))
        core = whole.strip(WHITE)
        self._lead, self._trail = whole.split(core, 1) if core else (whole, "")
        self.text = core if source.preserve else SPACES.sub(_unwrapped, core)

    @property
    def labels(self) -> dict[str, str]:
        """What each tag stands for, for people to read."""
        return {name: code.label or code.text for name, (code, *_) in self._codes.items()}

    def spell(self, translation: Content) -> str:
        """Give a translation's codes the source's tags, and a new tag to one that it lacks."""
        parts, names = translation.parts, self._names(translation)
        last = max((int(tag[3][:9]) for tag in TAG.finditer(self.text)), default=0)
        added = [at for at, part in enumerate(parts) if isinstance(part, Code) and at not in names]
        names |= {at: f"<x{number}/>" for number, at in enumerate(added, last + 1)}
        text = "".join(p if isinstance(p, str) else names[at] for at, p in enumerate(parts))
        text = text.strip(WHITE)
        return text if translation.preserve else SPACES.sub(_unwrapped, text)

    def _names(self, translation: Content) -> dict[int, str]:
        """Return the tag of each code that the source has too, by its place among the parts."""
        codes = {at: part for at, part in enumerate(translation.parts) if isinstance(part, Code)}
        names: dict[int, str] = {}
        for key in SAME_CODE:
            taken = set() if self._plural else set(names.values())
            free: dict[Hashable, deque[str]] = defaultdict(deque)
            for name in (name for name in self._codes if name not in taken):
                for code in self._codes[name]:
                    free[key(code)].append(name)
            for at, code in codes.items():
                if at not in names and key(code) and (fitting := free[key(code)]):
                    names[at] = fitting[0] if self._plural else fitting.popleft()
        return names

    def adopt_codes(self, translation: Content) -> None:
        """Have `restore` use this translation's spelling of the codes, which may differ from the
        source's, as where a link's title is translated."""
        held: dict[str, list[Code]] = defaultdict(list)
        for at, name in sorted(self._names(translation).items()):
            held[name].append(cast(Code, translation.parts[at]))
        # Where a tool has renumbered the codes, the two sides' ids must not be mixed.
        is_whole = held.keys() == self._codes.keys()
        for name, codes in held.items():
            if is_whole or codes[0].id == self._codes[name][0].id:
                self._codes[name] = codes

    def restore(self, translation: str) -> list[str | Code]:
        """Give a translation the source's codes, and the white space at the source's ends."""
        text, at = translation.strip(WHITE), 0
        pieces, names = [], []
        for tag in TAG.finditer(text):
            name = f"<{tag[1]}g{tag[3]}>" if tag[2] == "g" else f"<x{tag[3]}/>"
            if name in self._codes or tag[0] not in self._source.text:
                names.append(name)
                pieces.append(text[at : tag.start()])
                at = tag.end()
        if lost := self._codes.keys() - set(names):
            raise BrokenCodes(f"lacks {', '.join(sorted(lost)[:5])}")
        allowed = Counter(dict.fromkeys(self._codes, len(names) if self._plural else 1))
        if added := list(Counter(names) - allowed):
            raise BrokenCodes(f"adds {', '.join(added[:5])}")
        codes = self._in_turn(names)
        if codes is None or reversed_codes(self._source.codes, codes):
            raise BrokenCodes("closes its tags in the wrong order")
        parts = (part for both in zip(pieces, codes, strict=True) for part in both)
        return [self._lead, *parts, text[at:], self._trail]

    def _in_turn(self, names: list[str]) -> list[Code] | None:
        """Give each tag its codes in turn, then copies of the last. Tags must nest."""
        codes, seen, waiting = [], Counter[str](), list[tuple[str, int]]()
        for name in names:
            turn = seen[name]
            seen[name] += 1
            if name.startswith("<g"):
                waiting.append((f"</{name[1:]}", turn))
            elif name.startswith("</"):
                if not waiting or waiting[-1][0] != name:
                    return None
                _, turn = waiting.pop()
            last = len(self._codes[name]) - 1
            codes.append(self._codes[name][min(turn, last)]._replace(copy=max(0, turn - last)))
        return None if waiting else codes


def _meaning(code: str | Code | None) -> Hashable:
    return (code.role, code.native or code.label or code.raw) if isinstance(code, Code) else None


def _unwrapped(space: re.Match[str]) -> str:
    """Keep a line break with no indent after it as text, since few tools write `xml:space`."""
    return space[0] if space[0].endswith("\n") else " "


def _partners(source: Content) -> dict[int, int]:
    """Map the place of each start among the parts to that of its end, where the two nest."""
    partners, waiting = {}, list[tuple[int, Code]]()
    for at, code in enumerate(source.parts):
        if not isinstance(code, Code) or code.role == "alone":
            continue
        if code.role == "start":
            waiting.append((at, code))
            continue
        while code.encloses and not waiting[-1][1].encloses:
            waiting.pop()
        if waiting and (waiting[-1][1].id, waiting[-1][1].encloses) == (code.id, code.encloses):
            partners[waiting.pop()[0]] = at
    return partners
