"""Renders a run of `score` or `triage`: into a file, or as tables and a summary for a person."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mtgauge.cli import terminal
from mtgauge.cli.terminal import note
from mtgauge.core.errors import counted, printable, recorded
from mtgauge.core.files import Output
from mtgauge.core.segments import Metric, Progress, Result, Score, chunked
from mtgauge.formats.job import is_folder
from mtgauge.formats.write import output_format
from mtgauge.report import tables
from mtgauge.report.output import check_filter, form_for, write_results
from mtgauge.report.sheets import Sheet
from mtgauge.scoring.options import EVERYTHING, NOTHING_ASIDE, Keep, SetAside
from mtgauge.scoring.results import BINS, Stream, Totals

if TYPE_CHECKING:
    from rich.console import Console

TABLE_ROWS = 50
"""With more segments than this, a terminal gets the summary alone unless a format is asked for."""
PAGE_ROWS = 1000
WORST = 5
SHOWN_CHARACTERS = 300
FLAG_STYLES = {"error": "red", "warning": "yellow"}
SPAN_STYLES = {"minor": "underline yellow"}

Row = tuple[int, Result]
"""A result, after its number in the input."""


@dataclass
class Delivered:
    """A finished run. If its results went nowhere, it is `unlisted`, and `worst` has a few."""

    run: Stream
    unlisted: bool = False
    worst: Sequence[Row] = ()


def deliver(
    start: Callable[[Progress | None], Stream],
    output: str | None,
    asked: str | None,
    keep: Keep = EVERYTHING,
    aside: SetAside = NOTHING_ASIDE,
) -> Delivered:
    """Start a run, and send its results to `output` in the format that is `asked` for or fits."""
    on_screen = output is None and terminal.is_terminal()
    # Whether a folder will do is known only once the input is read.
    named = None if is_folder(output) and not asked else output
    form = output_format(named, asked or ("table" if on_screen else None))
    check_filter(keep, form, aside)
    with terminal.reporting("Scoring") as progress, recorded() as warnings:
        # Rows that scroll by on the screen are progress enough, and a bar would garble them.
        run = start(None if on_screen and form != "table" else progress)
        worst = _Worst(run.metrics[0])
        form = form_for(run.segments, output, asked) if is_folder(output) else form
        if form != "table":
            write_results(run.through(worst.watch), output, form, keep, warnings, aside)
            return Delivered(run, worst=worst.rows)
        destination = Output(output, run.segments.files)
        if asked or len(run.segments) <= TABLE_ROWS:
            from mtgauge.report import screen

            with destination.text(styled=True) as out:
                _list_results(screen.console(out), run, keep)
            return Delivered(run)
        for _ in worst.watch(run):
            pass
    return Delivered(run, unlisted=True, worst=worst.rows)


def _list_results(console: "Console", run: Stream, keep: Keep) -> None:
    rows = (row for row in enumerate(run, 1) if keep(row[1]))
    if not run.statement:
        for page in chunked(rows, PAGE_ROWS):
            show_table(console, run.metrics, page)
        return
    unasked = {metric.name: Score(None) for metric in run.metrics}  # A cascade skips most.
    decided = [(n, result.replace(scores=unasked | dict(result.scores))) for n, result in rows]
    for decision in ("accept", "review"):
        if part := [row for row in decided if row[1].decision == decision]:
            show_table(console, run.metrics, part, decision.title())


class _Worst:
    """The segments that the first metric likes least."""

    def __init__(self, metric: Metric) -> None:
        self._sign = -1 if metric.higher_is_better else 1
        self._heap: list[tuple[float, int, Result]] = []

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        for number, result in enumerate(results, 1):
            if (value := result.score) is not None:
                add = heapq.heappush if len(self._heap) < WORST else heapq.heappushpop
                add(self._heap, (self._sign * value, -number, result))
            yield result

    @property
    def rows(self) -> list[Row]:
        return [(-number, result) for _, number, result in sorted(self._heap, reverse=True)]


def show_scores(totals: Totals, worst: Sequence[Row] = ()) -> None:
    """Sum up a run of `score`."""
    metrics, count = totals.metrics, totals.counts["segments"]
    has_systems = len(totals.systems) > 1
    if terminal.is_terminal(stderr=True) and count > BINS and totals.bins:
        if not has_systems:
            _show_histogram(totals)
        if worst:
            show_table(terminal.console(stderr=True), metrics, worst, "The worst segments")
    if has_systems:
        terminal.show_sheet(_systems_sheet(totals))
    for metric in metrics:
        if has_systems:  # A mean over several systems describes none of them.
            note(f"{metric.name}: {totals.signatures[metric.name]}")
            continue
        name, mean = metric.name, tables.number(totals.mean(metric.name), metric)
        missing = f", and {totals.missing[name]:,} missing" if totals.missing[name] else ""
        over = counted(totals.scored[name], "segment")
        note(f"{name}: mean {mean} over {over}{missing}", "bold")
        note(f"  {totals.signatures[name]}")
    if any(metric.lexical for metric in metrics):
        note("That is a mean of segments. mtgauge compare gives the corpus score of papers.")
    if totals.flags and not has_systems:
        note(f"Flags: {_flags(totals)}", "none")
    _show_reasons(totals)
    if totals.keep.is_filter:
        kept = totals.counts["kept"]
        note(f"Kept {kept:,} of {count:,} segments ({kept / count:.1%}).", "bold")
    if totals.counts["without_pair"] and "source" in metrics[0].needs:
        note("Name the languages, as in -l en-de, to catch output in the wrong language.")


def _flags(totals: Totals) -> str:
    return ", ".join(f"{flagged:,} {name}" for name, flagged in totals.flags.most_common())


def _systems_sheet(totals: Totals) -> Sheet:
    def mean(system: Totals, metric: Metric) -> str:
        missing = system.missing[metric.name]
        shown = tables.number(system.mean(metric.name), metric)
        return f"{shown} ({missing:,} missing)" if missing else shown

    metrics, rows = totals.metrics, []
    for label, system in zip(
        tables.short_names(list(totals.systems)), totals.systems.values(), strict=True
    ):
        means = (mean(system, metric) for metric in metrics)
        rows.append([label, f"{system.counts['segments']:,}", *means, _flags(system)])
    headings = ["System", "Segments", *(f"Mean {metric.name}" for metric in metrics), "Flags"]
    return Sheet(headings, rows, left=(0, len(headings) - 1))


def show_decisions(totals: Totals, statement: str) -> None:
    """Sum up a run of `triage`."""
    accepted, for_review = totals.segments["accept"], totals.segments["review"]
    note(
        f"Accepted {accepted:,} of {accepted + for_review:,} segments, "
        f"with {totals.words_saved:.0%} of the words. {for_review:,} for review.",
        "bold",
    )
    if totals.causes:
        causes = (f"{count:,} {cause}" for cause, count in totals.causes.most_common())
        note(f"Reasons: {', '.join(causes)}", "none")
    if skipped := totals.segments["skipped"]:
        note(f"{skipped:,} more are locked or blank, and are not counted.")
    for second in (metric.name for metric in totals.metrics[1:]):
        asked = totals.scored[second] + totals.missing[second]
        note(f"{second} was asked about {asked:,}.", "none")
    if totals.counts["failed"]:
        _show_reasons(totals)
    note(statement, "none")
    for signature in totals.signatures.values():
        note(f"  {signature}")


def show_words(report: dict[str, Any]) -> None:
    """Show the words of a job's language pairs and files, where there are several and few."""
    for name, key, heading in (("languages", "lp", "Language pair"), ("files", "file", "File")):
        if 1 < len(report[name]) <= TABLE_ROWS:
            rows = [
                [row[key], *(f"{one['words']:,}" for one in (row, row["accept"], row["review"]))]
                for row in report[name]
            ]
            terminal.show_sheet(Sheet([heading, "Words", "Accepted", "For review"], rows))


def _show_reasons(totals: Totals) -> None:
    for reason, times in totals.reasons.most_common(5):
        note(f"{times:,} with {reason}", "yellow")


def _show_histogram(totals: Totals) -> None:
    from rich.text import Text

    errors = terminal.console(stderr=True)
    step, tallest = totals.metrics[0].top / BINS, max(totals.bins.values())
    for index in reversed(range(BINS)):
        count = totals.bins[str(index)]
        bar = terminal.bar(errors, -(-count * 40 // tallest))
        label = f"{index * step:g}-{(index + 1) * step:g}"
        errors.print(Text.assemble(f"{label:>8} ", (bar, "cyan"), f" {count:,}"))


def show_table(
    console: "Console", metrics: Sequence[Metric], rows: Sequence[Row], title: str | None = None
) -> None:
    """Print numbered results, with error spans underlined and flags in words."""
    from rich.text import Text

    from mtgauge.report import screen

    table = screen.table(title)
    for name in ("#", *(metric.name for metric in metrics)):
        table.add_column(Text(printable(name)), justify="right", no_wrap=True)
    table.add_column("Segment", overflow="fold")
    for number, result in rows:
        segment = result.segment
        lines = [Text(_cut(printable(segment.source or next(iter(segment.references), ""))), "dim")]
        # One space for each control character, so that the spans' offsets still hold.
        if translation := Text("".join(map(printable, _cut(segment.translation)))):
            for span in next(iter(result.scores.values())).spans:
                style = SPAN_STYLES.get(span.severity, "underline red")
                translation.stylize(style, span.start, span.end)
            lines.append(translation)
        lines += [Text(printable(str(f)), FLAG_STYLES[f.severity]) for f in result.flags]
        lines += [Text(printable(s.reason), "yellow") for s in result.scores.values() if s.reason]
        values = (tables.number(result.scores[metric.name].value, metric) for metric in metrics)
        table.add_row(str(number), *values, Text("\n").join(lines))
    console.print(table)


def _cut(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…"
