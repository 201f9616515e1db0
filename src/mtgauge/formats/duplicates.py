"""Finds the segments that repeat or contradict one another, and holds only their hashes."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.segments import DUPLICATE, Segment
from mtgauge.formats.bilingual.content import UnitSegment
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


class Conflicts:
    """Collects segments, at 24 bytes each, to find the sources with more than one translation."""

    def __init__(self) -> None:
        self._hashes, self._indices = bytearray(), array("q")

    def add(self, index: int, segment: Segment) -> None:
        source, translation = _sides(segment)
        self._hashes += _digest([str(segment.pair), source], 8) + _digest([translation], 8)
        self._indices.append(index)

    def groups(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """Return the indices of the segments that are in a conflict, in the order of adding, and
        for each the number of its conflict. They are numbered from 1 as they first appear."""
        sources, translations = np.frombuffer(self._hashes, np.uint64).reshape(-1, 2).T
        order = sources.argsort()
        ordered, texts = sources[order], translations[order]
        differs = (ordered[1:] == ordered[:-1]) & (texts[1:] != texts[:-1])
        # Unlike `np.isin`, this sorts nothing again, which would double the memory.
        disputed = np.unique(ordered[1:][differs])
        del order, ordered, texts
        involved = disputed.searchsorted(sources) != disputed.searchsorted(sources, "right")
        _, first, group = np.unique(sources[involved], return_index=True, return_inverse=True)
        return np.asarray(self._indices)[involved], first.argsort().argsort()[group] + 1


def _sides(segment: Segment) -> list[str]:
    """Return both sides with their inline codes, since a copy that has lost one is no repeat."""
    if not isinstance(segment, UnitSegment):
        return [segment.source, segment.translation]
    sides = (segment.source, segment.source_parts), (segment.translation, segment.translation_parts)
    return [
        "".join(p if isinstance(p, str) else f"\0{p.label}{p.text}\0" for p in parts) or text
        for text, parts in sides
    ]


def _hash(segment: Segment) -> bytes:
    return _digest([str(segment.pair), *_sides(segment), *segment.references], 16)


def _digest(texts: Iterable[str], size: int) -> bytes:
    joined = "\n".join(" ".join(text.split()) for text in texts)
    return blake2b(joined.encode(errors="surrogatepass"), digest_size=size).digest()
