"""Options of BLEU, chrF and TER, under sacreBLEU's names. This module loads nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from mtgauge.errors import check_choices, check_ranges

Tokenizer = Literal[
    "13a", "zh", "ja-mecab", "ko-mecab", "char", "intl", "none", "flores101", "flores200"
]
Smoothing = Literal["exp", "floor", "add-k", "none"]


@dataclass(frozen=True, kw_only=True)
class LexicalOptions:
    tokenize: Tokenizer | None = None
    """BLEU's tokenizer. Unless given, it follows the target language or the references' script."""
    lowercase: bool = False
    """BLEU ignores case."""
    smooth_method: Smoothing = "exp"
    """How BLEU treats an n-gram order with no match."""
    smooth_value: float | None = None
    """The constant of floor (0.1) and add-k (1) smoothing."""
    chrf_char_order: int = 6
    """chrF's longest character n-gram."""
    chrf_beta: int = 2
    """How many times recall outweighs precision in chrF."""
    chrf_lowercase: bool = False
    """chrF ignores case."""
    chrf_whitespace: bool = False
    """chrF counts spaces as characters."""
    chrf_eps_smoothing: bool = False
    """chrF smooths as NLTK and Moses do."""
    ter_case_sensitive: bool = False
    """TER heeds case."""
    ter_no_punct: bool = False
    """TER ignores punctuation."""
    ter_normalized: bool | None = None
    """TER splits off punctuation. Unless given, only for Chinese and Japanese."""
    ter_asian_support: bool | None = None
    """With --ter-normalized, TER splits CJK text. Unless given, only for Chinese and Japanese."""
    normalize: bool = False
    """Drop invisible characters and compose accents (NFC) before BLEU, chrF and TER."""

    def __post_init__(self) -> None:
        check_choices(self, tokenize=Tokenizer, smooth_method=Smoothing)
        check_ranges(
            self, {"chrf_char_order": (1, 100), "chrf_beta": (0, 100), "smooth_value": (0, 100)}
        )
