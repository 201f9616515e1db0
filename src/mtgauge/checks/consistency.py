"""Finds one source with different translations in one context of a localisation file."""

from mtgauge.checks.differences import listed
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import TOKEN, without_access_keys
from mtgauge.formats.bilingual.content import UnitSegment

MOST_REMEMBERED = 50_000
"""Past this many sources, the older half is forgotten, so that memory stays flat."""
FEWEST_WORDS = 2
"""One word, such as "Open", means different things in different places."""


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
        key = source, segment.context, segment.pair, segment.file, segment.fields.get("note")
        first, line = self._first.setdefault(key, (translation, segment.line))
        if first == translation or _wording(first, source) == _wording(translation, source):
            return None
        if not segment.context and len(TOKEN.findall(source)) < FEWEST_WORDS:
            return None
        detail = f"Line {line} translates the same source as “{listed([first])}”."
        return Flag("inconsistent", detail, "warning")


def _wording(translation: str, source: str) -> list[str]:
    """Access keys, case and punctuation rightly depend on where a text is shown."""
    return TOKEN.findall(without_access_keys(translation, source).casefold())
