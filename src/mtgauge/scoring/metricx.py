"""A MetricX checkpoint as a scorer: error points from 0 to 25, and lower is better."""

import json
import logging
import math
import re
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, ModelError, needs_extra, option
from mtgauge.core.segments import Metric, Role, Score, Segment
from mtgauge.scoring.cached import Cached
from mtgauge.scoring.learned import TorchScorer, WholeSegments
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Scorer, ScorerSpec

if TYPE_CHECKING:
    import torch

    from mtgauge.models.metricx import MetricXFiles, MetricXModel

HYBRID = "google/metricx-24-hybrid-large-v2p6"
ALIASES = {"metricx": HYBRID, "metricx-qe": HYBRID}
"""The second ignores references, so that one table can show the model with and without them."""
VERSION_IN_NAME = re.compile(r"metricx[-_]?(24|23[-_]qe|23)", re.IGNORECASE)
WORST = 25.0

NOTHING_TO_COMPARE = Score(None, "It has neither a source nor a reference.", skipped=True)
TOO_LONG = Score(None, "It is too long for the model.", details={"truncated": True})

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Layout:
    """A layout says what a model reads: which sides, in which order, and how many tokens."""

    sides: tuple[Role, ...]
    needs: frozenset[Role]
    max_tokens: int
    """The authors' limit counts the end token, which they then remove, so this is one less."""

    def text(self, segment: Segment) -> str:
        labelled = {
            "source": [f"source: {segment.source}"],
            "translation": [f"candidate: {segment.translation}"],
            "reference": [f"reference: {reference}" for reference in segment.references],
        }
        return " ".join(part for side in self.sides for part in labelled[side])


LAYOUTS = {
    "24": Layout(("source", "translation", "reference"), frozenset({"translation"}), 1535),
    "24-qe": Layout(("source", "translation"), frozenset({"source", "translation"}), 1535),
    "23": Layout(("translation", "reference"), frozenset({"translation", "reference"}), 1023),
    "23-qe": Layout(("translation", "source"), frozenset({"source", "translation"}), 1023),
}


def is_metricx(name: str, on_hub: bool) -> bool:
    """Say whether `name` is a Hub id that says MetricX, or the folder of an mT5 network."""
    if on_hub:
        return "metricx" in name.lower()
    try:
        return bool(json.loads((Path(name) / "config.json").read_bytes())["model_type"] == "mt5")
    except (OSError, ValueError, LookupError, TypeError):
        return False


def make(spec: ScorerSpec) -> Scorer:
    return MetricX(spec.label, spec.name, spec.options, spec.store)


class MetricX(WholeSegments):
    """This scorer runs the checkpoint that `name` gives: an alias, a Hub id or a folder."""

    def __init__(self, label: str, name: str, options: MetricOptions, store: Store | None) -> None:
        model = ALIASES.get(name, name)
        version = "24-qe" if name == "metricx-qe" else _version(model, options)
        layout = LAYOUTS[version]
        metric = Metric(
            label,
            frozenset(layout.sides),
            higher_is_better=False,
            top=WORST,
            details=("truncated",),
            chunk_size=256,
        )
        inner = Cached(_SingleReference(metric, model, version, options), store)
        super().__init__(inner, layout.needs, options.metricx_truncate)
        self._references = "1" if version == "24" else None
        """How many references the segments have, for the model that can do without."""

    @property
    def signature(self) -> str:
        return super().signature + (f"|nrefs:{self._references}" if self._references else "")

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        if self._references is None:
            return self
        self._check_sides(segments)
        # Scores with a reference and without are not alike, so a policy must not mix them up.
        filled = (sum(map(bool, map(str.strip, s.references))) for s in segments if not s.skipped)
        counts, fitted = set(filled), copy(self)
        fitted._references = "var" if len(counts) > 1 else str(max(counts, default=1))
        return fitted

    def _check_sides(self, segments: Iterable[Segment]) -> None:
        """MetricX-24 can do without either side, which `needs` cannot express."""
        if any(segment.source for segment in segments):
            return
        if not any(segment.references or segment.skipped for segment in segments):
            raise InputError(
                f"{self.metric.name} needs sources, references or both. Give them with "
                f"{option('source')} or {option('reference')}."
            )
        log.info("There are no sources, so %s scores by the references alone.", self.metric.name)


def _version(model: str, options: MetricOptions) -> str:
    """Return the version that the Hub id or a copy's path names, or else the options."""
    path = Path(model).absolute() if Path(model).exists() else Path(model)
    # In the Hub's cache, the name stands two folders above the files.
    folder = path.parent.parent if path.parent.name == "snapshots" else path
    if named := VERSION_IN_NAME.search(folder.name):
        return named[1].lower().replace("_", "-")
    if not options.metricx_version:
        raise ModelError(
            f"The name of {model} does not say which MetricX it is, and each reads another input. "
            f"Give {option('metricx_version', '24')}, 23 or 23-qe."
        )
    return options.metricx_version


class _SingleReference(TorchScorer["MetricXModel"]):
    """This scorer runs the model on segments that have one reference at most."""

    def __init__(self, metric: Metric, name: str, version: str, options: MetricOptions) -> None:
        super().__init__(metric, options)
        self._name, self._version, self._layout = name, version, LAYOUTS[version]

    @cached_property
    def signature(self) -> str:
        precision = self.precision  # A wrong device is refused before gigabytes are downloaded.
        name = "" if Path(self._name).is_dir() else f"|hub:{self._name}"
        cut = "|long:cut" if self._options.metricx_truncate else ""
        return f"metricx{name}|model:{self._files.digest}|input:{self._version}|{precision}{cut}"

    def fits(self, segment: Segment) -> bool:
        """Several references count as if they were read together, which is on the safe side."""
        return len(self._files.tokenize([self._layout.text(segment)])[0]) <= self._layout.max_tokens

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        limit = self._layout.max_tokens
        inputs = self._files.tokenize([self._layout.text(segment) for segment in segments])
        settled = list(map(self._settled, segments, map(len, inputs)))
        asked = [ids[:limit] for ids, score in zip(inputs, settled, strict=True) if not score]
        logits = iter(self.model().logits(asked, self._options.batch_size) if asked else ())
        return [
            score or _score(next(logits), len(ids) > limit)
            for ids, score in zip(inputs, settled, strict=True)
        ]

    def footprint(self) -> tuple[int, int]:
        return self._files.footprint()

    def _settled(self, segment: Segment, tokens: int) -> Score | None:
        """Return the score of a segment that the model need not see."""
        if not (segment.source.strip() or segment.references):
            return NOTHING_TO_COMPARE
        if tokens > self._layout.max_tokens and not self._options.metricx_truncate:
            return TOO_LONG  # It comes back in halves.
        return None

    @cached_property
    def _files(self) -> "MetricXFiles":
        with needs_extra("torch", f"The metric {self.metric.name}"):
            from mtgauge.models.metricx import MetricXFiles

        return MetricXFiles(self._name, [str(folder) for folder in self._options.base])

    def _load(self, device: "torch.device", dtype: "torch.dtype") -> "MetricXModel":
        from mtgauge.models.metricx import MetricXModel

        try:
            return MetricXModel(self._files, device, dtype)
        except (RuntimeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(
                f"Cannot run {self._name}: {error!r}. Its weights and its config.json must fit "
                "each other, and the device's memory."
            ) from error


def _score(logit: float, truncated: bool) -> Score:
    if not math.isfinite(logit):
        return Score(None, "The model's output is not a number.")
    return Score(round(min(max(logit, 0.0), WORST), 6), details={"truncated": truncated})
