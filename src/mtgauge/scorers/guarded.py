"""Lets the rules overrule a reference-free 0-100 scorer where they are sure."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mtgauge.checks import failures, language, loops
from mtgauge.checks.rules import Check
from mtgauge.scorers.protocol import Wrapper
from mtgauge.segments import Score, Segment

RULES_VERSION = 2
"""Part of the signature: raise it with any change to what these rules find."""

# The share of its score that a segment keeps. A factor, unlike a cap, keeps failures in order.
KEPT: dict[Check, float] = {
    failures.copied: 0.1,
    language.wrong_language: 0.1,
    loops.repetition: 0.3,
}


class Guarded(Wrapper):
    @property
    def signature(self) -> str:
        return f"{self.inner.signature}|rules:{RULES_VERSION}"

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        settled = [_settled(segment) for segment in segments]
        asked = [segment for segment, score in zip(segments, settled, strict=True) if not score]
        # The language identifier takes half a second to load, which the model's own loading hides.
        with ThreadPoolExecutor(1) as aside:
            shares = aside.submit(lambda: [_kept(segment) for segment in asked])
            answers = map(_lowered, self.inner.score(asked) if asked else (), shares.result())
        return [score or next(answers) for score in settled]


def _settled(segment: Segment) -> Score | None:
    """The score of a segment that no model need see."""
    if failures.is_blank(segment.source + segment.translation):
        return Score(None, "The source and the translation are both blank.", skipped=True)
    return Score(0.0) if failures.empty(segment) or failures.no_source(segment) else None


def _kept(segment: Segment) -> float:
    return min((share for check, share in KEPT.items() if check(segment)), default=1)


def _lowered(score: Score, kept: float) -> Score:
    if score.value is None or kept == 1:
        return score
    return replace(score, value=round(score.value * kept, 4))
