"""BLEU, chrF, chrF++ and TER as scorers: of segments, of documents and of a whole corpus."""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Metric, Progress, Role, Score, Segment
from mtgauge.formats.systems import Corpus
from mtgauge.scoring.lexical import counting
from mtgauge.scoring.lexical.bleu import Bleu
from mtgauge.scoring.lexical.chrf import Chrf
from mtgauge.scoring.lexical.counting import Columns, Counter
from mtgauge.scoring.lexical.pitfalls import normalized
from mtgauge.scoring.lexical.ter import Ter
from mtgauge.scoring.lexical.tokenizers import PACKAGES, is_installed, tokenizer_for
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import BLANK_REFERENCE, Floats, Scorer, Tally

References = Sequence[tuple[str, ...]]
Texts = tuple[str, tuple[str, ...], Pair | None]
"""A translation, its references and its languages."""

log = logging.getLogger(__name__)


class Lexical(Scorer):
    """Its scores cost less to compute than to look up, so they are never stored."""

    concurrency = None

    def __init__(self, name: str, options: MetricOptions) -> None:
        sides = frozenset[Role]({"translation", "reference"})
        self.metric = Metric(name, sides, name != "ter", chunk_size=4096, lexical=True)
        self._options = options
        self._counters: dict[tuple[str, bool], Counter] = {}
        self._references: dict[str, set[int]] = {}
        """For each tokenizer that the input needs, the numbers of references of its segments."""

    @property
    def signature(self) -> str:
        """It is sacreBLEU's for sentence scores, with one part for each tokenizer that the input
        needs. With no input yet, it is that for English with one reference."""
        parts = {
            self._signed(self._counter(language, sentences=True), counts)
            for language, counts in (self._references or {"13a": {1}}).items()
        }
        return " ".join(sorted(parts))

    def for_input(self, segments: Iterable[Segment]) -> "Lexical":
        return self.for_texts(
            (s.translation, s.references, s.pair) for s in segments if not s.skipped
        )

    def for_texts(self, texts: Iterable[Texts]) -> "Lexical":
        """Do as `for_input`, for texts of any length."""
        scorer = Lexical(self.metric.name, self._options)
        for _, references, pair in texts:
            if references:
                language = self._language(pair, [references])
                scorer._references.setdefault(language, set()).add(len(references))
        return scorer

    def footprint(self) -> tuple[int, int]:
        return 0, 0

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        return self.score_texts([(s.translation, s.references, s.pair) for s in segments])

    def score_texts(self, texts: Sequence[Texts]) -> list[Score]:
        """Do as `score`, for texts of any length."""
        scores = [Score(None, "It has no reference.")] * len(texts)
        groups: dict[Counter, list[int]] = {}
        for index, (translation, references, pair) in enumerate(texts):
            counter = self._counter(self._language(pair, [references]), sentences=True)
            if reason := counter.refusal([translation, *references]):
                scores[index] = Score(None, reason)
            elif any(map(str.strip, references)):
                groups.setdefault(counter, []).append(index)
            elif references:
                scores[index] = BLANK_REFERENCE
        for counter, indices in groups.items():
            listed = [texts[index][1] for index in indices]
            (found,) = self._count(counter, [[texts[index][0] for index in indices]], listed)
            for index, value in zip(indices, counter.scores(found).tolist(), strict=True):
                scores[index] = Score(value)
        return scores

    def tally(self, corpus: Corpus, progress: Progress | None = None, unit: str = "Line") -> Tally:
        """`unit` is what an error calls one text."""
        language = self._language(corpus.pair, corpus.references)
        counter, systems = self._counter(language, sentences=False), list(corpus.systems.values())
        if isinstance(counter, Ter):
            for index, listed in enumerate(corpus.references):
                if reason := counter.refusal([*listed, *(lines[index] for lines in systems)]):
                    raise InputError(f"{unit} {index + 1}: {reason}")
        found = self._count(counter, systems, corpus.references, progress)
        return Tally(
            found,
            counter.corpus_scores,
            lambda: self._counter(language, sentences=True).scores(found),
            np.ones(len(corpus), bool),
            self._signed(counter, set(map(len, corpus.references))),
        )

    def _language(self, pair: Pair | None, references: References) -> str:
        """The tokenizer that would suit, which stands for the language. chrF treats all alike."""
        return "13a" if self.metric.name.startswith("chrf") else tokenizer_for(pair, references)

    def _count(
        self,
        counter: Counter,
        systems: Columns,
        references: References,
        progress: Progress | None = None,
    ) -> Floats:
        if self._options.normalize:
            systems = [list(map(normalized, lines)) for lines in systems]
            references = [tuple(map(normalized, listed)) for listed in references]
        return counting.count(counter, systems, references, self._options.threads, progress)

    def _signed(self, counter: Counter, references: set[int]) -> str:
        return counter.signature(references) + ("|normalize:yes" if self._options.normalize else "")

    def _counter(self, language: str, sentences: bool) -> Counter:
        if (key := (language, sentences)) not in self._counters:
            self._counters[key] = self._new_counter(language, sentences)
        return self._counters[key]

    def _new_counter(self, language: str, sentences: bool) -> Counter:
        name, options = self.metric.name, self._options
        if name.startswith("chrf"):
            return Chrf(options, word_order=name.count("+"))
        is_news = (language, not sentences) not in self._counters
        if name == "ter":
            return Ter(options, language)
        tokenizer = options.tokenize or (language if is_installed(language) else "char")
        if not options.tokenize and tokenizer != language and is_news:
            log.warning(
                "BLEU counts characters, as the usual %s tokenizer is not installed. "
                "To compare with published scores, run: pip install %s",
                *(language, PACKAGES[language]),
            )
        return Bleu(options, tokenizer, effective_order=sentences)
