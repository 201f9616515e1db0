"""The traits by which Hendy et al. (2023) tell an LLM's translations from a neural system's.

Each is a ratio of sums, and so gets its interval and its test as any metric does.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import TYPE_CHECKING, TypeVar

import numpy as np
import regex

from mtgauge.core.cache import Store
from mtgauge.core.segments import Metric, Progress, chunked
from mtgauge.core.text import is_blank
from mtgauge.formats.systems import Corpus
from mtgauge.models.options import ModelOptions
from mtgauge.report.explanation import TRAITS, Unaligned
from mtgauge.scoring.protocol import Floats, Tally, mean_of_sums

if TYPE_CHECKING:
    from mtgauge.models.alignment import Alignment

UNALIGNED_SOURCE, UNALIGNED_TRANSLATION, NON_MONOTONICITY, PUNCTUATION, PERPLEXITY = (
    Metric(name, frozenset(), higher_is_better=False) for name in TRAITS
)
FINAL_MARK = regex.compile(r"(?r)[\p{Term}…།][\p{Pe}\p{Pf}\p{Pi}\p{Cf}\"'\s]*\Z")
"""A mark that ends a sentence or a clause, before any quotes. It is matched from the text's end."""
CHUNK = 1024
"""So many translations are read between two reports of progress."""

T = TypeVar("T")


@dataclass
class Traits:
    tallies: dict[Metric, Tally] = field(default_factory=dict)
    unaligned: Sequence[Sequence[Unaligned]] = field(default_factory=list)
    """For each system and segment, the words that have no partner. Empty without an aligner."""


class Profiler:
    """It measures the traits that its models and a corpus allow.

    Without `options` it has no models, and measures only the punctuation.
    """

    def __init__(
        self, options: ModelOptions | None = None, language_model: str | None = None
    ) -> None:
        self._store = Store() if options and options.cache else None
        self._aligner, self._model = None, None
        if options:
            from mtgauge.models.alignment import Aligner
            from mtgauge.models.llm.perplexity import LanguageModel

            self._aligner = Aligner(options.threads, options.base)
            self._model = LanguageModel(language_model, options) if language_model else None

    def passes(self, corpus: Corpus) -> int:
        """Count the models that will read this corpus."""
        return bool(self._aligner and corpus.sources) + bool(self._model)

    def measure(self, corpus: Corpus, progress: Progress | None = None) -> Traits:
        traits, done, fluency = Traits(), 0, {}

        def each(function: Callable[[list[tuple[str, str]]], Sequence[T]]) -> Iterator[T]:
            """Go segment by segment, so that all systems share the work on a source."""
            nonlocal done
            sources = corpus.sources or [""] * len(corpus)
            for rows in chunked(range(len(corpus)), max(1, CHUNK // len(corpus.systems))):
                yield from function(
                    [
                        (sources[row], lines[row])
                        for row in rows
                        for lines in corpus.systems.values()
                    ]
                )
                if progress:
                    progress(done := done + len(rows), len(corpus) * self.passes(corpus))

        def by_system(values: Sequence[object]) -> Floats:
            shaped = np.array(values, float)
            return shaped.reshape(len(corpus), len(corpus.systems), *shaped.shape[1:]).swapaxes(
                0, 1
            )

        if model := self._model:  # It goes first, since the user may have named a wrong one.
            sums = each(lambda pairs: model.surprisals([text for _, text in pairs], self._store))
            fluency[PERPLEXITY] = _tally(by_system(list(sums)), model.signature, _perplexity)
        if (aligner := self._aligner) and corpus.sources:
            ratios, unaligned = [], []
            for aligned in each(lambda pairs: aligner.align(pairs, self._store)):
                unaligned.append(aligned.unaligned())
                ratios.append(alignment_ratios(aligned))
            statistics, systems = by_system(ratios), len(corpus.systems)
            for n, trait in enumerate((UNALIGNED_SOURCE, UNALIGNED_TRANSLATION, NON_MONOTONICITY)):
                traits.tallies[trait] = _tally(statistics[:, :, n], aligner.signature)
            traits.unaligned = [unaligned[system::systems] for system in range(systems)]
        if corpus.sources:
            inserted = [
                [(100 * inserts_mark(*pair), 1) for pair in zip(corpus.sources, lines, strict=True)]
                for lines in corpus.systems.values()
            ]
            traits.tallies[PUNCTUATION] = _tally(np.array(inserted, float), "final-mark|1")
        return replace(traits, tallies=traits.tallies | fluency)


def alignment_ratios(aligned: "Alignment") -> list[tuple[float, int]]:
    """Return the numerator and denominator, in percent, of a segment's unaligned source words,
    its unaligned translation words, and its links' mean distance from the diagonal."""
    sources, translations = len(aligned.source), len(aligned.translation)
    omitted, added = aligned.unaligned()
    distances = [abs((i + 0.5) / sources - (j + 0.5) / translations) for i, j in aligned.links]
    return [
        (100 * len(omitted), sources),
        (100 * len(added), translations),
        (100 * fmean(distances), 1) if distances else (0, 0),
    ]


def inserts_mark(source: str, translation: str) -> bool:
    """Say whether the translation ends in a punctuation mark where its source does not."""
    return not (FINAL_MARK.match(source) or is_blank(source)) and bool(
        FINAL_MARK.match(translation)
    )


def _perplexity(sums: Floats) -> Floats:
    return np.exp(mean_of_sums(sums))


def _tally(
    statistics: Floats, signature: str, formula: Callable[[Floats], Floats] = mean_of_sums
) -> Tally:
    counted = np.ones(statistics.shape[1], bool)
    return Tally(statistics, formula, lambda: formula(statistics), counted, signature)
