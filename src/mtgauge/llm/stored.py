"""What both back ends share: replies are stored raw, and nothing is paid for twice."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mtgauge.llm.options import LLMOptions
from mtgauge.llm.protocol import Accept, Choice, Reply, Request
from mtgauge.llm.usage import Meter, Usage
from mtgauge.llm.wire import read_reply, read_usage
from mtgauge.store import Store, key_of

FORMAT_VERSION = 1
"""Of a stored reply: a list of chat completions, as they came, that hold the choices so far."""


@dataclass
class Job:
    """A request, and the completions that it has so far. A service may need several for `n`."""

    request: Request
    key: bytes
    raw: list[Any] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    prompt_tokens: int | None = None
    failure: str | None = None
    rejected: bool = False

    def add(self, completion: Any) -> None:
        part = read_reply(completion, self.request)
        self.raw.append(completion)
        self.choices += part.choices
        self.prompt_tokens, self.failure = part.prompt_tokens, part.failure

    @property
    def lacking(self) -> int:
        return max(0, self.request.n - len(self.choices))

    @property
    def most(self) -> Usage:
        """What one request for the lacking choices may cost."""
        return Usage(1, self.request.prompt_tokens(), self.lacking * self.request.max_tokens)

    @property
    def reply(self) -> Reply:
        if self.failure:
            return Reply(failure=self.failure, rejected=self.rejected)
        return Reply(tuple(self.choices[: self.request.n]), None, self.prompt_tokens)


class StoredLLM(ABC):
    def __init__(self, options: LLMOptions, store: Store | None, meter: Meter) -> None:
        self.options, self.store, self.meter = options, store, meter

    @property
    @abstractmethod
    def signature(self) -> str: ...

    @property
    def last_signature(self) -> str:
        return self.signature

    @abstractmethod
    def _finish(self, jobs: Sequence[Job]) -> None:
        """Give each job its lacking choices, through `_keep`, or a failure."""

    @property
    def usage(self) -> Usage:
        return self.meter.usage

    def complete(self, requests: Sequence[Request], accept: Accept | None = None) -> list[Reply]:
        jobs = self._jobs(requests, accept, self.signature)
        unfinished = [job for job in jobs.values() if job.lacking]
        self.meter.add(Usage(stored=len(jobs) - len(unfinished)))
        if unfinished:
            self._finish(unfinished)
        return [jobs[request].reply for request in requests]

    def estimate(self, requests: Sequence[Request], accept: Accept | None = None) -> Usage:
        jobs = self._jobs(requests, accept, self.last_signature).values()
        return sum((job.most if job.lacking else Usage(stored=1) for job in jobs), Usage())

    def _jobs(
        self, requests: Sequence[Request], accept: Accept | None, signature: str
    ) -> dict[Request, Job]:
        jobs, room = {}, self.options.reasoning_tokens
        for request in dict.fromkeys(requests):
            sent = replace(
                request,
                max_tokens=request.max_tokens + room * (request.max_tokens > 1),
                temperature=float(request.temperature),
            )
            jobs[request] = Job(sent, key_of("reply", FORMAT_VERSION, signature, vars(sent)))
        found = self.store.get([job.key for job in jobs.values()]) if self.store else {}
        for request, job in jobs.items():
            for completion in found.get(job.key, ()):
                job.add(completion)
            if job.failure:  # The last is no use, but those before it are paid for.
                job.raw.pop()
                job.failure = None
            if accept and not job.lacking and not accept(request, job.reply):
                jobs[request] = Job(job.request, job.key)
        return jobs

    def _keep(self, job: Job, completion: Any) -> None:
        if self.store:
            self.store.put({job.key: [*job.raw, completion]})
        before = len(job.choices)
        job.add(completion)
        self.meter.add(read_usage(completion, job.request, job.choices[before:]))
