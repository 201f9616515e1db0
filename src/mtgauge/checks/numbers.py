"""Numbers that a translation changed, lost or made up."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mtgauge.checks import spelled
from mtgauge.checks.differences import difference
from mtgauge.checks.measures import conversions, is_converted
from mtgauge.checks.numerals import Number, find_numbers
from mtgauge.checks.placeholders import without_placeholders
from mtgauge.segments import Flag, Segment

DIGIT = re.compile(r"\d")
ENTITY = re.compile(r"&#\w{1,7};")
CLOCK = re.compile(
    r"\d ?(?:[ap]\.? ?m\b|h\b|h\d|uhr|o.clock|時|点|點|시)|\d:\d\d\b|बजे|مساء|вечера|午後|下午",
    re.IGNORECASE,
)
DECADE = re.compile(r"(?:1\d|20)?\d0(?='?s\b|er\b|-?[ех]\b| ?年代)")
MOST_WORDED = 20
"""Up to here, a number may be in words that we do not know."""
MOST_DOUBTS = 50
"""With more numbers astray than this, no excuse is looked for."""


class _Side(NamedTuple):
    text: str
    language: str | None
    numbers: list[Number]


def numbers(segment: Segment) -> Flag | None:
    texts = segment.source, segment.translation
    if not DIGIT.search("".join(texts)):
        return None
    languages = segment.pair or (None, None)
    source, translation = map(_Side, texts, languages, map(find_numbers, texts))
    if [number.text for number in source.numbers] == [n.text for n in translation.numbers]:
        return None
    lost, added = _unmatched(source, translation), _unmatched(translation, source)
    if not (lost and added):
        lost = [number for number in lost if not _may_be_worded(number, source, translation)]
        added = [number for number in added if not _may_be_worded(number, translation, source)]
    return difference("number", [n.text for n in lost], [n.text for n in added])


def _unmatched(own: _Side, other: _Side) -> list[Number]:
    """The numbers of one side that the other has in no form."""
    values = {value for number in other.numbers for value in number.values}
    scaled = {_digits(v) for number in other.numbers if number.scaled for v in number.values}
    every = set(map(_digits, values))
    # 1.5 million is 150万 and 15 lakh.
    doubts = [
        number
        for number in find_numbers(ENTITY.sub(" ", without_placeholders(own.text)))
        if not number.values & values
        and not set(map(_digits, number.values)) & (every if number.scaled else scaled)
    ]
    if not doubts:
        return []
    clock = CLOCK.search(f"{own.text} {other.text}") is not None
    parts = {part for number in other.numbers for part in number.parts}
    # 1.5 is not 5.1, though it may be 1:5.
    apart = {p for number in other.numbers if clock or len(number.parts) != 2 for p in number.parts}
    doubts = [
        number
        for number in doubts
        if not all(_has(p, apart if len(number.parts) == 2 else parts, clock) for p in number.parts)
    ]
    if not doubts or len(doubts) > MOST_DOUBTS:
        return doubts

    def worded(value: float) -> bool:
        return spelled.is_spelled(value, other.text, other.language)

    outward, inward = conversions(own.text, other.text), conversions(other.text, own.text)
    return [
        number
        for number in doubts
        if not any(map(worded, number.values))
        and not (_is_date(number) and _has_month_in_words(number, parts, worded))
        and not is_converted(number.values, values, outward)
        and not any(worded(round(way(v))) for way in outward for v in number.values if way(v) > 1)
        and not is_converted({*values, 0.5, 1}, number.values, inward)
    ]


def _digits(value: float) -> str:
    return f"{value:f}".replace(".", "").strip("0")


def _has(part: float, parts: set[float], clock: bool) -> bool:
    """Also on the other clock, and as a year with or without its century."""
    same = {part}
    if clock and part <= 24:
        same |= {part - 12, part + 12}
    if 1900 <= part < 2100:
        same.add(part % 100)
    elif part < 100:
        same |= {1900 + part, 2000 + part}
    return (clock and part == 0) or not same.isdisjoint(parts)


def _is_date(number: Number) -> bool:
    return len(number.parts) > 1 and min(number.parts) <= 12


def _has_month_in_words(date: Number, parts: set[float], worded: Callable[[float], bool]) -> bool:
    absent = [part for part in date.parts if not _has(part, parts, clock=False)]
    return len(absent) == 1 and worded(absent[0])


def _may_be_worded(number: Number, own: _Side, other: _Side) -> bool:
    """One hides in `a`, `first` and `daily`; a decade has many names."""
    most = 1 if spelled.knows(other.language) else MOST_WORDED
    if all(part <= most for part in number.parts) and len(number.parts) == 1:
        return True
    if most > 1 and len(number.parts) == 3 and _is_date(number):
        return True
    return number.text in DECADE.findall(own.text) or (
        number.text in ("19", "20", "21") and DECADE.search(other.text) is not None
    )
