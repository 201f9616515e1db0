"""Finds one source with different translations in one context of a localisation file."""

import unicodedata

from mtgauge.checks.differences import listed
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import TOKEN, without_access_keys
from mtgauge.formats.bilingual.content import UnitSegment

MOST_REMEMBERED = 50_000
"""Past this many sources, the older half is forgotten, so that memory stays flat."""
STEM = 3
"""Words that start with this many of the same letters are taken for forms of one word."""


class Consistency:
    """It remembers the first translation of each source that it is shown.

    Rows of a table are passed over: they may be rivals from several systems, and have no context.
    """

    def __init__(self) -> None:
        self._first: dict[tuple[object, ...], tuple[str, int]] = {}

    def __call__(self, segment: Segment) -> Flag | None:
        """Warn if the segment's source had another translation earlier."""
        # The forms of a plural share their source.
        if not isinstance(segment, UnitSegment) or segment.plural is not None or segment.skipped:
            return None
        if len(self._first) > MOST_REMEMBERED:
            self._first = dict(list(self._first.items())[MOST_REMEMBERED // 2 :])
        source, translation = segment.source, segment.translation
        # One word, such as "Open", means different things in different places, so there the group
        # of its key, such as `menu.file`, is part of the context.
        is_word = not segment.context and " " not in source
        context = segment.key.rpartition(".")[0] if is_word else segment.context
        key = source, context, segment.pair, segment.file, segment.fields.get("note")
        first, line = self._first.setdefault(key, (translation, segment.line))
        if first == translation or _wording(first, source) == _wording(translation, source):
            return None
        if is_word and (len(source) == 1 or _share_stem(first, translation, source)):
            return None
        detail = f"Line {line} translates the same source as “{listed([first])}”."
        return Flag("inconsistent", detail, "warning")


def _share_stem(one: str, other: str, source: str) -> bool:
    """Say whether two translations of a word may differ only in gender, case or part of speech."""
    words = ("".join(_wording(text, source)) for text in (one, other))
    bare = [
        "".join(c for c in unicodedata.normalize("NFD", word) if not "\u0300" <= c < "\u0370")
        for word in words
    ]
    size = max(1, min(STEM, *map(len, bare)))
    return bare[0][:size] == bare[1][:size]


def _wording(translation: str, source: str) -> list[str]:
    """Access keys, case and punctuation rightly depend on where a text is shown."""
    return TOKEN.findall(without_access_keys(translation, source).casefold())
