"""What a person is told after `translate`, gathered as the segments pass."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from mtgauge.api.translate.run import Run
from mtgauge.cli.terminal import note
from mtgauge.segments import Segment
from mtgauge.translators.protocol import Translation

SHOWN = 5


class Summary:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.failed = self._asked = self._routed = self._flagged = 0
        self._engines: Counter[str | None] = Counter()
        self._failures: list[str] = []

    def watch(
        self, results: Iterable[tuple[Segment, Translation]]
    ) -> Iterator[tuple[Segment, Translation]]:
        for segment, result in results:
            if result.text is None:
                self.failed += 1
                if self.failed <= SHOWN:
                    self._failures.append(f"{segment.place}: {result.reason}")
            elif result.engine:
                self._engines[result.engine] += 1
            self._asked += result.engine is not None
            self._routed += result.routed
            self._flagged += bool(result.flags)
            yield segment, result

    def show(self, refused: Sequence[str]) -> None:
        run, asked, failed = self._run, self._asked, self.failed + len(refused)
        note(f"Translated {asked - failed:,} of {asked:,} segment{'s' * (asked != 1)}.", "bold")
        if run.routing.fallback and asked:
            note(f"Routed to the fallback: {self._share(self._routed)}", "none")
            for engine, count in self._engines.most_common():
                note(f"Kept from {engine}: {self._share(count)}", "none")
        if run.scorer:
            note(f"Chosen by {run.scorer.signature}")
        if run.asks_llm:
            note(f"Usage: {run.usage}", "none")
        if self._flagged:
            note(f"{self._flagged:,} miss a glossary term; a table's notes say which.", "yellow")
        if failed:
            note(f"{failed:,} failed, and are left empty. Run again to retry them.", "yellow")
            for failure in [*self._failures, *refused][:SHOWN]:
                note(f"  {failure}", "yellow")

    def _share(self, count: int) -> str:
        return f"{count:,} ({count / self._asked:.1%})"
