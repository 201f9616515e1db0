"""Access keys: the marks that choose a label's underlined letter, as in `&Open` and `開く(_O)`."""

import re

import regex

from mtgauge.core.languages import UNSPACED_SCRIPTS
from mtgauge.core.segments import Segment

# The size of a segment, as review is priced.


def word_count(segment: Segment) -> int:
    """The source's words. In a script with no spaces, each character is one."""
    return len(TOKEN.findall(segment.source or segment.translation))


ACCESS_KEY = re.compile(
    r"""[ ]?[(（][&_~][^\W_][)）]                # Added to a label in a script without that letter.
    | (?<!&)&(?!\w+;)(?!(?<=[A-Z]&)[A-Z]\b)(?=[^\W_])   # Not an entity, and not R&D.
    | (?<!_)_(?=[^\W\d_])
    | (?<!~)~(?=[^\W\d_])""",
    re.VERBOSE,
)
LONGEST_LABEL = 200


def find_access_keys(text: str, other: str = "") -> list[tuple[int, int]]:
    """The start and end of what a program does not show as text. A label has one at most.

    A word such as `user_name` is no label with a key if it stands in the `other` text too.
    """
    if len(text) > LONGEST_LABEL or "://" in text:
        return []
    marks = list(ACCESS_KEY.finditer(text))
    if added := [mark for mark in marks if len(mark[0]) > 1]:
        return [added[0].span()]
    for sign in "&~_":
        if text.count(sign) - 2 * text.count(sign * 2) - text.count(f" {sign} ") != 1:
            continue
        for mark in (mark for mark in marks if mark[0] == sign):
            before = re.split(r"\W", text[: mark.start()])[-1]
            after = re.split(r"\W", text[mark.end() :])[0]
            if not before or text == other or before + sign + after not in other:
                return [mark.span()]
    return []


UNSPACED = regex.compile(f"[{UNSPACED_SCRIPTS}]")


TOKEN = regex.compile(rf"{UNSPACED.pattern}|\w+")
