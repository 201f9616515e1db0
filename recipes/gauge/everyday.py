"""Good pairs that are freer and shorter than the rated news: everyday sentences and labels."""

import csv
import random
import zlib
from functools import cache
from pathlib import Path

import regex

from mtgauge.models.gauge.rendering import renderings
from mtgauge.training.damage import Good, Text
from recipes.datasets import lines
from recipes.gauge.examples import key
from recipes.programs import firefox_strings, gettext_strings

# Language: how often it is drawn, and its names in Tatoeba, LibreOffice and Firefox.
# Khmer and Marathi stay out, since they measure transfer.
LANGUAGES = {
    "de": (8, "deu", "de", "de"), "fr": (5, "fra", "fr", "fr"), "es": (5, "spa", "es", "es-es"),
    "zh": (5, "cmn", "zh-cn", "zh-cn"), "ja": (4, "jpn", "ja", "ja"), "ru": (4, "rus", "ru", "ru"),
    "it": (2, "ita", "it", "it"), "pt": (2, "por", "pt-br", "pt-br"), "nl": (2, "nld", "nl", "nl"),
    "tr": (2, "tur", "tr", "tr"), "cs": (2, "ces", "cs", "cs"), "pl": (2, "pol", "pl", "pl"),
    "ko": (2, "kor", "ko", "ko"), "hi": (1, "hin", "hi", "hi-in"), "he": (1, "heb", "he", "he"),
    "ar": (1, "ara", "ar", "ar"), "uk": (1, "ukr", "uk", "uk"), "sv": (1, "swe", "sv", "sv-se"),
    "da": (1, "dan", "da", "da"), "fi": (1, "fin", "fi", "fi"), "hu": (1, "hun", "hu", "hu"),
    "ro": (1, "ron", "ro", "ro"), "el": (1, "ell", "el", "el"), "bg": (1, "bul", "bg", "bg"),
    "id": (1, "ind", "id", "id"), "vi": (1, "vie", "vi", "vi"), "ca": (1, "cat", "ca", "ca"),
    "hr": (1, "hrv", "hr", "hr"), "is": (0.5, "isl", "is", "is"), "et": (0.5, "est", "et", "et"),
    "sk": (0.5, "slk", "sk", "sk"), "lt": (0.5, "lit", "lt", "lt"),
    "nb": (0.5, "nob", "nb", "nb-no"),
    "mk": (0.5, "mkd", "mk", "mk"), "gl": (0.5, "glg", "gl", "gl"), "eu": (0.5, "eus", "eu", "eu"),
}  # fmt: skip
LONGEST = 90
"""The characters of the English side."""
CASES = Path(__file__).parents[2] / "tests/gauge/cases"


@cache
def _measured() -> set[str]:
    """The texts of the cases that the model is measured on."""
    tables = (csv.reader(lines(path), delimiter="\t") for path in CASES.glob("*.tsv"))
    return {key(cell) for table in tables for row in table for cell in row}


def is_dev(good: Good) -> bool:
    """True for a tenth of the English texts, the same in every language."""
    return zlib.crc32(key(good.source.text).encode()) % 10 == 0


def _goods(pairs: list[tuple[str, str]], language: str) -> list[Good]:
    goods = [
        Good(Text(source.text.strip(), "en"), Text(translation.text.strip(), language))
        for texts in dict.fromkeys(pairs)
        if len(texts[0]) <= LONGEST and regex.search(r"\p{L}{2}", texts[0])
        for source, translation in renderings(*texts)
        if "\n" not in source.text + translation.text and key(source.text) not in _measured()
    ]
    return random.Random(0).sample(goods, len(goods))


def sentences(data: Path, language: str) -> list[Good]:
    """Tatoeba's, from English, in a seeded random order."""
    name = LANGUAGES[language][1]
    sides = (lines(data / f"LASER/data/tatoeba/v1/tatoeba.{name}-eng.{s}") for s in ("eng", name))
    return _goods(list(zip(*sides, strict=True)), language)


def labels(folder: Path, language: str) -> list[Good]:
    """LibreOffice's and Firefox's strings, from English, in a seeded random order."""
    _, _, office, browser = LANGUAGES[language]
    english = firefox_strings("en-gb", folder)
    # Firefox's packs hold the English of whatever nobody has translated, with no mark.
    pairs = [
        (english[name], text)
        for name, text in firefox_strings(browser, folder).items()
        if name in english and key(english[name]) != key(text)
    ]
    return _goods(
        [*pairs, *gettext_strings(f"libreoffice-l10n-{office}", folder).items()], language
    )


def messages(folder: Path, language: str) -> list[Good]:
    """The errors and command-line help of PostgreSQL's client programs, in its languages."""
    locale = {"zh": "zh_CN", "pt": "pt_BR"}.get(language, language)
    return _goods([*gettext_strings("postgresql-client-15", folder, locale).items()], language)
