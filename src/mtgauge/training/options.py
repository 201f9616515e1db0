"""The options of `train`. This module loads nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from mtgauge.core.options import check_choices, check_ranges

JudgeLoss = Literal["expected", "token"]


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    epochs: int = 3
    """How many times to go through the data."""
    holdout: float = 0.15
    """The share of sources kept out of training, to measure the gain on."""
    lower_is_better: bool = False
    """The human scores are penalties or edit rates."""
    learning_rate: float | None = None
    """Chosen to suit the starting point unless given."""
    rank: int = 16
    """The rank of a new adapter."""
    layers: int | None = None
    """Keep only so many of a new encoder's layers."""
    seed: int = 0
    """Fixes the held-out part and the order of training."""
    loss: JudgeLoss = "expected"
    """With --llm hf:MODEL: learn from the error of the expected score, or from the next token."""
    export_only: bool = False
    """With --llm: write the examples as chat JSONL, and stop."""
    training_type: str | None = None
    """With Azure OpenAI: the job's trainingType, such as GlobalStandard."""

    def __post_init__(self) -> None:
        ranges = {
            "epochs": (1, 1000),
            "holdout": (0, 0.9),
            "learning_rate": (1e-9, 1),
            "rank": (1, 1024),
            "layers": (1, 1000),
            "seed": (0, 2**31),
        }
        check_ranges(self, ranges)
        check_choices(self, loss=JudgeLoss)
