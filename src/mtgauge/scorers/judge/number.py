"""Finds the score in a reply. Where the reply leaves doubt, it has none."""

import re
from typing import NamedTuple


class Number(NamedTuple):
    value: float
    start: int
    end: int


LONGEST_REPLY = 20_000
N = r"(?<![\w.,/+−–-])(?P<number>[-−]?[0-9]{1,9}(?:\.[0-9]+|,[0-9]{1,2})?)(?![0-9]|[.,][0-9])"
HUNDRED = r"(?:(?:/|out\ of)\ ?100\b|%|points?\b)"
GAP = r"\ {0,12}"
NOISE = re.compile(
    r"""[*_`#"'“”\[\]{}\t\r\xa0]|</?score>
    | (?<![\w.])[01]\ ?(?:\([^()\n]{0,40}\)\ ?)?(?:-|–|to|and)\ ?100\b(?:\ \([a-z\ ]{0,40}\))?""",
    re.VERBOSE | re.IGNORECASE,
)
"""Markup, and mentions of the scale."""
LABEL = r"\b(?:score|rating|grade)\b(?:[^\n0-9.:=]{0,60}?(?:[:=]|\b(?:is|of|be)\b))?\s{0,12}"
VERB = (
    r"\b(?:give|rate|score|grade|assign|award|deserve)[sd]?"
    r"(?:\ {1,12}(?:it|this|that|the|translation|an?|as|at)\b){0,5}\ {1,12}"
)
ALONE = rf"^{GAP}{N}{GAP}{HUNDRED}?{GAP}"
PATTERNS = tuple(
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"\b(?:overall|final|total)\b{GAP}(?:quality\ )?(?:{LABEL}|:{GAP}){N}",
        rf"{ALONE}\.?{GAP}$",
        rf"\A{ALONE}(?:[-–—]\ |\()|\A{GAP}(?P<big>[1-9][0-9]|100)\.\ ",
        rf"(?:{LABEL}|{VERB}){N}",
        rf"{N}{GAP}(?:/|out\ of)\ ?100\b",
    )
)
"""From the surest to the least sure. The first that finds anything decides."""
OTHER_SCALE = re.compile(
    rf"{GAP}\(?(?:(?:/|out\ of\b)(?!{GAP}100\b)|(?:-|–|to|or)\ ?[0-9]|stars?\b)|[^\W_]",
    re.IGNORECASE,
)
SMALL_SCALE = re.compile(r"\bscale\b[^\n0-9]{0,10}[01]\ ?(?:-|–|to)\ ?(?:5|10)\b", re.IGNORECASE)
DENIAL = re.compile(
    r"(?:\b(?:cannot|not|unable|never|if)\b|n[ ’]t\b)(?:(?!\bbut\b|\bso\b)[^.,;:!?\n])*$",
    re.IGNORECASE,
)


def find_score(text: str) -> Number | None:
    """The score from 0 to 100 that `text` gives, and where it stands."""
    if len(text) > LONGEST_REPLY:
        return None
    plain = NOISE.sub(lambda noise: " " * len(noise[0]), text)
    if SMALL_SCALE.search(plain):
        return None
    for pattern in PATTERNS:
        found = [
            _number(match)
            for match in pattern.finditer(plain)
            if not DENIAL.search(plain[max(0, match.start() - 80) : match.start()])
        ]
        if found:
            first = found[0]
            doubtful = any(n.value != first.value or OTHER_SCALE.match(plain, n.end) for n in found)
            return first if not doubtful and 0 <= first.value <= 100 else None
    return None


def _number(match: re.Match[str]) -> Number:
    group = "number" if match["number"] else "big"
    return Number(float(match[group].replace(",", ".").replace("−", "-")), *match.span(group))
