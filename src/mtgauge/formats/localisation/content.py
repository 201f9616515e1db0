"""One side of a segment: its text, and the inline codes that stand in it."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Literal, NamedTuple

SPACES = re.compile(r"[ \t\r\n]+")
WHITE = " \t\r\n"
PLURAL = re.compile(r"\{\s*+[\w.-]++\s*+,\s*+(?:plural|selectordinal)\s*+,")
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff\uff00-\uffef]")


CodeRole = Literal["start", "end", "alone"]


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


def content_of(parts: Sequence[str | Code], preserve: bool) -> Content:
    """A code that stands alone between words, as a line break does, leaves a space."""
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


def _parted(before: str, after: str) -> bool:
    joined = before.isspace() or before in "([“„«'\"/-" or UNSPACED.search(before + after)
    return after.isalnum() and not joined


def has_plural(text: str) -> bool:
    """An ICU plural, whose markup repeats in as many branches as each language has."""
    return PLURAL.search(text) is not None


def distinct(codes: Sequence[Code]) -> list[Code]:
    """The first of each that stands for the same thing."""
    first: dict[tuple[str, str], Code] = {}
    for code in codes:
        first.setdefault((code.role, code.native or code.label), code)
    return list(first.values())


def unmatched(source: Sequence[Code], translation: Sequence[Code]) -> tuple[list[Code], list[Code]]:
    """The codes that the translation lost, and those that it added.

    Tools renumber codes and translate their attributes, so the id or the native code is enough.
    """
    lost, added = list(source), list(translation)
    keys: list[Callable[[Code], Hashable]] = [
        lambda code: (code.role, code.id, code.native),
        lambda code: code.native and (code.role, code.native),
        lambda code: code.id and (code.role, code.id),
    ]
    for key in keys:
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
    """The ends that stand before their starts in the translation alone."""

    def early(codes: Sequence[Code]) -> dict[str, Code]:
        starts = {c.id: at for at, c in reversed(list(enumerate(codes))) if c.role == "start"}
        ends = ((at, code) for at, code in enumerate(codes) if code.role == "end" and code.id)
        return {code.id: code for at, code in ends if at < starts.get(code.id, -1)}

    allowed = early(source)
    return [code for key, code in early(translation).items() if key not in allowed]
