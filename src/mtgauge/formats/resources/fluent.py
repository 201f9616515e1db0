"""Mozilla's Fluent. Each value and attribute is a message, and each way through it a variant."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from fluent.syntax import FluentParser, ast

from mtgauge.formats.bilingual.content import Code
from mtgauge.formats.bilingual.plurals import categories, counts_of
from mtgauge.formats.resources.messages import (
    CATEGORIES,
    Change,
    Counts,
    Edit,
    Entry,
    Key,
    Match,
    Resource,
    Unwritable,
    Variant,
    Variants,
    comment_above,
    plain,
)
from mtgauge.formats.text import spliced

MAX_VARIANTS = 256
INDENT = "    "
NAME = r"[a-zA-Z][a-zA-Z0-9_-]*+"
LINE = rf"(?:[^{{}}\r\n]++|\{{ *+[$-]?{NAME} *+\}})"
SIMPLE = re.compile(
    rf"^{NAME} *+=(?= *+[^ \r\n]|[ \r]*+\n ++\.){LINE}*+(?:\r?\n ++\.{NAME} *+= *+{LINE}++)*+"
    r"(?=(?: *+\r?\n)++[a-zA-Z#-]|\s*+\Z)",
    re.MULTILINE,
)
"""A message whose texts each take one line, and hold only references. Most are so, and the
library's parser, which reads all others, takes ten times as long over them."""
SIMPLE_TEXT = re.compile(rf"({NAME}) *+= *+([^\r\n]*)")
NOT_A_COMMENT = re.compile(r"^(?!#| *\r?$)", re.MULTILINE)
NUMBER = re.compile(r"\d{1,9}")


class Choice(NamedTuple):
    selector: str
    key: str
    is_default: bool
    is_plural: bool


class Place(NamedTuple):
    pattern: tuple[int, int]
    """The whole value or attribute, from the end of its equals sign."""
    message: tuple[int, int]
    choices: tuple[Choice, ...] = ()
    alone: tuple[int, int] | None = None
    """Where the variant's text stands, if all of it stands in one place."""


Way = tuple[tuple[Choice, ...], str, tuple[int, int] | None]
"""The choices, the text and the place of a variant."""


class Messages(Resource[Place]):
    syntax, free_variants = "fluent", True

    def parse(self) -> Iterator[Entry[Place]]:
        if self.newline == "\r":
            raise self.fault(0, "ends in a CR, which Fluent takes for text. Save it with LF.")
        at = 0
        for message in SIMPLE.finditer(self.text):
            yield from self._parsed(at, message.start())
            at, name = message.end(), ""
            note = self._note(message.start())
            for match in SIMPLE_TEXT.finditer(self.text, *message.span()):
                key = (name, match[1]) if name else (match[1],)
                name = name or match[1]
                if text := match[2].rstrip(" "):
                    start = self.text.index("=", match.end(1)) + 1
                    place = Place((start, match.start(2) + len(text)), message.span())
                    yield Entry(key, text, self.line_at(start), place, note=note)
        yield from self._parsed(at, len(self.text))

    def _note(self, start: int) -> str:
        return "" if self.source else comment_above(self.text, start, "#")

    def _parsed(self, offset: int, end: int) -> Iterator[Entry[Place]]:
        """Yield the entries of a stretch of the file, by the library's parser."""
        if not NOT_A_COMMENT.search(self.text, offset, end):
            return
        try:
            nodes = FluentParser().parse(self.text[offset:end]).body
        except RecursionError as error:
            raise self.fault(offset, "begins a message that is nested too deeply.") from error
        for node in nodes:
            if isinstance(node, ast.Junk):
                fault = node.annotations[0]
                at = _span(fault, offset)[0]
                raise self.fault(at, f"is not valid Fluent: {str(fault.message).rstrip('.')}.")
            if isinstance(node, ast.Message | ast.Term):
                yield from self._entries(node, offset)

    def _entries(self, node: ast.Message | ast.Term, offset: int) -> Iterator[Entry[Place]]:
        is_term = isinstance(node, ast.Term)
        name = f"-{node.id.name}" if is_term else node.id.name
        start = self.line_start(_span(node.id, offset)[0])
        message, note = (start, self._trimmed(node, offset)[1]), self._note(start)
        for part in (node, *node.attributes):
            if part.value is None:
                continue
            key: Key = (name,) if part is node else (name, part.id.name)
            equals = self.text.index("=", _span(part.id, offset)[1]) + 1
            pattern = equals, self._trimmed(part.value, offset)[1]
            for choices, text, alone in self._ways(part.value, offset):
                yield Entry(
                    key,
                    text,
                    self.line_at(alone[0] if choices and alone else equals),
                    Place(pattern, message, choices, alone if choices else None),
                    tuple(choice.key for choice in choices),
                    note,
                    # A term's attributes hold each language's own grammar, such as gender.
                    locked=is_term and part is not node,
                    defaults=[choice.key for choice in choices if choice.is_default],
                )

    def _trimmed(self, node: ast.SyntaxNode, offset: int) -> tuple[int, int]:
        start, end = _span(node, offset)
        return start, start + len(self.text[start:end].rstrip(" \r\n"))

    def _ways(self, pattern: ast.Pattern, offset: int) -> list[Way]:
        start, end = self._trimmed(pattern, offset)
        while self.text[start - 1] in " \r\n":
            start -= 1
        ways: list[Way] = [((), "", (start, end))]
        for element in pattern.elements:
            options: list[Way]
            if isinstance(element, ast.TextElement):
                options = [((), element.value, None)]
            elif isinstance(element.expression, ast.SelectExpression):
                options = list(self._options(element.expression, offset))
                if len(pattern.elements) == 1:
                    return options
            else:
                options = [((), self.text[slice(*_span(element, offset))], None)]
            if len(ways) * len(options) > MAX_VARIANTS:
                raise self.fault(start, f"begins a message of over {MAX_VARIANTS} variants.")
            ways = [
                ((*before, *choices), text + more, None if choices else alone)
                for (before, text, alone), (choices, more, _) in product(ways, options)
            ]
        return ways

    def _options(self, select: ast.SelectExpression, offset: int) -> Iterator[Way]:
        selector = self.text[slice(*_span(select.selector, offset))]
        keys = [self.text[slice(*_span(variant.key, offset))] for variant in select.variants]
        is_plural = all(key in CATEGORIES or NUMBER.fullmatch(key) for key in keys)
        for key, variant in zip(keys, select.variants, strict=True):
            choice = Choice(
                selector, key, variant.default, is_plural and "PLATFORM" not in selector
            )
            for choices, text, alone in self._ways(variant.value, offset):
                yield (choice, *choices), text, alone

    def variants(
        self, sources: Variants[Place], targets: Variants[Place], language: str | None
    ) -> dict[Variant, Counts | None]:
        """A translation's own variants are enough, since its default serves for any other."""
        ways = [entry.place.choices for entry in targets.values()] or _needed(sources, language)
        return {tuple(c.key for c in choices): _counts(choices, language) for choices in ways}

    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        text = plain(parts).strip().replace("\r\n", "\n")
        if "\n" in text:  # At a line's start, these would begin an attribute or a variant.
            text = re.sub(r"(?m)^( *)([.*\[])", r'\1{"\2"}', text)
        body = FluentParser(with_spans=False).parse(f"a ={_indented(text, INDENT)}\n").body
        if len(body) != 1 or not isinstance(body[0], ast.Message):
            raise Unwritable("is not valid Fluent")
        return text

    def verbatim(self, entry: Entry[Place]) -> str:
        return entry.text or '{""}'

    def rewritten(self, changes: Sequence[Change]) -> str:
        grouped = defaultdict[Key, list[Change]](list)
        for change in changes:
            grouped[change.match.source.key].append(change)
        spans = {key[0]: _any(held).place.message for key, held in self.messages.items()}
        edits: list[Edit] = []
        new: dict[str | int, tuple[int | None, list[str]]] = {}
        for key, group in grouped.items():
            margin = INDENT * len(key)
            if key in self.messages:
                edits += self._replaced(self.messages[key], group, margin)
                continue
            pattern = _pattern(self._new_ways(group), margin)
            name, attribute = key[0], "".join(f"{INDENT}.{step} =" for step in key[1:])
            if name not in spans:
                after = group[0].after
                lines = new.setdefault(
                    name, (after.place.message[1] if after else None, [f"{name} ="])
                )[1]
                lines.append(f"\n{attribute}{pattern}" if attribute else pattern)
            elif attribute:
                edits.append(self.lines_after(spans[name][1], attribute + pattern))
            else:
                at = self.text.index("=", spans[name][0]) + 1
                edits.append((at, at, pattern.replace("\n", self.newline)))
        edits += [self.lines_after(after, "".join(lines)) for after, lines in new.values()]
        return spliced(self.text, edits)

    def _new_ways(self, group: list[Change]) -> list[tuple[tuple[Choice, ...], str]]:
        ways = []
        for match, value, _, _ in group:
            # A new form's source is the general one, which makes the same kinds of choice.
            made = zip(match.source.place.choices, match.variant, strict=False)
            choices = tuple(
                c._replace(key=name, is_default=c.is_default and name == c.key) for c, name in made
            )
            ways.append((choices, value))
        return ways

    def _replaced(self, held: Variants[Place], group: list[Change], margin: str) -> list[Edit]:
        values = {change.match.variant: change.value for change in group}
        places = {variant: held[variant].place.alone for variant in values}
        if all(places.values()):
            edits = [
                (*place, _indented(values[variant], margin + INDENT * 2))
                for variant, place in places.items()
                if place
            ]
        else:
            ways = [(e.place.choices, values.get(v, e.text)) for v, e in held.items()]
            edits = [(*_any(held).place.pattern, _pattern(ways, margin))]
        return [(start, end, new.replace("\n", self.newline)) for start, end, new in edits]


def _any(variants: Variants[Place]) -> Entry[Place]:
    return next(iter(variants.values()))


def _span(node: ast.SyntaxNode, offset: int) -> tuple[int, int]:
    assert node.span
    return offset + node.span.start, offset + node.span.end


def _served(choice: Choice, language: str | None) -> dict[str, Counts]:
    return dict(categories(language, "ordinal" in choice.selector)) if language else {}


def _counts(choices: Sequence[Choice], language: str | None) -> Counts | None:
    """Return the counts of the plural form that serves the fewest, or None for no plural."""
    counts = [
        (int(c.key),) if c.key.isdigit() else counts_of(c.key, _served(c, language))
        for c in choices
        if c.is_plural
    ]
    return min(counts, key=lambda some: len(some) or MAX_VARIANTS, default=None)


def _needed(sources: Variants[Place], language: str | None) -> list[tuple[Choice, ...]]:
    """Return the source's ways, with the language's plural forms in place of the source's."""

    def options(choice: Choice) -> list[Choice]:
        served = _served(choice, language) if choice.is_plural else {}
        if served and choice.is_default:
            forms = [form for form in CATEGORIES if form in served and form != choice.key]
            return [*(choice._replace(key=form) for form in forms), choice]
        return [] if served and choice.key in CATEGORIES else [choice]

    return [way for e in sources.values() for way in product(*map(options, e.place.choices))]


def _indented(text: str, margin: str) -> str:
    """Spell a text to follow an equals sign or a variant's key."""
    if "\n" not in text:
        return f" {text}"
    return "".join(f"\n{margin}{line}" if line else "\n" for line in text.split("\n"))


def _pattern(ways: Sequence[tuple[tuple[Choice, ...], str]], margin: str) -> str:
    """Spell a message as nested selectors, each of whose variants has its whole text."""
    if not ways[0][0]:
        return _indented(ways[0][1], margin)
    branches = defaultdict[str, list[tuple[tuple[Choice, ...], str]]](list)
    for choices, text in ways:
        branches[choices[0].key].append((choices[1:], text))
    default = next((c[0].key for c, _ in ways if c[0].is_default), ways[-1][0][0].key)
    variants = "".join(
        f"\n{margin}   {'*' if key == default else ' '}[{key}]{_pattern(rest, margin + INDENT * 2)}"
        for key, rest in branches.items()
    )
    return f"\n{margin}{{ {ways[0][0][0].selector} ->{variants}\n{margin}}}"
