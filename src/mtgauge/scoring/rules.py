"""The metric `rules`: the checks alone, with no model, for cleaning a large memory or corpus."""

from collections.abc import Sequence

from mtgauge.checks.options import CheckOptions
from mtgauge.checks.run import Checks
from mtgauge.core.segments import Metric, Score, Segment, errors_among
from mtgauge.formats.inputs import Input
from mtgauge.scoring.protocol import Scorer, ScorerSpec

PASSED, FAILED = Score(100.0), Score(0.0)


class Rules(Scorer):
    """A segment scores 0 if a check other than a glossary finds an error in it, and else 100."""

    def __init__(self, spec: ScorerSpec) -> None:
        self.metric = Metric(spec.label, frozenset({"source", "translation"}))
        self.signature: str = f"rules|{Checks(CheckOptions(skip_check=[*spec.skipped])).signature}"
        # That check only warns, and would remember the segments of every run.
        self._checks = checks = Checks(CheckOptions(skip_check=[*spec.skipped, "inconsistent"]))
        self._find_flags = checks.for_input(Input("", 0, (), self.metric.needs, ().__iter__))

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        self._checks.foresee(segments)
        return [FAILED if errors_among(self._find_flags(one)) else PASSED for one in segments]
