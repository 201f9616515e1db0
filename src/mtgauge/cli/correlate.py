"""`mtgauge correlate`."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from mtgauge.cli import options
from mtgauge.cli.options import keywords, option, read_input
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
    from mtgauge.cli.summary import show_usage
    from mtgauge.cli.terminal import reporting
    from mtgauge.comparing.correlate import correlate as run
    from mtgauge.scoring.evaluator import Evaluator
    from mtgauge.scoring.registry import is_metric

    scores = [*scores, *(name for name in metrics if not is_metric(name))]
    metrics = list(filter(is_metric, metrics)) or ([] if scores else ["gauge"])
    with reporting("Scoring") as progress:
        settings = keywords(scoring) | {"skip_check": skip_check}
        evaluator = Evaluator(metrics, **settings) if metrics else None
        columns = [
            name for name in (human, *scores) if not Path(name).exists() or Path(name).is_dir()
        ]
        needs = evaluator.needs if evaluator else ()
        inputs = None  # Files of numbers need no text beside them.
        if tables or needs or columns or files != options.NO_FILES:
            inputs = [read_input(one, files, reading, needs, columns) for one in tables or [None]]
        found = run(
            inputs,
            pair=None if inputs else reading.pair,
            human=human,
            metrics=evaluator,
            scores=scores,
            resamples=resamples,
            progress=progress,
        )
    show_usage(evaluator.scorers if evaluator else ())
    if format == "json":
        with Output(None).text() as out:
            print(json.dumps(found, indent=2, ensure_ascii=False), file=out)
    else:
        _show(found)
    return int(any(one["failed"] for one in found.values()))


def _show(found: Mapping[str, Mapping[str, Any]]) -> None:
    from rich import box
    from rich.table import Table

    from mtgauge.cli.terminal import data, note, printable
    from mtgauge.report.tables import short_names
    from mtgauge.stats.correlation import KINDS

    first, *others = found
    pairs = list(found[first]["pairs"])
    labels = dict(
        zip(pairs, short_names(pairs) if pairs[1:] else [Path(pairs[0]).name], strict=True)
    )
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Pair", "Metric"):
        table.add_column(heading, overflow="fold")
    for heading in ("n", *map(str.title, KINDS), *["p"] * bool(others)):
        table.add_column(heading, justify="right")
    for pair in [*pairs, None][: len(pairs) + (len(pairs) > 1)]:
        for name, figures in found.items():
            own = figures["pairs"][pair] if pair else figures
            cells = [_with_interval(own[kind], own["ci"][kind]) for kind in KINDS]
            p = own["p"].get(first, {}).get("spearman")
            cells += ["" if p is None else f"{max(p, 0.001):.3f}"] * bool(others)
            table.add_row(
                printable(labels[pair] if pair else "Mean"),
                printable(name),
                f"{own['n']:,}",
                *cells,
            )
    data.print(table)
    note("In brackets: 95% intervals." + f" p tests Spearman against {first}'s." * bool(others))
    for figures in found.values():
        if figures["signature"]:
            note(figures["signature"])


def _with_interval(value: float | None, interval: Sequence[float] | None) -> str:
    if value is None or interval is None:
        return "undefined"
    return f"{value:.3f} [{interval[0]:.2f}, {interval[1]:.2f}]"
