"""What a comparison found, as the tables and the page read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import PurePath

from mtgauge.segments import Metric

Interval = tuple[float, float]
MEAN = "mean"
"""Stands for the pair in the table of means over the language pairs."""


@dataclass(frozen=True, kw_only=True)
class Cell:
    """One system under one metric. None stands for what cannot be computed or does not apply."""

    score: float | None = None
    ci: Interval | None = None
    p: float | None = None
    signature: str
    p_uncorrected: float | None = None
    significant: bool | None = None
    difference: float | None = None
    difference_ci: Interval | None = None
    rank: int | None = None
    n: int
    """The segments that the score rests on."""


@dataclass(frozen=True)
class Table:
    """The systems on one set of segments: cells by system and then by metric, baseline first."""

    cells: Mapping[str, Mapping[str, Cell]]
    segments: int
    method: str
    """How the p-values came about, in words."""
    pair: str | None = None
    by: str | None = None
    group: str | None = None

    @property
    def title(self) -> str:
        group = self.by and f"{self.by}: {self.group or '(none)'}"
        size = f"{self.segments:,} segment{'s' * (self.segments != 1)}"
        return ", ".join(filter(None, (self.pair, group, size)))

    @property
    def labels(self) -> list[str]:
        return short_names(list(self.cells))


def short_names(names: Sequence[str]) -> list[str]:
    """Paths without the folders and the file name that they all share."""
    paths = [PurePath(name).parts for name in names]
    if min(map(len, paths)) < 2 or len(paths) < 2:
        return list(names)
    start, shared_end = _shared(paths), _shared([path[::-1] for path in paths])
    short = ["/".join(path[start : len(path) - shared_end]) for path in paths]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def _shared(paths: Sequence[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def digits(metric: Metric) -> int:
    """The decimals that papers print: 31.2, or 0.8471 on a scale of 0-1."""
    return 1 if metric.top > 10 else 4


def number(value: float | None, metric: Metric, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}z.{digits(metric)}f}"


def verdict(cell: Cell, metric: Metric) -> str:
    """good or bad for a significant difference from the baseline, and otherwise nothing."""
    better = ((cell.difference or 0) > 0) == metric.higher_is_better
    return ("good" if better else "bad") if cell.significant else ""


def margin(cell: Cell, metric: Metric) -> str:
    """Half the interval's width."""
    return number((cell.ci[1] - cell.ci[0]) / 2, metric) if cell.ci else ""


def p_value(cell: Cell) -> str:
    return "" if cell.p is None else f"{max(cell.p, 0.001):.3f}"


def is_best(cell: Cell, table: Table) -> bool:
    return cell.rank == 1 and len(table.cells) > 1


def legend(tables: Sequence[Table]) -> list[str]:
    """How to read the tables, and then each distinct signature."""
    lines = ["± is half the width of the 95% interval."]
    if methods := dict.fromkeys(t.method for t in tables if len(t.cells) > 1):
        lines[0] += " The best is in bold. * differs from the baseline, the first, at p < 0.05"
        lines[0] += f": {'; '.join(methods)}."
    signatures = (
        f"{name}: {cell.signature}"
        for table in tables
        for name, cell in next(iter(table.cells.values())).items()
        if table.pair != MEAN or len(tables) == 1
    )
    return [*lines, *dict.fromkeys(signatures)]
