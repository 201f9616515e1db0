"""All the options of all the metrics. This module and those it imports load nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from mtgauge.errors import check_choices, check_ranges
from mtgauge.scorers.judge_options import JudgeOptions
from mtgauge.scorers.lexical_options import LexicalOptions
from mtgauge.scorers.model_options import ModelOptions

LayerMix = Literal["softmax", "sparsemax"]


@dataclass(frozen=True, kw_only=True)
class MetricOptions(JudgeOptions, LexicalOptions, ModelOptions):
    """Each metric reads its own, and ignores the rest."""

    doc_sentences: int = 4
    """How many consecutive segments a neural doc- metric reads at once."""
    comet_layer_mix: LayerMix | None = None
    """How a COMET checkpoint weighs its layers, in place of what its files say."""

    def __post_init__(self) -> None:
        for family in (JudgeOptions, LexicalOptions, ModelOptions):
            family.__post_init__(self)
        check_ranges(self, {"doc_sentences": (1, 1000)})
        check_choices(self, comet_layer_mix=LayerMix)
