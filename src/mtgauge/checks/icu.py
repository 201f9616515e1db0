"""Checks what ICU messages need beyond their fields: quoting, keywords and plural branches."""

import re
from dataclasses import dataclass, field

from mtgauge.checks.braces import brace_fields
from mtgauge.checks.differences import listed
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.formats.bilingual.content import Code, UnitSegment, has_plural
from mtgauge.formats.bilingual.plurals import MANY_COUNTS, categories

ICU = re.compile(r"\{\s*+[\w.-]++\s*+,\s*+(?:plural|selectordinal|select|number|date|time)\s*+[,}]")
TYPED = re.compile(
    r"\{\s*+(?P<name>[\w.-]++)\s*+,\s*+(?P<type>\w++)\s*+"
    r"(?:\}|,\s*+(?:(?P<style>\w++)\s*+\}|offset:\s*+(?P<offset>[1-9]\d*+))?)"
)
TYPES = {"plural", "selectordinal", "select", "number", "date", "time", "spellout", "ordinal"}
STYLES = ("short", "medium", "long", "full", "integer", "currency", "percent")
STYLE = re.compile("|".join([*STYLES, "[yYMLdEHhmsaQ0]+"]), re.IGNORECASE)
QUOTED = re.compile(r"''|'(?!\{\{)[{}#](?:[^']|'')*+'?")
CODE = "\ufffc"
"""It stands for an inline code, which may show a count."""
UNINFLECTED = {"az", "bn", "eu", "fa", "hu", "hy", "ka", "kk", "ky", "mn", "tr", "uz"}
"""In these languages a noun stays singular after any number, so one branch may do."""


@dataclass
class _Branches:
    """The branches of one plural or select in a message."""

    argument: str
    kind: str
    branches: dict[str, bool] = field(default_factory=dict)
    """It says for each selector whether its branch shows the count."""
    selector: str | None = None
    """It names the branch that is being read."""


def plural_forms(segment: Segment) -> Flag | None:
    """Flag a translation that lacks a plural form which its language needs."""
    if isinstance(segment, UnitSegment) and segment.wrong_forms:
        has, needs = segment.wrong_forms
        return Flag("plural", f"The header asks for {needs} plural forms, and the entry has {has}.")
    if not segment.pair or not has_plural(segment.source):
        return None
    source, translation = map(_choices, sides_with_codes(segment))
    counted = {choice.argument for choice in source if choice.branches.get("other")}
    varies = any(choice.branches.keys() - {"=0", "other"} for choice in source)
    for choice in translation:
        if isinstance(segment, UnitSegment) and segment.syntax == "arb":
            # Flutter takes these selectors for the categories themselves.
            for exact, category in (("=0", "zero"), ("=1", "one"), ("=2", "two")):
                if exact in choice.branches:
                    choice.branches.setdefault(category, choice.branches[exact])
        if fault := _plural_fault(choice, segment.pair.target, choice.argument in counted, varies):
            return Flag("plural", f"The plural of {choice.argument} {fault}.")
    return None


def _plural_fault(choice: _Branches, language: str, counted: bool, varies: bool) -> str | None:
    """Say what is wrong with a plural, as the rest of "The plural of n …".

    `counted` says that the source shows the count, and `varies` that its words depend on it.
    """
    served, branches = categories(language, choice.kind == "selectordinal"), choice.branches
    if "other" not in branches:
        return None  # That is a broken message, which the check of placeholders reports.
    # What is left of each category's counts after branches such as =1.
    left = {name: [n for n in counts if f"={n}" not in branches] for name, counts in served.items()}
    broad = {name for name, counts in served.items() if len(counts) >= MANY_COUNTS}
    missing = [name for name in served if name not in branches and (left[name] or name in broad)]
    if "other" not in served and missing == ["many"]:
        missing = []  # Where only fractions reach `other`, as in Russian, it can serve as `many`.
    if not branches["other"]:
        # With no number beside it, a noun is only singular or plural.
        missing = [name for name in missing if 1 in left[name]]
    invariable = not varies and branches.keys() <= {"=0", "other"}
    if missing and not invariable and language_of(language) not in UNINFLECTED:
        return f"lacks {listed(sorted(missing))}, which '{language}' needs"
    silent = [name for name in served if name in broad and branches.get(name) is False]
    if silent and counted and branches["other"]:
        counts = listed(map(str, served[silent[0]]))
        return f"shows no number under {silent[0]}, which serves {counts} and so on"
    return None


def _choices(text: str) -> list[_Branches]:
    """Return a message's plurals. A count that stands outside one is shown by all its branches."""
    text = without_quoted(text)
    done, stack, outside = list[_Branches](), list[_Branches](), set[str]()
    at = 0
    for start, end, key in brace_fields(text):
        piece, before, at = text[start:end], text[at:start], end
        for choice in stack[-10:]:
            shows = CODE in before or "<x" in before or key == f"{{{choice.argument}}}"
            if choice.selector and (shows or key.startswith("{{")):
                choice.branches[choice.selector] = True
        if stack and stack[-1].selector is None:
            if piece == "}":
                done.append(stack.pop())
            elif piece.endswith("{"):
                stack[-1].selector = piece[:-1].strip()
                stack[-1].branches[piece[:-1].strip()] = False
        elif key.startswith("{") and not key.endswith("}"):
            argument, _, kind = key[1:].partition(", ")
            stack.append(_Branches(argument, kind))
        elif stack and piece == "}":
            stack[-1].selector = None
        elif not stack:
            outside.add(key)
    for choice in done:
        if f"{{{choice.argument}}}" in outside:
            choice.branches = dict.fromkeys(choice.branches, True)
    return [choice for choice in done if choice.kind != "select"]


def without_quoted(text: str) -> str:
    """Blank out what an apostrophe before a brace or # turns into plain text."""
    return QUOTED.sub(lambda match: " " * len(match[0]), text) if "'" in text else text


def quoted_fields(text: str) -> list[str]:
    """Return the fields that an apostrophe has turned into plain text."""
    quotes = QUOTED.findall(text) if "'" in text else []
    return [field for quote in quotes for field in re.findall(r"\{[\w.-]++\}|(?<=^')#", quote)]


def broken_keywords(source: str, translation: str) -> tuple[list[str], list[str]]:
    """Return the fields whose type, style or offset was changed, before and after the change."""
    before = {match["name"]: match for match in TYPED.finditer(source) if ICU.match(match[0])}
    lost, added = [], []
    for new in TYPED.finditer(translation):
        if not (old := before.get(new["name"])):
            continue
        # A translator may choose another style, or a pattern such as yyyy, but not "court".
        unknown = old["style"] in STYLES and not STYLE.fullmatch(new["style"] or "short")
        shifted = old["type"] == new["type"] and old["offset"] != new["offset"]
        if new["type"] not in TYPES or unknown or shifted:
            lost.append(old[0])
            added.append(new[0])
    return lost, added


def sides_with_codes(segment: Segment) -> tuple[str, str]:
    """Return the source and the translation, with a mark where they have an inline code."""
    if isinstance(segment, UnitSegment):
        both = segment.source_parts, segment.translation_parts
        if any(isinstance(part, Code) for parts in both for part in parts):
            source, translation = (
                "".join(p.text or CODE if isinstance(p, Code) else p for p in parts)
                for parts in both
            )
            return source, translation
    return segment.source, segment.translation
