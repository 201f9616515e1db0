"""What `correlate` found, laid out as tables. WMT's measures come first where there are any."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mtgauge.core.errors import counted
from mtgauge.report.sheets import WRITERS, Sheet, SheetCell
from mtgauge.report.tables import short_names
from mtgauge.stats.options import LEVEL

ByMetric = Mapping[str, Mapping[str, Any]]
"""Each metric's figures, overall or for one language pair."""
WMT = {"pair_accuracy": "Pair accuracy", "acc_eq": "acc_eq", "spa": "SPA", "average": "Average"}
SPANS = {"span_f1": "Span F1", "span_f1_all_marked": "With all marked"}
CORRELATIONS = {"spearman": "Spearman", "pearson": "Pearson", "kendall": "Kendall"}


def text(overall: ByMetric, format: str, warnings: Sequence[str] = ()) -> str:
    """Return the tables as a plain table, or as markdown, latex or html."""
    parts = sheets(overall), notes(overall), signatures(overall)
    if format == "table":
        from mtgauge.report.screen import as_text

        return as_text(*parts)
    if format != "html":
        return WRITERS[format](*parts)
    from mtgauge.report.page import render

    context = dict(zip(("sheets", "notes", "signatures"), parts, strict=True))
    return render("agreement.html", warnings=warnings, data=None, **context)


def sheets(overall: ByMetric) -> list[Sheet]:
    pairs = list(dict.fromkeys(pair for figures in overall.values() for pair in figures["pairs"]))
    labels = short_names(pairs) if pairs[1:] else [Path(pairs[0]).name]
    by_pair = {
        label: {name: one["pairs"][pair] for name, one in overall.items() if pair in one["pairs"]}
        for pair, label in zip(pairs, labels, strict=True)
    }
    made = []
    if len(ranked := _having(by_pair, "average")) > 1:
        made.append(_summary(overall, ranked))
    for title, headings, lead in (
        ("Choosing among a source's outputs, and among systems", WMT, "average"),
        ("Error spans", SPANS, "span_f1"),
        ("Correlations over all rows", CORRELATIONS, "spearman"),
    ):
        if scopes := _having(by_pair, lead):
            mean = {n: one for n, one in overall.items() if one["pairs"].keys() == set(pairs)}
            scopes |= {"Mean": mean} if len(scopes) > 1 else {}
            made.append(_sheet(title, scopes, headings, lead))
    return made


def notes(overall: ByMetric) -> list[str]:
    """Say how to read the tables."""
    lines = ["± is half the width of the 95% interval."]
    has_systems = any("average" in figures for figures in overall.values())
    if has_systems:
        lines.append("Average is the mean of acc_eq and SPA, by which WMT ranks metrics.")
    if len(overall) > 1:
        tested = "Average or Spearman" if has_systems else "Spearman"
        lines.append(
            f"The best is in bold. p tests {tested} against the first row's, and * marks "
            "p < 0.05. Metrics share a rank unless one of them is significantly better."
        )
    if opposed := [name for name, figures in overall.items() if figures["opposed"]]:
        lines.append(
            f"The scale of {', '.join(opposed)} runs against people's, so there a good correlation "
            "is negative."
        )
    return [" ".join(lines)]


def signatures(overall: ByMetric) -> list[str]:
    return [f"{name}: {one['signature']}" for name, one in overall.items() if one["signature"]]


def _having(by_pair: Mapping[str, ByMetric], measure: str) -> dict[str, ByMetric]:
    return {
        label: by_metric
        for label, by_metric in by_pair.items()
        if any(measure in figures for figures in by_metric.values())
    }


def _merit(figures: Mapping[str, Any], measure: str) -> float:
    """Return what to sort by. A correlation should be negative where the scales are opposed."""
    if (value := figures.get(measure)) is None:
        return -2
    return float(-value if figures["opposed"] and measure in CORRELATIONS else value)


def _best_first(by_metric: ByMetric, measure: str) -> list[str]:
    return sorted(by_metric, key=lambda name: -_merit(by_metric[name], measure))


def _entry(by_metric: ByMetric, name: str, measure: str, with_margin: bool = True) -> SheetCell:
    if (value := by_metric.get(name, {}).get(measure)) is None:
        return SheetCell("-")
    merits = [_merit(figures, measure) for figures in by_metric.values()]
    is_best = min(merits) < _merit(by_metric[name], measure) == max(merits)
    interval = with_margin and by_metric[name]["ci"][measure]
    margin = f"{(interval[1] - interval[0]) / 2:.3f}" if interval else ""
    return SheetCell(f"{value:z.3f}", margin, bold=is_best)


def _summary(overall: ByMetric, by_pair: Mapping[str, ByMetric]) -> Sheet:
    """Return the table of a WMT findings paper: metrics by language pairs."""
    columns = [(label, measure) for label in by_pair for measure in ("acc_eq", "spa")]
    rows: list[list[SheetCell | str]] = [
        [
            *(str(overall[name]["rank"] or ""), name, _entry(overall, name, "average")),
            *(_entry(by_pair[label], name, measure, False) for label, measure in columns),
        ]
        for name in _best_first(overall, "average")
    ]
    headings = ["Rank", "Metric", "Average", *(f"{label}\n{WMT[m]}" for label, m in columns)]
    return Sheet(headings, rows, f"Ranking over {counted(len(by_pair), 'language pair')}", (1,))


def _sheet(
    title: str, scopes: Mapping[str, ByMetric], headings: Mapping[str, str], lead: str
) -> Sheet:
    """Return a table with a block of rows for each language pair, the best metric first."""
    if lead == "span_f1":  # Most metrics mark no errors.
        scopes = {
            label: {name: one for name, one in by_metric.items() if one.get(lead) is not None}
            for label, by_metric in scopes.items()
        }
    tested = any(len(by_metric) > 1 for by_metric in scopes.values())
    has_systems = any("average" in one for scope in scopes.values() for one in scope.values())
    is_ranked = tested and lead == ("average" if has_systems else "spearman")

    has_blocks = len(scopes) > 1

    def block(label: str, by_metric: ByMetric) -> Iterator[list[SheetCell | str]]:
        order = _best_first(by_metric, lead)
        for name in order:
            figures = by_metric[name]
            row: list[SheetCell | str] = (
                [label, name, f"{figures['n']:,}"] if has_blocks else [name]
            )
            row += [str(figures["rank"] or "")] if is_ranked else []
            row += [_entry(by_metric, name, measure) for measure in headings]
            if tested:
                p = figures["p"].get(order[0], {}).get(lead)
                row.append("" if p is None else SheetCell(f"{max(p, 0.001):.3f}", star=p < LEVEL))
            yield row

    rows, rules = list[list[SheetCell | str]](), []
    for label, by_metric in scopes.items():
        rules.append(len(rows))
        rows += block(label, by_metric)
    columns = [*(["Rank"] if is_ranked else []), *headings.values(), *(["p"] if tested else [])]
    if has_blocks:
        return Sheet(["Pair", "Metric", "n", *columns], rows, title, (0, 1), rules)
    size = max((figures["n"] for figures in by_metric.values()), default=0)
    return Sheet(["Metric", *columns], rows, f"{title}: {label}, {counted(size, 'segment')}")
