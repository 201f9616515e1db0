"""The units that texts are compared by, in any script."""

import re
import unicodedata

import regex

from mtgauge.checks.failures import UNSPACED

ASCII_WORD = re.compile(r"\w+", re.ASCII)
RUN = regex.compile(rf"(?V1)({UNSPACED.pattern}+)|([\w--{UNSPACED.pattern}]+)")


def terms(text: str) -> list[str]:
    """The words, without case. Scripts with no spaces give each character and each two in a row.

    A text with no word, such as "...", is one term as a whole.
    """
    if text.isascii():
        return ASCII_WORD.findall(text.lower()) or text.split()[:1]
    found = []
    for unspaced, word in RUN.findall(unicodedata.normalize("NFKC", text).casefold()):
        if word:
            found.append(word)
        else:
            found += [*unspaced, *map(str.__add__, unspaced, unspaced[1:])]
    return found or text.split()[:1]


def wording(text: str) -> str:
    """Equal for two texts that differ only in case, spacing and punctuation."""
    return " ".join(terms(text))
