"""Is the translation in the language that it should be in?"""

import math
import unicodedata
from functools import cache, lru_cache
from typing import Any

import regex

from mtgauge.core.languages import Pair, language_of, script_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import UNSPACED, find_access_keys

# A language pair that nobody named holds only for the rows that can be in it.


class AssumedPair(Pair):
    """A pair that was taken from most of an input's text. It equals the same pair when named."""

    __slots__ = ()


def is_in_another_pair(segment: Segment) -> bool:
    """Say whether its source belies the assumed pair, as an answer in a bilingual chat does."""
    pair = segment.pair
    return isinstance(pair, AssumedPair) and is_language(segment.source, pair.source) is False


# Markup, placeholders, addresses and anything with a digit in it say nothing of the language.
NOT_PROSE = regex.compile(
    r"<[^<>]{0,200}>|\{[^{}]{0,200}\}|(?<!\S)(?=\S{0,200}?(?:[\d@_\\%=]|://|\w\.\w))[!-~]+"
)
WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
LEAST_BYTES, MOST_READ = 20, 1000
LEAD = 3.0
"""The evidence needed, as log odds over the root of the text's bytes."""
FEW_WORDS_LEAD = 12.0
"""The further log odds needed for three words, in which one rare word can mislead that far.
It falls with the square of the number of words."""
SCRIPT_PARTS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani Hira Kana", "Kore": "Hang Hani"}
SECOND_SCRIPTS = ("Latn", "Cyrl", "Arab", "Deva", "Guru", "Beng", "Mong", "Tfng", "Adlm")
"""Those that some language is written in beside another script."""
LETTER = regex.compile(r"[\p{L}--[\p{Common}\p{Inherited}]]", regex.V1)
HAN = regex.compile(r"\p{Han}")
# Too alike to tell apart in one sentence.
FAMILIES = [
    set(family.split())
    for family in (
        "bs hr sr sh cnr",
        "no nb nn da",
        "id ms",
        "zh yue wuu",
        "ar ary arz",
        "en pcm",
        "he hbo",
        "el grc",
        "hi bho mai mag",
        "tl fil",
    )
]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def without_access_keys(text: str, other: str = "") -> str:
    """Returns a label as a program shows it. `other` is the segment's other side."""
    for start, end in reversed(find_access_keys(text, other)):
        text = text[:start] + text[end:]
    return text


def prose_words(text: str) -> list[str]:
    return WORD.findall(NOT_PROSE.sub(" ", text))


@lru_cache(maxsize=2048)
def _likeliest(prose: str) -> str | None:
    enough = len(prose.encode()) >= LEAST_BYTES
    return str(_identifier().classify(prose[:MOST_READ])[0]) if enough else None


def _reads_as(prose: str, tag: str, suspect: str | None = None) -> bool | None:
    """Returns None for too little text, and for a language that the identifier does not know.

    It takes less evidence to say that the text is in the `suspect` language than in another.
    """
    language = language_of(tag)
    family = next((family for family in FAMILIES if language in family), {language})
    if (best := _likeliest(prose)) is None:
        return None
    if best in family:
        return True
    prose = prose[:MOST_READ]
    odds = dict(_identifier().rank(prose))
    if not (own := [odds[member] for member in family if member in odds]):
        return None
    needed = LEAD * math.sqrt(len(prose.encode()))
    if best != suspect:
        if best != "en" and not _knows_script(tag):
            return None
        words = max(2, len(prose.split()), len(UNSPACED.findall(prose)) // 2)
        needed += FEW_WORDS_LEAD * (3 / words) ** 2
    return bool(odds[best] - max(own) < needed)


def _knows_script(tag: str) -> bool:
    """The identifier knows a language in its usual script, and Serbian and Uzbek in both."""
    language = language_of(tag)
    return language in ("sr", "uz", "zh") or script_of(tag) == script_of(language)


@lru_cache(maxsize=512)
def _letters_of(tag: str) -> "regex.Pattern[str] | None":
    """Matches a letter of the tag's script. A bare language may be in any script that it uses."""
    from babel import localedata

    language, script = language_of(tag), script_of(tag)
    if script is None:
        return None
    scripts = SCRIPT_PARTS.get(script, script).split()
    if script not in tag.split("-"):
        scripts += [other for other in SECOND_SCRIPTS if localedata.exists(f"{language}_{other}")]
    try:
        return regex.compile("|".join(rf"\p{{Script={name}}}" for name in scripts))
    except regex.error:  # A style of a script, such as Fraktur, which Unicode does not tell apart.
        return None


def _foreign_script(prose: str, tag: str) -> str | None:
    """Names the script that the text is in, where that is not the tag's."""
    names_chinese = script_of(tag) in ("Hans", "Hant") and tag != language_of(tag)
    if names_chinese and (kind := _other_chinese(prose, is_simplified=script_of(tag) == "Hans")):
        return kind
    if (native := _letters_of(tag)) is None:
        return None
    foreign = LETTER.findall(native.sub("", prose))
    if len(foreign) < 2 or len(foreign) < 4 * len(native.findall(prose)):
        return None
    name = unicodedata.name(foreign[0], "another").split()[0].title().replace("Cjk", "Chinese")
    # Any language keeps some names and terms in Latin letters.
    if name in ("Latin", "Fullwidth"):
        common = sum(len(word) > 2 and word.islower() for word in prose.split())
        if script_of(tag) not in tag.split("-") or common < 2:
            return None
    return f"{name} script"


def _other_chinese(prose: str, *, is_simplified: bool) -> str | None:
    """Counts the characters that only one of the two writing systems' own encodings has."""
    simplified = traditional = 0
    for character in HAN.findall(prose[:MOST_READ]):
        mainland, taiwan = (character.encode(name, "ignore") for name in ("gb2312", "big5hkscs"))
        # Each encoding starts with its common characters. Its rare ones serve in both systems.
        simplified += not taiwan and b"\xb0" <= mainland < b"\xd8"
        traditional += not mainland and b"\xa4" <= taiwan < b"\xc7"
    if is_simplified:
        return "Traditional characters" if traditional > simplified else None
    return "Simplified characters" if simplified > traditional else None


def likeliest(text: str) -> str | None:
    """The language that `text` reads as. None for too little text."""
    return _likeliest(" ".join(prose_words(text)))


def is_language(text: str, tag: str) -> bool | None:
    """Whether `text` reads as that language. None where it cannot be told."""
    return _reads_as(" ".join(prose_words(text)), tag)


def wrong_language(segment: Segment) -> Flag | None:
    """Words that the source has too, which are mostly names, are left out of the evidence."""
    if not segment.pair:
        return None
    source, translation = segment.source, segment.translation
    shared, target = set(prose_words(without_access_keys(source, translation))), segment.pair.target
    words = prose_words(without_access_keys(translation, source))
    prose = " ".join(word for word in words if word not in shared)
    if script := _foreign_script(prose, target):
        return Flag("wrong-language", f"The translation is in {script}, unlike '{target}'.")
    if _reads_as(prose, target, language_of(segment.pair.source)) is not False:
        return None
    return Flag(
        "wrong-language", f"The translation reads as '{_likeliest(prose)}', not '{target}'."
    )
