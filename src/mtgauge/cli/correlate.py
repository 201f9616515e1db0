"""`mtgauge correlate`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from mtgauge.checks.options import CheckOptions
from mtgauge.cli import options
from mtgauge.cli.options import option
from mtgauge.core.files import Output


def correlate(
    *tables: Annotated[str, option("FILE")],
    human: Annotated[str, option()],
    metrics: options.Metrics = (),
    scores: Annotated[Sequence[str], option("--scores", many=True)] = (),
    resamples: Annotated[int, option()] = 1000,
    format: Annotated[Literal["table", "json"], option()] = "table",
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    skip_check: options.SkippedChecks = (),
) -> int:
    """Measure how well metrics agree with human scores.

    Args:
        tables: Tables, such as one for each language pair. Or give line-aligned files.
        human: The column of human scores, or a file with one a line, or a WMT gold file.
        metrics: Metrics to compute, or columns. gauge unless this or --scores is given.
        scores: Columns or files that hold a metric's scores already.
        resamples: Bootstrap samples for the intervals and the paired tests.
        format: How to print the result.
        skip_check: A check that is not to lower the scores of gauge or the judge.
    """
    from mtgauge.cli.results import show_usage
    from mtgauge.cli.terminal import reporting
    from mtgauge.comparing.correlate import Correlator
    from mtgauge.formats.read import read_input

    with reporting("Scoring") as progress:
        checks = CheckOptions(skip_check=skip_check)
        correlator = Correlator(human, metrics, scores, resamples, scoring, checks)
        evaluator, columns = correlator.evaluator, correlator.columns
        needs = evaluator.needs if evaluator else ()
        if tables or needs or columns or files.paths:
            inputs = [read_input(one, files, reading, needs, columns) for one in tables or [None]]
            by_metric = correlator.run(inputs, progress)
        else:
            by_metric = correlator.run_on_numbers(reading.pair)
    show_usage(evaluator.scorers if evaluator else ())
    if format == "json":
        with Output(None).text() as out:
            print(json.dumps(by_metric, indent=2, ensure_ascii=False), file=out)
    else:
        _show(by_metric)
    return int(any(one["failed"] for one in by_metric.values()))


def _show(by_metric: Mapping[str, Mapping[str, Any]]) -> None:
    from mtgauge.cli import terminal
    from mtgauge.cli.terminal import note, printable
    from mtgauge.report.tables import short_names
    from mtgauge.stats.correlation import KINDS

    first, *others = by_metric
    pairs = list(by_metric[first]["pairs"])
    labels: dict[str | None, str] = {pairs[0]: Path(pairs[0]).name}
    if pairs[1:]:
        labels = {**dict(zip(pairs, short_names(pairs), strict=True)), None: "Mean"}
    table = terminal.table()
    for heading in ("Pair", "Metric"):
        table.add_column(heading, overflow="fold")
    for heading in ("n", *map(str.title, KINDS), *(["p"] if others else [])):
        table.add_column(heading, justify="right")
    for pair, label in labels.items():
        for name, overall in by_metric.items():
            figures = overall["pairs"][pair] if pair else overall
            cells = [_with_interval(figures[kind], figures["ci"][kind]) for kind in KINDS]
            if (p := figures["p"].get(first, {}).get("spearman")) is not None:
                cells.append(f"{max(p, 0.001):.3f}")
            table.add_row(printable(label), printable(name), f"{figures['n']:,}", *cells)
    terminal.data.print(table)
    tests = f" p tests Spearman against {first}'s." if others else ""
    note(f"In brackets: 95% intervals.{tests}")
    for figures in by_metric.values():
        if figures["signature"]:
            note(figures["signature"])


def _with_interval(value: float | None, interval: Sequence[float] | None) -> str:
    if value is None or interval is None:
        return "undefined"
    return f"{value:.3f} [{interval[0]:.2f}, {interval[1]:.2f}]"
