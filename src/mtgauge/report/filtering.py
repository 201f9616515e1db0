"""What a filter leaves out and why, and which of the segments that it keeps are in conflict."""

import json
import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, combinations
from pathlib import Path
from typing import IO, Any, Self

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output, PathLike
from mtgauge.core.segments import DUPLICATE, Result, Segment
from mtgauge.formats.duplicates import Conflicts
from mtgauge.formats.inputs import Input
from mtgauge.formats.records import Row
from mtgauge.formats.registry import TABLES
from mtgauge.formats.write import ANY_XML, localisation_for, output_format, write_rows
from mtgauge.scoring.options import Keep, SetAside

MEMORY = ("tmx", ANY_XML)
"""The forms that may name a translation memory, the one localisation file that is filtered."""
NAMED = 3
"""How many conflicts a warning names, and how many segments of each."""

log = logging.getLogger(__name__)


class FilterReport:
    """It watches a filter's results go by, and then writes the files of `SetAside`.

    Making one checks their paths. The reasons wait in a temporary file, so that memory stays flat.
    """

    def __init__(
        self, segments: Input, keep: Keep, aside: SetAside, path: PathLike | None, form: str
    ) -> None:
        paths = [Path(one).resolve() for one in (path, aside.dropped, aside.conflicts) if one]
        if any(one == other for one, other in combinations(paths, 2)):
            names = f"{option('output')}, {option('dropped')} and {option('conflicts')}"
            raise InputError(f"Name a different file with each of {names}.")
        self._segments, self._keep = segments, keep
        self._dropped = self._destination(aside.dropped, (*TABLES, *MEMORY))
        self._table = self._destination(aside.conflicts, TABLES)
        self._conflicts = Conflicts() if self._table or form in MEMORY else None
        self._reasons: IO[str] | None = None
        self._stack = ExitStack()

    def _destination(self, path: str | None, forms: tuple[str, ...]) -> tuple[Output, str] | None:
        if not path:
            return None
        if (form := output_format(path, None)) not in forms:
            raise InputError(f"{path} cannot be written as {form}. Name a table, such as a .tsv.")
        if form in MEMORY:
            _check_memory(self._segments, form)
        return Output(path, self._segments.files), form

    def __enter__(self) -> Self:
        if self._dropped:
            self._reasons = self._stack.enter_context(tempfile.TemporaryFile("w+"))
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._stack:
            if error is None:
                self._write_dropped()
                self._report_conflicts()

    def watch(self, judged: Iterable[tuple[Result, bool]]) -> Iterator[tuple[Result, bool]]:
        for index, (result, kept) in enumerate(judged):
            if self._reasons:
                self._reasons.write("\n" if kept else json.dumps(self._reason(result)) + "\n")
            if self._conflicts and kept and result.segment.translation.strip():
                self._conflicts.add(index, result.segment)
            yield result, kept

    def _reason(self, result: Result) -> str:
        keep, (name, score) = self._keep, next(iter(result.scores.items()))
        if result.segment.skipped == DUPLICATE or keep(result):
            return "duplicate: It repeats an earlier segment."
        reasons = [str(flag) for flag in result.errors]
        if not (keep.drop_flagged and reasons):
            is_low = keep.keep_above is not None and (score.value or 0) <= keep.keep_above
            bound = f"above {keep.keep_above:g}" if is_low else f"below {keep.keep_below or 0:g}"
            said = score.reason if score.value is None else f"{score.value:g} is not {bound}."
            reasons.insert(0, f"{name}: {said}")
        return " ".join(" | ".join(reasons).split())

    def _write_dropped(self) -> None:
        if not (self._dropped and self._reasons):
            return
        self._reasons.seek(0)
        reasons = (json.loads(line) if line != "\n" else "" for line in self._reasons)
        if self._dropped[1] in MEMORY:
            write_memory(reasons, self._segments, *self._dropped, dropped=True)
        else:
            self._write_table(reasons, "dropped", *self._dropped)

    def _write_table(self, values: Iterable[Any], column: str, output: Output, form: str) -> None:
        """Write the segments that have a value, with a column of them."""
        rows: Iterator[Row | None] = (
            (segment.fields, {column: value}) if value else None
            for segment, value in zip(self._segments, values, strict=False)
        )
        write_rows(rows, self._segments, [column], output, form, {"conflict": int}, filtered=True)

    def _report_conflicts(self) -> None:
        if not self._conflicts:
            return
        indices, numbers = self._conflicts.groups()
        if self._table:
            self._write_table(
                _spread(indices, numbers, len(self._segments)), "conflict", *self._table
            )
        if not len(indices):
            return
        shown = {
            int(index): number
            for number in range(1, NAMED + 1)
            for index in indices[numbers == number][:NAMED]
        }
        groups: dict[int, list[str]] = {}
        for index, segment in zip(range(max(shown) + 1), self._segments, strict=False):
            if index in shown:
                groups.setdefault(shown[index], []).append(self._label(segment))
        where = f"{option('conflicts', 'conflicts.tsv')} lists"
        log.warning(
            "%s has sources whose translations conflict (%s in all). These stay: %s. %s them.",
            *(self._segments.name, f"{numbers.max():,}"),
            "; ".join(" and ".join(labels) for labels in groups.values()),
            f"{self._table[0].name} lists" if self._table else where,
        )

    def _label(self, segment: Segment) -> str:
        place = segment.place.removeprefix(f"{self._segments.name} ")
        return f"id {id} ({place})" if (id := segment.fields.get("id")) else place


def _spread(indices: Iterable[Any], values: Iterable[Any], count: int) -> Iterator[int]:
    """Yield `count` numbers: the values at their indices, which ascend, and 0 elsewhere."""
    at = 0
    for index, value in chain(zip(indices, values, strict=True), [(count, 0)]):
        yield from (0 for _ in range(at, index))
        yield int(value)
        at = index + 1


def write_memory(
    reasons: Iterable[str], segments: Input, output: Output, form: str, dropped: bool = False
) -> None:
    """Write a memory's kept units, or its `dropped` ones. A kept segment's reason is empty."""
    _check_memory(segments, form)
    with output.binary() as binary:
        binary.writelines(localisation_for(segments, form).filter(reasons, dropped))


def _check_memory(segments: Input, form: str) -> None:
    localisation_for(segments, form)
    if segments.format and segments.format.name != "tmx":
        raise InputError(f"Segments cannot be left out of {segments.format.title}. Write a table.")
