"""A model behind an OpenAI-compatible API: OpenAI, Azure, vLLM, llama-server, Ollama."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import Any

from mtgauge.llm.dialect import FIRST_PARTY, OPENROUTER, Dialect, Negotiation
from mtgauge.llm.options import LLMOptions
from mtgauge.llm.pacing import Gate, backoff, run_all
from mtgauge.llm.protocol import ROOM_ADVICE, ServiceError
from mtgauge.llm.served import LOADING, Served
from mtgauge.llm.service import Fault, Service
from mtgauge.llm.stored import Job, StoredLLM
from mtgauge.llm.usage import Meter, Usage
from mtgauge.store import Store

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
