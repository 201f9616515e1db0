"""The operator's metrics and policy, loaded once, and the batches in which requests share them."""

import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice

from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.segments import Metric, Score, Segment, chunked
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import as_input, as_names
from mtgauge.scoring.custom import PREFIX
from mtgauge.scoring.evaluator import Evaluator
from mtgauge.scoring.protocol import Scorer, Wrapper
from mtgauge.scoring.results import Stream
from mtgauge.server.clients import Client
from mtgauge.server.monitor import Monitor
from mtgauge.server.options import Offer
from mtgauge.triaging.policy import Policy
from mtgauge.triaging.run import Triage

Piece = tuple[Sequence[Segment], Future[list[Score]]]


class Batcher:
    """A batcher scores the segments of many requests in one call of a shared scorer.

    It never waits for a batch to fill: a batch is what came while the last one ran. `lanes` batches
    run at once, which only a scorer that threads may share allows. `observe` is told each batch's
    size.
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
        """Take the next batch from the queue. If there is none, the lane is idle again."""
        batch: list[Piece] = []
        count = 0
        with self._lock:
            while self._waiting and (not batch or count + len(self._waiting[0][0]) <= self.size):
                batch.append(self._waiting.popleft())
                count += len(batch[-1][0])
            if not batch:
                self._idle += 1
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


class Service:
    """Starts the ordinary runs, with scorers that queue for one shared model each.

    Triage goes by the first metric.
    """

    def __init__(self, offer: Offer, monitor: Monitor) -> None:
        self._monitor, self._threshold = monitor, offer.threshold
        self._policy = Policy.of(offer.policy)
        terms = self._policy.terms if self._policy else None
        if terms and terms.metric.signature.startswith(PREFIX):
            raise InputError(
                "The policy is for another tool's scores, which this server cannot compute. "
                "Calibrate one of mtgauge's metrics."
            )
        names = as_names(offer.metrics) or [terms.metric.name if terms else "gauge"]
        cascade = offer.cascade or (terms.cascade.name if terms and terms.cascade else None)
        loaded = as_names([*names, cascade] if cascade else names)
        self._all = Evaluator(loaded, offer.scoring, offer.checks)
        self.metrics: list[Metric] = self._all.metrics[: len(names)]
        self._cascade = self._all.metrics[loaded.index(cascade)].name if cascade else None
        self._batchers = {
            scorer.metric.name: self._batcher(scorer, scorer.concurrency)
            for scorer in self._all.scorers
            if scorer.concurrency
        }
        self.decides = offer.policy is not None or offer.threshold is not None
        if self.decides or cascade:
            self._triage(Client(), None).check_policy()
        self.signatures = self._warm_up()

    def score(self, client: Client, segments: Input, names: Sequence[str] = ()) -> Stream:
        """Score by the metrics in `names`, or else by all that the segments have the sides for."""
        fitting = [metric.name for metric in self.metrics if metric.needs <= segments.roles]
        evaluator = self._view(client, as_names(names) or fitting or [self.metrics[0].name])
        return evaluator.stream(segments).through(self._monitor.watch)

    def triage(self, client: Client, segments: Input, threshold: float | None) -> Stream:
        """Decide by the request's `threshold` if it has one, and else by the operator's policy."""
        if threshold is None and not self.decides:
            raise InputError("This server has no policy, so the request must give a threshold.")
        return self._triage(client, threshold).stream(segments).through(self._monitor.watch)

    def _triage(self, client: Client, threshold: float | None) -> Triage:
        first = self.metrics[0].name
        if threshold is not None:
            return Triage(None, threshold, self._view(client, [first]))
        view = self._view(client, [first, self._cascade] if self._cascade else [first])
        return Triage(self._policy, self._threshold, view, cascade=self._cascade)

    def _view(self, client: Client, names: Iterable[str]) -> Evaluator:
        """Return the client's own evaluator. A metric with no model to share needs no queue."""
        scorers = {scorer.metric.name: scorer for scorer in self._all.scorers}
        return self._all.with_scorers(
            Batched(self._batchers[name], client.check) if name in self._batchers else scorers[name]
            for name in names
        )

    def _batcher(self, scorer: Scorer, lanes: int) -> Batcher:
        return Batcher(scorer, lanes, self._monitor.batches.labels(scorer.metric.name).observe)

    def _warm_up(self) -> dict[str, str]:
        """Load every model, with a segment that no cache holds."""
        gate = secrets.randbelow(10**9)
        english, german = f"The ferry leaves from gate {gate}.", f"Die Fähre legt an Tor {gate} ab."
        segments = as_input([english], [german], [german], "en-de", ["ferry"])
        view = self._view(Client(), [metric.name for metric in self._all.metrics])
        run = view.stream(segments)
        for name, score in next(run).scores.items():
            if score.failed:
                raise ModelError(f"{name} failed on a trial segment: {score.reason}")
        return run.signatures
