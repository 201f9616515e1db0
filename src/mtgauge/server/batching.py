"""Many requests share one model, which scores whatever is waiting in one batch."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from mtgauge.core.segments import Score, Segment, chunked
from mtgauge.scoring.protocol import Scorer, Wrapper

Piece = tuple[Sequence[Segment], Future[list[Score]]]


class Batcher:
    """It never waits for a batch to fill: a batch is what came while the last one ran.

    `lanes` batches run at once, which only a scorer that threads may share allows. `observe` is
    told each batch's size.
    """

    def __init__(self, scorer: Scorer, lanes: int, observe: Callable[[int], None]) -> None:
        self.scorer, self._observe = scorer, observe
        # Two requests may use one document id, so their documents never share a batch.
        self.size = (
            0 if "document" in scorer.metric.needs else max(64, scorer.metric.chunk_size // 8)
        )
        self._waiting: deque[Piece] = deque()
        self._lock = threading.Lock()
        self._lanes, self._idle = ThreadPoolExecutor(lanes), lanes

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        answer: Future[list[Score]] = Future()
        with self._lock:
            self._waiting.append((segments, answer))
            # A batch serves many requests, so a task for each would pile up while the load lasts.
            if self._idle:
                self._lanes.submit(self._work)
                self._idle -= 1
        return answer.result()

    def _work(self) -> None:
        while batch := self._next():
            self._observe(sum(len(segments) for segments, _ in batch))
            self._run(batch)

    def _next(self) -> list[Piece]:
        """With nothing to take, the lane is idle again."""
        batch: list[Piece] = []
        count = 0
        with self._lock:
            while self._waiting and (not batch or count + len(self._waiting[0][0]) <= self.size):
                batch.append(self._waiting.popleft())
                count += len(batch[-1][0])
            self._idle += not batch
        return batch

    def _run(self, batch: Sequence[Piece]) -> None:
        try:
            scores = iter(self.scorer.score([s for segments, _ in batch for s in segments]))
        except Exception as error:
            if len(batch) == 1:
                return batch[0][1].set_exception(error)
            for piece in batch:  # One request's fault must not fail the others.
                self._run([piece])
            return None
        for segments, answer in batch:
            answer.set_result(list(islice(scores, len(segments))))
        return None


class Batched(Wrapper):
    """One request's use of a `Batcher`. It queues a piece at a time, so that a long request takes
    turns with the others, and calls `check` before each."""

    def __init__(self, batcher: Batcher, check: Callable[[], None]) -> None:
        super().__init__(batcher.scorer)
        self._batcher, self._check = batcher, check

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        order = list(range(len(segments)))
        if self._batcher.size:  # Models work fastest on segments of like length.
            order.sort(key=lambda i: len(segments[i].source) + len(segments[i].translation))
        scores: dict[int, Score] = {}
        for piece in chunked(order, self._batcher.size or len(order)):
            self._check()
            scores.update(
                zip(piece, self._batcher.score([segments[i] for i in piece]), strict=True)
            )
        return [scores[index] for index in range(len(segments))]
