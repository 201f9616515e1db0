"""Aligns the words of a source and its translation, in int8 and without torch.

Each text is read alone by the lower half of LaBSE. Two tokens are linked where each is the other's
nearest, as in SimAlign's argmax, and two words where any of their tokens are.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from mtgauge.core.cache import Store, cached_values
from mtgauge.core.cores import usable_cores
from mtgauge.core.files import PathLike
from mtgauge.core.segments import chunked
from mtgauge.core.text import TOKEN
from mtgauge.models.embeddings import LABSE, MAX_TOKENS, WIDTH, load_labse, unpadded_batches
from mtgauge.models.gauge.conversion import INT8
from mtgauge.models.gauge.inputs import PairTokenizer, Tokens

LAYER = 6
LEAST_SIMILARITY = 0.5
"""Even unrelated texts have tokens that are each other's nearest. Few of them are this near."""
BLOCK = 1024
"""So many tokens are compared with the other side at a time, which bounds a long text's memory."""

Stretch = tuple[int, int]
States = NDArray[np.float32]


@dataclass(frozen=True)
class Alignment:
    """The start and end of each side's words, and the pairs of their indices that are linked."""

    source: list[Stretch]
    translation: list[Stretch]
    links: list[tuple[int, int]]

    def unaligned(self) -> tuple[list[Stretch], list[Stretch]]:
        """Return the words without a link: those of the source, and those of the translation."""
        sources, translations = ({link[side] for link in self.links} for side in (0, 1))
        return (
            [word for index, word in enumerate(self.source) if index not in sources],
            [word for index, word in enumerate(self.translation) if index not in translations],
        )


def words_of(text: str) -> list[Stretch]:
    """Return each word's start and end. In a script without spaces, a character is a word."""
    return [match.span() for match in TOKEN.finditer(text)]


class Aligner:
    """An aligner loads at the first pair that is not stored.

    `copies` are folders that may hold LaBSE, so that it need not be downloaded.
    """

    signature = f"labse:{LABSE.fingerprint}|layer:{LAYER}|argmax:{LEAST_SIMILARITY}|{INT8}|1"

    def __init__(self, threads: int | None = None, copies: Sequence[PathLike] = ()) -> None:
        self._threads, self._copies = threads or usable_cores(), copies

    def align(
        self, pairs: Sequence[tuple[str, str]], store: Store | None = None
    ) -> list[Alignment]:
        """Align each (source, translation). A text that several pairs share is read once."""
        stored = cached_values(store, self.signature, pairs, self._links)
        return [
            Alignment(words_of(source), words_of(translation), [(i, j) for i, j in links])
            for (source, translation), links in zip(pairs, stored, strict=True)
        ]

    def _links(self, pairs: list[tuple[str, str]]) -> list[list[tuple[int, int]]]:
        texts = list(dict.fromkeys(text for pair in pairs for text in pair))
        split = self._parts[0].split(texts)
        states = dict(zip(texts, self._states(split), strict=True))
        words = {tokens.text: _words_by_token(tokens) for tokens in split}

        def links(source: str, translation: str) -> list[tuple[int, int]]:
            nearest = _mutually_nearest(states[source], states[translation])
            linked = ((words[source][a], words[translation][b]) for a, b in nearest)
            return sorted({(i, j) for left, right in linked for i in left for j in right})

        with threadpool_limits(1, "blas"):  # The products are too small to share out.
            return [links(*pair) for pair in pairs]

    def _states(self, texts: Sequence[Tokens]) -> list[States]:
        """Return a unit vector for each token of each text. A long text is read in pieces."""
        tokenizer, encoder = self._parts
        pieces = [
            (n, ids) for n, one in enumerate(texts) for ids in chunked(one.ids, MAX_TOKENS - 2)
        ]
        ids = [tokenizer.alone(piece) for _, piece in pieces]

        def encode(rows: list[int]) -> dict[int, States]:
            output = encoder.forward_batch([ids[row] for row in rows])
            states = np.array(output.last_hidden_state)[:, 1:-1]
            units = states / np.linalg.norm(states, axis=2, keepdims=True)
            return dict(zip(rows, units, strict=True))

        with ThreadPoolExecutor(self._threads) as workers:
            batches = workers.map(encode, unpadded_batches(ids))
            by_piece = {row: states for batch in batches for row, states in batch.items()}
        by_text = [[np.empty((0, WIDTH), np.float32)] for _ in texts]
        for row, (number, _) in enumerate(pieces):
            by_text[number].append(by_piece.pop(row))
        return [np.concatenate(parts) for parts in by_text]

    @cached_property
    def _parts(self) -> tuple[PairTokenizer, Any]:
        return load_labse(LAYER, self._threads, self._copies)


def _words_by_token(tokens: Tokens) -> list[range]:
    """Return the words that each token overlaps. A punctuation mark overlaps none."""
    words = words_of(tokens.text)
    starts, ends = [start for start, _ in words], [end for _, end in words]
    return [range(bisect_right(ends, a), bisect_left(starts, b)) for a, b in tokens.offsets]


def _mutually_nearest(source: States, translation: States) -> Iterator[tuple[int, int]]:
    if not len(source) or not len(translation):
        return iter(())
    forward = np.empty(len(source), int)
    backward, best = np.zeros(len(translation), int), np.full(len(translation), -np.inf)
    for start in range(0, len(source), BLOCK):
        similarity = source[start : start + BLOCK] @ translation.T
        forward[start : start + BLOCK] = similarity.argmax(axis=1)
        highest = similarity.max(axis=0)
        backward = np.where(highest > best, start + similarity.argmax(axis=0), backward)
        best = np.maximum(best, highest)
    is_linked = (backward[forward] == np.arange(len(source))) & (best[forward] >= LEAST_SIMILARITY)
    return zip(np.flatnonzero(is_linked).tolist(), forward[is_linked].tolist(), strict=True)
