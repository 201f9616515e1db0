"""Translations that fail as a whole: empty, copied, or far too short or long."""

import regex

from mtgauge.checks.code import is_code, without_code
from mtgauge.checks.language import UNSPACED as UNSPACED
from mtgauge.checks.language import is_language, prose_words
from mtgauge.languages import language_of
from mtgauge.segments import Flag, Segment

VISIBLE = regex.compile(r"[^\s\p{Cf}\p{Cc}]")
LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
PUNCTUATION = regex.compile(r"[\p{P}\p{Z}]+")
HYPHEN = regex.compile(r"(?<=\p{L})[-‐‑](?=\p{L})")
TOKEN = regex.compile(rf"{UNSPACED.pattern}|\w+")
# How many Latin letters one character of these scripts is worth.
DENSE = {
    regex.compile(r"\p{Han}"): 3.2,
    regex.compile(r"\p{Hangul}"): 2.4,
    regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Ethiopic}]"): 1.6,
    regex.compile(r"[\p{Arabic}\p{Hebrew}]"): 1.2,
}


def is_blank(text: str) -> bool:
    return not VISIBLE.search(text)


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
