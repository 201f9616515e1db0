"""The options of `rerank`. This module loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from mtgauge.core.errors import InputError, option
from mtgauge.core.options import changed, check_ranges

MAX_CANDIDATES = 4096
"""The most that one source may have. Minimum Bayes risk compares every pair of them."""


def usual_metric(mbr: bool) -> str:
    return "chrf" if mbr else "gauge"


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Which candidates belong to one source."""

    n: int | None = None
    """How many consecutive lines or rows each source has."""
    group_column: str | None = None
    """The column whose value a source's rows share, if not the source itself."""
    candidate_column: Sequence[str] = ()
    """The columns of candidates, where a table has one row a source. A cell may be a list."""

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral | None):
            raise InputError(f"{option('n')} must be a whole number, not {self.n!r}.")
        check_ranges(self, {"n": (1, MAX_CANDIDATES)})
        named = self.candidate_column
        object.__setattr__(
            self, "candidate_column", (named,) if isinstance(named, str) else (*named,)
        )
        if len(given := changed(self)) > 1:
            raise InputError(f"Give only one of {' and '.join(map(option, given))}.")
