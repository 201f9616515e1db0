"""A campaign's ratings and its metrics' scores, in a folder as mt-metrics-eval lays it out:

sources/PAIR.txt                 human-scores/PAIR.KIND.seg.score
references/PAIR.NAME.txt         human-scores/PAIR.KIND.RATER.seg.rating
documents/PAIR.docs              metric-scores/PAIR/METRIC-REFERENCES.seg.score
system-outputs/PAIR/SYSTEM.txt

A file of scores has a block of lines for each system: its name, and a score or `None`.
"""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair, parse_pair
from mtgauge.core.segments import Span
from mtgauge.formats.lines import aligned_lines, plain_lines
from mtgauge.formats.systems import is_asked
from mtgauge.formats.tables import cell_number
from mtgauge.formats.text import InputFile

SCORES = ".seg.score"
Spans = tuple[Span, ...]
T = TypeVar("T")


def is_campaign(path: PathLike | None) -> bool:
    return bool(path) and (Path(str(path)) / "human-scores").is_dir()


def campaigns(root: Path, asked: Pair | None, encoding: str | None = None) -> "list[Campaign]":
    """Return each language pair of the folder that has human scores, or only the one asked for."""
    every = [Campaign(root, path.stem, encoding) for path in sorted(root.glob("sources/*-*.txt"))]
    if not (rated := [campaign for campaign in every if campaign.kinds]):
        raise InputError(f"{root} has no sources/PAIR.txt with a human-scores/PAIR.KIND{SCORES}.")
    if not (chosen := [campaign for campaign in rated if is_asked(campaign.pair, asked)]):
        known = ", ".join(campaign.name for campaign in rated)
        raise InputError(f"{root} has no ratings for {asked}. {option('pair')} takes {known}.")
    return chosen


class Campaign:
    """One language pair of such a folder. Each file is read when it is asked for."""

    def __init__(self, root: Path, name: str, encoding: str | None = None) -> None:
        self.root, self.name, self._encoding = root, name, encoding
        self.files: list[Path] = []
        """Those that have been read."""

    @property
    def pair(self) -> Pair:
        return parse_pair(self.name.replace("-", ":", 1))

    @property
    def kinds(self) -> dict[str, Path]:
        """The file of each kind of human score, such as `mqm`."""
        return self._named("human-scores", f"{self.name}.", SCORES)

    @property
    def references(self) -> dict[str, Path]:
        return self._named("references", f"{self.name}.", ".txt")

    @property
    def metrics(self) -> dict[str, Path]:
        """The file of each published metric, by a name such as `COMET-refA` or `CometKiwi-src`."""
        return self._named(f"metric-scores/{self.name}", "", SCORES)

    def references_of(self, metric: str) -> list[str]:
        """Return the references that a published metric read, which end its name."""
        ending = metric.rpartition("-")[2]
        return [name for name in self.references if ending == "all" or name in ending.split(".")]

    @cached_property
    def sources(self) -> list[str]:
        return list(plain_lines(self._open(self.root / "sources" / f"{self.name}.txt")))

    @cached_property
    def documents(self) -> list[str] | None:
        """Each line's document, if the folder names them."""
        if not (path := self.root / "documents" / f"{self.name}.docs").exists():
            return None
        return [" ".join(line.split()[-1:]) for line in self.lines(path)]

    def translations(self, system: str) -> list[str]:
        return self.lines(self._output(system))

    def lines(self, path: Path) -> list[str]:
        return aligned_lines(self._open(path), len(self.sources), f"the source for {self.name}")

    def scores(self, path: PathLike) -> dict[str, NDArray[np.float64]]:
        """Return each system's scores in a file, with NaN where there is none."""
        return {name: np.array(cells) for name, cells in self._blocks(path, _score).items()}

    def spans(self, kind: str) -> dict[str, list[Spans | None]]:
        """Return the errors that people marked in each system's lines, or None where none looked.

        They are the merged ones where there are such, and else those of the first rater who did.
        """
        raters = self._named("human-scores", f"{self.name}.{kind}.", ".seg.rating")
        marked: dict[str, list[Spans | None]] = {}
        for path in [raters["merged"]] if "merged" in raters else raters.values():
            for system, lines in self._blocks(path, _rating).items():
                both = zip(marked.get(system, lines), lines, strict=True)
                marked[system] = [later if spans is None else spans for spans, later in both]
        for system, lines in marked.items():
            # The raters' tool counted a byte-order mark as the first line's first character.
            if lines[0] and (path := self._output(system)).exists() and self._open(path).has_mark:
                lines[0] = tuple(
                    replace(s, start=max(0, s.start - 1), end=s.end - 1) for s in lines[0]
                )
        return marked

    def _output(self, system: str) -> Path:
        return self.root / "system-outputs" / self.name / f"{system}.txt"

    def _named(self, folder: str, prefix: str, suffix: str) -> dict[str, Path]:
        paths = sorted((self.root / folder).glob(f"{prefix}[!.]*{suffix}"))
        return {path.name[len(prefix) : -len(suffix)]: path for path in paths}

    def _open(self, path: PathLike) -> InputFile:
        file = InputFile(path, self._encoding)
        self.files.append(file.snapshot.path)
        return file

    def _blocks(self, path: PathLike, parse: Callable[[str], T]) -> dict[str, list[T]]:
        file, blocks = self._open(path), dict[str, list[T]]()
        for number, line in enumerate(file.lines(), 1):
            if not (cells := line.split(maxsplit=1)):
                continue
            try:
                if len(cells) < 2:
                    raise InputError("it must hold a system's name, and then a value or None.")
                blocks.setdefault(cells[0], []).append(parse(cells[1]))
            except InputError as error:
                raise InputError(f"{file.name} line {number}: {error}") from error
        for system, values in blocks.items():
            if len(values) != len(self.sources):
                raise InputError(
                    f"{file.name} has {len(values):,} lines for {system}, but {self.name} has "
                    f"{len(self.sources):,} sources. Give each a line, with None for no score."
                )
        return blocks


def _score(cell: str) -> float:
    try:  # A folder holds millions of scores, and nearly all are plain.
        if not math.isinf(plain := float(cell)) and "_" not in cell:
            return plain
    except ValueError:
        pass
    value = cell_number(cell.strip(), "the score")
    return math.nan if value is None else value


def _rating(cell: str) -> Spans | None:
    return None if cell.strip() == "None" else read_spans(cell)


def read_spans(cell: str | Mapping[str, Any] | Iterable[Mapping[str, Any]]) -> Spans:
    """Return the translation's errors from a list, or a rating's `errors`, which may be JSON."""
    try:
        rating = json.loads(cell) if isinstance(cell, str) else cell
        errors: Sequence[Any] = rating["errors"] if isinstance(rating, Mapping) else list(rating)
        return tuple(
            Span(max(0, int(error["start"])), int(error["end"]), error.get("severity", "major"))
            for error in errors
            if not error.get("is_source_error") and error.get("severity") != "no-error"
        )
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError('spans must be JSON, such as [{"start": 0, "end": 5}].') from error
