"""TER, the translation edit rate (Snover et al., 2006)."""

import re
from collections.abc import Sequence

import numpy as np
from sacrebleu.metrics.ter import TER

from mtgauge.scorers.additive import Floats
from mtgauge.scorers.lexical.counter import Columns, Counter, Present
from mtgauge.scorers.lexical.edits import count_edits
from mtgauge.scorers.lexical.tokenizers import SCRIPTS
from mtgauge.scorers.lexical_options import LexicalOptions

MAX_WORDS = 5_000
UNSPACED = re.compile(SCRIPTS["char"])
"""A character of the scripts with no spaces that sacreBLEU's TER does not split."""


class Ter(Counter):
    part_size = 50_000
    seconds_per_million = 3.0

    def __init__(self, options: LexicalOptions, language: str) -> None:
        """`language` is the tokenizer that BLEU would use."""
        asian = language in ("zh", "ja-mecab")
        self._splits = language == "char" and options.ter_asian_support is not False
        support = asian if options.ter_asian_support is None else options.ter_asian_support
        self.peer = TER(
            normalized=(asian and support)
            if options.ter_normalized is None
            else options.ter_normalized,
            no_punct=options.ter_no_punct,
            asian_support=support,
            case_sensitive=options.ter_case_sensitive,
        )

    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        found = np.zeros((len(systems), present.shape[1], 2))
        for index, given in enumerate(present.T):
            # sacreBLEU tokenizes a reference twice, which can split more than once does.
            targets = [
                self._words(self.peer._preprocess_segment(side[index]))
                for side, there in zip(references, given, strict=True)
                if there
            ]
            edits = {
                text: min(count_edits(self._words(text), target) for target in targets)
                for text in {side[index] for side in systems}
            }
            found[:, index, 0] = [edits[side[index]] for side in systems]
            found[:, index, 1] = sum(map(len, targets)) / len(targets)
        return found

    def _formula(self, sums: Floats) -> Floats:
        edits, length = sums[..., 0], sums[..., 1]
        return 100 * np.where(length > 0, edits / length, edits > 0)

    def refusal(self, texts: Sequence[str]) -> str | None:
        words = max((len(self._words(text)) for text in texts if len(text) > MAX_WORDS), default=0)
        if words <= MAX_WORDS:
            return None
        return (
            f"TER takes at most {MAX_WORDS:,} words a segment, as its search slows down on long "
            f"text, and this has {words:,}. Split it, or use chrF."
        )

    def signature(self, references: set[int]) -> str:
        return super().signature(references) + ("|split:char" if self._splits else "")

    def _words(self, text: str) -> list[str]:
        if self._splits:
            text = UNSPACED.sub(r" \g<0> ", text)
        words: list[str] = self.peer._preprocess_segment(text).split()
        return words
