"""The one interface of an LLM, a neural model, a program, a memory and a router."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import tee
from typing import Any, Protocol

from mtgauge.core.errors import InputError, option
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
    """The context and comments that a localisation file has for a translator."""
    segment: Segment | None = None
    """The segment as it was read, with what the checks may need to know."""
    draft: str = ""
    """A translation to correct, which `fix` gives. An engine may as well translate afresh."""
    problems: tuple[str, ...] = ()
    """What the checks and the metric hold against the draft, each as a sentence."""
    _translated: dict[str, Segment] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    def with_translation(self, translation: str) -> Segment:
        """Return the segment with this translation. The same text always gives the same object,
        so that no check runs on it twice."""
        if translation not in self._translated:
            segment = self.segment or Segment(self.text)
            self._translated[translation] = replace(
                segment, translation=translation, references=(), pair=self.pair
            )
        return self._translated[translation]

    def restore(self, translation: str) -> str:
        """Return the translation with the white space that the source starts and ends with."""
        start, end = len(self.text) - len(self.text.lstrip()), len(self.text.rstrip())
        return self.text[:start] + translation.strip() + self.text[end:]


def pair_of(segment: Segment) -> Pair:
    """Return the pair of a segment that is to be translated, which must have one."""
    if not segment.pair:
        raise InputError(
            f"{segment.place} has no language pair. Give it, as in {option('pair', 'en-de')}."
        )
    return segment.pair


@dataclass(frozen=True, slots=True)
class Translation:
    """An engine's result for one source. A failure has no text, and a reason."""

    text: str | None
    engine: str | None = None
    reason: str | None = None
    match: float | None = None
    """A memory's match rate, 0-100."""
    score: float | None = None
    """Its score by the metric that chose it."""
    routed: bool = False
    """Whether the fallback was asked, whichever engine won."""
    flags: tuple[Flag, ...] = ()
    """What the checks find in the text. A translation with any needs review."""
    fields: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    """The input's record, in what `mtgauge.translate` returns."""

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
    """An engine. Any object with this method is one, and need not subclass it.

    Making one should be cheap: a model loads, or a program starts, when it is first needed.
    """

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        """Yield one result a source, in order. It may read ahead in order to work in batches."""


def with_sources(
    translator: Translator, sources: Iterable[Source]
) -> Iterator[tuple[Source, Translation]]:
    """Yield each source with its translation. The sources are read once."""
    behind, ahead = tee(sources)
    return zip(behind, translator.translate(ahead), strict=True)
