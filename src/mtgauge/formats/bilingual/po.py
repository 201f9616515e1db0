"""Message catalogues in gettext's PO format.

Each entry keeps its own lines, so that it can go back as it came.
"""

import gettext
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair, posix_locale
from mtgauge.core.segments import Result
from mtgauge.formats.bilingual.content import FUZZY, LOCKED, Code, Content, Limit, Unseen
from mtgauge.formats.bilingual.plurals import first_counts, needs_count
from mtgauge.formats.bilingual.units import (
    ACCEPTED,
    FOR_REVIEW,
    OURS,
    Filled,
    Slot,
    Unit,
    file_pair,
    overall,
    read_units,
    remarks,
)
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import DeclaredText, InputFile

MAX_ENTRY = 10_000_000
KEYWORD = re.compile(r"(msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d{1,2}\s*\])?)?\s*")
STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"\s*')
ESCAPE = re.compile(r"(?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+|\\(.)")
ESCAPES = dict(zip('ntrabfv"\\', '\n\t\r\a\b\f\v"\\', strict=True))
ESCAPED = {ord(value): f"\\{key}" for key, value in ESCAPES.items()} | {0: " ", 4: " "}

CHARSET = re.compile(
    r'^[ \t]*(?:msgstr *)?"(?>.*Content-Type:)[^\\\n]*charset=([\w.:-]+)', re.M | re.I
)
TEMPLATE_RULE = re.compile(r"nplurals=INTEGER; *plural=EXPRESSION;?")
UNREVISED = "PO-Revision-Date: YEAR-MO-DA"

COMMENT = f"# {OURS}: "
MARKED, CLEARED = "marked fuzzy", "cleared by a reviewer"
MAX_LENGTH = re.compile(r"max-length:(\d{1,9})")
CREDITS = re.compile(
    r"translator[-_]credits|(?:NAME|EMAIL|ROLES|CREDIT)[ _](?:OF|FOR)[ _]TRANSLATORS"
)
"""Where GNOME and KDE let translators write their own names."""
# msgfmt refuses a translation that differs from its source in these.
LEADING = Code("alone", "leading", "", "a line break at its start")
TRAILING = Code("alone", "trailing", "", "a line break at its end")


def read(file: InputFile, needs: Needs) -> Input:
    return read_units("po", po_text(file), lambda: pieces(file, needs), needs)


def pieces(file: InputFile, needs: Needs) -> Iterator[bytes | Unit]:
    text, asked = po_text(file), needs.options.languages
    catalogue, first = _Catalogue(file.name, text.encoding, needs.options.fuzzy, asked), True
    for entry in entries(text):
        if entry.get("msgid") or "msgctxt" in entry.strings:
            yield _Message(entry, catalogue)
        elif entry.strings and first:
            header = entry.get("msgstr") or entry.get("")
            pair = header_pair(file.name, header, asked)
            plurals = header_plurals(filled_header(header, pair))
            catalogue = replace(catalogue, pair=pair, plurals=plurals)
            yield _Header(entry, pair)
        elif "" in entry.strings:
            raise InputError(f"{file.name} line {entry.line}: a string without its keyword.")
        else:
            yield "".join(entry.lines).encode()
        first = first and not entry.strings


@dataclass
class Entry:
    """An entry as it is written. Its lines begin with the blank lines and comments above it."""

    lines: list[str] = field(default_factory=list)
    line: int = 0
    """The number of the line of its first keyword."""
    strings: dict[str, list[str]] = field(default_factory=dict)
    """Each keyword's strings. A header that lacks its keywords has the empty one."""
    places: dict[str, range] = field(default_factory=dict)
    """Which of `lines` each keyword takes."""

    def get(self, keyword: str) -> str:
        return "".join(self.strings.get(keyword, ()))

    @property
    def forms(self) -> list[str]:
        return [keyword for keyword in self.strings if keyword.startswith("msgstr")]


def quoted(keyword: str, text: str, newline: str) -> str:
    """Spell a keyword with its string, broken after each line as gettext does."""
    rows = re.findall(r"[^\n]*\n|[^\n]+", text)
    strings = [f'"{row.translate(ESCAPED)}"' for row in (rows if len(rows) == 1 else ["", *rows])]
    return f"{keyword} {newline.join(strings)}"


def entries(text: DeclaredText) -> Iterator[Entry]:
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
            match = KEYWORD.match(bare)
            assert match
            word = "".join((match[1] or "").split())
            if word in ("msgctxt", "msgid") and (entry.forms or keyword == ""):
                yield entry
                entry, size = Entry(), 0
            place = f"{name} line {number}"
            if word and (word in entry.strings or not _may_follow(word, entry)):
                raise InputError(f"{place}: {word} is out of place. Check the entry with msgfmt.")
            keyword = word or keyword or ""
            strings = _strings(bare, match.end(), text.encoding, place)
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
    def unescaped(match: re.Match[str]) -> str:
        if match[1]:
            return ESCAPES.get(match[1], match[0])
        codes = (int(c[1:], 16) if c[0] == "x" else int(c, 8) for c in match[0].split("\\")[1:])
        return bytes(code & 0xFF for code in codes).decode(encoding, "replace")

    strings = []
    while match := STRING.match(line, at):
        strings.append(ESCAPE.sub(unescaped, match[1]) if "\\" in match[1] else match[1])
        at = match.end()
    if line[at : at + 1] not in ("", "#"):
        raise InputError(
            f"{place} is not PO: {line[:40]!r}. A string stands between two quotation marks, "
            'and one within it is written \\".'
        )
    return strings


def _lines(text: DeclaredText) -> Iterator[str]:
    rest = b""
    for block in text.blocks():
        *lines, rest = (rest + block).splitlines(keepends=True) or [b""]
        yield from (line.decode() for line in lines)
        if len(rest) > MAX_ENTRY:
            break  # The caller refuses it.
    if rest:
        yield rest.decode()


class Plurals(NamedTuple):
    forms: int | None
    counts: dict[int, tuple[int, ...]]
    """The first counts that each form serves."""


UNSTATED = Plurals(None, {0: (1,)})


def po_text(file: InputFile) -> DeclaredText:
    match = CHARSET.search(file.opening)
    return DeclaredText(file, match[1] if match and match[1] != "CHARSET" else None)


def header_field(header: str, name: str) -> str:
    match = re.search(rf"^{name}:(.*)", header, re.MULTILINE | re.IGNORECASE)
    return match[1].strip() if match else ""


def header_pair(name: str, header: str, asked: Pair | None) -> Pair | None:
    """Messages are in English by gettext's convention, unless the header or the user says more."""
    source = header_field(header, "X-Source-Language") or (asked.source if asked else "en")
    return file_pair(name, source, header_field(header, "Language"), asked)


@lru_cache(maxsize=16)
def header_plurals(header: str) -> Plurals:
    rule = header_field(header, "Plural-Forms")
    match = re.search(r"nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=([^;]+)", rule)
    if not match:
        return UNSTATED
    try:
        form = gettext.c2py(match[2].strip())  # It takes nothing but C's arithmetic on n.
        return Plurals(int(match[1]), first_counts(form))
    except (ValueError, ZeroDivisionError):
        return UNSTATED


def filled_header(header: str, pair: Pair | None) -> str:
    """Fill in what a template leaves open and a translation needs."""
    header = header.replace("charset=CHARSET", "charset=UTF-8")
    lines = {"Content-Type": "text/plain; charset=UTF-8"}
    if pair:
        lines["Language"] = posix_locale(pair.target)
    # The templates of Babel and WordPress have no line for the rule.
    template = UNREVISED in header and not header_field(header, "Language")
    if pair and (template or TEMPLATE_RULE.search(header)):
        from babel import Locale, UnknownLocaleError
        from babel.messages.plurals import get_plural

        with suppress(ValueError, UnknownLocaleError):
            lines["Plural-Forms"] = get_plural(Locale.parse(pair.target, sep="-")).plural_forms
            header = TEMPLATE_RULE.sub(lines["Plural-Forms"], header)
    for name, value in lines.items():
        if not header_field(header, name):
            header, replaced = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}", header)
            if not replaced:
                header += f"{name}: {value}\n" if header[-1:] in "\n" else f"\n{name}: {value}\n"
    return header


def is_fuzzy(above: list[str]) -> bool:
    return FUZZY in all_flags(above)


def all_flags(above: list[str]) -> list[str]:
    return [flag for line in above for flag in _flags(line)]


def with_comments(above: list[str], comments: list[str], fuzzy: bool, newline: str) -> list[str]:
    """Put these comments in place of our earlier ones, and set or clear the fuzzy flag."""
    above = [line for line in above if not line.lstrip().startswith(COMMENT)]
    if fuzzy != is_fuzzy(above):
        above = _add_fuzzy(above, newline) if fuzzy else _remove_fuzzy(above)
    at = len(above)  # Translators' comments come before the other kinds.
    while at and above[at - 1].lstrip()[:2] in ("#.", "#:", "#,", "#=", "#|"):
        at -= 1
    return [*above[:at], *(f"{COMMENT}{comment}{newline}" for comment in comments), *above[at:]]


def _flags(line: str) -> list[str]:
    """Return a line's flags, which newer versions of gettext read after `#=` as well."""
    line = line.strip()
    return line[2:].replace(",", " ").split() if line.startswith(("#,", "#=")) else []


def _add_fuzzy(above: list[str], newline: str) -> list[str]:
    # Of several lines of flags, gettext heeds the last.
    for at in reversed(range(len(above))):
        if _flags(above[at]) and above[at].lstrip().startswith("#,"):
            return [*above[:at], above[at].replace("#,", "#, fuzzy,", 1), *above[at + 1 :]]
    at = next((at for at, line in enumerate(above) if line.startswith("#|")), len(above))
    return [*above[:at], f"#, fuzzy{newline}", *above[at:]]


def _remove_fuzzy(above: list[str]) -> list[str]:
    return [
        re.sub(r",\s*fuzzy\b|(?<=#=)\s*fuzzy\b,?", "", line) if FUZZY in _flags(line) else line
        for line in above
        if _flags(line) != [FUZZY]
    ]


@dataclass(frozen=True)
class _Catalogue:
    name: str
    encoding: str
    score_fuzzy: bool
    pair: Pair | None
    plurals: Plurals = UNSTATED


def _newline(lines: list[str]) -> str:
    return next((end for line in lines if (end := line[len(line.rstrip("\r\n")) :])), "\n")


def _with_strings(entry: Entry, strings: Mapping[str, str | None]) -> list[str]:
    """Return the entry's lines with these keywords set, added or, for None, taken out."""
    lines, newline = list(entry.lines), _newline(entry.lines)
    for keyword, text in strings.items():
        place = entry.places.get(keyword, range(len(lines), len(lines) + 1))
        new = "" if text is None else quoted(keyword, text, newline) + newline
        lines[place.start : place.stop] = [new, *[""] * (len(place) - 1)]
    return lines


class _Header:
    def __init__(self, entry: Entry, pair: Pair | None) -> None:
        self.slots: list[Slot] = []
        self._entry, self._pair = entry, pair

    def annotated(self, results: list[Result | None]) -> bytes:
        return "".join(self._entry.lines).encode()

    def filled(self, translations: list[Filled | None]) -> bytes:
        old = self._entry.get("msgstr")
        new = filled_header(old, self._pair)
        changed = new != old and "msgstr" in self._entry.strings
        return "".join(_with_strings(self._entry, {"msgstr": new} if changed else {})).encode()


def _content(text: str) -> Content:
    codes = [code for code, end in ((LEADING, text[:1]), (TRAILING, text[-1:])) if end == "\n"]
    return Content(text, codes, [text])


class _Message:
    """An entry with a message, of which each plural form is a segment."""

    def __init__(self, entry: Entry, catalogue: _Catalogue) -> None:
        self._entry, self._catalogue, self._forms = entry, catalogue, entry.forms
        plurals, plural = catalogue.plurals, "msgid_plural" in entry.strings
        wrong_forms = None
        if plural and plurals.forms and plurals.forms != len(entry.forms):
            if len(entry.forms) < plurals.forms:  # A surplus form is never shown.
                wrong_forms = (len(entry.forms), plurals.forms)
            written = [bool(entry.get(keyword)) for keyword in entry.forms]
            if not all(written) and not any(written[plurals.forms :]):
                # A template has two forms, whatever the language needs.
                self._forms = [f"msgstr[{form}]" for form in range(plurals.forms)]
        self._texts = [entry.get(keyword) for keyword in self._forms]
        self._above = entry.lines[: min(place.start for place in entry.places.values())]
        comments = [line.strip() for line in self._above]
        self._fuzzy = is_fuzzy(comments)
        ours = [line.removeprefix(COMMENT) for line in comments if line.startswith(COMMENT)]
        claims = [c for c in (MARKED, CLEARED) if ours and self._claim(c, self._texts) in ours]
        self._theirs = self._fuzzy and MARKED not in claims
        """Whether the fuzzy flag is another's."""
        self._cleared = bool(claims) and not self._fuzzy
        """Whether someone took our flag off and left the text, which is a reviewer's verdict."""
        unseen = self._unseen(ours)
        skipped = FUZZY if self._theirs and not catalogue.score_fuzzy else None
        flags = all_flags(comments)
        if self._is_left_alone(flags):
            skipped = LOCKED
        about = {
            "note": "\n".join(c[2:].strip() for c in comments if c.startswith("#.")).strip(),
            "location": " ".join(c[2:].strip() for c in comments if c.startswith("#:")),
        }
        formats = tuple(flag.removesuffix("-format") for flag in flags if flag.endswith("-format"))
        limits = tuple(Limit(int(match[1])) for match in map(MAX_LENGTH.fullmatch, flags) if match)
        self.slots = []
        for form, text in enumerate(self._texts):
            fields = {"context": entry.get("msgctxt"), "form": str(form) if plural else "", **about}
            self.slots.append(
                Slot(
                    entry.line,
                    _content(self._source(form)),
                    _content(text),
                    catalogue.pair,
                    fields,
                    skipped,
                    plural=entry.get("msgid_plural") if plural else None,
                    counts=plurals.counts.get(form, ()) if plural else (),
                    unseen=unseen,
                    wrong_forms=wrong_forms,
                    formats=formats,
                    limits=limits,
                    stateless=not claims,
                    key=entry.get("msgid") + (f"[{form}]" if plural else ""),
                    context=fields["context"],
                    marks=tuple(flags),
                )
            )

    def _is_left_alone(self, flags: list[str]) -> bool:
        """Whether it holds no translation to judge. `read-only` and `ignore-same` are Weblate's."""
        source, context = self._entry.get("msgid"), self._entry.get("msgctxt")
        if "read-only" in flags or ("ignore-same" in flags and self._texts == [source]):
            return True
        return bool(CREDITS.fullmatch(source) or CREDITS.fullmatch(context))

    def _unseen(self, ours: list[str]) -> Unseen | None:
        if self._fuzzy:
            return "waiting"
        decisions = {d for d in (ACCEPTED, FOR_REVIEW) for line in ours if line.endswith(d)}
        return "triaged" if decisions == {ACCEPTED} and not self._cleared else None

    def _source(self, form: int) -> str:
        one, many = self._entry.get("msgid"), self._entry.get("msgid_plural")
        if not many:
            return one
        counts = self._catalogue.plurals.counts.get(form, ())
        return one if 1 in counts and not needs_count(one, many, counts) else many

    def _claim(self, what: str, texts: list[str]) -> str:
        """Return a comment that holds for as long as the entry's text stays the same."""
        sources = [self._entry.get(keyword) for keyword in ("msgctxt", "msgid", "msgid_plural")]
        digest = hashlib.sha256("\0".join([*sources, *texts]).encode()).hexdigest()[:8]
        return f"{what} ({digest})"

    def _about(self, form: int) -> str:
        """Return a comment's start, which in a plural says which form it is about."""
        return f"form {form}: " if len(self.slots) > 1 else ""

    def annotated(self, results: list[Result | None]) -> bytes:
        decision = overall(results)
        fuzzy = decision == "review" and not self._cleared if decision else self._fuzzy
        comments = [
            f"{self._about(form)}{name}: {value}"
            for form, result in enumerate(results)
            for name, value in (remarks(result) if result else ())
        ]
        if self._cleared or (fuzzy and not self._theirs):
            comments.append(self._claim(CLEARED if self._cleared else MARKED, self._texts))
        return self._written(self._entry.lines, comments, fuzzy)

    def filled(self, translations: list[Filled | None]) -> bytes:
        entry, encoding = self._entry, self._catalogue.encoding
        given = zip(self._forms, translations, strict=True)
        new = {keyword: "".join(map(str, filled.parts)) for keyword, filled in given if filled}
        if not new:
            return "".join(entry.lines).encode()
        texts = {keyword: new.get(keyword, entry.get(keyword)) for keyword in self._forms}
        try:
            "".join(new.values()).encode(encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self._catalogue.name} line {entry.line}: {encoding} cannot hold the "
                "translation. Convert the file first, with msgconv --to-code=UTF-8."
            ) from error
        changed = new if self._forms == entry.forms else dict.fromkeys(entry.forms) | texts
        # A fuzzy flag on an entry without any translation is nobody's verdict.
        theirs = self._theirs and any(self._texts)
        comments = [
            f"{self._about(form)}note: {note}".encode(encoding, "replace").decode(encoding)
            for form, filled in enumerate(translations)
            for note in (filled.notes if filled else ())
        ]
        if not theirs:
            comments.append(self._claim(MARKED, list(texts.values())))
        return self._written(_with_strings(entry, changed), comments, fuzzy=True)

    def _written(self, lines: list[str], comments: list[str], fuzzy: bool) -> bytes:
        above = with_comments(self._above, comments, fuzzy, _newline(self._entry.lines))
        return "".join([*above, *lines[len(self._above) :]]).encode()
