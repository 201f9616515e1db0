"""Glossaries: a table of terms, or a TBX termbase."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from mtgauge.core.errors import InputError
from mtgauge.core.languages import standard_tag
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.read import read_file
from mtgauge.formats.registry import format_of
from mtgauge.formats.tables import HEADER_ROWS, Needs, cell_text, plain
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import XML, Element, elements

SOURCE, TARGET = "source", "translation"
DELIMITERS = "\t,;"
"""A bar stands between a term's translations."""
LANGUAGE = re.compile(r"[a-z]{2}([-_]\w+)*|[a-z]{3}([-_]\w+)+", re.IGNORECASE)
BARRED = re.compile(r"deprecated|superseded|forbidden|notRecommended|obsolete", re.IGNORECASE)

log = logging.getLogger(__name__)


class Termbase(NamedTuple):
    sides: tuple[str, ...]
    """Language tags, or SOURCE and TARGET where the file names no languages."""
    concepts: list[dict[str, list[str]]]
    """The terms of each side that mean one thing."""


def read_terms(file: InputFile) -> Termbase:
    is_tbx = file.root in ("martif", "tbx")
    concepts = list(_tbx_concepts(file) if is_tbx else _table_concepts(file))
    concepts = [c for concept in concepts if len(c := {s: t for s, t in concept.items() if t}) > 1]
    if not concepts:
        raise InputError(f"The glossary {file.name} has no term with a translation.")
    return Termbase(
        tuple(dict.fromkeys(side for concept in concepts for side in concept)), concepts
    )


class _TwoSides(Needs):
    """Needs that take the first row that names two sides for the header."""

    def match(self, header: Sequence[str]) -> dict[str, list[str]]:
        return {}

    def lacks(self, header: Sequence[str]) -> list[str]:
        return [] if _sides(list(header)) else [SOURCE]

    def not_found(self, name: str, rows: Iterable[Sequence[str]]) -> InputError:
        return InputError(
            f"The glossary {name} needs two columns in each row: terms, and their translations."
        )


def _rows(file: InputFile) -> list[list[str]]:
    numbered = ReadOptions(header=False, source_column="1", translation_column="2")
    try:
        table, above = read_file(file, Needs((), (), numbered, DELIMITERS)), []
    except InputError:  # A title above the header may have another number of cells.
        table = read_file(file, _TwoSides((), (), ReadOptions(), DELIMITERS))
        above = [list(table.columns)]
    return above + [[cell_text(cell).strip() for cell in row.fields.values()] for row in table]


def _omegat_rows(file: InputFile) -> list[list[str]]:
    """Read OmegaT's form: a term, its translation and perhaps a comment, with tabs between them.

    Returns no rows for a file of another form.
    """
    if (format := format_of(file)) and format.packed:
        return []
    lines = (line for line in file.lines() if not line.startswith("#"))
    rows = [[cell.strip() for cell in line.rstrip().split("\t")] for line in lines]
    return rows if max(map(len, rows), default=0) in (2, 3) else []


def _table_concepts(file: InputFile) -> Iterator[dict[str, list[str]]]:
    try:
        rows = _rows(file)
    except InputError:
        if not (rows := _omegat_rows(file)):
            raise
    headers = ((index, _sides(row)) for index, row in enumerate(rows[:HEADER_ROWS]))
    # Below the first row, two short words are more likely a term than two languages.
    above, sides = next(
        ((i, s) for i, s in headers if s and (SOURCE in s.values() or not _has_terms(rows[:i]))),
        (-1, {}),
    )
    if not sides:
        is_wide = any(any(row[2:]) for row in rows)
        has_comments = any(row and row[0].startswith("#") for row in rows)
        if (is_wide or has_comments) and (omegat := _omegat_rows(file)):
            log.info("The glossary %s is read as OmegaT's: term, translation, comment.", file.name)
            rows = omegat
        elif is_wide:
            raise InputError(
                f"The glossary {file.name} has more than two columns. Head those of the terms with "
                "source and target, or with languages such as en and de-CH."
            )
        else:
            log.info("The glossary %s has no header, so its first row is a term.", file.name)
        sides = {0: SOURCE, 1: TARGET}
    for row in rows[above + 1 :]:
        concept: dict[str, list[str]] = {}
        for index, side in sides.items():
            cell = row[index] if index < len(row) else ""
            concept.setdefault(side, []).extend(filter(None, map(str.strip, cell.split("|"))))
        yield concept


def _has_terms(rows: list[list[str]]) -> bool:
    return any(sum(map(bool, row)) > 1 for row in rows)


def _sides(row: list[str]) -> dict[int, str]:
    """Return the side of each column of terms, if this row is a header."""
    names = [plain(cell).removesuffix(" term") for cell in row]
    names = [SOURCE if name == "term" else name for name in names]
    by_role = Needs((), (), ReadOptions()).match(names)
    if by_role[SOURCE] and by_role[TARGET]:
        return {names.index(by_role[side][0]): side for side in (SOURCE, TARGET)}
    tags = {index: tag for index, cell in enumerate(row) if (tag := _language(cell))}
    if len(tags) > 2 and names[0] == "id":
        del tags[0]  # A column of ids, not Indonesian.
    return tags if len(set(tags.values())) > 1 else {}


def _language(cell: str) -> str | None:
    """Read a language by its tag, or by its name in English."""
    if LANGUAGE.fullmatch(cell):
        return standard_tag(cell)
    return _named_languages().get(cell.partition("(")[0].strip().casefold())


@cache
def _named_languages() -> dict[str, str]:
    from babel import Locale

    names = Locale("en").languages.items()
    return {name.casefold(): tag for tag, name in names if len(tag) == 2}


def _tbx_concepts(file: InputFile) -> Iterator[dict[str, list[str]]]:
    for entry in elements(file, "termEntry", "conceptEntry"):
        concept: dict[str, list[str]] = {}
        for language in (*entry.children("langSet"), *entry.children("langSec")):
            tag = standard_tag(language.get(f"{XML}lang", ""))
            terms = (term for group in language.children() for term in _usable(group))
            if tag:
                concept.setdefault(tag, []).extend(terms)
        yield concept


def _usable(group: Element) -> list[str]:
    notes = (e for e in group.iter() if e.tag == "termNote" or e.tag.endswith("Status"))
    if any(BARRED.match(note.text or "") for note in notes):
        return []
    return [text for term in group.iter("term") if (text := "".join(term.itertext()).strip())]
