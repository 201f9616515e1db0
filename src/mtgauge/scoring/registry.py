"""From a metric's name to its scorer."""

import re
from collections.abc import Collection
from pathlib import Path

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, ModelError, option
from mtgauge.models.comet.files import ALIASES
from mtgauge.models.llm.protocol import Meter
from mtgauge.scoring import metricx
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Scorer

LEXICAL = ("bleu", "chrf", "chrf++", "ter")
NAMES = ("gauge", "judge", *LEXICAL, *ALIASES, *metricx.ALIASES)
DOCUMENT = "doc-"
HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")
DATA_SUFFIXES = (".txt", ".tsv", ".csv", ".json", ".jsonl", ".gz")


def is_metric(name: str) -> bool:
    """Whether `name` means a scorer, and so not a column or a file of scores."""
    if inner := _per_document(name):
        return is_metric(inner)
    return name.lower() in NAMES or _is_local_model(name) or _is_hub_id(name)


def make_scorer(
    name: str,
    options: MetricOptions,
    store: Store | None,
    skipped: Collection[str] = (),
    meter: Meter | None = None,
) -> Scorer:
    """`skipped` names checks that are to lower no score. A judge shares the budget of `meter`.

    Each branch imports its own scorer, so that a run loads only what it uses.
    """
    if inner := _per_document(name):
        from mtgauge.scoring.document import by_document

        return by_document(make_scorer(inner, options, store, skipped, meter), options)
    name = name.lower() if name.lower() in NAMES else name
    if name in LEXICAL:
        from mtgauge.scoring.lexical.scorer import Lexical

        return Lexical(name, options)
    if name == "judge":
        from mtgauge.scoring.judge import make_judge

        return make_judge(options, store, skipped, meter)
    return _model_scorer(name, options, store, skipped)


def _model_scorer(
    name: str, options: MetricOptions, store: Store | None, skipped: Collection[str]
) -> Scorer:
    from mtgauge.models.gauge.model import find_model, load_model

    label = Path(name).resolve().name if Path(name).exists() else name.split("@")[0].split("/")[-1]
    label = name if name in NAMES else label
    if name in metricx.ALIASES or metricx.is_metricx(name, _is_hub_id(name)):
        return metricx.MetricX(label, name, options, store)
    folder = None if name in ALIASES else find_model(name)
    if not folder and _is_hub_id(name):
        folder = _own_model_on_hub(name)
    if folder:
        from mtgauge.scoring.cached import Cached
        from mtgauge.scoring.gauge import Gauge, KnownLanguages
        from mtgauge.scoring.penalties import Penalised

        model = load_model(folder)
        penalised = Penalised(Cached(Gauge(label, model, options), store), skipped)
        return KnownLanguages(penalised, model.shape.languages)
    is_comet = Path(name).suffix == ".ckpt" or (Path(name) / "hparams.yaml").is_file()
    if name in ALIASES or _is_hub_id(name) or (is_comet and Path(name).exists()):
        from mtgauge.scoring.comet import Comet

        return Comet(label, ALIASES.get(name, name), options, store)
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
        f"'{name}' is not a metric. Choose from {', '.join(NAMES)}, with {DOCUMENT} before any "
        "of them for documents, or name a model's folder or Hub id."
    )


def _own_model_on_hub(name: str) -> Path | None:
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
    return inner if prefixed and (inner.lower() in NAMES or not _is_local_model(name)) else None


def _is_local_model(name: str) -> bool:
    return Path(name).is_dir() or (Path(name).suffix == ".ckpt" and Path(name).is_file())


def _is_hub_id(name: str) -> bool:
    """Tell whether it is `owner/model`, and cannot be a mistyped path."""
    path = Path(name)
    local = path.parent.is_dir() or path.suffix in DATA_SUFFIXES
    return bool(HUB_ID.fullmatch(name)) and not local
