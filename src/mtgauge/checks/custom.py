"""A project's own rules: patterns that a translation must keep, and words that it must not use."""

import hashlib
import json
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import regex

from mtgauge.checks.differences import difference, listed
from mtgauge.core.errors import InputError
from mtgauge.core.languages import UNSPACED_SCRIPTS, agree, standard_tag
from mtgauge.core.segments import Flag, Segment
from mtgauge.core.text import without_access_keys

EVERY_LANGUAGE = "*"
MOST_SECONDS = 2
"""A pattern that takes longer than this on one text is refused."""
_SPACED = rf"[\w--[{UNSPACED_SCRIPTS}]]"


class CustomRules:
    """Both kinds of rule raise errors, since the project asked for them. `digest` identifies them.

    `patterns` are regular expressions, whose matches must be the same on both sides. `forbidden`
    maps a language's tag, or `*`, to words and phrases. They match whole and in any case, and one
    that ends in `*` matches with any ending.
    """

    def __init__(
        self, patterns: Sequence[str] = (), forbidden: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self._patterns = [_compiled(pattern) for pattern in patterns]
        self._words = {tag: list(words) for tag, words in (forbidden or {}).items()}
        for tag, words in self._words.items():
            if tag != EVERY_LANGUAGE and not standard_tag(tag):
                raise InputError(f"Forbidden words are listed under '{tag}', which is no language.")
            if not all(word.strip("* ") for word in words):
                raise InputError(f"One of the forbidden words under '{tag}' is empty.")
        self._forbidden: dict[str | None, regex.Pattern[str] | None] = {}
        rules = json.dumps([list(patterns), self._words], sort_keys=True)
        self.digest = hashlib.sha256(rules.encode()).hexdigest()[:12]

    def __bool__(self) -> bool:
        return bool(self._patterns or self._words)

    def kept_patterns(self, segment: Segment) -> Flag | None:
        """Flag a match of a pattern that is lost, added or changed."""
        if not self._patterns:
            return None
        before, after = self._matches(segment.source), self._matches(segment.translation)
        return difference("pattern", before - after, after - before)

    def _matches(self, text: str) -> Counter[str]:
        matches = Counter[str]()
        for pattern in self._patterns:
            try:
                matches.update(m[0] for m in pattern.finditer(text, timeout=MOST_SECONDS) if m[0])
            except TimeoutError:
                raise InputError(
                    f"The pattern {pattern.pattern} takes over {MOST_SECONDS} seconds on one text. "
                    "Simplify its repeats."
                ) from None
        return matches

    def forbidden_words(self, segment: Segment) -> Flag | None:
        """Flag a translation that uses a word which is forbidden in its language."""
        target = segment.pair.target if segment.pair else None
        if target not in self._forbidden:
            words = [
                word
                for tag, words in self._words.items()
                if tag == EVERY_LANGUAGE or (target and agree(tag, target))
                for word in words
            ]
            self._forbidden[target] = _any_of(words) if words else None
        if not (pattern := self._forbidden[target]):
            return None
        text = without_access_keys(segment.translation, segment.source)
        if used := pattern.findall(unicodedata.normalize("NFC", text)):
            words = [f"“{word}”" for word in used]
            return Flag("forbidden", f"The translation uses {listed(words)}, which is forbidden.")
        return None


def _compiled(pattern: str) -> "regex.Pattern[str]":
    try:
        return regex.compile(pattern)
    except regex.error as error:
        raise InputError(f"The pattern {pattern} is no regular expression: {error}.") from None


def _any_of(words: Sequence[str]) -> "regex.Pattern[str]":
    """A script that is written without spaces has no edges of words to match."""
    edge = f"(?:(?<!{_SPACED})|(?!{_SPACED}))"
    choices = (
        r"\s+".join(map(regex.escape, unicodedata.normalize("NFC", word).rstrip("*").split()))
        + (f"{_SPACED}*" if word.endswith("*") else "")
        for word in words
    )
    return regex.compile(f"{edge}(?:{'|'.join(choices)}){edge}", regex.V1 | regex.IGNORECASE)
