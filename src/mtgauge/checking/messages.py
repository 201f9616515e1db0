"""Reads a catalogue's messages as they are now, and tells which have changed since a commit."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.checking.repository import Changes
from mtgauge.checking.settings import Settings
from mtgauge.core.errors import InputError
from mtgauge.formats.bilingual.content import KEYED, UNTRANSLATED, UnitSegment
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.layouts import Catalogue
from mtgauge.formats.read import pairs_in, stream_messages
from mtgauge.formats.registry import is_monolingual
from mtgauge.formats.text import InputFile

if TYPE_CHECKING:
    from mtgauge.formats.resources.messages import Key

SHARED_SUFFIXES = {".ts": r"<TS[\s>]|<!DOCTYPE TS", ".tmx": r"<(?:\w+:)?tmx[\s>]"}
"""TypeScript and the maps of games have these too, so a file must show one of these tags."""


class Unreadable(Exception):
    """A file cannot be read, for the reason that this gives."""


class Reader:
    """It reads catalogues, and keeps the source that several of them share."""

    def __init__(self, settings: Settings, changes: Changes | None, working_folder: Path) -> None:
        self._settings, self._changes, self._folder = settings, changes, working_folder
        self._sources: dict[tuple[str, bool], InputFile] = {}
        self._keys: dict[str, set[Key] | None] = {}
        self._keyed: dict[str, bool] = {}

    def name(self, path: str) -> str:
        """Return a path as findings show it: from the working folder, where it is below that."""
        inside = Path(path).is_relative_to(self._folder)
        name = Path(path).relative_to(self._folder).as_posix() if inside else path
        return os.fsencode(name).decode("utf-8", "replace")

    def messages(self, catalogue: Catalogue) -> tuple[Iterable[UnitSegment], list[UnitSegment]]:
        """Return a catalogue's messages to check, and those of them that have not changed."""
        if not self._changes:
            return self.read(catalogue), []
        if (keys := self._changed_keys(catalogue)) is not None:
            return self.read(catalogue, keys=keys) if keys else (), []
        old, new = self._differing_parts(catalogue)
        try:
            earlier = set(map(_identity, self.read(catalogue, earlier=True, content=old)))
        except Unreadable:
            earlier = set()
        changed, unchanged = list[UnitSegment](), list[UnitSegment]()
        for message in self.read(catalogue, content=new):
            (unchanged if _identity(message) in earlier else changed).append(message)
        return changed, unchanged

    def _differing_parts(self, catalogue: Catalogue) -> Sequence[bytes | None]:
        """Return what need be read of a PO file's two versions, since a new source changes all.

        None stands for the whole, which a file needs if it has a fallback or takes another's text.
        """
        if catalogue.path.endswith(".po") and self._changes and not catalogue.has_fallback:
            from mtgauge.formats.bilingual.po import without_shared_entries

            if not self._has_new_source(catalogue) and (
                old := self._changes.earlier(catalogue.path)
            ):
                with suppress(OSError):
                    return without_shared_entries(old, Path(catalogue.path).read_bytes())
        return None, None

    def _changed_keys(self, catalogue: Catalogue) -> "set[Key] | None":
        """Return the changed keys where only the source changed, which many files may share."""
        path = catalogue.source
        if not path or not self._changes or self._changes.has_changed(catalogue.path):
            return None
        if path not in self._keys:
            from mtgauge.formats.resources.pairing import changed_keys

            try:
                self._keys[path] = changed_keys(self._source(path, True), self._source(path, False))
            except (InputError, OSError):
                self._keys[path] = None
        return self._keys[path]

    def read(
        self,
        catalogue: Catalogue,
        earlier: bool = False,
        keys: "set[Key] | None" = None,
        content: bytes | None = None,
    ) -> Iterator[UnitSegment]:
        """Yield a catalogue's messages, or with `earlier` those that it had in the commit.

        `keys` narrows them, and `content` takes the place of the file's own.
        """
        try:
            file = self._open(catalogue.path, earlier, content)
            if catalogue.is_bilingual:
                yield from self._bilingual(file, catalogue, earlier)
            elif catalogue.source:
                source = self._source(catalogue.source, earlier)
                yield from stream_messages(file, source, self._options(catalogue.language), keys)
            elif is_monolingual(file):
                raise InputError(
                    f"{file.name} holds one language, and no layout gives it a source file. "
                    "Add one to mtgauge.toml."
                )
            else:
                yield from self._bilingual(file, catalogue, earlier)
        except InputError as error:
            raise Unreadable(str(error)) from error
        except OSError as error:
            name = self.name(error.filename or catalogue.path)
            raise Unreadable(f"{name} cannot be opened: {error.strerror}.") from error

    def is_foreign(self, path: str) -> bool:
        """Say whether a file only shares its suffix with a format of translations."""
        if not (tag := SHARED_SUFFIXES.get(Path(path).suffix)):
            return False
        try:
            opening = InputFile(path).opening
        except (InputError, OSError):
            return False
        return not (opening.lstrip().startswith("<") and re.search(tag, opening))

    def has_changed(self, catalogue: Catalogue) -> bool:
        """Say, mostly without reading it, whether any message of a catalogue can have changed."""
        if not self._changes:
            return True
        if not catalogue.exists and catalogue.path not in self._changes.earlier_names:
            return self._changes.has_changed(catalogue.source or "")
        return self._changes.has_changed(catalogue.path) or self._has_new_source(catalogue)

    def _has_new_source(self, catalogue: Catalogue) -> bool:
        """A bilingual file takes its sources from another only if that one has keys for them."""
        source = catalogue.source
        if not source or not self._changes or not self._changes.has_changed(source):
            return False
        if catalogue.is_bilingual and source not in self._keyed:
            self._keyed[source] = False
            with suppress(Unreadable):
                self._keyed[source] = any(m.skipped == KEYED for m in self.read(Catalogue(source)))
        return self._keyed.get(source, True)

    def _open(self, path: str, earlier: bool, content: bytes | None = None) -> InputFile:
        if content is None and earlier and self._changes and self._changes.has_changed(path):
            content = self._changes.earlier(path)
            if content is None:
                raise InputError(f"{path} is new.")
        file = InputFile(path, self._settings.encoding, content)
        file.name = self.name(path)
        return file

    def _source(self, path: str, earlier: bool) -> InputFile:
        key = path, bool(earlier and self._changes and self._changes.has_changed(path))
        if key not in self._sources:
            self._sources = {k: file for k, file in self._sources.items() if k[0] == path}
            self._sources[key] = self._open(path, earlier)
        return self._sources[key]

    def _options(self, language: str | None) -> ReadOptions:
        pair = f"{self._settings.source_language}:{language}" if language else None
        return ReadOptions(pair=pair, encoding=self._settings.encoding)

    def _bilingual(
        self, file: InputFile, catalogue: Catalogue, earlier: bool
    ) -> Iterator[UnitSegment]:
        """Where such a file has keys for sources, the source language's file has their text."""
        texts: dict[tuple[str, str], str] | None = None
        for message in self._in_language(file, catalogue.language):
            if message.skipped == KEYED and catalogue.source:
                if texts is None:
                    originals = self._in_language(self._source(catalogue.source, earlier), None)
                    texts = {(one.context, one.key): one.translation for one in originals}
                if text := texts.get((message.context, message.key)):
                    skipped = None if message.translation else UNTRANSLATED
                    message = replace(message, source=text, skipped=skipped)
            yield message

    def _in_language(self, file: InputFile, language: str | None) -> Iterator[UnitSegment]:
        """The path's language fills in what the file does not say, and yields to what it does."""
        if pairs := pairs_in(file, self._settings.source_language):
            readings = (ReadOptions(pair=":".join(pair)) for pair in pairs)
            return chain.from_iterable(stream_messages(file, None, one) for one in readings)
        try:
            messages = stream_messages(file, None, self._options(language))
            return chain(list(islice(messages, 1)), messages)
        except InputError:
            if not language:
                raise
            return self._in_language(file, None)


def _identity(message: UnitSegment) -> object:
    """Return all that makes a message the same as before. Its line and its comments do not."""
    texts = message.source, message.translation, message.plural
    codes = message.lost_codes, message.added_codes, message.wrong_forms, message.defect
    return (
        message.pair,
        message.context,
        message.key,
        message.skipped,
        message.missing,
        texts,
        codes,
    )
