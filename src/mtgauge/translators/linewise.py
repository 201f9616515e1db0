"""Makes a translator of an engine that knows only lines of plain text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from mtgauge.checks.placeholders import find_placeholders, placeholders
from mtgauge.languages import Pair
from mtgauge.segments import chunked
from mtgauge.translators import masks
from mtgauge.translators.protocol import Source, Translation


class LineEngine(Protocol):
    chunk_size: int

    def translate_lines(self, lines: Sequence[str], pair: Pair) -> list[str | None]:
        """One answer a line, or None where there is no whole one."""


class Linewise:
    """Line breaks stay. A text that loses a placeholder is tried masked, and then in pieces."""

    def __init__(self, name: str, engine: LineEngine) -> None:
        self._name, self._engine = name, engine

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        for chunk in chunked(sources, self._engine.chunk_size):
            results: dict[int, Translation] = {}
            for pair in dict.fromkeys(source.pair for source in chunk):
                todo = [source for source in chunk if source.pair == pair]
                for way in (masks.as_it_is, masks.masked, masks.in_pieces):
                    todo = self._attempt(todo, way, results) if todo else []
            yield from (results[source.number] for source in chunk)

    def _attempt(
        self,
        sources: list[Source],
        way: Callable[[str], masks.Attempt],
        results: dict[int, Translation],
    ) -> list[Source]:
        """Put each source's result in `results`, and give back those worth another way."""
        attempts = [way(source.text) for source in sources]
        lines = [line for attempt in attempts for line in attempt.lines]
        answers = iter(self._engine.translate_lines(lines, sources[0].pair) if lines else ())
        again = []
        for source, attempt in zip(sources, attempts, strict=True):
            own = [next(answers) or "" for _ in attempt.lines]
            text = attempt.join(own) if all(own) else None
            lost = _lost(source, text or "")
            if text and not lost:
                results[source.number] = Translation(text, self._name)
                continue
            reason = lost if text and lost else "The engine gave no whole translation."
            results[source.number] = Translation(None, self._name, reason)
            if lost:
                again.append(source)
        return again


def _lost(source: Source, text: str) -> str | None:
    """Stricter than the check of a person's work, which lets `<B>` stand for `<b>`."""
    if flag := placeholders(source.with_translation(text)):
        return flag.detail
    before, after = (sorted(p.text for p in find_placeholders(t)) for t in (source.text, text))
    return None if before == after else "The engine changed a placeholder."
