"""The operator's metrics and policy, loaded once, and each request's view of them."""

import secrets
from collections.abc import Iterable, Sequence

from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.segments import Metric
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import as_input, as_names
from mtgauge.scoring.custom import PREFIX
from mtgauge.scoring.evaluator import Evaluator
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.results import Stream
from mtgauge.server.batching import Batched, Batcher
from mtgauge.server.clients import Client
from mtgauge.server.monitor import Monitor
from mtgauge.server.options import Offer
from mtgauge.triaging.policy import Policy
from mtgauge.triaging.run import Triage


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
        """A request's own `threshold` stands in for the operator's policy."""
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
