"""`mtgauge.calibrate`: from the user's own judgements to a policy with a stated error rate."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.options import check_keywords, take
from mtgauge.core.segments import Progress, Result, chunked
from mtgauge.core.text import word_count
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import References, Texts
from mtgauge.formats.ratings import Numbers
from mtgauge.scoring.custom import MetricLike
from mtgauge.scoring.evaluator import Evaluator
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.pairs import assuming, pair_of_text, unnamed
from mtgauge.scoring.protocol import Scorer
from mtgauge.stats.risk import Floats
from mtgauge.triaging.fit import Sample, fit
from mtgauge.triaging.labels import Cells, judgements
from mtgauge.triaging.options import PromiseOptions
from mtgauge.triaging.policy import Policy, Terms
from mtgauge.triaging.renewal import SAMPLE, as_arguments, judgement_arguments
from mtgauge.triaging.run import open_score, whole_value
from mtgauge.triaging.stages import Stages, scored_input

log = logging.getLogger(__name__)


class _Row(NamedTuple):
    result: Result
    bad: bool
    repeats: int = 1


def calibrate(
    sources: Texts | Input | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    human: Cells | None = None,
    post_edits: Cells | None = None,
    metric: MetricLike | Evaluator | None = None,
    scores: Numbers | None = None,
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Policy:
    """Find, for each language pair, the threshold that keeps the bad share within `risk`.

    `human` holds scores or labels, and `post_edits` corrected translations: a list, a column's
    name or a file. `metric` is gauge unless given; `scores` are ready-made ones in its place.
    `options` are those of `PromiseOptions`, such as `bad_below=70, risk=0.05`, and of `Evaluator`.
    """
    check_keywords(calibrate, options, PromiseOptions, MetricOptions, CheckOptions)
    how = take(PromiseOptions, options)
    segments, column = scored_input(scores, sources, translations, references, pair, documents)
    stages = Stages(metric, column, how.cascade, **options)
    segments = stages.both.with_files(segments, human, post_edits)
    return calibrated(segments, stages, how, human, post_edits, progress)[0]


def calibrated(
    segments: Input,
    stages: Stages,
    how: PromiseOptions,
    human: Cells | None,
    post_edits: Cells | None,
    progress: Progress | None,
    reading: Sequence[str] = (),
) -> tuple[Policy, int]:
    """Return the policy, and the number of segments for which a score failed.

    `reading` holds the arguments of the command line that name the sample and say how to read it.
    """
    stages.check(segments)
    segments = assuming(segments, pair_of_text(unnamed(segments, among=None)))
    verdicts, meaning = judgements(segments, human, post_edits, how)
    judged, verdicts = _judged(segments, verdicts, stages.first)
    results, scorers = stages.start(judged, progress)
    metric, *others = stages.scales(scorers)
    rows = _once_each(
        [
            _Row(result, bool(verdict))
            for result, verdict in zip(results, verdicts, strict=True)
            if not (np.isnan(verdict) or result.left_alone or result.segment.skipped)
        ]
    )
    if not rows:
        raise InputError(f"No segment of {segments.name} has both a translation and a judgement.")
    if stages.second:
        rows = _asked(rows, scorers[1], progress)
    failures = [s.reason for row in rows for s in row.result.scores.values() if s.failed]
    if failures:
        log.warning(
            "Missing scores count as review: %d, the first with: %s", len(failures), failures[0]
        )

    groups = _by_pair(rows)
    pooled = how.pool and len(groups) > 1
    cascade, checks = next(iter(others), None), stages.both.checks_signature
    arguments = [
        *(reading or [segments.name if Path(segments.name).is_file() else SAMPLE]),
        *judgement_arguments(human, post_edits),
        *as_arguments(replace(how, cascade=None), stages.both.options, stages.both.check_options),
    ]
    terms = Terms(
        how.risk, how.confidence, meaning, pooled, metric, cascade, checks, tuple(arguments)
    )
    if pooled:
        pairs = dict.fromkeys(groups, fit(_sample(rows), terms, how.band))
    else:
        pairs = {pair: fit(_sample(own), terms, how.band) for pair, own in groups.items()}
    return Policy(terms, pairs, segments.files), len(failures)


def _judged(segments: Input, verdicts: Floats, evaluator: Evaluator) -> tuple[Input, Floats]:
    """Only the judged segments are scored, unless the metric reads those around them."""
    if "document" in evaluator.needs:
        return segments, verdicts
    judged = [s for s, verdict in zip(segments, verdicts, strict=True) if not np.isnan(verdict)]
    return replace(segments, count=len(judged), read=judged.__iter__), verdicts[~np.isnan(verdicts)]


def _by_pair(rows: Iterable[_Row]) -> dict[Pair | None, list[_Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.result.segment.pair].append(row)
    return groups


def _once_each(rows: list[_Row]) -> list[_Row]:
    """A segment's rows may be those of its raters, which are not independent draws."""
    same = defaultdict(list)
    for index, row in enumerate(rows):
        segment = row.result.segment
        same[(segment, row.result.score) if segment.translation else index].append(row)
    if len(same) < len(rows):
        log.warning(
            "The %d judgements are of only %d segments. Each counts once, as bad if at least "
            "half of its judgements say so.",
            *(len(rows), len(same)),
        )
    return [
        _Row(repeats[0].result, 2 * sum(row.bad for row in repeats) >= len(repeats), len(repeats))
        for repeats in same.values()
    ]


def _asked(rows: Sequence[_Row], scorer: Scorer, progress: Progress | None) -> list[_Row]:
    """The band is not known yet, so the second metric scores all that a threshold may accept."""
    rows, done = list(rows), 0
    wanted = [index for index, row in enumerate(rows) if open_score(row.result) is not None]
    for chunk in chunked(wanted, scorer.metric.chunk_size):
        answers = scorer.score([rows[index].result.segment for index in chunk])
        for index, score in zip(chunk, answers, strict=True):
            result = rows[index].result
            both = {**result.scores, scorer.metric.name: score}
            rows[index] = rows[index]._replace(result=replace(result, scores=both))
        if progress:
            progress(done := done + len(chunk), len(wanted))
    return rows


def _sample(rows: Sequence[_Row]) -> Sample:
    seconds = ([whole_value(score) for score in row.result.scores.values()][1:] for row in rows)
    return Sample(
        np.array([open_score(row.result) for row in rows], float),
        np.array([row.bad for row in rows]),
        np.array([word_count(row.result.segment) for row in rows], float),
        np.array([values[0] if values else None for values in seconds], float),
        np.array([row.repeats for row in rows]),
    )
