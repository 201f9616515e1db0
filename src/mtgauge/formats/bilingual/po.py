"""Message catalogues in gettext's PO format.

Each entry keeps its own lines, so that it can go back as it came.
"""

import gettext
import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair, posix_locale
from mtgauge.core.segments import Result
from mtgauge.formats.bilingual.content import (
    CREDITS,
    FUZZY,
    LOCKED,
    Code,
    Content,
    Limit,
    Unseen,
    limits_in_flags,
)
from mtgauge.formats.bilingual.plurals import first_counts, needs_count
from mtgauge.formats.bilingual.units import (
    ACCEPTED,
    FIX,
    FOR_REVIEW,
    GOOD,
    OURS,
    Filled,
    Header,
    Slot,
    Unit,
    file_pair,
    overall,
    read_units,
    remarks,
    shared_state,
)
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import DeclaredText, InputFile

MAX_ENTRY = 10_000_000
KEYWORD = re.compile(r"(msgctxt|msgid_plural|msgid|msgstr(?:\s*\[\s*\d{1,2}\s*\])?)?\s*")
STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"\s*')
LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_LINES = r'(?:"[^"\\\r\n]*+(?:\\[ntr"\\][^"\\\r\n]*+)*+"\r?\n)++'
USUAL_ENTRY = re.compile(
    rf"((?:(?:#(?!~)[^\r\n]*+)?\r?\n)*+)(?:msgctxt ({_LINES}))?msgid ({_LINES})msgstr ({_LINES})"
    r"(?=[#\r\n]|msgid )"
)
"""It matches a singular entry as tools write it, whose strings are therefore JSON's too."""
JSON = json.JSONDecoder(strict=False)
BLANK_LINES = re.compile(r"\n{10,}")
ENTRY_GAP = re.compile(rb'\n(?=\r?\n(?:#|msgctxt |msgid ))(?:(?<="\n)|(?<="\r\n))')
KEPT_ENTRIES = 20
STRING_BREAK = re.compile(r'"\r?\n"')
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
# msgfmt refuses a translation that differs from its source in these.
LEADING = Code("alone", "leading", "", "a line break at its start")
TRAILING = Code("alone", "trailing", "", "a line break at its end")


def read(file: InputFile, needs: Needs) -> Input:
    return read_units("po", _po_text(file), lambda: pieces(file, needs), needs)


def pieces(file: InputFile, needs: Needs) -> Iterator[bytes | Unit]:
    text, asked = _po_text(file), needs.options.languages
    catalogue, first = _Catalogue(file.name, text.encoding, needs.options.fuzzy, asked), True
    for entry in entries(text):
        if entry.get("msgid") or "msgctxt" in entry.strings:
            yield _Message(entry, catalogue)
        elif entry.strings and first:
            header = entry.get("msgstr") or entry.get("")
            pair = _header_pair(file.name, header, asked)
            completed = _filled_header(header, pair)
            plurals = _plurals(_header_field(completed, "Plural-Forms"))
            catalogue = replace(catalogue, pair=pair, plurals=plurals)
            yield _header(entry, completed)
        elif "" in entry.strings:
            raise InputError(f"{file.name} line {entry.line}: a string without its keyword.")
        else:
            yield entry.text.encode()
        first = first and not entry.strings


class RawEntry(NamedTuple):
    """An entry as it is written."""

    text: str
    above: str
    """The blank lines and comments with which its text begins."""
    line: int
    """The number of the line of its first keyword."""
    strings: dict[str, str]
    """Each keyword's string. A header that lacks its keywords has the empty one."""

    def get(self, keyword: str) -> str:
        return self.strings.get(keyword, "")

    @property
    def lines(self) -> list[str]:
        return LINE.findall(self.text)

    @property
    def forms(self) -> list[str]:
        return _forms(self.strings)


def _forms(keywords: Iterable[str]) -> list[str]:
    return [keyword for keyword in keywords if keyword.startswith("msgstr")]


def quoted(keyword: str, text: str, newline: str) -> str:
    """Spell a keyword with its string, broken after each line as gettext does."""
    rows = re.findall(r"[^\n]*\n|[^\n]+", text)
    strings = [f'"{row.translate(ESCAPED)}"' for row in (rows if len(rows) == 1 else ["", *rows])]
    return f"{keyword} {newline.join(strings)}"


def entries(text: DeclaredText) -> Iterator[RawEntry]:
    """Yield all of the file. One match reads a usual entry, and any other is read line by line."""
    blocks, buffer, at, number = text.blocks(), "", 0, 1

    def lines() -> Iterator[str]:
        nonlocal buffer, at
        start = at
        while True:
            line = LINE.match(buffer, start)
            is_whole = line and (line.end() < len(buffer) or len(line[0]) > MAX_ENTRY)
            # A long entry doubles the buffer, so that it is not searched again for each block.
            if not is_whole and (more := list(islice(blocks, 1 + (len(buffer) - at) // 2**16))):
                buffer, start, at = buffer[at:] + b"".join(more).decode(), start - at, 0
            elif line:
                yield line[0]
                start = line.end()
            else:
                return

    while True:
        while match := USUAL_ENTRY.match(buffer, at):
            whole, above, context, source, translation = match.group(0, 1, 2, 3, 4)
            strings = {"msgid": _usual_string(source), "msgstr": _usual_string(translation)}
            if context:
                strings["msgctxt"] = _usual_string(context)
            yield RawEntry(whole, above, number + above.count("\n"), strings)
            at, number = match.end(), number + whole.count("\n")
        if blank := BLANK_LINES.match(buffer, at):
            entry, count = RawEntry(blank[0], blank[0], 0, {}), len(blank[0])
        else:
            entry, count = _read_entry(lines(), number, text)
        if not count:
            return
        yield entry
        at, number = at + len(entry.text), number + count


def _usual_string(lines: str) -> str:
    string = lines.rstrip()
    if "\n" in string:
        string = STRING_BREAK.sub("", string)
    return JSON.raw_decode(string)[0] if "\\" in string else string[1:-1]


def _read_entry(lines: Iterator[str], first: int, text: DeclaredText) -> tuple[RawEntry, int]:
    """Return the entry that begins at line `first`, and how many lines it takes."""
    name, taken, size, start, keyword = text.file.name, [], 0, 0, None
    strings: dict[str, list[str]] = {}
    for number, line in enumerate(lines, first):
        if (length := len(line.encode())) > MAX_ENTRY:
            raise _too_large(name, number)
        bare = line.strip()
        is_complete = keyword is not None and (keyword == "" or keyword.startswith("msgstr"))
        if not bare or bare.startswith("#"):
            if is_complete:
                break
        else:
            word, end = _keyword(bare)
            if word in ("msgctxt", "msgid") and is_complete:
                break
            place = f"{name} line {number}"
            if word and (word in strings or not _may_follow(word, strings)):
                raise InputError(f"{place}: {word} is out of place. Check the entry with msgfmt.")
            keyword, start = word or keyword or "", start or number
            strings.setdefault(keyword, []).extend(_strings(bare, end, text.encoding, place))
        taken.append(line)
        if (size := size + length) > MAX_ENTRY:
            raise _too_large(name, number)
        if bare.startswith("#~") and not strings:  # Its comments are no other entry's.
            break
    if keyword and not keyword.startswith("msgstr"):
        raise InputError(f"{name} line {start}: the entry has no msgstr. Is the file cut short?")
    above = "".join(taken[: start - first] if start else taken)
    joined = {keyword: "".join(parts) for keyword, parts in strings.items()}
    return RawEntry("".join(taken), above, start, joined), len(taken)


def _keyword(line: str) -> tuple[str, int]:
    """Return the keyword that a bare line begins with, if any, and where its strings begin."""
    match = KEYWORD.match(line)
    assert match
    return "".join((match[1] or "").split()), match.end()


def without_shared_entries(old: bytes, new: bytes) -> list[bytes]:
    """Blank the entries that two versions of a file share, so that the rest keep their lines.

    The first few stay, since they hold the header and show whether the sources are keys.
    """
    versions = [ENTRY_GAP.split(version) for version in (old, new)]
    shared = set(versions[0][KEPT_ENTRIES:]).intersection(versions[1][KEPT_ENTRIES:])
    return [
        b"\n".join([b"\n" * entry.count(b"\n") if entry in shared else entry for entry in version])
        for version in versions
    ]


def _too_large(name: str, number: int) -> InputError:
    return InputError(f"{name} line {number}: an entry is larger than {MAX_ENTRY // 10**6} MB.")


def _may_follow(word: str, earlier: Collection[str]) -> bool:
    if word in ("msgctxt", "msgid"):
        return "msgid" not in earlier
    if word in ("msgid_plural", "msgstr"):
        return "msgid" in earlier and not _forms(earlier) and "msgid_plural" not in earlier
    return "msgid_plural" in earlier and word == f"msgstr[{len(_forms(earlier))}]"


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


class Plurals(NamedTuple):
    forms: int | None
    counts: dict[int, tuple[int, ...]]
    """The first counts that each form serves."""


UNSTATED = Plurals(None, {0: (1,)})


def _po_text(file: InputFile) -> DeclaredText:
    match = CHARSET.search(file.opening)
    return DeclaredText(file, match[1] if match and match[1] != "CHARSET" else None)


def _header_field(header: str, name: str) -> str:
    match = re.search(rf"^{name}:(.*)", header, re.MULTILINE | re.IGNORECASE)
    return match[1].strip() if match else ""


def _header_pair(name: str, header: str, asked: Pair | None) -> Pair | None:
    """Messages are in English by gettext's convention, unless the header or the user says more."""
    source = _header_field(header, "X-Source-Language") or (asked.source if asked else "en")
    return file_pair(name, source, _header_field(header, "Language"), asked)


@lru_cache(maxsize=256)
def _plurals(rule: str) -> Plurals:
    match = re.search(r"nplurals\s*=\s*(\d{1,2})\s*;\s*plural\s*=([^;]+)", rule)
    if not match:
        return UNSTATED
    try:
        form = gettext.c2py(match[2].strip())  # It takes nothing but C's arithmetic on n.
        return Plurals(int(match[1]), first_counts(form))
    except (ValueError, ZeroDivisionError):
        return UNSTATED


def _filled_header(header: str, pair: Pair | None) -> str:
    """Fill in what a template leaves open and a translation needs."""
    header = header.replace("charset=CHARSET", "charset=UTF-8")
    lines = {"Content-Type": "text/plain; charset=UTF-8"}
    if pair:
        lines["Language"] = posix_locale(pair.target)
    # The templates of Babel and WordPress have no line for the rule.
    template = UNREVISED in header and not _header_field(header, "Language")
    if pair and (template or TEMPLATE_RULE.search(header)):
        from babel import Locale, UnknownLocaleError
        from babel.messages.plurals import get_plural

        with suppress(ValueError, UnknownLocaleError):
            lines["Plural-Forms"] = get_plural(Locale.parse(pair.target, sep="-")).plural_forms
            header = TEMPLATE_RULE.sub(lines["Plural-Forms"], header)
    for name, value in lines.items():
        if not _header_field(header, name):
            header, replaced = re.subn(rf"(?im)^{name}:.*", f"{name}: {value}", header)
            if not replaced:
                header += f"{name}: {value}\n" if header[-1:] in "\n" else f"\n{name}: {value}\n"
    return header


def _with_comments(
    above: list[str], comments: list[str], fuzzy: bool, newline: str, lasting: Iterable[str] = ()
) -> list[str]:
    """Put these comments in place of our earlier ones, and set or clear the fuzzy flag.

    The `lasting` comments are added in a form that no later run replaces.
    """
    above = [line for line in above if not line.lstrip().startswith(COMMENT)]
    if fuzzy != (FUZZY in _comments("".join(above)).flags):
        above = _add_fuzzy(above, newline) if fuzzy else _remove_fuzzy(above)
    at = len(above)  # Translators' comments come before the other kinds.
    while at and above[at - 1].lstrip()[:2] in ("#.", "#:", "#,", "#=", "#|"):
        at -= 1
    new = [*(f"# {FIX}: {note}" for note in lasting), *(COMMENT + text for text in comments)]
    return [*above[:at], *(line + newline for line in new), *above[at:]]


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


def _with_strings(entry: RawEntry, strings: Mapping[str, str | None]) -> list[str]:
    """Return the entry's lines with these keywords set, added or, for None, taken out."""
    lines, newline, places, word = entry.lines, _newline(entry.lines), dict[str, range](), ""
    for at, line in enumerate(map(str.strip, lines)):
        if line and not line.startswith("#"):
            word = _keyword(line)[0] or word
            places[word] = range(places[word].start if word in places else at, at + 1)
    for keyword, text in strings.items():
        place = places.get(keyword, range(len(lines), len(lines) + 1))
        new = "" if text is None else quoted(keyword, text, newline) + newline
        lines[place.start : place.stop] = [new, *[""] * (len(place) - 1)]
    return lines


def _header(entry: RawEntry, completed: str) -> Header:
    raw = entry.text.encode()
    if entry.strings.get("msgstr", completed) == completed:
        return Header(raw, raw)
    return Header(raw, "".join(_with_strings(entry, {"msgstr": completed})).encode())


def _content(text: str) -> Content:
    if "\n" not in text:
        return Content(text, (), (text,))
    codes = [code for code, end in ((LEADING, text[:1]), (TRAILING, text[-1:])) if end == "\n"]
    return Content(text, codes, (text,))


class _Comments(NamedTuple):
    """What the lines above an entry say."""

    flags: tuple[str, ...]
    formats: tuple[str, ...]
    limits: tuple[Limit, ...]
    ours: list[str]
    note: str
    location: str


@lru_cache(maxsize=16)
def _comments(above: str) -> _Comments:
    flags, ours, notes, locations = [], [], [], []
    for line in map(str.strip, LINE.findall(above)):
        if line.startswith("#:"):
            locations.append(line[2:].strip())
        elif line.startswith("#."):
            notes.append(line[2:].strip())
        elif line.startswith(COMMENT):
            ours.append(line.removeprefix(COMMENT))
        elif line:
            flags += _flags(line)
    return _Comments(
        tuple(flags),
        tuple([flag.removesuffix("-format") for flag in flags if flag.endswith("-format")]),
        limits_in_flags(flags),
        ours,
        "\n".join(notes).strip(),
        " ".join(locations),
    )


class _Message:
    """An entry with a message, of which each plural form is a segment."""

    def __init__(self, entry: RawEntry, catalogue: _Catalogue) -> None:
        self._entry, self._catalogue, strings = entry, catalogue, entry.strings
        source, context = strings["msgid"], strings.get("msgctxt", "")
        plurals, plural, wrong_forms = catalogue.plurals, strings.get("msgid_plural"), None
        if plural is None:
            self._forms, self._texts = ["msgstr"], [strings["msgstr"]]
        else:
            self._forms = forms = entry.forms
            if plurals.forms and plurals.forms != len(forms):
                if len(forms) < plurals.forms:  # A surplus form is never shown.
                    wrong_forms = (len(forms), plurals.forms)
                written = [bool(strings[keyword]) for keyword in forms]
                if not all(written) and not any(written[plurals.forms :]):
                    # A template has two forms, whatever the language needs.
                    self._forms = [f"msgstr[{form}]" for form in range(plurals.forms)]
            self._texts = [entry.get(keyword) for keyword in self._forms]
        flags, formats, limits, ours, note, location = _comments(entry.above)
        self._fuzzy = FUZZY in flags
        claims = ours and [c for c in (MARKED, CLEARED) if self._claim(c, self._texts) in ours]
        self._theirs = self._fuzzy and MARKED not in claims
        """Whether the fuzzy flag is another's."""
        self._cleared = bool(claims) and not self._fuzzy
        """Whether someone took our flag off and left the text, which is a reviewer's verdict."""
        unseen = self._unseen(ours) if ours or self._fuzzy else None
        skipped = FUZZY if self._theirs and not catalogue.score_fuzzy else None
        # These hold no translation to judge. `read-only` and `ignore-same` are Weblate's flags.
        is_kept = "read-only" in flags or ("ignore-same" in flags and self._texts == [source])
        if is_kept or CREDITS.fullmatch(source) or (context and CREDITS.fullmatch(context)):
            skipped = LOCKED
        self.slots = []
        for form, text in enumerate(self._texts):
            number = "" if plural is None else str(form)
            self.slots.append(
                Slot(
                    entry.line,
                    _content(self._source(form) if plural else source),
                    _content(text),
                    catalogue.pair,
                    {"context": context, "form": number, "note": note, "location": location},
                    skipped,
                    plural=plural,
                    counts=plurals.counts.get(form, ()) if number else (),
                    unseen=unseen,
                    approved=self._cleared,
                    wrong_forms=wrong_forms,
                    formats=formats,
                    limits=limits,
                    stateless=not claims,
                    key=f"{source}[{number}]" if number else source,
                    context=context,
                    marks=flags,
                )
            )

    def _unseen(self, ours: list[str]) -> Unseen | None:
        if self._fuzzy:
            return "waiting"
        decisions = {d for d in (ACCEPTED, FOR_REVIEW) for line in ours if line.endswith(d)}
        return "triaged" if decisions == {ACCEPTED} and not self._cleared else None

    def _source(self, form: int) -> str:
        one, many = self._entry.get("msgid"), self._entry.get("msgid_plural")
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
        if not any(translations):
            return self._entry.text.encode()
        lines, texts = self._with_texts(translations)
        comments = self._notes(translations, "note: ")
        # A fuzzy flag on an entry without any translation is nobody's verdict.
        if not (self._theirs and any(self._texts)):
            comments.append(self._claim(MARKED, texts))
        return self._written(lines, comments, fuzzy=True)

    def revised(self, revisions: list[Filled | None]) -> bytes:
        if not any(revisions):
            return self._entry.text.encode()
        lines, texts = self._with_texts(revisions)
        ours = _comments(self._entry.above).ours
        comments, passed = [], []
        for form, revision in enumerate(revisions):
            about = self._about(form)
            earlier = [comment for comment in ours if comment.startswith(about)]
            comments += [about + revision.remark] if revision else earlier
            passed.append(self._cleared or about + ACCEPTED in ours or about + GOOD in ours)
        step = shared_state(revisions, passed)
        fuzzy = (step == "review" if step else self._fuzzy) or not all(texts)
        if (fuzzy and not self._theirs) or (step and not fuzzy):
            comments.append(self._claim(MARKED if fuzzy else CLEARED, texts))
        return self._written(lines, comments, fuzzy, self._notes(revisions))

    def _with_texts(self, translations: list[Filled | None]) -> tuple[list[str], list[str]]:
        """Return the entry's lines with the new texts, and the text of each form."""
        entry, encoding = self._entry, self._catalogue.encoding
        given = zip(self._forms, translations, strict=True)
        new = {key: "".join(map(str, one.parts)) for key, one in given if one and one.parts}
        texts = {keyword: new.get(keyword, entry.get(keyword)) for keyword in self._forms}
        try:
            "".join(new.values()).encode(encoding)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self._catalogue.name} line {entry.line}: {encoding} cannot hold the "
                "translation. Convert the file first, with msgconv --to-code=UTF-8."
            ) from error
        changed = new if self._forms == entry.forms else dict.fromkeys(entry.forms) | texts
        return _with_strings(entry, changed), list(texts.values())

    def _notes(self, translations: list[Filled | None], label: str = "") -> list[str]:
        encoding = self._catalogue.encoding
        return [
            f"{self._about(form)}{label}{note}".encode(encoding, "replace").decode(encoding)
            for form, filled in enumerate(translations)
            for note in (filled.notes if filled else ())
        ]

    def _written(
        self, lines: list[str], comments: list[str], fuzzy: bool, lasting: Iterable[str] = ()
    ) -> bytes:
        old = LINE.findall(self._entry.above)
        above = _with_comments(old, comments, fuzzy, _newline(self._entry.lines), lasting)
        return "".join([*above, *lines[len(old) :]]).encode()
