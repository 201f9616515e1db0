"""The page that compares systems: the tables, a plot for each metric, and the segments."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.segments import Metric
from mtgauge.formats.systems import Corpus
from mtgauge.report import tables as formatting
from mtgauge.report.page import render, right_to_left
from mtgauge.report.tables import MEAN, Table
from mtgauge.stats.significance import TIE

Floats = NDArray[np.float64]
Scored = tuple[Corpus, Mapping[Metric, Floats]]
"""A corpus, and each metric's scores of its segments: [systems, segments]."""
BINS = 25


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @staticmethod
    def around(values: Sequence[float]) -> "Axis":
        low, high = min(values, default=0.0), max(values, default=0.0)
        padding = (high - low) / 12 or 1
        return Axis(low - padding, high + padding)

    def at(self, value: float) -> float:
        """Return the value's place, in percent of the width."""
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Two to five round values, each with its place."""
        least = (self.high - self.low) / 5
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= least)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        return [(self.at(n * step), f"{n * step:g}".replace("-", "−")) for n in steps]


def comparison_page(
    tables: Sequence[Table],
    metrics: Sequence[Metric],
    scored: Sequence[Scored],
    warnings: Sequence[str] = (),
) -> str:
    """`scored` has an item for each language pair, in the order of `tables`."""
    wholes = [table for table in tables if table.by is None]
    panels = [
        {
            "table": whole,
            "left_out": _left_out(whole, wholes, scored[index][0] if index < len(scored) else None),
            "breakdowns": _breakdowns([t for t in tables if t.by and t.pair == whole.pair]),
            "plots": [
                _plot(whole, metric, scored[index][1][metric] if index < len(scored) else None)
                for metric in metrics
            ],
        }
        for index, whole in enumerate(wholes)
    ]
    # A system that is left out is named beside its table.
    refusals = tuple(reason for corpus, _ in scored for reason in corpus.refused.values())
    data = {
        "tie": TIE,
        "rightToLeft": right_to_left(corpus.pair for corpus, _ in scored),
        "metrics": [
            {
                "name": m.name,
                "sign": 1 if m.higher_is_better else -1,
                "digits": formatting.digits(m),
            }
            for m in metrics
        ],
        "corpora": [_segments(*one, whole) for one, whole in zip(scored, wholes, strict=False)],
    }
    return render(
        "comparison.html",
        panels=panels,
        metrics=metrics,
        signatures=formatting.signatures(tables),
        warnings=[warning for warning in warnings if not warning.startswith(refusals)],
        formatting=formatting,
        data=data,
    )


def _left_out(table: Table, wholes: Sequence[Table], corpus: Corpus | None) -> list[str]:
    """Return a sentence for each system of the input that this table lacks."""
    refused = corpus.refused if corpus is not None else {}
    lacking = dict.fromkeys(n for whole in wholes for n in whole.cells if n not in table.cells)
    why = "it lacks a language pair" if table.pair == MEAN else "it has no output for this pair"
    return [
        *(f"{name} is left out: {reason}" for name, reason in refused.items()),
        *(f"{name} is left out: {why}." for name in lacking if name not in refused),
    ]


def _breakdowns(tables: Sequence[Table]) -> dict[str | None, list[Table]]:
    return {by: [t for t in tables if t.by == by] for by in dict.fromkeys(t.by for t in tables)}


def _plot(table: Table, metric: Metric, scores: Floats | None) -> dict[str, Any]:
    """A mean over language pairs has no `scores` of segments."""
    cells = [row[metric.name] for row in table.cells.values()]
    values = [v for cell in cells for v in (cell.score, *(cell.ci or ())) if v is not None]
    changes = [v for c in cells for v in (c.difference, *(c.difference_ci or ())) if v is not None]
    rows: list[dict[str, Any]] = [
        {"label": label, "cell": cell, "bars": (), "outcomes": None}
        for label, cell in zip(table.labels, cells, strict=True)
    ]
    if scores is not None:
        # Scores past either end of the usual range fall into the end bars.
        within = (one[np.isfinite(one)].clip(0, metric.top) for one in scores)
        counts = np.array([np.histogram(one, BINS, (0, metric.top))[0] for one in within])
        gains = (scores - scores[0]) * (1 if metric.higher_is_better else -1)
        for row, bins, gain in zip(rows, counts, gains, strict=True):
            row["bars"] = [(int(n), round(100 * n / max(1, counts.max()))) for n in bins]
            outcomes = (gain > TIE, np.abs(gain) <= TIE, gain < -TIE)
            row["outcomes"] = [int(outcome.sum()) for outcome in outcomes]
    return {
        "metric": metric,
        "rows": rows,
        "scores": Axis.around(values),
        "changes": Axis.around([0.0, *changes]),
        "spread": Axis(0, metric.top),
    }


def _segments(corpus: Corpus, scores: Mapping[Metric, Floats], table: Table) -> dict[str, Any]:
    def listed(values: Floats) -> list[list[float | None]]:
        rows = values.tolist()  # The page rounds them, and must be the only one to do so.
        return [[value if math.isfinite(value) else None for value in row] for row in rows]

    return {
        "languages": corpus.pair or ["", ""],
        "names": list(table.cells),
        "systems": table.labels,
        "sources": corpus.sources,
        "references": corpus.references,
        "translations": list(corpus.systems.values()),
        "documents": corpus.documents,
        "scores": [listed(values) for values in scores.values()],
    }
