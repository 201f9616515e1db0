"""Text to token ids: `[CLS] translation [SEP] source [SEP]`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, normalizers

SPECIAL_TOKENS = 3


@dataclass(frozen=True, slots=True)
class Tokens:
    """One text's token ids, and the characters that each token covers."""

    text: str
    ids: list[int]
    offsets: list[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Batch:
    """ids: [batch, tokens]. sides: [batch, 2, tokens], masks of the translation and the source."""

    ids: NDArray[np.int32]
    sides: NDArray[np.float32]


class PairTokenizer:
    def __init__(self, path: Path) -> None:
        tokenizer = Tokenizer.from_file(str(path))
        tokenizer.no_truncation()
        tokenizer.no_padding()
        self._start, self._separator = tokenizer.encode("").ids
        tokenizer.encode_special_tokens = True  # A "[SEP]" in the user's text is only text.
        steps = [normalizers.NFC(), normalizers.Strip(), tokenizer.normalizer]
        tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        if hasattr(tokenizer.model, "max_input_chars_per_word"):
            # WordPiece turns a longer run into one unknown token, and Thai or Khmer has no spaces.
            tokenizer.model.max_input_chars_per_word = 500
        self._tokenizer = tokenizer

    def split(self, texts: Sequence[str]) -> list[Tokens]:
        encodings = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [Tokens(t, e.ids, e.offsets) for t, e in zip(texts, encodings, strict=True)]

    def join(self, pairs: Sequence[tuple[list[int], list[int]]], multiple: int = 1) -> Batch:
        """Pack (translation, source) ids, padded on the right to a multiple of `multiple`.

        The translation's token i stands at 1 + i, and the source's at len(translation) + 2 + i.
        """
        longest = max(len(translation) + len(source) for translation, source in pairs)
        width = -(-(longest + SPECIAL_TOKENS) // multiple) * multiple
        ids = np.zeros((len(pairs), width), np.int32)
        sides = np.zeros((len(pairs), 2, width), np.float32)
        for row, (translation, source) in enumerate(pairs):
            joined = [self._start, *translation, self._separator, *source, self._separator]
            ids[row, : len(joined)] = joined
            sides[row, 0, : len(translation) + 2] = 1
            sides[row, 1, len(translation) + 2 : len(joined)] = 1
        return Batch(ids, sides)
