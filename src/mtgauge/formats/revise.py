"""Gives segments new translations, and writes their file again with no other change."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.segments import MAX_CHARACTERS, Segment
from mtgauge.core.tabular import updated
from mtgauge.formats.bilingual.content import (
    BrokenCodes,
    Code,
    Tagged,
    UnitSegment,
    content_of,
    has_plural,
    side_of,
    unmatched,
)
from mtgauge.formats.inputs import Input, Revision, TableFile
from mtgauge.formats.registry import FORMATS, TABLES
from mtgauge.formats.write import SUFFIXES, names_format, output_for, output_format, write_rows

LINES = "lines"
ADDED = ("fix", "previous")
"""The columns that a table gains: what became of the row, and the text that was replaced."""


def with_text(segment: Segment, text: str) -> Segment:
    """Return the segment with a new translation, in which tags stand for its inline codes.

    It raises `BrokenCodes` where the text cannot take the old one's place.
    """
    if len(text) > MAX_CHARACTERS:
        raise BrokenCodes(f"has more than {MAX_CHARACTERS:,} characters")
    if not isinstance(segment, UnitSegment):
        return replace(segment, translation=text, skipped=None)
    source = side_of(segment.source, segment.source_parts)
    old = side_of(segment.translation, segment.translation_parts)
    is_sound = not (segment.skipped or segment.lost_codes or segment.added_codes)
    labelled = ([code for code in side.codes if code.label] for side in (source, old))
    if is_sound and not has_plural(source.text) and any(unmatched(*labelled)):
        raise BrokenCodes("shares its inline codes with another segment of its unit")
    tagged = Tagged(source)
    tagged.adopt_codes(old)
    parts: list[str | Code] = tagged.restore(text)
    if source.codes:
        translation = content_of(parts, source.preserve).text
    else:
        # A translator may have meant the spaces around the old text to differ from the source's.
        if is_sound and [*old.parts] == [old.text] and _ends(text) == _ends(old.text):
            parts = [text]
        translation = "".join(map(str, parts))
        if [*source.parts] != [source.text]:  # The format takes that space for its own layout.
            translation = translation.strip()
    return replace(
        segment,
        translation=translation,
        translation_parts=parts,
        lost_codes=(),
        added_codes=(),
        defect="",
        skipped=None,
    )


def _ends(text: str) -> tuple[str, str]:
    return text[: len(text) - len(text.lstrip())], text[len(text.rstrip()) :]


class RevisedFile:
    """Where an input goes with its revisions: a file of its own format, or for a table any table.

    Making one refuses a path that names another format, or that would replace another input.
    """

    def __init__(self, segments: Input, path: PathLike | Output) -> None:
        self._segments, format = segments, segments.format
        name = path.path or "" if isinstance(path, Output) else path
        suffix, form = suffix_of(name), format.name if format else LINES
        if segments.localisation and format:
            is_itself = segments.snapshot and segments.snapshot.is_of(name)
            if not (is_itself or names_format(segments, name) or suffix in ("", ".xml")):
                raise InputError(
                    f"{segments.name} is written back as {format.title}, which {name} is not. "
                    f"{option('changes')} writes a table of what is changed."
                )
        elif suffix in SUFFIXES or form in TABLES:
            form = output_format(name or None, None if suffix in SUFFIXES else form)
            if form not in TABLES:
                raise InputError(f"Cannot write {segments.name} as {form}. Write a table.")
        elif "system" in segments.columns and not format:
            raise InputError("Fix one file of translations at a time, or write a table.")
        else:
            form = LINES
        if isinstance(path, Output):
            self.output, self._form = path, form
        else:
            self.output, self._form = output_for(segments, path, form)

    @property
    def holds_notes(self) -> bool:
        """Whether the file can say that a text needs review, and what stood there before."""
        return self._form != LINES and FORMATS[self._form].holds_notes

    def write(self, revisions: Mapping[int, Revision]) -> None:
        """Write the file with the revisions, which go by their segments' indices."""
        if file := self._segments.localisation:
            with self.output.binary() as binary:
                binary.writelines(file.revise(revisions))
            return
        revisions = {index: one for index, one in revisions.items() if self._can_take(one)}
        texts = {i: one.segment.translation for i, one in revisions.items() if one.segment}
        if self._form == LINES:
            with self.output.text() as out:
                for index, segment in enumerate(self._segments):
                    out.write(texts.get(index, segment.translation) + "\n")
        else:
            self._write_table(revisions, texts)

    def _can_take(self, revision: Revision) -> bool:
        breaks, dialect = "\r\n" if self._form == LINES else "", self._segments.dialect
        if dialect and not dialect.quoted and self._segments.format is FORMATS.get(self._form):
            breaks = f"\r\n{dialect.delimiter}"
        if revision.segment and (held := set(breaks).intersection(revision.segment.translation)):
            revision.refuse(f"has {min(held)!r}, which would split its row in this file")
            return False
        return True

    def _write_table(self, revisions: Mapping[int, Revision], texts: Mapping[int, str]) -> None:
        segments, column = self._segments, self._segments.translation_column

        def read() -> Iterator[Segment]:
            for index, segment in enumerate(segments):
                if index in texts:
                    segment = replace(
                        segment, fields=updated(segment.fields, {column: texts[index]})
                    )
                yield segment

        def values(index: int, segment: Segment) -> dict[str, Any]:
            if not (revision := revisions.get(index)):
                return {}
            state = {"fix": "approved" if revision.approved else "review"}
            return state | ({"previous": segment.translation} if revision.segment else {})

        original = segments.original and segments.original.with_cells(column, texts)
        added = (values(*numbered) for numbered in enumerate(segments))
        if isinstance(original, TableFile) and segments.format is FORMATS[self._form]:
            original.extend(added, ADDED, self.output)
        else:
            table = replace(segments, read=read, original=original)
            rows = zip((segment.fields for segment in table), added, strict=True)
            write_rows(rows, table, ADDED, self.output, self._form)
