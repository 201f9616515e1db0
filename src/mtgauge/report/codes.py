"""A segment's text as a reviewer sees it: with its inline codes, which are not scored."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import accumulate

from mtgauge.formats.localisation.content import SPACES, WHITE, Code
from mtgauge.formats.localisation.segment import UnitSegment
from mtgauge.segments import Segment

VISIBLE = re.compile(f"[^{WHITE}]")


class Shown:
    """One side. Its offsets count UTF-16 units, as a browser does.

    `parts` are the `scored` text with its codes, and may differ from it in white space. A code
    whose label is among `ambiguous` shows its id too.
    """

    def __init__(
        self, scored: str, parts: Sequence[str | Code] = (), ambiguous: Collection[str] = ()
    ) -> None:
        self._scored = self.text = scored
        self._codes: list[tuple[int, int, str]] = []
        if not any(map(_is_drawn, parts)):
            return
        # A file's indentation is no part of the text, unless the scored text kept it too.
        indented = SPACES.sub(" ", scored) == scored
        self.text = ""
        for part in parts:
            if isinstance(part, Code) and _is_drawn(part):
                start, self.text = len(self.text), self.text + part.label
                self._codes.append(
                    (start, len(self.text), part.id if part.label in ambiguous else "")
                )
                continue
            text = part if isinstance(part, str) else part.text
            text = SPACES.sub(" ", text) if indented else text
            self.text += text if self.text else text.lstrip(WHITE)
        self.text = self.text.rstrip(WHITE)

    @property
    def codes(self) -> list[tuple[int, int, str]]:
        """Each code's start and end, and its id where that is to be shown."""
        return [(self._unit(start), self._unit(end), id_) for start, end, id_ in self._codes]

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of the scored text stands in the text that is shown."""
        if self._codes:
            scored, shown = self._visible
            places = shown[bisect_left(scored, start) : bisect_left(scored, end)]
            start, end = (places[0], places[-1] + 1) if places else (0, 0)
        return self._unit(start), self._unit(end)

    @cached_property
    def _visible(self) -> tuple[list[int], list[int]]:
        """The places of the characters that the scored and the shown text share."""
        in_codes = {index for start, end, _ in self._codes for index in range(start, end)}
        scored, shown = (
            [found.start() for found in VISIBLE.finditer(text)]
            for text in (self._scored, self.text)
        )
        return scored, [index for index in shown if index not in in_codes]

    @cached_property
    def _units(self) -> list[int]:
        return [0, *accumulate(2 if c > "\uffff" else 1 for c in self.text)]

    def _unit(self, index: int) -> int:
        return self._units[min(index, len(self.text))]


def _is_drawn(part: str | Code) -> bool:
    """Protected text is shown as text, and a PO entry's outer line break is no code of the file."""
    return isinstance(part, Code) and bool(part.label and part.raw) and not part.text


def shown_sides(segment: Segment) -> tuple[Shown, Shown]:
    """The source and the translation."""
    if not isinstance(segment, UnitSegment):
        return Shown(segment.source), Shown(segment.translation)
    ids = defaultdict(set)
    for part in segment.source_parts:
        if isinstance(part, Code):
            ids[part.label].add(part.id)
    # Two codes that both read %s could be swapped unseen.
    ambiguous = {label for label, own in ids.items() if len(own) > 1}
    return (
        Shown(segment.source, segment.source_parts, ambiguous),
        Shown(segment.translation, segment.translation_parts, ambiguous),
    )
