"""Chooses how `compare` reads its corpora, from the command's files or from Python's arguments."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mtgauge.comparing.options import Selection
from mtgauge.comparing.outside import ScoreReader, as_numbers
from mtgauge.comparing.selection import By
from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.formats.corpora import (
    Translations,
    from_lists,
    read_corpora,
    with_lists,
)
from mtgauge.formats.frames import as_columns, is_frame
from mtgauge.formats.inputs import NO_FILES, Files, Input, ReadOptions
from mtgauge.formats.lists import References, frame_input, names_for
from mtgauge.formats.systems import Corpus, from_table


@dataclass(frozen=True)
class Reader:
    """A reader gives one corpus for each language pair.

    `scores` name columns or files, or are each system's numbers. Where the run `computes` metrics
    beside them, no system may lack a segment.
    """

    selection: Selection
    scores: Any
    system_column: str | None
    computes: bool

    @property
    def _named_scores(self) -> list[str]:
        return [] if isinstance(self.scores, Mapping) else names_for("scores", self.scores)

    @property
    def _scored(self) -> ScoreReader:
        return ScoreReader(self._named_scores, self.selection, self.system_column, self.computes)

    def from_files(
        self,
        paths: Sequence[PathLike],
        files: Files,
        options: ReadOptions,
        names: Sequence[str] = (),
        more_to_come: bool = False,
    ) -> list[Corpus]:
        """The arguments are those of `read_corpora`."""
        if self._named_scores:
            return self._scored.from_files(paths, files, options, names)
        return read_corpora(
            paths,
            files,
            options,
            names=names,
            systems=self.selection.systems,
            system_column=self.system_column,
            labels=self.selection.by,
            more_to_come=more_to_come,
        )

    def from_python(
        self,
        sources: Any,
        translations: Translations | None,
        references: References | None,
        pair: str | Iterable[str] | None,
        documents: Iterable[Any] | None,
        by: By,
        options: ReadOptions,
    ) -> list[Corpus]:
        """The arguments are those of `mtgauge.compare`. `options` are for a path."""
        translations, columns = as_columns(translations), self._named_scores
        if is_frame(sources):
            sources = frame_input(sources, translations, references, pair, documents, columns)
            translations = references = pair = documents = None
        is_whole = isinstance(sources, str | os.PathLike | Input)
        listed = as_numbers(self.scores) if isinstance(self.scores, Mapping) else {}
        if (listed and is_whole) or (columns and translations is not None):
            raise InputError(
                "With lists, scores maps each system to its numbers. "
                "With a table, it names columns."
            )
        is_test_set = isinstance(sources, str | os.PathLike) and references is None
        if listed or (translations is not None and not (is_test_set and documents is None)):
            labels = by if isinstance(by, Mapping) else {}
            return from_lists(sources, translations, references, pair, documents, labels, listed)
        if references is not None or documents is not None or isinstance(by, Mapping):
            raise InputError("References, documents and labels go with lists of translations.")
        if isinstance(sources, Input) and pair is None:
            if columns:
                return self._scored.from_table(sources)
            selection = self.selection
            return from_table(sources, self.system_column, selection.systems, selection.by)
        if not isinstance(sources, str | os.PathLike):
            raise InputError("Give translations, or else a path or what mtgauge.read gives, alone.")
        if translations is None:
            return self.from_files([sources], NO_FILES, options)
        corpora = self.from_files([sources], NO_FILES, options, more_to_come=True)
        return [with_lists(corpora, translations)]
