"""How much of a translation its post-editor changed."""

import unicodedata

import regex

from mtgauge.checks.failures import UNSPACED
from mtgauge.errors import InputError
from mtgauge.scorers.lexical.edits import count_edits
from mtgauge.scorers.lexical.ter import MAX_WORDS

# A word, or else one character: a mark of punctuation, or a letter of a script with no spaces.
PIECE = regex.compile(rf"(?V1)[\w--{UNSPACED.pattern}]+|[^\s\p{{Cf}}]")


def edit_rate(translation: str, post_edit: str, place: str) -> float:
    """TER's edits over the post-edit's length, at most 1. Case and punctuation count."""
    before, after = (
        PIECE.findall(unicodedata.normalize("NFC", text)) for text in (translation, post_edit)
    )
    if max(len(before), len(after)) > MAX_WORDS:
        raise InputError(f"{place} has more than {MAX_WORDS:,} words. Split it into sentences.")
    return min(1.0, count_edits(before, after) / max(1, len(after)))
