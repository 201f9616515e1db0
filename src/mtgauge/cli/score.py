"""`mtgauge score`."""

import json
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from mtgauge.cli import options
from mtgauge.cli.options import checking, option
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Progress
from mtgauge.scoring.options import EVERYTHING, NOTHING_ASIDE, Keep, SetAside

if TYPE_CHECKING:
    from mtgauge.scoring.results import Stream

SCALE = Group("Large corpora", sort_key=5)


def score(
    file: options.File = None,
    /,
    *,
    metrics: options.Metrics = ("gauge",),
    output: options.Output = None,
    format: Annotated[options.ResultFormat | None, option()] = None,
    dry_run: options.Switch = False,
    files: options.FileFlags = options.NO_FILES,
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    checks: options.CheckFlags = options.USUAL_CHECKS,
    keep: Annotated[Keep, Parameter(name="*", group=SCALE, negative=())] = EVERYTHING,
    aside: Annotated[SetAside, Parameter(name="*", group=SCALE)] = NOTHING_ASIDE,
    ray: Annotated[str | None, option(group=SCALE)] = None,
    shard_rows: Annotated[int | None, option(group=SCALE)] = None,
) -> int:
    """Score each segment, with or without a reference.

    Args:
        file: A table (TSV, CSV, JSONL, xlsx, Parquet), XLIFF, TMX or PO. Or give -s and -t.
        metrics: Metrics or model folders. gauge unless given.
        output: The file to write, in the format of its extension.
        format: A table on a terminal and TSV elsewhere, unless given. wmt is a QE submission.
            lines is a file for each side, whose names start with -o.
        dry_run: Print the requests and tokens that the judge would take, and send nothing.
        ray: The HOST:PORT of a Ray cluster to score on, or auto. -o is then a folder of shards.
        shard_rows: How many segments go into a shard. Chosen to suit the cluster unless given.
    """
    from mtgauge.cli.results import deliver, show_scores
    from mtgauge.cli.terminal import note, reporting, show_usage
    from mtgauge.formats.read import read_input
    from mtgauge.scoring.evaluator import Evaluator

    checks = checking(checks, reading)
    if shard_rows is not None and ray is None:
        raise InputError("--shard-rows goes with --ray.")
    if aside != NOTHING_ASIDE and ray is not None:
        raise InputError("--dropped and --conflicts cannot go with --ray.")
    if dry_run:
        with reporting("Counting"):
            evaluator = Evaluator(metrics, scoring, checks)
            usage = evaluator.estimate(read_input(file, files, reading, evaluator.needs))
        print(json.dumps(usage.as_plan()))
        return 0
    if ray is not None:
        from mtgauge.cluster.run import ClusterOptions, score_on_cluster

        cluster = ClusterOptions(ray, output or "-", format, shard_rows)
        with reporting("Scoring") as progress:
            totals = score_on_cluster(
                cluster, file, files, reading, metrics, scoring, checks, keep, progress
            )
        show_scores(totals)
        return int(totals.counts["failed"] > 0)

    def start(progress: Progress | None) -> "Stream":
        evaluator = Evaluator(metrics, scoring, checks)
        segments = read_input(file, files, reading, evaluator.needs)
        return evaluator.stream(segments, progress, keep=keep)

    done = deliver(start, output, format, keep, aside)
    show_scores(done.run.totals, done.worst)
    show_usage(done.run.scorers)
    if done.unlisted:
        note("Add -o scores.tsv to save every segment's score.")
    return int(done.run.totals.counts["failed"] > 0)
