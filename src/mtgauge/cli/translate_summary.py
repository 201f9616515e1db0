"""What a person is told after `translate`, gathered as the segments pass."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mtgauge.cli.terminal import note
from mtgauge.core.segments import Segment
from mtgauge.core.text import is_blank
from mtgauge.translating.protocol import Translation
from mtgauge.translating.run import Run

SHOWN = 5


class Summary:
    def __init__(self, run: Run, holds_marks: bool) -> None:
        """Lines of text have no place for a mark, so without `holds_marks` each is told here."""
        self._run, self._holds_marks = run, holds_marks
        self.failed = self._asked = self._routed = self._flagged = self._marked = 0
        self._engines: Counter[str | None] = Counter()
        self._failures: list[str] = []
        self._marks: list[str] = []

    @property
    def is_complete(self) -> bool:
        """False if a segment failed, or if the output holds a flagged text with no mark."""
        return not self.failed and (self._holds_marks or not self._flagged)

    def watch(
        self, results: Iterable[tuple[Segment, Translation]]
    ) -> Iterator[tuple[Segment, Translation]]:
        for segment, result in results:
            if result.text is None:
                self.failed += 1
                if self.failed <= SHOWN:
                    self._failures.append(f"{segment.place}: {result.notes[0]}")
            elif result.engine:
                self._engines[result.engine] += 1
            if result.text is not None and result.notes:
                self._mark(f"{segment.place}: {' '.join(result.notes)}")
            self._asked += not is_blank(segment.source)
            self._routed += result.routed
            self._flagged += bool(result.flags)
            yield segment, result

    def show(self, refused: Sequence[str]) -> None:
        run, asked, failed = self._run, self._asked, self.failed + len(refused)
        done = max(0, asked - failed - self._marked)
        note(f"Translated {done:,} of {asked:,} segment{'s' * (asked != 1)}.", "bold")
        if run.routing.fallback and asked:
            note(f"Routed to the fallback: {self._share(self._routed)}", "none")
            for engine, count in self._engines.most_common():
                note(f"Kept from {engine}: {self._share(count)}", "none")
        if run.scorer:
            note(f"Chosen by {run.scorer.signature}")
        if run.asks_llm:
            note(f"Usage: {run.usage}", "none")
        if self._marked:
            where = "marked in the output" if self._holds_marks else "named above"
            note(f"{self._marked:,} more need review, and are {where}.", "yellow")
            for mark in self._marks:
                note(f"  {mark}", "yellow")
        if failed:
            note(f"{failed:,} failed, and are left empty. Run again to retry them.", "yellow")
            for failure in [*self._failures, *refused][:SHOWN]:
                note(f"  {failure}", "yellow")

    def _mark(self, message: str) -> None:
        self._marked += 1
        if not self._holds_marks:
            note(f"Review {message}", "yellow")
        elif self._marked <= SHOWN:
            self._marks.append(message)

    def _share(self, count: int) -> str:
        return f"{count:,} ({count / self._asked:.1%})"
