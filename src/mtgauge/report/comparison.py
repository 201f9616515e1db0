"""The page that compares systems: the tables, a plot for each metric, and the segments."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.formats.corpus import Corpus
from mtgauge.report import findings
from mtgauge.report.findings import Table
from mtgauge.report.page import render
from mtgauge.segments import Metric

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
        room = (high - low) / 12 or 1
        return Axis(low - room, high + room)

    def at(self, value: float) -> float:
        """In percent of the width."""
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
    tables: Sequence[Table], metrics: Sequence[Metric], scored: Sequence[Scored]
) -> str:
    wholes = [table for table in tables if table.by is None]
    panels = [
        {
            "table": whole,
            "breakdowns": _breakdowns([t for t in tables if t.by and t.pair == whole.pair]),
            "plots": [
                _plot(whole, metric, scored[index][1][metric] if index < len(scored) else None)
                for metric in metrics
            ],
        }
        for index, whole in enumerate(wholes)
    ]
    data = {
        "metrics": [
            {"name": m.name, "sign": 1 if m.higher_is_better else -1, "digits": findings.digits(m)}
            for m in metrics
        ],
        "corpora": [_segments(*own, whole) for own, whole in zip(scored, wholes, strict=False)],
    }
    return render(
        "comparison.html",
        panels=panels,
        metrics=metrics,
        legend=findings.legend(tables),
        findings=findings,
        data=data,
    )


def _breakdowns(tables: Sequence[Table]) -> dict[str | None, list[Table]]:
    return {by: [t for t in tables if t.by == by] for by in dict.fromkeys(t.by for t in tables)}


def _plot(table: Table, metric: Metric, scores: Floats | None) -> dict[str, Any]:
    """A mean over language pairs has no `scores` of segments."""
    cells = [own[metric.name] for own in table.cells.values()]
    values = [v for cell in cells for v in (cell.score, *(cell.ci or ())) if v is not None]
    changes = [v for c in cells for v in (c.difference, *(c.difference_ci or ())) if v is not None]
    rows: list[dict[str, Any]] = [
        {"label": label, "cell": cell, "bars": (), "outcomes": None}
        for label, cell in zip(table.labels, cells, strict=True)
    ]
    if scores is not None:
        # Scores past either end of the usual range fall into the end bars.
        within = (own[np.isfinite(own)].clip(0, metric.top) for own in scores)
        counts = np.array([np.histogram(own, BINS, (0, metric.top))[0] for own in within])
        gains = (scores - scores[0]) * (1 if metric.higher_is_better else -1)
        for row, own, gain in zip(rows, counts, gains, strict=True):
            row["bars"] = [(int(n), round(100 * n / max(1, counts.max()))) for n in own]
            outcomes = (gain > 1e-9, np.abs(gain) <= 1e-9, gain < -1e-9)
            row["outcomes"] = [int(outcome.sum()) for outcome in outcomes]
    return {
        "metric": metric,
        "rows": rows,
        "scores": Axis.around(values),
        "changes": Axis.around([0.0, *changes]),
        "spread": Axis(0, metric.top),
    }


def _segments(corpus: Corpus, scores: Mapping[Metric, Floats], table: Table) -> dict[str, Any]:
    def listed(values: Floats, metric: Metric) -> list[list[float | None]]:
        rows = values.round(findings.digits(metric) + 1).tolist()
        return [[value if math.isfinite(value) else None for value in row] for row in rows]

    return {
        "languages": corpus.pair or ["", ""],
        "systems": table.labels,
        "sources": corpus.sources,
        "references": corpus.references,
        "translations": list(corpus.systems.values()),
        "documents": corpus.documents,
        "scores": [listed(values, metric) for metric, values in scores.items()],
    }
