"""A language pair that nobody named holds only for the rows that can be in it."""

from mtgauge.languages import Pair
from mtgauge.segments import Segment


class AssumedPair(Pair):
    """A pair that was taken from most of an input's text. It equals the same pair when named."""

    __slots__ = ()


def is_in_another_pair(segment: Segment) -> bool:
    """Say whether its source belies the assumed pair, as an answer in a bilingual chat does."""
    from mtgauge.checks.language import is_language

    pair = segment.pair
    return isinstance(pair, AssumedPair) and is_language(segment.source, pair.source) is False
