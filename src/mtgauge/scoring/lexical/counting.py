"""What BLEU, chrF and TER have in common: their interface, and counting on all cores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, zip_longest
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric

from mtgauge.core.cores import in_processes, keep_freed_memory, usable_workers
from mtgauge.core.segments import Progress
from mtgauge.scoring.lexical.ngrams import lengths
from mtgauge.scoring.protocol import Floats

Columns = Sequence[Sequence[str]]
"""It holds one sequence of texts for each system, or for each set of references."""
Present = NDArray[np.bool_]
"""It is false where a segment has fewer references than others: [references, segments]."""


WORTH_PROCESSES = 1.5
"""It takes this many seconds of work to repay starting processes."""


class LexicalMetric(ABC):
    """A metric that counts sacreBLEU's statistics faster, and gives the same scores from them."""

    sacrebleu: Metric
    """sacreBLEU's metric with the same settings supplies the tokenizer and the signature."""
    part_size: ClassVar[int]
    """One call of `count` should get about this many characters."""
    seconds_per_million = 0.0
    """A million characters take this long in Python code, which threads cannot share out."""

    @abstractmethod
    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        """Return statistics that add up over segments: [systems, segments, width]."""

    @abstractmethod
    def scores(self, statistics: Floats) -> Floats:
        """Turn the statistics of segments, or their sums, into scores: [..., width] to [...]."""

    def corpus_scores(self, sums: Floats) -> Floats:
        """Do as `scores` for sums alone, which may be the very many of a resampling."""
        return self.scores(sums)

    def refusal(self, texts: Sequence[str]) -> str | None:
        """Say why a segment with these texts cannot be scored, if it cannot."""
        return None

    def signature(self, reference_counts: set[int]) -> str:
        """Return sacreBLEU's signature, for segments with these numbers of references."""
        self.sacrebleu.num_refs = min(reference_counts) if len(reference_counts) == 1 else -1
        return str(self.sacrebleu.get_signature())


def row_blocks(size: int) -> list[slice]:
    """Cut a square table into blocks of rows, whose statistics fit a processor's cache."""
    step = max(1, 4096 // size)
    return [slice(start, start + step) for start in range(0, size, step)]


def count(
    metric: LexicalMetric,
    systems: Columns,
    references: Sequence[tuple[str, ...]],
    threads: int | None,
    progress: Progress | None = None,
) -> Floats:
    """Return the statistics of segments that each have a reference: [systems, segments, width].

    The work is shared out over the cores, in parts small enough to keep memory flat.
    """
    keep_freed_memory()
    columns = list(zip_longest(*references, fillvalue=""))
    present = np.arange(len(columns))[:, None] < np.array(list(map(len, references)))
    sizes = (lengths([*systems, *columns]) + 1).sum(axis=0).cumsum()
    workers = usable_workers(threads)
    is_long = workers > 1 and sizes[-1] * metric.seconds_per_million > WORTH_PROCESSES * 1e6
    size = min(metric.part_size, 50_000) if is_long else metric.part_size
    cuts = [*np.flatnonzero(np.diff(sizes // size, prepend=-1)).tolist(), len(sizes)]
    parts = [
        ([side[a:b] for side in systems], [side[a:b] for side in columns], present[:, a:b])
        for a, b in pairwise(cuts)
    ]

    def gathered(results: Iterable[Floats]) -> Floats:
        statistics = np.empty(0)
        for (start, stop), part in zip(pairwise(cuts), results, strict=True):
            if not start:
                statistics = np.empty((len(systems), len(sizes), part.shape[-1]))
            statistics[:, start:stop] = part
            if progress:
                progress(stop, len(sizes))
        return statistics

    if is_long:
        return gathered(in_processes(metric.count, parts, min(workers, len(parts))))
    if len(parts) == 1 or metric.seconds_per_million:
        return gathered(metric.count(*part) for part in parts)
    with ThreadPoolExecutor(min(workers, 8)) as threaded:
        return gathered(threaded.map(lambda part: metric.count(*part), parts))
