"""Examples that set several translations of one source side by side, with their merits."""

import random
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np

from mtgauge.training.examples import Example
from recipes import campaigns, datasets
from recipes.campaigns import BIO, CHAT, ESA, INDIC_MT, by_source, is_held_out, standardise
from recipes.datasets import MQM, WMT23_MQM, Rated
from recipes.gauge import consensus
from recipes.gauge.examples import PENALTIES, held_out, key, on_word_edges

TOGETHER = 4
"""The translations in a comparison. Four make six pairs, for the price of two."""
LEAST_SPREAD = 1.2
"""Where the best leads the worst by fewer standard deviations, the order is mostly noise."""
TAUGHT_WEIGHT = 0.6
"""That of a comparison by the teacher in `consensus.py`, where one by people has 1."""
LONGEST = 300
"""The bytes of a source. A longer one costs more, and its score says less about each word."""


@cache
def comparisons(data: Path) -> dict[str, list[Example]]:
    """Each campaign's comparisons, in a seeded random order."""
    rated = {
        "wmt24": [campaigns.wmt24(data, pair) for pair in ESA],
        "chat": [campaigns.chat(data, language) for language in CHAT],
        "bio": [campaigns.bio_mqm(data, pair) for pair in BIO],
        "indic": [campaigns.indic_mt(data, pair) for pair in INDIC_MT],
        "wmt21": [_wmt21(data, pair, domain) for pair in MQM for domain in ("news", "ted")],
    }
    excluded = held_out(data)
    for pair in WMT23_MQM:
        excluded |= set(map(key, datasets.lines(data / campaigns.WMT23 / f"sources/{pair}.txt")))
    for rows in rated["wmt24"] + rated["chat"]:
        excluded |= {key(row.source) for row in rows if is_held_out(row.document)}

    unrated = {
        "wmt24 unrated": [consensus.wmt24_outputs(data, pair) for pair in ESA],
        "chat unrated": [consensus.chat_outputs(data, language) for language in CHAT],
    }
    for rows in unrated["wmt24 unrated"] + unrated["chat unrated"]:
        excluded |= {key(row.source) for row in rows if is_held_out(row.document)}

    generator, found = random.Random(0), defaultdict(list)
    for name, sets in (rated | unrated).items():
        for rows in sets:
            rows = [row for row in rows if key(row.source) not in excluded]
            if name in rated:
                _set_merits(rows)
            else:
                rows = consensus.taught(rows)
            for outputs in by_source(rows):
                if len(outputs[0].source.encode()) <= LONGEST:
                    found[name] += _compared(outputs, generator)
        generator.shuffle(found[name])
    return found


def _wmt21(data: Path, pair: str, domain: str) -> list[Rated]:
    rows = datasets.mqm_spans(data, pair, domain)
    for row in rows:
        row.mean = -_penalty(row)
        row.spans = row.spans if on_word_edges(row) else None
    return rows


def _penalty(row: Rated) -> float:
    return sum(PENALTIES.get(span.severity, 1) for span in row.spans)


def _set_merits(rows: list[Rated]) -> None:
    """Set `z`, and put `mean` on a scale from 0 to 100.

    One rating is noisy. Where the rater both scored and marked errors, both count, and so does how
    good the system is in general.
    """
    is_mqm = max(row.mean for row in rows) <= 0
    # Roots, since the step from no error to one says more than that from five errors to six.
    merits = standardise(rows, (-((100 * (not is_mqm) - row.mean) ** 0.5) for row in rows))
    if not is_mqm and all(row.spans is not None for row in rows):
        merits = 0.7 * merits + 0.4 * standardise(rows, (-(_penalty(row) ** 0.5) for row in rows))
    systems = np.array([row.system for row in rows])
    general = {system: merits[systems == system].mean() for system in set(systems)}
    for row, merit in zip(rows, merits.tolist(), strict=True):
        row.z = merit + 0.5 * float(general[row.system])
        if is_mqm:
            row.mean = 50 + 48 * 0.9**-row.mean


def _compared(outputs: list[Rated], generator: random.Random) -> list[Example]:
    """The best two and the worst two; then the next four, for as long as they still differ."""
    ratings = defaultdict(list)
    for row in generator.sample(outputs, len(outputs)):
        ratings[row.translation].append(row)
    examples, found = sorted(map(_example, ratings.values()), key=lambda e: -e.merit), []
    while len(examples) > 1 and examples[0].merit - examples[-1].merit >= LEAST_SPREAD:
        half = min(TOGETHER, len(examples)) // 2
        first, *rest = examples[:half] + examples[-half:]
        found.append(replace(first, alternatives=tuple(rest)))
        examples = examples[half:-half]
    return found


def _example(ratings: list[Rated]) -> Example:
    """Raters differ too much for their score to be more than a loose bound."""
    first, merit = ratings[0], fmean(row.z for row in ratings)
    if first.mean is None:
        return Example(first.source, first.translation, merit=merit, weight=TAUGHT_WEIGHT)
    score = fmean(row.mean for row in ratings)
    bounds = max(0, score - 22), min(100, score + 20)
    return Example(first.source, first.translation, *bounds, spans=first.spans, merit=merit)
