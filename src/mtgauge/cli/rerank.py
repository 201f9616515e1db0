"""`mtgauge rerank`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from mtgauge.checks.options import CheckOptions
from mtgauge.cli import options
from mtgauge.cli.options import FILES, option
from mtgauge.formats.inputs import Files
from mtgauge.formats.registry import TABLES
from mtgauge.reranking.options import Layout

if TYPE_CHECKING:
    OutputFormat = str
else:  # The command line reads its choices from this type.
    OutputFormat = Literal[("text", *TABLES)]

LAYOUT = Group("Which candidates go together", sort_key=1.5)


def rerank(
    file: options.File = None,
    /,
    *,
    metric: Annotated[str | None, option("--metric", "-m")] = None,
    mbr: Annotated[bool, Parameter(negative=(), group=options.MAIN)] = False,
    output: options.Output = None,
    format: Annotated[OutputFormat | None, option()] = None,
    source: Annotated[str | None, option("--source", "-s", group=FILES)] = None,
    translation: Annotated[
        Sequence[str], option("--translation", "-t", group=FILES, many=True)
    ] = (),
    n: Annotated[int | None, option("-n", group=LAYOUT)] = None,
    group_column: Annotated[str | None, option(group=LAYOUT)] = None,
    candidate_column: Annotated[Sequence[str], option(group=LAYOUT)] = (),
    reading: options.ReadingFlags = options.USUAL_READING,
    scoring: options.MetricFlags = options.USUAL_METRICS,
    skip_check: options.SkippedChecks = (),
) -> int:
    """Choose the best of each source's candidate translations.

    Args:
        file: A table with one row a candidate. Or lines: -t, with -s or a test set's name.
        metric: The metric that chooses. gauge unless given, or chrf with --mbr.
        mbr: Choose the candidate that agrees most with the others (minimum Bayes risk).
        output: The file to write, in the format of its extension; lines of text for any other.
        format: Lines for lines and TSV for a table, unless given. Tables also hold the score.
        source: Sources, one a line. Any file may be gzipped, or - for standard input.
        translation: Candidates: n lines a source, Moses' n-best list, or one file a system.
        n: How many consecutive lines or rows each source has.
        group_column: The column whose value a source's rows share, if not the source itself.
        candidate_column: The columns of candidates, where a table has one row a source.
        skip_check: A check that is to lower no score, such as number.
    """
    from mtgauge.cli import terminal
    from mtgauge.cli.terminal import show_usage
    from mtgauge.core.errors import counted
    from mtgauge.reranking.pools import from_files
    from mtgauge.reranking.run import Reranking, make_chooser

    layout = Layout(n=n, group_column=group_column, candidate_column=candidate_column)
    files = Files(source=source, translation=translation)
    with terminal.reporting("Reranking") as progress:
        chooser = make_chooser(metric, mbr, scoring, CheckOptions(skip_check=skip_check))
        pools = from_files(file, files, reading, layout, chooser.needs_source)
        run = Reranking(pools, chooser, scoring, output or "-", format)
        # Lines that scroll by on the screen are progress enough, and a bar would garble them.
        scrolls = output in (None, "-") and terminal.is_terminal()
        run.write(run.stream(None if scrolls else progress))
    counts = run.counts
    terminal.note(
        f"Chose among {counted(counts['candidates'], 'candidate')} for "
        f"{counted(counts['sources'], 'source')} by {run.metric.name}. "
        f"The first candidate won for {counts['first']:,}.",
        "bold",
    )
    terminal.note(f"  {run.signature}")
    show_usage([run.scorer])
    if counts["failed"]:
        terminal.note(
            f"{counted(counts['failed'], 'source')} had no candidate with a score, and got the "
            f"first with text or else a blank. The first is {run.first_failure}.",
            "yellow",
        )
    return int(counts["failed"] > 0)
