"""Labelled segments as the judge's own questions, each with the number to answer."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mtgauge.scoring.judge.examples import is_on_scale
from mtgauge.scoring.judge.prompts import Prompts, Question
from mtgauge.training.examples import ranks
from mtgauge.training.run import Labelled

log = logging.getLogger(__name__)


class Lesson(NamedTuple):
    question: Question
    score: float


def lessons(parts: Sequence[Sequence[Labelled]], prompts: Prompts) -> list[list[Lesson]]:
    """Scores that are not from 0 to 100 become percentiles within their group, over all parts."""
    rows = [row for part in parts for row in part]
    scores = [row.human for row in rows]
    if not is_on_scale(scores):
        log.info("The human scores are not from 0 to 100, so the judge learns their percentiles.")
        groups = defaultdict(list)
        for index, row in enumerate(rows):
            groups[row.group].append(index)
        for members in groups.values():
            for index, place in zip(members, ranks([scores[i] for i in members]), strict=True):
                scores[index] = 100 * float(place)
    answers = iter(scores)
    return [[Lesson(prompts.ask(row.segment), next(answers)) for row in part] for part in parts]
