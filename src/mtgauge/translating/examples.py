"""The six ways of Hendy et al. (2023) to pick examples. No text is ever its own example."""

import hashlib
import heapq
import logging
import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain, islice
from statistics import median
from zlib import crc32

from mtgauge.checks import failures
from mtgauge.core.cache import cached_values
from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.identify import is_language
from mtgauge.core.languages import Pair, best_tags, language_of, standard_tag
from mtgauge.core.segments import Role, Segment, chunked
from mtgauge.core.text import is_blank
from mtgauge.formats.bilingual.content import UnitSegment
from mtgauge.formats.inputs import Input
from mtgauge.formats.read import read
from mtgauge.formats.tables import ColumnError
from mtgauge.formats.text import InputFile
from mtgauge.models import embeddings
from mtgauge.models.embeddings import Embedder
from mtgauge.models.llm.text import CONTROL_TOKEN
from mtgauge.models.retrieval import Entry, ExamplePair, Pool, terms, wording
from mtgauge.scoring.protocol import Scorer
from mtgauge.translating.protocol import Source

# Cleans a pool: rules first, then a grade from LaBSE or a metric.
#
# A pair is graded when a strategy first reaches it, and the verdict is kept with the pool. Grading
# a million pairs ahead would take hours, and a run shows only a few of them.


RULES_VERSION = 1
LONGEST, FEWEST_TERMS = 600, 2
SAMPLE = 1000
UNFIT = -1.0

log = logging.getLogger(__name__)


def is_clean(example: ExamplePair, pair: Pair) -> bool:
    """Of a fit length, no copy, no loop, and each side in its language."""
    source, target = example
    if max(map(len, example)) > LONGEST or len(words := terms(source)) < FEWEST_TERMS:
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
    def __init__(self, pool: Pool, grader: Grader) -> None:
        self.pool, self._grader = pool, grader

    def good(self, examples: Sequence[ExamplePair]) -> list[ExamplePair]:
        """Those that are clean, and either good in any pool or in the better half of this one."""
        grades = self._grades(examples)
        least = self._grader.good
        if any(UNFIT < grade < least for grade in grades):
            least = min(least, self._median)
        return [e for e, grade in zip(examples, grades, strict=True) if grade >= least]

    def best_first(self, seed: int) -> list[ExamplePair]:
        """The better half of the clean sample in a random order, and then the rest by grade."""
        better = [example for example, grade in self._sample.items() if grade >= self._median]
        random.Random(seed).shuffle(better)
        return better + sorted(self._sample, key=lambda e: -self._sample[e])[len(better) :]

    @cached_property
    def _median(self) -> float:
        return median(self._sample.values())

    @cached_property
    def _sample(self) -> dict[ExamplePair, float]:
        """The same under every seed, so that it is graded once."""
        pool = self.pool
        drawn = list(dict.fromkeys(pool.sample(SAMPLE, 0)))
        graded = zip(drawn, self._grades(drawn), strict=True)
        if not (clean := {example: grade for example, grade in graded if grade > UNFIT}):
            raise InputError(
                f"No pair drawn from {pool.name} is a clean {pool.pair} translation. Are its "
                "sides the right way round? --examples random takes pairs as they are."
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


# Any bilingual file as a pool of examples or as a memory.


SOURCE: tuple[Role, ...] = ("source",)


class PoolFiles:
    """One bilingual file, or line-aligned sources, targets and document ids."""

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

    def _entries(self, pair: Pair) -> Iterator[Entry]:
        segments = self._read(pair)
        turned = _directions(segments, pair)
        sample = [example for example, _ in islice(_entries(segments, turned), 50)]
        forward, backward = (
            sum(False not in map(is_language, example, way) for example in sample)
            for way in (pair, pair[::-1])
        )
        if backward > 2 * forward + 1:
            raise InputError(
                f"{segments.name} reads as {Pair(*pair[::-1])}, not {pair}. Swap its two sides, "
                "or head its columns with their language tags."
            )
        return _entries(segments, turned)

    def _read(self, pair: Pair) -> Input:
        first, *others = (file.path for file in self._files)
        opened = partial(read, encoding=self._encoding)
        if others:
            return opened(source=first, translation=others[0], documents=(*others, None)[1])
        try:
            segments = opened(first, needs=SOURCE, pair=str(pair))
        except ColumnError as error:
            cells = next(self._files[0].lines(), "").split("\t")
            if len(cells) != 2 or _are_language_tags(cells, pair):
                raise self._no_sides(pair) from error
            # A parallel corpus usually has two columns and no header.
            return opened(first, header=False, source_column="1", translation_column="2")
        if not segments.roles & {"translation", "reference"}:
            raise self._no_sides(pair)
        # A reader lets a user's zh pick a column zh-TW, which is no reason to answer from it.
        tagged = [c for c in segments.columns if language_of(c) == language_of(pair.target)]
        if tagged and not segments.localisation and not best_tags(pair.target, tagged):
            raise InputError(f"{segments.name} holds {', '.join(tagged)}, not {pair.target}.")
        return segments

    def _no_sides(self, pair: Pair) -> InputError:
        return InputError(
            f"Cannot tell the sources and translations in {self._files[0].name}. Head their "
            f"columns source and target, or {pair.source} and {pair.target}."
        )


def _are_language_tags(cells: Sequence[str], pair: Pair) -> bool:
    """Whether a first row names its languages, as `en, fr` does and `Yes, Ja` does not."""
    tags = [cell.strip() for cell in cells]
    named = {language_of(tag) for tag in tags if not tag.istitle()}
    return all(map(standard_tag, tags)) and not named.isdisjoint(map(language_of, pair))


def _directions(segments: Input, pair: Pair) -> dict[Pair | None, bool]:
    """The file's directions that serve `pair`, each with whether it must be turned round.

    The target's region and script must agree. The source's need not, as its text is compared.
    """
    source = language_of(pair.source)
    stated = {segment.pair for segment in segments if segment.pair}
    forward = {own: own.target for own in stated if language_of(own.source) == source}
    backward = {own: own.source for own in stated if language_of(own.target) == source}
    best = best_tags(pair.target, [*forward.values(), *backward.values()])
    turned: dict[Pair | None, bool] = {own: True for own, tag in backward.items() if tag in best}
    return turned | {own: False for own, tag in forward.items() if tag in best} | {None: False}


def _entries(segments: Input, turned: dict[Pair | None, bool]) -> Iterator[Entry]:
    """A reference counts before a translation. One that waits for review is left out."""
    for segment in segments:
        target = next(iter(segment.references), segment.translation)
        sides = segment.source.strip(), target.strip()
        usable = segment.skipped in (None, "locked") and not any(map(is_blank, sides))
        waiting = isinstance(segment, UnitSegment) and segment.unseen == "waiting"
        if usable and not waiting and segment.pair in turned:
            yield ExamplePair(*(sides[::-1] if turned[segment.pair] else sides)), segment.document


Pools = Callable[[Pair], GradedPool]
Candidates = Callable[[Sequence[Source]], Iterable[ExamplePair]]
"""A strategy: the examples for a window, the most wanted first, and lazily."""

SPARE = 1000
"""How many pairs or documents a fixed set holds, for those that are the input's own."""
RERANKED, SEARCHED = 64, 256
REMEMBERED = 1000


def pick(candidates: Candidates, window: Sequence[Source], count: int) -> list[ExamplePair]:
    """The first `count` candidates that repeat neither each other nor a text of the window.

    One that spells out a control token could end its turn, and is passed over.
    """
    seen = {wording(source.text) for source in window}

    def fresh() -> Iterator[ExamplePair]:
        for example in candidates(window):
            key = wording(example.source)
            if key not in seen and not any(map(CONTROL_TOKEN.search, example)):
                seen.add(key)
                yield example

    return list(islice(fresh(), count))


def _fixed(make: Callable[[Pair], list[ExamplePair]]) -> Candidates:
    """One set for each direction, so that its prompts all start alike."""
    made = cache(make)
    return lambda window: made(window[0].pair)


def at_random(pools: Pools, seed: int) -> Candidates:
    """RR: drawn from the raw pool."""
    return _fixed(lambda pair: pools(pair).pool.sample(SPARE, seed))


def by_quality(pools: Pools, seed: int) -> Candidates:
    """QR: drawn from the better half of the cleaned pool."""
    return _fixed(lambda pair: pools(pair).best_first(seed))


def across_documents(pools: Pools, seed: int) -> Candidates:
    """DR: a sentence from each of several documents, and more only if they are too few."""

    def make(pair: Pair) -> list[ExamplePair]:
        chance, documents = random.Random(seed), pools(pair).pool.sample_documents(SPARE, seed)
        drawn = [chance.sample(document, min(len(document), 200)) for document in documents]
        return [one[turn] for turn in range(200) for one in drawn if turn < len(one)][:SPARE]

    return _fixed(make)


def document_start(pools: Pools, seed: int, count: int) -> Candidates:
    """DF: the first sentences of one document: one that has enough, and none of the window's."""

    @cache
    def starts(pair: Pair) -> list[list[ExamplePair]]:
        documents = pools(pair).pool.sample_documents(SPARE, seed)
        return sorted((document[:count] for document in documents), key=len, reverse=True)

    def candidates(window: Sequence[Source]) -> list[ExamplePair]:
        own, all_starts = {wording(source.text) for source in window}, starts(window[0].pair)
        apart = (s for s in all_starts if own.isdisjoint(wording(e.source) for e in s))
        return next(apart, all_starts[0])

    return candidates


def by_likeness(pools: Pools, seed: int, embedder: Embedder | None) -> Candidates:
    """QS: the closest in wording, reranked by meaning. QR makes up for too few."""
    others = by_quality(pools, seed)

    def candidates(window: Sequence[Source]) -> Iterator[ExamplePair]:
        graded, text = pools(window[0].pair), " ".join(source.text for source in window)
        found = graded.pool.search(text, SEARCHED)
        if embedder and (first := found[:RERANKED]):
            vectors = embedder.embed([text, *(e.source for e in first)], graded.pool.store)
            order = (-vectors[1:] @ vectors[0]).argsort(kind="stable")
            found[:RERANKED] = [first[row] for row in order]
        yield from chain.from_iterable(map(graded.good, chunked(found, 8)))
        yield from others(window)

    return candidates


class History:
    """DH: drawn from the run's own clean translations so far, and from `others` until then."""

    def __init__(self, others: Candidates | None, seed: int, count: int) -> None:
        self._others, self._seed, self._count = others, seed, count
        self._past: dict[Pair, deque[ExamplePair]] = defaultdict(lambda: deque(maxlen=REMEMBERED))

    def add(self, source: Source, translation: str) -> None:
        if is_clean(example := ExamplePair(source.text.strip(), translation.strip()), source.pair):
            self._past[source.pair].append(example)

    def __call__(self, window: Sequence[Source]) -> Iterator[ExamplePair]:
        # Ranking by a hash, unlike a shuffle, keeps most prompts as they were when a rerun adds
        # a translation that had failed, and so keeps their stored replies.
        first = window[0]
        salt = crc32(f"{self._seed} {first.document or first.text}".encode()) | 1
        yield from heapq.nsmallest(
            2 * self._count + len(window),
            self._past[first.pair],
            key=lambda example: crc32(example.source.encode()) * salt % 2**32,
        )
        if self._others:
            yield from self._others(window)
