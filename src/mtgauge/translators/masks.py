"""Ways to get placeholders past an engine that takes no instructions."""

import re
from collections.abc import Callable, Sequence
from itertools import count
from typing import NamedTuple

from mtgauge.checks.placeholders import find_placeholders

LETTER = re.compile(r"[^\W\d_]")
LINE_BREAK = re.compile(r"(?<!\s)\s*?[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]\s*")


class Attempt(NamedTuple):
    """Lines for the engine, and what makes one text of its answers; None if they do not fit."""

    lines: list[str]
    join: Callable[[Sequence[str]], str | None]


def as_it_is(text: str) -> Attempt:
    return _around(text, [found.span() for found in LINE_BREAK.finditer(text)], bool)


def masked(text: str) -> Attempt:
    """Each placeholder becomes a number, which engines copy and put where a noun would go."""
    numbers = (str(n) for n in count(7301) if str(n) not in text)
    hidden, end = "", 0
    masks: dict[str, str] = {}
    for start, stop in _placeholders(text):
        # A number must stand apart from a word, and the space that parts them goes again later.
        left, right = (" " * side.isalnum() for side in (text[:start][-1:], text[stop : stop + 1]))
        number = next(numbers)
        hidden += f"{text[end:start]}{left}{number}{right}"
        masks[f"{left and ' ?'}{number}{right and ' ?'}"], end = text[start:stop], stop
    inner = as_it_is(hidden + text[end:])
    pattern = re.compile(rf"(?= ?\d)(?:{'|'.join(masks) or '(?!)'})")
    originals = {mask.strip(" ?"): original for mask, original in masks.items()}

    def join(answers: Sequence[str]) -> str | None:
        joined = inner.join(answers) or ""
        if sorted(map(str.strip, pattern.findall(joined))) != sorted(originals):
            return None
        return pattern.sub(lambda found: originals[found[0].strip()], joined)

    return Attempt(inner.lines, join)


def in_pieces(text: str) -> Attempt:
    """Only the text between placeholders is translated: less fluent, but nothing can be lost."""
    breaks = [found.span() for found in LINE_BREAK.finditer(text)]
    return _around(text, sorted(_placeholders(text) + breaks), LETTER.search)


def _placeholders(text: str) -> list[tuple[int, int]]:
    """Those that touch count as one."""
    spans: list[tuple[int, int]] = []
    for found in find_placeholders(text):
        if spans and found.start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(found.end, spans[-1][1]))
        else:
            spans.append((found.start, found.end))
    return spans


def _around(text: str, kept: list[tuple[int, int]], worth: Callable[[str], object]) -> Attempt:
    """Translate what is `worth` it between the `kept` spans, and leave all else as it stands."""
    fixed, lines, done, start = [], [], 0, 0
    for stop, after in [*kept, (len(text), len(text))]:
        if worth(line := text[start:stop].strip()):
            first = text.index(line, start)
            fixed.append(text[done:first])
            lines.append(line)
            done = first + len(line)
        start = max(start, after)
    return Attempt(lines, lambda answers: "".join(map(str.__add__, fixed, answers)) + text[done:])
