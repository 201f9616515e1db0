"""The size of a segment, as review is priced."""

from mtgauge.checks.failures import TOKEN
from mtgauge.segments import Segment


def word_count(segment: Segment) -> int:
    """The source's words. In a script with no spaces, each character is one."""
    return len(TOKEN.findall(segment.source or segment.translation))
