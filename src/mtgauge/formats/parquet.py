"""Parquet: one file, or a folder of them as one table. Its columns are written back as they are."""

import base64
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from mtgauge.core.errors import InputError, needs_extra
from mtgauge.core.files import Output, Snapshot, check_finished
from mtgauge.core.segments import chunked
from mtgauge.core.tabular import unique
from mtgauge.formats.inputs import Input, Original
from mtgauge.formats.records import JsonNumber, Records, Unescaped, field_cell, free_names
from mtgauge.formats.registry import FORMATS
from mtgauge.formats.tables import Needs, Record, read_records
from mtgauge.formats.text import InputFile

with needs_extra("parquet", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

BATCH_ROWS = 4096
NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
GROUP_BYTES = 16 << 20
TEXTS = pa.list_(pa.string())
TYPES: list[tuple[set[str], Any]] = [
    ({"str"}, pa.string()),
    ({"bool"}, pa.bool_()),
    ({"int", "long"}, pa.int64()),
    ({"int", "float"}, pa.float64()),
    ({"texts"}, TEXTS),
]
"""The first type that holds all the kinds of value in a column. Any other mixture is text."""


def read(file: InputFile, needs: Needs) -> Input:
    return ParquetTable(file).read(needs)


def write(records: Records, form: str, output: Output) -> None:
    segments = records.segments
    if isinstance(segments.original, _Batches):
        batches = segments.original.read()
    else:
        batches = _as_batches(segments, inferred_schema(segments))
    tables = _joined(batches, records)
    with output.binary() as file:
        first = next(tables)
        with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
            group, size = [], 0
            for table in chain([first], tables):
                group.append(table)
                if (size := size + table.get_total_buffer_size()) > GROUP_BYTES:
                    writer.write_table(pa.concat_tables(group))
                    group, size = [], 0
            if group:
                writer.write_table(pa.concat_tables(group))


def with_schema(segments: Input, schema: Any) -> Input:
    """Return a part of an input, which is written with the types of the whole."""
    return replace(segments, original=_Batches(partial(_as_batches, segments, schema)))


@dataclass(frozen=True)
class _Batches(Original):
    """An input's records as Arrow's batches, which keep their types."""

    read: Callable[[], Iterator[Any]]

    def with_cells(self, column: str, texts: Mapping[int, str]) -> "_Batches":
        def read() -> Iterator[Any]:
            start = 0
            for batch in self.read():
                at, old = batch.schema.get_field_index(column), batch.column(column).to_pylist()
                cells = [texts.get(index, cell) for index, cell in enumerate(old, start)]
                field, start = batch.schema.field(at), start + len(batch)
                field = field.with_type(pa.string()) if pa.types.is_null(field.type) else field
                yield batch.set_column(at, field, pa.array(cells, field.type))

        return _Batches(read)


class ParquetTable:
    """A file or a folder, of which any range of rows can be read.

    Making one reads only the footers. One that is made from a path can go to another process.
    """

    def __init__(self, source: InputFile | Path) -> None:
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

    def read(self, needs: Needs, start: int = 0, stop: int | None = None) -> Input:
        """Check and return the rows from `start` up to `stop`."""
        header, end = unique(self._schema.names), len(self) if stop is None else stop
        by_role = needs.match(header)
        texts = [header.index(column) for role in needs.roles for column in by_role[role]]

        def records() -> Iterator[Record]:
            for label, first, batch in self._batches(start, end):
                with _naming_damage(label):
                    for column in map(batch.column, texts):
                        if column.type in (pa.binary(), pa.large_binary()):
                            column.cast(pa.large_string())  # Refuses bytes that are not UTF-8.
                    columns = list(map(_values, batch.columns))
                for number, cells in enumerate(zip(*columns, strict=True), first + 1):
                    yield f"{label} row {number}", dict(zip(header, cells, strict=True))

        return replace(
            read_records(self.name, header, records, needs, "Parquet"),
            format=FORMATS["parquet"],
            original=_Batches(lambda: (batch for *_, batch in self._batches(start, end))),
        )

    def _batches(self, start: int, stop: int) -> Iterator[tuple[str, int, Any]]:
        """Yield each batch, with its file's name and the index of its first row there."""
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
    """List a folder's files. As for Spark, a name that begins with . or _ is not data."""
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
    """Return the columns that Spark and pyarrow store only in folder names, as in `lang=de/`."""
    folders = file.relative_to(source).parts[:-1] if isinstance(source, Path) else ()
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {key: None if value == NO_VALUE else value for key, value in pairs}


@contextmanager
def _naming_damage(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"Cannot read {name} as Parquet: {str(error).strip()}") from error


@contextmanager
def _opened(file: Path, name: str) -> Iterator[Any]:
    # With no buffer size, a whole row group is read at once, however large.
    settings = {"buffer_size": 1 << 16, "pre_buffer": False, "page_checksum_verification": True}
    with _naming_damage(name), pq.ParquetFile(file, **settings) as opened:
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
    """Return a column's values, for the scorers and for output in other formats."""
    kind = column.type
    if pa.types.is_temporal(kind) and not pa.types.is_interval(kind):
        column = column.cast(pa.string())  # Python's own types cannot hold nanoseconds.
    values: list[Any] = column.to_pylist()
    is_plain = pa.types.is_string(column.type) or pa.types.is_integer(kind)
    return values if is_plain else list(map(_plain, values))


def _plain(value: Any) -> Any:
    """Return a value as JSON can hold it. Older writers store text as bytes."""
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


def _joined(batches: Iterable[Any], records: Records) -> Iterator[Any]:
    """Yield each batch with the added columns. The first rows give the types that are unknown."""
    rows, names = iter(records.rows), free_names(records.added, records.segments.columns)
    types = {key: _type({kind.__name__}) for key, kind in records.types.items()}
    types |= {"flags": TEXTS, "notes": TEXTS}
    for batch in batches:
        added = [row and row[1] for row in islice(rows, len(batch))]
        kept = [values for values in added if values is not None]
        table = pa.Table.from_batches([batch])
        if len(kept) < len(table):
            table = _filtered(table, [values is not None for values in added])
        for name, key in zip(names, records.added, strict=True):
            column = [values.get(key) for values in kept]
            if key not in types:
                kind = _type(set(map(_kind, column)))
                types[key] = pa.float64() if kind == pa.int64() else kind
            table = table.append_column(name, _array(column, types[key]))
        yield table
    next(rows, None)  # The stream of results must come to its end, where it reports.


def _filtered(table: Any, mask: list[bool]) -> Any:
    try:
        return table.filter(mask)
    except pa.ArrowNotImplementedError:  # Arrow cannot filter every type, but it can slice them.
        rows = [table.slice(index, 1) for index, kept in enumerate(mask) if kept]
        return pa.concat_tables([table.slice(0, 0), *rows]).combine_chunks()


def inferred_schema(segments: Input) -> Any:
    """Return types that hold every value of an input which declares none."""
    kinds: dict[str, set[str]] = {column: set() for column in segments.columns}
    for segment in () if segments.dialect else segments:
        for column, seen in kinds.items():
            seen.add(_kind(segment.fields.get(column)))
    return pa.schema([(column, _type(seen)) for column, seen in kinds.items()])


def _as_batches(segments: Input, schema: Any) -> Iterator[Any]:
    fields: Iterable[Mapping[str, Any]] = (segment.fields for segment in segments)
    # A table with no rows still needs a batch, which gives the file its columns.
    for chunk in chunked(fields, BATCH_ROWS) if segments else [[]]:
        columns = [_array([row.get(field.name) for row in chunk], field.type) for field in schema]
        yield pa.record_batch(columns, schema=schema)


def _kind(value: Any) -> str:
    if type(value) is int and abs(value) > 2**53:  # Too large for a float to hold.
        return "long" if abs(value) < 2**63 else "other"
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "texts"
    return {JsonNumber: float, Unescaped: str}.get(type(value), type(value)).__name__


def _type(kinds: set[str]) -> Any:
    return next((kind for held, kind in TYPES if kinds - {"NoneType"} <= held), pa.string())


def _array(values: list[Any], kind: Any) -> Any:
    if kind == pa.string():
        values = [v if v is None or isinstance(v, str) else str(field_cell(v)) for v in values]
    return pa.array(values, kind)
