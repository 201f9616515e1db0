"""A model behind an OpenAI-compatible API: OpenAI, Azure, vLLM, llama-server, Ollama."""

import logging
import threading
import time
from collections.abc import Sequence
from typing import Any

from mtgauge.core.cache import Store
from mtgauge.core.errors import option
from mtgauge.models.llm.base import LLM, Exchange
from mtgauge.models.llm.pacing import Throttle, backoff, run_all
from mtgauge.models.llm.protocol import Meter, ServiceError, Usage, reasoning_advice
from mtgauge.models.llm.service import LOADING, Endpoint, Fault, ServedModel
from mtgauge.models.llm.wire import FIRST_PARTY, OPENROUTER, ApiDialect, Negotiation
from mtgauge.models.options import LLMOptions

LONGEST_WAIT = 600
"""A service that asks for a longer wait, in seconds, has a quota that is spent for now."""
OUTAGE_REQUESTS, OUTAGE_SECONDS = 16, 60
"""After so many requests in a row have failed, none is sent for so long."""
FAILING = "The service keeps failing, so this was not sent. Run again to go on."
FIRST_CONTACT_RETRIES = 2
INTERRUPTED_RETRIES = 3
"""An interrupted reply gets fewer retries than other faults, since each may be billed."""

log = logging.getLogger(__name__)


class HostedLLM(LLM):
    """This back end sends requests on several threads, retries transient faults, and learns the
    service's dialect from its complaints.
    """

    def __init__(self, model: str, options: LLMOptions, store: Store | None, meter: Meter) -> None:
        super().__init__(options, store, meter)
        self._model, self._endpoint = model, Endpoint(options)
        self._served = ServedModel(self._endpoint, model, store, options.retries)
        first_party = self._endpoint.is_openai or self._endpoint.is_azure
        usual = OPENROUTER if self._endpoint.is_openrouter else ApiDialect()
        self._dialect = FIRST_PARTY if first_party else usual
        self._cleared: set[str] = set()
        """Parameters that are known not to be why the service refuses a request."""
        effort = options.reasoning_effort
        self._always = {"model": model} | ({"reasoning_effort": effort} if effort else {})
        self._throttle = Throttle(options.concurrency)
        self._reached = self._answered = False
        self._given_up = self._cut_off = 0
        self._resumes, self._pause_reason = 0.0, FAILING

    @property
    def signature(self) -> str:
        return self._signed(self._served.digest)

    @property
    def last_signature(self) -> str:
        return self._signed(self._served.last)

    def _former_signature(self) -> str | None:
        return self._signed("") if self._served.owns_unsigned_replies else None

    def _signed(self, served: str) -> str:
        signature = f"openai:{self._model}@{self._endpoint.address}"
        if self.options.reasoning_effort:
            signature += f"|effort:{self.options.reasoning_effort}"
        return f"{signature}|served:{served}" if served else signature

    def _finish(self, exchanges: Sequence[Exchange]) -> None:
        _ = self._endpoint.client  # Made here, so that the threads share one.
        self._served.confirm()
        run_all(self._finish_one, exchanges, self.options.concurrency)

    def _finish_one(self, exchange: Exchange, stop: threading.Event) -> None:
        retries = 0
        while exchange.lacking and not exchange.failure and not stop.is_set():
            if time.monotonic() < self._resumes:
                exchange.failure = self._pause_reason
                return
            exchange.interrupted = False
            with self.meter.reserve(exchange.cost.tokens) as allowed:
                exchange.failure = self._ask(exchange, stop) if allowed else self.meter.refusal
            if exchange.interrupted and retries < min(self.options.retries, INTERRUPTED_RETRIES):
                stop.wait(backoff(retries))
                self.meter.add(Usage(retries=1))
                exchange.failure, retries = None, retries + 1
            elif exchange.interrupted:
                self._give_up()

    def _ask(self, exchange: Exchange, stop: threading.Event) -> str | None:
        """Add one completion to the exchange, or say why none came."""
        attempt, learned, negotiation = 0, None, Negotiation()
        parameters: set[str] = set()
        while True:
            with self._throttle.turn(stop):
                if stop.is_set():
                    return "The run was stopped."
                dialect = learned or self._dialect
                body = self._always | dialect.body(exchange.request, len(exchange.choices))
                answer = self._endpoint.chat(body)
            self._reached |= not isinstance(answer, Fault) or answer.status is not None
            if not isinstance(answer, Fault):
                self._take(exchange, answer)
                self._cleared |= body.keys()
                if learned:
                    self._adopt(learned)
                return exchange.failure
            if answer.may_be_about_parameters:
                parameters |= body.keys()
                guess = answer.status != 403 and not body.keys() <= self._cleared
                complaint = f"{answer.code} {answer.message}"
                if learned := negotiation.after(dialect, body, complaint, guess):
                    continue
                if guess:
                    self._cleared |= parameters
            if answer.is_cut_off:
                self._count_cut_off(cut_off=True)
            if not self._wait_to_retry(answer, attempt, stop):
                exchange.rejected = not answer.transient
                return str(answer)
            if answer.status in (None, LOADING):
                self._served.confirm()
            self.meter.add(Usage(retries=1))
            attempt += 1

    def _take(self, exchange: Exchange, completion: dict[str, Any]) -> None:
        before, self._answered = len(exchange.choices), True
        self._keep(exchange, completion)
        if exchange.request.max_tokens > 1 and (new := exchange.choices[before:]):
            self._count_cut_off(
                all(choice.finish == "length" and not choice.text for choice in new)
            )
        self._throttle.speed_up()
        if not exchange.interrupted:
            self._given_up = 0

    def _count_cut_off(self, cut_off: bool) -> None:
        """Pause a model whose replies keep ending in mid-reasoning, and cost money for nothing."""
        self._cut_off = self._cut_off + 1 if cut_off else 0
        if self._cut_off >= OUTAGE_REQUESTS:
            self._pause(
                "The model keeps reasoning until it is cut off, so this was not sent. "
                + reasoning_advice()
            )

    def _give_up(self) -> None:
        self._given_up += 1
        if self._given_up >= OUTAGE_REQUESTS:
            self._pause(FAILING)

    def _pause(self, reason: str) -> None:
        self._pause_reason, self._resumes = reason, time.monotonic() + OUTAGE_SECONDS

    def _adopt(self, dialect: ApiDialect) -> None:
        """Keep a dialect once it has worked, since a complaint may name an innocent parameter."""
        usual, self._dialect = self._dialect, dialect
        if "temperature" in dialect.dropped - usual.dropped:
            log.warning("%s takes no temperature, and samples at its own.", self._model)

    def _wait_to_retry(self, fault: Fault, attempt: int, stop: threading.Event) -> bool:
        """Wait and return True if the request should be sent again. Raise if none can succeed."""
        address, retries = self._endpoint.address, self.options.retries
        # A key that has worked is not why one request is forbidden.
        if not (fault.status == 403 and self._answered) or fault.is_about_account:
            self._endpoint.stop_if_hopeless(fault)
        if not fault.transient:
            return False
        # A reply that takes too long says nothing of the address.
        unreachable = not self._reached and "timed out" not in fault.message
        if unreachable and attempt >= min(retries, FIRST_CONTACT_RETRIES):
            raise ServiceError(
                f"{address}: {fault} Check {option('base_url')}, and that the server is up."
            )
        if (fault.wait or 0) > LONGEST_WAIT:
            raise ServiceError(f"{address}: {fault} Run again in {fault.wait:,.0f} s to go on.")
        if attempt >= retries:
            self._give_up()
            return False
        if fault.status == 429:  # Limits are counted by the minute, so these waits are longer.
            self._throttle.slow_down(backoff(attempt + 2) if fault.wait is None else fault.wait)
        else:
            stop.wait(fault.wait or backoff(attempt))
        return True
