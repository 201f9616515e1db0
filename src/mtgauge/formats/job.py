"""A job: many files, named one by one or found in folders, that are read as one input."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike, suffix_of
from mtgauge.core.segments import Role, Segment
from mtgauge.core.tabular import unique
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
from mtgauge.formats.read import parquet_folder, read_input
from mtgauge.formats.registry import BY_SUFFIX


@dataclass(frozen=True)
class Job(Original):
    parts: Sequence[Input]
    """One input for each file. The job's segments are theirs, in this order."""
    root: Path
    """The deepest folder that holds all that was named."""


def read_job(
    paths: Sequence[PathLike],
    files: Files = NO_FILES,
    options: ReadOptions = USUAL_READING,
    needs: Collection[Role] = ("source", "translation"),
    columns: Sequence[str] = (),
    output: PathLike | None = None,
) -> Input:
    """Read and check each file, and each folder's files. One file is read as `read_input` does.

    A folder stands for its localisation files, or for its tables if it has none. What stands at
    `output` inside it is from an earlier run, and is left out.
    """
    folders = [Path(p) for p in paths if p != "-" and Path(p).is_dir() and not parquet_folder(p)]
    if len(paths) < 2 and not folders:
        return read_input(paths[0] if paths else None, files, options, needs, columns)
    if files.paths or "-" in paths:
        raise InputError(
            f"Standard input, {option('source')}, {option('translation')} and "
            f"{option('reference')} cannot go with a folder or with several files."
        )
    listed: dict[Path, Path] = {}
    for path in map(Path, paths):
        for file in _files_in(path, output) if path in folders else [path]:
            listed.setdefault(file.resolve(), file)
    parts = [read_input(file, files, options, needs, columns) for file in listed.values()]
    places = [_absolute(p) if p in folders else _absolute(p).parent for p in map(Path, paths)]
    name = str(paths[0]) if len(paths) == 1 else f"{len(parts):,} files"
    return joined(name, Job(parts, Path(os.path.commonpath(places))))


def _absolute(path: PathLike) -> Path:
    """Take out each `..`, and follow no link."""
    return Path(os.path.normpath(Path(path).absolute()))


def _files_in(folder: Path, output: PathLike | None) -> list[Path]:
    left_out = _absolute(output) if output else None
    by_kind: dict[str, list[Path]] = {"localisation": [], "table": []}
    for parent, children, names in os.walk(folder):
        for listed in (children, names):  # Excel's lock files begin with ~$.
            shown = (name for name in sorted(listed) if not name.startswith((".", "~$")))
            listed[:] = [name for name in shown if _absolute(Path(parent, name)) != left_out]
        for name in names:
            if (
                (row := BY_SUFFIX.get(suffix_of(name)))
                and suffix_of(name) != ".pot"
                and not row.monolingual
            ):
                by_kind[row.kind].append(Path(parent, name))
    if not (files := by_kind["localisation"] or by_kind["table"]):
        raise InputError(f"{folder} holds no localisation file and no table.")
    return files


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
