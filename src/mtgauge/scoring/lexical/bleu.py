"""BLEU (Papineni et al., 2002)."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEU, BLEUScore

from mtgauge.core.errors import MtgaugeError
from mtgauge.scoring.lexical import ngrams
from mtgauge.scoring.lexical.counting import Columns, LexicalMetric, Present, row_blocks
from mtgauge.scoring.lexical.tokenizers import PACKAGES
from mtgauge.scoring.options import LexicalOptions
from mtgauge.scoring.protocol import Floats

ORDER = 4
PLAIN_WORD = re.compile(r"""([("]?)((?:[^!-&(-,./0-9:-@[-`{-~]|[0-9](?!-))+)([.,?!:;")]?)""")
"""It matches a word that 13a leaves whole, but for one opening and one closing mark."""


class Bleu(LexicalMetric):
    """Its statistics are the two sides' lengths, each order's matches, and each order's n-grams."""

    sacrebleu: BLEU
    part_size = 1_000_000

    def __init__(self, options: LexicalOptions, tokenizer: str, effective_order: bool) -> None:
        self._options, self._tokenizer = options, tokenizer
        self._codes = ngrams.WordCodes(self._split_word)
        self.seconds_per_million = {"zh": 2.0, "intl": 0.5}.get(tokenizer, 0.0)
        try:
            self.sacrebleu = BLEU(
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
        except SystemExit as error:  # sacreBLEU exits when a download fails.
            raise MtgaugeError(f"Cannot download the {tokenizer} tokenizer's model.") from error

    def __reduce__(self) -> tuple[Any, ...]:
        """MeCab's tokenizers cannot be pickled, so the copy makes its own."""
        return Bleu, (self._options, self._tokenizer, self.sacrebleu.effective_order)

    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        codes = self._word_codes()
        systems = [[self._encode(line, codes) for line in side] for side in systems]
        references = [[self._encode(line, codes) for line in side] for side in references]
        length, reference_length = ngrams.lengths(systems), ngrams.lengths(references)[:, None]
        # The closest reference's length counts, and of two as close the shorter.
        excess = reference_length - length
        distance = np.where(present[:, None], 2 * np.abs(excess) + (excess > 0), np.inf)
        closest = reference_length[distance.argmin(axis=0), 0, np.arange(length.shape[1])]
        (matches,) = ngrams.matches(systems, references, ORDER, pooled=True)
        return np.dstack([length, closest, matches, ngrams.totals(systems, ORDER)]).astype(float)

    def pairwise(self, texts: Sequence[str]) -> Floats:
        """Score each text with each as its reference: [as translation, as reference]."""
        codes = self._word_codes()
        texts = [self._encode(line, codes) for line in texts]
        matches = np.moveaxis(ngrams.pairwise_matches(texts, ORDER), 0, -1)
        totals = ngrams.totals([texts], ORDER)[0].astype(float)
        blocks = (
            self._scores(
                totals[rows, :1], totals[:, 0], matches[rows].astype(float), totals[rows, None]
            )
            for rows in row_blocks(len(texts))
        )
        return np.concatenate(list(blocks))

    def _word_codes(self) -> ngrams.WordCodes:
        """Return the last call's table, which has most of the next texts' words tokenized."""
        if self._codes.is_full:
            self._codes = ngrams.WordCodes(self._split_word)
        return self._codes

    def _encode(self, line: str, codes: ngrams.WordCodes) -> str:
        """Tokenize the line, and return it with one character a token."""
        if self.sacrebleu.lowercase:
            line = line.lower()
        # No rule of 13a looks across a space, so its work on a word can be reused.
        if self._tokenizer == "13a" and "\n" not in line:
            return codes.of_words(line)
        return codes.of_tokens(self.sacrebleu.tokenizer(line.rstrip()).split())

    def _split_word(self, word: str) -> list[str]:
        """Tokenize one word as 13a does, and spare the tokenizer the commonest kind."""
        if plain := PLAIN_WORD.fullmatch(word):
            return list(filter(None, plain.groups()))
        tokens: list[str] = self.sacrebleu.tokenizer(word).split()
        return tokens

    def scores(self, statistics: Floats) -> Floats:
        rows = statistics.reshape(-1, statistics.shape[-1])
        scores = (self._score(row.tolist()).score for row in rows)
        return np.fromiter(scores, float, len(rows)).reshape(statistics.shape[:-1])

    def details(self, sums: Floats) -> dict[str, Any]:
        """Return the parts of one corpus score that sacreBLEU prints beside it."""
        parts = self._score(sums.tolist())
        return {
            "precisions": parts.precisions,
            "brevity_penalty": parts.bp,
            "length_ratio": parts.ratio,
            "translation_length": parts.sys_len,
            "reference_length": parts.ref_len,
        }

    def _score(self, row: list[int]) -> BLEUScore:
        return BLEU.compute_bleu(
            correct=row[2 : 2 + ORDER],
            total=row[2 + ORDER :],
            sys_len=int(row[0]),
            ref_len=int(row[1]),
            smooth_method=self.sacrebleu.smooth_method,
            smooth_value=self.sacrebleu.smooth_value,
            effective_order=self.sacrebleu.effective_order,
        )

    def corpus_scores(self, sums: Floats) -> Floats:
        """sacreBLEU takes one row at a time, which is too slow for [resamples, systems, width].

        Those go through its formula on arrays, which may differ from it in the last digit.
        """
        if sums.ndim < 3:
            return self.scores(sums)
        matches, totals = sums[..., 2 : 2 + ORDER], sums[..., 2 + ORDER :]
        return self._scores(sums[..., 0], sums[..., 1], matches, totals)

    @np.errstate(all="ignore")
    def _scores(
        self, length: Floats, reference_length: Floats, matches: Floats, totals: Floats
    ) -> Floats:
        """Apply sacreBLEU's formula to arrays. The orders are the last axis of the n-grams."""
        has_match = matches[..., 0] > 0
        method, value = self.sacrebleu.smooth_method, self.sacrebleu.smooth_value
        value = float((BLEU.SMOOTH_DEFAULTS[method] or 0) if value is None else value)
        if method == "add-k":
            added = np.where(np.arange(ORDER) > 0, value, 0)
            matches, totals = matches + added, totals + added
        elif method != "none":
            unmatched = matches == 0
            stand_in = 0.5 ** unmatched.cumsum(axis=-1) if method == "exp" else value
            matches = np.where(unmatched, stand_in, matches)
        brevity_penalty = np.exp(np.minimum(0, 1 - reference_length / length))
        counted = totals > 0
        orders = counted.sum(axis=-1) if self.sacrebleu.effective_order else ORDER
        precisions = np.where(counted, matches / totals, 1 if self.sacrebleu.effective_order else 0)
        score = brevity_penalty * precisions.prod(-1) ** (1 / orders)
        return np.where(has_match, 100 * score, 0)
