"""Options of the neural scorers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mtgauge.errors import check_choices, check_ranges

Precision = Literal["auto", "float32", "fast"]


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    device: str = "cpu"
    """Where models run: cpu, or with torch installed cuda or cuda:N."""
    precision: Precision = "auto"
    """auto is int8 for gauge on a CPU, and float32 for COMET, which fast runs in bfloat16.
    float32 needs torch."""
    threads: int | None = None
    """How many cores to use. All unless given."""
    batch_size: int | None = None
    """How many segments a model reads at once. Scores do not depend on it."""
    base: Sequence[str] = ()
    """A local copy of a model's pretrained encoder, used in place of the download."""
    cache: bool = True
    """Store results as they come, and reuse stored ones."""

    def __post_init__(self) -> None:
        check_ranges(self, {"threads": (1, 1024), "batch_size": (1, 65_536)})
        check_choices(self, precision=Precision)
        if not isinstance(self.base, list | tuple):
            object.__setattr__(self, "base", (self.base,))
