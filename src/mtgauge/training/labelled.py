"""A user's own labelled segments, as a held-out part and passes of examples."""

import logging
import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from mtgauge.encoder.rendering import renderings
from mtgauge.languages import language_of
from mtgauge.scorers.judge.examples import is_on_scale
from mtgauge.segments import Segment
from mtgauge.training.damage import Good, Text, generate
from mtgauge.training.examples import Example, ranks

DAMAGED_SHARE = 0.15
"""Generated examples for each labelled one, so that training does not undo the model's wariness."""

log = logging.getLogger(__name__)


class Labelled(NamedTuple):
    """`group` is the language pair or else the file: scores compare only within one."""

    segment: Segment
    human: float
    group: str


def split(
    rows: Sequence[Labelled], share: float, seed: int
) -> tuple[list[Labelled], list[Labelled]]:
    """Rows to train on and rows held out. No source stands in both."""
    sources = sorted({row.segment.source.strip() for row in rows})
    held = set(random.Random(seed).sample(sources, round(len(sources) * share)))
    kept = [row for row in rows if row.segment.source.strip() not in held]
    return kept, [row for row in rows if row.segment.source.strip() in held]


def passes(
    rows: Sequence[Labelled], epochs: int, has_scale: bool, seed: int
) -> list[list[Example]]:
    """Scores from 0 to 100 teach order and scale. Any others teach only the order, and the scale
    stays the starting model's, or is that of percentiles where there is none (`has_scale`)."""
    values = [row.human for row in rows]
    on_scale = is_on_scale(values)
    if not on_scale:
        log.info("The human scores are not from 0 to 100, so only their order is learned.")
    groups = defaultdict(list)
    for row in rows:
        groups[row.group].append(row)
    examples, goods = [], []
    for name, group in groups.items():
        places = ranks([row.human for row in group]).tolist()
        for (segment, human, _), place in zip(group, places, strict=True):
            low = high = human if on_scale else 100 * place
            if has_scale and not on_scale:
                low, high = 0, 100
            # The model learns from the text as it will score it. An ICU message's last branch
            # stands for them all.
            texts = [side.text for side in renderings(segment.source, segment.translation)[-1]]
            examples.append(Example(texts[0], texts[1], low, high, name, place))
            if place > 0.6 and (human >= 70 or not on_scale):
                languages = map(language_of, segment.pair or (f"{name} source", name))
                goods.append(Good(*map(Text, texts, languages)))
    damaged = generate(goods, seed) if len(goods) >= 10 else iter(())
    count = int(len(examples) * DAMAGED_SHARE)
    return [[*examples, *islice(damaged, count)] for _ in range(epochs)]
