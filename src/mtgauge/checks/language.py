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
LEAST_BYTES = 20
LEAD = 3.0
"""The evidence needed, as log odds over the root of the text's bytes. Good translations in the
public sets stay below it."""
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
def _evidence(text: str) -> dict[str, float]:
    """How far each language trails the likeliest, which comes first. Empty for too little text."""
    text = text[:1000]
    if (size := len(text.encode())) < LEAST_BYTES:
        return {}
    ranked = _identifier().rank(text)
    return {language: (ranked[0][1] - odds) / math.sqrt(size) for language, odds in ranked}


def _trails(evidence: dict[str, float], language: str) -> float | None:
    """None for a language that the identifier does not know."""
    family = next((family for family in FAMILIES if language in family), {language})
    return min((evidence[member] for member in family if member in evidence), default=None)


def likeliest(text: str) -> str | None:
    """The language that `text` reads as. None for too little text."""
    return next(iter(_evidence(" ".join(prose_words(text)))), None)


def is_language(text: str, tag: str) -> bool | None:
    """Whether `text` reads as that language. None where it cannot be told."""
    trails = _trails(_evidence(" ".join(prose_words(text))), language_of(tag))
    return None if trails is None else trails < LEAD


def wrong_language(segment: Segment) -> Flag | None:
    """Words that the source has too, which are mostly names, are left out of the evidence."""
    if not segment.pair:
        return None
    shared = set(prose_words(segment.source))
    evidence = _evidence(" ".join(w for w in prose_words(segment.translation) if w not in shared))
    trails = _trails(evidence, language_of(segment.pair.target))
    if trails is None or trails < LEAD:
        return None
    found = next(iter(evidence))
    return Flag(
        "wrong-language", f"The translation reads as '{found}', not '{segment.pair.target}'."
    )
