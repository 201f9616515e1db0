"""What every result shares in a notebook: flat records, a data frame, short reprs and slices."""

import html
from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from importlib.util import find_spec
from itertools import islice
from typing import Any, Literal, Self, SupportsIndex, TypeVar, get_args, overload

from mtgauge.core.errors import InputError, MtgaugeError

Backend = Literal["pandas", "polars", "pyarrow"]
SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 20, 24, 120

T = TypeVar("T")


class FrameRow(dict[str, Any]):
    """A record from a data frame. It knows its frame's library, and its label in pandas' index."""

    __slots__ = ("backend", "label")
    backend: str
    label: Any


def frame_row(cells: Mapping[str, Any], backend: str, label: Any) -> FrameRow:
    row = FrameRow(cells)
    row.backend, row.label = backend, label
    return row


def updated(fields: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of the record with these values. A frame's row stays one."""
    cells = {**fields, **values}
    return frame_row(cells, fields.backend, fields.label) if isinstance(fields, FrameRow) else cells


def with_added(fields: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Do as `updated`, but rename a value that would replace one of the record's, as files do."""
    return updated(fields, dict(zip(unique(values, fields), values.values(), strict=True)))


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested figures as one record: `bleu` for its score, `bleu_p` and `bleu_ci_low`."""
    record: dict[str, Any] = {}
    for key, value in values.items():
        name = prefix if prefix and key == "score" else f"{prefix}_{key}" if prefix else key
        if prefix and key.split("_")[-1] == "ci":
            record |= dict(zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True))
        elif isinstance(value, Mapping):
            record |= flattened(value, name)
        else:
            record[name] = value
    return record


class Tabular:
    """A result that can be shown as a table. A subclass gives `records` and `headline`."""

    @abstractmethod
    def records(self) -> Iterator[Mapping[str, Any]]:
        """Yield one flat record for each row."""

    @abstractmethod
    def headline(self) -> str:
        """Say in a line what the result holds."""

    def to_frame(self, backend: Backend | None = None) -> Any:
        """Return the records as a data frame of pandas, polars or pyarrow.

        Unless `backend` names one, it is the input's library, or else the first that is installed.
        Rows that came from pandas keep their index.
        """
        import narwhals

        records = list(self.records())
        rows = [record for record in records if isinstance(record, FrameRow)]
        library = _library(backend or next((row.backend for row in rows), None))
        columns = {name: [record.get(name) for record in records] for name in _names(records)}
        if library != "pandas":
            columns = {name: _of_one_type(values) for name, values in columns.items()}
        frame: Any = narwhals.from_dict(columns, backend=library).to_native()
        if library == "pandas" and rows and all(row.label is not None for row in rows):
            frame.index = [
                record.label if isinstance(record, FrameRow) else None for record in records
            ]
        return frame

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.headline()}>"

    def _repr_html_(self) -> str:
        records = list(islice(self.records(), SHOWN_ROWS + 1))
        shown, names = records[:SHOWN_ROWS], _names(records)
        is_cut = len(records) > SHOWN_ROWS or len(names) > SHOWN_COLUMNS
        if len(names) > SHOWN_COLUMNS:  # The scores stand last.
            names = names[: SHOWN_COLUMNS // 2] + names[-SHOWN_COLUMNS // 2 :]
        lines = [_html_row("th", names), *(_html_row("td", map(r.get, names)) for r in shown)]
        more = "<p>This is a part. <code>to_frame()</code> gives the whole.</p>" if is_cut else ""
        # These two classes keep Jupyter from reading the text between two dollar signs as LaTeX.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(self.headline())}</p>'
            f"<table>{''.join(lines)}</table>{more}</div>"
        )


class Listing(Tabular, list[T]):
    """A result that is a list. A slice of it is a result of the same kind."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> T | Self:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        part = list.__new__(type(self))
        part.extend(super().__getitem__(index))
        vars(part).update(vars(self))
        part._narrow()
        return part

    def _narrow(self) -> None:
        """Make the attributes, which are still those of the whole, fit this slice of it."""


def _library(asked: str | None) -> Any:
    if asked not in (*get_args(Backend), None):
        raise InputError(f"The backend must be pandas, polars or pyarrow, not {asked!r}.")
    for name in [asked] if asked else get_args(Backend):
        if find_spec(name):
            return name
    raise MtgaugeError(f"A data frame needs its library. Run: pip install {asked or 'pandas'}")


def _names(records: Iterable[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def _of_one_type(values: list[Any]) -> list[Any]:
    """Return a column that polars and Arrow can hold: one of mixed types becomes text."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) < 2:
        return values
    convert = float if all(issubclass(kind, int | float) for kind in kinds) else str
    return [None if value is None else convert(value) for value in values]


def _html_row(tag: str, values: Iterable[Any]) -> str:
    return f"<tr>{''.join(f'<{tag}>{html.escape(_shown(v))}</{tag}>' for v in values)}</tr>"


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        value = " ".join(map(_shown, value))
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]}…"


def unique(names: Iterable[str], taken: Collection[str] = ()) -> list[str]:
    """Return the names, with `_2`, `_3` and so on after any that is taken or repeats."""
    used, result, tried = set(taken), [], dict[str, int]()
    for name in names:
        free = name
        while free in used:
            tried[name] = tried.get(name, 1) + 1
            free = f"{name}_{tried[name]}"
        used.add(free)
        result.append(free)
    return result
