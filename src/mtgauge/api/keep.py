"""Which results to keep, for cleaning a corpus."""

import math
from dataclasses import dataclass

from mtgauge.errors import InputError
from mtgauge.segments import Result


@dataclass(frozen=True, kw_only=True)
class Keep:
    keep_above: float | None = None
    """Write only the segments that the first metric scores above this."""
    keep_below: float | None = None
    """Write only those that it scores below this."""
    drop_flagged: bool = False
    """Leave out the segments that fail a check, whatever they score."""

    def __post_init__(self) -> None:
        above, below = self.keep_above, self.keep_below
        if any(bound is not None and not math.isfinite(bound) for bound in (above, below)):
            raise InputError("--keep-above and --keep-below take a number, such as 70.")
        if above is not None and below is not None and above >= below:
            raise InputError(f"No score is both above {above:g} and below {below:g}.")

    @property
    def is_filter(self) -> bool:
        return self.drop_flagged or self.keep_above is not None or self.keep_below is not None

    def __call__(self, result: Result) -> bool:
        """A segment with no score is neither above nor below anything."""
        value, above, below = result.score, self.keep_above, self.keep_below
        return (
            not (self.drop_flagged and result.flags)
            and (above is None or (value is not None and value > above))
            and (below is None or (value is not None and value < below))
        )


EVERYTHING = Keep()
