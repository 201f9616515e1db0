"""Options of COMET checkpoints. This module loads nothing heavy."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class CometOptions:
    comet_layer_mix: Literal["softmax", "sparsemax"] | None = None
    """How a COMET checkpoint weighs its layers, in place of what its files say."""
