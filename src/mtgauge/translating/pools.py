"""Reads any bilingual file as a pool of examples or a memory, and cleans a pool.

Cleaning has rules first, and then a grade from LaBSE or a metric. A pair is graded when a strategy
first reaches it, and its grade is kept with the pool: grading a million pairs ahead would take
hours, and a run shows only a few of them.
"""

import hashlib
import logging
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from statistics import median

from mtgauge.checks import failures
from mtgauge.core.cache import cached_values
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.identify import is_language
from mtgauge.core.languages import Pair, best_tags, language_of, same_language, standard_tag
from mtgauge.core.segments import Segment
from mtgauge.core.text import is_blank
from mtgauge.formats.bilingual.content import UnitSegment
from mtgauge.formats.inputs import Files, Input, ReadOptions
from mtgauge.formats.read import read_input
from mtgauge.formats.tables import ColumnError
from mtgauge.formats.text import InputFile
from mtgauge.models import embeddings
from mtgauge.models.retrieval import ExamplePair, Pool, PoolRow, terms
from mtgauge.scoring.protocol import Scorer

RULES_VERSION = 1
"""Part of a stored grade's key: raise it with any change to `is_clean`."""
MAX_LENGTH, MIN_TERMS = 600, 2
SAMPLE_SIZE = 1000
"""So many pairs are graded to find a pool's median."""
UNFIT = -1.0
"""The grade of a pair that breaks a rule, or that the metric cannot score."""

log = logging.getLogger(__name__)


class PoolFiles:
    """One bilingual file, or line-aligned sources, targets and document ids.

    Calling it gives the pool for a direction. With `keep`, the pool's index stays in the cache.
    """

    def __init__(self, paths: Sequence[PathLike], keep: bool, encoding: str | None = None) -> None:
        self._files, self._keep = [InputFile(path, encoding) for path in paths], keep
        self._encoding = encoding
        self._pools: dict[Pair, Pool] = {}

    def __call__(self, pair: Pair) -> Pool:
        if pair not in self._pools:
            digest = ""
            for file in self._files:
                with file.path.open("rb") as content:
                    digest += hashlib.file_digest(content, "sha256").hexdigest()
                digest += file.encoding or ""
            name = self._files[0].name
            self._pools[pair] = Pool(name, pair, digest, lambda: self._entries(pair), self._keep)
        return self._pools[pair]

    def _entries(self, pair: Pair) -> Iterator[PoolRow]:
        segments = self._read(pair)
        swapped = _directions(segments, pair)
        sample = [example for example, _ in islice(_entries(segments, swapped), 50)]
        forward, backward = (
            sum(False not in map(is_language, example, direction) for example in sample)
            for direction in (pair, pair[::-1])
        )
        if backward > 2 * forward + 1:
            raise InputError(
                f"{segments.name} reads as {Pair(*pair[::-1])}, not {pair}. Swap its two sides, "
                "or head its columns with their language tags."
            )
        return _entries(segments, swapped)

    def _read(self, pair: Pair) -> Input:
        first, *others = (file.path for file in self._files)
        options = ReadOptions(encoding=self._encoding)
        if others:
            lines = Files(source=first, translation=others[:1], documents=(*others, None)[1])
            return read_input(None, lines, options)
        try:
            segments = read_input(first, Files(), replace(options, pair=str(pair)), ["source"])
        except ColumnError as error:
            cells = next(self._files[0].lines(), "").split("\t")
            if len(cells) != 2 or _are_language_tags(cells, pair):
                raise self._no_sides(pair) from error
            # A parallel corpus usually has two columns and no header.
            bare = replace(options, header=False, source_column="1", translation_column="2")
            return read_input(first, Files(), bare)
        if not segments.roles & {"translation", "reference"}:
            raise self._no_sides(pair)
        # A reader lets a user's zh pick a column zh-TW, which is no reason to answer from it.
        tagged = [c for c in segments.columns if same_language(c, pair.target)]
        if tagged and not segments.localisation and not best_tags(pair.target, tagged):
            raise InputError(f"{segments.name} holds {', '.join(tagged)}, not {pair.target}.")
        return segments

    def _no_sides(self, pair: Pair) -> InputError:
        return InputError(
            f"Cannot tell the sources and translations in {self._files[0].name}. Head their "
            f"columns source and target, or {pair.source} and {pair.target}."
        )


def _are_language_tags(cells: Sequence[str], pair: Pair) -> bool:
    """Say whether a first row names its languages, as `en, fr` does and `Yes, Ja` does not."""
    tags = [cell.strip() for cell in cells]
    named = {language_of(tag) for tag in tags if not tag.istitle()}
    return all(map(standard_tag, tags)) and not named.isdisjoint(map(language_of, pair))


def _directions(segments: Input, pair: Pair) -> dict[Pair | None, bool]:
    """Map each of the file's directions that serves `pair` to whether its sides must be swapped.

    The target's region and script must agree. The source's need not, as its text is compared.
    """
    pairs = {segment.pair for segment in segments if segment.pair}
    forward = {one: one.target for one in pairs if same_language(one.source, pair.source)}
    backward = {one: one.source for one in pairs if same_language(one.target, pair.source)}
    best = best_tags(pair.target, [*forward.values(), *backward.values()])
    swapped: dict[Pair | None, bool] = {one: True for one, tag in backward.items() if tag in best}
    return swapped | {one: False for one, tag in forward.items() if tag in best} | {None: False}


def _entries(segments: Input, swapped: dict[Pair | None, bool]) -> Iterator[PoolRow]:
    """Yield the usable pairs. A reference counts before a translation, and a translation that waits
    for review is left out."""
    for segment in segments:
        target = next(iter(segment.references), segment.translation)
        sides = segment.source.strip(), target.strip()
        usable = segment.skipped in (None, "locked") and not any(map(is_blank, sides))
        waiting = isinstance(segment, UnitSegment) and segment.unseen == "waiting"
        if usable and not waiting and segment.pair in swapped:
            yield ExamplePair(*(sides[::-1] if swapped[segment.pair] else sides)), segment.document


def is_clean(example: ExamplePair, pair: Pair) -> bool:
    """Say whether a pair has a fit length, is no copy or loop, and is in the right languages."""
    source, target = example
    if max(map(len, example)) > MAX_LENGTH or len(words := terms(source)) < MIN_TERMS:
        return False
    segment = Segment(source, target, pair=pair)
    return (
        words != terms(target)
        and not (failures.empty(segment) or failures.length(segment))
        and not failures.repetition(segment)
        and False not in map(is_language, example, pair)
    )


@dataclass(frozen=True)
class Grader:
    """A way to grade clean pairs. Its `signature` is part of the stored grades' keys."""

    signature: str
    grade: Callable[[Pool, list[ExamplePair]], list[float]]
    good: float
    """A grade that is good enough in any pool."""


RULES_ALONE = Grader("rules", lambda _, examples: [1.0] * len(examples), 1.0)


def by_similarity(embedder: embeddings.Embedder) -> Grader:
    def grade(pool: Pool, examples: list[ExamplePair]) -> list[float]:
        vectors = embedder.embed([side for example in examples for side in example], pool.store)
        return [round(float(value), 4) for value in (vectors[::2] * vectors[1::2]).sum(axis=1)]

    return Grader(embeddings.SIGNATURE, grade, 0.75)


def by_metric(scorer: Scorer) -> Grader:
    def grade(pool: Pool, examples: list[ExamplePair]) -> list[float]:
        scores = scorer.score([Segment(*example, pair=pool.pair) for example in examples])
        return [UNFIT if score.value is None else score.value for score in scores]

    return Grader(scorer.signature, grade, 0.6 * scorer.metric.top)


class GradedPool:
    """A pool whose pairs are cleaned and graded when they are first needed."""

    def __init__(self, pool: Pool, grader: Grader) -> None:
        self.pool, self._grader = pool, grader

    def good(self, examples: Sequence[ExamplePair]) -> list[ExamplePair]:
        """Keep the clean examples that are good in any pool, or in the better half of this one."""
        grades = self._grades(examples)
        least = self._grader.good
        if any(UNFIT < grade < least for grade in grades):
            least = min(least, self._median)
        return [e for e, grade in zip(examples, grades, strict=True) if grade >= least]

    def best_first(self, seed: int) -> list[ExamplePair]:
        """Return the better half of the clean sample in a random order, then the rest by grade."""
        better = [example for example, grade in self._sample.items() if grade >= self._median]
        random.Random(seed).shuffle(better)
        return better + sorted(self._sample, key=lambda e: -self._sample[e])[len(better) :]

    @cached_property
    def _median(self) -> float:
        return median(self._sample.values())

    @cached_property
    def _sample(self) -> dict[ExamplePair, float]:
        """The grades of a sample's clean pairs. No seed changes it, so it is graded only once."""
        pool = self.pool
        drawn = list(dict.fromkeys(pool.sample(SAMPLE_SIZE, 0)))
        graded = zip(drawn, self._grades(drawn), strict=True)
        if not (clean := {example: grade for example, grade in graded if grade > UNFIT}):
            raise InputError(
                f"No pair drawn from {pool.name} is a clean {pool.pair} translation. Are its "
                f"sides the right way round? {option('examples', 'random')} takes pairs as "
                "they are."
            )
        log.info("%d of %d pairs drawn from %s are clean.", len(clean), len(drawn), pool.name)
        return clean

    def _grades(self, examples: Sequence[ExamplePair]) -> list[float]:
        kind = ("grade", RULES_VERSION, self._grader.signature)
        return cached_values(self.pool.store, kind, examples, self._fresh_grades)

    def _fresh_grades(self, examples: list[ExamplePair]) -> list[float]:
        clean = [example for example in examples if is_clean(example, self.pool.pair)]
        values = self._grader.grade(self.pool, clean) if clean else []
        grades = dict(zip(clean, values, strict=True))
        return [grades.get(example, UNFIT) for example in examples]


Pools = Callable[[Pair], GradedPool]
"""It gives the graded pool for a direction."""
