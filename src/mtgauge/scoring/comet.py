"""A COMET checkpoint as a scorer: about 0-1, and higher is better."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING

from mtgauge.core.cache import Store
from mtgauge.core.cores import is_forked
from mtgauge.core.errors import ModelError, needs_extra
from mtgauge.core.segments import Metric, Role, Score, Segment
from mtgauge.core.text import PLAIN_SENTENCE_END
from mtgauge.models.comet.files import NEEDS_REFERENCE, CometFiles
from mtgauge.scoring.cached import Cached
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import BLANK_REFERENCE, Scorer, Wrapper

if TYPE_CHECKING:
    import torch

    from mtgauge.models.comet.network import CometModel

BREAKS = PLAIN_SENTENCE_END, re.compile(r"\s+")
"""Where a text may be halved, the best first."""

log = logging.getLogger(__name__)


class Comet(Wrapper):
    """This scorer averages over the references that are not blank, and halves long segments."""

    def __init__(self, label: str, name: str, options: MetricOptions, store: Store | None) -> None:
        files = CometFiles(name)
        if files.is_non_commercial:
            gated = (
                ", and gated on the Hub" if "kiwi" in name.lower() and not files.is_local else ""
            )
            log.warning("%s is for non-commercial use only (CC BY-NC-SA 4.0)%s.", name, gated)
        self._needs, reads = _sides(files)
        metric = Metric(label, reads, top=1.0, details=("truncated",), chunk_size=256)
        super().__init__(Cached(_SingleReference(metric, files, options), store))
        self.metric = replace(metric, needs=self._needs)
        self._truncates, self._warned = options.comet_truncate, False

    @property
    def signature(self) -> str:
        return self.inner.signature + ("" if self._truncates else "|long:halved")

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        groups = [self._by_reference(segment) for segment in segments]
        answers = iter(self._score_to_the_end([one for group in groups for one in group]))
        scores = [
            _mean([next(answers) for _ in group]) if group else _unscored(segment)
            for segment, group in zip(segments, groups, strict=True)
        ]
        cut = [s for s, one in zip(segments, scores, strict=True) if one.details.get("truncated")]
        if cut and not self._warned:
            self._warned = True
            log.warning(
                "%s is too long for %s, which scores it truncated, as COMET does. "
                "The output marks every such segment.",
                *(cut[0].place or "A segment", self.metric.name),
            )
        return scores

    def _score_to_the_end(self, segments: Sequence[Segment]) -> list[Score]:
        """A segment that the model cannot read to its end is scored by its halves."""
        scores = self.inner.score(segments)
        halved = {
            index: _halves(segments[index])
            for index, score in enumerate(scores)
            if score.details.get("truncated") and not self._truncates
        }
        if halved:
            answers = iter(
                self._score_to_the_end([half for halves in halved.values() for half in halves])
            )
            for index, halves in halved.items():
                scores[index] = _joined(halves, (next(answers), next(answers)))
        return scores

    def _by_reference(self, segment: Segment) -> list[Segment]:
        """Return the segment with each of its references in turn."""
        given = segment.references if "reference" in self.inner.metric.needs else ()
        filled = [reference for reference in given if reference.strip()]
        if "reference" in self._needs:
            return [replace(segment, references=(one,)) for one in filled]
        listed: list[tuple[str, ...]] = [(reference,) for reference in filled] or [()]
        return [replace(segment, references=references) for references in listed]


class _SingleReference(Scorer):
    """This scorer runs the model on segments that have one reference at most."""

    def __init__(self, metric: Metric, files: CometFiles, options: MetricOptions) -> None:
        self.metric, self._files, self._options = metric, files, options

    @cached_property
    def _hardware(self) -> "tuple[torch.device, torch.dtype]":
        with needs_extra("torch", "A COMET model"):
            from mtgauge.models.devices import number_format, torch_device

        device = self._options.device
        return torch_device(device), number_format(device, fast=self._options.precision == "fast")

    @cached_property
    def signature(self) -> str:
        files, precision = self._files, str(self._hardware[1]).removeprefix("torch.")
        mix = self._options.comet_layer_mix or files.forced_mix
        name = "" if files.is_local else f"|hub:{files.name}"
        return f"comet{name}|model:{files.digest}|mix:{mix or 'own'}|{precision}"

    @cached_property
    def _model(self) -> "CometModel":
        device, dtype = self._hardware
        from mtgauge.models.comet.checkpoint import CometCheckpoint
        from mtgauge.models.comet.network import CometModel
        from mtgauge.models.devices import set_threads

        set_threads(self._options.threads)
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
        return self._ready().fits(segment.source, segment.translation)

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        triples = [(s.source, s.translation, next(iter(s.references), None)) for s in segments]
        return self._ready().score(triples, self._options.batch_size)

    def footprint(self) -> tuple[int, int]:
        with needs_extra("torch", "A COMET model"):
            from mtgauge.models.comet.checkpoint import count_parameters

        path = self._files.checkpoint
        return path.stat().st_size, count_parameters(path)

    def _ready(self) -> "CometModel":
        """Return the model, set up for this process if it is a fork."""
        if is_forked():
            if self._hardware[0].type != "cpu":
                raise ModelError(
                    "A GPU cannot be used in a forked process. Start the workers with "
                    'multiprocessing.get_context("spawn"), and make an Evaluator in each.'
                )
            from mtgauge.models.devices import set_threads

            set_threads(1)
        return self._model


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


def _halves(segment: Segment) -> tuple[Segment, Segment]:
    sides = map(_halved, (segment.source, segment.translation, *segment.references))
    first, second = (
        Segment(source, translation, tuple(references))
        for source, translation, *references in zip(*sides, strict=True)
    )
    return first, second


def _halved(text: str) -> tuple[str, str]:
    """Cut the text at the best kind of break that its middle third has."""
    middle, third = len(text) // 2, len(text) // 3
    for pattern in BREAKS:
        if ends := [match.end() for match in pattern.finditer(text, third, 2 * third)]:
            middle = min(ends, key=lambda end: abs(2 * end - len(text)))
            break
    return text[:middle], text[middle:]


def _joined(halves: Sequence[Segment], scores: Sequence[Score]) -> Score:
    """Return the mean of two halves' scores by length, with their spans in the whole text."""
    lengths = [1 + len(half.source) + len(half.translation) for half in halves]
    shift = len(halves[0].translation)
    later = (replace(s, start=s.start + shift, end=s.end + shift) for s in scores[1].spans)
    return Score(
        round(fmean([score.value or 0.0 for score in scores], lengths), 6),
        spans=(*scores[0].spans, *later),
        details={"truncated": False},
    )


def _unscored(segment: Segment) -> Score:
    return BLANK_REFERENCE if segment.references else Score(None, "It has no reference.")


def _mean(scores: Sequence[Score]) -> Score:
    if len(scores) < 2:
        return scores[0]
    return replace(
        max(scores, key=lambda score: score.value or 0.0),
        value=round(fmean(score.value or 0.0 for score in scores), 6),
        details={"truncated": any(score.details["truncated"] for score in scores)},
    )
