"""What both back ends share: replies are stored raw, and nothing is paid for twice."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mtgauge.core.cache import Store, key_of
from mtgauge.models.llm.options import LLMOptions
from mtgauge.models.llm.protocol import Accept, Choice, Meter, Reply, Request, Usage
from mtgauge.models.llm.wire import read_reply, read_usage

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
    interrupted: bool = False

    def add(self, completion: Any) -> Reply:
        """Take the completion's choices, if it has any that can be used."""
        part = read_reply(completion, self.request)
        if not part.failure:
            self.raw.append(completion)
            self.choices += part.choices
            self.prompt_tokens = part.prompt_tokens
        return part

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

    def _former_signature(self) -> str | None:
        """Another signature, under which earlier releases stored this model's replies."""
        return None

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

    def forget(self, requests: Sequence[Request]) -> None:
        if self.store:
            self.store.put({_key(self._as_sent(one), self.signature): [] for one in requests})

    def estimate(self, requests: Sequence[Request], accept: Accept | None = None) -> Usage:
        jobs = self._jobs(requests, accept, self.last_signature).values()
        return sum((job.most if job.lacking else Usage(stored=1) for job in jobs), Usage())

    def _jobs(
        self, requests: Sequence[Request], accept: Accept | None, signature: str
    ) -> dict[Request, Job]:
        sent = {request: self._as_sent(request) for request in requests}
        jobs = {request: Job(one, _key(one, signature)) for request, one in sent.items()}
        if not self.store:
            return jobs
        found = self.store.get([job.key for job in jobs.values()])
        if former := self._former_signature():
            keys = {_key(job.request, former): job.key for job in jobs.values()}
            found = {keys[key]: raw for key, raw in self.store.get(list(keys)).items()} | found
        for request, job in jobs.items():
            stored = found.get(job.key)
            for completion in stored if isinstance(stored, list) else ():
                job.add(completion)
            if accept and not job.lacking and not accept(request, job.reply):
                jobs[request] = Job(job.request, job.key)
        return jobs

    def _as_sent(self, request: Request) -> Request:
        room = self.options.reasoning_tokens if request.max_tokens > 1 else 0
        return replace(
            request, max_tokens=request.max_tokens + room, temperature=float(request.temperature)
        )

    def _keep(self, job: Job, completion: Any) -> None:
        part = job.add(completion)
        job.failure, job.interrupted = part.failure, part.interrupted
        if self.store and not part.failure:
            self.store.put({job.key: job.raw})
        self.meter.add(read_usage(completion, job.request, part.choices))


def _key(request: Request, signature: str) -> bytes:
    return key_of("reply", FORMAT_VERSION, signature, vars(request))
