"""Warns of faults in the input that lower BLEU, chrF and TER, and are not the translation's."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from mtgauge.core.errors import option
from mtgauge.core.segments import Segment
from mtgauge.formats.systems import Corpus

INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
"""The zero-width joiners are not here: they are spelling in Persian and in Indic scripts."""
NAMED = 3
"""A warning names this many segments."""
PROBES, RUN, FARTHEST = 100, 3, 5
"""A shift is sought at this many places, as so many lines in a row that are at most so far off."""

Place = Callable[[int], str]
"""It names a segment by its index."""

log = logging.getLogger(__name__)


def normalized(text: str) -> str:
    """Return the text without invisible characters, and with its accents composed."""
    return text if text.isascii() else unicodedata.normalize("NFC", INVISIBLE.sub("", text))


class Pitfalls:
    """It looks an input over in parts, and gives each kind of warning `most` times at most."""

    def __init__(self, normalizing: bool, most: int) -> None:
        self._normalizing, self._most = normalizing, most
        self._given = Counter[str]()

    def check_segments(self, segments: Sequence[Segment]) -> None:
        def place(index: int) -> str:
            return segments[index].place or f"segment {index}"

        references = [segment.references for segment in segments]
        self._check_references(references, place)
        self._check_translations([segment.translation for segment in segments], references, place)

    def check_corpus(self, corpus: Corpus) -> None:
        self._check_references(corpus.references, partial(_line, ""))
        for name, lines in corpus.systems.items():
            self._check_translations(lines, corpus.references, partial(_line, name))

    def _check_references(self, references: Sequence[tuple[str, ...]], place: Place) -> None:
        empty = [i for i, listed in enumerate(references) if not all(map(str.strip, listed))]
        if empty:
            self._warn(
                "A reference is empty for %s. A corpus score counts it, as sacreBLEU does, but "
                "a segment with no other reference has no score of its own.",
                _some([place(index) for index in empty[:NAMED]], len(empty)),
            )
        self._check_characters([" ".join(listed) for listed in references], place, "references")

    def _check_translations(
        self, translations: Sequence[str], references: Sequence[tuple[str, ...]], place: Place
    ) -> None:
        self._check_characters(translations, place, "translations")
        if shift := find_shift(translations, references):
            index, offset = shift
            self._warn(
                "The lines look misaligned: from %s, translations match the reference "
                "%d %s %s their own.",
                *(place(index), abs(offset)),
                "lines" if abs(offset) > 1 else "line",
                "below" if offset > 0 else "above",
            )
        split = [index for index, text in enumerate(translations) if text.endswith(" .")]
        if len(split) >= max(20, len(translations) // 4):
            self._warn(
                "Many translations end in ' .', as %s does. Detokenize them, or the scores will "
                "not compare with published ones.",
                place(split[0]),
            )

    def _check_characters(self, texts: Sequence[str], place: Place, side: str) -> None:
        if self._normalizing:
            return
        odd = [i for i, text in enumerate(texts) if not text.isascii() and _oddity(text)]
        if odd:
            self._warn(
                "The %s hold characters that count though they do not show: %s. "
                "%s scores without them.",
                side,
                _some([f"{place(i)} ({_oddity(texts[i])})" for i in odd[:NAMED]], len(odd)),
                option("normalize", True),
            )

    def _warn(self, message: str, *values: object) -> None:
        self._given[message] += 1
        if self._given[message] <= self._most:
            log.warning(message, *values)


def _line(name: str, index: int) -> str:
    return f"{name} line {index + 1}".lstrip()


def _some(named: list[str], count: int) -> str:
    more = f" and {count - len(named):,} more" if count > len(named) else ""
    return ", ".join(named) + more


def _oddity(text: str) -> str | None:
    """Name the character or accent that `normalized` would change, if there is one."""
    if match := INVISIBLE.search(text):
        return unicodedata.name(match[0]).lower().replace("zero width", "zero-width")
    return None if unicodedata.is_normalized("NFC", text) else "decomposed accent"


def find_shift(
    translations: Sequence[str], references: Sequence[tuple[str, ...]]
) -> tuple[int, int] | None:
    """Return where translations start to match other lines' references, and how far off."""
    count = len(translations)

    def likeness(index: int, offset: int) -> float:
        if not (0 <= index < count and 0 <= index + offset < count and references[index + offset]):
            return 0
        one, other = _trigrams(translations[index]), _trigrams(references[index + offset][0])
        return 2 * len(one & other) / max(1, len(one) + len(other))

    def is_off(index: int, offset: int) -> bool:
        return likeness(index, offset) > 2 * likeness(index, 0) + 0.1

    step = count // PROBES + 1
    for probe in range(0, count, step):
        if likeness(probe, 0) > 0.25:
            continue
        for offset in sorted(range(-FARTHEST, FARTHEST + 1), key=abs)[1:]:
            if all(is_off(probe + n, offset) for n in range(RUN)):
                earlier = range(max(0, probe - 3 * step), probe + 1)
                return next(
                    i for i in earlier if is_off(i, offset) and is_off(i + 1, offset)
                ), offset
    return None


def _trigrams(text: str) -> set[tuple[str, ...]]:
    text = text[:200].lower()
    return set(zip(text, text[1:], text[2:], strict=False))
