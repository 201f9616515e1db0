"""The six strategies of Hendy et al. (2023) for picking a prompt's examples.

Each docstring starts with the paper's name for its strategy. No text is ever its own example.
"""

import heapq
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, islice
from zlib import crc32

from mtgauge.core.languages import Pair
from mtgauge.core.segments import chunked
from mtgauge.models.embeddings import Embedder
from mtgauge.models.llm.text import CONTROL_TOKEN
from mtgauge.models.retrieval import ExamplePair, wording
from mtgauge.translating.options import PromptOptions
from mtgauge.translating.pools import Pools, is_clean
from mtgauge.translating.protocol import Source

Strategy = Callable[[Sequence[Source]], Iterable[ExamplePair]]
"""It gives the candidate examples for a window lazily, with the best first."""

FIXED_SET_SIZE = 1000
"""A fixed set holds so many pairs or documents, since those in the input cannot be shown."""
RERANKED, SEARCHED = 64, 256
HISTORY_SIZE = 1000


def make_strategy(
    options: PromptOptions, pools: Pools | None, embedder: Callable[[], Embedder]
) -> Strategy | None:
    """Return the strategy that the options name, or None where prompts show no examples."""
    seed, count = options.seed, options.example_count
    if count and options.examples == "history":
        return History(by_quality(pools, seed) if pools else None, seed, count)
    if not (count and pools):
        return None
    match options.examples:
        case "random":
            return at_random(pools, seed)
        case "quality":
            return by_quality(pools, seed)
        case "document-random":
            return across_documents(pools, seed)
        case "document-first":
            return document_start(pools, seed, count)
    return by_similarity(pools, seed, None if options.pool_filter == "rules" else embedder())


def pick(strategy: Strategy, window: Sequence[Source], count: int) -> list[ExamplePair]:
    """Return the first `count` candidates that repeat neither each other nor a text of the window.

    One that spells out a control token could end its turn, and is passed over.
    """
    seen = {wording(source.text) for source in window}

    def fresh() -> Iterator[ExamplePair]:
        for example in strategy(window):
            key = wording(example.source)
            if key not in seen and not any(map(CONTROL_TOKEN.search, example)):
                seen.add(key)
                yield example

    return list(islice(fresh(), count))


def _fixed(make: Callable[[Pair], list[ExamplePair]]) -> Strategy:
    """Use one set of examples for each direction, so that its prompts all start alike."""
    made = cache(make)
    return lambda window: made(window[0].pair)


def at_random(pools: Pools, seed: int) -> Strategy:
    """RR draws examples from the raw pool."""
    return _fixed(lambda pair: pools(pair).pool.sample(FIXED_SET_SIZE, seed))


def by_quality(pools: Pools, seed: int) -> Strategy:
    """QR draws examples from the better half of the cleaned pool."""
    return _fixed(lambda pair: pools(pair).best_first(seed))


def across_documents(pools: Pools, seed: int) -> Strategy:
    """DR takes a sentence from each of several documents, and more only if they are too few."""

    def make(pair: Pair) -> list[ExamplePair]:
        rng = random.Random(seed)
        documents = pools(pair).pool.sample_documents(FIXED_SET_SIZE, seed)
        drawn = [rng.sample(document, min(len(document), 200)) for document in documents]
        in_turns = [one[turn] for turn in range(200) for one in drawn if turn < len(one)]
        return in_turns[:FIXED_SET_SIZE]

    return _fixed(make)


def document_start(pools: Pools, seed: int, count: int) -> Strategy:
    """DF takes the start of a document that is long enough, and has no text of the window."""

    @cache
    def starts(pair: Pair) -> list[list[ExamplePair]]:
        documents = pools(pair).pool.sample_documents(FIXED_SET_SIZE, seed)
        return sorted((document[:count] for document in documents), key=len, reverse=True)

    def candidates(window: Sequence[Source]) -> list[ExamplePair]:
        inputs, all_starts = {wording(source.text) for source in window}, starts(window[0].pair)
        apart = (s for s in all_starts if inputs.isdisjoint(wording(e.source) for e in s))
        return next(apart, all_starts[0])

    return candidates


def by_similarity(pools: Pools, seed: int, embedder: Embedder | None) -> Strategy:
    """QS takes the pairs closest in wording, reranked by meaning. QR makes up for too few."""
    others = by_quality(pools, seed)

    def candidates(window: Sequence[Source]) -> Iterator[ExamplePair]:
        graded, text = pools(window[0].pair), " ".join(source.text for source in window)
        similar = graded.pool.search(text, SEARCHED)
        if embedder and (first := similar[:RERANKED]):
            vectors = embedder.embed([text, *(e.source for e in first)], graded.pool.store)
            order = (-vectors[1:] @ vectors[0]).argsort(kind="stable")
            similar[:RERANKED] = [first[row] for row in order]
        yield from chain.from_iterable(map(graded.good, chunked(similar, 8)))
        yield from others(window)

    return candidates


class History:
    """DH draws from the run's own clean translations so far, and from `others` until then."""

    def __init__(self, others: Strategy | None, seed: int, count: int) -> None:
        self._others, self._seed, self._count = others, seed, count
        self._past: dict[Pair, deque[ExamplePair]] = defaultdict(lambda: deque(maxlen=HISTORY_SIZE))

    def add(self, source: Source, translation: str) -> None:
        if is_clean(example := ExamplePair(source.text.strip(), translation.strip()), source.pair):
            self._past[source.pair].append(example)

    def __call__(self, window: Sequence[Source]) -> Iterator[ExamplePair]:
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
