"""The options of `calibrate` and `sample`. This module loads nothing heavy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mtgauge.core.errors import InputError, option
from mtgauge.core.options import check_ranges, make_lists

MOST_DRAWN = 50_000


@dataclass(frozen=True, kw_only=True)
class BoundOptions:
    """What counts as a bad segment, and how many of the accepted ones may be bad."""

    bad_below: float | None = None
    """A segment is bad if its human score is below this."""
    bad_above: float | None = None
    """Or if it is above this: an error count, or an edit rate from 0 to 1."""
    bad_label: Sequence[str] = ()
    """Or if it has this label. Labels such as good and bad, or pass and fail, need no option."""
    risk: float = 0.05
    """The largest share of the accepted segments that may be bad."""
    confidence: float = 0.95
    """The probability that the bound holds."""
    pool: bool = False
    """One threshold for all the language pairs. The bound is then for their mix, not for each."""
    cascade: str | None = None
    """A second metric, such as judge, that decides the doubtful segments."""
    band: float = 0.3
    """About what share of the segments the cascade may be asked about."""

    def __post_init__(self) -> None:
        make_lists(self, "bad_label")
        limits = [limit for limit in (self.bad_below, self.bad_above) if limit is not None]
        if len(limits) + bool(self.bad_label) > 1:
            names = f"{option('bad_below')}, {option('bad_above')} and {option('bad_label')}"
            raise InputError(f"Give only one of {names}.")
        if not all(map(math.isfinite, limits)):
            raise InputError(f"What is bad must be set by a number, not {limits[0]}.")
        for name in ("risk", "confidence", "band"):
            if not 1e-6 <= (value := getattr(self, name)) < 1:
                raise InputError(
                    f"{option(name)} is a share between 0 and 1, as 0.05 is for 5%, not {value:g}."
                )
        if self.confidence < 0.5:
            raise InputError(
                f"{option('confidence')} must be at least 0.5, not {self.confidence:g}."
            )


@dataclass(frozen=True, kw_only=True)
class SampleOptions:
    n: int = 300
    """How many segments to draw for each language pair."""
    risk: float = BoundOptions.risk
    """The risk that the sample is to prove. It changes only the advice on the sample's size."""
    confidence: float = BoundOptions.confidence
    seed: int = 0

    def __post_init__(self) -> None:
        check_ranges(self, {"n": (1, MOST_DRAWN)})
        BoundOptions(risk=self.risk, confidence=self.confidence)
