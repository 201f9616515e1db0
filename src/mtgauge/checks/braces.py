"""Fields in braces: `{name}`, `{0:n}`, `{{ name }}`, `${name}`, and ICU's plurals and choices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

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
