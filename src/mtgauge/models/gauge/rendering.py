"""Renders a message as a reader sees it, which is what the model should judge.

Access keys and the numbers of printf fields are taken out, and each branch of an ICU plural or
choice becomes a sentence of its own. The checks look after the syntax that is dropped here.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mtgauge.checks.braces import brace_fields
from mtgauge.core.text import find_access_keys

FIELD_NUMBER = re.compile(r"(?<=%)\d{1,3}\$")
CHOICE = re.compile(r"\{\s*([\w.-]+)\s*,\s*(?:plural|selectordinal|select)\s*,")
COUNT = "%d"
"""This stands for ICU's `#`. The model has seen it far more often."""
MOST_BRANCHES = 64
"""A message with more is read as plain text, since each branch repeats what is around it."""


class Rendering(NamedTuple):
    """`places[i]` is where `text[i]` stands in the original message."""

    text: str
    places: Sequence[int]


@dataclass
class _Choice:
    argument: str
    branches: dict[str, "_Parts"] = field(default_factory=dict)


_Parts = list[Rendering | _Choice]
_Selection = Mapping[str, str]
"""The selector of each argument. Any other argument takes its `other` branch."""


def renderings(source: str, translation: str) -> list[tuple[Rendering, Rendering]]:
    """Return one (source, translation) for each way in which the translation can be shown."""
    source_parts, parts = _parse(source), _parse(translation)
    shown = {}
    for selection in _selections(parts, {}):
        one, other = _select(source_parts, selection), _select(parts, selection)
        shown[one.text, other.text] = _without_marks(one, other), _without_marks(other, one)
    return list(shown.values())


def _parse(text: str) -> _Parts:
    """Split an ICU message into text and choices. One that is not well-formed is all text."""
    plain: _Parts = [Rendering(text, range(len(text)))]
    if "{" not in text or not CHOICE.search(text):
        return plain
    message: _Parts = []
    branches, choices = [message], list[_Choice]()
    done = count = 0
    for start, end, _ in brace_fields(text):
        piece, in_branch = text[start:end], len(branches) > len(choices)
        opening = CHOICE.match(piece)
        if in_branch and not (opening or piece == "#" or (piece == "}" and choices)):
            continue
        if in_branch:
            branches[-1].append(Rendering(text[done:start], range(done, start)))
        done = end
        if not in_branch and piece.endswith("{"):
            branches.append(choices[-1].branches.setdefault(piece[:-1].strip(), []))
            count += 1
        elif not in_branch:
            if piece != "}" or not choices.pop().branches:
                return plain
        elif opening:
            choices.append(_Choice(opening[1]))
            branches[-1].append(choices[-1])
        elif piece == "#":
            branches[-1].append(Rendering(COUNT, [start] * len(COUNT)))
        else:
            branches.pop()
    if choices or count > MOST_BRANCHES:
        return plain
    return [*message, Rendering(text[done:], range(done, len(text)))]


def _selections(parts: _Parts, outer: _Selection) -> Iterator[_Selection]:
    """Yield selections that together reach every branch."""
    choices = [part for part in parts if isinstance(part, _Choice)]
    if not choices:
        yield outer
    for choice in choices:
        for selector, branch in choice.branches.items():
            yield from _selections(branch, {**outer, choice.argument: selector})


def _select(parts: _Parts, selection: _Selection) -> Rendering:
    pieces = []
    for part in parts:
        if isinstance(part, _Choice):
            selector = selection.get(part.argument, "other")
            usual = part.branches.get("other", [*part.branches.values()][-1])
            part = _select(part.branches.get(selector, usual), selection)
        pieces.append(part)
    return _joined(pieces)


def _without_marks(message: Rendering, other: Rendering) -> Rendering:
    text, places = message
    marks = [*find_access_keys(text, other.text), *(n.span() for n in FIELD_NUMBER.finditer(text))]
    pieces, done = [], 0
    for start, end in sorted(marks):
        pieces.append(Rendering(text[done:start], places[done:start]))
        done = end
    return _joined([*pieces, Rendering(text[done:], places[done:])])


def _joined(pieces: Sequence[Rendering]) -> Rendering:
    if len(pieces) == 1:
        return pieces[0]
    places = [place for piece in pieces for place in piece.places]
    return Rendering("".join(piece.text for piece in pieces), places)
