"""BLEU, chrF, chrF++ and TER as scorers: of segments, of documents and of a whole corpus."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from mtgauge.errors import InputError
from mtgauge.formats.corpus import Corpus
from mtgauge.languages import Pair
from mtgauge.scorers.additive import Floats, Tally
from mtgauge.scorers.lexical import parallel
from mtgauge.scorers.lexical.bleu import Bleu
from mtgauge.scorers.lexical.chrf import Chrf
from mtgauge.scorers.lexical.counter import Columns, Counter
from mtgauge.scorers.lexical.pitfalls import Pitfalls, normalized
from mtgauge.scorers.lexical.ter import Ter
from mtgauge.scorers.lexical.tokenizers import PACKAGES, is_installed, tokenizer_for
from mtgauge.scorers.options import MetricOptions
from mtgauge.segments import Metric, Progress, Score, Segment

References = Sequence[tuple[str, ...]]
Texts = tuple[str, tuple[str, ...], Pair | None]
"""A translation, its references and its languages."""

log = logging.getLogger(__name__)


class Lexical:
    """Its scores cost less to compute than to look up, so they are never stored."""

    def __init__(self, name: str, options: MetricOptions) -> None:
        self.metric = Metric(
            name, frozenset({"translation", "reference"}), name != "ter", chunk_size=4096
        )
        self._options = options
        self._counters: dict[tuple[str, bool], Counter] = {}
        self._used: dict[Counter, set[int]] = {}
        self._pitfalls: Pitfalls | None = None

    @property
    def signature(self) -> str:
        """sacreBLEU's for sentence scores. It names the tokenizer and the number of references,
        so it describes what has been scored so far, with one part for each tokenizer."""
        used = self._used or {self._counter("13a", sentences=True): {1}}
        return " ".join(sorted({self._signed(*entry) for entry in used.items()}))

    def watch_input(self) -> None:
        """Warn of faults in the input from now on. One metric of a run does it for all."""
        self._pitfalls = Pitfalls(self._options.normalize, most=3)

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        if self._pitfalls:
            references = [segment.references for segment in segments]
            translations = [segment.translation for segment in segments]

            def place(index: int) -> str:
                return segments[index].place or f"segment {index}"

            self._pitfalls.check_references(references, place)
            self._pitfalls.check_translations(translations, references, place)
        return self.score_texts([(s.translation, s.references, s.pair) for s in segments])

    def score_texts(self, texts: Sequence[Texts]) -> list[Score]:
        """As `score`, for texts of any length and with no warnings."""
        scores = [Score(None, "It has no reference.")] * len(texts)
        groups: dict[Counter, list[int]] = {}
        for index, (translation, references, pair) in enumerate(texts):
            counter = self._counter(self._language(pair, [references]), sentences=True)
            if reason := counter.refusal([translation, *references]):
                scores[index] = Score(None, reason)
            elif references:
                groups.setdefault(counter, []).append(index)
        for counter, indices in groups.items():
            listed = [texts[index][1] for index in indices]
            self._used.setdefault(counter, set()).update(map(len, listed))
            (found,) = self._count(counter, [[texts[index][0] for index in indices]], listed)
            for index, value in zip(indices, counter.scores(found).tolist(), strict=True):
                scores[index] = Score(value)
        return scores

    def tally(self, corpus: Corpus, progress: Progress | None = None) -> Tally:
        self.check(corpus)
        return self.tally_texts(corpus, progress)

    def check(self, corpus: Corpus) -> None:
        if self._pitfalls:
            pitfalls = Pitfalls(self._options.normalize, most=len(corpus.systems) + 1)
            pitfalls.check_references(corpus.references, partial(_line, ""))
            for name, lines in corpus.systems.items():
                pitfalls.check_translations(lines, corpus.references, partial(_line, name))

    def tally_texts(self, corpus: Corpus, progress: Progress | None, unit: str = "Line") -> Tally:
        """As `tally`, with no warnings. `unit` is what an error calls one text."""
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
        return parallel.count(counter, systems, references, self._options.threads, progress)

    def _signed(self, counter: Counter, references: set[int]) -> str:
        return counter.signature(references) + "|normalize:yes" * self._options.normalize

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
            if language == "char" and is_news:
                log.warning("TER cannot find the words of this script, which has no spaces.")
            return Ter(options, asian=language in ("zh", "ja-mecab"))
        tokenizer = options.tokenize or (language if is_installed(language) else "char")
        if not options.tokenize and tokenizer != language and is_news:
            log.warning(
                "BLEU counts characters, as the usual %s tokenizer is not installed. "
                "To compare with published scores, run: pip install %s",
                *(language, PACKAGES[language]),
            )
        return Bleu(options, tokenizer, effective_order=sentences)


def _line(name: str, index: int) -> str:
    return f"{name} line {index + 1}".lstrip()
