"""Writes Excel workbooks: a new one, or the input with cells added."""

import errno
import gc
import os
import sys
import traceback
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.formats.records import own_cell

MAX_ROWS, MAX_CELL, MAX_NUMBER = 1_048_576, 32_767, 10**15
"""Excel's own limits. It rounds a number to 15 digits."""
TOO_MANY = f"A sheet holds {MAX_ROWS:,} rows at most, with its header. Write a .tsv file."
TOO_LONG = f"A workbook cell holds {MAX_CELL:,} characters at most. Write a .tsv file."

P = ParamSpec("P")


def check_fits(segments: Input) -> None:
    """Refuse what a new workbook cannot hold, before the work of scoring or translating it."""
    if len(segments) >= MAX_ROWS:
        raise InputError(f"{segments.name} has {len(segments):,} segments. {TOO_MANY}")
    for segment in segments:
        if any(len(str(own_cell(value))) > MAX_CELL for value in segment.fields.values()):
            raise InputError(f"{segment.place} is too long. {TOO_LONG}")


def _failing_once(write: Callable[P, None]) -> Callable[P, None]:
    """After a failure openpyxl leaves its streams open, and each fails again when Python collects
    it, with a traceback on standard error. Here they are collected at once, and unheard."""

    @wraps(write)
    def guarded(*arguments: P.args, **keywords: P.kwargs) -> None:
        try:
            write(*arguments, **keywords)
        except BaseException as error:
            hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
            cause: BaseException | None = error
            while cause:
                traceback.clear_frames(cause.__traceback__)
                cause = cause.__context__
            gc.collect()
            sys.unraisablehook = hook
            if type(error).__name__ != "SerialisationError":
                raise
            # openpyxl writes through lxml if it can, which has its own error for a full disk.
            code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
            raise OSError(code, os.strerror(code)) from error

    return guarded


@_failing_once
def write_workbook(rows: Iterable[Sequence[Any]], path: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Segments")
    sheet.freeze_panes = "A2"
    for number, row in enumerate(rows, 1):
        if number > MAX_ROWS:
            raise InputError(TOO_MANY)
        sheet.append([_fill(WriteOnlyCell(sheet), value) for value in row])
    book.save(path)


@_failing_once
def write_beside(sheet: Any, rows: Iterable[tuple[int, Sequence[Any]]], path: Path) -> None:
    """Save the sheet's workbook, with each numbered row's values to the right of all it holds."""
    filled = (cell.column for cell in sheet._cells.values() if cell.value is not None)
    first = max([*filled, *(merged.max_col for merged in sheet.merged_cells.ranges)]) + 1
    for number, values in rows:
        for column, value in enumerate(values, first):
            _fill(sheet.cell(number, column), value)
    sheet.parent.save(path)


def _fill(cell: Any, value: Any) -> Any:
    """Set a cell so that text stays text, even where it starts with `=`, and an id its digits."""
    if isinstance(value, int) and abs(value) >= MAX_NUMBER:
        value = str(value)
    if not isinstance(value, str):
        cell.value = value
        return cell
    value = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    if len(value) > MAX_CELL:
        raise InputError(TOO_LONG)
    cell.value = value
    cell.data_type = "s"
    return cell
