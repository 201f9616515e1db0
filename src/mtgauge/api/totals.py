"""What a run's results come to, gathered as they pass. Those of its shards add up."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mtgauge.api.keep import EVERYTHING, Keep
from mtgauge.segments import Metric, Result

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
