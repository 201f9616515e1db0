"""`mtgauge compare`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.checks.options import CheckOptions
from mtgauge.cli import options
from mtgauge.cli.options import option
from mtgauge.core.files import Output, suffix_of
from mtgauge.core.options import named_files
from mtgauge.stats.options import SignificanceOptions

if TYPE_CHECKING:
    from rich.console import Console

    from mtgauge.comparing.run import Comparison
    from mtgauge.formats.systems import Corpus

Format = Literal["table", "json", "markdown", "latex"]
Names = Annotated[Sequence[str], option(many=True)]
TestFlags = Annotated[SignificanceOptions, Parameter(name="*", group=Group("Tests", sort_key=1))]
COLOURS = {"good": "green", "bad": "red"}
USUAL_TESTS = SignificanceOptions()


def compare(
    *inputs: Annotated[str, option("FILE")],
    metrics: options.Metrics = (),
    output: options.Output = None,
    format: Annotated[Format | None, option()] = None,
    by: Names = (),
    baseline: Annotated[str | None, option()] = None,
    systems: Names = (),
    names: Names = (),
    system_column: Annotated[str | None, option(group=options.READING)] = None,
    files: options.FileFlags = options.NO_FILES,
    testing: TestFlags = USUAL_TESTS,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    skip_check: options.SkippedChecks = (),
) -> int:
    """Compare systems, with intervals and significance tests.

    Args:
        inputs: A table, a folder of test sets and outputs, or WMT XML. Or give files with -t.
        metrics: bleu and chrf unless given, or gauge where there are no references.
        output: A report (.html), or the tables as .json, .md or .tex.
        format: How to print the tables.
        by: Breakdowns: length, document, a column, or a file with one label a line.
        baseline: The system that the others are tested against. The first unless given.
        systems: The systems to keep, by name or pattern, or a table's columns of translations.
        names: A name for each file of -t.
        system_column: The column that names each row's system, if not system, engine or model.
        skip_check: A check that is not to lower the scores of gauge or the judge.
    """
    from mtgauge.cli import terminal
    from mtgauge.cli.results import show_usage
    from mtgauge.comparing.inputs import from_files
    from mtgauge.comparing.run import Selection, compare_systems, format_of

    output = None if output == "-" else output
    is_report = output is not None and suffix_of(output) in (".html", ".htm")
    form = format or (format_of(output) if output and not is_report else "table")
    destination = Output(output, (*inputs, *files.paths, *by, *named_files(scoring)))

    def load() -> "list[Corpus]":
        corpora = from_files(
            inputs,
            files,
            reading,
            names=names,
            systems=systems,
            system_column=system_column,
            labels=by,
        )
        destination.guard(file for corpus in corpora for file in corpus.files)
        return corpora

    selection, checks = Selection(systems, baseline, by), CheckOptions(skip_check=skip_check)
    with terminal.reporting("Scoring") as progress:
        comparison = compare_systems(load, selection, metrics, testing, scoring, checks, progress)
    if is_report:
        with destination.text() as out:
            out.write(comparison.text("html"))
    _write(comparison, form, Output(None) if is_report else destination)
    show_usage(comparison.evaluator.scorers)
    if is_report:
        terminal.note(f"The report is in {output}.", "none")
    return int(not comparison.is_whole)


def _write(comparison: "Comparison", form: str, output: Output) -> None:
    from mtgauge.cli import terminal
    from mtgauge.report.tables import legend

    with output.text(styled=form == "table") as out:
        if form != "table":
            out.write(comparison.text(form))
            return
        _show(terminal.console(out), comparison)
    for line in legend(comparison.tables):
        terminal.note(line)


def _show(console: "Console", comparison: "Comparison") -> None:
    from rich.text import Text

    from mtgauge.cli import terminal
    from mtgauge.cli.terminal import printable
    from mtgauge.report.tables import is_best, margin, number, p_value, verdict

    for table in comparison.tables:
        tested, shown = len(table.cells) > 1, terminal.table()
        shown.collapse_padding = True
        if tested:
            shown.add_column("Rank", justify="right")
        shown.add_column("System")
        for metric in comparison.metrics:
            shown.add_column(printable(metric.name), justify="right")
            if tested:
                shown.add_column("p", justify="right")
        for label, cells in zip(table.labels, table.cells.values(), strict=True):
            row = [Text(str(cells[comparison.metrics[0].name].rank or ""))] if tested else []
            row.append(Text(printable(label)))
            for metric in comparison.metrics:
                cell = cells[metric.name]
                score = number(cell.score, metric), "bold" if is_best(cell, table) else ""
                interval = f" ± {margin(cell, metric)}" if cell.ci else ""
                row.append(Text.assemble(score, (interval, "dim")))
                if tested:
                    style = COLOURS.get(verdict(cell, metric), "")
                    row.append(Text(p_value(cell) + ("*" if cell.significant else " "), style))
            shown.add_row(*row)
        # Too wide a table runs past the edge: cutting a number short would misstate it.
        shown.width = console.measure(shown, options=console.options.update_width(9999)).maximum
        console.print(Text(printable(table.title), "bold"))
        console.print(shown, crop=False)
