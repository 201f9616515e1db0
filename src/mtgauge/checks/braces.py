"""Parses fields in braces: `{name}`, `{0:n}`, `{{ name }}`, `${name}`, and ICU's choices.

`brace_fields` reads text of any syntax. The rest follow Python, Java, .NET, Perl and the shell.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from string import Formatter

from mtgauge.checks.differences import Argument, Parsed

FIELD = re.compile(
    r"""\{\s*(?P<argument>[\w.-]+)\s*,\s*(?P<kind>plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?
    | (?P<template>\{\{[^{}]{1,100}\}\} | \{%[^{}]{1,200}%\})
    | (?P<sigil>[$%\#])?\{\s*+(?P<name>\$?[\w.\[\]-]{0,100}+)\s*+(?:[:!,][^{}]{0,100})?\}
    | [{}\#]""",
    re.VERBOSE,
)
BRANCH = re.compile(r"\s*+(?:(?P<selector>[^\s{}]{1,100})\s*+\{|\})")
OPTIONAL = re.compile(r"zero|one|two|few|many|=\d+")
"""A language may have or lack each of these plural branches."""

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


@dataclass
class _OpenChoice:
    """An ICU plural or select that has been opened and not yet closed."""

    argument: str
    kind: str
    plain_braces: int = 0


def brace_fields(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield each field's start, its end, and the key by which it is compared with others.

    The text of an ICU branch is no field, but the syntax around it is.
    """
    if "{" not in text:
        return
    choices: list[_OpenChoice] = []
    at = anonymous = 0
    while match := FIELD.search(text, at):
        at, between_branches = match.end(), False
        if match["kind"]:
            choices.append(_OpenChoice(match["argument"], match["kind"]))
            yield *match.span(), f"{{{match['argument']}, {match['kind']}"
            between_branches = True
        elif match["template"]:
            yield *match.span(), "".join(match[0].split())
        elif match["name"] is not None:
            # Python numbers empty braces itself.
            name, anonymous = match["name"] or anonymous, anonymous + (not match["name"])
            yield *match.span(), f"{match['sigil'] or ''}{{{name}}}"
        elif not choices:
            continue
        elif match[0] == "#":
            if counted := next((c for c in choices[:-20:-1] if c.kind != "select"), None):
                yield *match.span(), f"{{{counted.argument}}}"
        elif match[0] == "{" or choices[-1].plain_braces:
            choices[-1].plain_braces += 1 if match[0] == "{" else -1
        else:
            yield *match.span(), ""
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
    if not (match := JAVA_FIELD.fullmatch(text)) or level > 10:
        return unreadable
    kind = {"choice": "number", "time": "date"}.get(match[2], match[2] or "")
    arguments = [Argument(str(int(match[1])), kind, text)]
    if match[2] == "choice":
        for choice in filter(None, CHOICE.findall(match[3] or "")):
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
    """Parse a message for .NET's String.Format, in which a doubled brace is text."""
    tokens = list(NET_TOKEN.finditer(text))
    arguments = [Argument(token[1], "", token[0]) for token in tokens if token[1]]
    return Parsed(arguments, UNPAIRED if any(token[2] for token in tokens) else None)


def simple_format(family: str, text: str) -> Parsed:
    """Perl and the shell fill in names, and leave all else as it is."""
    fields = SIMPLE[family].finditer(text)
    return Parsed([Argument(field[field.lastindex or 0], "", field[0]) for field in fields])
