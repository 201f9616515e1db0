"""The plain data of a policy. Its file holds the same fields under the same names."""

from collections.abc import Mapping
from dataclasses import dataclass

from mtgauge.languages import Pair


@dataclass(frozen=True)
class Scale:
    """The scores that a threshold is tied to."""

    name: str
    """What `-m` takes, or the column that holds them."""
    signature: str
    higher_is_better: bool

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    def reaches(self, value: float, threshold: float) -> bool:
        return self.sign * value >= self.sign * threshold


@dataclass(frozen=True)
class Band:
    """The doubtful scores, from `edge` to the rule's threshold. The second metric decides them."""

    edge: float
    threshold: float
    """The second metric's."""


@dataclass(frozen=True)
class Rule:
    threshold: float | None
    """The worst score that is accepted outright. None accepts nothing."""
    band: Band | None = None


@dataclass(frozen=True)
class Point:
    """The rule for one risk, and what it does to the sample, in shares from 0 to 1."""

    risk: float
    rule: Rule
    segments: float
    words: float
    bad: float
    """Of the accepted segments."""
    doubtful: float


@dataclass(frozen=True)
class Calibration:
    """What one sample supports. `held` counts the segments that are flagged or have no score."""

    labels: int
    bad: int
    held: int
    chosen: Point
    curve: tuple[Point, ...]
    advice: tuple[str, ...]


@dataclass(frozen=True)
class Terms:
    """What is promised, and what the promise is tied to."""

    risk: float
    confidence: float
    bad: str
    """What made a segment of the sample bad, in words."""
    pooled: bool
    """The promise is for the pairs' mix, and not for each."""
    metric: Scale
    cascade: Scale | None
    checks: str
    arguments: tuple[str, ...] = ()
    """Those of `calibrate` that made it, but for its metrics. The first release stored none."""

    @property
    def promise(self) -> str:
        return (
            f"With {percent(self.confidence)} confidence, at most {percent(self.risk)} of the "
            f"accepted segments are bad ({self.bad}), in text like the calibration sample"
            f"{', with its mix of language pairs' * self.pooled}."
        )


Calibrations = Mapping[Pair | None, Calibration]
"""By language pair. None stands for text whose languages are not known."""


def percent(share: float) -> str:
    return f"{100 * share:g}%"
