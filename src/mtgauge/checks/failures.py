"""Translations that fail as a whole: empty, copied, or far too short or long."""

import unicodedata
from collections.abc import Iterator
from operator import eq

import regex

from mtgauge.checks.code import is_code, without_code
from mtgauge.core.identify import is_language
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import TOKEN, UNSPACED, is_blank, prose_words
from mtgauge.formats.bilingual.content import TAG, UnitSegment

LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
PUNCTUATION = regex.compile(r"[\p{P}\p{Z}]+")
HYPHEN = regex.compile(r"(?<=\p{L})[-‐‑](?=\p{L})")
# How many Latin letters one character of these scripts is worth.
DENSE = {
    regex.compile(r"\p{Han}"): 3.2,
    regex.compile(r"\p{Hangul}"): 2.4,
    regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Ethiopic}]"): 1.6,
    regex.compile(r"[\p{Arabic}\p{Hebrew}]"): 1.2,
}


def is_separator(segment: Segment) -> bool:
    """Tells whether both sides are only punctuation or spaces, as a thousands separator is."""
    sides = segment.source, segment.translation
    return not is_blank(segment.source) and all(map(PUNCTUATION.fullmatch, sides))


def empty(segment: Segment) -> Flag | None:
    """Nothing visible, or nothing but marks for a source that has words."""
    source, translation = segment.source, segment.translation
    if LETTER_OR_DIGIT.search(translation) or is_blank(source + "".join(segment.references)):
        return None
    if is_separator(segment):
        return None
    if is_blank(translation) or len(prose_words(source)) > 2:
        return Flag("empty", "The translation is empty.")
    return None


def no_source(segment: Segment) -> Flag | None:
    if is_blank(segment.source) and not is_blank(segment.translation):
        return Flag("no-source", "There is a translation, but the source is empty.")
    return None


def copied(segment: Segment) -> Flag | None:
    """The source again. Codes, names and a word or two may rightly stay, and pass."""
    source, pair = segment.source, segment.pair
    if TOKEN.findall(source.casefold()) != TOKEN.findall(segment.translation.casefold()):
        return None
    # Both sides are counted, since USB-Audio-Adapter is German for "USB audio adapter".
    if not _is_phrase(source) or not _is_phrase(segment.translation) or is_code(source):
        return None
    if pair and language_of(pair.source) == language_of(pair.target):
        return None
    if pair and is_language(source, pair.target) and not is_language(source, pair.source):
        return None  # The source was in the target language already.
    return Flag("copied", "The translation is a copy of the source.")


def _is_phrase(text: str) -> bool:
    """Tells whether the text is more than a name or a term. A compound counts as one word."""
    words = prose_words(HYPHEN.sub("", without_code(text)))
    common = sum(len(word) > 1 and word == word.lower() for word in words)
    return len(words) > 5 or (len(words) > 2 and common > 1) or len(UNSPACED.findall(text)) > 7


def _size(text: str) -> float:
    """Length in Latin letters, so that it compares across scripts."""
    size = len(" ".join(text.split()))
    if text.isascii():
        return size
    return size + sum((worth - 1) * len(script.findall(text)) for script, worth in DENSE.items())


def length(segment: Segment) -> Flag | None:
    source, translation = _size(segment.source), _size(segment.translation)
    if not source or not translation:
        return None
    if translation + 8 < 0.6 * source and source > 40:
        return Flag(
            "too-short", f"The translation is {translation / source:.0%} of the source's length."
        )
    if translation > 2 * source + 30:
        return Flag(
            "too-long", f"The translation is {translation / source:.1f} times the source's length."
        )
    return None


# Translations that say the same thing over and over, where the source does not.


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


# Does the translation fit into the room that its file gives it?


def max_length(segment: Segment) -> Flag | None:
    if not isinstance(segment, UnitSegment):
        return None
    for most, unit, shared_with in segment.limits:
        # An engine's output still has our tags for the inline codes, which take no room.
        text = shared_with + TAG.sub("", segment.translation)
        size = len(text.encode() if unit == "bytes" else unicodedata.normalize("NFC", text))
        if size > most:
            return Flag(
                "max-length", f"The translation has {size} {unit}, and the limit is {most}."
            )
    return None
