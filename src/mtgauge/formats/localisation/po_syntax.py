"""The entries of a gettext PO file, each with its own lines, so that it can go back as it came."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from mtgauge.errors import InputError
from mtgauge.formats.declared import Declared

MAX_ENTRY = 10_000_000
KEYWORD = re.compile(r"(msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d{1,2}\s*\])?)?\s*")
STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"\s*')
ESCAPE = re.compile(r"(?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+|\\(.)")
ESCAPES = dict(zip('ntrabfv"\\', '\n\t\r\a\b\f\v"\\', strict=True))
ESCAPED = {ord(value): f"\\{key}" for key, value in ESCAPES.items()} | {0: " ", 4: " "}


@dataclass
class Entry:
    """Its lines begin with the blank lines and comments above it."""

    lines: list[str] = field(default_factory=list)
    line: int = 0
    """The number of the line of its first keyword."""
    strings: dict[str, list[str]] = field(default_factory=dict)
    """By keyword. A header that lacks its keywords has the empty one."""
    places: dict[str, range] = field(default_factory=dict)
    """Which of `lines` each keyword takes."""

    def get(self, keyword: str) -> str:
        return "".join(self.strings.get(keyword, ()))

    @property
    def forms(self) -> list[str]:
        return [keyword for keyword in self.strings if keyword.startswith("msgstr")]


def quoted(keyword: str, text: str, newline: str) -> str:
    """A keyword with its string, broken after each line as gettext does."""
    rows = re.findall(r"[^\n]*\n|[^\n]+", text)
    strings = [f'"{row.translate(ESCAPED)}"' for row in (rows if len(rows) == 1 else ["", *rows])]
    return f"{keyword} {newline.join(strings)}"


def entries(text: Declared) -> Iterator[Entry]:
    name, entry, keyword, size = text.file.name, Entry(), None, 0
    for number, line in enumerate(_lines(text), 1):
        if (length := len(line.encode())) > MAX_ENTRY:
            raise _too_large(name, number)
        bare = line.strip()
        if not bare or bare.startswith("#"):
            if entry.forms or keyword == "":
                yield entry
                entry, size = Entry(), 0
            keyword = keyword if entry.strings else None
            entry.lines.append(line)
            if bare.startswith("#~") and not entry.strings:  # Its comments are no other entry's.
                yield entry
                entry, size = Entry(), 0
        else:
            found = KEYWORD.match(bare)
            assert found
            word = "".join((found[1] or "").split())
            if word in ("msgctxt", "msgid") and (entry.forms or keyword == ""):
                yield entry
                entry, size = Entry(), 0
            place = f"{name} line {number}"
            if word and (word in entry.strings or not _may_follow(word, entry)):
                raise InputError(f"{place}: {word} is out of place. Check the entry with msgfmt.")
            keyword = word or keyword or ""
            strings = _strings(bare, found.end(), text.encoding, place)
            entry.strings.setdefault(keyword, []).extend(strings)
            entry.line = entry.line or number
            entry.lines.append(line)
            first = entry.places.get(keyword, range(len(entry.lines) - 1, 0)).start
            entry.places[keyword] = range(first, len(entry.lines))
        if (size := size + length) > MAX_ENTRY:
            raise _too_large(name, number)
    if entry.strings and not entry.forms and keyword != "":
        raise InputError(
            f"{name} line {entry.line}: the entry has no msgstr. Is the file cut short?"
        )
    yield entry


def _too_large(name: str, number: int) -> InputError:
    return InputError(f"{name} line {number}: an entry is larger than {MAX_ENTRY // 10**6} MB.")


def _may_follow(word: str, entry: Entry) -> bool:
    if word in ("msgctxt", "msgid"):
        return "msgid" not in entry.strings
    if word in ("msgid_plural", "msgstr"):
        return "msgid" in entry.strings and not entry.forms and "msgid_plural" not in entry.strings
    return "msgid_plural" in entry.strings and word == f"msgstr[{len(entry.forms)}]"


def _strings(line: str, at: int, encoding: str, place: str) -> Iterable[str]:
    def unescaped(found: re.Match[str]) -> str:
        if found[1]:
            return ESCAPES.get(found[1], found[0])
        codes = (int(c[1:], 16) if c[0] == "x" else int(c, 8) for c in found[0].split("\\")[1:])
        return bytes(code & 0xFF for code in codes).decode(encoding, "replace")

    strings = []
    while found := STRING.match(line, at):
        strings.append(ESCAPE.sub(unescaped, found[1]) if "\\" in found[1] else found[1])
        at = found.end()
    if line[at : at + 1] not in ("", "#"):
        raise InputError(
            f"{place} is not PO: {line[:40]!r}. A string stands between two quotation marks, "
            'and one within it is written \\".'
        )
    return strings


def _lines(text: Declared) -> Iterator[str]:
    rest = b""
    for block in text.blocks():
        *lines, rest = (rest + block).splitlines(keepends=True) or [b""]
        yield from (line.decode() for line in lines)
        if len(rest) > MAX_ENTRY:
            break  # The caller refuses it.
    if rest:
        yield rest.decode()
