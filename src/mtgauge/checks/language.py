"""Is the translation in the language that it should be in?"""

import math
from functools import cache, lru_cache
from typing import Any

import regex

from mtgauge.languages import language_of
from mtgauge.segments import Flag, Segment

# Markup, placeholders, addresses and anything with a digit in it say nothing of the language.
NOT_PROSE = regex.compile(
    r"<[^<>]{0,200}>|\{[^{}]{0,200}\}|(?<!\S)(?=\S{0,200}?(?:[\d@_\\%=]|://|\w\.\w))[!-~]+"
)
WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
LEAST_BYTES, MOST_READ = 20, 1000
LEAD = 3.0
"""The evidence needed, as log odds over the root of the text's bytes."""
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
        "hi bho mai mag",
        "tl fil",
    )
]


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def prose_words(text: str) -> list[str]:
    return WORD.findall(NOT_PROSE.sub(" ", text))


@lru_cache(maxsize=2048)
def _likeliest(prose: str) -> str | None:
    enough = len(prose.encode()) >= LEAST_BYTES
    return str(_identifier().classify(prose[:MOST_READ])[0]) if enough else None


def _reads_as(prose: str, tag: str) -> bool | None:
    """None for too little text, and for a language that the identifier does not know."""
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
    return bool((odds[best] - max(own)) / math.sqrt(len(prose.encode())) < LEAD)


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
    shared, target = set(prose_words(segment.source)), segment.pair.target
    prose = " ".join(word for word in prose_words(segment.translation) if word not in shared)
    if _reads_as(prose, target) is not False:
        return None
    return Flag(
        "wrong-language", f"The translation reads as '{_likeliest(prose)}', not '{target}'."
    )
