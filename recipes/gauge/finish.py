"""The last step: settings that need no training, chosen on dev."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mtgauge.models.gauge.estimate import Estimate, estimate
from mtgauge.models.gauge.model import Model
from mtgauge.models.gauge.runtime import Int8Runtime
from mtgauge.stats.agreement import pair_accuracy
from recipes import campaigns
from recipes.campaigns import ESA, as_grid, is_held_out, sample, span_f1, standardise
from recipes.datasets import Rated
from recipes.gauge.comparisons import LONGEST

# Those of LaBSE's model card.
LANGUAGES = """
af am ar as az be bg bn bo bs ca ceb co cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha haw
he hi hmn hr ht hu hy id ig is it ja jv ka kk km kn ko ku ky la lb lo lt lv mg mi mk ml mn mr ms mt
my nb ne nl nn no ny or pa pl pt ro ru rw si sk sl sm sn so sq sr st su sv sw ta te tg th tk tl tr
tt ug uk ur uz vi wo xh yi yo zh zu
""".split()  # noqa: SIM905
WHOLE_TOKENS = (256, 128)
STRICTNESS = (0.0, 0.25, 0.5, 1.0, 2.0)
TIE = 0.005
THRESHOLDS = (0.1, 0.125, 0.15, 0.175, 0.2, 0.25, 0.3, 0.35, 0.4)


def paragraphs(data: Path) -> list[list[Rated]]:
    """WMT23's dev documents of en-de, then WMT24's paragraphs that were too long to train on."""
    sets = [sample(campaigns.wmt23_mqm(data, "en-de", "dev"), 70, 6)]
    for row in sets[0]:
        row.z = row.mean
    for pair in ESA:
        rows = campaigns.wmt24(data, pair)
        for row, z in zip(rows, standardise(rows, (row.mean for row in rows)), strict=True):
            row.z = z
        rows = [r for r in rows if len(r.source.encode()) > LONGEST and not is_held_out(r.document)]
        sets.append(sample(rows, 18, 6))
    return sets


def finished(model: Model, data: Path) -> Model:
    """The model with the windows that rank paragraphs best, and the spans with the best F1."""
    sets, runtime = paragraphs(data), Int8Runtime(model)
    estimates, accuracies = {}, {}
    for whole in WHOLE_TOKENS:
        shape = replace(model.shape, whole_tokens=whole)
        estimates[whole] = [
            estimate(runtime, shape, [r.source for r in rows], [r.translation for r in rows])
            for rows in sets
        ]
        for strictness in STRICTNESS:
            each = [_accuracy(*one, strictness) for one in zip(sets, estimates[whole], strict=True)]
            accuracies[whole, strictness] = (each[0] + np.mean(each[1:])) / 2
            print(f"Whole to {whole} tokens, strictness {strictness}: {np.round(each, 3)}")
    # Where ratings cannot tell settings apart, short strict windows hide a bad sentence the least.
    tied = [key for key, found in accuracies.items() if found > max(accuracies.values()) - TIE]
    whole, strictness = min(tied, key=lambda key: (key[0], -key[1]))
    f1 = {t: span_f1(sets[0], [e.spans(t) for e in estimates[whole][0]])[0] for t in THRESHOLDS}
    print("Span F1 by threshold:", {threshold: round(value, 3) for threshold, value in f1.items()})
    chosen = {
        "whole_tokens": whole,
        "strictness": strictness,
        "span_threshold": max(f1, key=f1.get),
    }
    return replace(model, shape=replace(model.shape, languages=tuple(LANGUAGES), **chosen))


def _accuracy(rows: list[Rated], estimates: list[Estimate], strictness: float) -> float:
    logits = [found.logit(strictness) for found in estimates]
    return pair_accuracy(as_grid(rows, [row.z for row in rows]), as_grid(rows, logits))
