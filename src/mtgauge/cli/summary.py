"""What a person sees of scored segments: a table, and a summary that is gathered as they pass."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtgauge.cli.terminal import errors, note, printable
from mtgauge.scorers.protocol import Scorer, innermost
from mtgauge.scorers.registry import DOCUMENT, LEXICAL
from mtgauge.segments import Metric, Result

BINS, WORST = 10, 5
SHOWN_CHARACTERS = 300
SPAN_STYLES = {"minor": "underline yellow"}


class Summary:
    """The histogram and the worst segments are the first metric's."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self._metrics = metrics
        self.count = self.failed = 0
        self._totals = {metric.name: 0.0 for metric in metrics}
        self._scored: Counter[str] = Counter()
        self._missing: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._flags: Counter[str] = Counter()
        self._bins: Counter[int] = Counter()
        self._worst: list[tuple[float, int, Result]] = []
        self._without_pair = False

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        first = self._metrics[0]
        for result in results:
            self.count += 1
            self.failed += any(score.failed for score in result.scores.values())
            self._flags.update({flag.name for flag in result.flags})
            self._without_pair |= result.segment.pair is None
            for name, score in result.scores.items():
                if score.value is None:
                    self._reasons[f"no {name} score: {score.reason}"] += 1
                    self._missing[name] += score.failed
                else:
                    self._totals[name] += score.value
                    self._scored[name] += 1
            if (value := result.score) is not None:
                self._bins[max(0, min(int(value / first.top * BINS), BINS - 1))] += 1
                badness = -value if first.higher_is_better else value
                keep = heapq.heappush if len(self._worst) < WORST else heapq.heappushpop
                keep(self._worst, (badness, -self.count, result))
            yield result

    def show(self, signatures: Mapping[str, str], worst: bool = True) -> None:
        if errors.is_terminal and self.count > BINS and self._bins:
            self._show_histogram()
            if worst:
                rows = [
                    (-number, result) for _, number, result in sorted(self._worst, reverse=True)
                ]
                show_table(errors, self._metrics, rows, "The worst segments")
        for metric in self._metrics:
            name, scored = metric.name, self._scored[metric.name]
            mean = shown(self._totals[name] / scored if scored else None, metric)
            over = f"{scored:,} segment{'s' * (scored != 1)}"
            missing = f", and {self._missing[name]:,} missing" * (self._missing[name] > 0)
            note(f"{name}: mean {mean} over {over}{missing}", "bold")
            note(f"  {signatures[name]}")
        if any(metric.name.removeprefix(DOCUMENT) in LEXICAL for metric in self._metrics):
            note("That is a mean of segments. mtgauge compare gives the corpus score of papers.")
        if self._flags:
            counts = (f"{count:,} {name}" for name, count in self._flags.most_common())
            note(f"Flags: {', '.join(counts)}", "none")
        for reason, count in self._reasons.most_common(5):
            note(f"{count:,} with {reason}", "yellow")
        if self._without_pair and "source" in self._metrics[0].needs:
            note("Name the languages, as in -l en-de, to catch output in the wrong language.")

    def _show_histogram(self) -> None:
        step, tallest = self._metrics[0].top / BINS, max(self._bins.values())
        for index in reversed(range(BINS)):
            count = self._bins[index]
            bar = ("#" if errors.options.ascii_only else "█") * -(-count * 40 // tallest)
            label = f"{index * step:g}-{(index + 1) * step:g}"
            errors.print(Text.assemble(f"{label:>8} ", (bar, "cyan"), f" {count:,}"))


def show_usage(scorers: Iterable[Scorer]) -> None:
    """What each scorer that asks an LLM has spent."""
    for scorer in scorers:
        if usage := getattr(innermost(scorer), "usage", None):
            note(f"{scorer.metric.name} usage: {usage}", "none")


def shown(value: float | None, metric: Metric) -> str:
    return "-" if value is None else f"{value:.{1 if metric.top > 10 else 4}f}"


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
        values = (shown(result.scores[metric.name].value, metric) for metric in metrics)
        table.add_row(str(number), *values, Text("\n").join(lines))
    console.print(table)
