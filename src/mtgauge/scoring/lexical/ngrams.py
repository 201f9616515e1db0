"""Counts the n-grams that translations share with references, for many segments at once.

A text is a string with one character a token: the character itself for chrF, or a word's code.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
END = 0x110000
"""It lies past the last code point, and ends each reference, and END + 1 each translation."""
TOKEN_BITS = 21
KEPT_WORDS = 200_000
MATRIX_CELLS = 1 << 22
"""The table of which text has which n-gram is multiplied in parts of this size."""


class WordCodes(dict[str, str]):
    """A table that turns words into one character a token.

    `split` sees each distinct word once, unless it has only letters and digits.
    """

    def __init__(self, split: Callable[[str], Iterable[str]] = lambda word: (word,)) -> None:
        self._split = split
        # No Python code runs while a token gets its code, so threads can share the table.
        self._tokens = defaultdict[str, str](map(chr, itertools.count()).__next__)

    def __missing__(self, word: str) -> str:
        codes = self._tokens[word] if word.isalnum() else self.of_tokens(self._split(word))
        self[word] = codes
        return codes

    def of_tokens(self, tokens: Iterable[str]) -> str:
        return "".join(map(self._tokens.__getitem__, tokens))

    @property
    def is_full(self) -> bool:
        """Whether further texts should get a new table, so that codes and memory never run out."""
        return len(self) + len(self._tokens) > KEPT_WORDS

    def of_words(self, line: str) -> str:
        return "".join(map(self.__getitem__, line.split()))


def lengths(sides: Sequence[Sequence[str]]) -> Integers:
    """Return each text's length: [sides, segments]."""
    return np.array([list(map(len, side)) for side in sides], np.int64)


def totals(sides: Sequence[Sequence[str]], order: int) -> Integers:
    """Count each text's n-grams: [sides, segments, order]."""
    return (lengths(sides)[..., None] - np.arange(order)).clip(0)


def matches(
    systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]], order: int, pooled: bool
) -> Integers:
    """Count the clipped matches: [references, systems, segments, order].

    `pooled` references act as one that holds each n-gram as often as any of them does.
    Each order takes one sort, of only those places whose shorter n-gram has matched.
    """
    sides, first = [*references, *systems], len(references)
    sizes = lengths(sides).T.ravel() + 1
    count = len(sides[0])
    text = "\0".join(itertools.chain.from_iterable(zip(*sides, strict=True))) + "\0"
    tokens = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).copy()
    ends, text_sides = sizes.cumsum() - 1, np.tile(np.arange(len(sides), dtype=np.int32), count)
    tokens[ends] = END + (text_sides >= first)
    side = np.repeat(text_sides, sizes)
    segment = np.repeat(np.arange(count), sizes.reshape(count, -1).sum(axis=1))

    result = np.zeros((1 if pooled else first, len(systems), count, order), np.int64)
    places, prefix = np.arange(len(tokens)), segment
    for n in range(order):
        keys, places = _sorted((prefix << TOKEN_BITS) | tokens[n:][places], places, len(tokens))
        edges = _edges(keys)
        starts, owners = edges[:-1], side[places]
        # Within a run of one n-gram the references come first, so its two ends tell who has it.
        shared = (owners[starts] < first) & (owners[edges[1:] - 1] >= first)
        runs, kept = np.diff(edges), np.flatnonzero(shared)
        if not len(kept):
            break
        segments = segment[places[starts[kept]]]
        alive = np.flatnonzero(np.repeat(shared, runs))
        places, prefix = places[alive], np.repeat(np.arange(len(kept)), runs[kept])
        cells = owners[alive] * np.int64(len(kept)) + prefix
        counts = np.bincount(cells, minlength=len(sides) * len(kept)).reshape(len(sides), -1)
        allowed = counts[:first].max(axis=0, keepdims=True) if pooled else counts[:first]
        clipped = np.minimum(counts[first:], allowed[:, None])
        cuts = np.flatnonzero(np.diff(segments, prepend=-1))
        result[:, :, segments[cuts], n] = np.add.reduceat(clipped, cuts, axis=-1)
    return result


def pairwise_matches(texts: Sequence[str], order: int) -> NDArray[np.float32]:
    """Count the clipped matches of each text with each: [order, texts, texts].

    A text's first, second and third use of an n-gram are three features. Two texts then share as
    many features as they have clipped matches, so one matrix product counts them for all pairs.
    """
    (sizes,) = lengths([texts]) + 1
    text = "\0".join(texts) + "\0"
    tokens = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).copy()
    owner = np.repeat(np.arange(len(texts)), sizes)
    tokens[sizes.cumsum() - 1] = END + np.arange(len(texts))  # So no n-gram matches past an end.

    result = np.zeros((order, len(texts), len(texts)), np.float32)
    places, prefix = np.arange(len(tokens)), np.zeros(len(tokens), np.int64)
    for n in range(order):
        keys, places = _sorted((prefix << TOKEN_BITS) | tokens[n:][places], places, len(tokens))
        edges, owners = _edges(keys), owner[places]
        runs, shared = np.diff(edges), owners[edges[:-1]] != owners[edges[1:] - 1]
        if not shared.any():
            break
        alive = np.repeat(shared, runs)
        places, owners, runs = places[alive], owners[alive], runs[shared]
        prefix = np.repeat(np.arange(len(runs)), runs)
        uses = _edges(prefix * len(texts) + owners)
        earlier_uses = np.arange(len(places)) - np.repeat(uses[:-1], np.diff(uses))
        widths = np.maximum.reduceat(earlier_uses, runs.cumsum() - runs) + 1
        features = (widths.cumsum() - widths)[prefix] + earlier_uses
        width, step = int(widths.sum()), MATRIX_CELLS // len(texts)
        for start in range(0, width, step):
            inside = (features >= start) & (features < start + step)
            has = np.zeros((len(texts), min(step, width - start)), np.float32)
            has[owners[inside], features[inside] - start] = 1
            result[n] += has @ has.T
    itself = np.arange(len(texts))
    result[:, itself, itself] = totals([texts], order)[0].T
    return result


def _edges(keys: Integers) -> Integers:
    """Return where each run of equal keys starts, and where the last one ends."""
    return np.concatenate([[0], np.flatnonzero(keys[1:] != keys[:-1]) + 1, [len(keys)]])


def _sorted(keys: Integers, places: Integers, limit: int) -> tuple[Integers, Integers]:
    """Sort by key and then by place. Sorting both as one integer is several times as fast."""
    bits = limit.bit_length()
    if 2 * bits + TOKEN_BITS > 63:
        order = np.lexsort((places, keys))
        return keys[order], places[order]
    packed = (keys << bits) | places
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)
