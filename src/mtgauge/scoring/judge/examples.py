"""Reads scored examples from a table, and chooses those that the judge sees with a segment."""

import random
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.languages import language_of
from mtgauge.core.segments import Segment
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.read import read_file
from mtgauge.formats.tables import Needs, cell_number, find_column
from mtgauge.formats.text import InputFile
from mtgauge.models.retrieval import Index, wording
from mtgauge.scoring.options import Pick

SCORE_COLUMNS = ("mean", "score", "human", "da")
SPARE = 32
"""So many more examples are looked up than are shown, since some may be the segment itself."""


class ScoredExample(NamedTuple):
    segment: Segment
    score: int


class ExampleChooser:
    """This class picks `count` examples for a segment, at random or by similarity.

    They are of the segment's language pair if the table has any, and never share its source.
    """

    def __init__(
        self, examples: Sequence[ScoredExample], count: int, pick: Pick, seed: int
    ) -> None:
        if len(examples) < count:
            raise InputError(f"{count} examples are asked for, and the table has {len(examples)}.")
        self._examples, self._count, self.pick, self._seed = examples, count, pick, seed
        self._by_languages: dict[tuple[str, ...], _Candidates] = {}
        digest = key_of([(s.source, s.translation, s.pair, score) for s, score in examples])
        self.signature = f"{count},{pick},{seed},{digest.hex()[:8]}"

    def choose(self, segment: Segment) -> list[ScoredExample]:
        """Return the examples with the most similar last, where it is next to the segment."""
        side = attrgetter("source" if segment.source else "translation")
        text, chosen = wording(side(segment)), dict[ScoredExample, None]()
        for example in self._ranked(segment):
            if len(chosen) == self._count:
                break
            if text != wording(side(example.segment)):
                chosen[example] = None
        return list(reversed(chosen))

    def _ranked(self, segment: Segment) -> Iterator[ScoredExample]:
        if (languages := _languages(segment)) not in self._by_languages:
            same = [one for one in self._examples if _languages(one.segment) == languages]
            self._by_languages[languages] = _Candidates(same or self._examples, self._seed)
        candidates = self._by_languages[languages]
        near = (
            candidates.index.search(_text(segment), self._count + SPARE)
            if self.pick == "similar"
            else []
        )
        return chain((candidates.shuffled[place] for place in near), candidates.shuffled)


class _Candidates:
    """These are the examples for one language pair, in a random order that the seed fixes."""

    def __init__(self, examples: Sequence[ScoredExample], seed: int) -> None:
        self.shuffled = random.Random(seed).sample(examples, len(examples))

    @cached_property
    def index(self) -> Index:
        return Index.build([_text(example.segment) for example in self.shuffled])


def read_examples(path: PathLike, column: str | None) -> list[ScoredExample]:
    table = read_file(InputFile(path, None), Needs(("source", "translation"), (), ReadOptions()))
    matches = (find_column(table.columns, name) for name in ([column] if column else SCORE_COLUMNS))
    if not (name := next(filter(None, matches), None)):
        raise InputError(
            f"Name the column of scores in {path} with {option('judge_examples_column')}. "
            f"It has: {', '.join(table.columns)}."
        )
    cells = ((s, cell_number(s.fields.get(name), f"{s.place}, column {name}")) for s in table)
    rows = [(segment, value) for segment, value in cells if value is not None]
    if not rows or not is_on_scale([value for _, value in rows]):
        strays = (f" {s.place} has {v:g}." for s, v in rows if not 0 <= v <= 100)
        raise InputError(
            f"The column {name} of {path} must hold scores from 0 to 100.{next(strays, '')}"
        )
    return [ScoredExample(Segment(s.source, s.translation, pair=s.pair), round(v)) for s, v in rows]


def is_on_scale(values: Sequence[float]) -> bool:
    """Say whether these are scores from 0 to 100, and not z-scores, stars or edit rates."""
    return min(values) >= 0 and 25 < max(values) <= 100


def _languages(segment: Segment) -> tuple[str, ...]:
    return tuple(map(language_of, segment.pair or ()))


def _text(segment: Segment) -> str:
    return f"{segment.source} {segment.translation}"
