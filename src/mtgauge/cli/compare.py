"""`mtgauge compare`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import keywords, option
from mtgauge.core.files import Output
from mtgauge.formats.inputs import Files
from mtgauge.stats.options import SignificanceOptions

if TYPE_CHECKING:
    from rich.console import Console

    from mtgauge.comparing.run import Comparison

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
    from mtgauge.cli.summary import show_usage
    from mtgauge.comparing.inputs import from_files
    from mtgauge.comparing.run import compare as run
    from mtgauge.comparing.run import format_of

    output = None if output == "-" else output
    is_report = str(output).lower().removesuffix(".gz").endswith((".html", ".htm"))
    form = format or (format_of(output) if output and not is_report else "table")
    lines = (files.source, files.documents, *files.translation, *files.reference)
    read = (*inputs, *lines, *by, scoring.prompt, scoring.judge_examples)
    destination = Output(output, read)
    with terminal.reporting("Scoring") as progress:
        corpora = from_files(
            inputs,
            Files(**keywords(files)),
            reading,
            names=names,
            systems=systems,
            system_column=system_column,
            labels=by,
        )
        destination.guard(file for corpus in corpora for file in corpus.files)
        found = run(
            corpora,
            metrics=metrics,
            by=by,
            systems=systems,
            baseline=baseline,
            progress=progress,
            skip_check=skip_check,
            **keywords(testing) | keywords(scoring),
        )
    if is_report:
        with destination.text() as out:
            out.write(found.text("html"))
    _write(found, form, Output(None) if is_report else destination)
    show_usage(found.evaluator.scorers)
    if is_report:
        terminal.note(f"The report is in {output}.", "none")
    return int(not found.is_whole)


def _write(found: "Comparison", form: str, output: Output) -> None:
    from mtgauge.cli import terminal
    from mtgauge.report.tables import legend

    with output.text(styled=form == "table") as out:
        if form != "table":
            out.write(found.text(form))
            return
        _show(terminal.console(out), found)
    for line in legend(found.tables):
        terminal.note(line)


def _show(console: "Console", found: "Comparison") -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    from mtgauge.cli.terminal import printable
    from mtgauge.report.tables import is_best, margin, number, p_value, verdict

    for table in found.tables:
        tested = len(table.cells) > 1
        headings = [*["Rank"] * tested, "System"]
        headings += [h for m in found.metrics for h in (printable(m.name), *["p"] * tested)]
        rows = []
        for label, cells in zip(table.labels, table.cells.values(), strict=True):
            rank = cells[found.metrics[0].name].rank
            row = [*[Text(str(rank or ""))] * tested, Text(printable(label))]
            for metric in found.metrics:
                cell = cells[metric.name]
                score = (number(cell.score, metric), "bold" * is_best(cell, table))
                row.append(
                    Text.assemble(score, (f" ± {margin(cell, metric)}" * bool(cell.ci), "dim"))
                )
                style = COLOURS.get(verdict(cell, metric), "")
                row += [Text(p_value(cell) + ("*" if cell.significant else " "), style)] * tested
            rows.append(row)
        shown = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for heading in headings:
            shown.add_column(heading, justify="left" if heading == "System" else "right")
        for row in rows:
            shown.add_row(*row)
        # Too wide a table runs past the edge: cutting a number short would misstate it.
        shown.width = console.measure(shown, options=console.options.update_width(9999)).maximum
        console.print(Text(printable(table.title), "bold"))
        console.print(shown, crop=False)
