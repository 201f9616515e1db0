"""The judge as a scorer: 0-100, higher is better."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from mtgauge.llm.local import LocalLLM
from mtgauge.llm.protocol import LLM
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.prompts import Prompts
from mtgauge.scorers.options import MetricOptions
from mtgauge.segments import Metric, Score, Segment

READING_VERSION = 1
"""Part of the signature: raise it with any change to how a reply becomes a score."""
NOT_ASKED = Score(None, "This is a dry run.", skipped=True)


class Judge(ABC):
    """What both styles share. Once `planned` is set, `score` only adds to it, and sends nothing."""

    def __init__(
        self, llm: LLM, options: MetricOptions, prompts: Prompts, details: tuple[str, ...]
    ) -> None:
        self.llm, self._options, self._prompts = llm, options, prompts
        chunk_size = 64 if isinstance(llm, LocalLLM) else max(256, 16 * options.concurrency)
        self.metric = Metric("judge", prompts.needs, details=details, chunk_size=chunk_size)
        self.planned: Usage | None = None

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
        needed = "reference" in self.metric.needs
        usable = [not needed or any(map(str.strip, s.references)) for s in segments]
        asked = [segment for segment, use in zip(segments, usable, strict=True) if use]
        if self.planned is not None:
            more = self._estimate(asked)
            self.planned += more
            return [NOT_ASKED] * len(segments)
        scores = iter(self._score(asked))
        return [next(scores) if use else Score(None, "The reference is blank.") for use in usable]

    @abstractmethod
    def _score(self, segments: Sequence[Segment]) -> list[Score]: ...

    @abstractmethod
    def _estimate(self, segments: Sequence[Segment]) -> Usage: ...
