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
    *paths: Annotated[str, option("PATH")],
    policy: Annotated[str | None, option()] = None,
    threshold: Annotated[float | None, option()] = None,
    metric: Annotated[str | None, option("--metric", "-m")] = None,
    scores: Annotated[str | None, option()] = None,
    lower_is_better: options.Switch = False,
    cascade: Annotated[str | None, option()] = None,
    cascade_budget: Annotated[int | None, option()] = None,
    max_review: Annotated[float | None, option()] = None,
    output: options.Output = None,
    report: Annotated[str | None, option()] = None,
    format: Annotated[options.ResultFormat | None, option()] = None,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    checks: options.CheckFlags = options.USUAL_CHECKS,
) -> int:
    """Accept the safe segments, and mark the rest for review.

    Args:
        file: A table, a localisation file or a folder. Or give two files with -s and -t.
        paths: More files and folders of the same job.
        policy: The file that calibrate wrote.
        threshold: Or the worst score to accept, with no bound on errors. 70 for gauge unless given.
        metric: The metric or model folder. The policy's, or else gauge, unless given.
        scores: Or the column that holds another tool's scores.
        lower_is_better: Those scores count errors.
        cascade: The policy's second metric, if it has moved.
        cascade_budget: The most segments to send to the second metric. The rest go to review.
        max_review: A quality gate: exit with 3 if a larger share, from 0 to 1, needs review.
        output: The file to write, in the format of its extension. review.html is a page.
            A folder takes each of a job's files.
        report: A .json or .html file for the words by score band, decision, file and language.
        format: A table on a terminal and TSV elsewhere, unless given.
    """
    from mtgauge.cli.results import deliver, show_decisions, show_words
    from mtgauge.cli.terminal import note, show_usage
    from mtgauge.formats.job import job_of, read_job
    from mtgauge.report.output import ReportFile
    from mtgauge.scoring.words import WordCounts
    from mtgauge.triaging.policy import percent
    from mtgauge.triaging.run import Triage

    if max_review is not None and not 0 <= max_review <= 1:
        raise InputError(f"--max-review is a share from 0 to 1, as 0.2 is, not {max_review:g}.")
    checks = checking(checks, reading)
    counts: WordCounts | None = None
    report_file: ReportFile | None = None

    def start(progress: Progress | None) -> "Stream":
        nonlocal counts, report_file
        run = Triage(
            policy,
            threshold,
            metric,
            scores,
            cascade,
            cascade_budget,
            scoring,
            checks,
            lower_is_better=lower_is_better,
        )
        named = [*filter(None, [file]), *paths]
        segments = read_job(named, files, reading, run.stages.needs, run.stages.columns)
        stream = run.stream(segments, progress)
        report_file = ReportFile(report, stream.segments, output) if report else None
        if report or job_of(segments):
            counts = WordCounts(stream.segments, stream.metrics[0])
            stream.through(counts.watch)
        return stream

    done = deliver(start, output, format)
    totals = done.run.totals
    if counts:
        words = counts.report(done.run.signatures, done.run.statement)
        show_words(words)
        if report_file:
            report_file.write(words)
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
