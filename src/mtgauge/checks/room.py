"""Does the translation fit into the room that its file gives it?"""

import unicodedata

from mtgauge.formats.localisation.segment import UnitSegment
from mtgauge.formats.localisation.tagged import TAG
from mtgauge.segments import Flag, Segment


def max_length(segment: Segment) -> Flag | None:
    if not isinstance(segment, UnitSegment):
        return None
    for most, unit, shared_with in segment.limits:
        # An engine's output still has our tags for the inline codes, which take no room.
        text = shared_with + TAG.sub("", segment.translation)
        size = len(text.encode() if unit == "bytes" else unicodedata.normalize("NFC", text))
        if size > most:
            return Flag(
                "max-length", f"The translation has {size} {unit}, and the limit is {most}."
            )
    return None
