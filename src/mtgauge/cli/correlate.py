"""`mtgauge correlate`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from mtgauge.checks.options import CheckOptions
from mtgauge.cli import options
from mtgauge.cli.options import option
from mtgauge.core.files import Output

Format = Literal["table", "json", "markdown", "latex", "html"]


def correlate(
    *tables: Annotated[str, option("FILE")],
    human: Annotated[str | None, option()] = None,
    metrics: options.Metrics = (),
    scores: Annotated[Sequence[str], option("--scores", many=True)] = (),
    lower_is_better: Annotated[Sequence[str], option(many=True)] = (),
    with_references: Annotated[bool, option()] = False,
    resamples: Annotated[int, option()] = 1000,
    output: options.Output = None,
    format: Annotated[Format | None, option()] = None,
    system_column: Annotated[str | None, option(group=options.READING)] = None,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    skip_check: options.SkippedChecks = (),
) -> int:
    """Measure how well metrics agree with human scores, as WMT does.

    Args:
        tables: Tables, or an mt-metrics-eval folder. Or give line-aligned files.
        human: A column, a file with a score a line, a WMT gold file, or a folder's kind, as mqm.
        metrics: Metrics to compute, or columns. gauge unless there are scores already.
        scores: Columns or files that hold a metric's scores, or a folder's metrics to keep.
        lower_is_better: Those of --scores and --human that count errors.
        with_references: Judge a folder's rated human translations too.
        resamples: Bootstrap samples for the intervals and the paired tests.
        output: The tables as .html, .json, .md or .tex.
        format: How to print the tables.
        system_column: The column that names each row's system, if not system, engine or model.
        skip_check: A check that is not to lower the scores of gauge or the judge.
    """
    from mtgauge.cli import terminal
    from mtgauge.cli.terminal import show_usage
    from mtgauge.comparing.correlate import CorrelateOptions, Correlator
    from mtgauge.comparing.output import format_of
    from mtgauge.formats.campaign import is_campaign
    from mtgauge.report import agreement as report
    from mtgauge.report import screen

    form = format or (format_of(output) if output and output != "-" else "table")
    destination = Output(output, (*tables, *files.paths))
    asked = CorrelateOptions(
        human=human,
        scores=scores,
        lower_is_better=lower_is_better,
        systems=system_column,
        with_references=with_references,
        resamples=resamples,
    )
    with terminal.reporting("Scoring") as progress:
        checks = CheckOptions(skip_check=skip_check)
        correlator = Correlator(metrics, asked, scoring, checks, any(map(is_campaign, tables)))
        inputs = correlator.read_files(tables, reading, files)
        destination.guard(correlator.files(inputs))
        agreement = correlator.run(inputs, progress)
    show_usage(correlator.evaluator.scorers if correlator.evaluator else ())
    with destination.text(styled=form == "table") as out:
        if form == "table":
            for sheet in report.sheets(agreement):
                screen.show_sheet(screen.console(out), sheet)
        else:
            out.write(agreement.text(form))
    if form == "table":
        for line in (*report.notes(agreement), *report.signatures(agreement)):
            terminal.note(line)
    return int(any(figures["failed"] for figures in agreement.values()))
