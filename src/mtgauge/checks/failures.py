"""Finds translations that fail as a whole: empty, copied, looping, or too short or long."""

import re
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise, zip_longest
from operator import eq

import regex

from mtgauge.checks.bars import BAR, plural_forms
from mtgauge.checks.code import is_code, without_code
from mtgauge.core.identify import is_language
from mtgauge.core.languages import same_language
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import TOKEN, UNSPACED, is_blank, prose_words, split_tokens
from mtgauge.formats.bilingual.content import TAG, UnitSegment

LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
PUNCTUATION = regex.compile(r"[\p{P}\p{Z}]+")
NO_TOKEN = " \n\t%&-<([{'\"“„«.:…?!)”»"
"""Texts often start or end with these, which are part of no token."""
HYPHEN = regex.compile(r"(?<=\p{L})[-‐‑](?=\p{L})")
DENSE_SCRIPTS = {
    r"\p{Han}": 3.2,
    r"\p{Hangul}": 2.4,
    r"\p{Hiragana}\p{Katakana}\p{Ethiopic}": 1.6,
    r"\p{Arabic}\p{Hebrew}": 1.2,
}
"""One character of each of these scripts says as much as this many Latin letters."""
DENSE_RUNS = {regex.compile(f"[{scripts}]+"): worth for scripts, worth in DENSE_SCRIPTS.items()}
MAY_BE_DENSE = re.compile("[\u0590-\u08ff\u1100-\u139f\u2d80-\U0010ffff]")
LONGEST_LOOP = 60
"""A phrase of more tokens than this is not looked for."""
STUTTER_TIMES = 12
"""A part of a word is a loop when it stands this often in a row."""
STUTTER = regex.compile(rf"([^\s\d]{{1,8}}?)\1{{{STUTTER_TIMES - 1}}}")


def is_separator(segment: Segment) -> bool:
    """Say whether both sides are only punctuation or spaces, as a thousands separator is."""
    sides = segment.source, segment.translation
    return not is_blank(segment.source) and all(map(PUNCTUATION.fullmatch, sides))


def empty(segment: Segment) -> Flag | None:
    """Flag a translation with nothing visible, or with only marks where the source has words."""
    source, translation = segment.source, segment.translation
    if translation[:1].isalnum() or LETTER_OR_DIGIT.search(translation):
        return None
    if is_blank(source + "".join(segment.references)) or is_separator(segment):
        return None
    if translation == '{ "" }':
        return None  # Fluent has this for a text that is empty on purpose.
    if is_blank(translation) or len(prose_words(source)) > 2:
        # A space is how a translator drops a word that a program puts between others.
        is_joint = len(translation) == 1 and source.islower() and len(source.split()) == 1
        return Flag("empty", "The translation is empty.", may_be_meant=is_joint)
    return None


def no_source(segment: Segment) -> Flag | None:
    """Flag a translation of a blank source."""
    if is_blank(segment.source) and not is_blank(segment.translation):
        return Flag("no-source", "There is a translation, but the source is empty.")
    return None


def copied(segment: Segment) -> Flag | None:
    """Flag a copy of the source. Code, names and a word or two may rightly stay, and pass."""
    source, pair = segment.source, segment.pair
    if not _have_same_tokens(source, segment.translation):
        return None
    # Both sides are counted, since USB-Audio-Adapter is German for "USB audio adapter".
    if not _is_phrase(source) or not _is_phrase(segment.translation) or is_code(source):
        return None
    if pair and same_language(*pair):
        return None
    if pair and is_language(source, pair.target) and not is_language(source, pair.source):
        return None  # The source was in the target language already.
    return Flag("copied", "The translation is a copy of the source.", may_be_meant=True)


def _have_same_tokens(one: str, other: str) -> bool:
    """Compare without case, and stop at the first difference, which is mostly at an end."""
    one, other = one.strip(NO_TOKEN), other.strip(NO_TOKEN)
    for ends in ((one[:1] + other[:1]).casefold(), (one[-1:] + other[-1:]).casefold()):
        if len(ends) == 2 and ends[0] != ends[1] and ends.isalnum():
            return False
    pairs = zip_longest(TOKEN.finditer(one.casefold()), TOKEN.finditer(other.casefold()))
    return all(a and b and a[0] == b[0] for a, b in pairs)


def _is_phrase(text: str) -> bool:
    """Say whether the text is more than a name or a term. A compound counts as one word."""
    words = prose_words(HYPHEN.sub("", without_code(text)))
    common = sum(len(word) > 1 and word == word.lower() for word in words)
    return len(words) > 5 or (len(words) > 2 and common > 1) or len(UNSPACED.findall(text)) > 7


def length(segment: Segment) -> Flag | None:
    """Flag a translation that is far shorter or longer than its source."""
    texts = segment.source, segment.translation
    if len(texts[0]) <= 40 and len(texts[1]) <= 9 + len(texts[0]) // 2 and _is_plain(texts[0]):
        return None  # Not even the densest script makes this too long.
    if "|" in texts[1] or "|" in texts[0]:
        texts = _shown_part(texts[0], texts[0]), _shown_part(texts[1], texts[0])
    source, translation = map(_size, texts)
    if not source or not translation:
        return None
    if translation + 8 < 0.6 * source and source > 40:
        return Flag(
            "too-short",
            f"The translation is {translation / source:.0%} of the source's length.",
            may_be_meant=True,
        )
    if translation > 2 * source + 30:
        return Flag(
            "too-long",
            f"The translation is {translation / source:.1f} times the source's length.",
            may_be_meant=True,
        )
    return None


def _is_plain(text: str) -> bool:
    return text.isascii() and "  " not in text


def _shown_part(text: str, source: str) -> str:
    """Return one form of a plural between bars, or a KDE message without its script."""
    return max(BAR.split(text), key=len) if plural_forms(source) else text.partition("|/|")[0]


def _size(text: str) -> float:
    """Return the text's length in Latin letters, so that it compares across scripts."""
    is_tidy = text.isprintable() and "  " not in text
    size = len(text.strip() if is_tidy else " ".join(text.split()))
    if text.isascii() or not MAY_BE_DENSE.search(text):
        return size
    return size + sum(
        (worth - 1) * sum(map(len, run.findall(text))) for run, worth in DENSE_RUNS.items()
    )


def repetition(segment: Segment) -> Flag | None:
    """Flag a word or phrase that stands many times in a row, where the source has no such loop."""
    source, translation = segment.source, segment.translation
    if len(translation) < 20 and _reused(translation.casefold()) < 4:
        return None  # Even the shortest loop repeats more characters.
    stutters = _stutters(translation)
    if not stutters and not _may_loop(translation):
        return None
    times, phrase = max((run for run in _runs(translation, 3) if _is_loop(*run)), default=(0, []))
    if not (times := max(times, stutters)):
        return None
    if times <= 2 * max(1, _stutters(source), *(count for count, _ in _runs(source, 2))):
        return None
    if not stutters and _has_refrain(source, times, len(phrase)):
        return None
    # The source's spellings of one word, between commas, may all have one translation.
    is_list = times - 1 <= source.count(",") == translation.count(",") and " " not in source
    detail = f"A word or phrase stands {times} times in a row."
    return Flag("repetition", detail, may_be_meant=is_list)


def _may_loop(text: str) -> bool:
    """Say whether the text repeats its tokens, and pairs of them, as the shortest loop does."""
    tokens = split_tokens(text.casefold())
    return _reused(tokens) >= 3 and _reused([*pairwise(tokens)]) >= 2


def _runs(text: str, least: int) -> Iterator[tuple[int, list[str]]]:
    """Yield the count and the tokens of each phrase that stands `least` times or more in a row."""
    tokens = TOKEN.findall(text.casefold())
    for period in range(1, min(_reused(tokens) // (least - 1), LONGEST_LOOP) + 1):
        recurs = bytes(map(eq, tokens, tokens[period:]))  # 1 where a token comes again then.
        shortest = b"\x01" * (period * (least - 1))
        if shortest not in recurs:
            continue
        for run in regex.finditer(shortest + b"\x01*", recurs):
            yield len(run[0]) // period + 1, tokens[run.start() : run.start() + period]


def _is_loop(times: int, phrase: list[str]) -> bool:
    """People say a word three times, and digits and single characters recur more freely."""
    if all(token.isdigit() or UNSPACED.match(token) for token in phrase):
        return times >= (3 if len(phrase) > 3 else 5)
    return times >= (3 if len(phrase) > 1 else 4)


def _stutters(text: str) -> int:
    """Return `STUTTER_TIMES` if a part of a word stands that often in a row, and else 0."""
    for word in text.split():
        # A stutter is too long to lie between two of these characters.
        if (
            len(word) >= STUTTER_TIMES
            and max(map(word.count, set(word[::STUTTER_TIMES]))) >= STUTTER_TIMES
            and any(map(LETTER_OR_DIGIT.search, STUTTER.findall(word)))
        ):
            return STUTTER_TIMES
    return 0


def _has_refrain(source: str, times: int, period: int) -> bool:
    """Say whether the source repeats itself as the loop does, in fewer words or with changes.

    Any long text reuses its words, so only stretches of the loop's own length are counted.
    """
    tokens = TOKEN.findall(source.casefold())
    size = min(times * period, len(tokens), LONGEST_LOOP)
    least = max(3, 0.6 * size * (times - 1) / times)
    return any(_reused(tokens[at : at + size]) >= least for at in range(len(tokens) - size + 1))


def _reused(tokens: Sequence[Hashable]) -> int:
    """Count the tokens that are not the first of their kind."""
    return len(tokens) - len(set(tokens))


def invalid(segment: Segment) -> Flag | None:
    """Flag a message that its platform would refuse or fail on, given how its file holds it."""
    defect = isinstance(segment, UnitSegment) and segment.defect
    return Flag("invalid", defect) if defect else None


def max_length(segment: Segment) -> Flag | None:
    """Flag a translation that is longer than the limit that its file gives it."""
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
