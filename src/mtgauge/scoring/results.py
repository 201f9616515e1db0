"""What a run gives: a stream of results, the totals that grow as they pass, and their list."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from mtgauge.core.errors import counted
from mtgauge.core.segments import Metric, Result, result_values
from mtgauge.core.tabular import Listing, Tabular, with_added
from mtgauge.core.text import word_count
from mtgauge.formats.inputs import Input
from mtgauge.formats.systems import system_column
from mtgauge.formats.tables import cell_text
from mtgauge.scoring.options import EVERYTHING, Keep
from mtgauge.scoring.protocol import Scorer

BINS = 10
MOST_SYSTEMS = 200
"""A column called model may hold anything, such as the names of products."""
COUNTED = {"failed": "failed", "flagged": "flagged", "accept": "accepted", "review": "for review"}
MOST_REASONS = 1000
"""A reason may quote its segment, so there can be as many reasons as there are segments."""


class Totals(Tabular):
    """What a run's results come to. The totals of a run's shards add up to its own."""

    def __init__(
        self, metrics: Sequence[Metric], keep: Keep = EVERYTHING, system_column: str | None = None
    ) -> None:
        self.metrics, self.keep, self._system_column = metrics, keep, system_column
        self.systems: dict[str, Totals] = {}
        """Each system's own totals, where the input has a column that names them."""
        self.signatures: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        """The number of `segments`, and of those `kept`, `failed`, `flagged` or `without_pair`.
        A warning alone does not count as `flagged`."""
        self.segments: Counter[str] = Counter()
        """The number of segments with each `Result.status`."""
        self.words: Counter[str] = Counter()
        """The number of words that triage accepted, and that it sent to review."""
        self.causes: Counter[str] = Counter()
        """Why segments go to review: an error's name, `no score` or `threshold`."""
        self.flags: Counter[str] = Counter()
        self.reasons: Counter[str] = Counter()
        """Why scores are missing."""
        self.bins: Counter[str] = Counter()
        """The first metric's histogram, from "0" up."""
        # These three go by metric.
        self.sums: Counter[str] = Counter()
        self.scored: Counter[str] = Counter()
        self.missing: Counter[str] = Counter()

    def count(self, result: Result) -> None:
        if self._system_column:
            name = cell_text(result.segment.fields.get(self._system_column)).strip()
            self._of_system(name or "(none)").count(result)
        counts, failed, status = self.counts, False, result.status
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
        self.segments[status] += 1
        if result.flags:
            self.flags.update({flag.name for flag in result.flags})
        if errors := {flag.name for flag in result.errors}:
            counts["flagged"] += 1
        if (value := result.score) is not None:
            self.bins[str(max(0, min(int(value / self.metrics[0].top * BINS), BINS - 1)))] += 1
        if status == result.decision:
            self.words[status] += word_count(result.segment)
        if status == "review":
            unscored = any(score.whole_value is None for score in result.scores.values())
            self.causes.update(errors or ["no score" if unscored else "threshold"])

    def _of_system(self, name: str) -> "Totals":
        if name not in self.systems:
            name = name if len(self.systems) < MOST_SYSTEMS else "(others)"
            self.systems.setdefault(name, Totals(self.metrics, self.keep))
        return self.systems[name]

    def _add_reason(self, reason: str, count: int) -> None:
        is_listed = reason in self.reasons or len(self.reasons) < MOST_REASONS
        self.reasons[reason if is_listed else "no score, for other reasons"] += count

    def mean(self, metric: str) -> float | None:
        return self.sums[metric] / self.scored[metric] if self.scored[metric] else None

    @property
    def for_review(self) -> float:
        """The share of the decided segments that triage sent to review."""
        return self.segments["review"] / max(1, self.segments["review"] + self.segments["accept"])

    @property
    def words_saved(self) -> float:
        """The share of the decided words that triage accepted."""
        return self.words["accept"] / max(1, self.words.total())

    def records(self) -> Iterator[dict[str, Any]]:
        for name in (metric.name for metric in self.metrics):
            counts = {"scored": self.scored[name], "missing": self.missing[name]}
            yield {"metric": name, "mean": self.mean(name), **counts}

    def headline(self) -> str:
        counts = self.counts + self.segments
        parts = [counted(counts["segments"], "segment")]
        parts += [f"{name} mean {self.mean(name):.4g}" for name in +self.scored]
        parts += [f"{counts[key]:,} {words}" for key, words in COUNTED.items() if counts[key]]
        return ", ".join(parts)

    def as_json(self) -> dict[str, Any]:
        counters = {name: value for name, value in vars(self).items() if isinstance(value, dict)}
        return counters | {"systems": {name: one.as_json() for name, one in self.systems.items()}}

    def add(self, other: Mapping[str, Any]) -> None:
        """Add what `as_json` gave for other segments."""
        for name, values in other.items():
            if name == "reasons":
                for reason, count in values.items():
                    self._add_reason(reason, count)
            elif name == "systems":
                for system, totals in values.items():
                    self._of_system(system).add(totals)
            elif name == "signatures":
                for metric, signature in values.items():
                    # BLEU's has one part for each tokenizer that it has used.
                    parts = [*self.signatures.get(metric, "").split(), *signature.split()]
                    self.signatures[metric] = " ".join(dict.fromkeys(parts))
            else:
                getattr(self, name).update(values)


class Stream(Iterator[Result]):
    """One run of `score` or `triage`: a result a segment, in order, a chunk in memory at a time.

    The command line and the service render it, and Python collects it into `Results`. The
    `signatures` are final before the first result, and the `totals` after the last. `statement`
    gives the bound on errors in the accepted segments, and is empty where nothing is decided.
    """

    def __init__(
        self,
        results: Iterator[Result],
        segments: Input,
        scorers: Sequence[Scorer],
        keep: Keep = EVERYTHING,
        statement: str = "",
    ) -> None:
        self._results, self.segments, self.scorers = results, segments, scorers
        self.metrics, self.statement = [scorer.metric for scorer in scorers], statement
        self.totals = Totals(self.metrics, keep, system_column(segments.columns))
        self.signatures = {scorer.metric.name: scorer.signature for scorer in scorers}
        self.totals.signatures = self.signatures

    def __next__(self) -> Result:
        self.totals.count(result := next(self._results))
        return result

    def through(self, observer: Callable[[Iterator[Result]], Iterator[Result]]) -> "Stream":
        """Send the results that are still to come past `observer`, and return this stream."""
        self._results = observer(self._results)
        return self


class Results(Listing[Result]):
    """One `Result` a segment, in input order. `scores` and `mean` are the first metric's."""

    def __init__(self, run: Stream) -> None:
        super().__init__(run)
        self.segments, self.scorers, self.metrics = run.segments, run.scorers, run.metrics
        self.signatures, self.statement, self.totals = run.signatures, run.statement, run.totals

    def records(self) -> Iterator[Mapping[str, Any]]:
        for result in self:  # Like a file, a frame has its notes even where all are empty.
            values = result_values(result)
            yield with_added(result.segment.fields, values | {"notes": values.get("notes", [])})

    def headline(self) -> str:
        return self.totals.headline()

    def _narrow(self) -> None:
        self.segments = self.segments.holding([result.segment for result in self])
        self.totals = Totals(self.metrics, self.totals.keep, system_column(self.segments.columns))
        self.totals.signatures = self.signatures
        for result in self:
            self.totals.count(result)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the results, and neither the models nor the input's file."""
        segments = self.segments.holding([result.segment for result in self])
        return vars(self) | {"segments": segments, "scorers": []}

    @property
    def tally(self) -> Totals:
        """The totals of triage's decisions, such as `words_saved`."""
        return self.totals

    @property
    def report(self) -> dict[str, Any]:
        """The segments and words by score band, decision, file and language pair."""
        from mtgauge.scoring.words import WordCounts

        counts = WordCounts(self.segments, self.metrics[0])
        for result in self:
            counts.count(result)
        return counts.report(self.signatures, self.statement)

    @property
    def systems(self) -> dict[str, Totals]:
        """Each system's totals, such as `systems["new"].mean("chrf")`, if the input names any."""
        return self.totals.systems

    def of(self, metric: str) -> list[float | None]:
        return [result.scores[metric].value for result in self]

    @property
    def scores(self) -> list[float | None]:
        return [result.score for result in self]

    @property
    def mean(self) -> float | None:
        """The mean of the scores that are not missing."""
        values = [value for value in self.scores if value is not None]
        return fmean(values) if values else None

    @property
    def flags(self) -> list[list[str]]:
        return [[flag.name for flag in result.flags] for result in self]

    @property
    def decisions(self) -> list[str | None]:
        return [result.decision for result in self]
