"""Lets the rules overrule a reference-free 0-100 scorer where they are sure."""

from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from mtgauge.checks import failures, language
from mtgauge.core.segments import Flag, Score, Segment
from mtgauge.core.text import is_blank
from mtgauge.models.llm.protocol import Usage
from mtgauge.scoring.protocol import ScorerLike, Wrapper

RULES_VERSION = 3
"""Part of the signature: raise it with any change to what these rules find."""

# The share of its score that a segment keeps. A factor, unlike a cap, keeps failures in order.
KEPT: dict[str, tuple[Callable[[Segment], Flag | None], float]] = {
    "copied": (failures.copied, 0.1),
    "wrong-language": (language.wrong_language, 0.1),
    "repetition": (failures.repetition, 0.3),
}


class Guarded(Wrapper):
    """`skipped` names the checks of `--skip-check`, which then lower no score."""

    def __init__(self, inner: ScorerLike, skipped: Collection[str] = ()) -> None:
        super().__init__(inner)
        self._skipped = sorted(KEPT.keys() & set(skipped))
        self._rules = [rule for name, rule in KEPT.items() if name not in self._skipped]

    @property
    def signature(self) -> str:
        skipped = "".join(f"|no-{name}" for name in self._skipped)
        return f"{self.inner.signature}|rules:{RULES_VERSION}{skipped}"

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        settled = [_settled(segment) for segment in segments]
        asked = [segment for segment, score in zip(segments, settled, strict=True) if not score]
        # The language identifier takes half a second to load, which the model's own loading hides.
        with ThreadPoolExecutor(1) as aside:
            shares = aside.submit(lambda: [self._kept(segment) for segment in asked])
            answers = map(_lowered, self.inner.score(asked) if asked else (), shares.result())
        return [score or next(answers) for score in settled]

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        return self.inner.estimate(segment for segment in segments if not _settled(segment))

    def _kept(self, segment: Segment) -> float:
        found = {check: share for check, share in self._rules if segment.checked(check)}
        return min(found.values(), default=1)


def _settled(segment: Segment) -> Score | None:
    """Return the score of a segment that no model need see."""
    if is_blank(segment.source + segment.translation):
        return Score(None, "The source and the translation are both blank.", skipped=True)
    if failures.is_separator(segment):  # A model would only guess.
        if segment.source == segment.translation:
            return Score(100.0)
        return Score(None, "Both sides are only punctuation.", skipped=True)
    if segment.checked(failures.empty) or segment.checked(failures.no_source):
        return Score(0.0)
    return None


def _lowered(score: Score, kept: float) -> Score:
    if score.value is None or kept == 1:
        return score
    return replace(score, value=round(score.value * kept, 4))
