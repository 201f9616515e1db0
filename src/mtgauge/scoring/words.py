"""The report for a manager: a job's words by score band, decision, file and language."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.segments import Metric, Result
from mtgauge.core.text import word_count
from mtgauge.core.versioned import JsonFormat
from mtgauge.formats.inputs import Input
from mtgauge.formats.job import parts_of

BANDS = 10
NO_SCORE, NO_PAIR = "no score", "unknown"
FORMAT = JsonFormat(
    what="a report", remedy="mtgauge triage makes one.", version=1, name="mtgauge-report"
)


class WordCounts:
    """Counts the results of one input, which must come in order. It keeps 12 bytes a segment."""

    def __init__(self, segments: Input, metric: Metric) -> None:
        self._metric = metric
        self._files = chain.from_iterable(repeat(p.name, len(p)) for p in parts_of(segments))
        self._groups: dict[tuple[str, str, str], tuple[array[float], array[int]]]
        self._groups = defaultdict(lambda: (array("d"), array("I")))
        """Each segment's score and words, by file, language pair and status."""

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        """Count the results as they pass."""
        for result in results:
            self.count(result)
            yield result

    def count(self, result: Result) -> None:
        key = next(self._files), str(result.segment.pair or NO_PAIR), result.status
        scores, words = self._groups[key]
        scores.append(math.nan if result.score is None else result.score)
        words.append(word_count(result.segment))

    def scores(self, status: str | None = None) -> NDArray[np.float64]:
        """Return the scores that are not missing, of all segments or of those with a status."""
        groups = (group for key, group in self._groups.items() if status in (None, key[2]))
        every: NDArray[np.float64] = np.concatenate(
            [np.empty(0), *(np.asarray(scores) for scores, _ in groups)]
        )
        return every[~np.isnan(every)]

    def edges(self, bins: int) -> NDArray[np.float64]:
        """Divide the metric's usual range, or the scores' own where they do not suit it."""
        every, top = self.scores(), self._metric.top
        tops = [top] if self._metric.lexical or not every.size or every.max() > 1 else [1, top]
        fitting = [t for t in tops if not every.size or 0 <= every.min() <= every.max() <= t]
        return np.histogram_bin_edges(every, bins, (0, fitting[0]) if fitting else None).round(10)

    def report(self, signatures: dict[str, str], statement: str) -> dict[str, Any]:
        """Return the report as JSON values. `rows` has every combination, and the rest are sums.

        A band holds its lower edge, and the last one its upper edge too.
        """
        edges = self.edges(BANDS)
        bands = [*(f"{low:.3g} to {high:.3g}" for low, high in pairwise(edges)), NO_SCORE]
        rows: list[dict[str, Any]] = []
        for (file, pair, status), (scores, words) in self._groups.items():
            index = np.where(np.isnan(scores), BANDS, np.digitize(scores, edges[1:-1]))
            counts, sums = np.bincount(index), np.bincount(index, words)
            rows += [
                {"file": file, "lp": pair, "band": bands[n], "decision": status}
                | {"segments": int(counts[n]), "words": int(sums[n])}
                for n in np.flatnonzero(counts)
            ]
        statuses = ["accept", "review", "skipped"] if statement else []
        statuses = list(dict.fromkeys([*statuses, *sorted(row["decision"] for row in rows)]))

        def summed(part: list[dict[str, Any]]) -> dict[str, Any]:
            by_status = {s: _sums([row for row in part if row["decision"] == s]) for s in statuses}
            return _sums(part) | by_status

        def by(key: str, order: Iterable[str] = ()) -> list[dict[str, Any]]:
            parts: dict[str, list[dict[str, Any]]] = {name: [] for name in order}
            for row in rows:
                parts.setdefault(row[key], []).append(row)
            return [{key: name, **summed(part)} for name, part in parts.items() if part]

        best_first = bands[-2::-1] if self._metric.higher_is_better else bands[:-1]
        return {
            "metric": self._metric.name,
            "signatures": signatures,
            "statement": statement,
            "total": summed(rows),
            "bands": by("band", best_first),
            "languages": by("lp"),
            "files": by("file"),
            "rows": rows,
        }


def _sums(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {unit: sum(row[unit] for row in rows) for unit in ("segments", "words")}
