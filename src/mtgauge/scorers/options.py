"""All the options of all the metrics. This module and those it imports load nothing heavy."""

from dataclasses import dataclass

from mtgauge.scorers.model_options import ModelOptions


@dataclass(frozen=True, kw_only=True)
class MetricOptions(ModelOptions):
    """Each metric reads its own, and ignores the rest."""
