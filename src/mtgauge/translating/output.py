"""Writes translations: as lines, as the input's table with more columns, or into its own file."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from mtgauge.checks.rules import SKIPPABLE
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike, suffix_of
from mtgauge.core.segments import Segment, errors_among
from mtgauge.formats.inputs import Filling, Input
from mtgauge.formats.lines import as_line
from mtgauge.formats.registry import AMBIGUOUS, BY_SUFFIX, FORMATS, LOCALISATION, TABLES
from mtgauge.formats.write import (
    SUFFIXES,
    localisation_for,
    names_format,
    output_for,
    output_format,
    write_rows,
    write_translations,
)
from mtgauge.translating.protocol import Translation

LINE_COLUMNS = {"source", "document"}
"""The columns of an input that was read from files of lines."""


class TranslationOutput:
    """The destination and the format of a run's translations.

    Making one refuses a format that does not fit the input, and a path that would replace one of
    its files, other than its own table or localisation file. The keywords add columns to a table.
    """

    def __init__(
        self,
        whole: Input,
        path: PathLike,
        format: str | None,
        *,
        has_match: bool,
        metric: str | None,
        has_routed: bool,
    ) -> None:
        self._whole = whole
        self._output, self._format = output_for(whole, path, _choose_format(whole, path, format))
        if self._format == "html":
            raise InputError(
                "translate writes no page. Write a table, and score that with "
                f"{option('output', 'x.html')}."
            )
        if self._format not in ("text", *TABLES):
            localisation_for(whole, self._format)
        self._columns = {"translation": "text", "engine": "engine"}
        """The attribute of `Translation` that each added column holds."""
        if has_match:
            self._columns["match"] = "match"
        if metric:
            self._columns[metric] = "score"
        if has_routed:
            self._columns["routed"] = "routed"

    @property
    def holds_notes(self) -> bool:
        """Whether the format has a place to say that a translation needs review."""
        return self._format in FORMATS and FORMATS[self._format].holds_notes

    def admitted(self, translation: Translation) -> Translation:
        """Make a failure of a text that would ship from an app's file with nothing to mark it."""
        if self.holds_notes or self._format not in LOCALISATION or translation.text is None:
            return translation
        if errors := errors_among(translation.flags):
            fault = errors[0].detail
            if errors[0].name in SKIPPABLE:
                fault += f" {option('skip_check', errors[0].name)} lets it pass."
        elif translation.is_fuzzy:
            fault = translation.notes[0]
        else:
            return translation
        reason = f"{fault} It is not written, since the file could not mark it."
        return replace(translation, text=None, reason=reason)

    def write(self, results: Iterator[tuple[Segment, Translation]]) -> list[str]:
        """Write all the results. Return a message for each that a localisation file refused."""
        if self._output.path is None:
            # An engine that cannot start must leave no header on standard output.
            results = chain(list(islice(results, 1)), results)
        if self._format == "text":
            with self._output.text() as out:
                for _, translation in results:
                    out.write(as_line(translation.text or ""))
        elif self._format in TABLES:
            self._write_table(results)
        else:
            fillings = (_filling(translation) for _, translation in results)
            return write_translations(fillings, self._whole, self._output)
        return []

    def _write_table(self, results: Iterator[tuple[Segment, Translation]]) -> None:
        table, stale = self._whole, set()
        if table.localisation:
            # These two columns of a localisation file say only that the target was empty.
            table, stale = table.localisation.untranslated, {"translation", "status"}
            table = replace(table, columns=tuple(c for c in table.columns if c not in stale))
        rows = (
            ({k: v for k, v in segment.fields.items() if k not in stale}, self._values(translation))
            for segment, translation in results
        )
        write_rows(rows, table, [*self._columns, "notes"], self._output, self._format)

    def _values(self, translation: Translation) -> dict[str, Any]:
        values = {column: getattr(translation, name) for column, name in self._columns.items()}
        if notes := translation.notes:
            values["notes"] = list(notes)
        return values


def _choose_format(whole: Input, path: PathLike, format: str | None) -> str:
    """Return the format that is asked for, or else the extension's, or else the input's kind."""
    suffix = suffix_of(path)
    if whole.format and not format and names_format(whole, path):
        return whole.format.name
    if format or suffix in SUFFIXES or suffix == ".xml":
        return output_format(path, format)
    in_place = whole.snapshot is not None and whole.snapshot.is_of(path)
    if whole.localisation and whole.format and (in_place or not suffix):
        return whole.format.name
    is_table = whole.dialect or not LINE_COLUMNS.issuperset(whole.columns)
    if whole.with_target and suffix in (*BY_SUFFIX, *AMBIGUOUS):
        raise InputError(f"{path} must be of the same format as {whole.name}, or a table.")
    return "tsv" if in_place or (is_table and not suffix) else "text"


def _filling(translation: Translation) -> Filling | None:
    if translation.text is None:
        return None
    match = translation.match if translation.is_fuzzy else None
    return Filling(translation.text, translation.notes, match)
