"""Flags an engine's translations, and adds two checks to those that `score` runs."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from mtgauge.checks.rules import run_checks
from mtgauge.core.segments import Flag, Segment
from mtgauge.translating.protocol import Source, Translation, Translator, with_sources

FindFlags = Callable[[Segment], tuple[Flag, ...]]
CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f]")
PARAGRAPH_BREAK = re.compile(r"\n[^\S\n]*\n\s*")
SHORTEST_WRAPPED = 50
"""A line with fewer characters than this was not broken by word wrapping."""


class LineCounts(NamedTuple):
    """How a text is broken up, apart from the space around it."""

    paragraphs: int
    lines: int
    wrapped: int
    """How many of the lines only go on with a full line of prose, and may be joined to it."""

    @staticmethod
    def of(text: str) -> "LineCounts":
        paragraphs = [one.splitlines() for one in PARAGRAPH_BREAK.split(text.strip())]
        wrapped = sum(
            len(line) >= SHORTEST_WRAPPED and "\t" not in line and following[:1].isalpha()
            for lines in paragraphs
            for line, following in pairwise(lines)
        )
        return LineCounts(len(paragraphs), sum(map(len, paragraphs)), wrapped)


def layout(segment: Segment) -> Flag | None:
    """Flag lost line breaks and tabs. Prose may be wrapped in another way."""
    source, translation = segment.source.strip(), segment.translation.strip()
    if translation.count("\t") < source.count("\t"):
        return Flag("layout", "The translation has lost tabs of the source.")
    if "\n" not in source:
        return None
    expected, actual = LineCounts.of(source), LineCounts.of(translation)
    if actual.paragraphs < expected.paragraphs or actual.lines < expected.lines - expected.wrapped:
        return Flag("layout", "The translation has lost line breaks of the source.")
    return None


def control_characters(segment: Segment) -> Flag | None:
    if set(CONTROL.findall(segment.translation)) - set(CONTROL.findall(segment.source)):
        return Flag("control", "The translation has control characters that the source lacks.")
    return None


def output_flags(segment: Segment) -> tuple[Flag, ...]:
    """Return the flags that only an engine gets, since a person may change a layout on purpose."""
    return run_checks((layout, control_characters), segment)


class Checked:
    """A translator that gives each translation of `inner` its flags."""

    def __init__(self, inner: Translator, find_flags: FindFlags) -> None:
        self._inner, self._find_flags = inner, find_flags

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        for source, result in with_sources(self._inner, sources):
            if result.text is None:
                yield result
            else:
                flags = self._find_flags(source.with_translation(result.text))
                yield replace(result, flags=(*result.flags, *flags))
