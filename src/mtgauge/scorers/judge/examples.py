"""Scored examples for the judge's prompt, from a labelled table."""

import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.columns import Wanted, find_column
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.read import read_file
from mtgauge.formats.tables import cell_number
from mtgauge.formats.text import InputFile
from mtgauge.languages import language_of
from mtgauge.retrieval.terms import wording
from mtgauge.scorers.judge_options import Pick
from mtgauge.segments import Segment
from mtgauge.store import key_of

if TYPE_CHECKING:
    from mtgauge.retrieval.index import Index

SCORE_COLUMNS = ("mean", "score", "human", "da")
SPARE = 32
"""How many more are looked up than are shown, since some may be the segment itself."""


class Example(NamedTuple):
    segment: Segment
    score: int


def is_on_scale(values: Sequence[float]) -> bool:
    """Whether these are scores from 0 to 100, and not z-scores, stars or edit rates."""
    return min(values) >= 0 and 25 < max(values) <= 100


def read_examples(path: PathLike, column: str | None) -> list[Example]:
    table = read_file(InputFile(path, None), Wanted(("source", "translation"), (), ReadOptions()))
    found = (find_column(table.columns, name) for name in ([column] if column else SCORE_COLUMNS))
    if not (name := next(filter(None, found), None)):
        raise InputError(
            f"Name the column of scores in {path} with --judge-examples-column. "
            f"It has: {', '.join(table.columns)}."
        )
    cells = ((s, cell_number(s.fields.get(name), f"{s.place}, column {name}")) for s in table)
    rows = [(segment, value) for segment, value in cells if value is not None]
    if not rows or not is_on_scale([value for _, value in rows]):
        strays = (f" {s.place} has {v:g}." for s, v in rows if not 0 <= v <= 100)
        raise InputError(
            f"The column {name} of {path} must hold scores from 0 to 100.{next(strays, '')}"
        )
    return [Example(Segment(s.source, s.translation, pair=s.pair), round(v)) for s, v in rows]


def _languages(segment: Segment) -> tuple[str, ...]:
    return tuple(map(language_of, segment.pair or ()))


def _text(segment: Segment) -> str:
    return f"{segment.source} {segment.translation}"


class _Pool:
    def __init__(self, examples: Sequence[Example], seed: int) -> None:
        self.shuffled = random.Random(seed).sample(examples, len(examples))

    @cached_property
    def index(self) -> "Index":
        from mtgauge.retrieval.index import Index

        return Index.build([_text(example.segment) for example in self.shuffled])


class Examples:
    """They are of the segment's language pair where the table has any, and never of its source."""

    def __init__(self, examples: Sequence[Example], count: int, pick: Pick, seed: int) -> None:
        if len(examples) < count:
            raise InputError(f"{count} examples are asked for, and the table has {len(examples)}.")
        self._examples, self._count, self.pick, self._seed = examples, count, pick, seed
        self._pools: dict[tuple[str, ...], _Pool] = {}
        digest = key_of([(s.source, s.translation, s.pair, score) for s, score in examples])
        self.signature = f"{count},{pick},{seed},{digest.hex()[:8]}"

    def choose(self, segment: Segment) -> list[Example]:
        """The most similar comes last, next to the segment."""
        side = attrgetter("source" if segment.source else "translation")
        own, chosen = wording(side(segment)), dict[Example, None]()
        for example in self._candidates(segment):
            if len(chosen) == self._count:
                break
            if own != wording(side(example.segment)):
                chosen[example] = None
        return list(reversed(chosen))

    def _candidates(self, segment: Segment) -> Iterator[Example]:
        if (languages := _languages(segment)) not in self._pools:
            same = [one for one in self._examples if _languages(one.segment) == languages]
            self._pools[languages] = _Pool(same or self._examples, self._seed)
        pool = self._pools[languages]
        near = (
            pool.index.search(_text(segment), self._count + SPARE) if self.pick == "similar" else []
        )
        return chain((pool.shuffled[place] for place in near), pool.shuffled)
