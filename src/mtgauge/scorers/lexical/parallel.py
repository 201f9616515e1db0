"""Shares the counting out over the cores, in parts small enough to keep memory flat."""

import os
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, zip_longest

import numpy as np

from mtgauge.cores import is_forked, usable_cores
from mtgauge.scorers.additive import Floats
from mtgauge.scorers.lexical.counter import Columns, Counter
from mtgauge.scorers.lexical.ngrams import lengths
from mtgauge.segments import Progress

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
