"""The page that compares systems: the tables, a plot for each metric, and the segments."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.segments import Metric
from mtgauge.formats.systems import Corpus
from mtgauge.report import tables as formatting
from mtgauge.report.explanation import BLEU_HEADINGS, TRAITS, Explanation, bleu_figures
from mtgauge.report.page import render, right_to_left
from mtgauge.report.tables import MEAN, Table
from mtgauge.stats.options import LEVEL
from mtgauge.stats.significance import TIE

Floats = NDArray[np.float64]
Scored = tuple[Corpus, Mapping[Metric, Floats], Explanation | None]
"""A corpus, each metric's scores of its segments as [systems, segments], and what explains them."""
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
            "why": scored[index][2] if index < len(scored) else None,
            "has_sources": index < len(scored) and bool(scored[index][0].sources),
            "bleu": bleu_figures(whole),
            "breakdowns": _breakdowns([t for t in tables if t.by and t.pair == whole.pair]),
            "plots": [
                _plot(whole, metric, scored[index][1][metric] if index < len(scored) else None)
                for metric in metrics
            ],
        }
        for index, whole in enumerate(wholes)
    ]
    # A system that is left out is named beside its table.
    refusals = tuple(reason for corpus, *_ in scored for reason in corpus.refused.values())
    traits = [why.traits for *_, why in scored if why and why.traits]
    data = {
        "tie": TIE,
        "rightToLeft": right_to_left(corpus.pair for corpus, *_ in scored),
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
        signatures=[*formatting.signatures(tables), *formatting.signatures(traits)],
        link=_link,
        trait_heading=_heading,
        bleu_headings=BLEU_HEADINGS,
        level=LEVEL,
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


def _link(table: Table, system: str, **choices: str) -> str:
    """Return the address of a figure's segments, or nothing for a mean, which has none."""
    if table.pair == MEAN:
        return ""
    if table.by:
        choices["only"] = _group_key(table.by, table.group or "")
    if system != table.baseline:
        choices.setdefault("second", table.baseline)
    wanted = {"pair": table.pair or "no pair", "first": system, **choices}
    return "#" + urlencode({name: value for name, value in wanted.items() if value})


def _group_key(by: str, group: str) -> str:
    return f"group:{by}: {group or '(none)'}"


def _spread(metric: Metric, scores: Floats) -> Axis:
    """Return the metric's usual range, unless the scores are plainly on another scale."""
    values = scores[np.isfinite(scores)]
    if not len(values) or np.mean((values < 0) | (values > metric.top)) <= 0.2:
        return Axis(0, metric.top)
    low, high = float(values.min()), float(values.max())
    return Axis(low, high if high > low else low + 1)


def _plot(table: Table, metric: Metric, scores: Floats | None) -> dict[str, Any]:
    """A mean over language pairs has no `scores` of segments."""
    cells = [row[metric.name] for row in table.cells.values()]
    values = [v for cell in cells for v in (cell.score, *(cell.ci or ())) if v is not None]
    changes = [v for c in cells for v in (c.difference, *(c.difference_ci or ())) if v is not None]
    rows: list[dict[str, Any]] = [
        {"system": system, "label": label, "cell": cell, "bars": (), "outcomes": None}
        for system, label, cell in zip(table.cells, table.labels, cells, strict=True)
    ]
    spread = Axis(0, metric.top)
    if scores is not None:
        spread = _spread(metric, scores)
        # Scores past either end of the range fall into the end bars.
        edges = np.linspace(spread.low, spread.high, BINS + 1)[1:-1]
        places = (np.searchsorted(edges, one[np.isfinite(one)], "right") for one in scores)
        counts = np.array([np.bincount(one, minlength=BINS) for one in places])
        ranges = [f"score:{a}:{b}" for a, b in pairwise(["-Infinity", *edges.tolist(), "Infinity"])]
        gains = (scores - scores[0]) * (1 if metric.higher_is_better else -1)
        for row, bins, gain in zip(rows, counts, gains, strict=True):
            heights = (100 * bins / max(1, counts.max())).round().astype(int).tolist()
            row["bars"] = list(zip(bins.tolist(), heights, ranges, strict=True))
            outcomes = {"won": gain > TIE, "tied": np.abs(gain) <= TIE, "lost": gain < -TIE}
            row["outcomes"] = {name: int(outcome.sum()) for name, outcome in outcomes.items()}
    return {
        "metric": metric,
        "rows": sorted(rows, key=lambda row: row["cell"].rank or math.inf),
        "scores": Axis.around(values),
        "changes": Axis.around([0.0, *changes]),
        "spread": spread,
    }


def _segments(
    corpus: Corpus, scores: Mapping[Metric, Floats], why: Explanation | None, table: Table
) -> dict[str, Any]:
    def listed(values: Floats) -> list[list[float | None]]:
        rows = values.tolist()  # The page rounds them, and must be the only one to do so.
        return [[value if math.isfinite(value) else None for value in row] for row in rows]

    groups: dict[str, list[int]] = {}
    for by, labels in corpus.columns.items():
        for index, label in enumerate(labels):
            groups.setdefault(_group_key(by, label.strip()), []).append(index)
    segments = {
        "languages": corpus.pair or ["", ""],
        "names": list(table.cells),
        "systems": table.labels,
        "sources": corpus.sources,
        "references": corpus.references,
        "translations": list(corpus.systems.values()),
        "hasTranslations": corpus.has_translations,
        "documents": corpus.documents,
        "groups": groups,
        "scores": [listed(values) for values in scores.values()],
        "flags": [{} for _ in corpus.systems],
        "traits": [],
        "unaligned": [],
    }
    if why:
        segments["flags"] = [
            {n: [(f.name, f.detail) for f in raised] for n, raised in enumerate(flags) if raised}
            for flags in why.flags.values()
        ]
        segments["traits"] = [
            {"name": trait.name, "label": _heading(trait), "values": listed(values.round(2))}
            for trait, values in why.values.items()
        ]
        segments["unaligned"] = why.unaligned
    return segments


def _heading(trait: Metric) -> str:
    return TRAITS[trait.name].replace("\n", " ")
