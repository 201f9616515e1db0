"""Translations that say the same thing over and over, where the source does not."""

from collections.abc import Iterator
from operator import eq

import regex

from mtgauge.checks.failures import LETTER_OR_DIGIT, TOKEN, UNSPACED
from mtgauge.segments import Flag, Segment

STUTTER = regex.compile(r"([^\s\d]{1,8}?)\1{11}")
LONGEST_LOOP = 60


def repetition(segment: Segment) -> Flag | None:
    source, translation = segment.source, segment.translation
    times, phrase = max((run for run in _runs(translation, 3) if _is_loop(*run)), default=(0, []))
    stutters = _stutters(translation)
    if not (times := max(times, stutters)):
        return None
    if times <= 2 * max(1, _stutters(source), *(own for own, _ in _runs(source, 2))):
        return None
    if not stutters and _has_refrain(source, times, len(phrase)):
        return None
    return Flag("repetition", f"A word or phrase stands {times} times in a row.")


def _runs(text: str, least: int) -> Iterator[tuple[int, list[str]]]:
    """How often a phrase stands in a row, and its tokens, wherever that is `least` or more."""
    tokens = TOKEN.findall(text.casefold())
    for period in range(1, min(_reused(tokens) // (least - 1), LONGEST_LOOP) + 1):
        recurs = bytes(map(eq, tokens, tokens[period:]))  # 1 where a token comes again then.
        for run in regex.finditer(b"\x01{%d,}" % (period * (least - 1)), recurs):
            yield len(run[0]) // period + 1, tokens[run.start() : run.start() + period]


def _is_loop(times: int, phrase: list[str]) -> bool:
    """People say a word three times, and digits and single characters recur more freely."""
    if all(token.isdigit() or UNSPACED.match(token) for token in phrase):
        return times >= (3 if len(phrase) > 3 else 5)
    return times >= (3 if len(phrase) > 1 else 4)


def _stutters(text: str) -> int:
    """How often, at least, a part of a word stands in a row, where that is a loop."""
    return 12 * any(LETTER_OR_DIGIT.search(found[1]) for found in STUTTER.finditer(text))


def _has_refrain(source: str, times: int, period: int) -> bool:
    """Whether the source repeats itself much as the loop does, in fewer words or with changes.

    Any long text reuses its words, so only stretches of the loop's own length are counted.
    """
    tokens = TOKEN.findall(source.casefold())
    size = min(times * period, len(tokens), LONGEST_LOOP)
    least = max(3, 0.6 * size * (times - 1) / times)
    return any(_reused(tokens[at : at + size]) >= least for at in range(len(tokens) - size + 1))


def _reused(tokens: list[str]) -> int:
    return len(tokens) - len(set(tokens))
