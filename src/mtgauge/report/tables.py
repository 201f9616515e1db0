"""What a comparison found, and how its tables are laid out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import PurePath
from statistics import fmean
from typing import Any

from mtgauge.core.errors import counted
from mtgauge.core.segments import Metric, chunked
from mtgauge.report.sheets import Sheet, SheetCell

Interval = tuple[float, float]
MEAN = "mean"
"""Stands for the pair in the table of means over the language pairs."""
PAGE_COLUMNS = 8
"""So many columns of scores fit across a paper's page."""
CLUSTERS = "Each system in a cluster is significantly better than each in a later one."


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
    cluster: int | None = None
    p_pairs: Mapping[str, float] | None = None
    """The p-value against each other system, corrected for all the pairs in the table."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The parts of the score, such as BLEU's brevity penalty."""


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
        return ", ".join(filter(None, (self.pair, group, counted(self.segments, "segment"))))

    @property
    def labels(self) -> list[str]:
        return short_names(list(self.cells))

    @property
    def baseline(self) -> str:
        return next(iter(self.cells))

    @cached_property
    def ranked(self) -> dict[str, str]:
        """Each system's label, from the best by the first metric to the worst."""
        labels = dict(zip(self.cells, self.labels, strict=True))
        ranks = {name: next(iter(row.values())).rank for name, row in self.cells.items()}
        return {name: labels[name] for name in sorted(ranks, key=lambda n: ranks[n] or math.inf)}


def short_names(names: Sequence[str]) -> list[str]:
    """Return paths without the folders and the file name that they all share."""
    paths = [PurePath(name).parts for name in names]
    if min(map(len, paths)) < 2 or len(paths) < 2:
        return list(names)
    start, shared_end = _shared(paths), _shared([path[::-1] for path in paths])
    short = ["/".join(path[start : len(path) - shared_end]) for path in paths]
    return short if all(short) and len(set(short)) == len(short) else list(names)


def _shared(paths: Sequence[tuple[str, ...]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*paths, strict=False))))


def digits(metric: Metric) -> int:
    """Return the decimals that papers print: 31.2 of 100, 2.47 of 25, and 0.8471 of 1."""
    if metric.top > 50:
        return 1
    return 2 if metric.top > 10 else 4


def number(value: float | None, metric: Metric, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign}z.{digits(metric)}f}"


def verdict(cell: Cell, metric: Metric) -> str:
    """Return good or bad for a significant difference from the baseline, and else nothing."""
    better = ((cell.difference or 0) > 0) == metric.higher_is_better
    return ("good" if better else "bad") if cell.significant else ""


def margin(cell: Cell, metric: Metric) -> str:
    """Return half the interval's width."""
    return number((cell.ci[1] - cell.ci[0]) / 2, metric) if cell.ci else ""


def p_value(cell: Cell) -> str:
    return "" if cell.p is None else f"{max(cell.p, 0.001):.3f}"


def is_best(cell: Cell, table: Table) -> bool:
    return cell.rank == 1 and len(table.cells) > 1


def guide(tables: Sequence[Table]) -> str:
    """Say how to read the tables."""
    text = "± is half the width of the 95% interval."
    tested = [table for table in tables if len(table.cells) > 1]
    if not tested:
        return text
    text += f" The best is in bold. * differs from the baseline at p < 0.05: {_methods(tested)}."
    name = next(iter(tested[0].cells[tested[0].baseline]))
    if any(table.cells[table.baseline][name].cluster for table in tested):
        text += f" The order and the clusters go by {name}. {CLUSTERS}"
    return text


def directions(metrics: Sequence[Metric]) -> list[str]:
    """Return a note that names the metrics that count errors, if there are any."""
    names = [metric.name for metric in metrics if not metric.higher_is_better]
    return [f"Lower is better for {', '.join(names)}."] if names else []


def _methods(tables: Sequence[Table]) -> str:
    """Name the test and, where the tables' tests differ, which tables each is for."""
    several_pairs = len({table.pair for table in tables}) > 1
    scopes: dict[str, dict[str, None]] = {}
    for table in tables:
        scope = f"by {table.by}" if table.by else "overall"
        if several_pairs:
            scope = f"{table.pair or 'no pair'} {scope}"
        scopes.setdefault(table.method, {})[scope] = None
    if len(scopes) == 1:
        return tables[0].method
    return "; ".join(f"{method} ({', '.join(names)})" for method, names in scopes.items())


def signatures(tables: Sequence[Table]) -> list[str]:
    """Return each distinct signature, with its language pairs if there are several."""
    tables = [table for table in tables if table.pair != MEAN] or tables
    pairs: dict[tuple[str, str], dict[str, None]] = {}
    for table in tables:
        for name, cell in next(iter(table.cells.values())).items():
            pairs.setdefault((name, cell.signature), {})[table.pair or "no pair"] = None
    if len({table.pair for table in tables}) == 1:
        return [f"{name}: {signature}" for name, signature in pairs]
    return [f"{name} ({', '.join(of)}): {signature}" for (name, signature), of in pairs.items()]


def score_sheet(table: Table, metrics: Sequence[Metric], ranks: bool = False) -> Sheet:
    """Lay out one table, best system first. The ranks and the clusters are the first metric's."""
    tested, rows = len(table.cells) > 1, []
    firsts = [table.cells[system][metrics[0].name] for system in table.ranked]
    ranks, clustered = ranks and tested, tested and firsts[0].cluster is not None
    for (system, label), first in zip(table.ranked.items(), firsts, strict=True):
        row = [SheetCell(str(first.rank or ""))] if ranks else []
        row.append(SheetCell(label))
        for metric in metrics:
            cell = table.cells[system][metric.name]
            row.append(
                SheetCell(number(cell.score, metric), margin(cell, metric), is_best(cell, table))
            )
            if tested:
                p = "baseline" if system == table.baseline else p_value(cell)
                row.append(SheetCell(p, star=bool(cell.significant), tone=verdict(cell, metric)))
        rows.append([*row, SheetCell(str(first.cluster))] if clustered else row)
    headings = ["Rank", "System"] if ranks else ["System"]
    for metric in metrics:
        headings += [metric.name, "p"] if tested else [metric.name]
    if clustered:
        headings.append("Cluster")
    rules = [n for n in range(1, len(rows)) if firsts[n].cluster != firsts[n - 1].cluster]
    return Sheet(headings, rows, table.title, (headings.index("System"),), rules)


def paper_sheet(tables: Sequence[Table], metrics: Sequence[Metric]) -> Sheet:
    """Lay out systems by language pairs, as Hendy et al.'s Table 2 does.

    Pairs stand side by side while they fit a page, and further ones go into blocks below.
    """
    across = min(len(tables), max(1, PAGE_COLUMNS // len(metrics)))
    systems = _overall_order(tables)
    labels = dict(zip(systems, short_names(systems), strict=True))
    rows: list[list[SheetCell]] = []
    rules = []

    def entry(table: Table, system: str, metric: Metric) -> SheetCell:
        if system not in table.cells:
            return SheetCell("-")
        cell = table.cells[system][metric.name]
        return SheetCell(
            number(cell.score, metric),
            bold=is_best(cell, table),
            star=bool(cell.significant),
            superscript=cell.cluster if len(table.cells) > 1 else None,
        )

    for block in chunked(tables, across):
        rules += [len(rows), len(rows) + 1]
        padding = [SheetCell()] * ((across - len(block)) * len(metrics))
        pairs = (SheetCell(table.pair or "no pair", span=len(metrics)) for table in block)
        rows.append([SheetCell(), *pairs, *padding])
        for system in systems:
            if any(system in table.cells for table in block):
                scores = (entry(table, system, metric) for table in block for metric in metrics)
                rows.append([SheetCell(labels[system]), *scores, *padding])
    headings = ["System", *(metric.name for _ in range(across) for metric in metrics)]
    return Sheet(headings, rows, "Systems by language pair", rules=rules)


def _overall_order(tables: Sequence[Table]) -> list[str]:
    """Sort the systems by their mean over the pairs. Those that lack one go by their places."""
    places: dict[str, list[float]] = {}
    for table in tables:
        for place, system in enumerate(table.ranked):
            places.setdefault(system, []).append((place + 0.5) / len(table.cells))
    means = [system for table in tables if table.pair == MEAN for system in table.ranked]
    others = (system for system in places if system not in means)
    return [*means, *sorted(others, key=lambda system: fmean(places[system]))]


def paper_guide(tables: Sequence[Table]) -> str:
    """Say how to read the table of systems by language pairs."""
    tested = [table for table in tables if len(table.cells) > 1]
    if not tested:
        return "A dash stands for a missing score."
    baselines: dict[str, list[str]] = {}
    for table in tested:
        baselines.setdefault(table.labels[0], []).append(table.pair or "no pair")
    named = [f"{name} in {', '.join(pairs)}" for name, pairs in baselines.items()]
    return (
        f"The best is in bold. A superscript is the system's cluster. {CLUSTERS} * differs from "
        f"the baseline ({'; '.join(named if named[1:] else baselines)}) at p < 0.05: "
        f"{_methods(tested)}."
    )
