"""How good is a machine translation? Each command of `mtgauge` is a function here.

Names load on first use, so importing the package costs next to nothing.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from mtgauge.core.errors import HANDLER, InputError, ModelError, MtgaugeError, MtgaugeWarning

if TYPE_CHECKING:
    from mtgauge.api import dry_run, score, write
    from mtgauge.cluster.run import score_on_ray
    from mtgauge.comparing.correlate import correlate
    from mtgauge.comparing.run import compare
    from mtgauge.core.segments import Metric, Score, Segment
    from mtgauge.formats.read import read
    from mtgauge.scoring.evaluator import Evaluator
    from mtgauge.scoring.protocol import Scorer
    from mtgauge.server.run import serve
    from mtgauge.training.run import train
    from mtgauge.translating.run import translate
    from mtgauge.triaging.calibrate import calibrate
    from mtgauge.triaging.run import triage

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
    "Evaluator": "scoring.evaluator",
    "Metric": "core.segments",
    "Score": "core.segments",
    "Scorer": "scoring.protocol",
    "Segment": "core.segments",
    "calibrate": "triaging.calibrate",
    "compare": "comparing.run",
    "correlate": "comparing.correlate",
    "dry_run": "api",
    "read": "formats.read",
    "score": "api",
    "score_on_ray": "cluster.run",
    "serve": "server.run",
    "train": "training.run",
    "translate": "translating.run",
    "triage": "triaging.run",
    "write": "api",
}

logging.getLogger(__name__).addHandler(HANDLER)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mtgauge' has no attribute '{name}'")
    return getattr(importlib.import_module(f"mtgauge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
