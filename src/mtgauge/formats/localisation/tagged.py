"""A source for an engine to translate, with its codes as short tags, and the way back."""

import re
from collections import Counter

from mtgauge.formats.localisation.content import SPACES, WHITE, Code, Content, reversed_codes

TAG = re.compile(r"<\s*+(/?)\s*+([gx])(\d++)\s*+/?\s*+>")


class BrokenCodes(Exception):
    """A translation that cannot be put into the file."""


class Tagged:
    """`<g1>…</g1>` stands for a pair of codes, and `<x2/>` for any other."""

    def __init__(self, source: Content) -> None:
        parts, partners = source.parts, _partners(source)
        # Text may hold such tags itself; ours are numbered past them.
        number = max((int(tag[3][:9]) for tag in TAG.finditer(source.text)), default=0)
        self._source, self._codes = source, dict[str, Code]()
        names: dict[int, str] = {}
        for at, part in enumerate(parts):
            if isinstance(part, Code):
                if at not in names:
                    number += 1
                    names[at] = f"<g{number}>" if at in partners else f"<x{number}/>"
                    if at in partners:
                        names[partners[at]] = f"</g{number}>"
                self._codes[names[at]] = part
        whole = "".join(p if isinstance(p, str) else names[at] for at, p in enumerate(parts))
        core = whole.strip(WHITE)
        self._lead, self._trail = whole.split(core, 1) if core else (whole, "")
        self.text = core if source.preserve else SPACES.sub(_unwrapped, core)

    def restore(self, translation: str) -> list[str | Code]:
        """With the source's own codes, and the white space at its ends."""
        text, at = translation.strip(WHITE), 0
        parts: list[str | Code] = [self._lead]
        names = []
        for tag in TAG.finditer(text):
            name = f"<{tag[1]}g{tag[3]}>" if tag[2] == "g" else f"<x{tag[3]}/>"
            if name in self._codes or tag[0] not in self._source.text:
                names.append(name)
                parts += [text[at : tag.start()], self._codes.get(name, "")]
                at = tag.end()
        if lost := self._codes.keys() - set(names):
            raise BrokenCodes(f"lacks {', '.join(sorted(lost)[:5])}")
        if added := list(Counter(names) - Counter(self._codes.keys())):
            raise BrokenCodes(f"adds {', '.join(added[:5])}")
        codes = [self._codes[name] for name in names]
        if not _nested(names) or reversed_codes(self._source.codes, codes):
            raise BrokenCodes("closes its tags in the wrong order")
        return [*parts, text[at:], self._trail]


def _unwrapped(space: re.Match[str]) -> str:
    """A line break with no indent after it is the text's own: few tools write `xml:space`."""
    return space[0] if space[0].endswith("\n") else " "


def _partners(source: Content) -> dict[int, int]:
    """The end of each start, by their places among the parts, where the two nest."""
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


def _nested(names: list[str]) -> bool:
    waiting = []
    for name in names:
        if name.startswith("<g"):
            waiting.append(f"</{name[1:]}")
        elif name.startswith("</") and (not waiting or waiting.pop() != name):
            return False
    return True
