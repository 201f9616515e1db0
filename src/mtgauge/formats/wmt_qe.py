"""The files of WMT's quality estimation task: gold scores in, submissions out."""

from collections import Counter
from collections.abc import Iterable
from typing import TextIO

from mtgauge.errors import InputError
from mtgauge.formats.lines import plain_lines
from mtgauge.formats.tables import cell_number
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair, parse_pair
from mtgauge.segments import Result


def read_scores(file: InputFile, pair: Pair | None) -> list[float | None]:
    """One score a line, or the rows of `pair` in a gold file: pair, name, segment, score."""
    lines = list(plain_lines(file))
    while lines and not lines[-1].strip():
        lines.pop()
    rows = [(f"{file.name} line {n}", line.split("\t")) for n, line in enumerate(lines, 1)]
    if not rows or len(rows[-1][1]) != 4:
        return [cell_number("\t".join(cells), place) for place, cells in rows]
    by_pair: dict[Pair, dict[int, float | None]] = {}
    for place, cells in rows:
        if len(cells) == 4 and cells[2].isdecimal():
            scores = by_pair.setdefault(parse_pair(cells[0]), {})
            scores[int(cells[2])] = cell_number(cells[3], place)
    if pair is None and len(by_pair) == 1:
        (pair,) = by_pair
    if pair is None or pair not in by_pair:
        known = ", ".join(map(str, by_pair))
        raise InputError(f"{file.name} holds scores for {known}. Choose one of them with -l.")
    scores = by_pair[pair]
    return [scores.get(index) for index in range(min(max(scores) + 1, 10 * len(rows)))]


def write_submission(results: Iterable[Result], size: int, parameters: int, out: TextIO) -> None:
    """`size` is the model's bytes on disk. Segments are counted from 0 within each pair."""
    out.write(f"{size}\n{parameters}\n1\n")
    seen: Counter[Pair | None] = Counter()
    for result in results:
        pair, (name, score) = result.segment.pair, next(iter(result.scores.items()))
        value = "nan" if score.value is None else score.value
        out.write(f"{pair}\t{'_'.join(name.split())}\t{seen[pair]}\t{value}\n")
        seen[pair] += 1
