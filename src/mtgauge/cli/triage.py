"""`mtgauge triage`."""

from typing import TYPE_CHECKING, Annotated

from mtgauge.cli import options
from mtgauge.cli.options import GATE_FAILED, checking, option
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Progress

if TYPE_CHECKING:
    from mtgauge.scoring.results import Stream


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
    format: Annotated[options.ResultFormat | None, option()] = None,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    checks: options.CheckFlags = options.USUAL_CHECKS,
) -> int:
    """Accept the safe segments, and mark the rest for review.

    Args:
        file: A table, XLIFF, TMX or PO. Or give line-aligned files or an app's with -s and -t.
        policy: The file that calibrate wrote.
        threshold: Or the worst score to accept, with no bound on errors.
        metric: The metric or model folder. The policy's, or else gauge, unless given.
        scores: Or the column that holds another tool's scores, higher being better.
        cascade: The policy's second metric, if it has moved.
        cascade_budget: The most segments to send to the second metric. The rest go to review.
        max_review: A quality gate: exit with 3 if a larger share, from 0 to 1, needs review.
        output: The file to write, in the format of its extension. review.html is a page.
        format: A table on a terminal and TSV elsewhere, unless given.
    """
    from mtgauge.cli.results import deliver, show_decisions, show_usage
    from mtgauge.cli.terminal import note
    from mtgauge.formats.read import read_input
    from mtgauge.triaging.policy import percent
    from mtgauge.triaging.run import Triage

    if max_review is not None and not 0 <= max_review <= 1:
        raise InputError(f"--max-review is a share from 0 to 1, as 0.2 is, not {max_review:g}.")
    checks = checking(checks, reading)

    def start(progress: Progress | None) -> "Stream":
        run = Triage(policy, threshold, metric, scores, cascade, cascade_budget, scoring, checks)
        return run.stream(read_input(file, files, reading, run.stages.needs), progress)

    done = deliver(start, output, format)
    totals = done.run.totals
    show_decisions(totals, done.run.statement)
    show_usage(done.run.scorers)
    if done.unlisted:
        note("Add -o review.html to see the segments, or -o decisions.tsv to save them.")
    if max_review is not None and totals.for_review > max_review:
        note(
            f"The gate fails: {totals.for_review:.1%} of the segments need review, "
            f"and --max-review allows {percent(max_review)}.",
            "bold red",
        )
        return GATE_FAILED
    return int(totals.counts["failed"] > 0)
