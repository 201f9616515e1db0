"""The run of `calibrate`: from the user's own judgements to a policy with a stated error rate."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair
from mtgauge.core.options import named_files
from mtgauge.core.segments import Metric, Progress, Result, chunked
from mtgauge.core.text import word_count
from mtgauge.formats.inputs import Input
from mtgauge.scoring.pairs import pair_of_text
from mtgauge.scoring.protocol import Scorer
from mtgauge.stats.risk import Floats
from mtgauge.triaging.fit import Sample, fit
from mtgauge.triaging.labels import Cells, judgements
from mtgauge.triaging.options import MOST_DRAWN, BoundOptions
from mtgauge.triaging.policy import Policy, Terms
from mtgauge.triaging.renewal import SAMPLE, as_arguments, judgement_arguments
from mtgauge.triaging.stages import Stages, acceptable_score

log = logging.getLogger(__name__)


class _Row(NamedTuple):
    result: Result
    bad: bool
    repeats: int = 1


@dataclass(frozen=True)
class Calibrator:
    """A sample with its judgements: `human` scores or labels, or else `post_edits`."""

    segments: Input
    stages: Stages
    bound: BoundOptions
    human: Cells | None
    post_edits: Cells | None
    reading: Sequence[str] = ()
    """The command line's arguments that name the sample and say how to read it."""

    @property
    def inputs(self) -> list[PathLike]:
        """All the files that the run reads."""
        evaluator = self.stages.evaluator
        labels = (c for c in (self.human, self.post_edits) if isinstance(c, str | os.PathLike))
        named = named_files(evaluator.options, evaluator.check_options)
        return list(self.segments.with_files(*labels, *named).files)

    def run(self, progress: Progress | None = None) -> Policy:
        segments, evaluator, bound = self.segments, self.stages.evaluator, self.bound
        if len(segments) <= MOST_DRAWN:  # A longer one has few judgements, and stays on disk.
            segments = segments.in_memory()
        self.stages.check(segments)
        segments = segments.assuming(pair_of_text(segments.sample))
        verdicts, meaning = judgements(segments, self.human, self.post_edits, bound)
        judged, verdicts = _judged(segments, verdicts, evaluator.metrics[0])
        judged, scorers = evaluator.prepare(judged, None)
        results = evaluator.results(judged, scorers[:1], None, progress)
        metric, *cascade = self.stages.scales(scorers)
        rows = _once_each(
            [
                _Row(result, bool(verdict))
                for result, verdict in zip(results, verdicts, strict=True)
                if not (np.isnan(verdict) or result.left_alone or result.segment.skipped)
            ]
        )
        if not rows:
            raise InputError(
                f"No segment of {segments.name} has both a translation and a judgement."
            )
        if cascade:
            rows = _with_second_scores(rows, scorers[1], progress)
        failures = [s.reason for row in rows for s in row.result.scores.values() if s.failed]
        if failures:
            log.warning(
                "Missing scores count as review: %d, the first with: %s", len(failures), failures[0]
            )

        groups = _by_pair(rows)
        terms = Terms(
            risk=bound.risk,
            confidence=bound.confidence,
            bad=meaning,
            pooled=bound.pool and len(groups) > 1,
            metric=metric,
            cascade=cascade[0] if cascade else None,
            checks=evaluator.checks_signature,
            arguments=self._arguments(),
        )
        if terms.pooled:
            pairs = dict.fromkeys(groups, fit(_sample(rows), terms, bound.band))
        else:
            pairs = {pair: fit(_sample(part), terms, bound.band) for pair, part in groups.items()}
        return Policy(terms, pairs, self.inputs, len(failures))

    def _arguments(self) -> tuple[str, ...]:
        """Return the arguments that would calibrate the policy again, but for its metrics."""
        name, evaluator = self.segments.name, self.stages.evaluator
        options = replace(self.bound, cascade=None), evaluator.options, evaluator.check_options
        return (
            *(self.reading or [name if Path(name).is_file() else SAMPLE]),
            *judgement_arguments(self.human, self.post_edits),
            *as_arguments(*options),
        )


def _judged(segments: Input, verdicts: Floats, metric: Metric) -> tuple[Input, Floats]:
    """Keep only the judged segments, unless the metric reads those around them."""
    if "document" in metric.needs:
        return segments, verdicts
    judged = [s for s, verdict in zip(segments, verdicts, strict=True) if not np.isnan(verdict)]
    return replace(segments, count=len(judged), read=judged.__iter__), verdicts[~np.isnan(verdicts)]


def _by_pair(rows: Iterable[_Row]) -> dict[Pair | None, list[_Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.result.segment.pair].append(row)
    return groups


def _once_each(rows: list[_Row]) -> list[_Row]:
    """Merge the rows that rate one segment, since several raters are not independent draws."""
    same = defaultdict(list)
    for index, row in enumerate(rows):
        segment = row.result.segment
        same[(segment, row.result.score) if segment.translation else index].append(row)
    if len(same) < len(rows):
        log.warning(
            "The %d judgements are of only %d segments. Each counts once, as bad if at least "
            "half of its judgements say so.",
            len(rows),
            len(same),
        )
    return [
        _Row(repeats[0].result, 2 * sum(row.bad for row in repeats) >= len(repeats), len(repeats))
        for repeats in same.values()
    ]


def _with_second_scores(
    rows: Sequence[_Row], scorer: Scorer, progress: Progress | None
) -> list[_Row]:
    """Add the second metric's score to every row that may be accepted, as no band is known yet."""
    rows, done = list(rows), 0
    acceptable = [
        index for index, row in enumerate(rows) if acceptable_score(row.result) is not None
    ]
    for chunk in chunked(acceptable, scorer.metric.chunk_size):
        answers = scorer.score([rows[index].result.segment for index in chunk])
        for index, score in zip(chunk, answers, strict=True):
            result = rows[index].result
            both = {**result.scores, scorer.metric.name: score}
            rows[index] = rows[index]._replace(result=result.replace(scores=both))
        if progress:
            progress(done := done + len(chunk), len(acceptable))
    return rows


def _sample(rows: Sequence[_Row]) -> Sample:
    seconds = ([score.whole_value for score in row.result.scores.values()][1:] for row in rows)
    return Sample(
        np.array([acceptable_score(row.result) for row in rows], float),
        np.array([row.bad for row in rows]),
        np.array([word_count(row.result.segment) for row in rows], float),
        np.array([values[0] if values else None for values in seconds], float),
        np.array([row.repeats for row in rows]),
    )
