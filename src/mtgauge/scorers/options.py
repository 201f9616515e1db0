"""All the options of all the metrics. This module and those it imports load nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from mtgauge.errors import check_choices, check_ranges
from mtgauge.scorers.judge_options import JudgeOptions
from mtgauge.scorers.lexical_options import LexicalOptions
from mtgauge.scorers.model_options import ModelOptions

LayerMix = Literal["softmax", "sparsemax"]


@dataclass(frozen=True, kw_only=True)
class ReferenceFreeOptions(JudgeOptions, ModelOptions):
    """Those of the metrics that can choose between translations."""

    comet_layer_mix: LayerMix | None = None
    """How a COMET checkpoint weighs its layers, in place of what its files say."""
    comet_truncate: bool = False
    """Cut a segment that is too long for a COMET model, as unbabel-comet does."""

    def __post_init__(self) -> None:
        JudgeOptions.__post_init__(self)
        ModelOptions.__post_init__(self)
        check_choices(self, comet_layer_mix=LayerMix)


@dataclass(frozen=True, kw_only=True)
class MetricOptions(LexicalOptions, ReferenceFreeOptions):
    """Each metric reads its own, and ignores the rest."""

    doc_sentences: int = 4
    """How many consecutive segments a neural doc- metric reads at once."""

    def __post_init__(self) -> None:
        ReferenceFreeOptions.__post_init__(self)
        LexicalOptions.__post_init__(self)
        check_ranges(self, {"doc_sentences": (1, 1000)})
