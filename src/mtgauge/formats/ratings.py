"""Files of scores: people's ratings and other tools' scores in, and WMT submissions out."""

import logging
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.core.segments import Metric, Result, Segment
from mtgauge.core.tabular import updated
from mtgauge.formats.inputs import Input
from mtgauge.formats.lines import plain_lines
from mtgauge.formats.lists import Texts, as_input, as_list
from mtgauge.formats.tables import cell_number, cell_text, find_column, is_blank_row, plain
from mtgauge.formats.text import InputFile

Numbers = PathLike | Iterable[float | None]
"""A column's name, a file with one number a line, or the numbers themselves."""
SUMMARIES = ("total", "sum", "mean", "average")
Scores = list[float | None]
GOLD = "WMT's gold file: pair, name, segment and score, between tabs"

log = logging.getLogger(__name__)


def numbers(segments: Input, given: Numbers, name: str = "human") -> NDArray[np.float64]:
    """Return one number a segment, and NaN where there is none."""
    if not isinstance(given, str | os.PathLike):
        listed = enumerate(as_list(given, name, len(segments)))
        values = [cell_number(value, f"{name}[{index}]") for index, value in listed]
    elif isinstance(column := column_or_file(segments, given), InputFile):
        values = _aligned_scores(column, segments)
    else:
        values = [
            None
            if _is_about_the_rest(segment, segments)
            else cell_number(segment.fields.get(column), f"{segment.place}, column {column}")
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
    """Tell a row of totals or of units: it has no text where others do, or is labelled so."""
    if (segment.source + segment.translation).strip():
        return False
    label = next(filter(None, map(cell_text, segment.fields.values())), "")
    return segments.roles >= {"source", "translation"} or plain(label).rstrip(":") in SUMMARIES


def read_scores(file: InputFile, pair: Pair | None) -> Scores:
    """Read one score a line, or the rows of `pair` in a WMT gold file."""
    return _of_pair(file, _read(file), pair)


def _aligned_scores(file: InputFile, segments: Input) -> Scores:
    """Read one score a segment. A gold file counts the segments from 0 within each pair."""
    by_pair, pairs = _read(file), [segment.pair for segment in segments]
    if None in by_pair:
        pairs = [None] * len(pairs)
    scores = {}
    for pair, count in Counter(pairs).items():
        values = _of_pair(file, by_pair, pair)
        if len(values) < count or any(value is not None for value in values[count:]):
            raise InputError(
                f"{file.name} has {len(values):,} scores{f' for {pair}' if pair else ''} but "
                f"{segments.name} has {count:,} segments. They must be line-aligned."
            )
        scores[pair] = iter(values)
    return [next(scores[pair]) for pair in pairs]


def _read(file: InputFile) -> dict[Pair | None, Scores]:
    """Read the scores by language pair. Those of a file of plain numbers go under None."""
    rows = [(f"{file.name} line {n}", line) for n, line in enumerate(plain_lines(file), 1)]
    by_pair: dict[Pair, dict[int, float | None]] = {}
    for place, line in rows:
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if len(cells) >= 4 and cells[2].isdecimal() and is_blank_row(cells[4:]):
            try:
                scores = by_pair.setdefault(parse_pair(cells[0]), {})
            except InputError as error:
                raise InputError(f"{place}, read as a WMT gold file: {error}") from error
            if (index := int(cells[2][:12])) in scores:
                raise InputError(f"{place} scores segment {index} of {cells[0]} a second time.")
            scores[index] = cell_number(cells[3], place)
        elif by_pair and not is_blank_row(cells):  # A header or a model's size may come first.
            raise InputError(f"{place} is not a row of {GOLD}.")
    if not by_pair:
        try:
            return {None: [cell_number(line, place) for place, line in rows]}
        except InputError as error:
            raise InputError(f"{error} Give one number a line, or {GOLD}.") from error
    return {
        pair: [scores.get(index) for index in range(min(max(scores) + 1, 10 * len(rows)))]
        for pair, scores in by_pair.items()
    }


def _of_pair(file: InputFile, by_pair: dict[Pair | None, Scores], pair: Pair | None) -> Scores:
    if pair in by_pair:
        return by_pair[pair]
    if len(by_pair) == 1 and (pair is None or None in by_pair):
        return next(iter(by_pair.values()))
    known = ", ".join(map(str, by_pair))
    raise InputError(
        f"{file.name} holds scores for {known}. Choose one of them with {option('pair')}."
    )


def write_submission(
    results: Iterable[Result], metric: Metric, footprint: tuple[int, int] | None, out: TextIO
) -> None:
    """Write a whole submission, or nothing. Segments are counted from 0 within each pair.

    `footprint` is the model's bytes on disk and its number of parameters, where they are known.
    The task takes a higher score for better, so those of a metric that counts errors are negated.
    """
    seen: Counter[Pair | None] = Counter()
    lines, unscored = [], []
    for result in results:  # All are drawn, so that a rerun finds the finished ones in the cache.
        pair, score = result.segment.pair, result.scores[metric.name]
        if score.value is None:
            unscored.append(f"{result.segment.place}: {score.reason}")
        value = -score.value if score.value and not metric.higher_is_better else score.value
        lines.append(f"{pair}\t{'_'.join(metric.name.split())}\t{seen[pair]}\t{value}\n")
        seen[pair] += 1
    if unscored:
        raise InputError(
            f"A WMT submission needs every segment's score, and lacks {len(unscored):,}. "
            f"{unscored[0]} Mend that and run again, or choose another {option('format')}."
        )
    if not metric.higher_is_better:
        log.info("%s is negated, since the task takes a higher score for better.", metric.name)
    if footprint is None:
        log.warning("The model's size is not known. Put it in the first two lines, in place of -1.")
    size, parameters = footprint or (-1, -1)
    out.write(f"{size}\n{parameters}\n1\n")
    out.writelines(lines)


def scored_input(
    scores: Numbers | None, sources: Texts | Input | None, translations: Texts | None, *rest: Any
) -> tuple[Input, str | None]:
    """Do as `as_input`, and also name the column of ready-made `scores`, which a list becomes."""
    if scores is None or isinstance(scores, str | os.PathLike):
        return as_input(sources, translations, *rest), None if scores is None else str(scores)
    listed = as_list(scores, "scores")
    if sources is None and translations is None:
        sources = [""] * len(listed)  # Ready-made scores need no text.
    segments = as_input(sources, translations, *rest)
    values = numbers(segments, listed, "scores").tolist()

    def read() -> Iterator[Segment]:
        for segment, value in zip(segments, values, strict=True):
            yield replace(segment, fields=updated(segment.fields, {"score": value}))

    columns = tuple(dict.fromkeys((*segments.columns, "score")))
    return replace(segments, columns=columns, read=read), "score"
