"""What a person sees of scored segments: a table, and a summary that is gathered as they pass."""

import heapq
from collections.abc import Iterable, Iterator, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtgauge.cli.terminal import errors, note, printable
from mtgauge.core.segments import Metric, Result
from mtgauge.report import tables
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.totals import BINS, Totals

WORST = 5
SHOWN_CHARACTERS = 300
SPAN_STYLES = {"minor": "underline yellow"}


class Worst:
    """The segments that the first metric likes least."""

    def __init__(self, metric: Metric) -> None:
        self._sign = -1 if metric.higher_is_better else 1
        self._heap: list[tuple[float, int, Result]] = []

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        for number, result in enumerate(results, 1):
            if (value := result.score) is not None:
                keep = heapq.heappush if len(self._heap) < WORST else heapq.heappushpop
                keep(self._heap, (self._sign * value, -number, result))
            yield result

    @property
    def rows(self) -> list[tuple[int, Result]]:
        return [(-number, result) for _, number, result in sorted(self._heap, reverse=True)]


def show_summary(totals: Totals, worst: Sequence[tuple[int, Result]] = ()) -> None:
    metrics, count = totals.metrics, totals.counts["segments"]
    if errors.is_terminal and count > BINS and totals.bins:
        _show_histogram(totals)
        if worst:
            show_table(errors, metrics, worst, "The worst segments")
    for metric in metrics:
        name, scored = metric.name, totals.scored[metric.name]
        over = f"{scored:,} segment{'s' * (scored != 1)}"
        missing = f", and {totals.missing[name]:,} missing" * (totals.missing[name] > 0)
        note(
            f"{name}: mean {tables.number(totals.mean(name), metric)} over {over}{missing}",
            "bold",
        )
        note(f"  {totals.signatures[name]}")
    if any(metric.lexical for metric in metrics):
        note("That is a mean of segments. mtgauge compare gives the corpus score of papers.")
    if totals.flags:
        counts = (f"{flagged:,} {name}" for name, flagged in totals.flags.most_common())
        note(f"Flags: {', '.join(counts)}", "none")
    for reason, times in totals.reasons.most_common(5):
        note(f"{times:,} with {reason}", "yellow")
    if totals.keep.is_filter:
        kept = totals.counts["kept"]
        note(f"Kept {kept:,} of {count:,} segments ({kept / count:.1%}).", "bold")
    if totals.counts["without_pair"] and "source" in metrics[0].needs:
        note("Name the languages, as in -l en-de, to catch output in the wrong language.")


def _show_histogram(totals: Totals) -> None:
    step, tallest = totals.metrics[0].top / BINS, max(totals.bins.values())
    for index in reversed(range(BINS)):
        count = totals.bins[str(index)]
        bar = ("#" if errors.options.ascii_only else "█") * -(-count * 40 // tallest)
        label = f"{index * step:g}-{(index + 1) * step:g}"
        errors.print(Text.assemble(f"{label:>8} ", (bar, "cyan"), f" {count:,}"))


def show_usage(scorers: Iterable[Scorer]) -> None:
    """What each scorer that asks an LLM has spent."""
    for scorer in scorers:
        if usage := scorer.usage:
            note(f"{scorer.metric.name} usage: {usage}", "none")


def show_table(
    console: Console,
    metrics: Sequence[Metric],
    rows: Sequence[tuple[int, Result]],
    title: str | None = None,
) -> None:
    """Numbered results, with error spans underlined and flags in words."""
    table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    for name in ("#", *(metric.name for metric in metrics)):
        table.add_column(Text(printable(name)), justify="right", no_wrap=True)
    table.add_column("Segment", overflow="fold")
    for number, result in rows:
        segment = result.segment
        # One space for each control character, so that the spans' offsets still hold.
        translation = Text("".join(map(printable, segment.translation[:SHOWN_CHARACTERS])))
        for span in next(iter(result.scores.values())).spans:
            translation.stylize(
                SPAN_STYLES.get(span.severity, "underline red"), span.start, span.end
            )
        translation.append("…" * (len(segment.translation) > SHOWN_CHARACTERS))
        other = printable(segment.source or next(iter(segment.references), ""))
        lines = [Text(other[:SHOWN_CHARACTERS] + "…" * (len(other) > SHOWN_CHARACTERS), "dim")]
        lines += [translation] * bool(translation)
        lines += [Text(printable(f"{f.name}: {f.detail}"), "yellow") for f in result.flags]
        lines += [Text(printable(s.reason), "yellow") for s in result.scores.values() if s.reason]
        values = (tables.number(result.scores[metric.name].value, metric) for metric in metrics)
        table.add_row(str(number), *values, Text("\n").join(lines))
    console.print(table)
