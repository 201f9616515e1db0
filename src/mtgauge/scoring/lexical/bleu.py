"""BLEU (Papineni et al., 2002)."""

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from mtgauge.core.errors import MtgaugeError
from mtgauge.scoring.lexical import counting
from mtgauge.scoring.lexical.counting import Columns, Counter, Present
from mtgauge.scoring.lexical.tokenizers import PACKAGES
from mtgauge.scoring.options import LexicalOptions
from mtgauge.scoring.protocol import Floats

ORDER = 4


class Bleu(Counter):
    part_size = 1_000_000

    def __init__(self, options: LexicalOptions, tokenizer: str, effective_order: bool) -> None:
        self._tokenizer = tokenizer
        self.seconds_per_million = {"zh": 2.0, "intl": 0.5}.get(tokenizer, 0.0)
        try:
            self.peer = BLEU(
                lowercase=options.lowercase,
                tokenize=tokenizer,
                smooth_method=options.smooth_method,
                smooth_value=options.smooth_value,
                effective_order=effective_order,
            )
        except (RuntimeError, ImportError) as error:
            raise MtgaugeError(
                f"The {tokenizer} tokenizer is not installed. "
                f"Run: pip install {PACKAGES.get(tokenizer, 'sentencepiece')}"
            ) from error
        except SystemExit as error:  # How sacreBLEU reports a failed download.
            raise MtgaugeError(f"Cannot download the {tokenizer} tokenizer's model.") from error

    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        codes = counting.WordCodes(self._split_word)
        systems = [[self._encode(line, codes) for line in side] for side in systems]
        references = [[self._encode(line, codes) for line in side] for side in references]
        own, theirs = counting.lengths(systems), counting.lengths(references)[:, None]
        # The closest reference's length counts, and of two as close the shorter.
        distance = np.where(present[:, None], 2 * np.abs(theirs - own) + (theirs > own), np.inf)
        closest = theirs[distance.argmin(axis=0), 0, np.arange(own.shape[1])]
        (matches,) = counting.matches(systems, references, ORDER, pooled=True)
        return np.dstack([own, closest, matches, counting.totals(systems, ORDER)]).astype(float)

    def _formula(self, sums: Floats) -> Floats:
        own, theirs = sums[..., 0], sums[..., 1]
        matches, totals = sums[..., 2 : 2 + ORDER], sums[..., 2 + ORDER :]
        method, value = self.peer.smooth_method, self.peer.smooth_value
        value = float((BLEU.SMOOTH_DEFAULTS[method] or 0) if value is None else value)
        if method == "add-k":
            added = value * (np.arange(ORDER) > 0)
            matches, totals = matches + added, totals + added
        elif method != "none":
            unmatched = matches == 0
            stand_in = 0.5 ** unmatched.cumsum(axis=-1) if method == "exp" else value
            matches = np.where(unmatched, stand_in, matches)
        score = np.exp(np.minimum(0, 1 - theirs / own)) * (matches / totals).prod(-1) ** (1 / ORDER)
        return np.where((sums[..., 2] > 0) & (totals[..., -1] > 0), 100 * score, 0)

    def _encode(self, line: str, codes: counting.WordCodes) -> str:
        # No rule of 13a looks across a space, so its work on a word can be reused.
        if self._tokenizer == "13a" and "\n" not in line:
            return codes.of_words(line.lower() if self.peer.lowercase else line)
        return codes.of_tokens(self.peer._preprocess_segment(line).split())

    def _split_word(self, word: str) -> list[str]:
        if word.isalnum():
            return [word]
        # Nor does a rule look back further than one character from a word's closing mark.
        stem = word[:-2] if word[:-1].isalnum() else ""
        tokens: list[str] = self.peer.tokenizer(word[len(stem) :]).split()
        return [stem + tokens[0], *tokens[1:]] if stem else tokens
