"""Finds a score, or a list of errors, in a reply's text. A reply that leaves doubt has neither."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from mtgauge.core.segments import Score, Span

# A reply that gives a number.

LONGEST_REPLY = 20_000
NUMBER = (
    r"(?<![\w.,/+−–-])(?P<number>[-−]?[0-9]{1,9}(?:\.[0-9]+|,[0-9]{1,2})?)"
    r"(?![0-9]|[.,][0-9])"
)
HUNDRED = r"(?:(?:/|out\ of)\ ?100\b|%|points?\b)"
GAP = r"\ {0,12}"
NOISE = re.compile(
    r"""[*_`#"'“”\[\]{}\t\r\xa0]|</?score>
    | (?<![\w.])[01]\ ?(?:\([^()\n]{0,40}\)\ ?)?(?:-|–|to|and)\ ?100\b(?:\ \([a-z\ ]{0,40}\))?""",
    re.VERBOSE | re.IGNORECASE,
)
"""Matches markup and mentions of the scale, which are blanked out before the search."""
LABEL = r"\b(?:score|rating|grade)\b(?:[^\n0-9.:=]{0,60}?(?:[:=]|\b(?:is|of|be)\b))?\s{0,12}"
VERB = (
    r"\b(?:give|rate|score|grade|assign|award|deserve)[sd]?"
    r"(?:\ {1,12}(?:it|this|that|the|translation|an?|as|at)\b){0,5}\ {1,12}"
)
ALONE = rf"^{GAP}{NUMBER}{GAP}{HUNDRED}?{GAP}"
PATTERNS = tuple(
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"\b(?:overall|final|total)\b{GAP}(?:quality\ )?(?:{LABEL}|:{GAP}){NUMBER}",
        rf"{ALONE}\.?{GAP}$",
        rf"\A{ALONE}(?:[-–—]\ |\()|\A{GAP}(?P<big>[1-9][0-9]|100)\.\ ",
        rf"(?:{LABEL}|{VERB}){NUMBER}",
        rf"{NUMBER}{GAP}(?:/|out\ of)\ ?100\b",
    )
)
"""The patterns go from the surest to the least sure. The first that finds anything decides."""
OTHER_SCALE = re.compile(
    rf"{GAP}\(?(?:(?:/|out\ of\b)(?!{GAP}100\b)|(?:-|–|to|or)\ ?[0-9]|stars?\b)|[^\W_]",
    re.IGNORECASE,
)
SMALL_SCALE = re.compile(r"\bscale\b[^\n0-9]{0,10}[01]\ ?(?:-|–|to)\ ?(?:5|10)\b", re.IGNORECASE)
DENIAL = re.compile(
    r"(?:\b(?:cannot|not|unable|never|if)\b|n[ ’]t\b)(?:(?!\bbut\b|\bso\b)[^.,;:!?\n])*$",
    re.IGNORECASE,
)


class Number(NamedTuple):
    """A number is a score, with the characters of the reply that spell it."""

    value: float
    start: int
    end: int


def find_score(text: str) -> Number | None:
    """Return the score from 0 to 100 that `text` gives, or None."""
    if len(text) > LONGEST_REPLY:
        return None
    plain = NOISE.sub(lambda noise: " " * len(noise[0]), text)
    if SMALL_SCALE.search(plain):
        return None
    for pattern in PATTERNS:
        numbers = [
            _number(match)
            for match in pattern.finditer(plain)
            if not DENIAL.search(plain[max(0, match.start() - 80) : match.start()])
        ]
        if numbers:
            first = numbers[0]
            doubtful = any(
                n.value != first.value or OTHER_SCALE.match(plain, n.end) for n in numbers
            )
            return first if not doubtful and 0 <= first.value <= 100 else None
    return None


def _number(match: re.Match[str]) -> Number:
    group = "number" if match["number"] else "big"
    return Number(float(match[group].replace(",", ".").replace("−", "-")), *match.span(group))


# A reply that lists errors under their severities, as MQM does.

PENALTIES = {"critical": 25, "major": 5, "minor": 1}
MOST_PENALTY = 25

SEVERITY = r"(critical|major|minor)(?: errors?)?"
HEADING = re.compile(rf"[\s*#_>•-]{{0,12}}{SEVERITY}[*_ ]{{0,4}}(?::[*_]*|$)(.*)", re.IGNORECASE)
NEXT_HEADING = re.compile(r"(?<=[.,;]) +(?=(?:major|minor):)", re.IGNORECASE)
BULLET = re.compile(r"(?:[-*•+]|[0-9]+[.)]) +")
NOTHING = re.compile(
    r"(?:there (?:are|were) )?(?:none|n/a|no(?: critical| major| minor)?[- ]errors?)"
    r"(?: (?:were )?(?:found|detected|identified))?",
    re.IGNORECASE,
)
CATEGORY = re.compile(
    r"(?:accuracy|fluency|terminology|style|locale|other|mistranslation|omission|addition"
    r"|untranslated|grammar|spelling|punctuation|non-translation)\b(?:/[a-z]+(?: [a-z]+)?)?",
    re.IGNORECASE,
)
QUOTATION = re.compile(r"""[-–—:] *(?:"((?:\\.|[^"\\])*)"|[“„«]([^”“»]*)[”“»]|'(.*)')""")
LONGEST_LINE = 5000


class ListedError(NamedTuple):
    severity: str
    category: str
    text: str


def find_errors(reply: str) -> list[ListedError] | None:
    """Return the errors that a reply lists, or None if it is no such list.

    The list is empty only if the reply says that there is no error of any severity.
    """
    if _says_nothing(reply):
        return []
    errors: list[ListedError] = []
    severity, answered = "", set()
    for line in _lines(reply):
        if len(line) > LONGEST_LINE:
            return None
        if heading := HEADING.match(line):
            severity, line = heading[1].lower(), heading[2].strip()
        if not line or line.startswith("```"):
            continue
        bullet = BULLET.match(line)
        entry = line[bullet.end() if bullet else 0 :].replace("**", "")
        error = _error(severity, entry)
        if not severity:  # A preamble, unless it holds an error with no severity.
            if error and error.text:
                return None
        elif _says_nothing(entry):
            answered.add(severity)
        elif error:
            errors.append(error)
            answered.add(severity)
        elif bullet or heading:
            return None
        elif len(answered) < len(PENALTIES) and not (errors and errors[-1].severity == severity):
            return None  # Free text may only explain an error, or follow the whole list.
    return errors if errors or len(answered) == len(PENALTIES) else None


def _lines(reply: str) -> list[str]:
    lines = (line.strip() for line in reply.split("\n"))
    return [
        part for line in lines for part in ([line] if '"' in line else NEXT_HEADING.split(line))
    ]


def _says_nothing(text: str) -> bool:
    return bool(NOTHING.fullmatch(text.strip("*_()[].,; \n")))


def _error(severity: str, entry: str) -> ListedError | None:
    category, quotation = CATEGORY.match(entry), QUOTATION.search(entry)
    if not quotation:
        is_entry = category and re.match(r" *(?:$|[-–—:(])", entry[category.end() :])
        return ListedError(severity, category[0].lower(), "") if category and is_entry else None
    text = next(group for group in quotation.groups() if group is not None)
    with suppress(ValueError):  # The prompt showed the text with JSON's escapes.
        text = json.loads(f'"{text}"').encode(errors="replace").decode()
    name = category[0] if category else entry[: quotation.start()].strip()[:40]
    return ListedError(severity, name.lower() or "other", text)


def mqm_score(errors: list[ListedError], translation: str) -> Score:
    """Return 100 less four for each point of penalty, with the errors' spans.

    An error whose quotation is not in the translation has no span, but still counts.
    """
    spans, ends = [], dict[str, int]()
    for severity, category, text in errors:
        if not text or "omission" in category:
            continue
        # A quotation that is listed twice means its second place, if it has one.
        exact, loose = re.compile(re.escape(text)), re.compile(re.escape(text), re.IGNORECASE)
        word, start = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)"), ends.get(text, 0)
        searches = (p.search(translation, at) for p in (word, exact, loose) for at in (start, 0))
        if place := next(filter(None, searches), None):
            ends[text] = place.end()
            spans.append(Span(*place.span(), severity, None, category))
    penalty = min(sum(PENALTIES[error.severity] for error in errors), MOST_PENALTY)
    details = {"mqm": -penalty, "errors": [error._asdict() for error in errors]}
    spans.sort(key=lambda span: span.start)
    return Score(100 - 100 * penalty / MOST_PENALTY, spans=tuple(spans), details=details)
