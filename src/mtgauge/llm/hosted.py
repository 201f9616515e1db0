"""A model behind an OpenAI-compatible API: OpenAI, Azure, vLLM, llama-server, Ollama."""

import logging
import threading
import time
from collections.abc import Sequence

from mtgauge.llm.dialect import FIRST_PARTY, Dialect
from mtgauge.llm.options import LLMOptions
from mtgauge.llm.pacing import Gate, backoff, run_all
from mtgauge.llm.protocol import ROOM_ADVICE, Choice, ServiceError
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

log = logging.getLogger(__name__)


class HostedLLM(StoredLLM):
    def __init__(self, model: str, options: LLMOptions, store: Store | None, meter: Meter) -> None:
        super().__init__(options, store, meter)
        self._model, self._service = model, Service(options)
        self._served = Served(self._service, model, store, options.retries)
        first_party = self._service.is_openai or self._service.is_azure
        self._dialect = FIRST_PARTY if first_party else Dialect()
        effort = options.reasoning_effort
        self._always = {"model": model} | ({"reasoning_effort": effort} if effort else {})
        self._gate = Gate(options.concurrency)
        self._reached = False
        self._given_up = self._cut_off = 0
        self._resumes, self._why_paused = 0.0, FAILING

    @property
    def signature(self) -> str:
        return self._signed(self._served.digest)

    @property
    def last_signature(self) -> str:
        return self._signed(self._served.last)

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
        while job.lacking and not job.failure and not stop.is_set():
            if time.monotonic() < self._resumes:
                job.failure = self._why_paused
                return
            with self.meter.reserve(job.most.tokens) as allowed:
                job.failure = self._ask(job, stop) if allowed else self.meter.refusal

    def _ask(self, job: Job, stop: threading.Event) -> str | None:
        """Add one completion to the job, or say why none came."""
        attempt, learned = 0, None
        while True:
            with self._gate.turn(stop):
                if stop.is_set():
                    return "The run was stopped."
                dialect = learned or self._dialect
                body = self._always | dialect.body(job.request, len(job.choices))
                answer = self._service.chat(body)
            self._reached |= not isinstance(answer, Fault) or answer.status is not None
            if not isinstance(answer, Fault):
                before = len(job.choices)
                self._keep(job, answer)
                if job.request.max_tokens > 1:
                    self._watch(job.choices[before:])
                self._gate.speed_up()
                self._given_up = 0
                if learned:
                    self._adopt(learned)
                return job.failure
            complaint = f"{answer.code} {answer.message}"
            if answer.status in (400, 403, 422) and (other := dialect.after(body, complaint)):
                learned = other
                continue
            if not self._wait_to_retry(answer, attempt, stop):
                job.rejected = not answer.passing
                return str(answer)
            if answer.status in (None, LOADING):
                self._served.confirm()
            self.meter.add(Usage(retries=1))
            attempt += 1

    def _watch(self, choices: Sequence[Choice]) -> None:
        """A model with no room to reason would take the whole run's money and give nothing."""
        in_vain = choices and all(c.finish == "length" and not c.text for c in choices)
        self._cut_off = self._cut_off + 1 if in_vain else 0
        if self._cut_off >= OUTAGE_REQUESTS:
            self._pause(REASONING)

    def _pause(self, why: str) -> None:
        self._why_paused, self._resumes = why, time.monotonic() + OUTAGE_SECONDS

    def _adopt(self, dialect: Dialect) -> None:
        """Only one that has worked: a complaint may name a parameter merely in passing."""
        usual, self._dialect = self._dialect, dialect
        if "temperature" in dialect.dropped - usual.dropped:
            log.warning("%s takes no temperature, and samples at its own.", self._model)

    def _wait_to_retry(self, fault: Fault, attempt: int, stop: threading.Event) -> bool:
        address, retries = self._service.address, self.options.retries
        self._service.stop_if_hopeless(fault)
        if not fault.passing:
            return False
        # A reply that takes too long says nothing of the address.
        unreachable = not self._reached and "timed out" not in fault.message
        if unreachable and attempt >= min(retries, FIRST_CONTACT_RETRIES):
            raise ServiceError(f"{address}: {fault} Check --base-url, and that the server is up.")
        if (fault.wait or 0) > LONGEST_WAIT:
            raise ServiceError(f"{address}: {fault} Run again in {fault.wait:,.0f} s to go on.")
        if attempt >= retries:
            self._given_up += 1
            if self._given_up >= OUTAGE_REQUESTS:
                self._pause(FAILING)
            return False
        if fault.status == 429:  # Limits are counted by the minute, so these waits are longer.
            self._gate.slow_down(backoff(attempt + 2) if fault.wait is None else fault.wait)
        else:
            stop.wait(fault.wait or backoff(attempt))
        return True
