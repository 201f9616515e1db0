"""The judge as a scorer: 0-100, higher is better."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence

from mtgauge.llm.local import LocalLLM
from mtgauge.llm.protocol import LLM
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.prompts import Prompts
from mtgauge.scorers.options import MetricOptions
from mtgauge.scorers.protocol import Scorer, Wrapper
from mtgauge.segments import Metric, Score, Segment, chunked

READING_VERSION = 1
"""Part of the signature: raise it with any change to how a reply becomes a score."""


class Judge(Scorer):
    """What both styles share."""

    def __init__(
        self, llm: LLM, options: MetricOptions, prompts: Prompts, details: tuple[str, ...]
    ) -> None:
        self.llm, self._options, self._prompts = llm, options, prompts
        chunk_size = 64 if isinstance(llm, LocalLLM) else max(256, 16 * options.concurrency)
        self.metric = Metric("judge", prompts.needs, details=details, chunk_size=chunk_size)

    @property
    def usage(self) -> Usage:
        return self.llm.usage

    @property
    @abstractmethod
    def method(self) -> str: ...

    @property
    def prompts(self) -> Prompts:
        return self._prompts

    @property
    def signature(self) -> str:
        parts = (self.llm.signature, f"method:{self.method}", self.prompts.signature)
        options = self._options
        room = f"|room:{options.reasoning_tokens}" * bool(options.reasoning_tokens)
        return f"judge|{'|'.join(parts)}{room}|share:{options.least_share:g}|v:{READING_VERSION}"

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        usable = list(map(self._is_usable, segments))
        asked = [segment for segment, use in zip(segments, usable, strict=True) if use]
        scores = iter(self._score(asked))
        return [next(scores) if use else Score(None, "The reference is blank.") for use in usable]

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        if self._prompts.use_reference and not any(map(_has_reference, segments)):
            return _WithoutReferences(self)
        return self

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        return self._estimate(chunked(filter(self._is_usable, segments), self.metric.chunk_size))

    def footprint(self) -> tuple[int, int] | None:
        """A service does not tell the size of its model."""
        if not isinstance(self.llm, LocalLLM):
            return None
        from safetensors import safe_open

        weights = self.llm.weights
        paths = [
            p for own in (weights, weights.base) if own for p in own.folder.glob("*.safetensors")
        ]
        parameters = 0
        for path in paths:
            with safe_open(path, "numpy") as file:
                names = file.keys()
                parameters += sum(math.prod(file.get_slice(name).get_shape()) for name in names)
        return sum(path.stat().st_size for path in paths), parameters

    def _is_usable(self, segment: Segment) -> bool:
        return "reference" not in self.metric.needs or _has_reference(segment)

    @abstractmethod
    def _score(self, segments: Sequence[Segment]) -> list[Score]: ...

    @abstractmethod
    def _estimate(self, chunks: Iterable[Sequence[Segment]]) -> Usage: ...


class _WithoutReferences(Wrapper):
    """The judge of an input that has no reference to show."""

    @property
    def signature(self) -> str:
        return self.inner.signature.replace("|refs:shown", "|refs:unused")


def _has_reference(segment: Segment) -> bool:
    return any(map(str.strip, segment.references))
