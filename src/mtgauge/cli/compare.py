"""`mtgauge compare`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

from cyclopts import Group, Parameter

from mtgauge.checks.options import CheckOptions
from mtgauge.cli import options
from mtgauge.cli.options import option
from mtgauge.comparing.options import NO_EXPLANATION, ExplainOptions, Selection
from mtgauge.core.files import Output, suffix_of
from mtgauge.core.options import named_files
from mtgauge.stats.options import SignificanceOptions

if TYPE_CHECKING:
    from mtgauge.comparing.run import Comparison
    from mtgauge.formats.systems import Corpus

Format = Literal["table", "json", "markdown", "latex"]
Names = Annotated[Sequence[str], option(many=True)]
TestFlags = Annotated[SignificanceOptions, Parameter(name="*", group=Group("Tests", sort_key=1))]
ExplainFlags = Annotated[ExplainOptions, Parameter(name="*", group=options.MAIN, negative=())]
USUAL_TESTS = SignificanceOptions()


def compare(
    *inputs: Annotated[str, option("FILE")],
    metrics: options.Metrics = (),
    output: options.Output = None,
    format: Annotated[Format | None, option()] = None,
    scores: Names = (),
    lower_is_better: Names = (),
    explaining: ExplainFlags = NO_EXPLANATION,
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
        inputs: A table, a folder, WMT XML or a test set's name. Or give files with -t.
        metrics: bleu and chrf unless given, or gauge where there are no references.
        output: A report (.html), or the tables as .json, .md or .tex.
        format: How to print the tables.
        scores: Columns of scores from another tool or from people, or a file for each system.
        lower_is_better: Those of --scores that count errors.
        by: Breakdowns: length, document, a column, or a file with one label a line.
        baseline: The system that the others are tested against. The first unless given.
        systems: The systems to keep, by name or pattern, or a table's columns of translations.
        names: A name for each file of -t.
        system_column: The column that names each row's system, if not system, engine or model.
        skip_check: A check that is not to lower the scores of gauge or the judge.
    """
    from mtgauge.cli import terminal
    from mtgauge.cli.terminal import show_usage
    from mtgauge.comparing.output import format_of
    from mtgauge.comparing.reading import Reader
    from mtgauge.comparing.run import compare_systems

    output = None if output == "-" else output
    is_report = output is not None and suffix_of(output) in (".html", ".htm")
    form = format or (format_of(output) if output and not is_report else "table")
    destination = Output(output, (*inputs, *files.paths, *by, *scores, *named_files(scoring)))

    selection = Selection(systems, baseline, by, lower_is_better)

    def load() -> "list[Corpus]":
        reader = Reader(selection, scores, system_column, computes=bool(metrics))
        corpora = reader.from_files(inputs, files, reading, names)
        destination.guard(file for corpus in corpora for file in corpus.files)
        return corpora

    checks = CheckOptions(skip_check=skip_check)
    with terminal.reporting("Scoring") as progress:
        comparison = compare_systems(
            load, selection, metrics, testing, scoring, checks, progress, explaining
        )
    if is_report:
        with destination.text() as out:
            out.write(comparison.text("html"))
    _write(comparison, form, Output(None) if is_report else destination)
    show_usage(comparison.evaluator.scorers if comparison.evaluator else ())
    if is_report:
        terminal.note(f"The report is in {output}.", "none")
    return int(not comparison.is_whole)


def _write(comparison: "Comparison", form: str, output: Output) -> None:
    from mtgauge.cli import terminal
    from mtgauge.report.tables import directions, guide

    with output.text(styled=form == "table") as out:
        if form != "table":
            out.write(comparison.text(form))
            return
        _show(out, comparison)
    for line in (guide(comparison.tables), *directions(comparison.metrics), *comparison.signatures):
        terminal.note(line)


def _show(out: TextIO, comparison: "Comparison") -> None:
    from mtgauge.core.errors import printable
    from mtgauge.report import screen
    from mtgauge.report.explanation import bleu_sheets, explanation_sheets, finding_notes
    from mtgauge.report.tables import score_sheet

    console = screen.console(out)
    for table in comparison.tables:
        screen.show_sheet(console, score_sheet(table, comparison.metrics, ranks=True))
        for sheet in bleu_sheets(table) if table.by is None else ():
            screen.show_sheet(console, sheet)
        for explanation in comparison.explanations:
            if explanation.table is table:
                for sheet in explanation_sheets(explanation):
                    screen.show_sheet(console, sheet)
                for note in finding_notes(explanation):
                    console.print(printable(note), end="\n\n")
