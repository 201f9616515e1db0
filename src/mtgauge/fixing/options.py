"""The options of `fix`. This module loads nothing heavy."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.options import changed
from mtgauge.scoring.options import ReferenceFreeOptions
from mtgauge.translating.options import EngineOptions

if TYPE_CHECKING:
    from mtgauge.formats.inputs import Input
    from mtgauge.scoring.custom import MetricLike
    from mtgauge.translating.protocol import Translator
    from mtgauge.triaging.policy import Policy

MARGIN = 8.0
"""What a repair must gain, in points out of 100, to stand clear of the score's noise.

`python -m benchmarks.fix margin` chooses it for `gauge`.
"""


@dataclass(frozen=True, kw_only=True)
class RepairOptions:
    threshold: float | None = None
    """Repair what scores below this or fails a check. That of triage unless given."""
    margin: float | None = None
    """The score that a repair must gain, unless it clears an error."""
    cascade: str | None = None
    """The policy's second metric, if it has moved."""
    cascade_budget: int | None = None
    """The most segments to send to the second metric."""
    style: str | None = None
    """An instruction for every request, such as "Use the formal Sie."."""
    temperature: float = 0.0
    """The temperature of an LLM."""
    seed: int = 0
    """Fixes an LLM's samples."""

    def __post_init__(self) -> None:
        if self.margin is not None and not 0 <= self.margin < math.inf:
            raise InputError(f"{option('margin')} must be 0 or more, not {self.margin:g}.")


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    """All that a run of `fix` is told, apart from its input and its outputs."""

    edits: "PathLike | Input | None"
    engine: "str | Translator | None"
    policy: "Policy | PathLike | None"
    metric: "MetricLike | None"
    dry_run: bool
    repair: RepairOptions
    checks: CheckOptions
    engines: EngineOptions
    models: ReferenceFreeOptions

    def __post_init__(self) -> None:
        if (self.edits is None) == (self.engine is None):
            raise InputError(
                f"Give either {option('edits')}, with a reviewer's verdicts, "
                f"or an {option('engine')} that makes repairs."
            )
        if self.engine is None:
            given = [name for name in ("policy", "metric", "dry_run") if getattr(self, name)]
            given += ["glossary"] if self.checks.glossary else []
            if unused := [*given, *changed(self.repair, self.engines, self.models)]:
                raise InputError(
                    f"{option(unused[0])} has no effect here: it is for {option('engine')}."
                )
