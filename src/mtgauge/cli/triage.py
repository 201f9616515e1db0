"""`mtgauge triage`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

from mtgauge.cli import options
from mtgauge.cli.options import checking, keywords, option, read_input
from mtgauge.cli.score import TABLE_ROWS
from mtgauge.core.errors import InputError, recorded
from mtgauge.core.files import Output
from mtgauge.core.segments import Metric, Result, Score
from mtgauge.triaging.policy import percent

if TYPE_CHECKING:
    from mtgauge.triaging.run import Tally, Triage

Format = Literal["table", "jsonl", "tsv", "csv", "xlsx", "html"]
GATE_FAILED = 3


def triage(
    file: options.File = None,
    /,
    *,
    policy: Annotated[str | None, option()] = None,
    threshold: Annotated[float | None, option()] = None,
    metric: Annotated[str | None, option("--metric", "-m")] = None,
    scores: Annotated[str | None, option()] = None,
    cascade: Annotated[str | None, option()] = None,
    cascade_budget: Annotated[int | None, option()] = None,
    max_review: Annotated[float | None, option()] = None,
    output: options.Output = None,
    format: Annotated[Format | None, option()] = None,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    checks: options.CheckFlags = options.USUAL_CHECKS,
) -> int:
    """Accept the safe segments, and mark the rest for review.

    Args:
        file: A table, XLIFF, TMX or PO. Or give line-aligned files with -s and -t.
        policy: The file that calibrate wrote.
        threshold: Or the worst score to accept, with no promise.
        metric: The metric or model folder. The policy's, or else gauge, unless given.
        scores: Or the column that holds another tool's scores, higher being better.
        cascade: The policy's second metric, if it has moved.
        cascade_budget: The most segments to send to the second metric. The rest go to review.
        max_review: A quality gate: exit with 3 if a larger share, from 0 to 1, needs review.
        output: The file to write, in the format of its extension. review.html is a page.
        format: A table on a terminal and TSV elsewhere, unless given.
    """
    from mtgauge.cli import terminal
    from mtgauge.formats.write import output_format
    from mtgauge.report.output import write_results
    from mtgauge.triaging.run import Tally, Triage

    if max_review is not None and not 0 <= max_review <= 1:
        raise InputError(f"--max-review is a share from 0 to 1, as 0.2 is, not {max_review:g}.")
    on_screen = output is None and terminal.data.is_terminal
    form = output_format(output, format or ("table" if on_screen else None))
    with terminal.reporting("Scoring") as progress, recorded() as warnings:
        settings = keywords(scoring) | checking(checks, reading)
        run = Triage(policy, threshold, metric, scores, cascade, cascade_budget, **settings)
        segments, tally = read_input(file, files, reading, run.stages.needs), Tally()
        segments = run.stages.both.with_files(segments, policy)
        report = Output(output if form == "table" else None, segments.files)
        quiet = on_screen and form != "table"
        results = tally.watch(run.stream(segments, None if quiet else progress))
        listed = format is not None or len(segments) <= TABLE_ROWS
        if form != "table":
            write_results(
                results,
                segments,
                run.stages.both,
                output,
                form,
                True,
                run.statement,
                warnings=warnings,
            )
        elif listed:
            _show_tables(results, run.stages.both.metrics, report)
        else:
            for _ in results:
                pass
    _show_summary(tally, run)
    if form == "table" and not listed:
        terminal.note("Add -o review.html to see the segments, or -o decisions.tsv to save them.")
    if max_review is not None and tally.for_review > max_review:
        terminal.note(
            f"The gate fails: {tally.for_review:.1%} of the segments need review, "
            f"and --max-review allows {percent(max_review)}.",
            "bold red",
        )
        return GATE_FAILED
    return int(bool(tally.failures))


def _show_tables(results: Iterable[Result], metrics: Sequence[Metric], output: Output) -> None:
    from mtgauge.cli.summary import show_table
    from mtgauge.cli.terminal import console

    unasked = {metric.name: Score(None) for metric in metrics}
    rows = [(n, replace(r, scores=unasked | dict(r.scores))) for n, r in enumerate(results, 1)]
    with output.text(styled=True) as out:
        for decision in ("accept", "review"):
            if own := [row for row in rows if row[1].decision == decision]:
                show_table(console(out), metrics, own, decision.title())


def _show_summary(tally: "Tally", run: "Triage") -> None:
    from mtgauge.cli.summary import show_usage
    from mtgauge.cli.terminal import note

    accepted, total = tally.segments["accept"], tally.segments.total()
    note(
        f"Accepted {accepted:,} of {total:,} segments, with {tally.words_saved:.0%} of the words. "
        f"{total - accepted:,} for review.",
        "bold",
    )
    if tally.causes:
        causes = (f"{count:,} {cause}" for cause, count in tally.causes.most_common())
        note(f"Reasons: {', '.join(causes)}", "none")
    if tally.left_alone:
        note(f"{tally.left_alone:,} more are locked or blank, and are not counted.")
    if second := run.stages.second:
        note(f"{second.metric.name} was asked about {tally.asked:,}.", "none")
    for reason, count in tally.failures.most_common(5):
        note(f"{count:,} with {reason}", "yellow")
    note(run.statement, "none")
    for signature in run.stages.both.signatures.values():
        note(f"  {signature}")
    show_usage(run.stages.both.scorers)
