"""Notices lines that have the right numbers but the wrong text."""

from collections.abc import Sequence

import numpy as np

from mtgauge.retrieval.terms import terms

SWAP_GAIN = 3.0
"""How much better two lines must fit the other way round. A false alarm costs only requests."""
SHARED_TERM = 2.0
FEWEST_REPEATED = 5


def out_of_place(sources: Sequence[str], translations: Sequence[str]) -> bool:
    """Whether one translation stands for two different texts, or two fit better when swapped.

    Fit is that of lengths, as in Gale and Church (1993), and of the names and numbers that only
    one of the sources has. Lines alike in both cannot be told apart.
    """
    words, answers = ([set(terms(text)) for text in side] for side in (sources, translations))
    first: dict[str, set[str]] = {}
    for own, answer, text in zip(words, answers, translations, strict=True):
        other = first.setdefault(text, own)
        if len(answer) >= FEWEST_REPEATED and 2 * len(own & other) < len(own | other):
            return True

    lengths, written = (np.array([len(t) for t in side], float) for side in (sources, translations))
    written *= lengths.sum() / written.sum()
    # misfit[i, j]: of source i with translation j.
    misfit = (lengths[:, None] - written) ** 2 / (6.8 * (lengths[:, None] + written))
    owners: dict[str, int | None] = {}
    for row, own in enumerate(words):
        for word in own:
            if len(word) > 3 or word.isdigit():
                owners[word] = None if word in owners else row
    for column, answer in enumerate(answers):
        for word in answer:
            if (owner := owners.get(word)) is not None:
                misfit[owner, column] -= SHARED_TERM
    kept = misfit.diagonal()
    return bool((kept[:, None] + kept - misfit - misfit.T).max() > SWAP_GAIN)
