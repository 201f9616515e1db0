"""How good is a machine translation? Each command of `mtgauge` is a function here.

Names load on first use, so importing the package costs next to nothing.
"""

import importlib
import logging
from typing import TYPE_CHECKING, Any

from mtgauge.errors import InputError, ModelError, MtgaugeError

if TYPE_CHECKING:
    from mtgauge.api.correlate import correlate
    from mtgauge.api.evaluator import Evaluator
    from mtgauge.api.read import read
    from mtgauge.api.score import score
    from mtgauge.api.train import train

__all__ = [
    "Evaluator",
    "InputError",
    "ModelError",
    "MtgaugeError",
    "correlate",
    "read",
    "score",
    "train",
]

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'mtgauge' has no attribute '{name}'")
    return getattr(importlib.import_module(f"mtgauge.api.{name.lower()}"), name)


def __dir__() -> list[str]:
    return __all__
