"""What a resource format must supply, and how two files' messages are paired by key.

A format subclasses `Resource`. It parses a file into entries that know their own place, so that a
text can be added or replaced with no other byte changed.
"""

import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from mtgauge.core.errors import InputError
from mtgauge.formats.bilingual.content import Code, Content, Limit
from mtgauge.formats.bilingual.plurals import categories, counts_of, needs_count
from mtgauge.formats.text import DeclaredText, InputFile

Place = TypeVar("Place")
Key = tuple[str | int, ...]
"""The steps to a message, of which a number is a position in a list."""
Variant = tuple[str, ...]
"""The choices that lead to one of a message's texts, such as `("few",)`. Most have none."""
Counts = tuple[int, ...]

MAX_FILE = 100_000_000
CATEGORIES = ("zero", "one", "two", "few", "many", "other")
DEVICE = ("device", "other")
"""In Apple's catalogues, this `other` stands for the remaining devices."""
LINE_END = re.compile(r"\r\n?|\n")
NUMBERED_FIELD = re.compile(r"\{\d++(?:[,:][^{}]*+)?\}")
LIMIT = re.compile(
    r"(?:char(?:acter)?[ _-]?limit|max(?:imum)?[ _-]?(?:length|chars))\s*[=:]\s*([1-9]\d{0,8})"
    r"|\bmax(?:imum|\.)?(?: of)? ([1-9]\d{0,8}) char",
    re.IGNORECASE,
)
"""How comments give a length: Android's CHAR LIMIT=20, Microsoft's MaxLength=20, or in words."""
DO_NOT_TRANSLATE = re.compile(
    r"\{Locked\}|\A(?:LOCALIZATION NOTE[^:\n]*:\s*)?"
    r"(?:do[ _]not|don'?t)[ _](?:translate|locali[sz]e)"
    r"(?: this(?: string)?)?\s*(?:[.!]|$)",
    re.IGNORECASE | re.MULTILINE,
)
"""A comment about the whole message, unlike "Do not translate %s"."""


class Unwritable(Exception):
    """A text that its file cannot take. The message completes "the translation …"."""


@dataclass(slots=True)
class Entry(Generic[Place]):
    """One text of a message."""

    key: Key
    text: str
    line: int
    place: Place
    """Where it stands in the file, in the format's own terms."""
    variant: Variant = ()
    note: str = ""
    marks: tuple[str, ...] = ()
    locked: bool = False
    parts: Sequence[str | Code] = ()
    """The text with its inline codes, if it has any."""
    defaults: Collection[str] = ("other",)
    """The choices in `variant` that are made where no other fits."""
    limits: tuple[Limit, ...] = ()
    fuzzy: bool = False

    def __post_init__(self) -> None:
        if self.note or self.marks:
            said = "\n".join([self.note, *self.marks])
            self.locked |= "read-only" in self.marks or bool(DO_NOT_TRANSLATE.search(self.note))
            self.limits += tuple(Limit(int(m[1] or m[2])) for m in LIMIT.finditer(said))

    @property
    def content(self) -> Content:
        if not self.parts:
            return Content(self.text, (), (self.text,))
        return Content(self.text, [p for p in self.parts if isinstance(p, Code)], self.parts)


Variants = dict[Variant, Entry[Place]]


class Match(NamedTuple):
    """A source, and the translation that the target file has or lacks."""

    source: Entry[Any]
    target: Entry[Any] | None
    variant: Variant = ()
    counts: Counts = ()
    plural: str | None = None
    """The source's general plural form, if this is one form of a plural."""


class Change(NamedTuple):
    """A text to put into the target file: in place of the match's target, or else as a new one."""

    match: Match
    value: str
    """The text as `Resource.spell` gave it."""
    after: Entry[Any] | None
    """The target's entry that the source's order puts before it."""
    approved: bool = False


Edit = tuple[int, int, str]
"""A stretch of the file's text, and what takes its place."""


class Resource(ABC, Generic[Place]):
    """A parsed file. A target is given its `source`, whose conventions it follows."""

    syntax: str
    free_variants: ClassVar[bool] = False
    """Whether each language decides which variants a message has, beyond its plural forms."""
    has_states: ClassVar[bool] = False
    """Whether the file says which texts need review."""

    def __init__(self, file: InputFile, source: Self | None = None) -> None:
        self.name, self.suffix, self.source = file.name, file.suffix, source
        self.language: str | None = None
        """The language that the file itself names."""
        self.repeated: list[tuple[str, int]] = []
        """The keys that stand twice, each with the line that counts."""
        self.declared = self.decoding(file)
        self.text = _whole_text(self.declared)
        self.index(self.parse())

    def index(self, entries: Iterable[Entry[Place]]) -> None:
        self.messages: dict[Key, Variants[Place]] = {}
        for entry in entries:
            variants = self.messages.setdefault(entry.key, {})
            if entry.variant in variants:
                self.repeated.append((self.label(Match(entry, entry, entry.variant)), entry.line))
            variants[entry.variant] = entry

    def decoding(self, file: InputFile) -> DeclaredText:
        return DeclaredText(file, None)

    @abstractmethod
    def parse(self) -> Iterable[Entry[Place]]:
        """Yield the entries of `text`, or raise an error that names the line."""

    @abstractmethod
    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        """Return a text as this file writes it, or raise `Unwritable`."""

    @abstractmethod
    def rewritten(self, changes: Sequence[Change]) -> str:
        """Return the file's text with the changes, which come in the source's order."""

    def verbatim(self, entry: Entry[Place]) -> str:
        """Return an entry as it is spelled, for a list that must keep a place for it."""
        return self.spell(Match(entry, None), entry.content.parts)

    def defect(self, match: Match) -> str:
        """Say why this target's platform would refuse a message or fail on it, if it would."""
        return ""

    def formats(self, source: str) -> tuple[str, ...]:
        """Name, as gettext's flags do, the syntax that this target's program formats a text by."""
        return ()

    def blank(self, language: str | None) -> str:
        """Return the text of a target file that has no message yet."""
        return ""

    def reread(self, file: InputFile) -> Self:
        """Parse a later version of this file."""
        return type(self)(file, self.source)

    def label(self, match: Match) -> str:
        """Return the key as people write it."""
        key = ".".join(map(str, match.source.key))
        return f"{key}[{'.'.join(match.variant)}]" if match.variant else key

    def pair(self, target: Self, language: str | None) -> tuple[list[Match], list[Entry[Place]]]:
        """Return this source's texts with their translations, and the target's left-over ones."""
        matches, left_over = [], []
        for key, sources in self.messages.items():
            targets = target.messages.get(key, {})
            if len(sources) == 1 and () in sources and len(targets) == (() in targets):
                matches.append(Match(sources[()], targets.get(())))
                continue
            wanted = self.variants(sources, targets, language)
            for variant, counts in wanted.items():
                source, plural = self.source_for(sources, variant, counts)
                matches.append(Match(source, targets.get(variant), variant, counts or (), plural))
            left_over += [entry for variant, entry in targets.items() if variant not in wanted]
        for key, targets in target.messages.items():
            if key not in self.messages:
                left_over += targets.values()
        return matches, left_over

    def is_plural(self, variants: Variants[Place]) -> bool:
        return any(map(form_of, variants))

    def variants(
        self, sources: Variants[Place], targets: Variants[Place], language: str | None
    ) -> dict[Variant, Counts | None]:
        """Return the variants that a translation has or needs. A plural form has its counts."""
        if not (self.is_plural(sources) or self.is_plural(targets)):
            return dict.fromkeys(targets if targets and self.free_variants else sources)
        held, name = targets or sources, str(next(iter(sources.values())).key[-1])
        served = categories(language, name.endswith("ordinal")) if language else {}
        # Only the source's `zero` and `other` may be for what the language's own forms are not.
        kept = ("", "zero", "other") if served and not targets else ("", *CATEGORIES)
        variants = [variant for variant in held if form_of(variant) in kept]
        if () in sources and self.is_plural(sources) and not self.free_variants:
            variants.append(())
        for stem in dict.fromkeys(variant[:-1] for variant in held if form_of(variant)):
            variants += [(*stem, form) for form in served]
        variants.sort(key=lambda variant: ("", *CATEGORIES).index(form_of(variant)))
        return {v: counts_of(form_of(v), served) if form_of(v) else None for v in variants}

    def source_for(
        self, sources: Variants[Place], variant: Variant, counts: Counts | None
    ) -> tuple[Entry[Place], str | None]:
        """Return a variant's source, and the source's general form if it is a plural form."""
        source = closest(sources, variant)
        if counts is None:
            return source, None
        general = closest(sources, tuple("other" if c in CATEGORIES else c for c in variant))
        return general if needs_count(source.text, general.text, counts) else source, general.text

    @cached_property
    def newline(self) -> str:
        if match := LINE_END.search(self.text):
            return match[0]
        return self.source.newline if self.source else "\n"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.text))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line_start(self, offset: int) -> int:
        return self._line_starts[self.line_at(offset) - 1]

    def fault(self, offset: int, what: str) -> InputError:
        return InputError(f"{self.name} line {self.line_at(offset)} {what}")

    def join_surrogates(self, text: str, offset: int = 0, line: int = 0) -> str:
        """Return a text whose escapes may have given UTF-16's halves, with each pair joined."""
        try:
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError as error:
            place = f"{self.name} line {line or self.line_at(offset)}"
            raise InputError(f"{place} has an escape for half a character.") from error

    def lines_after(self, offset: int | None, lines: str) -> Edit:
        """Return the edit that adds lines below the one at `offset`, or at the file's end."""
        match = None if offset is None else LINE_END.search(self.text, offset)
        at, lines = match.end() if match else len(self.text), lines.replace("\n", self.newline)
        if at and self.text[at - 1] not in "\r\n":
            return at, at, self.newline + lines
        return at, at, lines + self.newline


def plain(parts: Sequence[str | Code]) -> str:
    return "".join(part if isinstance(part, str) else part.text for part in parts)


def has_numbered_fields(text: str) -> bool:
    """Say whether a text has fields such as `{0}`, and no other braces."""
    rest, count = NUMBERED_FIELD.subn("", text)
    return count > 0 and "{" not in rest and "}" not in rest


def form_of(variant: Variant) -> str:
    """Return the plural category that a variant ends in, if it ends in one."""
    return variant[-1] if variant and variant[-1] in CATEGORIES and variant[-2:] != DEVICE else ""


def closest(sources: Variants[Place], variant: Variant) -> Entry[Place]:
    """Return the source that makes the same choices, and its default ones where it cannot."""

    def likeness(entry: Entry[Place]) -> int:
        return sum(2 if c in variant else 1 if c in entry.defaults else -3 for c in entry.variant)

    return sources.get(variant) or max(sources.values(), key=likeness)


def comment_above(text: str, start: int, sign: str) -> str:
    """Return the lines that begin with `sign` straight above the line that begins at `start`."""
    lines = []
    while start:
        end, start = start - 1, text.rfind("\n", 0, start - 1) + 1
        line = text[start:end].strip()
        if not line.startswith(sign) or line.startswith(sign * 2):
            break
        lines.append(line.removeprefix(sign).strip())
    return "\n".join(reversed(lines)).strip()


def _whole_text(declared: DeclaredText) -> str:
    name, whole = declared.file.name, bytearray()
    declared.file.check_is_text()
    for block in declared.blocks():
        whole += block
        if len(whole) > MAX_FILE:
            raise InputError(f"{name} is larger than {MAX_FILE // 10**6} MB. Split it.")
    return whole.decode()
