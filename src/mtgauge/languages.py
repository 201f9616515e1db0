"""Language tags and pairs, however people spell them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from mtgauge.errors import InputError

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts written without spaces between words, for a character class of `regex`."""


class Pair(NamedTuple):
    """A direction of translation, as two standard BCP 47 tags."""

    source: str
    target: str

    def __str__(self) -> str:
        return (":" if "-" in self.source + self.target else "-").join(self)


@lru_cache(maxsize=1024)
def standard_tag(tag: str) -> str | None:
    """The BCP 47 spelling of `zho_Hans`, `DE` or `pt_br`, or None where it names no language."""
    import langcodes

    tag = tag.strip()
    if not langcodes.tag_is_valid(tag):
        return None
    standard: str = langcodes.standardize_tag(tag, macro=True)
    return standard if langcodes.get(standard).language else None


def language_of(tag: str) -> str:
    """The bare language of a tag: `zh` for `zho_Hans`, `zh-CN` and `cmn`."""
    return (standard_tag(tag) or tag.lower()).split("-")[0]


@lru_cache(maxsize=1024)
def script_of(tag: str) -> str | None:
    """The script that a tag names or implies: `Hant` for zh-TW, and `Cyrl` for sr."""
    import langcodes

    return langcodes.get(tag).maximize().script if standard_tag(tag) else None


@lru_cache(maxsize=1024)
def agree(one: str, other: str) -> bool:
    """Whether two tags can mean the same, as en and en-GB or zh-CN and zh-Hans can."""
    import langcodes

    if not (standard_tag(one) and standard_tag(other)):
        return one == other
    a, b = langcodes.get(one), langcodes.get(other)
    if a.language != b.language or (a.territory and b.territory and a.territory != b.territory):
        return False
    bare = not (a.script or a.territory) or not (b.script or b.territory)
    return bare or script_of(one) == script_of(other)


def best_tags(wanted: str, tags: Iterable[str]) -> list[str]:
    """The tag itself if it is there, or else those that agree with it."""
    distinct = list(dict.fromkeys(tags))
    return [wanted] if wanted in distinct else [tag for tag in distinct if agree(wanted, tag)]


@lru_cache(maxsize=1024)
def parse_pair(text: str | tuple[str, str]) -> Pair:
    """Read `en-de`, `en_de`, `ende`, `en-US:de-DE`, `zh-CN_en`, `eng_Latn-zho_Hans` or two tags."""
    text = (":".join(map(str, text)) if isinstance(text, tuple) else str(text)).strip()
    if re.fullmatch(r"[A-Za-z]{4}", text):
        text = f"{text[:2]}-{text[2:]}"
    cuts = list(re.finditer(r"\s*(?:->|[:>→,/])\s*", text)) or list(re.finditer(r"[-_ ]", text))
    readings = [
        (text[: cut.start()], text[cut.end() :])
        for cut in cuts[:8]
        if standard_tag(text[: cut.start()]) and standard_tag(text[cut.end() :])
    ]
    if len(readings) > 1:
        # Languages are written in lower case and regions in upper case: en-pt-BR, pt-BR-en.
        readings = [(source, target) for source, target in readings if target[:2].islower()]
    if len(readings) != 1 or _is_locale(text):
        raise InputError(
            f"'{text}' does not name one language pair. Write it as en-de, or as en-US:pt-BR."
        )
    return Pair(*(standard_tag(tag) or tag for tag in readings[0]))


def _is_locale(text: str) -> bool:
    """pt-BR and de-DE are one language each, not Portuguese to Breton or German to German.
    en-FR may be a pair, as fr is the language of FR."""
    import langcodes

    if not (found := re.fullmatch(r"([a-z]{2,3})[-_]([A-Z]{2})", text)):
        return False
    spoken = langcodes.Language.make(territory=found[2]).maximize().language
    return spoken != found[2].lower() or spoken == found[1]
