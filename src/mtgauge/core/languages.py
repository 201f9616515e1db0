"""Language tags and pairs, however people spell them, and the one matcher of tags."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from mtgauge.core.errors import InputError

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""These scripts put no spaces between words. The text is for a character class of `regex`."""
POSIX_LOCALE = re.compile(
    r"(?P<language>[a-z]{2,3})(?P<rest>[-_]\w+)?(?:\.(?:utf|iso|euc|gb|big|koi|cp)[\w-]+)?"
    r"(?:@(?P<modifier>[a-z]+))?",
    re.IGNORECASE,
)
MODIFIERS = {
    "latin": "Latn",
    "latn": "Latn",
    "roman": "Latn",
    "iqtelif": "Latn",
    "cyrillic": "Cyrl",
    "cyrl": "Cyrl",
    "devanagari": "Deva",
    "arabic": "Arab",
    "shaw": "Shaw",
    "valencia": "valencia",
    "tarask": "tarask",
    "ijekavian": "ijekavsk",
    "ije": "ijekavsk",
    "ijekavianlatin": "Latn-ijekavsk",
}
"""Each modifier of a POSIX locale stands for these subtags. Others, such as @euro, are dropped."""
ALIASES = {"pob": "pt-BR", "zh-chs": "zh-Hans", "zh-cht": "zh-Hant"}
"""OPUS and .NET use these codes, which no standard has."""
WHOLE_SCRIPTS = {"Hang": "Kore", "Hira": "Jpan", "Kana": "Jpan"}
"""Korean and Japanese mix scripts, and some tags name only one of them."""


class Pair(NamedTuple):
    """A direction of translation, as two standard BCP 47 tags."""

    source: str
    target: str

    def __str__(self) -> str:
        return (":" if "-" in self.source + self.target else "-").join(self)


class AssumedPair(Pair):
    """Nobody named this pair: most of an input's text reads as it. It equals the named pair."""

    __slots__ = ()


@lru_cache(maxsize=1024)
def standard_tag(tag: str) -> str | None:
    """Return the BCP 47 spelling of `zho_Hans`, `pt_br` or `sr@latin`, or None for no language."""
    import langcodes

    tag = _without_posix_parts(ALIASES.get(tag.strip().lower(), tag.strip()))
    if not langcodes.tag_is_valid(tag):
        return None
    standard: str = langcodes.standardize_tag(tag, macro=True)
    return standard if langcodes.get(standard).language else None


def _without_posix_parts(tag: str) -> str:
    """Turn sr_RS.UTF-8@latin into sr-Latn-RS, and leave any other tag as it is."""
    if not (match := POSIX_LOCALE.fullmatch(tag)):
        return tag
    subtags = MODIFIERS.get((match["modifier"] or "").lower(), "").split("-")
    scripts = [subtag for subtag in subtags if subtag.istitle()]
    variants = [subtag for subtag in subtags if subtag.islower()]
    rest = (match["rest"] or "")[1:]
    return "-".join(filter(None, [match["language"], *scripts, rest, *variants]))


def posix_locale(tag: str) -> str:
    """Spell a standard tag as gettext does: sr_RS@latin for sr-Latn-RS."""
    language, *rest = tag.split("-")
    for modifier, subtag in MODIFIERS.items():
        if subtag in rest:
            rest.remove(subtag)
            return f"{'_'.join([language, *rest])}@{modifier}"
    return "_".join([language, *rest])


@lru_cache(maxsize=1024)
def language_of(tag: str) -> str:
    """Return a tag's bare language: `zh` for `zho_Hans`, `zh-CN` and `cmn`."""
    return (standard_tag(tag) or tag.lower()).split("-")[0]


@lru_cache(maxsize=1024)
def script_of(tag: str) -> str | None:
    """Return the script that a tag names or implies: `Hant` for zh-TW, and `Cyrl` for sr."""
    import langcodes

    if not (standard := standard_tag(tag)):
        return None
    script: str = langcodes.get(standard).maximize().script or ""
    return WHOLE_SCRIPTS.get(script, script)


def same_language(one: str, other: str, *, script: bool = False) -> bool:
    """Say whether two tags name one language, in any region. With `script`, that must agree too."""
    return language_of(one) == language_of(other) and (
        not script or script_of(one) == script_of(other)
    )


class _Parts(NamedTuple):
    language: str
    script: str | None
    region: str | None
    variants: frozenset[str]
    bare: bool
    """A bare tag names neither a script nor a region, so its script is a guess."""


@lru_cache(maxsize=1024)
def _parts(tag: str) -> _Parts:
    import langcodes

    if not (standard := standard_tag(tag)):
        return _Parts(tag, None, None, frozenset(), True)
    parsed = langcodes.get(standard)
    # Text that is tagged as Norwegian is Bokmål.
    language = "nb" if parsed.language == "no" else str(parsed.language)
    bare = not (parsed.script or parsed.territory)
    return _Parts(
        language, script_of(standard), parsed.territory, frozenset(parsed.variants or ()), bare
    )


def agree(one: str, other: str, *, any_script: bool = False) -> bool:
    """Say whether text in one tag serves for the other: en and en-GB, or zh-CN and zho_Hans.

    Two regions or two scripts never agree, and a bare tag implies its usual script: zh is not
    zh-TW. With `any_script` it implies none, for where a user picks among a file's languages.
    """
    a, b = _parts(one), _parts(other)
    if a.language != b.language or (a.region and b.region and a.region != b.region):
        return False
    if a.variants and b.variants and a.variants != b.variants:
        return False
    return a.script == b.script or (any_script and (a.bare or b.bare))


def best_tags(asked: str, tags: Iterable[str], *, any_script: bool = False) -> list[str]:
    """Return the tag itself if it is there, in any spelling, or else those that `agree` with it."""
    distinct, standard = list(dict.fromkeys(tags)), standard_tag(asked) or asked
    return (
        [tag for tag in distinct if tag == asked]
        or [tag for tag in distinct if standard_tag(tag) == standard]
        or [tag for tag in distinct if agree(asked, tag)]
        or [tag for tag in distinct if agree(asked, tag, any_script=any_script)]
    )


def closest_tag(asked: str, tags: Iterable[str]) -> str | None:
    """Return which of a model's tags to use for `asked`, or None if it lacks the language.

    Where none agrees, another region will do, and so will a member of a macrolanguage: pbt_Arab
    for Pashto. Another script does only for a bare tag, so sr-Latn never gets srp_Cyrl.
    """
    from langcodes.data_dicts import MACROLANGUAGES

    want = _parts(asked)

    def fits(have: _Parts) -> bool:
        # A member with a two-letter code, as Indonesian is of Malay, is a standard of its own.
        member = len(have.language) == 3 and MACROLANGUAGES.get(have.language) == want.language
        if have.script != want.script:
            return want.bare and have.language == want.language
        return have.language == want.language or member

    def distance(tag: str) -> tuple[bool, ...]:
        have = _parts(tag)
        return (
            have.language != want.language,
            have.script != want.script,
            not agree(asked, tag),
            have.variants != want.variants,
            have.region != want.region,
        )

    return min((tag for tag in tags if fits(_parts(tag))), key=distance, default=None)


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
    """Say whether the text names a language and its region, as pt-BR and de-DE do.

    en-FR may be a pair, since fr is the language of FR.
    """
    import langcodes

    if not (match := re.fullmatch(r"([a-z]{2,3})[-_]([A-Z]{2})", text)):
        return False
    spoken = langcodes.Language.make(territory=match[2]).maximize().language
    return spoken != match[2].lower() or spoken == match[1]
