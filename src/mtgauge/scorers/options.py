"""All the options of all the metrics. This module and those it imports load nothing heavy."""

from dataclasses import dataclass

from mtgauge.scorers.comet_options import CometOptions
from mtgauge.scorers.document_options import DocumentOptions
from mtgauge.scorers.judge_options import JudgeOptions
from mtgauge.scorers.lexical_options import LexicalOptions
from mtgauge.scorers.model_options import ModelOptions


@dataclass(frozen=True, kw_only=True)
class MetricOptions(JudgeOptions, LexicalOptions, DocumentOptions, CometOptions, ModelOptions):
    """Each metric reads its own, and ignores the rest."""

    def __post_init__(self) -> None:
        for family in MetricOptions.__bases__:
            if check := getattr(family, "__post_init__", None):
                check(self)
