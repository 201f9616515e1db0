"""A job: many files, named one by one or found in folders, that are read as one input."""

import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, repeat
from pathlib import Path
from typing import NamedTuple

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike, suffix_of
from mtgauge.core.languages import agree
from mtgauge.core.segments import Role, Segment
from mtgauge.core.tabular import unique
from mtgauge.formats.bilingual.units import NoSegments
from mtgauge.formats.inputs import (
    NO_FILES,
    USUAL_READING,
    Files,
    Input,
    Original,
    ReadOptions,
    Survey,
    Surveyed,
)
from mtgauge.formats.layouts import Catalogue, Finder
from mtgauge.formats.read import parquet_folder, read_input
from mtgauge.formats.registry import BY_SUFFIX, is_localisation, is_monolingual
from mtgauge.formats.text import InputFile
from mtgauge.formats.verdicts import Ids

HIDDEN = (".", "~$", "node_modules")
"""How the names begin that are no part of a job. The second is that of Excel's lock files."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job(Original):
    parts: Sequence[Input]
    """One input for each file. The job's segments are theirs, in this order."""
    root: Path
    """The deepest folder that holds all that was named."""
    folders: Sequence[Path]
    """Those that were named."""


def read_job(
    paths: Sequence[PathLike],
    files: Files = NO_FILES,
    options: ReadOptions = USUAL_READING,
    needs: Collection[Role] = ("source", "translation"),
    columns: Sequence[str] = (),
) -> Input:
    """Read and check each file, and each folder's files. One file is read as `read_input` does.

    A folder stands for its localisation files, or for its tables if it has none.
    """
    folders = [Path(p) for p in paths if p != "-" and Path(p).is_dir() and not parquet_folder(p)]
    if len(paths) < 2 and not folders:
        return read_input(paths[0] if paths else None, files, options, needs, columns)
    if files.paths or "-" in paths:
        raise InputError(
            f"Standard input, {option('source')}, {option('translation')} and "
            f"{option('reference')} cannot go with a folder or with several files."
        )
    finder = Finder((), options.languages.source if options.languages else "en")
    listed: dict[Path, _File] = {}
    for path in map(Path, paths):
        is_named = path not in folders
        for file in [_named(path, finder)] if is_named else _files_in(path, finder, options):
            listed.setdefault(file.path.resolve(), file)
    parts = []
    for file in listed.values():
        paired = Files(source=file.source, translation=[file.path]) if file.source else NO_FILES
        with suppress(NoSegments):  # Such as Android's colours, or a catalogue with only a header.
            path_alone = None if file.source else file.path
            parts.append(read_input(path_alone, paired, options, needs, columns))
    if not parts:
        raise InputError(f"There are no segments in {', '.join(map(str, paths))}.")
    places = [_absolute(p) if p in folders else _absolute(p).parent for p in map(Path, paths)]
    name = str(paths[0]) if len(paths) == 1 else f"{len(parts):,} files"
    return joined(name, Job(parts, Path(os.path.commonpath(places)), folders))


def _absolute(path: PathLike) -> Path:
    """Take out each `..`, and follow no link."""
    return Path(os.path.normpath(Path(path).absolute()))


class _File(NamedTuple):
    path: Path
    source: Path | None = None
    """The source language's file, where this one holds only translations."""


def _named(path: Path, finder: Finder) -> _File:
    absolute = _absolute(path).as_posix()
    catalogues = (one for one in finder.catalogues([absolute]) if one.path == absolute)
    return _paired(path, next(catalogues, Catalogue(absolute))) if path.is_file() else _File(path)


def _paired(path: Path, catalogue: Catalogue) -> _File:
    if not (catalogue.source and is_monolingual(InputFile(path))):
        return _File(path)
    source = Path(catalogue.source)
    return _File(path, source if path.is_absolute() else Path(os.path.relpath(source)))


def _files_in(folder: Path, finder: Finder, options: ReadOptions) -> list[_File]:
    """List a folder's translations. A named pair leaves out those whose paths tell another."""
    paths: dict[str, Path] = {}
    for parent, children, names in os.walk(folder):
        for listed in (children, names):
            listed[:] = [name for name in sorted(listed) if not name.startswith(HIDDEN)]
        paths |= {_absolute(path).as_posix(): path for path in (Path(parent, n) for n in names)}
    catalogues = {one.path: one for one in finder.catalogues(paths)}
    pair, files, tables = options.languages, [], []
    for absolute, path in paths.items():
        row, catalogue = BY_SUFFIX.get(suffix_of(path)), catalogues.get(absolute)
        if row and row.kind == "table":
            tables.append(_File(path))
        elif catalogue:
            is_other = pair and catalogue.language and not agree(catalogue.language, pair.target)
            if not is_other and is_localisation(InputFile(path)):
                files.append(_paired(path, catalogue))
        elif row and not row.monolingual and suffix_of(path) != ".pot":
            files.append(_File(path))
    for path_name in finder.sourceless.values():
        log.warning(
            "%s and its other languages are left out, since none is the source. Name that with %s.",
            *(paths.get(path_name, path_name), option("pair")),
        )
    finder.sourceless.clear()
    if not (files or tables):
        raise InputError(f"{folder} holds no translations: no localisation file, and no table.")
    return files or tables


def joined(name: str, job: Job) -> Input:
    """Return the job's segments as one input, with each one's file in the column `path`."""
    parts = job.parts
    columns = list(dict.fromkeys(column for part in parts for column in part.columns))
    (path,) = unique(["path"], columns)

    def read() -> Iterator[Segment]:
        for part in parts:
            yield from (replace(s, fields={path: part.name, **s.fields}) for s in part)

    return Input(
        name,
        sum(map(len, parts)),
        (path, *columns),
        frozenset[Role].intersection(*(part.roles for part in parts)),
        Surveyed(read, Survey.of_all(part.survey for part in parts)),
        original=job,
        encoding=parts[0].encoding,
        files=tuple(dict.fromkeys(file for part in parts for file in part.files)),
    )


def job_of(segments: Input) -> Job | None:
    return segments.original if isinstance(segments.original, Job) else None


def parts_of(segments: Input) -> Sequence[Input]:
    """Return one input for each of a job's files. Any other input is its own only part."""
    return job.parts if (job := job_of(segments)) else [segments]


def identifier(segments: Input) -> Callable[[Segment], tuple[str, str]]:
    """Return a function that gives a segment's file and id. It must get them all, in order."""
    files = chain.from_iterable(repeat((p.name, Ids(p)), len(p)) for p in parts_of(segments))

    def identify(segment: Segment) -> tuple[str, str]:
        file, ids = next(files)
        return file, ids.next(segment)

    return identify


def is_folder(path: PathLike | None) -> bool:
    """Tell a path that names a folder to write into, whether or not it is there yet."""
    if path is None or path == "-":
        return False
    is_new = not Path(path).exists() and (str(path).endswith(("/", os.sep)) or not suffix_of(path))
    return is_new or Path(path).is_dir()


def places_in(folder: PathLike, job: Job, files: Sequence[PathLike]) -> list[Path]:
    """Return where some of the job's `files` go in `folder`, which gets the same tree as theirs.

    It makes the folders. A file may go over itself, but never over another of the job's.
    """
    inputs = {file.resolve() for part in job.parts for file in part.files}
    places = [Path(folder, _absolute(file).relative_to(job.root)) for file in files]
    for file, place in zip(files, places, strict=True):
        if place.resolve() in inputs and place.resolve() != Path(file).resolve():
            raise InputError(
                f"{place} is one of the inputs, and would be overwritten. Name another folder."
            )
    for place in places:
        place.parent.mkdir(parents=True, exist_ok=True)
    return places


def copy_sources(folder: PathLike, job: Job) -> None:
    """Put the job's files in the source language into `folder`, which then is a whole job too."""
    if around := [one for one in job.folders if _absolute(one) in _absolute(folder).parents]:
        log.warning(
            "%s is inside %s, so the next run on that would read it too.", folder, around[0]
        )
    translations = {_absolute(part.name) for part in job.parts}
    files = {_absolute(file) for part in job.parts if part.with_target for file in part.files}
    sources = sorted(file for file in files - translations if file.is_relative_to(job.root))
    for source, place in zip(sources, places_in(folder, job, sources), strict=True):
        copy(source, place)


def copy(file: PathLike, place: Path) -> None:
    if place.resolve() != Path(file).resolve():
        with Output(place).binary() as binary, InputFile(file).open() as unpacked:
            shutil.copyfileobj(unpacked, binary)
