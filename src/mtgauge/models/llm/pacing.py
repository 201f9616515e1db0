"""Paces the requests to a service: a bounded number of threads, which slow down when it asks."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

FIRST_DELAY, LONGEST_DELAY = 0.1, 10.0
T = TypeVar("T")


def run_all(work: Callable[[T, threading.Event], None], items: Sequence[T], threads: int) -> None:
    """Call `work` on each item, on several threads. The first error sets the event, and is
    raised once the work under way has ended.

    An interrupt does not wait for that, as it would with the standard library's pool.
    """
    waiting, stop = deque(items), threading.Event()
    errors: list[Exception] = []

    def take() -> Iterator[T]:
        with suppress(IndexError):
            while not stop.is_set():
                yield waiting.popleft()

    def run() -> None:
        try:
            for item in take():
                work(item, stop)
        except Exception as error:
            errors.append(error)
            stop.set()

    workers = [threading.Thread(target=run, daemon=True) for _ in items[:threads]]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    finally:
        stop.set()
    if errors:
        raise errors[0]


class Throttle:
    """A throttle limits the requests under way. As TCP does, it halves the limit when the service
    complains, and raises it again one by one.
    """

    def __init__(self, most: int) -> None:
        self._most, self._limit, self._busy = most, float(most), 0
        self._opens = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, stop: threading.Event) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._busy < int(self._limit))
            self._busy += 1
        try:
            while (wait := self._opens - time.monotonic()) > 0 and not stop.wait(wait):
                pass
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify(2)

    def speed_up(self) -> None:
        with self._changed:
            self._limit = min(self._most, self._limit + 1 / self._limit)

    def slow_down(self, seconds: float) -> None:
        with self._changed:
            now = time.monotonic()
            if now >= self._opens:  # One burst of refusals counts once.
                self._limit = max(1, self._limit / 2)
            self._opens = max(self._opens, now + seconds)


def backoff(attempt: int) -> float:
    """Return the seconds to wait after so many failed attempts, with jitter to spread threads."""
    return min(FIRST_DELAY * 2.0**attempt, LONGEST_DELAY) * random.uniform(0.5, 1)
