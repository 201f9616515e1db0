"""People's scores for an input's segments."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import as_list
from mtgauge.formats.tables import cell_number, cell_text, find_column, plain
from mtgauge.formats.text import InputFile
from mtgauge.formats.wmt import scores_beside

Numbers = PathLike | Iterable[float | None]
"""A column's name, a file with one number a line, or the numbers themselves."""
SUMMARIES = ("total", "sum", "mean", "average")


def numbers(segments: Input, given: Numbers, name: str = "human") -> NDArray[np.float64]:
    """One number a segment, and NaN where there is none."""
    if not isinstance(given, str | os.PathLike):
        listed = enumerate(as_list(given, name, len(segments)))
        values = [cell_number(value, f"{name}[{index}]") for index, value in listed]
    elif isinstance(found := column_or_file(segments, given), InputFile):
        values = scores_beside(found, segments)
    else:
        values = [
            None
            if _is_about_the_rest(segment, segments)
            else cell_number(segment.fields.get(found), f"{segment.place}, column {found}")
            for segment in segments
        ]
    return np.array([math.nan if value is None else value for value in values])


def column_or_file(segments: Input, given: PathLike) -> str | InputFile:
    if column := find_column(segments.columns, str(given)):
        return column
    if not Path(given).exists():
        raise InputError(
            f"'{given}' is neither a file nor a column of {segments.name}, "
            f"which has: {', '.join(segments.columns)}."
        )
    return InputFile(given, segments.encoding)


def _is_about_the_rest(segment: Segment, segments: Input) -> bool:
    """A row of totals or of units: it has no text where others do, or it is labelled so."""
    if (segment.source + segment.translation).strip():
        return False
    label = next(filter(None, map(cell_text, segment.fields.values())), "")
    return segments.roles >= {"source", "translation"} or plain(label).rstrip(":") in SUMMARIES
