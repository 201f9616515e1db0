"""The options of all the metrics. This module and those that it imports load nothing heavy."""

import math
from dataclasses import dataclass, field
from typing import Literal

from mtgauge.core.errors import InputError, option
from mtgauge.core.options import INPUT_FILE, check_choices, check_ranges
from mtgauge.core.segments import DUPLICATE, Result
from mtgauge.models.options import LLMOptions, ModelOptions

LEXICAL = ("bleu", "chrf", "chrf++", "ter")


Tokenizer = Literal[
    "13a", "zh", "ja-mecab", "ko-mecab", "char", "intl", "none", "flores101", "flores200"
]
Smoothing = Literal["exp", "floor", "add-k", "none"]


@dataclass(frozen=True, kw_only=True)
class LexicalOptions:
    """The options of BLEU, chrF and TER, under sacreBLEU's names."""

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


Method = Literal["auto", "exact", "prob", "mean", "single"]
Style = Literal["score", "errors"]
Pick = Literal["random", "similar"]


@dataclass(frozen=True, kw_only=True)
class JudgePromptOptions(LLMOptions):
    """The judge's options that scoring and fine-tuning share."""

    llm: str | None = None
    """The judge's model: openai:MODEL for a service, or hf:REPO_OR_FOLDER to run it here."""
    prompt: str | None = field(default=None, metadata=INPUT_FILE)
    """A file with your own prompt. A judge's holds {translation}, and a translator's does not."""
    use_reference: bool = True
    """Show the judge a segment's references, where it has any."""


@dataclass(frozen=True, kw_only=True)
class JudgeOptions(JudgePromptOptions):
    method: Method = "auto"
    """How the judge's answer becomes a score. auto is the best that the model allows."""
    samples: int = 20
    """How many replies mean and prob draw."""
    least_share: float = 0.25
    """A segment has no score if less of the judge's answer than this is a valid number."""
    judge_style: Style = "score"
    """errors asks for a list of errors, and gives their spans and an MQM score."""
    judge_examples: str | None = field(default=None, metadata=INPUT_FILE)
    """A table of sources, translations and scores from 0 to 100, to show the judge."""
    judge_examples_column: str | None = None
    """The examples' column of scores, if not mean, score, human or da."""
    judge_shots: int | None = None
    """How many examples the judge sees. 3 unless given."""
    judge_pick: Pick = "random"
    """The same random examples for all segments, or the most similar for each."""
    auto_cot: bool = False
    """Have the judge write its own evaluation steps, once, and add them to the prompt."""
    judge_temperature: float = 1.0
    """The temperature at which single, mean and prob sample."""
    judge_seed: int = 0
    """Fixes the judge's samples and random examples."""

    def __post_init__(self) -> None:
        LLMOptions.__post_init__(self)
        ranges = {
            "samples": (1, 1000),
            "least_share": (0, 1),
            "judge_shots": (0, 200),
            "judge_temperature": (0, 2),
        }
        check_ranges(self, ranges)
        check_choices(self, method=Method, judge_style=Style, judge_pick=Pick)
        if (self.judge_shots or self.judge_pick == "similar") and not self.judge_examples:
            raise InputError(
                f"Name the table that examples come from, with {option('judge_examples')}."
            )
        if self.judge_style == "errors" and (
            self.judge_examples or self.auto_cot or self.method not in ("auto", "single")
        ):
            raise InputError(
                f"{option('judge_style', 'errors')} reads one reply, so it takes no "
                f"{option('method')}, {option('judge_examples')} or {option('auto_cot')}."
            )


LayerMix = Literal["softmax", "sparsemax"]
MetricXVersion = Literal["24", "23", "23-qe"]


@dataclass(frozen=True, kw_only=True)
class ReferenceFreeOptions(JudgeOptions, ModelOptions):
    """The options of the metrics that can choose between translations."""

    comet_layer_mix: LayerMix | None = None
    """How a COMET checkpoint weighs its layers, in place of what its files say."""
    comet_truncate: bool = False
    """Cut a segment that is too long for a COMET model, as unbabel-comet does."""
    metricx_version: MetricXVersion | None = None
    """Which input a MetricX model was trained on, where its name does not say."""
    metricx_truncate: bool = False
    """Cut a segment that is too long for a MetricX model, as its authors' script does."""

    def __post_init__(self) -> None:
        JudgeOptions.__post_init__(self)
        ModelOptions.__post_init__(self)
        check_choices(self, comet_layer_mix=LayerMix, metricx_version=MetricXVersion)


@dataclass(frozen=True, kw_only=True)
class MetricOptions(LexicalOptions, ReferenceFreeOptions):
    """Each metric reads its own, and ignores the rest."""

    doc_sentences: int = 4
    """How many consecutive segments a neural doc- metric reads at once."""

    def __post_init__(self) -> None:
        ReferenceFreeOptions.__post_init__(self)
        LexicalOptions.__post_init__(self)
        check_ranges(self, {"doc_sentences": (1, 1000)})


@dataclass(frozen=True, kw_only=True)
class Keep:
    """Which results to write, for cleaning a corpus."""

    keep_above: float | None = None
    """Write only the segments that the first metric scores above this."""
    keep_below: float | None = None
    """Write only those that it scores below this."""
    drop_flagged: bool = False
    """Leave out the segments in which a check finds an error, whatever they score."""
    drop_duplicates: bool = False
    """Leave out, and do not score, a segment whose texts repeat an earlier one's."""

    def __post_init__(self) -> None:
        above, below = self.keep_above, self.keep_below
        if any(bound is not None and not math.isfinite(bound) for bound in (above, below)):
            names = f"{option('keep_above')} and {option('keep_below')}"
            raise InputError(f"{names} take a number, such as 70.")
        if above is not None and below is not None and above >= below:
            raise InputError(f"No score is both above {above:g} and below {below:g}.")

    @property
    def is_filter(self) -> bool:
        return self != Keep()

    def __call__(self, result: Result) -> bool:
        """A segment with no score is neither above nor below anything."""
        value, above, below = result.score, self.keep_above, self.keep_below
        return (
            not (self.drop_flagged and result.errors)
            and result.segment.skipped != DUPLICATE
            and (above is None or (value is not None and value > above))
            and (below is None or (value is not None and value < below))
        )


@dataclass(frozen=True, kw_only=True)
class SetAside:
    """Where a filter writes what a person may want to look through."""

    dropped: str | None = None
    """A second file, for the segments that are left out, each with its reason."""
    conflicts: str | None = None
    """A table of the kept segments whose source has more than one translation."""


EVERYTHING, NOTHING_ASIDE = Keep(), SetAside()
