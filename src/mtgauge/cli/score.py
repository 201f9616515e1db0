"""`mtgauge score`."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from mtgauge.cli import options
from mtgauge.cli.checking import USUAL_CHECKS, CheckFlags
from mtgauge.cli.options import keywords, option, read_input
from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.segments import Result

if TYPE_CHECKING:
    from mtgauge.api.evaluator import Evaluator

Format = Literal["table", "jsonl", "tsv", "csv", "xlsx", "html", "wmt"]
TABLE_ROWS = 50
"""With more segments than this, a terminal gets the summary alone unless a format is asked for."""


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
    checking: CheckFlags = USUAL_CHECKS,
) -> int:
    """Score each segment, with or without a reference.

    Args:
        file: A table (TSV, CSV, JSONL, xlsx), XLIFF, TMX or PO. Or line-aligned files: -s and -t.
        metrics: Metrics or model folders. gauge unless given.
        output: The file to write, in the format of its extension.
        format: A table on a terminal and TSV elsewhere, unless given. wmt is a QE submission.
        dry_run: Print the requests and tokens that the judge would take, and send nothing.
    """
    from mtgauge.api.evaluator import Evaluator
    from mtgauge.api.output import output_format, text_output, write_results
    from mtgauge.cli import terminal
    from mtgauge.cli.summary import Summary, show_table, show_usage

    on_screen = output is None and terminal.data.is_terminal
    form = output_format(output, format or ("table" if on_screen else None))
    with terminal.reporting("Scoring") as progress:
        settings = keywords(scoring) | keywords(checking)
        evaluator = Evaluator(metrics, **settings)
        segments = read_input(file, files, reading, evaluator.needs)
        if dry_run:
            from mtgauge.api.dry_run import dry_run as estimate

            usage = estimate(segments, metrics=metrics, **settings)
            counts = {name: count for name, count in asdict(usage).items() if name != "retries"}
            print(json.dumps(counts | {"tokens": usage.tokens}))
            return 0
        summary = Summary(evaluator.metrics)
        # Rows that scroll by on the screen are progress enough, and a bar would garble them.
        quiet = on_screen and form != "table"
        results = summary.watch(evaluator.stream(segments, None if quiet else progress))
        listed = form == "table" and (format is not None or len(segments) <= TABLE_ROWS)
        if listed:
            with text_output(output) as out:
                show_table(terminal.console(out), evaluator.metrics, list(enumerate(results, 1)))
        elif form == "table":
            for _ in results:
                pass
        elif form == "wmt":
            _write_submission(results, segments, evaluator, output)
        else:
            write_results(results, segments, evaluator, output, form)
    summary.show(evaluator.signatures, worst=not listed)
    show_usage(evaluator.scorers)
    if form == "table" and not listed:
        terminal.note("Add -o scores.tsv to save every segment's score.")
    return int(summary.failed > 0)


def _write_submission(
    results: Iterable[Result], segments: Input, evaluator: "Evaluator", output: str | None
) -> None:
    from mtgauge.api.output import text_output
    from mtgauge.formats.wmt_qe import write_submission
    from mtgauge.scorers.protocol import innermost

    if len(evaluator.scorers) > 1 or any(segment.pair is None for segment in segments):
        raise InputError(
            "A WMT submission takes one metric, and the language pair, as in -l en-de."
        )
    footprint = getattr(innermost(evaluator.scorers[0]), "footprint", lambda: (0, 0))
    size, parameters = footprint()
    with text_output(output) as out:
        write_submission(results, size, parameters, out)
