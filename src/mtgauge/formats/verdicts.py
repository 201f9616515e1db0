"""The table of verdicts, which the review page saves and which a sample's workbook is.

It has one row a segment. Its last column names the format and its version, and holds as JSON what
the checks knew of the segment in its own file. So a row gets the same score and flags in
`calibrate` as its segment gets in `triage`, which the bound depends on.
"""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment
from mtgauge.formats.bilingual.content import (
    TAG,
    Code,
    Limit,
    Tagged,
    UnitSegment,
    content_of,
    side_of,
)
from mtgauge.formats.delimited import without_apostrophe
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import MISSING, cell_text, find_column, plain

MARK = "mtgauge-verdicts-1"
NEEDED = ("file", "id", "lp", "source", "translation", "verdict", "edit")
COLUMNS = (*NEEDED, "context", MARK)
ID_COLUMN = re.compile(r"(seg|segment|string|unit|resource|message|text|) ?(id|key)")
"""The columns that name a table's row, as `plain` spells them."""
NOTE_COLUMNS = {"note", "comment", "description"}
"""`notes` is not among them: our own output gives the reasons for a score under that name."""

GOOD = {"good", "ok", "okay", "pass", "passed", "accept", "accepted", "approved", "correct"}
BAD = {"bad", "fail", "failed", "reject", "rejected", "review", "wrong", "incorrect", "error"}
UNDECIDED = {"?", "??", "???", "<na>", "#value!", "#ref!", "#name?", "#div/0!"}
UNDECIDED |= {"skip", "skipped", "unsure", "todo", "tbd", "pending"}
"""No judgement, though every label that is not named as bad would otherwise be good."""


def _each(kind: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    return lambda values: tuple(map(kind, values))


def _part(stored: str | list[str]) -> str | Code:
    """Read a piece of text, or an inline code, which is a list of the text that it protects."""
    return stored if isinstance(stored, str) else Code("alone", "", "", "", text=str(stored[0]))


FACTS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("skipped", "key", "context", "syntax", "plural"), str),
    **dict.fromkeys(("marks", "formats", "lost_codes", "added_codes"), _each(str)),
    **dict.fromkeys(("counts", "wrong_forms"), _each(int)),
    **dict.fromkeys(("source_parts", "translation_parts"), _each(_part)),
    "limits": _each(lambda limit: Limit(int(limit[0]), limit[1], str(limit[2]))),
}
"""What the checks read of a `UnitSegment`, and how each is read back from JSON."""


class Verdict(NamedTuple):
    """A row. Its three texts spell inline codes as `Tagged` does, with the source's numbers."""

    file: str
    id: str
    pair: Pair | None
    source: str
    translation: str
    verdict: Literal["good", "bad", ""]
    edit: str
    """Empty where the reviewer changed nothing."""
    place: str
    """Where the row stands, for messages."""


class Spelled(NamedTuple):
    """A segment's sides as the table spells them."""

    source: str
    translation: str
    tags: Mapping[str, str] = {}
    """What each of the source's tags stands for, such as `<b>` for `<g1>`."""


def spelled(segment: Segment) -> Spelled:
    if not isinstance(segment, UnitSegment):
        return Spelled(segment.source, segment.translation)
    source = side_of(segment.source, segment.source_parts)
    translation = side_of(segment.translation, segment.translation_parts)
    if not (source.codes or translation.codes):
        return Spelled(segment.source, segment.translation)
    tagged = Tagged(source)
    return Spelled(tagged.text, tagged.spell(translation), tagged.labels)


class Ids:
    """Names the segments of one file, which must all be given to it, in the file's order.

    An id is a unit's id, a key or a msgid, or else a row's number. A context comes first, as in
    `menu|Open`. A plural form or one of a unit's segments comes last, as in `%d file[1]` and `7#2`.
    An id that comes again in the same language pair gets `~2`, `~3` and so on.
    """

    def __init__(self, segments: Input) -> None:
        self._column = next((c for c in segments.columns if ID_COLUMN.fullmatch(plain(c))), "")
        self._seen: Counter[int] = Counter()
        self._count = 0

    def next(self, segment: Segment) -> str:
        self._count += 1
        name = cell_text(segment.fields.get(self._column))
        if isinstance(segment, UnitSegment):
            name = name or segment.key
            if segment.context and segment.context != name:
                name = f"{segment.context}|{name}"
            if (form := segment.fields.get("form")) and not name.endswith(f"[{form}]"):
                name += f"[{form}]"
            if part := segment.fields.get("segment"):
                name += f"#{part}"
        if not name:
            return str(self._count)
        self._seen[key := hash((name, segment.pair))] += 1
        return name if self._seen[key] == 1 else f"{name}~{self._seen[key]}"


class Entry(NamedTuple):
    """A segment that is put before a reviewer."""

    file: str
    id: str
    segment: Segment
    before: str = ""
    after: str = ""
    """The sources on either side of it, where the reviewer would not see them otherwise."""

    def row(self, drawn: bool) -> dict[str, str]:
        """Return its cells, with no verdict yet. `drawn` says that it is of a random sample."""
        segment = self.segment
        source, translation, tags = spelled(segment)
        facts = {name: value for name in FACTS if (value := getattr(segment, name, None))}
        if not facts.get("syntax"):  # Elsewhere a key says nothing, and may be a whole msgid.
            facts.pop("key", None)
        for name in ("source_parts", "translation_parts"):
            parts = facts.pop(name, ())
            if source != segment.source and "{" in source:  # A code may fill a plural's branch.
                facts[name] = [[part.text] if isinstance(part, Code) else part for part in parts]
        if drawn:
            facts["sample"] = True
        if (source, translation) != (segment.source, segment.translation):
            facts["scored"] = segment.source, segment.translation
        about = [cell_text(segment.fields.get("context")), note_of(segment)]
        # A code of which the file tells nothing has a label such as `<g 1>`.
        told = {
            t: label for t, label in tags.items() if t.replace("/", "") != label.replace(" ", "")
        }
        about += [f"{tag} is {label}" for tag, label in told.items() if not tag.startswith("</")]
        names = self.file.replace(os.sep, "/"), self.id, str(segment.pair or "")
        cells = (
            *(*names, source, translation, "", ""),
            "\n".join(filter(None, about)),
            _as_json(facts),
        )
        return dict(zip(COLUMNS, cells, strict=True))


def note_of(segment: Segment) -> str:
    """Return what the file tells a translator about the segment."""
    notes = (cell for name, cell in segment.fields.items() if plain(name) in NOTE_COLUMNS)
    return "\n".join(filter(None, map(cell_text, notes)))


def write_workbook(rows: Iterable[Mapping[str, str]], output: Output) -> None:
    """Write a workbook to fill in, with a menu for each verdict, and the last column hidden."""
    from mtgauge.formats import workbook_output as book

    widths = 18, 18, 12, 50, 50, 10, 50, 30, 0
    layout = [
        book.Column(width, ("good", "bad") if name == "verdict" else ())
        for name, width in zip(COLUMNS, widths, strict=True)
    ]

    def cells(row: Mapping[str, str]) -> list[str]:
        # A workbook needs no apostrophes against formulas, so those that it has are text.
        facts = json.loads(row[MARK] or "{}") | {"verbatim": True}
        return list({**row, MARK: _as_json(facts)}.values())

    with output.binary() as binary:
        book.write_workbook([COLUMNS, *map(cells, rows)], binary, layout)


def _as_json(facts: Mapping[str, Any]) -> str:
    return json.dumps(facts, ensure_ascii=False, separators=(",", ":")) if facts else ""


def is_verdicts(segments: Input) -> bool:
    """Tell a table of verdicts. One that a person made has the columns, but not the mark."""
    return all(find_column(segments.columns, name) for name in NEEDED)


def as_saved(segments: Input) -> Input:
    """Make the rows of a table of verdicts the segments that they were. Any other table stays."""
    is_marked = any(column.startswith("mtgauge-verdicts") for column in segments.columns)
    if not (is_marked or is_verdicts(segments)):
        return segments
    if is_marked and MARK not in segments.columns:
        raise InputError(f"{segments.name} holds verdicts of a newer mtgauge. Upgrade to read it.")
    # The page keeps a spreadsheet from running a cell as it is done in CSV, whose reader undoes it.
    # A spreadsheet that saves the page's file again keeps those apostrophes as text.
    is_escaped = segments.format is not None and segments.format.name in ("tsv", "xlsx")

    def restored(segment: Segment) -> Segment:
        try:
            stored = facts_of(segment)
            if is_escaped and not stored.get("verbatim"):
                segment = _unescaped(segment)
            texts = stored.get("scored", (segment.source, segment.translation))
            source, translation = map(str, texts)
            facts = {name: read(stored[name]) for name, read in FACTS.items() if name in stored}
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            raise InputError(
                f"{segment.place}: the column {MARK} is damaged. Empty that cell."
            ) from error
        if not is_marked:
            return segment
        facts |= {"pair": segment.pair, "fields": segment.fields, "place": segment.place}
        return UnitSegment(source, translation, segment.references, **facts)

    return replace(segments, read=lambda: map(restored, segments))


def _unescaped(segment: Segment) -> Segment:
    return replace(
        segment,
        source=without_apostrophe(segment.source),
        translation=without_apostrophe(segment.translation),
        fields={
            name: without_apostrophe(cell) if isinstance(cell, str) else cell
            for name, cell in segment.fields.items()
        },
    )


def facts_of(segment: Segment) -> dict[str, Any]:
    """Return what a row's last column holds."""
    facts: dict[str, Any] = json.loads(cell_text(segment.fields.get(MARK)).strip() or "{}")
    return facts


def read_verdicts(segments: Input) -> Iterator[Verdict]:
    """Yield each row of a table of verdicts. One that is edited but not judged is bad."""
    columns = [find_column(segments.columns, name) for name in NEEDED]
    if lacking := [name for name, column in zip(NEEDED, columns, strict=True) if not column]:
        raise InputError(
            f"{segments.name} is not a table of verdicts: it has no column '{lacking[0]}'. "
            "The review page saves one, and mtgauge sample writes one."
        )
    for segment in segments:
        cells = (cell_text(segment.fields.get(column or "")) for column in columns)
        file, id, _, source, translation, label, edit = cells
        label = label.strip().casefold()
        if label not in GOOD and label not in BAD and label not in MISSING | UNDECIDED:
            raise InputError(f"{segment.place}: the verdict {label[:30]!r} is not good or bad.")
        edit = edit if edit.strip() and edit != translation else ""
        verdict: Literal["good", "bad", ""] = (
            "good" if label in GOOD else "bad" if label in BAD or edit else ""
        )
        yield Verdict(file, id, segment.pair, source, translation, verdict, edit, segment.place)


def names_column(given: object, column: str) -> bool:
    """Tell whether an option's value, which might also be a file or a list, names this column."""
    return isinstance(given, str) and plain(given) == column


def without_tags(text: str, row: Verdict, segment: Segment) -> str:
    """Return a text of the row as it would be scored. Only a source with codes has our tags."""
    if row.source == segment.source:
        return text
    parts: list[str | Code] = []
    for tag, piece in zip([None, *TAG.finditer(text)], TAG.split(text)[::4], strict=True):
        if tag:
            is_text = tag[0] in segment.source
            parts.append(
                tag[0] if is_text else Code("alone" if tag[2] == "x" else "end", "", "", "")
            )
        parts.append(piece)
    return content_of(parts, preserve=True).text
