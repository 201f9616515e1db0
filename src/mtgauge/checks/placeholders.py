"""What a program fills in or reads in a message: printf fields, braces, ICU arguments and tags."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from mtgauge.checks.braces import brace_fields
from mtgauge.checks.differences import difference, listed
from mtgauge.checks.tags import find_tags
from mtgauge.checks.urls import find_addresses
from mtgauge.formats.localisation.content import has_plural
from mtgauge.formats.localisation.segment import UnitSegment
from mtgauge.languages import language_of
from mtgauge.segments import Flag, Segment

# After a digit, % is a percent sign: 100%ig, 50%-os.
PERCENT = re.compile(
    r"""%%
    | (?<!\d) (?: %[A-Z][A-Z_\d]+% | %[a-z][a-z_]{3,}%(?![a-z]) | %\#@\w+@ )
    | (?: (?<!\d)% | %(?=\d+\$|\(\w+\)) )
      (?: (?P<index>\d{1,3})\$ | \((?P<name>[\w.-]+)\) | <(?P<angled>\w+)> )?
      [-+\#0'I]{0,4} (?:\d{1,3}|\*)? (?:\.(?:\d{1,3}|\*))?
      (?P<type> (?:hh|h|ll|l|z|j|t|L|q)? (?: [sdfu@] | [ioxXeEgGcprS](?![A-Za-z]) ) )
    | %(?P<numbered>L?[1-9])(?!\d)""",
    re.VERBOSE | re.ASCII,
)
FORMAT = re.compile(r"%%|%(?:\d+\$|\(\w+\))?[-+#0'I]{0,4}[\d.*]{0,7}[hlzjt]{0,2}[sdiufgxXcp@]")
COUNT = re.compile(r"%.*[diu]$|count|num|total|\bn\b")
DATE_FORMAT = re.compile(r"(?<!\d)%[-_O]?[YyBbHMmaA](?![A-Za-z\d])")
ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
PERCENT_FIRST = {"tr", "eu", "ku"}
"""Languages that write five percent as %5."""


class Placeholder(NamedTuple):
    start: int
    end: int
    text: str


class _Field(NamedTuple):
    start: int
    end: int
    key: str
    """What the other side must have too. Empty for a part that each language sets for itself."""


def _percent_fields(text: str) -> Iterator[_Field]:
    """An unnumbered field gets its number, so that `%s %d` equals `%2$d %1$s`."""
    if "%" not in text:
        return
    escapes = {e.start() for place in find_addresses(text) for e in ESCAPE.finditer(text, *place)}
    position = 0
    for found in PERCENT.finditer(text):
        if found[0] == "%%" or found.start() in escapes:
            continue
        key = found[0]
        if kind := found["type"]:
            name = found["index"] or found["name"] or found["angled"]
            position += not name
            key = f"%{name or position}${kind.replace('i', 'd')}"
        yield _Field(*found.span(), key)


def _fields(text: str) -> list[_Field]:
    return [*_percent_fields(text), *(_Field(*field) for field in brace_fields(text))]


def find_placeholders(text: str) -> list[Placeholder]:
    """In order. One that stands inside another, as in `<a href="%s">`, is not listed."""
    places = [found[:2] for found in (*_fields(text), *find_tags(text))]
    placeholders: list[Placeholder] = []
    for start, end in sorted(places, key=lambda place: (place[0], -place[1])):
        if not placeholders or start >= placeholders[-1].end:
            placeholders.append(Placeholder(start, end, text[start:end]))
    return placeholders


def without_placeholders(text: str) -> str:
    """With a space for each placeholder, and for each web or mail address."""
    pieces, at = [], 0
    for start, end in sorted([*(p[:2] for p in find_placeholders(text)), *find_addresses(text)]):
        pieces.append(text[at:start])
        at = max(at, end)
    return " ".join([*pieces, text[at:]])


def _by_key(text: str, numbered: bool, dates: bool = False) -> dict[str, str]:
    """With `dates`, % begins a pattern for strftime, and each language has its own."""
    fields = (f for f in _fields(text) if f.key and not (dates and f.key[0] == "%"))
    return {key: text[a:b] for a, b, key in fields if numbered or not key.lstrip("%L").isdigit()}


def placeholders(segment: Segment) -> Flag | None:
    """Fields and tags alike."""
    return fields(segment) or tags(segment)


def fields(segment: Segment) -> Flag | None:
    """A plural form that stands for one count, as `one file` does, may write it out."""
    both = segment.source + segment.translation
    if "%" not in both and "{" not in both:
        return None
    dates = DATE_FORMAT.search(segment.source) is not None and "%s" not in segment.source
    numbered = not (segment.pair and PERCENT_FIRST & set(map(language_of, segment.pair)))
    source = _by_key(segment.source, numbered, dates)
    translation = _by_key(segment.translation, numbered and bool(source), dates)
    lost = [text for key, text in source.items() if key not in translation]
    added = [text for key, text in translation.items() if key not in source]
    if isinstance(segment, UnitSegment) and segment.plural is not None:
        allowed = source | _by_key(segment.plural, numbered)
        added = [text for key, text in translation.items() if key not in allowed]
        if len(lost) == 1 and (len(source) == 1 or COUNT.search(lost[0])):
            lost = []
    if not lost and not added and _breaks_printf(segment.source, segment.translation):
        return Flag("placeholder", "The translation has a bare %, which must be written %%.")
    if lost and Counter(lost) == Counter(added):
        return Flag("placeholder", f"{listed(lost)} stand in another order, and have no numbers.")
    missing, extra = Counter(lost) - Counter(added), Counter(added) - Counter(lost)
    return difference("placeholder", missing, extra)


def _breaks_printf(source: str, translation: str) -> bool:
    if "%" not in source or "%" in FORMAT.sub("", source):
        return False
    return "%" in FORMAT.sub("", translation)


def tags(segment: Segment) -> Flag | None:
    source, translation = find_tags(segment.source), find_tags(segment.translation)
    if not source and not translation:
        return None
    before, after = Counter(t.key for t in source), Counter(t.key for t in translation)
    if has_plural(segment.source):
        before, after = Counter(before.keys()), Counter(after.keys())
    if before != after:
        return difference("tag", before - after, after - before)
    if _nested(t.key for t in source) and not _nested(t.key for t in translation):
        return Flag(
            "tag", f"The tags close in the wrong order: {listed(t.key for t in translation)}."
        )
    return None


def _nested(keys: Iterator[str]) -> bool:
    """Whether each closing tag meets its own opening one. Tags that never close do not count."""
    order = list(keys)
    closing, stack = set(order), list[str]()
    for key in order:
        if key.startswith("</"):
            if not stack or stack.pop() != key:
                return False
        elif (end := f"</{key[1:]}") in closing:
            stack.append(end)
    return True


def inline_codes(segment: Segment) -> Flag | None:
    """The codes of XLIFF and TMX, which the segment's text does not show."""
    if not isinstance(segment, UnitSegment):
        return None
    return difference("tag", segment.lost_codes, segment.added_codes)
