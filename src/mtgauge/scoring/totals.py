"""What a run's results come to, gathered as they pass. Those of its shards add up."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.segments import Metric, Result

# Which results to keep, for cleaning a corpus.


@dataclass(frozen=True, kw_only=True)
class Keep:
    keep_above: float | None = None
    """Write only the segments that the first metric scores above this."""
    keep_below: float | None = None
    """Write only those that it scores below this."""
    drop_flagged: bool = False
    """Leave out the segments that fail a check, whatever they score."""

    def __post_init__(self) -> None:
        above, below = self.keep_above, self.keep_below
        if any(bound is not None and not math.isfinite(bound) for bound in (above, below)):
            raise InputError("--keep-above and --keep-below take a number, such as 70.")
        if above is not None and below is not None and above >= below:
            raise InputError(f"No score is both above {above:g} and below {below:g}.")

    @property
    def is_filter(self) -> bool:
        return self.drop_flagged or self.keep_above is not None or self.keep_below is not None

    def __call__(self, result: Result) -> bool:
        """A segment with no score is neither above nor below anything."""
        value, above, below = result.score, self.keep_above, self.keep_below
        return (
            not (self.drop_flagged and result.flags)
            and (above is None or (value is not None and value > above))
            and (below is None or (value is not None and value < below))
        )


EVERYTHING = Keep()


BINS = 10
MOST_REASONS = 1000
"""A reason may quote its segment, so there can be as many as there are segments."""


class Totals:
    def __init__(self, metrics: Sequence[Metric], keep: Keep = EVERYTHING) -> None:
        self.metrics, self.keep = metrics, keep
        self.signatures: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        """Of `segments`, and of those that are `kept`, `failed` or `without_pair`."""
        self.sums: Counter[str] = Counter()
        self.scored: Counter[str] = Counter()
        self.missing: Counter[str] = Counter()
        """These three are by metric."""
        self.flags: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        self.bins: Counter[str] = Counter()
        """The first metric's histogram, from "0" up."""

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self._count(result)
            yield result

    def _count(self, result: Result) -> None:
        counts, failed = self.counts, False
        for name, score in result.scores.items():
            if score.value is None:
                self._add_reason(f"no {name} score: {score.reason}", 1)
                self.missing[name] += score.failed
                failed |= score.failed
            else:
                self.sums[name] += score.value  # type: ignore[assignment]
                self.scored[name] += 1
        counts["segments"] += 1
        counts["kept"] += self.keep(result)
        counts["failed"] += failed
        counts["without_pair"] += result.segment.pair is None
        if result.flags:
            self.flags.update({flag.name for flag in result.flags})
        if (value := result.score) is not None:
            self.bins[str(max(0, min(int(value / self.metrics[0].top * BINS), BINS - 1)))] += 1

    def _add_reason(self, reason: str, count: int) -> None:
        is_listed = reason in self.reasons or len(self.reasons) < MOST_REASONS
        self.reasons[reason if is_listed else "no score, for other reasons"] += count

    def mean(self, metric: str) -> float | None:
        return self.sums[metric] / self.scored[metric] if self.scored[metric] else None

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, dict)}

    def add(self, other: Mapping[str, Any]) -> None:
        """Add what `as_json` gave for other segments."""
        for name in ("counts", "sums", "scored", "missing", "flags", "bins"):
            getattr(self, name).update(other[name])
        for reason, count in other["reasons"].items():
            self._add_reason(reason, count)
        for name, signature in other["signatures"].items():
            # BLEU's has one part for each tokenizer that it has used.
            parts = [*self.signatures.get(name, "").split(), *signature.split()]
            self.signatures[name] = " ".join(dict.fromkeys(parts))
