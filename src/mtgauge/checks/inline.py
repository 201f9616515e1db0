"""Checks the syntax inside a sentence: Markdown, reStructuredText and command-line options."""

import re
from collections import Counter
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from mtgauge.checks.differences import difference, listed
from mtgauge.checks.markup import without_localised
from mtgauge.core.segments import Flag, Segment

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

ROLE = re.compile(r"(?<![:`]):(?P<name>[^\W\d][\w.:+-]{0,40}):`(?P<content>[^`]{1,500})`")
REFERENCE = re.compile(r"(?<!`)`(?P<content>[^`\s][^`]{0,500})`__?(?![A-Za-z\d])")
TARGET = re.compile(r"<([^<>]+)>$")
PROSE_ROLES = set(
    """abbr dfn emphasis file guilabel index kbd menuselection samp strong sub sup term
    title""".split()  # noqa: SIM905
)
"""People read what these roles hold. In any other it is a name, which Sphinx looks up."""

SPACED_FIELD = re.compile(r"\{\{?[^{}]{1,100}\}")
GNU_QUOTE = re.compile(r"(?<![`\w])`[^`'\n]{1,200}'(?![^`\s]*`)")
"""It matches `a quotation' as old programs write it, which is no code."""
PLAIN_WORDS = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)+|<[^<>]+>")

OPTION = re.compile(
    r"""(?<![^\s\[(|,'"`“‘/<>=])(?:--[a-z][a-z\d]*+(?:[-_][a-z\d]++)*+|-[A-Za-z](?![\w'’-]))"""
)


class _Markdown(NamedTuple):
    """What a text comes to as Markdown."""

    links: Counter[str]
    """It counts the destinations of the links and images."""
    code: list[str]
    bold: int
    has_stray_stars: bool


def markdown(segment: Segment) -> Flag | None:
    """Flag a link, code or bold text that no longer works. Formatting that is only dropped gets a
    warning."""
    source, translation = segment.source, segment.translation
    if "](" not in source and "**" not in source and source.count("`") < 2:
        return None
    before, after = _parsed(source), _parsed(translation)
    if lost := before.links - after.links:
        links = without_localised([*lost], [*(after.links - before.links)], segment)
        if links[0]:
            old, new = ([f"a link to {to}" for to in side] for side in links)
            return difference("markdown", old, new)
    unmarked = [code for code in before.code if code not in after.code]
    changed = [c for c in unmarked if c not in translation and not PLAIN_WORDS.fullmatch(c)]
    if changed:
        added = [f"`{code}`" for code in after.code if code not in before.code]
        flag = difference("markdown", [f"`{code}`" for code in changed], added)
        # People also put backticks around the name of a button, which is translated.
        is_label = not added and all(code.isalpha() and code.istitle() for code in changed)
        return flag and replace(flag, may_be_meant=is_label)
    if before.bold and after.has_stray_stars and not before.has_stray_stars:
        return Flag("markdown", "The translation has ** that makes nothing bold.")
    if len(after.code) < len(set(before.code)) and unmarked:
        if translation.count("`") % 2 > source.count("`") % 2:
            return Flag("markdown", "The translation has a ` without its partner.")
        return Flag(
            "markdown", f"The translation does not mark {listed(unmarked)} as code.", "warning"
        )
    if before.bold and not after.bold:
        return Flag("markdown", "The translation lacks the source's bold text.", "warning")
    return None


def _parsed(text: str) -> _Markdown:
    # A program fills its fields in first, so the spaces in {{ url }} do not end a link.
    text = SPACED_FIELD.sub(lambda field: field[0].replace(" ", ""), text)
    text = GNU_QUOTE.sub("x", REFERENCE.sub("x", ROLE.sub("x", text)))
    tokens = _parser().parseInline(text)[0].children or []
    addresses = (token.attrs.get("href", token.attrs.get("src")) for token in tokens)
    return _Markdown(
        Counter(_parser().normalizeLinkText(str(address)) for address in addresses if address),
        [token.content for token in tokens if token.type == "code_inline"],
        sum(token.type == "strong_open" and token.markup == "**" for token in tokens),
        any(token.type == "text" and "**" in token.content for token in tokens),
    )


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable(["backticks", "emphasis", "escape", "image", "link"])


def roles(segment: Segment) -> Flag | None:
    """Flag a role or a reference of reStructuredText whose name or target is lost or changed."""
    source, translation = segment.source, segment.translation
    if ":`" not in source and "`_" not in source:
        return None
    before, after = _roles(source), _roles(translation)
    if lost := [text for key, text in before.items() if key not in after]:
        return difference("role", lost, [text for key, text in after.items() if key not in before])
    if (joined := _joined_roles(translation)) and not _joined_roles(source):
        return Flag("role", f"{listed(joined)} touches a word, and needs a space or “\\ ” there.")
    return None


def _roles(text: str) -> dict[tuple[str, str], str]:
    """Map the name of each role, with the target that must stay, to its written form."""
    written = {}
    for role in ROLE.finditer(text):
        explicit = TARGET.search(role["content"])
        target = explicit[1] if explicit else role["content"]
        is_prose = role["name"] in PROSE_ROLES
        written[role["name"], "" if is_prose else target.lstrip("~!.").removesuffix("()")] = role[0]
    # The check of addresses compares a link's, and Sphinx lets a reference's name be translated.
    for number, reference in enumerate(REFERENCE.findall(ROLE.sub("x", text))):
        written["_", str(number)] = f"`{reference}`_"
    return written


def _joined_roles(text: str) -> list[str]:
    return [
        role[0]
        for role in ROLE.finditer(text)
        if text[role.start() - 1 : role.start()].isalnum() or text[role.end() :][:1].isalnum()
    ]


def options(segment: Segment) -> Flag | None:
    """Flag a command-line option that is translated, mistyped or lost."""
    source, translation = segment.source, segment.translation
    if "-" not in source or not (before := OPTION.findall(source)):
        return None
    after = OPTION.findall(translation)
    lost = [
        option
        for option in dict.fromkeys(before)
        if option not in after and not re.search(rf"(?<!-){option}(?![a-z\d])", translation)
    ]
    if not lost:
        return None
    return difference("option", lost, [option for option in after if option not in before])
