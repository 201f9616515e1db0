"""Lets one model learn from an ensemble, whose scores are less noisy than any rater's."""

from dataclasses import replace

import numpy as np

from mtgauge.training.examples import Example, ranks


def distilled(examples: list[Example], logits: np.ndarray, share: float) -> list[Example]:
    """The examples with `share` of each score and rank taken from the teachers' mean logit."""
    places = np.zeros(len(examples))
    groups = np.array([example.group for example in examples])
    for group in set(groups):
        places[groups == group] = ranks(logits[groups == group])
    scores = 100 / (1 + np.exp(-logits))

    def mixed(taught: float, human: float) -> float:
        return float(share * taught + (1 - share) * human)

    return [
        replace(e, low=mixed(score, e.low), high=mixed(score, e.high), rank=mixed(place, e.rank))
        for e, score, place in zip(examples, scores, places, strict=True)
    ]
