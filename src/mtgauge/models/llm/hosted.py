"""A model behind an OpenAI-compatible API: OpenAI, Azure, vLLM, llama-server, Ollama."""

import json
import logging
import re
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mtgauge.core.cache import Store
from mtgauge.models.llm.options import LLMOptions
from mtgauge.models.llm.protocol import (
    ROOM_ADVICE,
    TAG,
    Meter,
    Request,
    ServiceError,
    Usage,
)
from mtgauge.models.llm.service import LOADING, Fault, Gate, Served, Service, backoff, run_all
from mtgauge.models.llm.stored import Job, StoredLLM

# Control tokens that a text spells out. Servers such as llama-server and vLLM obey them.


NAMED = r"/?s|(?:start|end)_of_turn|[be]os"
START = re.compile(rf"<(?=[|｜]|(?:{NAMED})>)|\[(?=/?INST\])")
CONTROL_TOKEN = re.compile(
    rf"<(?:[|｜][^\s<>]{{1,60}}|{NAMED}|(?i:/?{TAG}))>|\[/?(?:INST|(?i:THINK))\]"
)
"""A whole one, or the tag of a reasoning block."""


def escaped(text: str) -> str:
    """Text that can end neither its line, nor its quotation, nor the user's turn."""
    inner = json.dumps(text, ensure_ascii=False)[1:-1]
    return START.sub(lambda found: f"\\u{ord(found[0]):04x}", inner)


# Writes request bodies. No one body suits every service, so each one's errors teach its ways.


CHOICE_LIMITS = (128, 8, 4, 2, 1)
FEW_LOGPROBS = 5
WHOLE_TAIL = {"top_k": 0, "min_p": 0}
PREFILL = {"continue_final_message": True, "add_generation_prompt": False}
OPTIONAL = (
    *({*WHOLE_TAIL}, {*PREFILL}, {"store"}, {"top_p"}, {"seed"}),
    *({"logprobs", "top_logprobs", "provider"}, {"temperature"}),
)
"""Parameters that a request can do without, in groups that go together, the least missed first."""


@dataclass(frozen=True)
class Dialect:
    """The usual one suits vLLM, llama-server and Ollama."""

    length: str = "max_tokens"
    dropped: frozenset[str] = frozenset({"store"})
    most_choices: int = CHOICE_LIMITS[0]
    most_logprobs: int = 20
    routes: bool = False
    """OpenRouter must be told to pick a provider that heeds `logprobs`."""

    def body(self, request: Request, done: int) -> dict[str, Any]:
        """The request for the choices after the first `done`, without the model."""
        messages = [message._asdict() for message in request.messages]
        body: dict[str, Any] = {
            "messages": messages,
            self.length: request.max_tokens,
            "temperature": request.temperature,
            "seed": request.sample_seed(done),
            "store": False,
        }
        if (count := min(request.n - done, self.most_choices)) > 1:
            body["n"] = count  # Some models refuse even n = 1.
        if request.temperature > 0:  # Servers' own defaults cut off the distribution's tail.
            body |= {"top_p": 1, **WHOLE_TAIL}
        if request.logprobs is not None:
            most = min(max(request.logprobs, 1), self.most_logprobs)
            body |= {"logprobs": True, "top_logprobs": most}
            if self.routes:
                body["provider"] = {"require_parameters": True}
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body |= PREFILL
        return {name: value for name, value in body.items() if name not in self.dropped}

    def after(self, body: dict[str, Any], complaint: str) -> "Dialect | None":
        """Another way to ask, where a service's complaint about `body` suggests one."""
        complaint = complaint.lower()
        words = set(re.findall(r"[\w\\]+", complaint))
        named = words & body.keys()
        if "n" in body and words & {"n", "n_cmpl", "candidatecount", "candidates"}:
            return replace(self, most_choices=next(n for n in CHOICE_LIMITS if n < body["n"]))
        if "max_completion_tokens" in words and self.length in named:
            return self._other_length()
        if "logprobs" in complaint and body.get("top_logprobs", 0) > FEW_LOGPROBS:
            return replace(self, most_logprobs=FEW_LOGPROBS)
        unwanted = next((group for group in OPTIONAL if group & named), None)
        return replace(self, dropped=self.dropped | unwanted) if unwanted else None

    def guesses(self, body: dict[str, Any]) -> Iterator["Dialect"]:
        """Other ways to ask, for a complaint that names nothing.

        Each optional parameter of `body` is left out alone, and then more and more of them.
        """
        groups = [group for group in OPTIONAL if group & body.keys()]
        single = replace(self, most_choices=1) if "n" in body else self
        yield single
        yield self._other_length()
        if body.get("top_logprobs", 0) > FEW_LOGPROBS:
            yield replace(self, most_logprobs=FEW_LOGPROBS)
        for group in groups:
            yield replace(self, dropped=self.dropped | group)
        for group in groups:
            single = replace(single, dropped=single.dropped | group)
            yield single

    def _other_length(self) -> "Dialect":
        other = "max_completion_tokens" if self.length == "max_tokens" else "max_tokens"
        return replace(self, length=other)


class Negotiation:
    """The search for a dialect in which a service takes one request. None is tried twice."""

    def __init__(self) -> None:
        self._tried: set[Dialect] = set()
        self._complaint: str | None = None
        self._guesses: Iterator[Dialect] = iter(())

    def after(
        self, refused: Dialect, body: dict[str, Any], complaint: str, guess: bool
    ) -> Dialect | None:
        """The dialect to try next. Without `guess`, only one that the complaint points to."""
        self._tried.add(refused)
        if (named := refused.after(body, complaint)) and named not in self._tried:
            return named
        if guess and complaint != self._complaint:  # A new complaint means that the old is met.
            self._complaint, self._guesses = complaint, refused.guesses(body)
        return next((other for other in self._guesses if other not in self._tried), None)


FIRST_PARTY = Dialect("max_completion_tokens", frozenset({*WHOLE_TAIL, *PREFILL}))
"""OpenAI's and Azure's, which refuse parameters that they do not know."""
OPENROUTER = Dialect(routes=True)


# Reads a chat completion. Services leave out, or set to null, almost any part of one.


LONGEST_WAIT = 600
"""A service that asks for a longer wait, in seconds, has a quota that is spent for now."""
OUTAGE_REQUESTS, OUTAGE_SECONDS = 16, 60
"""After so many requests in a row have been in vain, none is sent for so long."""
FAILING = "The service keeps failing, so this was not sent. Run again to go on."
REASONING = f"The model keeps reasoning until it is cut off, so this was not sent. {ROOM_ADVICE}"
FIRST_CONTACT_RETRIES = 2
INTERRUPTED_RETRIES = 3
"""Fewer than for other faults, since each interrupted reply may be billed."""

log = logging.getLogger(__name__)


class HostedLLM(StoredLLM):
    def __init__(self, model: str, options: LLMOptions, store: Store | None, meter: Meter) -> None:
        super().__init__(options, store, meter)
        self._model, self._service = model, Service(options)
        self._served = Served(self._service, model, store, options.retries)
        first_party = self._service.is_openai or self._service.is_azure
        usual = OPENROUTER if self._service.is_openrouter else Dialect()
        self._dialect = FIRST_PARTY if first_party else usual
        self._cleared: set[str] = set()
        """Parameters that are known not to be why the service refuses a request."""
        effort = options.reasoning_effort
        self._always = {"model": model} | ({"reasoning_effort": effort} if effort else {})
        self._gate = Gate(options.concurrency)
        self._reached = self._answered = False
        self._given_up = self._cut_off = 0
        self._resumes, self._why_paused = 0.0, FAILING

    @property
    def signature(self) -> str:
        return self._signed(self._served.digest)

    @property
    def last_signature(self) -> str:
        return self._signed(self._served.last)

    def _former_signature(self) -> str | None:
        return self._signed("") if self._served.inherits else None

    def _signed(self, served: str) -> str:
        effort = f"|effort:{self.options.reasoning_effort}" * bool(self.options.reasoning_effort)
        return f"openai:{self._model}@{self._service.address}{effort}" + (
            served and f"|served:{served}"
        )

    def _finish(self, jobs: Sequence[Job]) -> None:
        _ = self._service.client  # Made here, so that the threads share one.
        self._served.confirm()
        run_all(self._finish_one, jobs, self.options.concurrency)

    def _finish_one(self, job: Job, stop: threading.Event) -> None:
        retries = 0
        while job.lacking and not job.failure and not stop.is_set():
            if time.monotonic() < self._resumes:
                job.failure = self._why_paused
                return
            job.interrupted = False
            with self.meter.reserve(job.most.tokens) as allowed:
                job.failure = self._ask(job, stop) if allowed else self.meter.refusal
            if job.interrupted and retries < min(self.options.retries, INTERRUPTED_RETRIES):
                stop.wait(backoff(retries))
                self.meter.add(Usage(retries=1))
                job.failure, retries = None, retries + 1
            elif job.interrupted:
                self._give_up()

    def _ask(self, job: Job, stop: threading.Event) -> str | None:
        """Add one completion to the job, or say why none came."""
        attempt, learned, negotiation = 0, None, Negotiation()
        parameters: set[str] = set()
        while True:
            with self._gate.turn(stop):
                if stop.is_set():
                    return "The run was stopped."
                dialect = learned or self._dialect
                body = self._always | dialect.body(job.request, len(job.choices))
                answer = self._service.chat(body)
            self._reached |= not isinstance(answer, Fault) or answer.status is not None
            if not isinstance(answer, Fault):
                self._take(job, answer)
                self._cleared |= body.keys()
                if learned:
                    self._adopt(learned)
                return job.failure
            if answer.may_be_about_parameters:
                parameters |= body.keys()
                guess = answer.status != 403 and not body.keys() <= self._cleared
                complaint = f"{answer.code} {answer.message}"
                if learned := negotiation.after(dialect, body, complaint, guess):
                    continue
                if guess:
                    self._cleared |= parameters
            if answer.lacks_room:
                self._watch(in_vain=True)
            if not self._wait_to_retry(answer, attempt, stop):
                job.rejected = not answer.transient
                return str(answer)
            if answer.status in (None, LOADING):
                self._served.confirm()
            self.meter.add(Usage(retries=1))
            attempt += 1

    def _take(self, job: Job, completion: dict[str, Any]) -> None:
        before, self._answered = len(job.choices), True
        self._keep(job, completion)
        if job.request.max_tokens > 1 and (new := job.choices[before:]):
            self._watch(all(choice.finish == "length" and not choice.text for choice in new))
        self._gate.speed_up()
        if not job.interrupted:
            self._given_up = 0

    def _watch(self, in_vain: bool) -> None:
        """A model with no room to reason would take the whole run's money and give nothing."""
        self._cut_off = self._cut_off + 1 if in_vain else 0
        if self._cut_off >= OUTAGE_REQUESTS:
            self._pause(REASONING)

    def _give_up(self) -> None:
        self._given_up += 1
        if self._given_up >= OUTAGE_REQUESTS:
            self._pause(FAILING)

    def _pause(self, why: str) -> None:
        self._why_paused, self._resumes = why, time.monotonic() + OUTAGE_SECONDS

    def _adopt(self, dialect: Dialect) -> None:
        """Only one that has worked: a complaint may name a parameter merely in passing."""
        usual, self._dialect = self._dialect, dialect
        if "temperature" in dialect.dropped - usual.dropped:
            log.warning("%s takes no temperature, and samples at its own.", self._model)

    def _wait_to_retry(self, fault: Fault, attempt: int, stop: threading.Event) -> bool:
        address, retries = self._service.address, self.options.retries
        # A key that has worked is not why one request is forbidden.
        if not (fault.status == 403 and self._answered) or fault.is_about_account:
            self._service.stop_if_hopeless(fault)
        if not fault.transient:
            return False
        # A reply that takes too long says nothing of the address.
        unreachable = not self._reached and "timed out" not in fault.message
        if unreachable and attempt >= min(retries, FIRST_CONTACT_RETRIES):
            raise ServiceError(f"{address}: {fault} Check --base-url, and that the server is up.")
        if (fault.wait or 0) > LONGEST_WAIT:
            raise ServiceError(f"{address}: {fault} Run again in {fault.wait:,.0f} s to go on.")
        if attempt >= retries:
            self._give_up()
            return False
        if fault.status == 429:  # Limits are counted by the minute, so these waits are longer.
            self._gate.slow_down(backoff(attempt + 2) if fault.wait is None else fault.wait)
        else:
            stop.wait(fault.wait or backoff(attempt))
        return True
