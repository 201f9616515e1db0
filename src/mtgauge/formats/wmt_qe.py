"""The files of WMT's quality estimation task: gold scores in, submissions out."""

import logging
from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from mtgauge.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.formats.lines import plain_lines
from mtgauge.formats.tables import cell_number, is_blank
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair, parse_pair
from mtgauge.segments import Result

Scores = list[float | None]
GOLD = "WMT's gold file: pair, name, segment and score, between tabs"

log = logging.getLogger(__name__)


def read_scores(file: InputFile, pair: Pair | None) -> Scores:
    """One score a line, or the rows of `pair` in a gold file: pair, name, segment, score."""
    return _of_pair(file, _read(file), pair)


def scores_beside(file: InputFile, segments: Input) -> Scores:
    """One score a segment. A gold file counts the segments from 0 within each pair."""
    found, pairs = _read(file), [segment.pair for segment in segments]
    if None in found:
        pairs = [None] * len(pairs)
    scores = {}
    for pair, count in Counter(pairs).items():
        own = _of_pair(file, found, pair)
        if len(own) < count or any(value is not None for value in own[count:]):
            raise InputError(
                f"{file.name} has {len(own):,} scores{f' for {pair}' * bool(pair)} but "
                f"{segments.name} has {count:,} segments. They must be line-aligned."
            )
        scores[pair] = iter(own)
    return [next(scores[pair]) for pair in pairs]


def _read(file: InputFile) -> dict[Pair | None, Scores]:
    """By language pair, or under None for a file of plain numbers."""
    rows = [(f"{file.name} line {n}", line) for n, line in enumerate(plain_lines(file), 1)]
    by_pair: dict[Pair, dict[int, float | None]] = {}
    for place, line in rows:
        cells = [cell.strip().strip('"') for cell in line.split("\t")]
        if len(cells) >= 4 and cells[2].isdecimal() and is_blank(cells[4:]):
            try:
                scores = by_pair.setdefault(parse_pair(cells[0]), {})
            except InputError as error:
                raise InputError(f"{place}, read as a WMT gold file: {error}") from error
            if (index := int(cells[2][:12])) in scores:
                raise InputError(f"{place} scores segment {index} of {cells[0]} a second time.")
            scores[index] = cell_number(cells[3], place)
        elif by_pair and not is_blank(cells):  # Above the rows stand a header, or a model's size.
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


def _of_pair(file: InputFile, found: dict[Pair | None, Scores], pair: Pair | None) -> Scores:
    if pair in found:
        return found[pair]
    if len(found) == 1 and (pair is None or None in found):
        return next(iter(found.values()))
    known = ", ".join(map(str, found))
    raise InputError(f"{file.name} holds scores for {known}. Choose one of them with -l.")


def write_submission(
    results: Iterable[Result], footprint: tuple[int, int] | None, out: TextIO
) -> None:
    """Write a whole submission, or nothing. Segments are counted from 0 within each pair.

    `footprint` is the model's bytes on disk and its number of parameters, where they are known.
    """
    seen: Counter[Pair | None] = Counter()
    lines, unscored = [], []
    for result in results:  # All are drawn, so that a rerun finds the finished ones in the cache.
        pair, (name, score) = result.segment.pair, next(iter(result.scores.items()))
        if score.value is None:
            unscored.append(f"{result.segment.place}: {score.reason}")
        lines.append(f"{pair}\t{'_'.join(name.split())}\t{seen[pair]}\t{score.value}\n")
        seen[pair] += 1
    if unscored:
        raise InputError(
            f"A WMT submission needs every segment's score, and lacks {len(unscored):,}. "
            f"{unscored[0]} Mend that and run again, or choose another --format."
        )
    if footprint is None:
        log.warning("The model's size is not known. Put it in the first two lines, in place of -1.")
    size, parameters = footprint or (-1, -1)
    out.write(f"{size}\n{parameters}\n1\n")
    out.writelines(lines)
