"""The engines that look a translation up: in a system's output, or in a translation memory."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat

from rapidfuzz.distance import Levenshtein

from mtgauge.core.errors import option
from mtgauge.core.languages import Pair
from mtgauge.core.text import is_blank
from mtgauge.formats.lines import check_aligned, plain_lines
from mtgauge.formats.text import InputFile
from mtgauge.models.retrieval import Pool
from mtgauge.translating.checks import FindFlags
from mtgauge.translating.protocol import Source, Translation

CANDIDATES = 64
"""How many of a memory's closest sources are rated by edit distance."""


class ExistingOutput:
    """The engine `file:PATH`, whose line n translates segment n of an input that has `count`."""

    def __init__(self, name: str, file: InputFile, count: int) -> None:
        self._name, self._file = name, file
        check_aligned(file, count, "the input")

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        lines, read = chain(plain_lines(self._file), repeat("")), 0
        for source in sources:
            line, read = next(islice(lines, source.number - read, None)), source.number + 1
            if is_blank(line):
                yield Translation(None, self._name, f"{self._file.name} line {read} is empty.")
            else:
                yield Translation(line, self._name)


def match_rate(one: str, other: str) -> float:
    """Return 100 less the edit distance in characters, as a percentage of the longer text.

    It is rounded down, so that only the same text has 100.
    """
    one, other = (unicodedata.normalize("NFC", " ".join(text.split())) for text in (one, other))
    longer = max(len(one), len(other), 1)
    return math.floor(1000 * (longer - Levenshtein.distance(one, other)) / longer) / 10


class Memory:
    """The engine `memory:FILE`, which gives the best match of `min_match` or more.

    An exact match is given even if it is flagged, but a fuzzy one must pass the checks.
    """

    def __init__(
        self, name: str, pools: Callable[[Pair], Pool], min_match: float, find_flags: FindFlags
    ) -> None:
        self._name, self._pools = name, pools
        self._min_match, self._find_flags = min_match, find_flags

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        return map(self._match, sources)

    def _match(self, source: Source) -> Translation:
        similar = self._pools(source.pair).search(source.text, CANDIDATES)
        rated = [(match_rate(source.text, example.source), example.target) for example in similar]
        rated.sort(key=lambda match: -match[0])
        exact = [match for match in rated if match[0] == 100]
        flagged = []
        for rate, target in exact or rated:
            if rate < self._min_match:
                break
            text = source.restore(target)
            flags = self._find_flags(source.with_translation(text))
            match = Translation(text, self._name, match=rate, flags=flags)
            if not flags:
                return match
            flagged.append(match)
        if exact:
            return flagged[0]
        if flagged:
            best = flagged[0]
            reason = f"The memory's match of {best.match:g}% does not fit. {best.flags[0].detail}"
        elif self._min_match < 100:
            reason = f"The memory has no match of {self._min_match:g}% or more."
        else:
            reason = f"The memory has no exact match. {option('min_match')} lets it use fuzzy ones."
        return Translation(None, self._name, reason)
