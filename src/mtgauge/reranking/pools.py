"""Reads candidates in the layouts that decoders write, and gathers each source's into a pool."""

import logging
import math
import os
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice, repeat
from typing import Any, TypeVar

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.options import changed
from mtgauge.core.segments import Role, Segment, chunked
from mtgauge.core.tabular import updated
from mtgauge.formats.frames import as_rows, is_frame
from mtgauge.formats.inputs import Files, Input, ReadOptions
from mtgauge.formats.lines import plain_lines
from mtgauge.formats.lists import as_input, as_list, as_pairs, as_texts, frame_input
from mtgauge.formats.named import is_named_set
from mtgauge.formats.read import open_files, read_input, read_opened
from mtgauge.formats.records import free_names
from mtgauge.formats.registry import is_localisation
from mtgauge.formats.tables import Needs, cell_text, find_column
from mtgauge.reranking.options import MAX_CANDIDATES, Layout

MOSES = re.compile(r"\s*(\d{1,12})\s*\|\|\|(.*?)(?:\|\|\|.*)?", re.DOTALL)
"""A line of an n-best list: the source's number, the candidate, and any features and scores."""

Key = TypeVar("Key", bound=Hashable)
T = TypeVar("T")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pool:
    """A source and its candidates. Each one's `fields` are the row to write if it wins."""

    source: Segment
    candidates: Sequence[Segment]

    def __post_init__(self) -> None:
        _check_size(len(self.candidates), self.source.place)


@dataclass(frozen=True)
class Pools:
    """An input's pools, in the order of their sources. Each iteration reads them afresh."""

    origin: Input
    """It has the name, the files and the sides of the input, and the columns of a winner's row."""
    count: int
    read: Callable[[], Iterator[Pool]]
    is_table: bool = False

    def __iter__(self) -> Iterator[Pool]:
        return self.read()


@dataclass(frozen=True)
class Lines:
    """A file or a list of candidates. Each call of `read` starts at its first line."""

    name: str
    read: Callable[[], Iterator[str]]

    def place(self, index: int) -> str:
        return f"{self.name} line {index + 1}"


def from_files(
    file: PathLike | None, files: Files, reading: ReadOptions, layout: Layout, needs_source: bool
) -> Pools:
    """Read a table, or `files` of candidates. Their sources may be those of a named test set."""
    if file is not None and not files.paths:
        return from_table(read_input(file, files, reading, *needed(layout, needs_source)), layout)
    if (file is not None and not is_named_set(file)) or not files.translation:
        raise InputError(
            f"Give either a table, or files of sources and candidates with {option('source')} and "
            f"{option('translation')}."
        )
    opened = open_files(files.paths, reading)
    if whole := [one.name for one in opened.values() if is_localisation(one)]:
        raise InputError(f"{whole[0]} is a localisation file. Give lines of text, or a table.")
    sources = None
    if files.source is not None:
        needs = Needs(["source"], (), reading)
        sources = read_opened(
            None, Files(source=files.source), {files.source: opened[files.source]}, needs
        )
    elif file is not None:
        sources = read_input(file, Files(), reading, ["source"])
    lists = [
        Lines(opened[path].name, partial(plain_lines, opened[path])) for path in files.translation
    ]
    pools = from_lines(sources, lists, layout, reading.pair)
    return replace(pools, origin=pools.origin.with_files(*files.translation))


def from_paths(
    sources: Any, candidates: Any, reading: ReadOptions, layout: Layout, needs_source: bool
) -> Pools:
    """Do as `from_files` for Python's arguments: a table alone, or sources and candidates."""
    if candidates is None:
        return from_files(sources, Files(), reading, layout, needs_source)
    if not isinstance(sources, str | os.PathLike | None):
        raise InputError("Give the sources and the candidates both as lists, or both as paths.")
    paths = [candidates] if isinstance(candidates, str | os.PathLike) else candidates
    if is_named_set(sources):
        return from_files(sources, Files(translation=paths), reading, layout, needs_source)
    return from_files(None, Files(source=sources, translation=paths), reading, layout, needs_source)


def are_paths(sources: Any, candidates: Any) -> bool:
    """Whether Python's arguments name files. Beside a path of sources, a list holds paths."""
    given = sources if candidates is None else candidates
    if isinstance(given, list | tuple) and isinstance(sources, str | os.PathLike):
        return all(isinstance(path, str | os.PathLike) for path in given)
    return isinstance(given, str | os.PathLike)


def needed(layout: Layout, needs_source: bool) -> tuple[list[Role], list[str]]:
    """Return the sides and the columns that a table with this layout must have."""
    roles: list[Role] = [] if layout.candidate_column else ["translation"]
    if needs_source or layout == Layout():
        roles.append("source")
    return roles, [*layout.candidate_column, *filter(None, [layout.group_column])]


def from_table(table: Input, layout: Layout) -> Pools:
    """Gather the rows that share a source, or else as `layout` says."""
    roles, columns = needed(layout, needs_source=False)
    if lacking := [
        *(role for role in roles if role not in table.roles),
        *(repr(name) for name in columns if find_column(table.columns, name) is None),
    ]:
        raise InputError(f"{table.name} has no {lacking[0]} column.")
    columns = [find_column(table.columns, name) or name for name in columns]
    if layout.candidate_column:
        return _from_columns(table, columns)
    if layout.n and len(table) % layout.n:
        raise InputError(f"{table.name} has {len(table):,} rows, not {layout.n:,} for each source.")

    def keyed() -> Iterator[tuple[Hashable, Segment]]:
        for index, row in enumerate(table):
            group = cell_text(row.fields.get(columns[0])) if columns else (row.document, row.source)
            yield index // layout.n if layout.n else key_of(row.pair, group), row

    sizes: Counter[Hashable] = Counter()
    sources: dict[Hashable, int] = {}
    for key, row in keyed():
        sizes[key] += 1
        _check_size(sizes[key], row.place)
        if sources.setdefault(key, hash(row.source)) != hash(row.source):
            raise InputError(f"{row.place} has another source than the candidates before it.")
    if len(sizes) == len(table) and not layout.n:
        log.warning(
            "No two rows of %s belong to one source, so there is nothing to choose. If a row "
            "holds several candidates, name their columns with %s.",
            *(table.name, option("candidate_column")),
        )

    def read() -> Iterator[Pool]:
        for rows in _gathered(keyed(), sizes, sizes):
            yield Pool(rows[0], [replace(r, references=()) if r.references else r for r in rows])

    return Pools(table, len(sizes), read, is_table=True)


def _from_columns(table: Input, columns: Sequence[str]) -> Pools:
    """Read a table with one row a source, which gains a column for the winner."""
    (added,) = free_names(["translation"], table.columns)

    def read() -> Iterator[Pool]:
        for row in table:
            cells = (row.fields.get(column) for column in columns)
            texts = [one for cell in cells for one in (cell if isinstance(cell, list) else [cell])]
            if any(isinstance(text, list | dict) for text in texts):
                raise InputError(f"{row.place}: a candidate must be text, not a list or an object.")
            yield _pool(row, map(cell_text, texts), added)

    deque(read(), maxlen=0)  # A fault is to show before any work is done.
    return Pools(replace(table, columns=(*table.columns, added)), len(table), read, is_table=True)


def from_python(sources: Any, candidates: Any, layout: Layout, pair: Any) -> Pools:
    """Read a list of candidates for each source, or one list of lines for all, or else a table."""
    if candidates is None and is_frame(sources):
        return from_table(frame_input(sources, pair=pair, columns=needed(layout, False)[1]), layout)
    if candidates is None and isinstance(sources, Input):
        return from_table(as_input(sources, pair=pair), layout)
    if candidates is None:
        raise InputError("Give the candidates, or else a table that holds them.")
    rows = as_rows(candidates) if is_frame(candidates) else as_list(candidates, "candidates")
    given = None if sources is None else as_input(sources, pair=pair)
    if given is not None and not given:
        raise InputError("There are no sources.")
    if all(isinstance(row, str) for row in rows):
        lines = Lines("candidates", as_texts(rows, "candidates").__iter__)
        return from_lines(given, [lines], layout, pair)
    if named := changed(layout):
        raise InputError(f"{option(next(iter(named)))} has no effect on lists of candidates.")
    rows = as_list(rows, "candidates", None if given is None else len(given))
    texts = [as_texts(row, f"candidates[{index}]") for index, row in enumerate(rows)]
    origin = given or _without_sources("the input", len(rows), pair)
    return _pools(origin, lambda: iter(texts))


def from_lines(sources: Input | None, lists: Sequence[Lines], layout: Layout, pair: Any) -> Pools:
    """Read `lists` that each have Moses' layout, or the same number of lines for every source."""
    if layout.group_column or layout.candidate_column:
        raise InputError(f"{option(next(iter(changed(layout))))} goes with a table.")
    readers = []
    for lines in lists:
        first = next((line for line in lines.read() if line.strip()), None)
        if first is None:
            raise InputError(f"{lines.name} has no candidates.")
        if MOSES.fullmatch(first):
            count, reader = _moses(lines, sources)
        else:
            n = layout.n or (1 if len(lists) > 1 and sources is None else None)
            count, reader = _consecutive(lines, sources, n)
        sources = sources or _without_sources(lines.name, count, pair)
        readers.append(reader)
    assert sources is not None

    def read() -> Iterator[Iterable[str]]:
        return map(chain.from_iterable, zip(*(reader() for reader in readers), strict=True))

    return _pools(sources, read)


Reader = Callable[[], Iterator[list[str]]]
"""It yields each source's candidates."""


def _consecutive(lines: Lines, sources: Input | None, n: int | None) -> tuple[int, Reader]:
    """Return the number of sources, and the reader. Blank lines at the end need not count."""
    total = filled = 0
    for total, line in enumerate(lines.read(), 1):
        if line.strip():
            filled = total
    if sources is None and n is None:
        raise InputError(
            f"Give the sources with {option('source')}, or say with {option('n')} how many "
            "candidates each has."
        )
    count = len(sources) if sources else math.ceil(filled / (n or 1))
    size = n or math.ceil(filled / count)
    if not filled <= count * size <= total:
        wanted = f"{size:,} for each" if n else "the same number for each"
        of = f" of the {count:,} in {sources.name}" if sources else " source"
        raise InputError(f"{lines.name} has {total:,} lines, which is not {wanted}{of}.")
    _check_size(size, lines.name)
    if size > 1 and not n:
        log.info("Read %s as %d consecutive lines for each source.", lines.name, size)
    return count, lambda: islice(chunked(lines.read(), size), count)


def _moses(lines: Lines, sources: Input | None) -> tuple[int, Reader]:
    """Return the number of sources, and the reader. A source may have any number of lines."""

    def numbered() -> Iterator[tuple[int, str]]:
        for index, line in enumerate(lines.read()):
            if match := MOSES.fullmatch(line):
                yield int(match[1]), match[2].strip()
            elif line.strip():
                raise InputError(
                    f"{lines.place(index)} is not 'NUMBER ||| CANDIDATE', as others are."
                )

    sizes = Counter(number for number, _ in numbered())
    count, last = len(sources or sizes), max(sizes)
    if last >= count:
        known = f"{sources.name} has {count:,}" if sources else "none for some before it"
        raise InputError(
            f"{lines.name} has candidates for source {last:,}, but {known}. "
            "An n-best list numbers the sources from 0."
        )
    _check_size(max(sizes.values()), lines.name)
    return count, lambda: _gathered(numbered(), range(count), sizes)


def _gathered(
    items: Iterator[tuple[Key, T]], keys: Iterable[Key], sizes: Counter[Key]
) -> Iterator[list[T]]:
    """Yield each key's items. Only those that come before their turn are held in memory."""
    waiting: defaultdict[Key, list[T]] = defaultdict(list)
    for key in keys:
        while len(waiting[key]) < sizes[key]:
            its_key, item = next(items)
            waiting[its_key].append(item)
        yield waiting.pop(key)


def _pools(sources: Input, texts: Callable[[], Iterator[Iterable[str]]]) -> Pools:
    (added,) = free_names(["translation"], sources.columns)
    origin = replace(sources, columns=(*sources.columns, added))
    return Pools(origin, len(sources), lambda: map(_pool, sources, texts(), repeat(added)))


def _pool(source: Segment, texts: Iterable[str], column: str) -> Pool:
    text, pair, document, place = source.source, source.pair, source.document, source.place
    candidates = [
        Segment(text, one, (), pair, document, updated(source.fields, {column: one}), place)
        for one in texts
    ]
    return Pool(source, candidates)


def _without_sources(name: str, count: int, pair: Any) -> Input:
    """Return empty sources, which is all that chrF and BLEU need."""
    pairs = as_pairs(pair, count)

    def read() -> Iterator[Segment]:
        return (Segment(pair=one, place=f"Source {n}") for n, one in enumerate(pairs, 1))

    return Input(name, count, (), frozenset(), read)


def _check_size(size: int, place: str) -> None:
    if size > MAX_CANDIDATES:
        raise InputError(f"{place}: one source may have {MAX_CANDIDATES:,} candidates at most.")
