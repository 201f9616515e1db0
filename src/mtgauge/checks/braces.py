"""Fields in braces: `{name}`, `{0:n}`, `{{ name }}`, `${name}`, and ICU's plurals and choices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from string import Formatter

from mtgauge.checks.arguments import Argument, Parsed, listed
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Flag, Segment
from mtgauge.formats.bilingual.content import Code, UnitSegment, has_plural
from mtgauge.formats.bilingual.plurals import MANY_COUNTS, categories

# Messages with fields in braces, by the rules of Python, Java, .NET, Perl and the shell.


UNPAIRED = "has a brace without its partner"
JAVA_TOKEN = re.compile(r"'[^']*+'?|[{}]")
JAVA_FIELD = re.compile(
    r"\{([0-9]{1,4})(?:,\s*+(number|date|time|choice)\s*+(?:,(.*))?)?\}", re.DOTALL
)
CHOICE = re.compile(r"(?:'[^']*+'?|[^'|])*+")
CHOICE_START = re.compile(r"[^#<≤]+[#<≤]")
NET_TOKEN = re.compile(r"\{\{|\}\}|\{([0-9]{1,4})(?:,\s*-?[0-9]+)?(?::[^{}]*+)?\}|([{}])")
SIMPLE = {
    "perl-brace": re.compile(r"\{([A-Za-z_]\w*+)\}", re.ASCII),
    "sh": re.compile(r"\$(?:\{([A-Za-z_]\w*+)\}|([A-Za-z_]\w*+))", re.ASCII),
}


def python_brace_format(text: str) -> Parsed:
    """`str.format` numbers empty braces itself. A field's type is its last letter, as in `.2f`."""
    arguments, styles, position = list[Argument](), set[str](), 0
    try:
        fields = [field[1:] for field in Formatter().parse(text)]
        fields += [nested[1:] for _, spec, _ in fields for nested in Formatter().parse(spec or "")]
    except ValueError:
        return Parsed([], UNPAIRED)
    for name, spec, _ in fields:
        if name is None:
            continue
        shown = f"{{{name}:{spec}}}" if spec else f"{{{name}}}"
        if name[:1] in ("", ".", "["):
            styles.add("unnumbered")
            name, position = f"{position}{name}", position + 1
        elif name[0].isdigit():
            styles.add("numbered")
        # A pattern for a date is each language's own.
        kind = spec[-1] if spec and spec[-1].isalpha() and "%" not in spec else ""
        arguments.append(Argument(name, kind, shown))
    mixed = "numbers some of its fields, and must number all or none"
    return Parsed(arguments, mixed if len(styles) > 1 else None)


def java_format(text: str, level: int = 0) -> Parsed:
    """In Java's MessageFormat, an apostrophe quotes everything up to the next one."""
    arguments: list[Argument] = []
    depth = start = 0
    for token in JAVA_TOKEN.finditer(text):
        if token[0] == "{":
            start, depth = start if depth else token.start(), depth + 1
        elif token[0] == "}" and not depth:
            return Parsed(arguments, UNPAIRED)
        elif token[0] == "}" and not (depth := depth - 1):
            field = _java_field(text[start : token.end()], level)
            arguments += field.arguments
            if field.fault:
                return Parsed(arguments, field.fault)
    # A plain field takes any value, so it agrees with one that shows the same value as a number.
    typed = {argument.name for argument in arguments if argument.type}
    arguments = [a for a in arguments if a.type or a.name not in typed]
    return Parsed(arguments, UNPAIRED if depth else None)


def _java_field(text: str, level: int) -> Parsed:
    unreadable = Parsed([], f"has {text[:40]}, which Java cannot read")
    if not (found := JAVA_FIELD.fullmatch(text)) or level > 10:
        return unreadable
    kind = {"choice": "number", "time": "date"}.get(found[2], found[2] or "")
    arguments = [Argument(str(int(found[1])), kind, text)]
    if found[2] == "choice":
        for choice in filter(None, CHOICE.findall(found[3] or "")):
            if not (limit := CHOICE_START.match(choice)):
                return unreadable
            # The choice loses one level of quoting, and is then read as a message of its own.
            message = re.sub("'('?)", r"\1", choice[limit.end() :])
            if "{" in message:
                nested = java_format(message, level + 1)
                if nested.fault:
                    return nested
                arguments += nested.arguments
    return Parsed(arguments)


def net_format(text: str) -> Parsed:
    tokens = list(NET_TOKEN.finditer(text))
    arguments = [Argument(token[1], "", token[0]) for token in tokens if token[1]]
    return Parsed(arguments, UNPAIRED if any(token[2] for token in tokens) else None)


def simple_format(family: str, text: str) -> Parsed:
    """Perl and the shell fill in names, and leave all else as it is."""
    found = SIMPLE[family].finditer(text)
    return Parsed([Argument(field[field.lastindex or 0], "", field[0]) for field in found])


FIELD = re.compile(
    r"""\{\s*(?P<argument>[\w.-]+)\s*,\s*(?P<kind>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?
    | (?P<template>\{\{[^{}]{1,100}\}\} | \{%[^{}]{1,200}%\})
    | (?P<sigil>[$%\#])?\{\s*+(?P<name>\$?[\w.\[\]-]{0,100}+)\s*+(?:[:!,][^{}]{0,100})?\}
    | [{}\#]""",
    re.VERBOSE,
)
BRANCH = re.compile(r"\s*+(?:(?P<selector>[^\s{}]{1,100})\s*+\{|\})")
OPTIONAL = re.compile(r"zero|one|two|few|many|=\d+")
"""The plural branches that a language has or lacks."""


@dataclass
class _Choice:
    argument: str
    kind: str
    plain_braces: int = 0


def brace_fields(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and key of each. The text of an ICU branch is no field, but its syntax is."""
    if "{" not in text:
        return
    choices: list[_Choice] = []
    at = anonymous = 0
    while found := FIELD.search(text, at):
        at, between_branches = found.end(), False
        if found["kind"]:
            choices.append(_Choice(found["argument"], found["kind"]))
            yield *found.span(), f"{{{found['argument']}, {found['kind']}"
            between_branches = True
        elif found["template"]:
            yield *found.span(), "".join(found[0].split())
        elif found["name"] is not None:
            # Python numbers empty braces itself.
            name, anonymous = found["name"] or anonymous, anonymous + (not found["name"])
            yield *found.span(), f"{found['sigil'] or ''}{{{name}}}"
        elif not choices:
            continue
        elif found[0] == "#":
            if counted := next((c for c in choices[:-20:-1] if c.kind != "select"), None):
                yield *found.span(), f"{{{counted.argument}}}"
        elif found[0] == "{" or choices[-1].plain_braces:
            choices[-1].plain_braces += 1 if found[0] == "{" else -1
        else:
            yield *found.span(), ""
            between_branches = True
        if between_branches and (branch := BRANCH.match(text, at)):
            at, selector, choice = branch.end(), branch["selector"], choices[-1]
            if not selector:
                yield at - 1, at, f"{choices.pop().argument}}}"
            else:
                optional = choice.kind != "select" and OPTIONAL.fullmatch(selector)
                yield (
                    branch.start("selector"),
                    at,
                    "" if optional else f"{choice.argument} {selector}",
                )


# What ICU messages ask beyond their fields: quoting, and a branch for each plural category.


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
"""Stands for an inline code, which may show a count."""
UNINFLECTED = {"az", "bn", "eu", "fa", "hu", "hy", "ka", "kk", "ky", "mn", "tr", "uz"}
"""Languages whose nouns stay in the singular after any number, so that one branch may do."""


def without_quoted(text: str) -> str:
    """Blanks out what an apostrophe before a brace or # turns into plain text."""
    return QUOTED.sub(lambda found: " " * len(found[0]), text) if "'" in text else text


def quoted_fields(text: str) -> list[str]:
    """The fields that stand in such plain text."""
    quotes = QUOTED.findall(text) if "'" in text else []
    return [field for quote in quotes for field in re.findall(r"\{[\w.-]++\}|(?<=^')#", quote)]


def broken_keywords(source: str, translation: str) -> tuple[list[str], list[str]]:
    """The fields whose type, style or offset the translation changed, and what it has for them."""
    before = {found["name"]: found for found in TYPED.finditer(source) if ICU.match(found[0])}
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


def sides(segment: Segment) -> tuple[str, str]:
    """The source and the translation, with a mark where they have an inline code."""
    if isinstance(segment, UnitSegment):
        both = segment.source_parts, segment.translation_parts
        if any(isinstance(part, Code) for parts in both for part in parts):
            source, translation = (
                "".join(p.text or CODE if isinstance(p, Code) else p for p in parts)
                for parts in both
            )
            return source, translation
    return segment.source, segment.translation


@dataclass
class _IcuChoice:
    argument: str
    kind: str
    branches: dict[str, bool] = field(default_factory=dict)
    """Whether each shows the count, by its selector."""
    selector: str | None = None
    """The branch that is being read."""


def _choices(text: str) -> list[_IcuChoice]:
    """The plurals of a message. A count that stands outside one is shown by all its branches."""
    text = without_quoted(text)
    done, stack, outside = list[_IcuChoice](), list[_IcuChoice](), set[str]()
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
            stack.append(_IcuChoice(argument, kind))
        elif stack and piece == "}":
            stack[-1].selector = None
        elif not stack:
            outside.add(key)
    for choice in done:
        if f"{{{choice.argument}}}" in outside:
            choice.branches = dict.fromkeys(choice.branches, True)
    return [choice for choice in done if choice.kind != "select"]


def plural_forms(segment: Segment) -> Flag | None:
    """Whether the translation has each plural form that its language needs."""
    if isinstance(segment, UnitSegment) and segment.wrong_forms:
        has, needs = segment.wrong_forms
        return Flag("plural", f"The header asks for {needs} plural forms, and the entry has {has}.")
    if not segment.pair or not has_plural(segment.source):
        return None
    source, translation = map(_choices, sides(segment))
    counted = {choice.argument for choice in source if choice.branches.get("other")}
    varies = any(choice.branches.keys() - {"=0", "other"} for choice in source)
    for choice in translation:
        if fault := _fault(choice, segment.pair.target, choice.argument in counted, varies):
            return Flag("plural", f"The plural of {choice.argument} {fault}.")
    return None


def _fault(choice: _IcuChoice, language: str, counted: bool, varies: bool) -> str | None:
    """`counted` says that the source shows the count, and `varies` that its words depend on it."""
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
