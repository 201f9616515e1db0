"""Lets the checks overrule a reference-free 0-100 scorer where they are sure."""

from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mtgauge.checks.failures import is_separator
from mtgauge.checks.rules import CHECKS, checks_without, foresee
from mtgauge.core.segments import Score, Segment
from mtgauge.core.text import is_blank
from mtgauge.models.llm.protocol import Usage
from mtgauge.scoring.protocol import ScorerLike, Wrapper

RULES_VERSION = 3
"""Part of the signature: raise it with any change to what the checks that lower a score find."""


class Penalised(Wrapper):
    """Lowers a flagged segment's score to its check's `score_share`, unless that is `skipped`."""

    def __init__(self, inner: ScorerLike, skipped: Collection[str] = ()) -> None:
        super().__init__(inner)
        self._skipped = sorted(
            name for c in CHECKS if c.score_share < 1 for name in c.flags if name in skipped
        )
        self._checks = [check for check in checks_without(skipped) if 0 < check.score_share < 1]

    @property
    def signature(self) -> str:
        skipped = "".join(f"|no-{name}" for name in self._skipped)
        return f"{self.inner.signature}|rules:{RULES_VERSION}{skipped}"

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        settled = [_settled(segment) for segment in segments]
        asked = [segment for segment, score in zip(segments, settled, strict=True) if not score]
        # The language identifier takes half a second to load, which the model's own loading hides.
        with ThreadPoolExecutor(1) as aside:
            shares = aside.submit(self._shares, asked)
            answers = map(_lowered, self.inner.score(asked) if asked else (), shares.result())
        return [score or next(answers) for score in settled]

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        return self.inner.estimate(segment for segment in segments if not _settled(segment))

    def _shares(self, segments: Sequence[Segment]) -> list[float]:
        """Return the share of its score that each segment keeps."""
        foresee(self._checks, segments)
        return [min((c.score_share for c in self._checks if c(s)), default=1) for s in segments]


def _settled(segment: Segment) -> Score | None:
    """Return the score of a segment that no model need see."""
    if is_blank(segment.source + segment.translation):
        return Score(None, "The source and the translation are both blank.", skipped=True)
    if is_separator(segment):  # A model would only guess.
        if segment.source == segment.translation:
            return Score(100.0)
        return Score(None, "Both sides are only punctuation.", skipped=True)
    if any(check(segment) for check in CHECKS if check.score_share == 0):
        return Score(0.0)
    return None


def _lowered(score: Score, kept: float) -> Score:
    if score.value is None or kept == 1:
        return score
    return replace(score, value=round(score.value * kept, 4))
