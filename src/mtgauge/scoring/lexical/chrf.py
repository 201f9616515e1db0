"""chrF and chrF++ (Popović, 2015 and 2017)."""

from collections.abc import Sequence
from string import punctuation

import numpy as np
from sacrebleu.metrics.chrf import CHRF

from mtgauge.scoring.lexical import ngrams
from mtgauge.scoring.lexical.counting import Columns, LexicalMetric, Present, row_blocks
from mtgauge.scoring.options import LexicalOptions
from mtgauge.scoring.protocol import Floats

EPSILON = 1e-16
"""With smoothing, it stands for a precision or a recall that is undefined."""


class Chrf(LexicalMetric):
    """Its statistics are, for each order, the n-grams of each side and their matches."""

    sacrebleu: CHRF
    part_size = 100_000

    def __init__(self, options: LexicalOptions, word_order: int) -> None:
        self.sacrebleu = CHRF(
            char_order=options.chrf_char_order,
            word_order=word_order,
            beta=options.chrf_beta,
            lowercase=options.chrf_lowercase,
            whitespace=options.chrf_whitespace,
            eps_smoothing=options.chrf_eps_smoothing,
        )

    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        units = self._units([*references, *systems])
        parts = [_statistics(sides, len(references), order) for sides, order in units]
        statistics = np.concatenate(parts, axis=3) if len(parts) > 1 else parts[0]
        if len(references) == 1:
            return np.asarray(statistics[0])
        # Each translation is held against the reference that gives it the best score.
        best = np.where(present[:, None], self.scores(statistics), -1).argmax(axis=0)
        return np.asarray(np.take_along_axis(statistics, best[None, :, :, None], axis=0)[0])

    def pairwise(self, texts: Sequence[str]) -> Floats:
        """Score each text with each as its reference: [as translation, as reference]."""
        units = self._units([texts])
        matches = np.concatenate([ngrams.pairwise_matches(side, n) for (side,), n in units])
        totals = np.concatenate([ngrams.totals(sides, n)[0].T for sides, n in units]).astype(float)
        blocks = (
            self._scores(totals[:, rows, None], totals[:, None], matches[:, rows].astype(float))
            for rows in row_blocks(len(texts))
        )
        return np.concatenate(list(blocks))

    def _units(self, sides: Columns) -> list[tuple[Columns, int]]:
        """Return the texts as characters, and for chrF++ as words too, each with its order."""
        settings = self.sacrebleu
        if settings.lowercase:
            sides = [[line.lower() for line in side] for side in sides]
        characters = sides
        if not settings.whitespace:
            characters = [list(map(_without_spaces, side)) for side in sides]
        units = [(characters, settings.char_order)]
        if settings.word_order:
            codes = ngrams.WordCodes(_split_punctuation)
            units.append(([list(map(codes.of_words, side)) for side in sides], settings.word_order))
        return units

    def scores(self, statistics: Floats) -> Floats:
        return self._scores(*(np.moveaxis(statistics[..., start::3], -1, 0) for start in range(3)))

    @np.errstate(all="ignore")
    def _scores(self, totals: Floats, reference_totals: Floats, matches: Floats) -> Floats:
        # The orders come first, and Python's `sum` adds them in turn as sacreBLEU does, so that
        # the scores agree with its own to the last digit.
        weight = self.sacrebleu.beta**2

        def f_score(precision: Floats, recall: Floats, undefined: float) -> Floats:
            divisor = weight * precision + recall
            return np.where(divisor > 0, (1 + weight) * precision * recall / divisor, undefined)

        if self.sacrebleu.eps_smoothing:
            precision = np.where(totals > 0, matches / totals, EPSILON)
            recall = np.where(reference_totals > 0, matches / reference_totals, EPSILON)
            return np.asarray(100 * sum(f_score(precision, recall, EPSILON)) / len(matches))
        # Precision and recall are averaged first, over the orders that both sides have.
        shared = (totals > 0) & (reference_totals > 0)
        orders = np.maximum(shared.sum(axis=0), 1)
        precision = sum(np.where(shared, matches / totals, 0)) / orders
        recall = sum(np.where(shared, matches / reference_totals, 0)) / orders
        return 100 * f_score(precision, recall, 0)

    def signature(self, reference_counts: set[int]) -> str:
        """sacreBLEU gives beta in the metric's name, which ours leaves out."""
        beta = f"|beta:{self.sacrebleu.beta}" if self.sacrebleu.beta != CHRF.BETA else ""
        return super().signature(reference_counts) + beta


def _statistics(sides: Columns, references: int, order: int) -> Floats:
    """Return [references, systems, segments, 3 * order]. The first `references` sides are those."""
    matches = ngrams.matches(sides[references:], sides[:references], order, pooled=False)
    totals = ngrams.totals(sides, order)
    of_references = totals[:references, None]
    of_systems = np.where(of_references > 0, totals[references:], 0)
    statistics = np.stack(np.broadcast_arrays(of_systems, of_references, matches), axis=-1)
    return statistics.reshape(*matches.shape[:3], -1).astype(float)


def _without_spaces(line: str) -> str:
    # The plain space is the only white space that counts as printable.
    return line.replace(" ", "") if line.isprintable() else "".join(line.split())


def _split_punctuation(word: str) -> list[str]:
    """Split off one mark, as chrF++ does: the word's last character, or else its first."""
    if len(word) > 1 and word[-1] in punctuation:
        return [word[:-1], word[-1]]
    if len(word) > 1 and word[0] in punctuation:
        return [word[0], word[1:]]
    return [word]
