"""The run of `triage`: accept the safe segments, and mark the rest for review."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair, agree, same_language
from mtgauge.core.options import check_keywords, take
from mtgauge.core.segments import Progress, Result, Score, Segment, chunked
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import Job, job_of, joined
from mtgauge.scoring.custom import PREFIX, MetricLike
from mtgauge.scoring.evaluator import Evaluator
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import pair_of_text
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.results import Stream
from mtgauge.triaging import default
from mtgauge.triaging.policy import Band, Policy, Rule, Scale
from mtgauge.triaging.renewal import misfit, options_to_change, renewal
from mtgauge.triaging.stages import Stages, acceptable_score

CHUNK = 512
log = logging.getLogger(__name__)


class Triage:
    """A policy or a plain threshold with its metrics, loaded once and run on any number of inputs.

    With neither, it goes by the default threshold. It takes the options of `mtgauge.triage`.
    Those of the metrics and the checks are given as the two dataclasses, or as their keywords.
    """

    def __init__(
        self,
        policy: Policy | PathLike | None = None,
        threshold: float | None = None,
        metric: MetricLike | Evaluator | None = None,
        column: str | None = None,
        cascade: MetricLike | None = None,
        cascade_budget: int | None = None,
        scoring: MetricOptions | None = None,
        checks: CheckOptions | None = None,
        *,
        lower_is_better: bool = False,
        **options: Any,
    ) -> None:
        check_keywords(Triage, options, MetricOptions, CheckOptions)
        if policy is not None and threshold is not None:
            raise InputError(
                f"Give either {option('policy')}, which calibrate makes, "
                f"or a plain {option('threshold')}."
            )
        if threshold is not None and not math.isfinite(threshold):
            raise InputError(f"{option('threshold')} must be a number, not {threshold}.")
        if cascade_budget is not None and cascade_budget < 0:
            raise InputError(f"{option('cascade_budget')} must be 0 or more, not {cascade_budget}.")
        self.policy, self._threshold, self._budget = Policy.of(policy), threshold, cascade_budget
        self._path = None if policy is self.policy else str(policy)
        terms = self.policy.terms if self.policy else None
        if terms and terms.cascade:
            cascade = cascade or terms.cascade.name
        elif cascade or cascade_budget is not None:
            raise InputError(
                f"A cascade needs a policy that was calibrated with {option('cascade')}."
            )
        if terms and not metric and not column:
            is_column = terms.metric.signature.startswith(PREFIX)
            metric, column = (None, terms.metric.name) if is_column else (terms.metric.name, None)
        if terms and column and terms.metric.signature.startswith(PREFIX):
            lower_is_better = lower_is_better or not terms.metric.higher_is_better
        scoring = scoring or take(MetricOptions, options)
        self.stages = Stages(
            metric, column, cascade, scoring, checks or take(CheckOptions, options), lower_is_better
        )
        self._is_default = policy is None and threshold is None
        if self._is_default:
            name = self.stages.evaluator.metrics[0].name
            if column or name != default.METRIC:
                raise InputError(
                    f"Only {default.METRIC} has a default threshold. For {name}, give either "
                    f"{option('policy')}, which calibrate makes, or a plain {option('threshold')}."
                )
            self._threshold = default.THRESHOLD

    @property
    def statement(self) -> str:
        """What can be said of the accepted segments."""
        if self.policy:
            return self.policy.terms.statement
        if self._is_default:
            return default.statement()
        return f"The threshold {self._threshold:g} is uncalibrated, and gives no bound on errors."

    def stream(self, segments: Input, progress: Progress | None = None) -> Stream:
        """Return the results with their decisions. An input that the policy does not fit fails."""
        self.stages.check(segments)
        assumed = None
        if job := job_of(segments):
            segments, rules = self._job_rules(segments, job)
        else:
            assumed, rules = self._rules(segments)
        evaluator = self.stages.evaluator
        segments, scorers = evaluator.prepare(segments.with_files(self._path), assumed)
        results = evaluator.results(segments, scorers[:1], assumed, progress)
        scales = self.stages.scales(scorers)
        self.check_policy(scales)
        cascade = Cascade(scorers[1], scales[1], self._budget) if scorers[1:] else None
        decided = decide(results, rules, scales[0], cascade)
        return Stream(decided, segments, scorers, statement=self.statement)

    def _job_rules(self, segments: Input, job: Job) -> tuple[Input, dict[Pair | None, Rule]]:
        """Give each file that names no pair that of its own text, and return each pair's rule."""
        parts, rules = [], dict[Pair | None, Rule]()
        for part in job.parts:
            try:
                assumed, part_rules = self._rules(part)
            except InputError as error:
                raise InputError(f"{part.name}: {error}") from error
            parts.append(part.assuming(assumed))
            rules |= part_rules
        return replace(
            joined(segments.name, replace(job, parts=parts)), files=segments.files
        ), rules

    def _rules(self, segments: Input) -> tuple[Pair | None, dict[Pair | None, Rule]]:
        """Return the pair to assume where none is named, and the rule for each pair."""
        pairs, sample = segments.pairs, segments.sample
        known = self.policy.pairs if self.policy else {}
        assumed: Pair | None
        if sample and known and None not in known:
            assumed = pair_for_text(sample, known)
        else:
            assumed = pair_of_text(sample)
        rules = dict.fromkeys((pair or assumed for pair in pairs), Rule(self._threshold))
        for pair in pairs if self.policy else ():
            # Text in unnamed languages has the rule for such text, where the policy has one.
            named = pair or (None if None in known else assumed)
            rules[pair or assumed] = known[covering(named, known) if named else None].chosen.rule
        return assumed, rules

    def check_policy(self, scales: Sequence[Scale] | None = None) -> None:
        """Refuse a policy that was calibrated with other metrics or checks.

        `scales` are those for an input. Without them, what follows the input is not compared.
        """
        if not self.policy:
            return
        evaluator = self.stages.evaluator
        # This comes first, since a skipped check also changes a metric's signature.
        if advice := options_to_change(self.policy.terms, evaluator.checks_signature):
            raise InputError(advice)
        given = scales or self.stages.scales(evaluator.scorers)
        if fault := misfit(self.policy.terms, given, evaluator.checks_signature, bool(scales)):
            command = renewal(self.policy, evaluator.options, evaluator.check_options, self._path)
            raise InputError(f"{fault} {command}")


@dataclass(frozen=True)
class Cascade:
    """The second metric, which decides the doubtful segments."""

    scorer: Scorer
    scale: Scale
    budget: int | None
    """The most segments that it may be asked about."""


def decide(
    results: Iterable[Result],
    rules: Mapping[Pair | None, Rule],
    scale: Scale,
    cascade: Cascade | None = None,
) -> Iterator[Result]:
    """Yield each result with its decision and the reason, in order."""
    left = cascade.budget if cascade else None
    unasked = 0
    for chunk in chunked(results, CHUNK if cascade else 1):
        chunk_rules = [rules.get(result.segment.pair, Rule(None)) for result in chunk]
        decided = [_by_threshold(*both, scale) for both in zip(chunk, chunk_rules, strict=True)]
        bands = {
            index: band
            for index, rule in enumerate(chunk_rules)
            if (band := rule.band) and _doubtful(decided[index], band, scale)
        }
        if cascade and bands:
            asked = list(bands)[:left]
            left = None if left is None else left - len(asked)
            unasked += len(bands) - len(asked)
            scores = cascade.scorer.score([chunk[i].segment for i in asked]) if asked else []
            answers = dict(zip(asked, scores, strict=True))
            for index, band in bands.items():
                decided[index] = _by_cascade(decided[index], answers.get(index), band, cascade)
        yield from decided
    if unasked:
        log.warning(
            "The cascade's budget ran out, so %s doubtful segments go to review unasked. "
            "The bound was proved for a run that asks about them all.",
            f"{unasked:,}",
        )


def _by_threshold(result: Result, rule: Rule, scale: Scale) -> Result:
    name = next(iter(result.scores))
    if (value := acceptable_score(result)) is None:
        flags = ", ".join(dict.fromkeys(flag.name for flag in result.errors))
        reason = "It has no score." if result.score is None else f"{name} read only its start."
        reason = f"Failed checks: {flags}." if flags else reason
        return result.replace(decision="review", reason=reason)
    if rule.threshold is None:
        return result.replace(decision="review", reason="The policy accepts nothing.")
    return _compared(result, name, value, rule.threshold, scale)


def _doubtful(result: Result, band: Band, scale: Scale) -> bool:
    value = acceptable_score(result)
    return result.decision == "review" and value is not None and scale.reaches(value, band.edge)


def _by_cascade(result: Result, score: Score | None, band: Band, cascade: Cascade) -> Result:
    name = cascade.scorer.metric.name
    if score is None:
        return result.replace(reason=f"It is doubtful, and the budget for {name} is spent.")
    result = result.replace(scores={**result.scores, name: score})
    if score.value is None:
        return result.replace(reason=f"It is doubtful, and there is no {name} score.")
    if score.whole_value is None:
        return result.replace(reason=f"It is doubtful, and {name} read only its start.")
    return _compared(result, name, score.value, band.threshold, cascade.scale)


def _compared(result: Result, name: str, value: float, threshold: float, scale: Scale) -> Result:
    accepted = scale.reaches(value, threshold)
    better, worse = ("at least", "below") if scale.higher_is_better else ("at most", "above")
    # As few digits as tell the two apart.
    digits = next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{threshold:.{n}g}"), 3)
    reason = f"{name} {value:.{digits}g} is {better if accepted else worse} {threshold:.{digits}g}."
    return result.replace(decision="accept" if accepted else "review", reason=reason)


def pair_for_text(segments: Sequence[Segment], known: Collection[Pair | None]) -> Pair:
    """Return the one of a policy's pairs that text with no named pair can be in."""
    fitting = [pair for pair in known if pair and not _contradicts(segments, pair)]
    if len(fitting) != 1:
        fault = "could be in more than one" if fitting else "reads as another pair"
        raise InputError(
            f"The policy is for {_listed(known)}, and the text {fault}. "
            f"Name its languages with {option('pair')}."
        )
    log.info("No language pair is named, so the policy's %s is assumed.", fitting[0])
    return fitting[0]


def covering(pair: Pair, known: Collection[Pair | None]) -> Pair:
    """Return the one of a policy's pairs that holds for `pair`: en-de for en-US:de-CH."""
    if pair in known:
        return pair
    fitting = [other for other in known if other and _covers(other, pair)]
    if len(fitting) > 1:
        raise InputError(f"{pair} could be any of the policy's {_listed(fitting)}. Say which.")
    if not fitting:
        raise InputError(
            f"The policy is for {_listed(known)}, not for {pair}. "
            f"Calibrate on a sample of {pair}, and name the pair with {option('pair')}."
        )
    return fitting[0]


def _covers(known: Pair, pair: Pair) -> bool:
    """Say whether a rule for `known` holds for `pair`. The source's region does not matter."""
    same_source = same_language(known.source, pair.source, script=True)
    return same_source and agree(known.target, pair.target)


def _contradicts(segments: Sequence[Segment], pair: Pair) -> bool:
    """Tell whether the text is in another pair. A few odd segments are for the checks to flag."""
    from mtgauge.core.identify import is_language

    sides = [s.source for s in segments], [s.translation for s in segments]
    for texts, tag in zip(sides, pair, strict=True):
        verdicts = Counter(is_language(text, tag) for text in texts)
        if verdicts[False] > max(2, verdicts[True]):
            return True
    return False


def _listed(pairs: Iterable[Pair | None]) -> str:
    return ", ".join(str(pair or "text in unnamed languages") for pair in pairs) or "no pair"
