"""What the estimator learns from: examples, and their batches of arrays in a seeded order."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from mtgauge.core.segments import Span, chunked
from mtgauge.models.gauge.inputs import SPECIAL_TOKENS, PairTokenizer, Tokens

BATCHES_IN_POOL = 32
UNKNOWN = -1.0
SEVERITIES = {"minor": 0.0, "major": 1.0, "critical": 1.0}

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class Example:
    """A source and a translation, with whatever is known of its quality. Each part is optional."""

    source: str
    translation: str
    low: float = 0.0
    high: float = 100.0
    """The score lies between `low` and `high`; they are equal where it is known."""
    group: str | None = None
    rank: float = 0.5
    """Its rank, from 0 to 1, among the pairs of its `group`, which share raters and a scale."""
    spans: tuple[Span, ...] | None = None
    """The translation's errors. None where nobody looked for them."""
    source_spans: tuple[Span, ...] | None = None
    """The parts of the source that were lost or changed."""
    better: "Example | None" = None
    """A pair that must score higher."""
    alternatives: "tuple[Example, ...]" = ()
    """Other translations of the same source, with which this one is compared by `merit`."""
    merit: float = 0.0
    """Only differences count. Of two translations one apart, the first wins three times in four."""
    weight: float = 1.0

    @property
    def together(self) -> "tuple[Example, ...]":
        """This pair and those that it is compared with, which must share a batch."""
        return (self, self.better) if self.better else (self, *self.alternatives)


def ranks(values: Sequence[float]) -> NDArray[np.float64]:
    """Return each value's rank, scaled to lie between 0 and 1. Ties share their mean rank."""
    scaled: NDArray[np.float64] = (rankdata(values) - 0.5) / len(values)
    return scaled


Row = tuple[Example, Tokens, Tokens]
"""An example, with the tokens of its translation and of its source."""


class BatchPools:
    """The shuffled epochs, cut into pools. A pool is sorted by length and cut into batches.

    A pool is tokenised only when it is asked for, so other processes can prepare the next ones,
    and a resumed run can skip the earlier ones.
    """

    def __init__(
        self,
        epochs: Sequence[Sequence[Example]],
        tokenizer: PairTokenizer,
        batch_size: int,
        max_tokens: int,
        seed: int,
    ) -> None:
        rng = random.Random(seed)
        order = [example for epoch in epochs for example in rng.sample(epoch, len(epoch))]
        self._pools = list(chunked(order, batch_size * BATCHES_IN_POOL))
        self._tokenizer, self._batch_size, self._max_tokens = tokenizer, batch_size, max_tokens
        self.steps = -(-len(order) // batch_size)
        groups = sorted({example.group for example in order if example.group is not None})
        self.groups: Mapping[str, int] = {name: index for index, name in enumerate(groups)}

    def __len__(self) -> int:
        return len(self._pools)

    def __getitem__(self, index: int) -> list[Arrays]:
        examples = self._pools[index]
        rows = iter(self._rows([one for example in examples for one in example.together]))
        units = [list(islice(rows, len(example.together))) for example in examples]
        units.sort(key=lambda unit: max(len(t.ids) + len(s.ids) for _, t, s in unit))
        batches = [self._arrays(chunk) for chunk in chunked(units, self._batch_size)]
        random.Random(index).shuffle(batches)
        return batches

    def _rows(self, examples: Sequence[Example]) -> list[Row]:
        translations = self._tokenizer.split([example.translation for example in examples])
        sources = self._tokenizer.split([example.source for example in examples])
        return [
            (e, *self._truncated(t, s))
            for e, t, s in zip(examples, translations, sources, strict=True)
        ]

    def _truncated(self, *sides: Tokens) -> tuple[Tokens, Tokens]:
        """Cut a pair that is too long, so that the same share of each side is left."""
        share = (self._max_tokens - SPECIAL_TOKENS) / max(1, sum(len(side.ids) for side in sides))
        ends = (int(len(side.ids) * min(share, 1)) for side in sides)
        first, second = (
            Tokens(side.text, side.ids[:end], side.offsets[:end])
            for side, end in zip(sides, ends, strict=True)
        )
        return first, second

    def _arrays(self, units: Sequence[Sequence[Row]]) -> Arrays:
        rows = [row for unit in units for row in unit]
        batch = self._tokenizer.join([(t.ids, s.ids) for _, t, s in rows], multiple=8)
        tags = np.full((*batch.ids.shape, 2), UNKNOWN, np.float32)
        for index, (example, translation, source) in enumerate(rows):
            _tag(tags[index, 1:], translation, example.spans)
            _tag(tags[index, len(translation.ids) + 2 :], source, example.source_spans)
        examples = [example for example, _, _ in rows]
        numbers = [(e.low / 100, e.high / 100, e.rank, e.weight, e.merit) for e in examples]
        compared = [
            two
            for first, example in enumerate(examples)
            for two in combinations(range(first, first + 1 + len(example.alternatives)), 2)
        ]
        return {
            "ids": batch.ids,
            "sides": batch.sides,
            "tags": tags,
            "numbers": np.array(numbers, np.float32),
            "group": np.array([self.groups.get(e.group or "", -1) for e in examples]),
            # An example's better version is the row after it.
            "worse": np.flatnonzero([example.better is not None for example in examples]),
            "compared": np.array(compared, int).reshape(-1, 2),
        }


def _tag(tags: NDArray[np.float32], tokens: Tokens, spans: Sequence[Span] | None) -> None:
    """Fill tags[token] with whether it is wrong and, where that is known, whether badly."""
    if spans is None or not tokens.ids:
        return
    starts, ends = np.array(tokens.offsets).T
    tags = tags[: len(starts)]
    tags[:, 0] = 0
    for span in spans:
        tags[(starts < span.end) & (ends > span.start)] = 1, SEVERITIES.get(span.severity, UNKNOWN)
