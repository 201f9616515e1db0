"""Message catalogues in gettext's PO format."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from mtgauge.errors import InputError
from mtgauge.formats.columns import Wanted
from mtgauge.formats.inputs import Input
from mtgauge.formats.localisation import po_header
from mtgauge.formats.localisation.content import Code, Content
from mtgauge.formats.localisation.plurals import MANY_COUNTS
from mtgauge.formats.localisation.po_comments import COMMENT, all_flags, is_fuzzy, with_comments
from mtgauge.formats.localisation.po_syntax import Entry, entries, quoted
from mtgauge.formats.localisation.remarks import ACCEPTED, FOR_REVIEW, overall, remarks
from mtgauge.formats.localisation.segment import FUZZY, LOCKED, Limit, Unseen
from mtgauge.formats.localisation.units import Filled, Slot, Unit, read_units
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair
from mtgauge.segments import Result

MARKED, CLEARED = "marked fuzzy", "cleared by a reviewer"
FIELD = re.compile(r"[%{]")
MAX_LENGTH = re.compile(r"max-length:(\d{1,9})")
CREDITS = re.compile(
    r"translator[-_]credits|(?:NAME|EMAIL|ROLES|CREDIT)[ _](?:OF|FOR)[ _]TRANSLATORS"
)
"""Where GNOME and KDE let translators write their own names."""
# msgfmt refuses a translation that differs from its source in these.
LEADING = Code("alone", "leading", "", "a line break at its start")
TRAILING = Code("alone", "trailing", "", "a line break at its end")


@dataclass(frozen=True)
class _Catalogue:
    name: str
    encoding: str
    score_fuzzy: bool
    pair: Pair | None
    plurals: po_header.Plurals = po_header.UNSTATED


def read_po(file: InputFile, wanted: Wanted) -> Input:
    text, asked = po_header.po_text(file), wanted.options.languages

    def pieces() -> Iterator[bytes | Unit]:
        catalogue, first = _Catalogue(file.name, text.encoding, wanted.options.fuzzy, asked), True
        for entry in entries(text):
            if entry.get("msgid") or "msgctxt" in entry.strings:
                yield _Message(entry, catalogue)
            elif entry.strings and first:
                header = entry.get("msgstr") or entry.get("")
                pair = po_header.header_pair(file.name, header, asked)
                plurals = po_header.header_plurals(po_header.filled_header(header, pair))
                catalogue = replace(catalogue, pair=pair, plurals=plurals)
                yield _Header(entry, pair)
            elif "" in entry.strings:
                raise InputError(f"{file.name} line {entry.line}: a string without its keyword.")
            else:
                yield "".join(entry.lines).encode()
            first = first and not entry.strings

    return read_units("po", text, pieces, wanted)


def _newline(lines: list[str]) -> str:
    return next((end for line in lines if (end := line[len(line.rstrip("\r\n")) :])), "\n")


def _with_strings(entry: Entry, strings: Mapping[str, str | None]) -> list[str]:
    """Its lines with these keywords set, added or, for None, taken out."""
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
        new = po_header.filled_header(old, self._pair)
        changed = new != old and "msgstr" in self._entry.strings
        return "".join(_with_strings(self._entry, {"msgstr": new} if changed else {})).encode()


def _content(text: str) -> Content:
    codes = [LEADING] * text.startswith("\n") + [TRAILING] * text.endswith("\n")
    return Content(text, codes, [text])


class _Message:
    """Each plural form is a segment."""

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
        limits = tuple(Limit(int(found[1])) for found in map(MAX_LENGTH.fullmatch, flags) if found)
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
        broad = not counts or len(counts) >= MANY_COUNTS
        # Where the singular's form serves 21 or 5 as well, "One file" is not its source.
        needs_count = broad and FIELD.search(many) and not FIELD.search(one)
        return one if 1 in counts and not needs_count else many

    def _claim(self, what: str, texts: list[str]) -> str:
        """A comment that holds for as long as the entry's text stays the same."""
        sources = [self._entry.get(keyword) for keyword in ("msgctxt", "msgid", "msgid_plural")]
        digest = hashlib.sha256("\0".join([*sources, *texts]).encode()).hexdigest()[:8]
        return f"{what} ({digest})"

    def _about(self, form: int) -> str:
        """How a comment begins: in a plural, it says which form it is about."""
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
