"""A user's rated segments, and what the estimator and the judge each learn from them."""

import logging
import math
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.ratings import Numbers, numbers
from mtgauge.formats.verdicts import is_verdicts, names_column, read_verdicts, without_tags
from mtgauge.models.gauge.rendering import renderings
from mtgauge.scoring.judge.examples import is_on_scale
from mtgauge.scoring.judge.prompts import Prompts, Question
from mtgauge.scoring.protocol import Scorer
from mtgauge.stats.correlation import KINDS, correlations
from mtgauge.training.damage import Good, Text, generate
from mtgauge.training.examples import Example, ranks

DAMAGED_SHARE = 0.15
"""Damaged examples for each rated one, so that the model goes on noticing gross errors."""

log = logging.getLogger(__name__)


class RatedSegment(NamedTuple):
    """A segment with its human score, of which higher is better."""

    segment: Segment
    human: float
    group: str
    """The language pair, or else the file. Scores are comparable only within one group."""


class JudgeExample(NamedTuple):
    """The judge's own question about a segment, and the score that it should answer."""

    question: Question
    score: float


def rated_segments(
    inputs: Sequence[Input], human: Numbers | None, lower_is_better: bool
) -> list[RatedSegment]:
    """Return the segments of the inputs that have a human score."""
    if any(not one.roles >= {"source", "translation"} for one in inputs):
        raise InputError("Training needs a source and a translation for each segment.")
    return [
        RatedSegment(segment, value, str(segment.pair or one.name))
        for one in inputs
        for segment, value in _rated(one, human, lower_is_better)
        if not math.isnan(value) and not segment.skipped
    ]


def _rated(
    segments: Input, human: Numbers | None, lower_is_better: bool
) -> Iterator[tuple[Segment, float]]:
    """Verdicts give 1 for good and 0 for bad. A bad segment's edit is one more that is good."""
    if not (is_verdicts(segments) and (human is None or names_column(human, "verdict"))):
        if human is None:
            raise InputError(
                f"{segments.name} is not a table of verdicts, so name its scores with "
                f"{option('human')}."
            )
        values = numbers(segments, human)
        yield from zip(segments, (-values if lower_is_better else values).tolist(), strict=True)
        return
    for segment, row in zip(segments, read_verdicts(segments), strict=True):
        if row.verdict:
            yield segment, float(row.verdict == "good")
        if row.verdict == "bad" and row.edit:
            edit = without_tags(row.edit, row, segment)
            yield Segment(segment.source, edit, pair=segment.pair, place=segment.place), 1.0


def split(
    rows: Sequence[RatedSegment], share: float, seed: int
) -> tuple[list[RatedSegment], list[RatedSegment]]:
    """Return the rows to train on and the rows to hold out. No source is in both."""
    sources = sorted({row.segment.source.strip() for row in rows})
    held_out = set(random.Random(seed).sample(sources, round(len(sources) * share)))
    return (
        [row for row in rows if row.segment.source.strip() not in held_out],
        [row for row in rows if row.segment.source.strip() in held_out],
    )


def estimator_epochs(
    rows: Sequence[RatedSegment], epochs: int, keep_scale: bool, seed: int
) -> list[list[Example]]:
    """Return each epoch's examples: all the rows, and newly damaged copies of the best ones.

    Scores from 0 to 100 teach both order and scale. Any others teach only the order. The scale
    then stays the starting model's with `keep_scale`, and is otherwise that of percentiles.
    """
    on_scale = is_on_scale([row.human for row in rows])
    if not on_scale:
        log.info("The human scores are not from 0 to 100, so only their order is learned.")
    examples, goods = [], []
    for index, rank in _ranks_in_group(rows).items():
        segment, human, group = rows[index]
        low = high = human if on_scale else 100 * rank
        if keep_scale and not on_scale:
            low, high = 0, 100
        # The model learns from the text as it will score it. An ICU message's last branch stands
        # for them all.
        texts = [side.text for side in renderings(segment.source, segment.translation)[-1]]
        examples.append(Example(texts[0], texts[1], low, high, group, rank))
        if rank > 0.6 and (human >= 70 or not on_scale):
            languages = map(language_of, segment.pair or (f"{group} source", group))
            goods.append(Good(*map(Text, texts, languages)))
    damaged = generate(goods, seed) if len(goods) >= 10 else iter(())
    count = int(len(examples) * DAMAGED_SHARE)
    return [[*examples, *islice(damaged, count)] for _ in range(epochs)]


def judge_examples(rows: Sequence[RatedSegment], prompts: Prompts) -> list[JudgeExample]:
    """Return one example a row. Scores that are not from 0 to 100 become percentiles."""
    scores = [row.human for row in rows]
    if not is_on_scale(scores):
        log.info("The human scores are not from 0 to 100, so the judge learns their percentiles.")
        scores = [100 * rank for _, rank in sorted(_ranks_in_group(rows).items())]
    return list(map(JudgeExample, (prompts.ask(row.segment) for row in rows), scores))


def agreement(scorer: Scorer, rows: Sequence[RatedSegment]) -> dict[str, float] | None:
    """Return the scorer's correlations with the human scores, averaged over the groups.

    The result is None where no group has three scored rows whose scores vary.
    """
    scores = scorer.score([row.segment for row in rows]) if rows else []
    groups = defaultdict(list)
    for row, score in zip(rows, scores, strict=True):
        if score.value is not None:
            groups[row.group].append((row.human, score.value))
    tables = (np.array(group).T for group in groups.values() if len(group) >= 3)
    by_group = (correlations(table[0], table[1:])[0] for table in tables)
    defined = [values for values in by_group if not np.isnan(values).any()]
    return dict(zip(KINDS, np.mean(defined, axis=0).tolist(), strict=True)) if defined else None


def _ranks_in_group(rows: Sequence[RatedSegment]) -> dict[int, float]:
    """Map each row's index to its rank from 0 to 1 within its group, one group after another."""
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        groups[row.group].append(index)
    return {
        index: rank
        for members in groups.values()
        for index, rank in zip(
            members, ranks([rows[i].human for i in members]).tolist(), strict=True
        )
    }
