"""Turns a pair of texts into the encoder's input, `[CLS] translation [SEP] source [SEP]`, and
cuts a pair that is too long into windows whose two sides belong together."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, normalizers

from mtgauge.core.text import SENTENCE_END

SPECIAL_TOKENS = 3
# How many sentences of each side one step of the alignment takes, and what that costs.
STEPS = {(1, 1): 0.0, (1, 2): 2.5, (2, 1): 2.5, (1, 0): 5.0, (0, 1): 5.0}
BAND = 12
"""How many sentences the alignment may stray from where the lengths put it."""

Point = tuple[int, int]
"""A place to cut: a token of the translation, and one of the source."""


@dataclass(frozen=True, slots=True)
class Tokens:
    """One text's token ids, and the characters that each token covers."""

    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Batch:
    """`ids` is [batch, tokens]. `sides` is [batch, 2, tokens]: masks of translation and source."""

    ids: NDArray[np.int32]
    sides: NDArray[np.float32]


class PairTokenizer:
    """This tokenizer splits texts with the encoder's vocabulary, and joins pairs into batches."""

    def __init__(self, path: Path) -> None:
        tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self._start, self._separator = tokenizer.encode("").ids
        tokenizer.encode_special_tokens = True  # A "[SEP]" in the user's text is only text.
        steps = [normalizers.NFC(), normalizers.Strip(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        if hasattr(tokenizer.model, "max_input_chars_per_word"):
            # WordPiece turns a longer run into one unknown token, and Thai or Khmer has no spaces.
            tokenizer.model.max_input_chars_per_word = 500
        self._tokenizer = tokenizer

    def split(self, texts: Sequence[str]) -> list[Tokens]:
        """Return each text's tokens. Equal texts, such as several systems' source, share them."""
        distinct = list(dict.fromkeys(texts))
        encodings = self._tokenizer.encode_batch(distinct, add_special_tokens=False)
        found = {t: Tokens(t, e.ids, e.offsets) for t, e in zip(distinct, encodings, strict=True)}
        return [found[text] for text in texts]

    def alone(self, ids: Sequence[int]) -> list[int]:
        """Return one text's ids as the encoder reads a sentence on its own."""
        return [self._start, *ids, self._separator]

    def join(self, pairs: Sequence[tuple[list[int], list[int]]], multiple: int = 1) -> Batch:
        """Pack (translation, source) ids, padded on the right to a multiple of `multiple`.

        The translation's token i stands at 1 + i, and the source's at len(translation) + 2 + i.
        """
        longest = max(len(translation) + len(source) for translation, source in pairs)
        width = -(-(longest + SPECIAL_TOKENS) // multiple) * multiple
        ids = np.zeros((len(pairs), width), np.int32)
        sides = np.zeros((len(pairs), 2, width), np.float32)
        for row, (translation, source) in enumerate(pairs):
            joined = [self._start, *translation, self._separator, *source, self._separator]
            ids[row, : len(joined)] = joined
            sides[row, 0, : len(translation) + 2] = 1
            sides[row, 1, len(translation) + 2 : len(joined)] = 1
        return Batch(ids, sides)


def windows(
    translation: Tokens, source: Tokens, max_tokens: int, whole_tokens: int | None = None
) -> list[tuple[slice, slice]]:
    """Return token ranges of (translation, source) that each fit, and cover every token once.

    A pair with more than `whole_tokens` is cut between its sentences even if it would fit.
    """
    capacity = max_tokens - SPECIAL_TOKENS
    whole = min(capacity, (whole_tokens or max_tokens) - SPECIAL_TOKENS)
    end = len(translation.ids), len(source.ids)
    points = [(0, 0), end]
    if sum(end) > whole:
        aligned = _align(_sentence_starts(translation), _sentence_starts(source))
        # Half-full windows are about a sentence or two, which is what the model knows best.
        points = _merged(list(_divided(aligned, capacity)), whole // 2)
    return [(slice(a, c), slice(b, d)) for (a, b), (c, d) in pairwise(points)]


def _sentence_starts(tokens: Tokens) -> list[int]:
    """Return the first token of each sentence, and then the number of tokens."""
    ends = [end for _, end in tokens.offsets]
    cuts = {bisect_right(ends, match.end()) for match in SENTENCE_END.finditer(tokens.text)}
    return sorted(cuts | {0, len(ends)})


def _align(first: Sequence[int], second: Sequence[int]) -> list[Point]:
    """Match sentences by length (after Gale and Church, 1993), in time linear in their number."""
    ratio = (second[-1] + 1) / (first[-1] + 1)
    middles = [bisect_right(second, start * ratio) for start in first]
    best: dict[Point, tuple[float, Point]] = {(0, 0): (0.0, (0, 0))}
    for i, (here, after) in enumerate(pairwise([*middles, len(second)])):
        for j in range(max(0, here - BAND), min(len(second), after + BAND)):
            options = []
            for (di, dj), cost in STEPS.items():
                if (before := (i - di, j - dj)) in best:
                    expected = (first[i] - first[i - di]) * ratio
                    actual = second[j] - second[j - dj]
                    misfit = min((expected - actual) ** 2 / (expected + actual + 4), 8)
                    options.append((best[before][0] + cost + misfit, before))
            if options:
                best[i, j] = min(options)
    path = [(len(first) - 1, len(second) - 1)]
    while path[-1] != (0, 0):
        path.append(best[path[-1]][1])
    return [(first[i], second[j]) for i, j in reversed(path)]


def _divided(points: Sequence[Point], capacity: int) -> Iterator[Point]:
    """Add evenly spaced points wherever one step is too long by itself."""
    yield points[0]
    for (a, b), (c, d) in pairwise(points):
        parts = math.ceil((c - a + d - b) / (capacity - 2))
        for part in range(1, parts + 1):
            yield a + (c - a) * part // parts, b + (d - b) * part // parts


def _merged(points: Sequence[Point], size: int) -> list[Point]:
    """Drop points while the step that results stays within `size` tokens."""
    kept = [points[0]]
    for point, following in pairwise(points[1:]):
        if sum(following) - sum(kept[-1]) > size:
            kept.append(point)
    return [*kept, points[-1]]
