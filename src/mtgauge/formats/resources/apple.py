"""Apple's .strings files."""

import re
from collections.abc import Iterator, Sequence

from mtgauge.formats.bilingual.content import Code
from mtgauge.formats.resources.messages import Change, Edit, Entry, Match, Resource, plain
from mtgauge.formats.text import spliced

COMMENT = r"/\*(?>.*?\*/)|//[^\r\n]*+"
GAP = rf"(?:\s++|{COMMENT})*+"
STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\w$:./-]++'
ENTRY = re.compile(rf"({GAP})({STRING}){GAP}(?:={GAP}({STRING}){GAP})?;", re.DOTALL)
SKIPPED = re.compile(GAP, re.DOTALL)
COMMENTS = re.compile(rf"({COMMENT})(\s*+)", re.DOTALL)
ESCAPE = re.compile(r"\\(?:[Uu]([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
ESCAPES = dict(zip("ntrabfv", "\n\t\r\a\b\f\v", strict=True))
ESCAPED = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "\\r"})
NO_COMMENT = "No comment provided by engineer."


class Messages(Resource[re.Match[str]]):
    syntax = "apple"

    def parse(self) -> Iterator[Entry[re.Match[str]]]:
        at = 0
        while match := ENTRY.match(self.text, at):
            start, at = match.start(2), match.end()
            key, text = (self._string(s, start) for s in (match[2], match[3] or match[2]))
            yield Entry((key,), text, self.line_at(start), match, note=_note(match))
        if (rest := SKIPPED.match(self.text, at)) and rest.end() < len(self.text):
            raise self.fault(
                rest.end(), 'is not "key" = "text"; with its quotation marks and its semicolon.'
            )

    def _string(self, spelled: str, offset: int) -> str:
        def unescaped(match: re.Match[str]) -> str:
            if match[3]:
                return ESCAPES.get(match[3], match[3])
            return chr(int(match[1], 16) if match[1] else int(match[2], 8))

        text = spelled[1:-1] if spelled[0] == '"' else spelled
        text = text.replace(self.newline, "\n")
        return self.join_surrogates(ESCAPE.sub(unescaped, text), offset) if "\\" in text else text

    def spell(self, match: Match, parts: Sequence[str | Code]) -> str:
        return _quoted(plain(parts))

    def rewritten(self, changes: Sequence[Change]) -> str:
        return spliced(self.text, map(self._edit, changes))

    def _edit(self, change: Change) -> Edit:
        (source, target, *_), value, after, _ = change
        if target and target.place[3]:
            return target.place.start(3), target.place.end(3), value
        if target:
            return target.place.end(2), target.place.end(2), f" = {value}"
        line = f"{_quoted(str(source.key[0]))} = {value};"
        return self.lines_after(after.place.end() if after else None, line)


def _quoted(text: str) -> str:
    return f'"{text.translate(ESCAPED)}"'


def _note(entry: re.Match[str]) -> str:
    """Return the comments straight above an entry, less one that ends the last entry's line."""
    gap, lines = entry[1], list[str]()
    for match in COMMENTS.finditer(gap) if "/" in gap else ():
        comment, space = match[1], match[2].replace("\r\n", "\n").replace("\r", "\n")
        lines.append(" ".join(comment[2:].removesuffix("*/").split()))
        is_trailing = entry.start() and space.count("\n") and not gap[: match.start()].strip(" \t")
        if is_trailing or space.count("\n") > 1:
            lines.clear()
    return "\n".join(line for line in lines if line != NO_COMMENT)
