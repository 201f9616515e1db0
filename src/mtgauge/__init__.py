"""How good is a machine translation? Each command of `mtgauge` is a function here.

Names load on first use, so importing the package costs next to nothing.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from mtgauge.core.errors import HANDLER, InputError, ModelError, MtgaugeError, MtgaugeWarning

if TYPE_CHECKING:
    from mtgauge.api import (
        calibrate,
        check,
        compare,
        correlate,
        dry_run,
        fix,
        read,
        rerank,
        sample,
        score,
        score_on_ray,
        serve,
        train,
        translate,
        triage,
        write,
    )
    from mtgauge.core.segments import Metric, Score, Segment
    from mtgauge.scoring.evaluator import Evaluator
    from mtgauge.scoring.protocol import Scorer
    from mtgauge.translating.protocol import Source, Translation, Translator
    from mtgauge.triaging.run import Triage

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
    "Source",
    "Translation",
    "Translator",
    "Triage",
    "calibrate",
    "check",
    "compare",
    "correlate",
    "dry_run",
    "fix",
    "read",
    "rerank",
    "sample",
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
    "Source": "translating.protocol",
    "Translation": "translating.protocol",
    "Translator": "translating.protocol",
    "Triage": "triaging.run",
}
"""Where the public names stand that are not in `api`."""

logging.getLogger(__name__).addHandler(HANDLER)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mtgauge' has no attribute '{name}'")
    return getattr(importlib.import_module(f"mtgauge.{_MODULES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
