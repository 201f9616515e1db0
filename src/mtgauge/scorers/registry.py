"""From a metric's name to its scorer."""

from pathlib import Path

from mtgauge.errors import InputError
from mtgauge.scorers.cached import Cached
from mtgauge.scorers.guarded import Guarded
from mtgauge.scorers.options import MetricOptions
from mtgauge.scorers.protocol import Scorer
from mtgauge.store import Store

NAMES = ("gauge",)


def is_metric(name: str) -> bool:
    """Whether `name` means a scorer, and so not a column of scores."""
    return name.lower() in NAMES or Path(name).is_dir()


def make_scorer(name: str, options: MetricOptions, store: Store | None) -> Scorer:
    """Each branch imports its own scorer, so that a run loads only what it uses."""
    name = name.lower() if name.lower() in NAMES else name
    from mtgauge.encoder.model import find_model, load_model

    if folder := find_model(name):
        from mtgauge.scorers.gauge import Gauge

        label = name if name in NAMES else Path(name).resolve().name
        return Guarded(Cached(Gauge(label, load_model(folder), options), store))
    raise InputError(
        f"'{name}' is not a metric. Choose from {', '.join(NAMES)}, or name a model's folder."
    )
