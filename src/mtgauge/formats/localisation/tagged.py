"""A source for an engine to translate, with its codes as short tags, and the way back."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable

from mtgauge.formats.localisation.content import (
    SPACES,
    WHITE,
    Code,
    Content,
    has_plural,
    reversed_codes,
)

TAG = re.compile(r"<\s*+(/?)\s*+([gx])(\d++)\s*+/?\s*+>")


class BrokenCodes(Exception):
    """A translation that cannot be put into the file."""


class Tagged:
    """`<g1>…</g1>` stands for a pair of codes, and `<x2/>` for any other.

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
            own = numbers.setdefault(kind, number + len(numbers) + 1)
            names[at] = f"<g{own}>" if end else f"<x{own}/>"
            self._codes[names[at]].append(part)
            if isinstance(end, Code):
                names[partners[at]] = f"</g{own}>"
                self._codes[f"</g{own}>"].append(end)
        whole = "".join(p if isinstance(p, str) else names[at] for at, p in enumerate(parts))
        core = whole.strip(WHITE)
        self._lead, self._trail = whole.split(core, 1) if core else (whole, "")
        self.text = core if source.preserve else SPACES.sub(_unwrapped, core)

    def restore(self, translation: str) -> list[str | Code]:
        """With the source's own codes, and the white space at its ends."""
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
        """The source's codes of each tag, and then copies of the last. None if tags do not nest."""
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
