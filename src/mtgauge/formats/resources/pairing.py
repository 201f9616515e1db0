"""A source file and a target file as one unit of segments, which can be read and filled."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike, Snapshot
from mtgauge.core.languages import Pair, same_language
from mtgauge.formats.bilingual.content import FUZZY, LEFT_OVER, LOCKED, NOTHING
from mtgauge.formats.bilingual.units import Filled, NoSegments, Slot, file_pair, read_units
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.layouts import language_in
from mtgauge.formats.registry import Format, format_of
from mtgauge.formats.resources.messages import Change, Entry, Key, Match, Resource, Unwritable
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile

NAMED = 5
"""How many keys a warning names."""

log = logging.getLogger(__name__)


def read_pair(
    source: InputFile, target: InputFile | None, needs: Needs, is_source: bool = True
) -> Input:
    """Pair two files of one language each. With no `target`, every message is untranslated.

    Unless `is_source`, the first file is a reference that only lends its keys.
    """

    def with_target(path: PathLike) -> Input:
        content = None if Path(path).exists() else b""
        return read_pair(source, InputFile(path, needs.options.encoding, content), needs, is_source)

    pairing = pair_files(source, target, needs.options, is_source)
    format = (target and format_of(target)) or _format_of(source)
    snapshots: list[Snapshot] = [file.snapshot for file in (source, target) if file]
    return replace(
        pairing.read(format, needs),
        files=tuple(snapshot.path for snapshot in snapshots),
        snapshot=target.snapshot if target else None,
        encoding=needs.options.encoding,
        with_target=with_target,
    )


def pair_files(
    source: InputFile,
    target: InputFile | None,
    options: ReadOptions,
    is_source: bool = True,
    keys: Collection[Key] | None = None,
) -> "Pairing":
    format, name = _format_of(source), (target or source).name
    kind: type[Resource[Any]] = format.load().Messages
    sources = source.parsed(kind)
    targets = None
    if target and target.opening.strip():
        # Under the source's own suffix, the parser tells best what is wrong with a file.
        if target.suffix != source.suffix and _format_of(target).module != format.module:
            raise InputError(f"{name} is not {format.title}, as {source.name} is.")
        targets = kind(target, sources)
    pair = options.languages
    if is_source:
        pair = _languages(sources, targets, target.name if target else None, pair)
    if targets is None:
        blank = sources.blank(pair and pair.target)
        targets = kind(InputFile(name, "utf-8", blank.encode()), sources)
    return Pairing(sources, targets, pair, options.fuzzy, keys)


def changed_keys(earlier: InputFile, source: InputFile) -> set[Key] | None:
    """Return the keys in which two versions of a source differ, or None if it has no names."""
    old, new = (file.parsed(_format_of(file).load().Messages) for file in (earlier, source))
    if new.syntax == "subtitles":
        return None

    def texts(resource: Resource[Any], key: Key) -> object:
        entries = resource.messages.get(key, {}).values()
        return [(entry.variant, entry.content, entry.locked) for entry in entries]

    return {key for key in {*old.messages, *new.messages} if texts(old, key) != texts(new, key)}


def _format_of(file: InputFile) -> Format:
    if not (format := format_of(file)) or not format.monolingual:
        file.check_is_text()
        raise InputError(
            f"{file.name} is not an app's file of one language, as the file that it goes with is."
        )
    return format


def _languages(
    source: Resource[Any], target: Resource[Any] | None, name: str | None, asked: Pair | None
) -> Pair | None:
    """Return the pair that the files or their paths name, unless the user has named it."""
    named = [source.language, target and target.language]
    if asked is None:
        named[1] = named[1] or (name and language_in(name, source.name))
        named[0] = named[0] or language_in(source.name, name)
        # An app's default file names no language. As in gettext, it is taken for English.
        if not named[0] and named[1] and not same_language(named[1], "en"):
            named[0] = "en"
    return file_pair(name or source.name, named[0], named[1], asked)


class Pairing:
    """The unit that a whole target file is, with a slot for each text that it has or lacks."""

    def __init__(
        self,
        source: Resource[Any],
        target: Resource[Any],
        pair: Pair | None,
        score_fuzzy: bool,
        keys: Collection[Key] | None = None,
    ) -> None:
        self._source, self._target, self._pair = source, target, pair
        self._score_fuzzy = score_fuzzy
        self._matches, left_over = source.pair(target, pair and pair.target)
        if keys is not None:
            self._matches = [match for match in self._matches if match.source.key in keys]
            left_over = [entry for entry in left_over if entry.key in keys]
        self._left_over = [Match(e, e, e.variant) for e in left_over if e.text and not e.locked]
        self.slots = list(map(self._slot, self._matches))

    def read(self, format: Format, needs: Needs) -> Input:
        """Return the segments, and warn of what the files hold besides."""
        source, target = self._source, self._target
        if not any(slot.is_segment for slot in self.slots):
            raise NoSegments(f"{source.name} has no messages.")
        # A source that came alone has no pair yet, and is read again with its target.
        quiet = not self._pair and not target.messages
        segments = read_units(
            format.name, target.declared, lambda: iter([self]), needs, quiet=quiet
        )
        keys = [(target.label(match), match.source.line) for match in self._left_over]
        _warn(f"{target.name} has messages that its source lacks, which are left out", keys)
        for file in {source.name: source, target.name: target}.values():
            _warn(f"{file.name} repeats keys, of which the last counts", file.repeated)
        return replace(segments, format=format)

    def with_left_over(self) -> Self:
        """Add slots for the target's keys that the source lacks. These cannot be filled."""
        for match in self._left_over:
            slot = self._slot(match)
            slot.source, slot.skipped = NOTHING, LEFT_OVER
            self.slots.append(slot)
        return self

    def _slot(self, match: Match) -> Slot:
        source, target = match.source, match.target
        key, placed = self._target.label(match), target or source
        marks = source.marks + target.marks if target else source.marks
        skipped = FUZZY if target and target.fuzzy and not self._score_fuzzy else None
        is_kept = "ignore-same" in marks and target and target.text == source.text
        # An empty source leaves room for a language that needs a word there.
        if source.locked or placed.locked or is_kept or not source.text.strip():
            skipped = LOCKED
        return Slot(
            placed.line,
            source.content,
            target.content if target else NOTHING,
            self._pair,
            {"id": key, "note": source.note},
            skipped,
            plural=match.plural,
            counts=match.counts,
            unseen="waiting" if target and target.fuzzy else None,
            limits=source.limits or placed.limits,
            stateless=False,
            key=key,
            marks=marks,
            syntax=self._source.syntax,
            file=None if target else self._source.name,
            missing=target is None,
            formats=self._target.formats(match.plural or source.text),
            defect=self._target.defect(match),
        )

    def revised(self, revisions: list[Filled | None]) -> bytes:
        def to_write(slot: Slot, revision: Filled | None) -> Filled | None:
            if not revision or revision.parts:
                return revision
            is_news = self._target.has_states and revision.approved == bool(slot.unseen)
            is_there = not slot.translation.empty
            return revision._replace(parts=slot.translation.parts) if is_news and is_there else None

        return self.filled(list(map(to_write, self.slots, revisions)))

    def filled(self, translations: list[Filled | None]) -> bytes:
        """Return the target file with each text that is given, whether its key is there or not."""
        values = {
            index: value
            for index, filled in enumerate(translations)
            if filled and (value := self._spelled(self._matches[index], filled)) is not None
        }
        for group in self._groups():
            self._complete(group, values, translations)
        changes, after = [], None
        for index, match in enumerate(self._matches):
            if index in values:
                approved = bool((filled := translations[index]) and filled.approved)
                changes.append(Change(match, values[index], after, approved))
            after = match.target or after
        if not changes:
            return self._target.text.encode()
        content = self._target.rewritten(changes).encode()
        self._verify(content, changes)
        return content

    def _spelled(self, match: Match, filled: Filled) -> str | None:
        encoding = self._target.declared.encoding
        try:
            value = self._target.spell(match, filled.parts)
            value.encode(encoding)
        except UnicodeEncodeError:
            filled.refuse(f"has characters that {encoding} cannot hold")
        except Unwritable as fault:
            filled.refuse(str(fault))
        else:
            return value
        return None

    def _groups(self) -> Iterator[list[int]]:
        """Yield the missing texts of each list and of each message that has variants."""
        groups: dict[Key, list[int]] = defaultdict(list)
        for index, match in enumerate(self._matches):
            if match.target is None:
                key = match.source.key
                lists = [at for at, step in enumerate(key) if isinstance(step, int)]
                if lists or match.plural is not None or self._source.free_variants:
                    groups[key[: lists[0]] if lists else key].append(index)
        return iter(groups.values())

    def _complete(
        self, group: list[int], values: dict[int, str], translations: Sequence[Filled | None]
    ) -> None:
        """Add a group whole or not at all, since a program fails on half a list or plural."""
        given = [index for index in group if index in values]
        lacking = [index for index in group if index not in values]
        failed = [index for index in lacking if self.slots[index].skipped != LOCKED]
        if not failed:
            for index in lacking if given else ():
                values[index] = self._source.verbatim(self._matches[index].source)
            return
        for index in given:
            del values[index]
            if filled := translations[index]:
                filled.refuse(f"goes with {self.slots[failed[0]].key}, which has none")

    def _verify(self, content: bytes, changes: Sequence[Change]) -> None:
        """Read the new text back, so that no layout that was not foreseen can damage a file."""
        name = self._target.name
        fault = InputError(
            f"{name} is laid out so that the new texts would change others, and is left as it is. "
            "Write the translations to a table."
        )
        try:
            written = self._target.reread(InputFile(name, "utf-8", content))
        except InputError as error:
            raise fault from error
        old, new = _texts(self._target), _texts(written)
        replaced: list[Entry[Any]] = [c.match.target for c in changes if c.match.target]
        for entry in replaced:
            old.pop((entry.key, entry.variant), None)
        texts = sum(bool(change.match.source.text) for change in changes)
        if old.items() - new.items() or len(new) < len(old) + texts:
            raise fault


def _texts(resource: Resource[Any]) -> dict[tuple[Key, Key], str]:
    entries = (entry for variants in resource.messages.values() for entry in variants.values())
    return {(entry.key, entry.variant): entry.text for entry in entries if entry.text}


def _warn(what: str, keys: Sequence[tuple[str, int]]) -> None:
    if keys:
        named = ", ".join(f"{key} (line {line})" for key, line in keys[:NAMED])
        more = f" and {len(keys) - NAMED:,} more" if keys[NAMED:] else ""
        log.warning("%s: %s%s.", what, named, more)
