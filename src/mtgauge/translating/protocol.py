"""The one interface of an LLM, a neural model, a program, a memory and a router."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from mtgauge.core.languages import Pair
from mtgauge.core.segments import Flag, Segment


@dataclass(frozen=True, slots=True)
class Source:
    """A text to translate, never blank. `number` counts the input's segments from 0."""

    number: int
    text: str
    pair: Pair
    document: str | None = None
    note: str = ""
    """What its file tells a translator about it."""
    segment: Segment | None = None
    """As it was read, with what checks may need to know."""

    def with_translation(self, translation: str) -> Segment:
        segment = self.segment or Segment(self.text)
        return replace(segment, translation=translation, references=(), pair=self.pair)

    def framed(self, translation: str) -> str:
        """The translation inside the space that the source starts and ends with."""
        start, end = len(self.text) - len(self.text.lstrip()), len(self.text.rstrip())
        return self.text[:start] + translation.strip() + self.text[end:]


@dataclass(frozen=True, slots=True)
class Translation:
    """A failure has no text, and a reason."""

    text: str | None
    engine: str | None = None
    reason: str | None = None
    match: float | None = None
    """A memory's match rate, 0-100."""
    score: float | None = None
    """What the metric that chose it gave it."""
    routed: bool = False
    """Whether the fallback was asked, whichever engine won."""
    flags: tuple[Flag, ...] = ()
    """What the checks find in the text. A translation with any needs review."""

    @property
    def is_fuzzy(self) -> bool:
        """Whether it is a memory's translation of a text that is only similar."""
        return self.match is not None and self.match < 100

    @property
    def notes(self) -> tuple[str, ...]:
        """Why it failed, or why it needs review. A translation that is done has none."""
        if self.text is None:
            return (self.reason or "The engine gave no translation.",)
        fuzzy = [f"This is a fuzzy match of {self.match:g}%."] if self.is_fuzzy else []
        return (*fuzzy, *(flag.detail for flag in self.flags))


class Translator(Protocol):
    """Making one is cheap: a model loads, or a program starts, when it is first needed."""

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        """One result a source, in order. It reads ahead as far as it needs to work in batches."""
