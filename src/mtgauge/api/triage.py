"""`mtgauge.triage`: accept the safe segments, and mark the rest for review."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mtgauge.api.arguments import References, Texts, check_keywords
from mtgauge.api.evaluator import Evaluator, explaining
from mtgauge.api.human import Numbers
from mtgauge.api.score import Results
from mtgauge.api.stages import Stages, scored_input
from mtgauge.checks.options import CheckOptions
from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.inputs import Input
from mtgauge.policy.decide import Cascade, decide
from mtgauge.policy.file import Policy
from mtgauge.policy.pairs import assuming, covering, pair_for_text, pair_of_text, unnamed
from mtgauge.policy.parts import Rule, Scale
from mtgauge.policy.renewal import misfit, renewal
from mtgauge.policy.tally import Tally
from mtgauge.scorers.column import PREFIX
from mtgauge.scorers.custom import MetricLike
from mtgauge.scorers.options import MetricOptions
from mtgauge.segments import Progress, Result


class Triage:
    """A policy or a plain threshold with its metrics, loaded once. See `triage` for the rest."""

    def __init__(
        self,
        policy: Policy | PathLike | None = None,
        threshold: float | None = None,
        metric: MetricLike | Evaluator | None = None,
        column: str | None = None,
        cascade: MetricLike | None = None,
        cascade_budget: int | None = None,
        **options: Any,
    ) -> None:
        if (policy is None) == (threshold is None):
            raise InputError("Give either --policy, which calibrate makes, or a plain --threshold.")
        if threshold is not None and not math.isfinite(threshold):
            raise InputError(f"--threshold must be a number, not {threshold}.")
        if cascade_budget is not None and cascade_budget < 0:
            raise InputError(f"--cascade-budget must be 0 or more, not {cascade_budget}.")
        self.policy = (
            policy if policy is None or isinstance(policy, Policy) else Policy.load(policy)
        )
        self._threshold, self._budget = threshold, cascade_budget
        self._path = None if policy is None or isinstance(policy, Policy) else str(policy)
        terms = self.policy.terms if self.policy else None
        if terms and terms.cascade:
            cascade = cascade or terms.cascade.name
        elif cascade or cascade_budget is not None:
            raise InputError("A cascade needs a policy that was calibrated with --cascade.")
        if terms and not metric and not column:
            ready = terms.metric.signature.startswith(PREFIX)
            metric, column = (None, terms.metric.name) if ready else (terms.metric.name, None)
        self.stages = Stages(metric, column, cascade, **options)

    @property
    def statement(self) -> str:
        """What can be said of the accepted segments."""
        if self.policy:
            return self.policy.terms.promise
        return f"The threshold {self._threshold:g} is not calibrated, so it promises nothing."

    def stream(self, segments: Input, progress: Progress | None = None) -> Iterator[Result]:
        """One result a segment, in order. An input that the policy does not cover is refused."""
        stages = self.stages
        stages.check(segments)
        pairs = dict.fromkeys(segment.pair for segment in segments if not segment.skipped)
        sample = unnamed(segments, among=None) if None in pairs else []
        known = self.policy.pairs if self.policy else {}
        if sample and known and None not in known:
            assumed = pair_for_text(sample, known)
        else:
            assumed = pair_of_text(sample)
        rules = dict.fromkeys((pair or assumed for pair in pairs), Rule(self._threshold))
        if self.policy:
            # Text in unnamed languages has the rule for such text, where the policy has one.
            for pair in pairs:
                named = pair or (None if None in known else assumed)
                rules[pair or assumed] = known[
                    covering(named, known) if named else None
                ].chosen.rule
        results, scorers = stages.start(assuming(segments, assumed), progress)
        scales = stages.scales(scorers)
        self.check_policy(scales)
        cascade = Cascade(scorers[1], scales[1], self._budget) if stages.second else None
        return decide(explaining(results, assumed), rules, scales[0], cascade)

    def check_policy(self, scales: Sequence[Scale] | None = None) -> None:
        """Refuse a policy that was calibrated with other metrics or checks.

        `scales` are those for an input. Without them, what follows the input is not compared.
        """
        if not self.policy:
            return
        evaluator = self.stages.both
        given = scales or self.stages.scales(evaluator.scorers)
        if fault := misfit(self.policy.terms, given, evaluator.checks_signature, bool(scales)):
            command = renewal(
                self.policy.terms,
                self.policy.pairs,
                evaluator.options,
                evaluator.check_options,
                self._path,
            )
            raise InputError(f"{fault} {command}")


class Decisions(Results):
    """Results that each have a `decision` and its `reason`."""

    def __init__(self, run: Triage, segments: Input, progress: Progress | None) -> None:
        self.statement, self.tally = run.statement, Tally()
        super().__init__(
            self.tally.watch(run.stream(segments, progress)), run.stages.both, segments
        )

    @property
    def decisions(self) -> list[str | None]:
        return [result.decision for result in self]


def triage(
    sources: Texts | Input | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    policy: Policy | PathLike | None = None,
    threshold: float | None = None,
    metric: MetricLike | Evaluator | None = None,
    scores: Numbers | None = None,
    cascade: MetricLike | None = None,
    cascade_budget: int | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Decisions:
    """Decide by a `policy`, or by a plain `threshold`, which promises nothing.

    A failed check or a missing score always means review. `metric` and `cascade` are the policy's
    unless given; `scores` are ready-made ones in place of a metric. `cascade_budget` is the most
    segments that the second metric is asked about. `options` are those of `Evaluator`.
    """
    check_keywords(triage, options, MetricOptions, CheckOptions)
    segments, column = scored_input(scores, sources, translations, references, pair, documents)
    run = Triage(policy, threshold, metric, column, cascade, cascade_budget, **options)
    return Decisions(run, run.stages.both.with_files(segments, policy), progress)
