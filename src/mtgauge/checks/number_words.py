"""Tells whether a text has a number in words, as a month's name or in Roman numerals.

The words are those of the Unicode CLDR, and each language's load on first use.
"""

import unicodedata
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

import regex

from mtgauge.checks.word_lists import word_list
from mtgauge.core.languages import language_of

MARKS = regex.compile(r"[\u00ad\u0300-\u036f\u064b-\u065f\u093c]+")
BREAKS = regex.compile(r"(?:[^\p{L}\p{M}]|\u02bc)+")  # Few people type CLDR's apostrophe.
LATIN_OR_CYRILLIC = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]")
ROMAN = regex.compile(r"\b([IVXLC]{1,8})(?:e|er|ème|th)?\b|\b([ivx]{2,6})e?\b")
ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
ENGLISH = {
    0: "none freezing midnight",
    2: "binary both couple double dual duo fortnight half pair twice twin"
    " bi biweekly multiple semi stereo",
    3: "thrice trio triple",
    4: "quad quarter",
    6: "semiannual",
    7: "week",
    8: "octal octet",
    9: "sept",
    10: "decade decimal keypad teen",
    12: "dozen midday midnight noon",
    14: "fortnight",
    15: "fortnight quarter",
    16: "hex hexadecimal hexdump",
    24: "midnight",
    30: "half",
    50: "half",
    100: "centisecond century completely entirely fully totally",
    1000: "millisecond",
}
"""Other languages often turn these English words into digits."""
OTHER_WORDS = {"en": ENGLISH, "hu": {2: "két"}}
"""CLDR lacks the Hungarian form that stands before a noun."""
OTHER_ENDINGS = {"ar": ("ون", "ين")}
"""CLDR has the Arabic tens only in the nominative."""
VOWELS = "aeiouyаеиіоья"
"""A word that ends in one of these may change it for an ending."""
LARGEST = 10**12
HALVES = (" half ", " halb", " demi", " medi", " mei", " mezz", " полов", "半", "نصف")
COUNTS = (*range(1, 21), *range(30, 100, 10))
"""Most languages write each of these numbers as one word."""
COMMON = (-7, 0, *COUNTS, 24, 25, 100, 1000)
"""The spellings of these are kept in the cache, so that most runs load no rules of spelling."""
ARTICLES = {"en": "a an each every per single once", "it": "un", "nl": "een", "ro": "o un"}
"""These words stand for one, and CLDR does not list them."""


def knows(tag: str | None) -> bool:
    """Say whether CLDR spells the numbers of the tag's language."""
    return tag is not None and language_of(tag) in _spelled_languages()


def is_spelled(number: float, text: str, tag: str | None) -> bool:
    """Say whether the text has this number in any form but digits."""
    if number == 0.5:
        return any(half in _folded(text) for half in HALVES)
    if not 0 <= number <= LARGEST or number != int(number):
        return False
    stems = _stems(int(number), language_of(tag)) if tag else ()
    return any(map(_folded(text).__contains__, stems)) or number in _romans(text)


def counts(word: str, tag: str | None) -> list[int]:
    """Return the numbers of `COUNTS` that this one word spells."""
    if not tag:
        return []
    return [count for count in COUNTS if _folded(word) in _cardinals(count, language_of(tag))]


def has_cardinal(number: int, text: str, tag: str | None) -> bool:
    """Say whether the text has one of the number's own spellings as a whole word."""
    words = _cardinals(number, language_of(tag)) if tag else ()
    return any(word in _folded(text) for word in words if word.strip())


def may_be_inflected(number: int, text: str, tag: str | None) -> bool:
    """Say whether a word starts as the number's name does, as pětkrát and двох do."""
    names = (word.strip() for word in _cardinals(number, language_of(tag))) if tag else ()
    stems = (name[:-1] if len(name) > 2 and name[-1] in VOWELS else name for name in names)
    return any(f" {stem}" in _folded(text) for stem in stems if stem)


def has_article(text: str, tag: str) -> bool:
    """Say whether the text has an indefinite article that is not spelled like the number one."""
    return any(f" {word} " in _folded(text) for word in ARTICLES.get(language_of(tag), "").split())


def ends_in_minus(text: str, tag: str | None) -> bool:
    """Say whether the text ends in its language's word for the minus sign."""
    words = _minus_words(language_of(tag)) if tag else frozenset()
    return _folded(text).rstrip().endswith(("minus", *words))


@cache
def _minus_words(language: str) -> frozenset[str]:
    """Return the words by which the language's -7 differs from its 7."""
    sevens = [_folded(word).strip() for word in _spellings(7, language)]
    negatives = {_folded(word).strip() for word in _spellings(-7, language)}
    return frozenset(
        minus
        for negative in negatives
        for seven in sevens
        if negative.endswith(seven) and (minus := negative.removesuffix(seven).strip())
    )


@lru_cache(maxsize=4096)
def _cardinals(number: int, language: str) -> frozenset[str]:
    return frozenset(map(_folded, _spellings(number, language)))


@cache
def _engine(language: str) -> Any:
    from unicode_rbnf import RbnfEngine

    return RbnfEngine.for_language(language)


@cache
def _spelled_languages() -> list[str]:
    from unicode_rbnf import RbnfEngine

    return list(RbnfEngine.get_supported_languages())


@lru_cache(maxsize=256)
def _folded(text: str) -> str:
    """Return the text's words between spaces, in lower case and without accents."""
    plain = MARKS.sub("", unicodedata.normalize("NFD", text.casefold()))
    return f" {BREAKS.sub(' ', plain).strip()} "


def _spellings(number: int, language: str) -> set[str]:
    """Return the number's cardinals and ordinals in each gender and case."""
    if language not in _spelled_languages():
        return set()
    return set(_common(language)[number] if number in COMMON else _spell(number, language))


@cache
def _common(language: str) -> dict[int, list[str]]:
    from unicode_rbnf import __version__

    name = f"numbers-{language}-{__version__.replace('.', '-')}"
    lists = word_list(name, lambda: [_spell(n, language) for n in COMMON])
    return dict(zip(COMMON, lists, strict=True))


def _spell(number: int, language: str) -> list[str]:
    engine, words = _engine(language), []
    for name, rules in engine.rulesets.items():
        if not rules.is_private and name.startswith("spellout"):
            with suppress(Exception):  # Some rules ask for more than the library implements.
                words.append("".join(engine.iter_format_number(number, ruleset_name=name)))
    return words


@lru_cache(maxsize=512)
def _months(language: str) -> dict[int, list[str]]:
    from babel import Locale, UnknownLocaleError

    try:
        locale = Locale.parse(language)
    except (UnknownLocaleError, ValueError):
        return {}

    def gather() -> list[list[str]]:
        names = locale.months["format"]
        return [[names["wide"][month], names["abbreviated"][month]] for month in range(1, 13)]

    return dict(enumerate(word_list(f"months-{locale}", gather), 1))


def _words(number: int, language: str) -> set[str]:
    """Return the number's spellings, and the other words that stand for it."""
    words = _spellings(number, language)
    words.update(OTHER_WORDS.get(language, {}).get(number, "").split())
    if endings := OTHER_ENDINGS.get(language):
        words |= {word.replace(*endings) for word in words}
    if number in (100, 1000):  # A hundred, as well as one hundred.
        words |= {word.split()[-1].removeprefix("一") for word in words if word.strip()}
    words.update(_months(language).get(number, ()))
    return {word for word in words if not any(map(str.isdigit, word))}


@lru_cache(maxsize=4096)
def _stems(number: int, language: str) -> frozenset[str]:
    """Return what to look for in folded text to find the number's words.

    A long word may change its ending. A short one must stand whole, where words stand apart.
    """
    stems = set()
    for word in filter(None, (_folded(word).strip() for word in _words(number, language))):
        stem = word[: max(4, len(word) - 2)]
        if LATIN_OR_CYRILLIC.match(word):
            stem = f" {stem} " if len(word) < 4 else f" {stem}"
        stems.add(stem)
    return frozenset(stems)


@lru_cache(maxsize=256)
def _romans(text: str) -> set[int]:
    """Return the values of the Roman numerals in the text."""
    numbers = set()
    for numeral in ROMAN.finditer(text):
        values = [ROMAN_VALUES[letter] for letter in (numeral[1] or numeral[2]).upper()]
        numbers.add(
            sum(-v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True))
        )
    return numbers
