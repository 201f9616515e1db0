"""The operator's metrics and policy, loaded once, and each request's view of them."""

import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Metric, Result
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import as_input, as_names
from mtgauge.scoring.custom import PREFIX
from mtgauge.scoring.evaluator import Evaluator
from mtgauge.scoring.protocol import Scorer
from mtgauge.server.batching import Batched, Batcher
from mtgauge.server.monitor import Monitor
from mtgauge.server.visit import Visit
from mtgauge.triaging.policy import Policy
from mtgauge.triaging.run import Triage


@dataclass(frozen=True)
class Run:
    """`results` are computed as they are drawn. `statement` is None unless they are decided."""

    results: Iterator[Result]
    evaluator: Evaluator
    statement: str | None = None


class Service:
    """Triage goes by the first metric. `options` are those of `Evaluator`."""

    def __init__(
        self,
        monitor: Monitor,
        metrics: str | Iterable[str],
        policy: Policy | PathLike | None,
        threshold: float | None,
        cascade: str | None,
        **options: Any,
    ) -> None:
        self._monitor, self._threshold = monitor, threshold
        self._policy = (
            policy if policy is None or isinstance(policy, Policy) else Policy.load(policy)
        )
        terms = self._policy.terms if self._policy else None
        if terms and terms.metric.signature.startswith(PREFIX):
            raise InputError(
                "The policy is for another tool's scores, which this server cannot compute. "
                "Calibrate one of mtgauge's metrics."
            )
        names = as_names(metrics) or [terms.metric.name if terms else "gauge"]
        cascade = cascade or (terms.cascade.name if terms and terms.cascade else None)
        loaded = as_names([*names, cascade] if cascade else names)
        self._all = Evaluator(loaded, **options)
        self.metrics: list[Metric] = self._all.metrics[: len(names)]
        self._cascade = self._all.metrics[loaded.index(cascade)].name if cascade else None
        self._batchers = {
            scorer.metric.name: self._batcher(scorer, scorer.concurrency)
            for scorer in self._all.scorers
            if scorer.concurrency
        }
        self.decides = policy is not None or threshold is not None
        self.checks_signature = self._all.checks_signature
        if self.decides or cascade:
            self._triage(Visit(), None).check_policy()
        self.signatures = self._warm_up()

    def score(self, visit: Visit, segments: Input, names: Sequence[str] = ()) -> Run:
        """With no `names`, by every metric that the segments have the sides for."""
        fitting = [metric.name for metric in self.metrics if metric.needs <= segments.roles]
        evaluator = self._view(visit, as_names(names) or fitting or [self.metrics[0].name])
        _check_sides(evaluator.metrics, segments.roles)
        return Run(self._monitor.watch(evaluator.stream(segments)), evaluator)

    def triage(self, visit: Visit, segments: Input, threshold: float | None) -> Run:
        """A request's own `threshold` stands in for the operator's policy."""
        if threshold is None and not self.decides:
            raise InputError("This server has no policy, so the request must give a threshold.")
        run = self._triage(visit, threshold)
        _check_sides(run.stages.both.metrics, segments.roles)
        return Run(self._monitor.watch(run.stream(segments)), run.stages.both, run.statement)

    def _triage(self, visit: Visit, threshold: float | None) -> Triage:
        first = self.metrics[0].name
        if threshold is not None:
            return Triage(None, threshold, self._view(visit, [first]))
        view = self._view(visit, [first, self._cascade] if self._cascade else [first])
        return Triage(self._policy, self._threshold, view, cascade=self._cascade)

    def _view(self, visit: Visit, names: Iterable[str]) -> Evaluator:
        """A metric with no model to share needs no queue."""
        scorers = {scorer.metric.name: scorer for scorer in self._all.scorers}
        return self._all.with_scorers(
            Batched(self._batchers[name], visit.check) if name in self._batchers else scorers[name]
            for name in names
        )

    def _batcher(self, scorer: Scorer, lanes: int) -> Batcher:
        return Batcher(scorer, lanes, self._monitor.batches.labels(scorer.metric.name).observe)

    def _warm_up(self) -> dict[str, str]:
        """Load every model, with a segment that no cache holds."""
        gate = secrets.randbelow(10**9)
        english, german = f"The ferry leaves from gate {gate}.", f"Die Fähre legt an Tor {gate} ab."
        segments = as_input([english], [german], [german], "en-de", ["ferry"])
        view = self._view(Visit(), [metric.name for metric in self._all.metrics])
        for name, score in next(view.stream(segments)).scores.items():
            if score.failed:
                raise ModelError(f"{name} failed on a trial segment: {score.reason}")
        return view.signatures


def _check_sides(metrics: Iterable[Metric], roles: Collection[str]) -> None:
    for metric in metrics:
        for role in sorted(metric.needs.difference(roles)):
            raise InputError(f"{metric.name} needs a {role} for each segment.")
