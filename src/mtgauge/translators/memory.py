"""`memory:FILE`: example-based translation, by the best match in a translation memory."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator

from rapidfuzz.distance import Levenshtein

from mtgauge.checks.placeholders import placeholders
from mtgauge.languages import Pair
from mtgauge.retrieval.pool import Pool
from mtgauge.translators.protocol import Source, Translation

CANDIDATES = 64


def match_rate(one: str, other: str) -> float:
    """100 less the edit distance in characters, as a percentage of the longer text.

    It is rounded down, so that only the same text has 100.
    """
    one, other = (unicodedata.normalize("NFC", " ".join(text.split())) for text in (one, other))
    longer = max(len(one), len(other), 1)
    return math.floor(1000 * (longer - Levenshtein.distance(one, other)) / longer) / 10


class Memory:
    def __init__(self, name: str, pools: Callable[[Pair], Pool], least: float) -> None:
        self._name, self._pools, self._least = name, pools, least

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        return map(self._match, sources)

    def _match(self, source: Source) -> Translation:
        found = self._pools(source.pair).search(source.text, CANDIDATES)
        rated = [(match_rate(source.text, example.source), example.target) for example in found]
        rated.sort(key=lambda match: -match[0])
        reason = f"The memory has no match of {self._least:g}% or more."
        for rate, target in rated:
            if rate < self._least:
                break
            if not placeholders(source.with_translation(target)):
                return Translation(source.framed(target), self._name, match=rate)
            reason = "The memory's matches have other placeholders."
        return Translation(None, self._name, reason)
