"""Tells how many cores this process may use, and shares work out over threads and processes."""

import gc
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_FIRST_PROCESS = os.getpid()


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def is_forked() -> bool:
    """Say whether this process is a fork of one that had mtgauge loaded, and so may hold pools
    whose threads were not copied."""
    return os.getpid() != _FIRST_PROCESS


def collect_garbage_rarely() -> None:
    """Spare a process of our own the searches for cycles that many small objects set off."""
    gc.set_threshold(250_000)


@cache
def keep_freed_memory() -> None:
    """Have arrays of up to 16 MB reuse memory, in place of faulting fresh pages in for each.

    glibc returns to the system any freed block that is larger than all it has freed before, so
    freeing one untouched block raises that bar. Elsewhere this does nothing.
    """
    bytes(16 << 20)


def usable_workers(asked: int | None = None) -> int:
    """A forked process has a copy of joblib's pool, without the threads that run it."""
    return 1 if is_forked() else asked or usable_cores()


def map_ahead(function: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """Yield the function's result for each item, in order, while threads work on the next ones.

    The caller's own thread does the first, so that an interrupt can stop a model's download.
    """
    from concurrent.futures import Future, ThreadPoolExecutor

    pool, started = ThreadPoolExecutor(threads), deque[Future[R]]()
    try:
        for item in items:
            if started:
                started.append(pool.submit(copy_context().run, function, item))
            else:
                started.append(Future())
                started[0].set_result(function(item))
            if len(started) > threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_processes(
    function: Callable[..., T], tasks: Iterable[tuple[Any, ...]], workers: int
) -> Iterator[T]:
    """Yield the function's result for each task's arguments, in order."""
    # Unlike multiprocessing, joblib neither forks our threads nor reruns the caller's script.
    from joblib import Parallel, delayed

    pool = Parallel(
        workers,
        return_as="generator",
        max_nbytes=None,
        initializer=_end_with_parent,
        initargs=(os.getpid(),),
    )
    results: Iterator[T] = pool(delayed(function)(*task) for task in tasks)
    return results


def _end_with_parent(parent: int) -> None:
    """A worker runs this first, since a parent that is killed cannot stop its workers."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":  # Elsewhere a process keeps its parent's id after the parent has gone.
        threading.Thread(target=watch, daemon=True).start()
