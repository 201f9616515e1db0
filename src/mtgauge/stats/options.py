"""Options of the significance tests. This module loads nothing heavy."""

from dataclasses import dataclass
from typing import Literal

from mtgauge.core.options import check_choices, check_ranges

Test = Literal["bootstrap", "randomization"]
Correction = Literal["holm", "none"]
LEVEL = 0.05
MOST_CLUSTERED = 40
"""With many more systems, 20,000 draws cannot bring a corrected p of all pairs below the level."""
TEST_NAMES = {"bootstrap": "paired bootstrap", "randomization": "approximate randomization"}


@dataclass(frozen=True, kw_only=True)
class SignificanceOptions:
    test: Test = "bootstrap"
    """The paired bootstrap, or approximate randomization. Intervals come from the bootstrap."""
    resamples: int | None = None
    """Draws for the test: 1,000 (more for many comparisons), or 10,000 for randomization."""
    correction: Correction = "holm"
    """How each metric's p-values allow for the number of systems and groups compared."""
    seed: int = 0
    """Fixes the draws."""

    def __post_init__(self) -> None:
        check_choices(self, test=Test, correction=Correction)
        check_ranges(self, {"resamples": (100, 100_000), "seed": (0, 2**32 - 1)})

    def draws(self, comparisons: int, pairs: int = 0) -> tuple[int, int | None]:
        """How many resamples, and how many trials of randomization.

        The least p-value is 1 / draws, and it must stay well below the level once corrected,
        both for the `comparisons` with the baseline and for all the `pairs` of systems.
        """
        enough = min(max(100 * comparisons, 40 * pairs), 20_000)
        if self.test == "randomization":
            return 1000, self.resamples or max(10_000, enough)
        return self.resamples or max(1000, enough), None
