"""chrF and chrF++ (Popović, 2015 and 2017)."""

import numpy as np
from sacrebleu.metrics.chrf import CHRF

from mtgauge.scoring.lexical import counting
from mtgauge.scoring.lexical.counting import Columns, Counter, Present
from mtgauge.scoring.options import LexicalOptions
from mtgauge.scoring.protocol import Floats


class Chrf(Counter):
    part_size = 100_000

    def __init__(self, options: LexicalOptions, word_order: int) -> None:
        self.peer = CHRF(
            char_order=options.chrf_char_order,
            word_order=word_order,
            beta=options.chrf_beta,
            lowercase=options.chrf_lowercase,
            whitespace=options.chrf_whitespace,
            eps_smoothing=options.chrf_eps_smoothing,
        )

    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        peer, sides = self.peer, [*references, *systems]
        if peer.lowercase:
            sides = [[line.lower() for line in side] for side in sides]
        letters = sides if peer.whitespace else [["".join(t.split()) for t in s] for s in sides]
        found = _statistics(letters, len(references), peer.char_order)
        if peer.word_order:
            codes = counting.WordCodes(peer._remove_punctuation)
            words = [list(map(codes.of_words, side)) for side in sides]
            found = np.concatenate([found, _statistics(words, len(references), peer.word_order)], 3)
        if len(references) == 1:
            return np.asarray(found[0])
        best = np.where(present[:, None], self.scores(found), -1).argmax(axis=0)
        return np.asarray(np.take_along_axis(found, best[None, :, :, None], axis=0)[0])

    def _formula(self, sums: Floats) -> Floats:
        own, theirs, matches = (sums[..., start::3] for start in range(3))
        precision, recall = (np.where(n > 0, matches / n, 0) for n in (own, theirs))
        if not self.peer.eps_smoothing:  # The orders that both sides have are averaged first.
            orders = ((own > 0) & (theirs > 0)).sum(axis=-1, keepdims=True).clip(1)
            precision, recall = (
                r.sum(axis=-1, keepdims=True) / orders for r in (precision, recall)
            )
        weight = self.peer.beta**2
        harmonic = (1 + weight) * precision * recall / (weight * precision + recall)
        return np.asarray(100 * np.where(recall > 0, harmonic, 0).mean(axis=-1))

    def _score(self, statistics: list[float]) -> float:
        return float(self.peer._compute_f_score(statistics))

    def signature(self, references: set[int]) -> str:
        """sacreBLEU gives beta in the metric's name, which ours leaves out."""
        beta = f"|beta:{self.peer.beta}" if self.peer.beta != CHRF.BETA else ""
        return super().signature(references) + beta


def _statistics(sides: Columns, references: int, order: int) -> Floats:
    """For each order the translation's n-grams, the reference's and the matches, in one row:
    [references, systems, segments, 3 * order]."""
    matches = counting.matches(sides[references:], sides[:references], order, pooled=False)
    totals = counting.totals(sides, order)
    theirs = totals[:references, None]
    own = totals[references:] * (theirs > 0)
    found = np.stack(np.broadcast_arrays(own, theirs, matches), axis=-1)
    return found.reshape(*matches.shape[:3], -1).astype(float)
