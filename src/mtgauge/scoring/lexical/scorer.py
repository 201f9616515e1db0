"""BLEU, chrF, chrF++ and TER as scorers: of segments, of documents and of a whole corpus."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Metric, Progress, Role, Score, Segment
from mtgauge.formats.inputs import Input, Survey
from mtgauge.formats.systems import Corpus
from mtgauge.scoring.lexical import counting
from mtgauge.scoring.lexical.bleu import Bleu
from mtgauge.scoring.lexical.chrf import Chrf
from mtgauge.scoring.lexical.counting import Columns, LexicalMetric
from mtgauge.scoring.lexical.pitfalls import normalized
from mtgauge.scoring.lexical.ter import Ter
from mtgauge.scoring.lexical.tokenizers import PACKAGES, is_installed, tokenizer_for
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import (
    BLANK_REFERENCE,
    Floats,
    Scorer,
    ScorerSpec,
    Tally,
    mean_of_pairs,
)

References = Sequence[tuple[str, ...]]
Texts = tuple[str, tuple[str, ...], Pair | None]
"""It holds a translation, its references and its pair, with no limit on their length."""

log = logging.getLogger(__name__)


def make(spec: ScorerSpec) -> Scorer:
    return Lexical(spec.name, spec.options)


class Lexical(Scorer):
    """The scorer of one lexical metric. Its scores cost less to compute than to store."""

    concurrency = None

    def __init__(self, name: str, options: MetricOptions) -> None:
        sides = frozenset[Role]({"translation", "reference"})
        self.metric = Metric(name, sides, name != "ter", chunk_size=4096, lexical=True)
        self._options, self._is_chrf = options, name.startswith("chrf")
        self._metrics: dict[tuple[str, bool], LexicalMetric] = {}
        self._reference_counts: dict[str, set[int]] = {}
        """It maps each tokenizer that the input needs to its segments' numbers of references."""

    @property
    def signature(self) -> str:
        """It is sacreBLEU's for sentence scores, with one part for each tokenizer that the input
        needs. With no input yet, it is that for English with one reference."""
        parts = {
            self._signature(self._metric(language, sentences=True), counts)
            for language, counts in (self._reference_counts or {"13a": {1}}).items()
        }
        return " ".join(sorted(parts))

    def for_input(self, segments: Iterable[Segment]) -> "Lexical":
        survey = segments.survey if isinstance(segments, Input) else Survey(segments)
        if survey.has_asian_references and not self._is_chrf:
            # These segments name no pair, so each one's script decides its tokenizer.
            return self.for_texts(
                (s.translation, s.references, s.pair) for s in segments if not s.skipped
            )
        return self._for_counts(
            (self._language(pair, []), count)
            for pair, counts in survey.reference_counts.items()
            for count in counts
        )

    def for_texts(self, texts: Iterable[Texts]) -> "Lexical":
        """Do as `for_input`, for texts of any length."""
        return self._for_counts(
            (self._language(pair, [references]), len(references)) for _, references, pair in texts
        )

    def _for_counts(self, counts: Iterable[tuple[str, int]]) -> "Lexical":
        """Return the scorer for segments with these tokenizers and numbers of references."""
        scorer = Lexical(self.metric.name, self._options)
        for language, count in counts:
            if count:
                scorer._reference_counts.setdefault(language, set()).add(count)
        return scorer

    def footprint(self) -> tuple[int, int]:
        return 0, 0

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        return self.score_texts([(s.translation, s.references, s.pair) for s in segments])

    def score_texts(self, texts: Sequence[Texts]) -> list[Score]:
        """Do as `score`, for texts of any length."""
        scores = [Score(None, "It has no reference.")] * len(texts)
        groups: dict[LexicalMetric, list[int]] = {}
        for index, (translation, references, pair) in enumerate(texts):
            metric = self._metric(self._language(pair, [references]), sentences=True)
            if reason := metric.refusal([translation, *references]):
                scores[index] = Score(None, reason)
            elif any(map(str.strip, references)):
                groups.setdefault(metric, []).append(index)
            elif references:
                scores[index] = BLANK_REFERENCE
        for metric, indices in groups.items():
            listed = [texts[index][1] for index in indices]
            (statistics,) = self._count(metric, [[texts[index][0] for index in indices]], listed)
            for index, value in zip(indices, metric.scores(statistics).tolist(), strict=True):
                scores[index] = Score(value)
        return scores

    def expected_scores(self, candidates: Sequence[Segment]) -> Floats:
        texts = [(candidate.translation,) for candidate in candidates]
        metric = self._metric(self._language(candidates[0].pair, texts), sentences=True)
        if not isinstance(metric, Bleu | Chrf):  # TER has no n-grams to count once.
            return super().expected_scores(candidates)
        prepare = normalized if self._options.normalize else str
        return mean_of_pairs(
            candidates, lambda distinct: metric.pairwise([prepare(s.translation) for s in distinct])
        )

    def tally(self, corpus: Corpus, progress: Progress | None = None, unit: str = "Line") -> Tally:
        """Return each system's statistics. `unit` is what an error calls one text."""
        language = self._language(corpus.pair, corpus.references)
        metric, systems = self._metric(language, sentences=False), list(corpus.systems.values())
        if isinstance(metric, Ter):
            for index, listed in enumerate(corpus.references):
                if reason := metric.refusal([*listed, *(lines[index] for lines in systems)]):
                    raise InputError(f"{unit} {index + 1}: {reason}")
        statistics = self._count(metric, systems, corpus.references, progress)
        return Tally(
            statistics,
            metric.corpus_scores,
            lambda: self._metric(language, sentences=True).scores(statistics),
            np.ones(len(corpus), bool),
            self._signature(metric, set(map(len, corpus.references))),
            details=metric.details if isinstance(metric, Bleu) else None,
        )

    def _language(self, pair: Pair | None, references: References) -> str:
        """Return the tokenizer that suits, which stands for the language. chrF treats all alike."""
        return "13a" if self._is_chrf else tokenizer_for(pair, references)

    def _count(
        self,
        metric: LexicalMetric,
        systems: Columns,
        references: References,
        progress: Progress | None = None,
    ) -> Floats:
        if self._options.normalize:
            systems = [list(map(normalized, lines)) for lines in systems]
            references = [tuple(map(normalized, listed)) for listed in references]
        return counting.count(metric, systems, references, self._options.threads, progress)

    def _signature(self, metric: LexicalMetric, reference_counts: set[int]) -> str:
        signature = metric.signature(reference_counts)
        return f"{signature}|normalize:yes" if self._options.normalize else signature

    def _metric(self, language: str, sentences: bool) -> LexicalMetric:
        """Return the metric for single `sentences` or for a corpus, which differ only in BLEU."""
        if (key := (language, sentences)) not in self._metrics:
            self._metrics[key] = self._new_metric(language, sentences)
        return self._metrics[key]

    def _new_metric(self, language: str, sentences: bool) -> LexicalMetric:
        name, options = self.metric.name, self._options
        if self._is_chrf:
            return Chrf(options, word_order=name.count("+"))
        if name == "ter":
            return Ter(options, language)
        tokenizer = options.tokenize or (language if is_installed(language) else "char")
        has_warned = (language, not sentences) in self._metrics
        if not options.tokenize and tokenizer != language and not has_warned:
            log.warning(
                "BLEU counts characters, as the usual %s tokenizer is not installed. "
                "To compare with published scores, run: pip install %s",
                *(language, PACKAGES[language]),
            )
        return Bleu(options, tokenizer, effective_order=sentences)
