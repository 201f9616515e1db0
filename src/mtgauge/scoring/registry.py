"""The table of metrics. A new metric is one module of this package, and one row here.

A row names a function that makes the scorer from a `ScorerSpec`, so that a run imports only the
metrics that it uses.
"""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from pkgutil import resolve_name

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, ModelError, option
from mtgauge.models.llm.protocol import Meter
from mtgauge.scoring.options import LEXICAL, MetricOptions
from mtgauge.scoring.protocol import Scorer, ScorerSpec

METRICS = {
    "gauge": "gauge:make",
    "gauge-fast": "gauge:make",
    "judge": "judge.scorer:make",
    "rules": "rules:Rules",
    **dict.fromkeys(LEXICAL, "lexical.scorer:make"),
    **dict.fromkeys(("comet", "cometkiwi"), "comet:make"),
    **dict.fromkeys(("metricx", "metricx-qe"), "metricx:make"),
}
DOCUMENT = "doc-"
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
DATA_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".jsonl", ".gz")


def is_metric(name: str) -> bool:
    """Whether `name` means a scorer, and so not a column or a file of scores."""
    if inner := _per_document(name):
        return is_metric(inner)
    return name.lower() in METRICS or _is_local_model(name) or _is_hub_id(name)


def make_scorer(
    name: str,
    options: MetricOptions,
    store: Store | None,
    skipped: Collection[str] = (),
    meter: Meter | None = None,
) -> Scorer:
    """Make the scorer for a metric's name, or for a model's folder or Hub id."""
    if inner := _per_document(name):
        from mtgauge.scoring.document import by_document

        return by_document(make_scorer(inner, options, store, skipped, meter), options)
    if name.lower() in METRICS:
        kind = label = name = name.lower()
    else:
        is_path = Path(name).exists()
        label = Path(name).resolve().name if is_path else name.split("@")[0].split("/")[-1]
        kind, name = _kind_of_model(name)
    make: Callable[[ScorerSpec], Scorer] = resolve_name(f"mtgauge.scoring.{METRICS[kind]}")
    return make(ScorerSpec(name, label, options, store, skipped, meter))


def _kind_of_model(name: str) -> tuple[str, str]:
    """Return the metric that runs this folder or Hub id, and the name by which it finds it."""
    from mtgauge.models.gauge.model import find_model
    from mtgauge.scoring import metricx

    if metricx.is_metricx(name, _is_hub_id(name)):
        return "metricx", name
    if folder := find_model(name) or (_is_hub_id(name) and _trained_model_on_hub(name)):
        return "gauge", str(folder.absolute())
    is_comet = Path(name).suffix == ".ckpt" or (Path(name) / "hparams.yaml").is_file()
    if _is_hub_id(name) or (is_comet and Path(name).exists()):
        return "comet", name
    if Path(name).is_dir():
        raise ModelError(
            f"{name} holds neither model.json, as an mtgauge model does, nor hparams.yaml, as a "
            "COMET model does, nor an mT5's config.json, as a MetricX model does."
        )
    if Path(name).is_file():
        raise InputError(
            f"{name} is a file, not a metric. "
            f"Put an input before {option('metrics')}, not after it."
        )
    raise InputError(
        f"'{name}' is not a metric. Choose from {', '.join(METRICS)}, with {DOCUMENT} before any "
        "of them for documents, or name a model's folder or Hub id."
    )


def _trained_model_on_hub(name: str) -> Path | None:
    """Return the downloaded folder, if the repository holds a model that `mtgauge train` made."""
    from mtgauge.core.hub import download

    try:
        download(name, "model.json")
    except ModelError:
        return None
    return download(name, "weights.safetensors").parent


def _per_document(name: str) -> str | None:
    """Return `bleu` for `doc-bleu`, unless a model's folder has that very name."""
    inner = name[len(DOCUMENT) :]
    prefixed = name.lower().startswith(DOCUMENT) and not inner.lower().startswith(DOCUMENT)
    return inner if prefixed and (inner.lower() in METRICS or not _is_local_model(name)) else None


def _is_local_model(name: str) -> bool:
    return Path(name).is_dir() or (Path(name).suffix == ".ckpt" and Path(name).is_file())


def _is_hub_id(name: str) -> bool:
    """Tell whether it is `owner/model`, and cannot be a mistyped path."""
    path = Path(name)
    local = path.parent.is_dir() or path.suffix in DATA_SUFFIXES
    return bool(HUB_ID.fullmatch(name)) and not local
