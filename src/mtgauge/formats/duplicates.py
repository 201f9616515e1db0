"""Finds the segments that repeat an earlier one, and holds only their hashes meanwhile."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.segments import DUPLICATE, Segment
from mtgauge.formats.inputs import Input, Surveyed


def repeats(segments: Iterable[Segment]) -> NDArray[np.bool_]:
    """Say of each segment whether an earlier one has its language pair and all its texts.

    Spacing does not count. With hashes of 128 bits, no corpus is large enough for two to collide.
    """
    hashes = np.fromiter(map(_hash, segments), "S16")
    order = hashes.argsort(kind="stable")
    hashes.sort()
    is_repeat = np.zeros(len(hashes), bool)
    is_repeat[order[1:]] = hashes[1:] == hashes[:-1]
    return is_repeat


def skipping_duplicates(segments: Input) -> Input:
    """Return the same input, in which each repeated segment is skipped as a duplicate."""
    is_repeat = repeats(segments)

    def read() -> Iterator[Segment]:
        for segment, repeated in zip(segments, is_repeat, strict=True):
            yield replace(segment, skipped=DUPLICATE) if repeated else segment

    return replace(segments, read=Surveyed(read, segments.survey))


def _hash(segment: Segment) -> bytes:
    texts = str(segment.pair), segment.source, segment.translation, *segment.references
    joined = "\n".join(" ".join(text.split()) for text in texts)
    return blake2b(joined.encode(errors="surrogatepass"), digest_size=16).digest()
