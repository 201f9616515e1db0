"""What BLEU, chrF and TER have in common."""

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise, zip_longest
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.cores import is_forked, usable_cores
from mtgauge.core.segments import Progress
from mtgauge.scoring.protocol import Floats

# Counts the n-grams that translations share with references, for many segments at once.
#
# A text is a string with one character a token: itself for chrF, or a word's code for BLEU.


Integers = NDArray[np.int64]
END = 0x110000
"""Past the last code point. It ends each reference, and END + 1 each translation."""
TOKEN_BITS = 21


class WordCodes(dict[str, str]):
    """Turns words into one character a token. `split` sees each distinct word once."""

    def __init__(self, split: Callable[[str], Iterable[str]] = lambda word: (word,)) -> None:
        self._split = split
        self._tokens: dict[str, str] = {}

    def __missing__(self, word: str) -> str:
        self[word] = codes = self.of_tokens(self._split(word))
        return codes

    def of_tokens(self, tokens: Iterable[str]) -> str:
        known = self._tokens
        return "".join([known.get(t) or known.setdefault(t, chr(len(known))) for t in tokens])

    def of_words(self, line: str) -> str:
        return "".join(map(self.__getitem__, line.split()))


def lengths(sides: Sequence[Sequence[str]]) -> Integers:
    """[sides, segments]"""
    return np.array([list(map(len, side)) for side in sides], np.int64)


def totals(sides: Sequence[Sequence[str]], order: int) -> Integers:
    """How many n-grams each text has: [sides, segments, order]."""
    return (lengths(sides)[..., None] - np.arange(order)).clip(0)


def matches(
    systems: Sequence[Sequence[str]], references: Sequence[Sequence[str]], order: int, pooled: bool
) -> Integers:
    """Clipped matches: [references, systems, segments, order].

    `pooled` references act as one that holds each n-gram as often as any of them does.
    Each order takes one sort, of only those places whose shorter n-gram has matched.
    """
    sides, first = [*references, *systems], len(references)
    sizes = lengths(sides).T.ravel() + 1
    count = len(sides[0])
    text = "\0".join(chain.from_iterable(zip(*sides, strict=True))) + "\0"
    tokens = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32).copy()
    ends, text_sides = sizes.cumsum() - 1, np.tile(np.arange(len(sides), dtype=np.int32), count)
    tokens[ends] = END + (text_sides >= first)
    side = np.repeat(text_sides, sizes)
    segment = np.repeat(np.arange(count), sizes.reshape(count, -1).sum(axis=1))

    found = np.zeros((1 if pooled else first, len(systems), count, order), np.int64)
    places, prefix = np.arange(len(tokens)), segment
    for n in range(order):
        keys, places = _sorted((prefix << TOKEN_BITS) | tokens[n:][places], places, len(tokens))
        edges = np.concatenate([[0], np.flatnonzero(keys[1:] != keys[:-1]) + 1, [len(keys)]])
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
        found[:, :, segments[cuts], n] = np.add.reduceat(clipped, cuts, axis=-1)
    return found


def _sorted(keys: Integers, places: Integers, limit: int) -> tuple[Integers, Integers]:
    """By key and then by place. Sorting both as one integer is several times as fast."""
    bits = limit.bit_length()
    if 2 * bits + TOKEN_BITS > 63:
        order = np.lexsort((places, keys))
        return keys[order], places[order]
    packed = (keys << bits) | places
    packed.sort()
    return packed >> bits, packed & ((1 << bits) - 1)


Columns = Sequence[Sequence[str]]
"""One sequence of texts for each system, or for each set of references."""
Present = NDArray[np.bool_]
"""[references, segments]: false where a segment has fewer references than others."""


class Counter(ABC):
    """Gives the same statistics as `peer`, the sacreBLEU metric that turns them into scores."""

    peer: Any
    part_size: ClassVar[int]
    """How many characters one call of `count` should get."""
    seconds_per_million = 0.0
    """The cost of a million characters where it is in Python, which threads cannot share out."""

    @abstractmethod
    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        """[systems, segments, width]"""

    def refusal(self, texts: Sequence[str]) -> str | None:
        """Why a segment with these texts cannot be scored."""
        return None

    def scores(self, statistics: Floats) -> Floats:
        """[..., width] to [...]"""
        rows = statistics.reshape(-1, statistics.shape[-1])
        scores = (self._score(row.tolist()) for row in rows)
        return np.fromiter(scores, float, len(rows)).reshape(statistics.shape[:-1])

    def corpus_scores(self, sums: Floats) -> Floats:
        """As `scores`. The peer takes one row at a time, which is too slow for the
        [resamples, systems, width] of a breakdown, so those go through its formula on arrays."""
        if sums.ndim < 3:
            return self.scores(sums)
        with np.errstate(all="ignore"):
            return self._formula(sums)

    @abstractmethod
    def _formula(self, sums: Floats) -> Floats:
        """The peer's score of a corpus: [..., width] to [...]."""

    def _score(self, statistics: list[float]) -> float:
        return float(self.peer._compute_score_from_stats(statistics).score)

    def signature(self, references: set[int]) -> str:
        """sacreBLEU's, for segments with these numbers of references."""
        self.peer.num_refs = min(references) if len(references) == 1 else -1
        return str(self.peer.get_signature())


# Shares the counting out over the cores, in parts small enough to keep memory flat.


WORTH_PROCESSES = 1.5
"""The seconds of work that repay starting them."""


def count(
    counter: Counter,
    systems: Columns,
    references: Sequence[tuple[str, ...]],
    threads: int | None,
    progress: Progress | None = None,
) -> Floats:
    """[systems, segments, width], for segments that each have a reference."""
    columns = list(zip_longest(*references, fillvalue=""))
    present = np.arange(len(columns))[:, None] < np.array(list(map(len, references)))
    sizes = (lengths([*systems, *columns]) + 1).sum(axis=0).cumsum()
    # A forked process has a copy of joblib's pool, without the threads that run it.
    workers = 1 if is_forked() else threads or usable_cores()
    in_processes = workers > 1 and sizes[-1] * counter.seconds_per_million > WORTH_PROCESSES * 1e6
    size = min(counter.part_size, 50_000) if in_processes else counter.part_size
    cuts = [*np.flatnonzero(np.diff(sizes // size, prepend=-1)).tolist(), len(sizes)]
    parts = [
        ([side[a:b] for side in systems], [side[a:b] for side in columns], present[:, a:b])
        for a, b in pairwise(cuts)
    ]

    def gathered(results: Iterable[Floats]) -> Floats:
        found = np.empty(0)
        for (start, stop), part in zip(pairwise(cuts), results, strict=True):
            if not start:
                found = np.empty((len(systems), len(sizes), part.shape[-1]))
            found[:, start:stop] = part
            if progress:
                progress(stop, len(sizes))
        return found

    if in_processes:
        # Unlike multiprocessing, joblib neither forks our threads nor reruns the caller's script.
        from joblib import Parallel, delayed

        pool = Parallel(
            min(workers, len(parts)),
            return_as="generator",
            max_nbytes=None,
            initializer=_end_with_parent,
            initargs=(os.getpid(),),
        )
        return gathered(pool(delayed(counter.count)(*part) for part in parts))
    if len(parts) == 1 or counter.seconds_per_million:
        return gathered(counter.count(*part) for part in parts)
    with ThreadPoolExecutor(min(workers, 8)) as threaded:
        return gathered(threaded.map(lambda part: counter.count(*part), parts))


def _end_with_parent(parent: int) -> None:
    """A worker runs this first, since a parent that is killed cannot stop its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Elsewhere a process keeps its parent's id after the parent has gone.
        threading.Thread(target=watch, daemon=True).start()
