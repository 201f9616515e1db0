"""`mtgauge score`."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import checking, keywords, option, read_input
from mtgauge.core.errors import InputError, recorded
from mtgauge.core.files import Output
from mtgauge.core.segments import Result, chunked
from mtgauge.formats.inputs import Input
from mtgauge.scoring.totals import EVERYTHING, Keep

if TYPE_CHECKING:
    from mtgauge.scoring.evaluator import Evaluator

Format = Literal["table", "jsonl", "tsv", "csv", "xlsx", "parquet", "html", "wmt"]
TABLE_ROWS = 50
"""With more segments than this, a terminal gets the summary alone unless a format is asked for."""
PAGE_ROWS = 1000
SCALE = Group("Large corpora", sort_key=5)


def score(
    file: options.File = None,
    /,
    *,
    metrics: options.Metrics = ("gauge",),
    output: options.Output = None,
    format: Annotated[Format | None, option()] = None,
    dry_run: Annotated[bool, Parameter(negative=(), group=options.MAIN)] = False,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    checks: options.CheckFlags = options.USUAL_CHECKS,
    keep: Annotated[Keep, Parameter(name="*", group=SCALE, negative=())] = EVERYTHING,
    ray: Annotated[str | None, option(group=SCALE)] = None,
    shard_rows: Annotated[int | None, option(group=SCALE)] = None,
) -> int:
    """Score each segment, with or without a reference.

    Args:
        file: A table (TSV, CSV, JSONL, xlsx, Parquet), XLIFF, TMX or PO. Or lines: -s and -t.
        metrics: Metrics or model folders. gauge unless given.
        output: The file to write, in the format of its extension.
        format: A table on a terminal and TSV elsewhere, unless given. wmt is a QE submission.
        dry_run: Print the requests and tokens that the judge would take, and send nothing.
        ray: The HOST:PORT of a Ray cluster to score on, or auto. -o is then a folder of shards.
        shard_rows: How many segments go into a shard. Chosen to suit the cluster unless given.
    """
    from mtgauge.cli import terminal
    from mtgauge.cli.summary import Worst, show_summary, show_table, show_usage
    from mtgauge.formats.write import output_format
    from mtgauge.report.output import check_filter, write_results
    from mtgauge.scoring.evaluator import Evaluator
    from mtgauge.scoring.totals import Totals

    settings = keywords(scoring) | checking(checks, reading)
    if ray is not None and not dry_run:
        from mtgauge.cluster.run import score_on_ray

        settings |= keywords(files) | keywords(reading) | keywords(keep)
        settings |= {"format": format, "shard_rows": shard_rows}
        with terminal.reporting("Scoring") as progress:
            totals = score_on_ray(
                file,
                address=ray,
                output=output or "-",
                metrics=metrics,
                progress=progress,
                **settings,
            )
        show_summary(totals)
        return int(totals.counts["failed"] > 0)
    if shard_rows is not None and ray is None:
        raise InputError("--shard-rows goes with --ray.")
    on_screen = output is None and terminal.data.is_terminal
    form = output_format(output, format or ("table" if on_screen else None))
    check_filter(keep, form)
    with terminal.reporting("Scoring") as progress, recorded() as warnings:
        evaluator = Evaluator(metrics, **settings)
        segments = evaluator.with_files(read_input(file, files, reading, evaluator.needs))
        report = Output(output if form in ("table", "wmt") else None, segments.files)
        if dry_run:
            from mtgauge.api import dry_run as estimate

            print(json.dumps(estimate(segments, metrics=metrics, **settings).as_plan()))
            return 0
        totals, worst = Totals(evaluator.metrics, keep), Worst(evaluator.metrics[0])
        # Rows that scroll by on the screen are progress enough, and a bar would garble them.
        quiet = on_screen and form != "table"
        results = worst.watch(totals.watch(evaluator.stream(segments, None if quiet else progress)))
        listed = form == "table" and (format is not None or len(segments) <= TABLE_ROWS)
        if listed:
            with report.text(styled=True) as out:
                kept = (row for row in enumerate(results, 1) if keep(row[1]))
                for page in chunked(kept, PAGE_ROWS):
                    show_table(terminal.console(out), evaluator.metrics, page)
        elif form == "table":
            for _ in results:
                pass
        elif form == "wmt":
            _write_submission(results, segments, evaluator, report)
        else:
            write_results(results, segments, evaluator, output, form, keep=keep, warnings=warnings)
    totals.signatures = evaluator.signatures
    show_summary(totals, () if listed else worst.rows)
    show_usage(evaluator.scorers)
    if form == "table" and not listed:
        terminal.note("Add -o scores.tsv to save every segment's score.")
    return int(totals.counts["failed"] > 0)


def _write_submission(
    results: Iterable[Result], segments: Input, evaluator: "Evaluator", output: Output
) -> None:
    from mtgauge.formats.ratings import write_submission

    if len(evaluator.scorers) > 1 or any(segment.pair is None for segment in segments):
        raise InputError(
            "A WMT submission takes one metric, and the language pair, as in -l en-de."
        )
    with output.text() as out:
        write_submission(results, evaluator.scorers[0].footprint(), out)
