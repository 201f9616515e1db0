"""`mtgauge.triage`: accept the safe segments, and mark the rest for review."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mtgauge.api import Results
from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair
from mtgauge.core.options import check_keywords
from mtgauge.core.segments import Progress, Result, Score, chunked
from mtgauge.core.text import word_count
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import References, Texts
from mtgauge.formats.ratings import Numbers
from mtgauge.scoring.custom import PREFIX, MetricLike
from mtgauge.scoring.evaluator import Evaluator, explaining
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import assuming, covering, pair_for_text, pair_of_text, unnamed
from mtgauge.scoring.protocol import Scorer
from mtgauge.triaging.policy import Band, Policy, Rule, Scale
from mtgauge.triaging.renewal import misfit, renewal
from mtgauge.triaging.stages import Stages, scored_input

# Applies rules to scored segments, and asks the second metric about the doubtful ones.


CHUNK = 512
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cascade:
    scorer: Scorer
    scale: Scale
    budget: int | None
    """The most segments that it may be asked about."""


def open_score(result: Result) -> float | None:
    """The score of a segment that a threshold may accept: one with no flag, read whole."""
    return None if result.flags else whole_value(next(iter(result.scores.values())))


def whole_value(score: Score) -> float | None:
    """Return the value, unless the model cut the segment and so vouches only for its start."""
    return None if score.details.get("truncated") else score.value


def decide(
    results: Iterable[Result],
    rules: Mapping[Pair | None, Rule],
    scale: Scale,
    cascade: Cascade | None = None,
) -> Iterator[Result]:
    """Each result with its decision and the reason, in order."""
    left = cascade.budget if cascade else None
    unasked = 0
    for chunk in chunked(results, CHUNK if cascade else 1):
        own = [rules.get(result.segment.pair, Rule(None)) for result in chunk]
        decided = [_first(result, rule, scale) for result, rule in zip(chunk, own, strict=True)]
        bands = {
            index: band
            for index, rule in enumerate(own)
            if (band := rule.band) and _doubtful(decided[index], band, scale)
        }
        if cascade and bands:
            asked = list(bands)[:left]
            left = None if left is None else left - len(asked)
            unasked += len(bands) - len(asked)
            scores = cascade.scorer.score([chunk[i].segment for i in asked]) if asked else []
            answers = dict(zip(asked, scores, strict=True))
            for index, band in bands.items():
                decided[index] = _second(decided[index], answers.get(index), band, cascade)
        yield from decided
    if unasked:
        log.warning(
            "The cascade's budget ran out, so %s doubtful segments go to review unasked. "
            "The bound was proved for a run that asks about them all.",
            f"{unasked:,}",
        )


def _first(result: Result, rule: Rule, scale: Scale) -> Result:
    name = next(iter(result.scores))
    if (value := open_score(result)) is None:
        flags = ", ".join(dict.fromkeys(flag.name for flag in result.flags))
        reason = "It has no score." if result.score is None else f"{name} read only its start."
        reason = f"Failed checks: {flags}." if flags else reason
        return replace(result, decision="review", reason=reason)
    if rule.threshold is None:
        return replace(result, decision="review", reason="The policy accepts nothing.")
    return _compared(result, name, value, rule.threshold, scale)


def _doubtful(result: Result, band: Band, scale: Scale) -> bool:
    value = open_score(result)
    return result.decision == "review" and value is not None and scale.reaches(value, band.edge)


def _second(result: Result, score: Score | None, band: Band, cascade: Cascade) -> Result:
    name = cascade.scorer.metric.name
    if score is None:
        return replace(result, reason=f"It is doubtful, and the budget for {name} is spent.")
    result = replace(result, scores={**result.scores, name: score})
    if score.value is None:
        return replace(result, reason=f"It is doubtful, and there is no {name} score.")
    if whole_value(score) is None:
        return replace(result, reason=f"It is doubtful, and {name} read only its start.")
    return _compared(result, name, score.value, band.threshold, cascade.scale)


def _compared(result: Result, name: str, value: float, threshold: float, scale: Scale) -> Result:
    accepted = scale.reaches(value, threshold)
    better, worse = ("at least", "below") if scale.higher_is_better else ("at most", "above")
    # As few digits as tell the two apart.
    digits = next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{threshold:.{n}g}"), 3)
    reason = f"{name} {value:.{digits}g} is {better if accepted else worse} {threshold:.{digits}g}."
    return replace(result, decision="accept" if accepted else "review", reason=reason)


# How much of the work triage has saved, counted as the results pass.


class Tally:
    """Segments and words by decision. Locked and blank segments are nobody's work: `left_alone`."""

    def __init__(self) -> None:
        self.segments: Counter[str | None] = Counter()
        self.words: Counter[str | None] = Counter()
        self.causes: Counter[str] = Counter()
        """Why segments go to review: a check's name, `no score` or `threshold`."""
        self.failures: Counter[str] = Counter()
        """The segments with a score that failed, by its reason."""
        self.left_alone = self.asked = 0

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self._add(result)
            yield result

    def _add(self, result: Result) -> None:
        if result.left_alone:
            self.left_alone += 1
            return
        self.segments[result.decision] += 1
        self.words[result.decision] += word_count(result.segment)
        self.asked += len(result.scores) > 1
        self.failures.update(
            f"no {n} score: {s.reason}" for n, s in result.scores.items() if s.failed
        )
        if result.decision == "review":
            missing = any(whole_value(score) is None for score in result.scores.values())
            flags = {flag.name for flag in result.flags}
            self.causes.update(flags or ["no score" if missing else "threshold"])

    @property
    def for_review(self) -> float:
        """The share of segments."""
        return self.segments["review"] / max(1, self.segments.total())

    @property
    def words_saved(self) -> float:
        return self.words["accept"] / max(1, self.words.total())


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
