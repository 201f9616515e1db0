"""The six ways of Hendy et al. (2023) to pick examples. No text is ever its own example."""

import heapq
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from zlib import crc32

from mtgauge.languages import Pair
from mtgauge.llm.controls import CONTROL_TOKEN
from mtgauge.retrieval.embeddings import Embedder
from mtgauge.retrieval.pool import Example
from mtgauge.retrieval.terms import wording
from mtgauge.segments import chunked
from mtgauge.translators.examples.grades import GradedPool, is_clean
from mtgauge.translators.protocol import Source

Pools = Callable[[Pair], GradedPool]
Candidates = Callable[[Sequence[Source]], Iterable[Example]]
"""A strategy: the examples for a window, the most wanted first, and lazily."""

SPARE = 1000
"""How many pairs or documents a fixed set holds, for those that are the input's own."""
RERANKED, SEARCHED = 64, 256
REMEMBERED = 1000


def pick(candidates: Candidates, window: Sequence[Source], count: int) -> list[Example]:
    """The first `count` candidates that repeat neither each other nor a text of the window.

    One that spells out a control token could end its turn, and is passed over.
    """
    seen = {wording(source.text) for source in window}

    def fresh() -> Iterator[Example]:
        for example in candidates(window):
            key = wording(example.source)
            if key not in seen and not any(map(CONTROL_TOKEN.search, example)):
                seen.add(key)
                yield example

    return list(islice(fresh(), count))


def _fixed(make: Callable[[Pair], list[Example]]) -> Candidates:
    """One set for each direction, so that its prompts all start alike."""
    made = cache(make)
    return lambda window: made(window[0].pair)


def at_random(pools: Pools, seed: int) -> Candidates:
    """RR: drawn from the raw pool."""
    return _fixed(lambda pair: pools(pair).pool.sample(SPARE, seed))


def by_quality(pools: Pools, seed: int) -> Candidates:
    """QR: drawn from the better half of the cleaned pool."""
    return _fixed(lambda pair: pools(pair).best_first(seed))


def across_documents(pools: Pools, seed: int) -> Candidates:
    """DR: a sentence from each of several documents, and more only if they are too few."""

    def make(pair: Pair) -> list[Example]:
        chance, documents = random.Random(seed), pools(pair).pool.sample_documents(SPARE, seed)
        drawn = [chance.sample(document, min(len(document), 200)) for document in documents]
        return [one[turn] for turn in range(200) for one in drawn if turn < len(one)][:SPARE]

    return _fixed(make)


def document_start(pools: Pools, seed: int, count: int) -> Candidates:
    """DF: the first sentences of one document: one that has enough, and none of the window's."""

    @cache
    def starts(pair: Pair) -> list[list[Example]]:
        documents = pools(pair).pool.sample_documents(SPARE, seed)
        return sorted((document[:count] for document in documents), key=len, reverse=True)

    def candidates(window: Sequence[Source]) -> list[Example]:
        own, all_starts = {wording(source.text) for source in window}, starts(window[0].pair)
        apart = (s for s in all_starts if own.isdisjoint(wording(e.source) for e in s))
        return next(apart, all_starts[0])

    return candidates


def by_likeness(pools: Pools, seed: int, embedder: Embedder | None) -> Candidates:
    """QS: the closest in wording, reranked by meaning. QR makes up for too few."""
    others = by_quality(pools, seed)

    def candidates(window: Sequence[Source]) -> Iterator[Example]:
        graded, text = pools(window[0].pair), " ".join(source.text for source in window)
        found = graded.pool.search(text, SEARCHED)
        if embedder and (first := found[:RERANKED]):
            vectors = embedder.embed([text, *(e.source for e in first)], graded.pool.store)
            order = (-vectors[1:] @ vectors[0]).argsort(kind="stable")
            found[:RERANKED] = [first[row] for row in order]
        yield from chain.from_iterable(map(graded.good, chunked(found, 8)))
        yield from others(window)

    return candidates


class History:
    """DH: drawn from the run's own clean translations so far, and from `others` until then."""

    def __init__(self, others: Candidates | None, seed: int, count: int) -> None:
        self._others, self._seed, self._count = others, seed, count
        self._past: dict[Pair, deque[Example]] = defaultdict(lambda: deque(maxlen=REMEMBERED))

    def add(self, source: Source, translation: str) -> None:
        if is_clean(example := Example(source.text.strip(), translation.strip()), source.pair):
            self._past[source.pair].append(example)

    def __call__(self, window: Sequence[Source]) -> Iterator[Example]:
        # Ranking by a hash, unlike a shuffle, keeps most prompts as they were when a rerun adds
        # a translation that had failed, and so keeps their stored replies.
        first = window[0]
        salt = crc32(f"{self._seed} {first.document or first.text}".encode()) | 1
        yield from heapq.nsmallest(
            2 * self._count + len(window),
            self._past[first.pair],
            key=lambda example: crc32(example.source.encode()) * salt % 2**32,
        )
        if self._others:
            yield from self._others(window)
