"""Java's properties files."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import javaproperties

from mtgauge.core.errors import InputError
from mtgauge.formats.bilingual.content import Code
from mtgauge.formats.resources.messages import (
    Change,
    Edit,
    Entry,
    Match,
    Resource,
    has_numbered_fields,
    plain,
)
from mtgauge.formats.text import DeclaredText, InputFile, spliced

KEY = re.compile(r"[ \t\f]*+(?:\\.|[^\\\s=:])*+([ \t\f]*+[=:]?[ \t\f]*+)", re.DOTALL)
DOUBLED = re.compile(r"\w''\w")
Span = tuple[int, int]


class Messages(Resource[Span]):
    """An entry's place is all of its lines, without the last one's ending."""

    syntax = "properties"

    def decoding(self, file: InputFile) -> DeclaredText:
        """Do as Java does, which reads a file that is not UTF-8 as Latin-1."""
        declared = DeclaredText(file, None)
        try:
            for _ in declared.blocks():
                pass
        except InputError:
            return DeclaredText(file, "iso-8859-1")
        return declared

    def parse(self) -> Iterator[Entry[Span]]:
        start, comments = 0, list[str]()
        try:
            for element in javaproperties.parse(self.text):
                if isinstance(element, javaproperties.KeyValue):
                    place = start, start + len(element.source.rstrip("\r\n"))
                    key, text = (
                        self.join_surrogates(s, start) for s in (element.key, element.value)
                    )
                    note = "\n".join(comments).strip()
                    yield Entry((key,), text, self.line_at(start), place, note=note)
                if isinstance(element, javaproperties.Comment):
                    comments.append(element.source.strip()[1:].strip())
                else:
                    comments.clear()
                start += len(element.source)
        except javaproperties.InvalidUEscapeError as error:
            raise self.fault(
                start, f"has {error.escape!r}, where \\u needs four digits."
            ) from error

    @cached_property
    def _doubles_apostrophes(self) -> bool:
        """Whether the program uses MessageFormat. Many only replace `{0}`, and double nothing."""
        texts = (entry.text for variants in self.messages.values() for entry in variants.values())
        shows_it = any(DOUBLED.search(text) and has_numbered_fields(text) for text in texts)
        return shows_it or bool(self.source and self.source._doubles_apostrophes)

    def formats(self, source: str) -> tuple[str, ...]:
        return ("java",) if has_numbered_fields(source) and self._doubles_apostrophes else ()

    @cached_property
    def _is_ascii(self) -> bool:
        """Whether to write escapes, which every Java reads. A file that has UTF-8 needs none."""
        is_plain = self.text.isascii() and (
            "\\u" in self.text or not self.source or self.source._is_ascii
        )
        return is_plain or not self.declared.encoding.startswith("utf")

    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        line = javaproperties.join_key_value("", plain(parts), "", ensure_ascii=self._is_ascii)
        # Only a key needs these escaped, and a value's first character.
        return re.sub(r"(?<!^)\\([#!=:])|(\\\\)", r"\1\2", line)

    def _key(self, entry: Entry[Span]) -> re.Match[str]:
        match = KEY.match(self.text, *entry.place)
        assert match
        return match

    def rewritten(self, changes: Sequence[Change]) -> str:
        return spliced(self.text, map(self._edit, changes))

    def _edit(self, change: Change) -> Edit:
        (source, target, *_), value, after, _ = change
        if target:
            key = self._key(target)
            return key.end(), target.place[1], value if key[1] else f"={value}"
        separator = self._key(after)[1] if after else "="
        name = javaproperties.escape(str(source.key[0]), self._is_ascii)
        line = name + (separator if separator.strip() and len(separator) < 4 else "=") + value
        return self.lines_after(after.place[1] if after else None, line)
