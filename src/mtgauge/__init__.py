"""How good is a machine translation? Each command of `mtgauge` is a function here.

Names load on first use, so importing the package costs next to nothing.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from mtgauge.errors import InputError, ModelError, MtgaugeError
from mtgauge.notices import HANDLER, MtgaugeWarning

if TYPE_CHECKING:
    from mtgauge.api.calibrate import calibrate
    from mtgauge.api.compare import compare
    from mtgauge.api.correlate import correlate
    from mtgauge.api.dry_run import dry_run
    from mtgauge.api.evaluator import Evaluator
    from mtgauge.api.read import read
    from mtgauge.api.score import score
    from mtgauge.api.score_on_ray import score_on_ray
    from mtgauge.api.serve import serve
    from mtgauge.api.train import train
    from mtgauge.api.translate import translate
    from mtgauge.api.triage import triage
    from mtgauge.api.write import write
    from mtgauge.scorers.protocol import Scorer
    from mtgauge.segments import Metric, Score, Segment

__all__ = [
    "Evaluator",
    "InputError",
    "Metric",
    "ModelError",
    "MtgaugeError",
    "MtgaugeWarning",
    "Score",
    "Scorer",
    "Segment",
    "calibrate",
    "compare",
    "correlate",
    "dry_run",
    "read",
    "score",
    "score_on_ray",
    "serve",
    "train",
    "translate",
    "triage",
    "write",
]
_MODULES = {
    "Metric": "segments",
    "Score": "segments",
    "Scorer": "scorers.protocol",
    "Segment": "segments",
}
"""Where the names stand that have no module of their own in `api`."""

logging.getLogger(__name__).addHandler(HANDLER)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mtgauge' has no attribute '{name}'")
    module = _MODULES.get(name, f"api.{name.lower()}")
    return getattr(importlib.import_module(f"mtgauge.{module}"), name)


def __dir__() -> list[str]:
    return __all__
