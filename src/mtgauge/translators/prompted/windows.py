"""Cuts the input into the windows of single requests, and those into waves that run at once."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from mtgauge.segments import chunked
from mtgauge.translators.protocol import Source

Window = list[Source]
HISTORY_WAVE = 32


def has_lines(source: Source) -> bool:
    return len(source.text.strip().splitlines()) > 1


def windows(sources: Iterable[Source], size: int) -> Iterator[Window]:
    """Consecutive blocks of at most `size` that never cross a document or a direction.

    A text with line breaks of its own cannot be a numbered line, so it stands alone.
    """
    for (*_, alone), run in groupby(sources, lambda s: (s.document, s.pair, has_lines(s))):
        yield from chunked(run, 1 if alone else size)


def growing_waves(all_windows: Iterable[Window]) -> Iterator[list[Window]]:
    """For prompts that draw on earlier waves: a document at a time, then more as history grows."""
    wave: list[Window] = []
    done = 0
    for window in all_windows:
        document = window[0].document
        between = wave and (document is None or document != wave[-1][0].document)
        if len(wave) >= HISTORY_WAVE or (between and len(wave) >= done // 4):
            yield wave
            wave, done = [], done + len(wave)
        wave.append(window)
    if wave:
        yield wave
