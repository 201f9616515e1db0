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
from mtgauge.formats.localisation.po_syntax import Entry, entries, quoted
from mtgauge.formats.localisation.remarks import OURS, overall, remarks
from mtgauge.formats.localisation.segment import FUZZY
from mtgauge.formats.localisation.units import Parts, Slot, Unit, read_units
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair
from mtgauge.segments import Result

COMMENT = f"# {OURS}: "
FIELD = re.compile(r"[%{]")
# msgfmt refuses a translation that differs from its source in these.
LEADING = Code("alone", "leading", "", "a line break at its start")
TRAILING = Code("alone", "trailing", "", "a line break at its end")


@dataclass(frozen=True)
class _Catalogue:
    name: str
    encoding: str
    score_fuzzy: bool
    pair: Pair | None
    plurals: po_header.Plurals = po_header.Plurals()  # noqa: RUF009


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

    def filled(self, translations: list[Parts | None]) -> bytes:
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
        self._entry, self._catalogue = entry, catalogue
        self._texts = [entry.get(keyword) for keyword in entry.forms]
        if "msgid_plural" in entry.strings and not any(self._texts):
            self._texts = [""] * (
                catalogue.plurals.count or len(self._texts)
            )  # A template has two.
        comments = [line.strip() for line in entry.lines if line.lstrip().startswith("#")]
        self._fuzzy = any(FUZZY in _flags(line) for line in comments)
        self._our_fuzzy = self._fuzzy and self._claim(self._texts) in comments
        skipped = FUZZY if self._fuzzy and not (self._our_fuzzy or catalogue.score_fuzzy) else None
        note = "\n".join(line[2:].strip() for line in comments if line.startswith("#.")).strip()
        self.slots = []
        for form, text in enumerate(self._texts):
            source, plural = self._source(form)
            number = "" if "msgstr" in entry.strings else str(form)
            fields = {"context": entry.get("msgctxt"), "form": number, "note": note}
            sides = _content(source), _content(text)
            self.slots.append(
                Slot(entry.line, *sides, catalogue.pair, fields, skipped, None, plural)
            )

    def _source(self, form: int) -> tuple[str, str | None]:
        """The form's source, and the plural source if the form may spell its count out."""
        one, many = self._entry.get("msgid"), self._entry.get("msgid_plural")
        plurals = self._catalogue.plurals
        if not many:
            return one, None
        broad = form in plurals.broad or (plurals.count is None and form > 0)
        # Where the singular's form serves 21 or 5 as well, "One file" is not its source.
        needs_count = broad and FIELD.search(many) and not FIELD.search(one)
        source = one if form == plurals.singular and not needs_count else many
        return source, None if broad else many

    def _claim(self, texts: list[str]) -> str:
        """Says that the fuzzy flag is ours, for as long as the entry's text stays the same."""
        sources = [self._entry.get(keyword) for keyword in ("msgctxt", "msgid", "msgid_plural")]
        digest = hashlib.sha256("\0".join([*sources, *texts]).encode()).hexdigest()[:8]
        return f"{COMMENT}marked fuzzy ({digest})"

    def annotated(self, results: list[Result | None]) -> bytes:
        decision = overall(results)
        fuzzy = decision == "review" if decision else self._fuzzy
        comments = [
            f"{COMMENT}{f'form {form}: ' * (len(results) > 1)}{name}: {value}"
            for form, result in enumerate(results)
            for name, value in (remarks(result) if result else ())
        ]
        return self._written(list(self._entry.lines), self._texts, comments, fuzzy)

    def filled(self, translations: list[Parts | None]) -> bytes:
        entry, catalogue = self._entry, self._catalogue
        if not any(translations):
            return "".join(entry.lines).encode()
        place = f"{catalogue.name} line {entry.line}"
        texts = [
            "".join(map(str, parts)) if parts else old
            for parts, old in zip(translations, self._texts, strict=True)
        ]
        if "".join(texts).encode(catalogue.encoding, "ignore").decode(
            catalogue.encoding
        ) != "".join(texts):
            raise InputError(
                f"{place}: {catalogue.encoding} cannot hold the translation. "
                "Convert the file first, with msgconv --to-code=UTF-8."
            )
        forms = (
            [f"msgstr[{n}]" for n in range(len(texts))]
            if "msgid_plural" in entry.strings
            else ["msgstr"]
        )
        new: dict[str, str | None] = {
            k: t for k, t, parts in zip(forms, texts, translations, strict=True) if parts
        }
        if forms != entry.forms:
            new = dict.fromkeys(entry.forms) | dict(zip(forms, texts, strict=True))
        # A fuzzy flag on an entry without any translation is nobody's verdict.
        self._fuzzy = self._fuzzy and any(self._texts)
        return self._written(_with_strings(entry, new), texts, [], True)

    def _written(
        self, lines: list[str], texts: list[str], comments: list[str], fuzzy: bool
    ) -> bytes:
        newline, first = _newline(lines), min(p.start for p in self._entry.places.values())
        above = [line for line in lines[:first] if not line.lstrip().startswith(COMMENT)]
        if fuzzy and (self._our_fuzzy or not self._fuzzy):
            comments = [*comments, self._claim(texts)]
        if fuzzy != any(FUZZY in _flags(line) for line in above):
            above = _add_fuzzy(above, newline) if fuzzy else _remove_fuzzy(above)
        at = len(above)  # Translators' comments come before the other kinds.
        while at and above[at - 1].lstrip()[:2] in ("#.", "#:", "#,", "#|"):
            at -= 1
        above[at:at] = [comment + newline for comment in comments]
        return "".join([*above, *lines[first:]]).encode()


def _flags(line: str) -> list[str]:
    return line.strip()[2:].replace(",", " ").split() if line.lstrip().startswith("#,") else []


def _add_fuzzy(above: list[str], newline: str) -> list[str]:
    # Of several lines of flags, gettext heeds the last.
    for at in reversed(range(len(above))):
        if _flags(above[at]):
            return [*above[:at], above[at].replace("#,", "#, fuzzy,", 1), *above[at + 1 :]]
    at = next((at for at, line in enumerate(above) if line.startswith("#|")), len(above))
    return [*above[:at], f"#, fuzzy{newline}", *above[at:]]


def _remove_fuzzy(above: list[str]) -> list[str]:
    return [
        re.sub(r",\s*fuzzy\b", "", line) if FUZZY in _flags(line) else line
        for line in above
        if _flags(line) != [FUZZY]
    ]
