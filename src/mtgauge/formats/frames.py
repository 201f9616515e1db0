"""Reads the data frames and columns of pandas, polars and all else that narwhals knows."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any, get_args

from mtgauge.core.errors import InputError
from mtgauge.core.segments import Role
from mtgauge.core.tabular import Backend, frame_row, unique
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.tables import Needs, Record, read_records

FRAME_NAME = "the data frame"


def _wrapped(value: Any) -> Any:
    """Return narwhals' view of a frame or a column, and None for anything else."""
    if type(value).__module__.partition(".")[0] in ("builtins", "mtgauge", "numpy", "pathlib"):
        return None  # Most callers so never load narwhals.
    import narwhals

    try:
        wrapped = narwhals.from_native(value, pass_through=True, allow_series=True)
    except narwhals.exceptions.DuplicateError as error:
        raise InputError("The data frame has two columns of one name. Rename one.") from error
    known = narwhals.DataFrame, narwhals.LazyFrame, narwhals.Series
    return wrapped if isinstance(wrapped, known) else None


def is_frame(value: Any) -> bool:
    """Tell a data frame, over which a loop would give its columns or their names."""
    return hasattr(_wrapped(value), "collect_schema")


def _eager(frame: Any) -> Any:
    wrapped = _wrapped(frame)
    return wrapped.lazy().collect() if not hasattr(wrapped, "iter_rows") else wrapped


def column_values(values: Any) -> list[Any]:
    """Return the items of a frame's column as Python's own values, or those of any iterable."""
    column = _wrapped(values)
    return list(values) if column is None else list(column.to_list())


def as_columns(value: Any) -> Any:
    """Turn a data frame into a mapping from its columns' names. Anything else stays as it is."""
    if not is_frame(value):
        return value
    return {column.name: column.to_list() for column in _eager(value).iter_columns()}


def as_rows(frame: Any) -> list[list[Any]]:
    return [list(map(_plain, row)) for row in _eager(frame).iter_rows()]


def labelled(records: list[dict[str, Any]], origins: Sequence[Any]) -> Sequence[dict[str, Any]]:
    """Mark the records as rows of the first of `origins` that is a frame or a column, if any is."""
    origin = next((one for one in map(_wrapped, origins) if one is not None), None)
    if origin is None or (backend := origin.implementation.value) not in get_args(Backend):
        return records
    labels = origin.to_native().index if backend == "pandas" else [None] * len(records)
    return [frame_row(one, backend, label) for one, label in zip(records, labels, strict=True)]


def read_frame(
    frame: Any,
    options: ReadOptions,
    roles: Collection[Role] | None = None,
    columns: Sequence[str] = (),
) -> Input:
    """Read a frame as a table. With no `roles`, it has whichever sides its columns name."""
    frame = _eager(frame)
    header = unique(map(str, frame.columns))
    rows = labelled([dict(zip(header, row, strict=True)) for row in as_rows(frame)], [frame])
    if roles is None:
        by_role = Needs((), (), options).match(header)
        sides: list[Role] = ["source", "translation"]
        roles = [role for role in sides if by_role[role]]

    def records() -> Iterator[Record]:
        return ((f"Row {index}", row) for index, row in enumerate(rows))

    return read_records(FRAME_NAME, header, records, Needs(roles, columns, options), "a table")


def is_missing(value: Any) -> bool:
    """Tell None, NaN and pandas' NA."""
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def _plain(value: Any) -> Any:
    """Return a cell as a file's reader would give it."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):  # It is one of NumPy's numbers or arrays.
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if is_missing(value) else value
