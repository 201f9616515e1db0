"""What the scorers of COMET and MetricX share.

Both run a checkpoint on torch, which reads one reference and a limited number of tokens.
"""

import logging
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Generic, TypeVar

from mtgauge.core.cores import is_forked
from mtgauge.core.errors import ModelError, needs_extra
from mtgauge.core.segments import Metric, Role, Score, Segment
from mtgauge.core.text import PLAIN_SENTENCE_END
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import BLANK_REFERENCE, Scorer, Wrapper

if TYPE_CHECKING:
    import torch

BREAKS = PLAIN_SENTENCE_END, re.compile(r"\s+")
"""Where a text may be halved, the best first."""

Model = TypeVar("Model")

log = logging.getLogger(__name__)


class TorchScorer(Scorer, Generic[Model]):
    """This scorer loads its model when it is first needed, on the device that the options name."""

    def __init__(self, metric: Metric, options: MetricOptions) -> None:
        self.metric, self._options = metric, options

    @property
    def precision(self) -> str:
        return str(self._hardware[1]).removeprefix("torch.")

    def model(self) -> Model:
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

    @abstractmethod
    def _load(self, device: "torch.device", dtype: "torch.dtype") -> Model:
        """Return the model, which is to multiply in `dtype`."""

    @cached_property
    def _model(self) -> Model:
        device, dtype = self._hardware
        from mtgauge.models.devices import set_threads

        set_threads(self._options.threads)
        return self._load(device, dtype)

    @cached_property
    def _hardware(self) -> "tuple[torch.device, torch.dtype]":
        with needs_extra("torch", f"The metric {self.metric.name}"):
            from mtgauge.models.devices import number_format, torch_device

        device = self._options.device
        return torch_device(device), number_format(device, fast=self._options.precision == "fast")


class WholeSegments(Wrapper):
    """This scorer averages over the references that are not blank, and halves long segments.

    `inner` gets one reference at most, and marks as `truncated` what it cannot read to the end.
    Its metric names the sides that it reads, and `needs` those that it cannot do without.
    """

    def __init__(self, inner: Scorer, needs: frozenset[Role], truncates: bool) -> None:
        super().__init__(inner)
        self.metric = replace(inner.metric, needs=needs)
        self._truncates, self._warned = truncates, False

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
                "%s is too long for %s, which scores it truncated, as its authors do. "
                "The output marks every such segment.",
                cut[0].place or "A segment",
                self.metric.name,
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
        if "reference" in self.metric.needs:
            return [replace(segment, references=(one,)) for one in filled]
        listed: list[tuple[str, ...]] = [(reference,) for reference in filled] or [()]
        return [replace(segment, references=references) for references in listed]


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
