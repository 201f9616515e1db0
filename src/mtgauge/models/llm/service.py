"""An OpenAI-compatible service: its address, its key, and what its errors mean."""

import ipaddress
import json
import os
import random
import re
import threading
import time
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urljoin, urlsplit

from mtgauge.core.cache import Store, key_of
from mtgauge.core.errors import InputError
from mtgauge.models.llm.options import LLMOptions
from mtgauge.models.llm.protocol import ROOM_ADVICE, ServiceError

if TYPE_CHECKING:
    import openai


# Runs work on a bounded number of threads, and slows them all when a service asks.


FIRST_DELAY, LONGEST_DELAY = 0.1, 10.0
T = TypeVar("T")


def backoff(attempt: int) -> float:
    """Seconds to wait after so many failed attempts. Chance keeps threads from moving in step."""
    return min(FIRST_DELAY * 2.0**attempt, LONGEST_DELAY) * random.uniform(0.5, 1)


class Gate:
    """Halves the requests under way at a rate limit, and adds them back one by one, as TCP does."""

    def __init__(self, most: int) -> None:
        self._most, self._limit, self._busy = most, float(most), 0
        self._opens = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, stop: threading.Event) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._busy < int(self._limit))
            self._busy += 1
        try:
            while (wait := self._opens - time.monotonic()) > 0 and not stop.wait(wait):
                pass
            yield
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify(2)

    def speed_up(self) -> None:
        with self._changed:
            self._limit = min(self._most, self._limit + 1 / self._limit)

    def slow_down(self, seconds: float) -> None:
        with self._changed:
            now = time.monotonic()
            if now >= self._opens:  # One burst of refusals counts once.
                self._limit = max(1, self._limit / 2)
            self._opens = max(self._opens, now + seconds)


def run_all(work: Callable[[T, threading.Event], None], items: Sequence[T], threads: int) -> None:
    """The first error sets the event, and is raised once the work under way has ended.

    An interrupt does not wait for that, as it would with the standard library's pool.
    """
    waiting, stop = deque(items), threading.Event()
    errors: list[Exception] = []

    def take() -> Iterator[T]:
        with suppress(IndexError):
            while not stop.is_set():
                yield waiting.popleft()

    def run() -> None:
        try:
            for item in take():
                work(item, stop)
        except Exception as error:
            errors.append(error)
            stop.set()

    workers = [threading.Thread(target=run, daemon=True) for _ in items[:threads]]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    finally:
        stop.set()
    if errors:
        raise errors[0]


OPENAI = "https://api.openai.com/v1"
OPENAI_HOSTS = (".api.openai.com",)
AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
LOCAL_HOSTS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
NO_QUOTA = re.compile(
    "insufficient_quota|credit.balance|(?:usage|spend)_limit_exc|insufficient (?:balance|credit)",
    re.I,
)
BAD_KEY = re.compile(r"api.key.(?:not.valid|invalid|expired)|(?:invalid|incorrect).api.key", re.I)
FILTERED = re.compile("content.filter|content.policy|moderation|flagged", re.I)
TOO_LONG = re.compile("context.(?:size|length|window)|too long", re.I)
WAIT = re.compile(r"retry(?:Delay\W+| in )(\d+(?:\.\d+)?)s")
"""Gemini gives the wait of a rate limit in the body."""
SHORTEST_KEY, SHORTEST_PASSWORD = 12, 4


@dataclass(frozen=True)
class Fault:
    """An error that a service gave. `status` is None where no answer came."""

    status: int | None
    message: str
    code: str = ""
    """The error's type, code and parameter."""
    wait: float | None = None
    """The seconds after which the service asks to be tried again."""

    @property
    def transient(self) -> bool:
        return self.status is None or self.status in (200, 408, 409, 429) or self.status >= 500

    @property
    def is_filtered(self) -> bool:
        return self.status in (400, 403) and self._says(FILTERED)

    @property
    def is_about_account(self) -> bool:
        return self.lacks_quota or self.is_bad_key

    @property
    def lacks_quota(self) -> bool:
        return self.status == 402 or self._says(NO_QUOTA)

    @property
    def is_bad_key(self) -> bool:
        return self.status == 401 or self._says(BAD_KEY)

    @property
    def lacks_room(self) -> bool:
        """Whether a reasoning model used up its length limit, which OpenAI reports as an error."""
        return "could not finish the message" in self.message.lower()

    @property
    def may_be_about_parameters(self) -> bool:
        """Whether the same prompt may be taken with other parameters."""
        if self.is_about_account or self.is_filtered or self.lacks_room or self._says(TOO_LONG):
            return False
        if self.status == 404:  # OpenRouter's answer where no provider takes them all.
            return "parameters" in self.message
        return self.status in (400, 403, 422) and "model_not_found" not in self.code

    def _says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(f"{self.code} {self.message[:300]}") is not None

    def __str__(self) -> str:
        if self.is_filtered:
            return "The service filtered the prompt."
        if self.lacks_room:
            return f"The reply was cut off while the model was reasoning. {ROOM_ADVICE}"
        start = f"The service answered {self.status}" if self.status else "No answer came"
        return f"{start}: {self.message[:300].rstrip('.')}."


class Service:
    """A key goes only to the service that it was set for, and never into a message.

    OPENAI_API_KEY and the SDK's other variables are for OpenAI, or for the OPENAI_BASE_URL that
    is set beside them. AZURE_OPENAI_API_KEY is for Azure. Any other service gets only the key
    that `api_key_env` names.
    """

    def __init__(self, options: LLMOptions) -> None:
        configured = os.environ.get("OPENAI_BASE_URL")
        if not (parts := _split(options.base_url or configured or OPENAI)):
            raise InputError(
                "--base-url must be an address such as http://localhost:8080/v1. "
                "In a password, write / as %2F and # as %23."
            )
        # The client would put each request's path after a query, such as Azure's api-version.
        self._url, self._query = _bare(parts), dict(parse_qsl(parts.query))
        self.address = self._url.partition("://")[2]
        """Without credentials or a query, so that it may be shown and stored."""
        host = parts.hostname or ""
        self.is_azure = host.endswith(AZURE_HOSTS)
        self.is_openai = f".{host}".endswith(OPENAI_HOSTS)
        self.is_openrouter = f".{host}".endswith(".openrouter.ai")
        self.is_local = _is_local(host) and not (self.is_azure or self.is_openai)
        self.is_loopback = host in ("localhost", "127.0.0.1", "::1")

        private = parts.scheme == "https" or self.is_loopback
        beside = _split(configured or "")
        self._is_own = (self.is_openai and private) or bool(beside and _bare(beside) == self._url)
        """Whether the SDK's variables were set for this service."""
        usual = "OPENAI_API_KEY" if self._is_own else ""
        if self.is_azure and private and (not usual or "AZURE_OPENAI_API_KEY" in os.environ):
            usual = "AZURE_OPENAI_API_KEY"
        self._variable = usual if options.api_key_env is None else options.api_key_env
        """Empty where no key is to be sent."""
        self._key = os.environ.get(self._variable, "").strip()
        self._options = options
        self._clients: dict[int, openai.OpenAI] = {}

        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        login = f"{user}:{password}".encode(errors="replace")
        self._login = b64encode(login).decode() if user or password else ""
        queried = (value for name, value in self._query.items() if name != "api-version")
        unsent = os.environ.get("OPENAI_API_KEY", "").strip()
        secrets = (self._key, unsent, self._login, password or user, *queried)
        spellings = {s for one in secrets for s in (one, quote(one, ""), quote_plus(one))}
        self._secrets = sorted(spellings, key=len, reverse=True)

    @property
    def client(self) -> "openai.OpenAI":
        """Each process has its own: a fork that shared connections would read others' replies."""
        if (process := os.getpid()) not in self._clients:
            self._clients[process] = self._make_client()
        return self._clients[process]

    def _make_client(self) -> "openai.OpenAI":
        """The official client, with its own retries off: it would retry a spent quota."""
        import openai

        # What the user gave as a variable's name may be the key itself, so it is not repeated.
        variable = "the variable of --api-key-env" if self._options.api_key_env else self._variable
        variable = variable or "a variable, and name that with --api-key-env"
        if not self._key and (self.is_openai or self.is_azure or self._options.api_key_env):
            raise ServiceError(f"{self.address} needs a key. Put it in {variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServiceError(f"The key in {variable} holds characters that no key has.")
        headers: dict[str, Any] = {}
        if not self._is_own:  # The SDK would send these from the environment to any address.
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
            names = [line.partition(":")[0].strip() for line in custom if ":" in line]
            for name in ("OpenAI-Organization", "OpenAI-Project", *names):
                if name.lower() != "authorization":
                    headers[name] = openai.Omit()
            headers["Authorization"] = f"Bearer {self._key or 'none'}"
        if self._login:  # Left in the URL, it would reach the HTTP library's log.
            headers["Authorization"] = f"Basic {self._login}"
        timeout = openai.Timeout(self._options.timeout, connect=min(self._options.timeout, 10))
        return openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=timeout,
            default_headers=headers,
            default_query=self._query,
        )

    def chat(self, body: dict[str, Any]) -> dict[str, Any] | Fault:
        """The completion as the plain JSON that is stored."""
        import openai

        try:
            text = self.client.post("/chat/completions", body=body, cast_to=bytes)
            answer = json.loads(self.without_secrets(text.decode(), SHORTEST_KEY))
        except openai.APIError as error:
            return self.fault(error)
        except (ValueError, RecursionError):
            return Fault(200, "its reply is not JSON")
        if isinstance(answer, dict) and answer.get("choices"):
            return answer
        return self._fault(200, answer.get("error") if isinstance(answer, dict) else None)

    def get(self, path: str) -> Any:
        """The JSON at a path that is relative to the base URL, or a `Fault`."""
        import openai

        try:
            client = self.client.with_options(timeout=min(self._options.timeout, 10))
            return json.loads(client.get(urljoin(f"{self._url}/", path), cast_to=bytes))
        except ServiceError as error:  # Stored replies need no key.
            return Fault(None, str(error))
        except openai.APIError as error:
            return self.fault(error)
        except (ValueError, RecursionError):
            return Fault(200, "its reply is not JSON")

    def fault(self, error: "openai.APIError") -> Fault:
        response = getattr(error, "response", None)
        if response is None:
            return Fault(None, self.without_secrets(str(error.__cause__ or "") or error.message))
        wait = None
        for header, unit in (("retry-after", 1), ("retry-after-ms", 0.001)):
            if (value := response.headers.get(header, "")).replace(".", "", 1).isdecimal():
                wait = float(value) * unit
        return self._fault(response.status_code, error.body or response.reason_phrase, wait)

    def stop_if_hopeless(self, fault: Fault) -> None:
        """Raise where the fault would meet every other request too."""
        denied = fault.is_bad_key or (fault.status == 403 and not fault.is_filtered)
        if fault.lacks_quota:
            advice = "The quota is spent. Raise it, and run again to go on."
        elif denied and not self._variable:
            advice = (
                "No key was sent, as OPENAI_API_KEY goes only to OpenAI or OPENAI_BASE_URL. "
                "Name this service's variable with --api-key-env, or --fallback-api-key-env."
            )
        elif denied:
            advice = f"Check the key in {self._variable}, and what it may use."
        elif fault.status in (404, 405) or "model_not_found" in fault.code:
            advice = "Check the model's name, and --base-url, which most often ends in /v1."
        else:
            return
        raise ServiceError(f"{self.address}: {fault} {advice}")

    def without_secrets(self, text: str, shortest: int = SHORTEST_PASSWORD) -> str:
        """Services quote what they refuse. In a reply, a short secret may be an ordinary word."""
        for secret in self._secrets:
            if len(secret) >= shortest:
                text = text.replace(secret, "[key]")
        return text

    def _fault(self, status: int, error: Any, wait: float | None = None) -> Fault:
        if isinstance(error, list) and error and isinstance(error[0], dict):
            error = error[0].get("error", error)  # Gemini wraps its error in a list.
        parts = error if isinstance(error, dict) else {"message": error}
        message = parts.get("message") or parts.get("detail") or error or "its reply has no choices"
        code = " ".join(str(parts.get(name) or "") for name in ("type", "code", "param"))
        if wait is None and (asked := WAIT.search(str(error))):
            wait = float(asked[1])
        message = " ".join(self.without_secrets(str(message)).split())
        return Fault(status, message, self.without_secrets(code), wait)


def _split(url: str) -> SplitResult | None:
    """None for what is no address of a service."""
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        return None
    # A password with a bare / or # ends the host early, and the rest of it would be shown.
    broken = re.search("[^/]@", parts.path) or "@" in parts.fragment
    return parts if usable and url.isprintable() and not broken else None


def _bare(parts: SplitResult) -> str:
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _is_local(host: str) -> bool:
    """Whether it names this machine, or one on a private network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(LOCAL_HOSTS)


# Which model a server has loaded. Its name does not tell: llama-server answers to any.


LOADING = 503


class Served:
    """A digest of what the server says of its model. It is empty where the server says nothing,
    and for OpenAI, Azure and OpenRouter, whose names fix their models."""

    def __init__(self, service: Service, model: str, store: Store | None, retries: int) -> None:
        self._service, self._model, self._store, self._retries = service, model, store, retries
        self._key = key_of("served", service.address, model)
        self._silent = service.is_openai or service.is_azure or service.is_openrouter
        self._digest = "" if self._silent else None
        self._heir_key = key_of("heir", service.address, model)

    @property
    def digest(self) -> str:
        """Asked for once. With the server down, the stored replies of its last model serve."""
        if self._digest is None:
            found = self._ask()
            self._digest, self._silent = self.last if found is None else found, found == ""
        return self._digest

    @property
    def last(self) -> str:
        """As `digest`, with nothing sent."""
        if self._digest is not None:
            return self._digest
        return str(self._store.get([self._key]).get(self._key, "")) if self._store else ""

    @property
    def inherits(self) -> bool:
        """Whether the replies that are stored with no digest are this model's.

        Earlier releases told fewer servers' models apart. What they stored for such a server
        goes to the first model that is seen there since.
        """
        if not self._store or not (digest := self.last):
            return False
        return bool(self._store.get([self._heir_key]).get(self._heir_key) == digest)

    def confirm(self) -> None:
        """Before replies are stored under the digest: the server may have been started anew."""
        if not self._silent and self._ask() not in (None, self.digest):
            raise ServiceError(
                f"{self._service.address} now serves another model than when this run began. "
                "Run again to use it."
            )

    def _ask(self) -> str | None:
        """None where no answer comes."""
        for attempt in range(self._retries + 1):
            facts = self._facts()
            if not isinstance(facts, Fault):
                digest = key_of(facts).hex()[:12] if facts else ""
                if self._store:
                    known = self._store.get([self._key, self._heir_key])
                    heir = known.get(self._heir_key, "" if known.get(self._key) else digest)
                    self._store.put({self._key: digest, self._heir_key: heir if digest else ""})
                return digest
            if facts.status != LOADING:
                break
            time.sleep(backoff(attempt))
        return None

    def _facts(self) -> list[Any] | Fault:
        listing = self._service.get("models")
        if isinstance(listing, Fault):
            return listing if listing.status in (None, LOADING) else []
        with suppress(AttributeError, LookupError, TypeError):  # Any other server may answer.
            models, names = listing["data"], (self._model, f"{self._model}:latest")
            own = next((model for model in models if model["id"] in names), models[0])
            owner = own.get("owned_by")
            if owner == "llamacpp":
                return self._llama_facts(own)
            if own["id"] not in names:
                # The server answers to any name. A public service's long list changes by the day.
                telling = self._service.is_local or len(models) == 1
                return sorted(model["id"] for model in models) if telling else []
            if owner == "vllm":
                return [own["root"]]
            # Ollama's owner is the model's namespace, and `created` is when it last changed.
            if owner == "library" or (":" in own["id"] and owner in own["id"].split("/")[:-1]):
                return [own["created"]]
        return []

    def _llama_facts(self, model: dict[str, Any]) -> list[Any] | Fault:
        settings, adapters = map(self._service.get, ("../props", "../lora-adapters"))
        for answer in (settings, adapters):
            if isinstance(answer, Fault) and answer.status in (None, LOADING):
                return answer
        settings = settings if isinstance(settings, dict) else {}
        shape = {k: v for k, v in (model.get("meta") or {}).items() if k != "n_ctx"}
        path = Path(settings.get("model_path") or model["id"])
        facts = [model["id"], str(path), shape, settings.get("chat_template")]
        if self._service.is_loopback and path.is_absolute():
            with suppress(OSError, ValueError):  # A model that is tuned again keeps its size.
                facts.append(path.stat().st_mtime_ns)
        return [*facts, adapters if isinstance(adapters, list) else []]
