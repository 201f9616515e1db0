"""Finds a translation that is in another language or script than its pair names."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import filterfalse

import regex

from mtgauge.core.identify import (
    LEAST_BYTES,
    MOST_READ,
    foresee,
    is_language,
    likeliest_of_prose,
    reads_as,
)
from mtgauge.core.languages import AssumedPair, language_of, script_of
from mtgauge.core.segments import Flag, Segment, check_all, chunked
from mtgauge.core.text import UNSPACED, prose_words, without_access_keys

SCRIPT_PARTS = {"Hans": "Hani", "Hant": "Hani", "Jpan": "Hani Hira Kana", "Kore": "Hang Hani"}
"""The scripts of Unicode that each of these writing systems is made of."""
SECOND_SCRIPTS = ("Latn", "Cyrl", "Arab", "Deva", "Guru", "Beng", "Mong", "Tfng", "Adlm")
"""Some language is written in each of these as well as in another script."""
LETTER = regex.compile(r"[\p{L}--[\p{Common}\p{Inherited}]]", regex.V1)
KANA = re.compile("[ぁ-ゖァ-ヺ]")
SOLE_SCRIPTS = set("Armn Geor Grek Gujr Hebr Khmr Knda Kore Laoo Mlym Sinh Taml Telu Thai".split())  # noqa: SIM905
"""A text in one of these is taken to be in the one language that mostly uses it."""
FEWEST_WORDS = 3
"""Fewer words than this say nothing reliable of their language."""
FEWEST_SURE = 7
"""In fewer words than this, loanwords may read as some third language."""
BATCH = 512
"""The identifier reads this many segments at a time."""


def wrong_language(segment: Segment) -> Flag | None:
    """Flag another script or language. Words that the source has too, mostly names, are ignored."""
    source, pair = segment.source, segment.pair
    if not pair or not (prose := _doubtful_prose(source, segment.translation, pair.target)):
        return None
    is_unsure = False
    if script := _foreign_script(prose, pair.target):
        detail = f"The translation is in {script}, unlike '{pair.target}'."
    elif reads_as(prose, pair.target, suspect=language_of(pair.source)) is False:
        language = likeliest_of_prose(prose)
        detail = f"The translation reads as '{language}', not '{pair.target}'."
        is_unsure = language != language_of(pair.source) and len(prose.split()) < FEWEST_SURE
    else:
        return None
    # A pair that nobody named does not hold for a row whose source belies it, such as an answer
    # in a bilingual chat.
    if isinstance(pair, AssumedPair) and is_language(source, pair.source) is False:
        return None
    return Flag("wrong-language", detail, may_be_meant=is_unsure)


def foresee_languages(segments: Iterable[Segment]) -> None:
    """Run `wrong_language` on many segments at once, which is quicker than one by one."""
    for batch in chunked((s for s in segments if s.pair and s.awaits(wrong_language)), BATCH):
        foresee(_doubtful_prose(s.source, s.translation, s.pair.target) for s in batch if s.pair)
        check_all(wrong_language, batch)


@lru_cache(maxsize=BATCH)
def _doubtful_prose(source: str, translation: str, tag: str) -> str:
    """Return the translation's words that the source lacks, unless its language is plain."""
    if _is_plainly_right(translation, tag):
        return ""
    words = prose_words(without_access_keys(translation, source))
    if source.isascii() and not any(map(str.isascii, words)):
        return " ".join(words)
    shared = set(prose_words(without_access_keys(source, translation)))
    return " ".join(filterfalse(shared.__contains__, words))


def _is_plainly_right(translation: str, tag: str) -> bool:
    """Say whether a glance settles it, which spares most interface strings the identifier."""
    script, foreign = _script_and_foreign_letters(tag)
    if not foreign or ((script != "Latn" or not translation.isascii()) and foreign(translation)):
        return False
    if script == "Latn":
        return (
            len(translation.split()) < FEWEST_WORDS
            or len(translation.encode(errors="ignore")) < LEAST_BYTES
        )
    if 2 * len(translation.encode("ascii", "ignore")) > len(translation):
        return False
    if script == "Jpan":
        return KANA.search(translation) is not None
    if script in ("Hans", "Hant"):
        return not _other_chinese(translation, is_simplified=script == "Hans")
    is_short = len(translation.split()) < FEWEST_WORDS and not UNSPACED.search(translation)
    return script in SOLE_SCRIPTS or is_short


@lru_cache(maxsize=512)
def _script_and_foreign_letters(tag: str) -> tuple[str | None, Callable[[str], object] | None]:
    """Return the tag's script, and a search for letters that are neither in it nor ASCII."""
    script = script_of(tag)
    parts = ["Hang"] if script == "Kore" else SCRIPT_PARTS.get(script or "", script or "").split()
    classes = "".join(rf"\p{{Script={name}}}" for name in [*parts, "Common", "Inherited"])
    try:
        return script, regex.compile(rf"[^\0-\x7f{classes}]").search if script else None
    except regex.error:
        return script, None


def _foreign_script(prose: str, tag: str) -> str | None:
    """Name the script that the text is in, where that is not the tag's."""
    names_chinese = script_of(tag) in ("Hans", "Hant") and tag != language_of(tag)
    if names_chinese and (kind := _other_chinese(prose, is_simplified=script_of(tag) == "Hans")):
        return kind
    script, is_foreign = _script_and_foreign_letters(tag)
    if script == "Latn" and is_foreign and not is_foreign(prose):
        return None
    if (native := _letters_of(tag)) is None:
        return None
    rest = native.sub("", prose)
    foreign = LETTER.findall(rest)
    if len(foreign) < 2 or len(foreign) < 4 * (len(prose) - len(rest)):
        return None
    name = unicodedata.name(foreign[0], "another").split()[0].title().replace("Cjk", "Chinese")
    # Any language keeps some names and terms in Latin letters.
    if name in ("Latin", "Fullwidth"):
        common = sum(len(word) > 2 and word.islower() for word in prose.split())
        if script_of(tag) not in tag.split("-") or common < 2:
            return None
    return f"{name} script"


@lru_cache(maxsize=512)
def _letters_of(tag: str) -> "regex.Pattern[str] | None":
    """Return a pattern for letters of the tag's script. A bare language allows any that it uses."""
    from babel import localedata

    language, script = language_of(tag), script_of(tag)
    if script is None:
        return None
    scripts = SCRIPT_PARTS.get(script, script).split()
    if script not in tag.split("-"):
        scripts += [other for other in SECOND_SCRIPTS if localedata.exists(f"{language}_{other}")]
    classes = "".join(rf"\p{{Script={name}}}" for name in scripts)
    try:
        return regex.compile(f"[{classes}]+")
    except regex.error:  # A style of a script, such as Fraktur, which Unicode does not tell apart.
        return None


def _other_chinese(prose: str, *, is_simplified: bool) -> str | None:
    """Name the other Chinese writing system, if the text has more characters that only it has."""
    lead = sum(map(_simplicity, prose[:MOST_READ]))
    if is_simplified:
        return "Traditional characters" if lead < 0 else None
    return "Simplified characters" if lead > 0 else None


@lru_cache(maxsize=8192)
def _simplicity(character: str) -> int:
    """Return 1 for a character that only Simplified Chinese has, -1 for Traditional, or else 0."""
    if not UNSPACED.match(character):
        return 0
    mainland, taiwan = (character.encode(name, "ignore") for name in ("gb2312", "big5hkscs"))
    # Each encoding starts with its common characters. Its rare ones serve in both systems.
    if not taiwan and b"\xb0" <= mainland < b"\xd8":
        return 1
    return -1 if not mainland and b"\xa4" <= taiwan < b"\xc7" else 0
