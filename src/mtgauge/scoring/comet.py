"""A COMET checkpoint as a scorer: about 0-1, and higher is better."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from mtgauge.core.cache import Store, cached_values
from mtgauge.core.errors import ModelError, needs_extra
from mtgauge.core.segments import Metric, Role, Score, Segment
from mtgauge.models.comet.files import ALIASES, NEEDS_REFERENCE, CometFiles
from mtgauge.scoring.cached import Cached
from mtgauge.scoring.learned import TorchScorer, WholeSegments
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Floats, Scorer, ScorerSpec, mean_of_pairs

if TYPE_CHECKING:
    import torch

    from mtgauge.models.comet.network import CometModel

log = logging.getLogger(__name__)


def make(spec: ScorerSpec) -> Scorer:
    return Comet(spec.label, ALIASES.get(spec.name, spec.name), spec.options, spec.store)


class Comet(WholeSegments):
    """This scorer runs the checkpoint that `name` gives: a Hub id, a folder or a file."""

    def __init__(self, label: str, name: str, options: MetricOptions, store: Store | None) -> None:
        files = CometFiles(name)
        if files.is_non_commercial:
            gated = (
                ", and gated on the Hub" if "kiwi" in name.lower() and not files.is_local else ""
            )
            log.warning("%s is for non-commercial use only (CC BY-NC-SA 4.0)%s.", name, gated)
        needs, reads = _sides(files)
        metric = Metric(label, reads, top=1.0, details=("truncated",), chunk_size=256)
        self._single, self._store = _SingleReference(metric, files, options), store
        super().__init__(Cached(self._single, store), needs, options.comet_truncate)

    def expected_scores(self, candidates: Sequence[Segment]) -> Floats:
        texts = (candidates[0].source, *(candidate.translation for candidate in candidates))
        pair_by_pair = super().expected_scores

        def compute(_: object) -> list[list[float]]:
            if not self._single.model().can_pair(texts):
                return [pair_by_pair(candidates).round(6).tolist()]
            return [mean_of_pairs(candidates, self._single.pairwise).round(6).tolist()]

        (values,) = cached_values(self._store, f"{self.signature}|mbr", [texts], compute)
        return np.array(values, float)


class _SingleReference(TorchScorer["CometModel"]):
    """This scorer runs the model on segments that have one reference at most."""

    def __init__(self, metric: Metric, files: CometFiles, options: MetricOptions) -> None:
        super().__init__(metric, options)
        self._files = files

    @cached_property
    def signature(self) -> str:
        files, precision = self._files, self.precision
        mix = self._options.comet_layer_mix or files.forced_mix
        name = "" if files.is_local else f"|hub:{files.name}"
        return f"comet{name}|model:{files.digest}|mix:{mix or 'own'}|{precision}"

    def _load(self, device: "torch.device", dtype: "torch.dtype") -> "CometModel":
        from mtgauge.models.comet.checkpoint import CometCheckpoint
        from mtgauge.models.comet.network import CometModel

        checkpoint = CometCheckpoint(self._files, [str(folder) for folder in self._options.base])
        mix = self._options.comet_layer_mix or self._files.forced_mix
        try:
            return CometModel(checkpoint, mix, device, dtype)
        except (RuntimeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(
                f"Cannot run {self._files.name}: {error!r}. Its weights, its settings and its "
                "encoder's config.json must fit each other, and the device's memory."
            ) from error

    def fits(self, segment: Segment) -> bool:
        return self.model().fits(segment.source, segment.translation)

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        triples = [(s.source, s.translation, next(iter(s.references), None)) for s in segments]
        return self.model().score(triples, self._options.batch_size)

    def pairwise(self, candidates: Sequence[Segment]) -> Floats:
        source, texts = candidates[0].source, [one.translation for one in candidates]
        return np.asarray(self.model().pairwise(source, texts, self._options.batch_size), float)

    def footprint(self) -> tuple[int, int]:
        with needs_extra("torch", "A COMET model"):
            from mtgauge.models.comet.checkpoint import count_parameters

        path = self._files.checkpoint
        return path.stat().st_size, count_parameters(path)


def _sides(files: CometFiles) -> tuple[frozenset[Role], frozenset[Role]]:
    """Return the sides that the model needs, and those that it reads where they are given."""
    both = frozenset[Role]({"source", "translation"})
    three = both | frozenset[Role]({"reference"})
    if (known := NEEDS_REFERENCE.get(files.name)) is not None:
        return (three, three) if known else (both, both)
    kind, inputs = files.settings["class_identifier"], files.settings.get("input_segments")
    if kind == "unified_metric" and isinstance(inputs, list):
        if "src" not in inputs:
            return three - {"source"}, three - {"source"}
        return both, three if "ref" in inputs else both
    if kind in ("unified_metric", "xcomet_metric"):
        return both, three
    return (both, both) if kind == "referenceless_regression_metric" else (three, three)
