"""Writes the input's records as Parquet. Columns that came from Parquet are copied as they are."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

from mtgauge.errors import needs_extra
from mtgauge.formats.inputs import Input
from mtgauge.formats.parquet import BATCH_ROWS
from mtgauge.formats.records import JsonNumber, Row, Unescaped, free_names, own_cell
from mtgauge.segments import chunked

with needs_extra("parquet", "Parquet"):
    import pyarrow as pa
    import pyarrow.parquet as pq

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


def write_parquet(
    rows: Iterable[Row | None],
    segments: Input,
    added: Sequence[str],
    numbers: Collection[str],
    file: IO[bytes],
) -> None:
    """Takes a row for each segment, or None to leave it out.

    Of the `added` columns, `numbers` are floats. The first rows give the types of the others.
    """
    own = segments.batches() if segments.batches else as_batches(segments, own_schema(segments))
    batches = _joined(own, iter(rows), free_names(added, segments.columns), added, numbers)
    first = next(batches)
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        group, size = [], 0
        for batch in chain([first], batches):
            group.append(batch)
            if (size := size + batch.get_total_buffer_size()) > GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))


def _joined(
    batches: Iterable[Any],
    rows: Iterator[Row | None],
    names: Sequence[str],
    added: Sequence[str],
    numbers: Collection[str],
) -> Iterator[Any]:
    types = dict.fromkeys(numbers, pa.float64()) | {"flags": TEXTS, "notes": TEXTS}
    for batch in batches:
        theirs = [row and row[1] for row in islice(rows, len(batch))]
        kept = [values for values in theirs if values is not None]
        table = pa.Table.from_batches([batch])
        if len(kept) < len(table):
            table = _filtered(table, [values is not None for values in theirs])
        for name, key in zip(names, added, strict=True):
            column = [values.get(key) for values in kept]
            if key not in types:
                found = _type(set(map(_kind, column)))
                types[key] = pa.float64() if found == pa.int64() else found
            table = table.append_column(name, _array(column, types[key]))
        yield table
    next(rows, None)  # The stream ends, and so says what it has to say.


def _filtered(table: Any, mask: list[bool]) -> Any:
    try:
        return table.filter(mask)
    except pa.ArrowNotImplementedError:  # Arrow cannot filter every type, but it can slice them.
        rows = [table.slice(index, 1) for index, kept in enumerate(mask) if kept]
        return pa.concat_tables([table.slice(0, 0), *rows]).combine_chunks()


def own_schema(segments: Input) -> Any:
    """Types that hold every value of an input which declares none."""
    kinds: dict[str, set[str]] = {column: set() for column in segments.columns}
    for segment in () if segments.dialect else segments:
        for column, found in kinds.items():
            found.add(_kind(segment.fields.get(column)))
    return pa.schema([(column, _type(found)) for column, found in kinds.items()])


def as_batches(segments: Input, schema: Any) -> Iterator[Any]:
    fields: Iterable[Mapping[str, Any]] = (segment.fields for segment in segments)
    for chunk in chunked(fields, BATCH_ROWS):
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
        values = [v if v is None or isinstance(v, str) else str(own_cell(v)) for v in values]
    return pa.array(values, kind)
