"""How much of the work triage has saved, counted as the results pass."""

from collections import Counter
from collections.abc import Iterable, Iterator

from mtgauge.checks.words import word_count
from mtgauge.policy.decide import whole_value
from mtgauge.segments import Result


class Tally:
    """Segments and words by decision. Locked and blank segments are nobody's work: `left_alone`."""

    def __init__(self) -> None:
        self.segments: Counter[str | None] = Counter()
        self.words: Counter[str | None] = Counter()
        self.causes: Counter[str] = Counter()
        """Why segments go to review: a check's name, `no score` or `threshold`."""
        self.failures: Counter[str] = Counter()
        """The segments with a score that failed, by its reason."""
        self.left_alone = self.asked = 0

    def watch(self, results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            self._add(result)
            yield result

    def _add(self, result: Result) -> None:
        if result.left_alone:
            self.left_alone += 1
            return
        self.segments[result.decision] += 1
        self.words[result.decision] += word_count(result.segment)
        self.asked += len(result.scores) > 1
        self.failures.update(
            f"no {n} score: {s.reason}" for n, s in result.scores.items() if s.failed
        )
        if result.decision == "review":
            missing = any(whole_value(score) is None for score in result.scores.values())
            flags = {flag.name for flag in result.flags}
            self.causes.update(flags or ["no score" if missing else "threshold"])

    @property
    def for_review(self) -> float:
        """The share of segments."""
        return self.segments["review"] / max(1, self.segments.total())

    @property
    def words_saved(self) -> float:
        return self.words["accept"] / max(1, self.words.total())
