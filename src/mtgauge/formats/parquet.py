"""Reads Parquet: one file, or a folder of them as one table."""

import base64
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mtgauge.errors import InputError, needs_extra
from mtgauge.files import Snapshot
from mtgauge.formats.columns import Wanted, unique
from mtgauge.formats.inputs import Input
from mtgauge.formats.shards import check_finished
from mtgauge.formats.tables import Record, read_records
from mtgauge.formats.text import InputFile

with needs_extra("parquet", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

BATCH_ROWS = 4096
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class ParquetTable:
    """Making one reads only the files' footers."""

    def __init__(self, source: InputFile | Path) -> None:
        """A path may be a folder, and can be sent to another process."""
        self._source = source  # A pipe's copy lasts as long as its InputFile.
        if isinstance(source, Path):
            self.name = str(source)
            self.files = _members(source) if source.is_dir() else {source: self.name}
        else:
            self.name, self.files = source.name, {source.path: source.name}
        self._snapshots = {file: Snapshot.of(file) for file in self.files}
        self._counts: dict[Path, int] = {}
        for index, (file, label) in enumerate(self.files.items()):
            with _opened(file, label) as opened:
                self._counts[file], schema = opened.metadata.num_rows, opened.schema_arrow
            for key in _keys(file, source):
                if key not in schema.names:
                    schema = schema.append(pa.field(key, pa.string()))
            if not index:
                self._schema = schema
            elif not schema.equals(self._schema):
                raise InputError(
                    f"{label} has other columns or types than {next(iter(self.files.values()))}. "
                    "Keep in one folder only the files of one table."
                )

    def __len__(self) -> int:
        return sum(self._counts.values())

    def read(self, wanted: Wanted, start: int = 0, stop: int | None = None) -> Input:
        """The rows from `start` up to `stop`, checked."""
        header, end = unique(self._schema.names), len(self) if stop is None else stop
        if wanted.lacks(header):
            raise wanted.not_found(self.name, [header])
        found = wanted.match(header)
        texts = [header.index(column) for role in wanted.roles for column in found[role]]

        def records() -> Iterator[Record]:
            for label, first, batch in self._batches(start, end):
                with _guarded(label):
                    for column in map(batch.column, texts):
                        if column.type in (pa.binary(), pa.large_binary()):
                            column.cast(pa.large_string())  # Refuses bytes that are not UTF-8.
                    columns = list(map(_values, batch.columns))
                for number, cells in enumerate(zip(*columns, strict=True), first + 1):
                    yield f"{label} row {number}", dict(zip(header, cells, strict=True))

        return replace(
            read_records(self.name, header, records, wanted, "Parquet"),
            form="parquet",
            batches=lambda: (batch for *_, batch in self._batches(start, end)),
        )

    def _batches(self, start: int, stop: int) -> Iterator[tuple[str, int, Any]]:
        """Each batch, with its file's name and the index of its first row there."""
        for file, count in self._counts.items():
            if start < count and stop > 0:
                for first, batch in self._file_batches(file, max(start, 0), stop):
                    yield self.files[file], first, batch
            start, stop = start - count, stop - count

    def _file_batches(self, file: Path, start: int, stop: int) -> Iterator[tuple[int, Any]]:
        label, snapshot, keys = self.files[file], self._snapshots[file], _keys(file, self._source)
        try:
            with _opened(file, label) as opened:
                for first, batch in _between(opened, start, stop):
                    snapshot.check(label)
                    for key in self._schema.names[batch.num_columns :]:
                        column = pa.array([keys[key]] * len(batch), pa.string())
                        batch = batch.append_column(key, column)
                    yield first, batch
        except InputError:
            snapshot.check(label)  # A file that is being replaced looks damaged.
            raise


def _members(folder: Path) -> dict[Path, str]:
    """As for Spark and pyarrow, names that begin with a dot or an underscore are not data."""
    check_finished(folder)
    files = [
        file
        for file in sorted(folder.rglob("*.parquet"))
        if file.is_file() and not any(part[0] in "._" for part in file.relative_to(folder).parts)
    ]
    if not files:
        raise InputError(f"{folder} is a folder, and holds no .parquet file to read.")
    return {file: str(file) for file in files}


def _keys(file: Path, source: InputFile | Path) -> dict[str, str | None]:
    """The columns that Spark and pyarrow store only in folder names, as in `lang=de/`."""
    folders = file.relative_to(source).parts[:-1] if isinstance(source, Path) else ()
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == NO_VALUE else value for key, value in pairs}


@contextmanager
def _guarded(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as Parquet: {str(error).strip()}") from error


@contextmanager
def _opened(file: Path, name: str) -> Iterator[Any]:
    # With no buffer size, a whole row group is read at once, however large.
    how = {"buffer_size": 1 << 16, "pre_buffer": False, "page_checksum_verification": True}
    with _guarded(name), pq.ParquetFile(file, **how) as opened:
        yield opened


def _between(opened: Any, start: int, stop: int) -> Iterator[tuple[int, Any]]:
    end = 0
    for group in range(opened.num_row_groups):
        at, end = end, end + opened.metadata.row_group(group).num_rows
        if end <= start:
            continue
        for batch in opened.iter_batches(BATCH_ROWS, [group], use_threads=False):
            first, last = max(at, start), min(at + len(batch), stop)
            if first < last:
                yield first, batch.slice(first - at, last - first)
            if (at := at + len(batch)) >= stop:
                return


def _values(column: Any) -> list[Any]:
    """A column for the scorers and for text formats. Parquet output takes the column itself."""
    kind = column.type
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        column = column.cast(pa.string())  # Python's own types cannot hold nanoseconds.
    values: list[Any] = column.to_pylist()
    is_plain = pa.types.is_string(column.type) or pa.types.is_integer(kind)
    return values if is_plain else list(map(_plain, values))


def _plain(value: Any) -> Any:
    """As JSON can hold it. Older writers store text as bytes."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if math.isinf(value):
            return str(value)
        return None if math.isnan(value) else value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    return str(value)
