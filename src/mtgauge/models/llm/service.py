"""An OpenAI-compatible service: its address and key, what its errors mean, and its model."""

import ipaddress
import json
import os
import re
import time
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl, quote, quote_plus, unquote, urljoin, urlsplit

from mtgauge.core.cache import Store, key_of
from mtgauge.core.errors import InputError, option
from mtgauge.models.llm.pacing import backoff
from mtgauge.models.llm.protocol import ServiceError, cut_off_reasoning
from mtgauge.models.options import LLMOptions

if TYPE_CHECKING:
    import openai

OPENAI = "https://api.openai.com/v1"
OPENAI_HOSTS = (".api.openai.com",)
AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
LOCAL_HOSTS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
SHORTEST_KEY, SHORTEST_PASSWORD = 12, 4

LOADING = 503
"""A server answers with this status while it loads its model."""
NO_QUOTA = re.compile(
    "insufficient_quota|credit.balance|(?:usage|spend)_limit_exc|insufficient (?:balance|credit)",
    re.I,
)
BAD_KEY = re.compile(r"api.key.(?:not.valid|invalid|expired)|(?:invalid|incorrect).api.key", re.I)
FILTERED = re.compile("content.filter|content.policy|moderation|flagged", re.I)
TOO_LONG = re.compile("context.(?:size|length|window)|too long", re.I)
WAIT = re.compile(r"retry(?:Delay\W+| in )(\d+(?:\.\d+)?)s")
"""Gemini gives the wait of a rate limit in the body."""


@dataclass(frozen=True)
class Fault:
    """A fault is an error that a service gave. `status` is None where no answer came."""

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
    def is_cut_off(self) -> bool:
        """Whether a reasoning model used up its length limit, which OpenAI reports as an error."""
        return "could not finish the message" in self.message.lower()

    @property
    def may_be_about_parameters(self) -> bool:
        """Whether the same prompt may be taken with other parameters."""
        if self.is_about_account or self.is_filtered or self.is_cut_off or self._says(TOO_LONG):
            return False
        if self.status == 404:  # OpenRouter's answer where no provider takes them all.
            return "parameters" in self.message
        return self.status in (400, 403, 422) and "model_not_found" not in self.code

    def _says(self, pattern: re.Pattern[str]) -> bool:
        return pattern.search(f"{self.code} {self.message[:300]}") is not None

    def __str__(self) -> str:
        if self.is_filtered:
            return "The service filtered the prompt."
        if self.is_cut_off:
            return cut_off_reasoning()
        start = f"The service answered {self.status}" if self.status else "No answer came"
        return f"{start}: {self.message[:300].rstrip('.')}."


class Endpoint:
    """An endpoint is a service's address and key. The key goes to no other, and in no message.

    OPENAI_API_KEY and the SDK's other variables are for OpenAI, or for the OPENAI_BASE_URL that
    is set with them. AZURE_OPENAI_API_KEY is for Azure. Any other service gets only the key
    that `api_key_env` names.
    """

    def __init__(self, options: LLMOptions) -> None:
        configured = os.environ.get("OPENAI_BASE_URL")
        if not (parts := _split(options.base_url or configured or OPENAI)):
            raise InputError(
                f"{option('base_url')} must be an address such as http://localhost:8080/v1. "
                "In a password, write / as %2F and # as %23."
            )
        # The client would put each request's path after a query, such as Azure's api-version.
        self._url, self._query = _bare(parts), dict(parse_qsl(parts.query))
        self.address = self._url.partition("://")[2]
        """The address has no credentials or query, so it may be shown and stored."""
        host = parts.hostname or ""
        self.is_azure = host.endswith(AZURE_HOSTS)
        self.is_openai = f".{host}".endswith(OPENAI_HOSTS)
        self.is_openrouter = f".{host}".endswith(".openrouter.ai")
        self.is_local = _is_local(host) and not (self.is_azure or self.is_openai)
        self.is_loopback = host in ("localhost", "127.0.0.1", "::1")

        private = parts.scheme == "https" or self.is_loopback
        environment = _split(configured or "")
        self._uses_sdk_variables = (self.is_openai and private) or bool(
            environment and _bare(environment) == self._url
        )
        usual = "OPENAI_API_KEY" if self._uses_sdk_variables else ""
        if self.is_azure and private and (not usual or "AZURE_OPENAI_API_KEY" in os.environ):
            usual = "AZURE_OPENAI_API_KEY"
        self._variable = usual if options.api_key_env is None else options.api_key_env
        """The environment variable that holds the key, or "" where none is to be sent."""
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
        """Make the official client, with its retries off, since it would retry a spent quota."""
        import openai

        # What the user gave as a variable's name may be the key itself, so it is not repeated.
        naming = option("api_key_env")
        variable = f"the variable of {naming}" if self._options.api_key_env else self._variable
        variable = variable or f"a variable, and name that with {naming}"
        if not self._key and (self.is_openai or self.is_azure or self._options.api_key_env):
            raise ServiceError(f"{self.address} needs a key. Put it in {variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServiceError(f"The key in {variable} holds characters that no key has.")
        headers: dict[str, Any] = {}
        # The SDK would send these from the environment to any address.
        if not self._uses_sdk_variables:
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
        """Send one request, and return its completion as plain JSON, or a `Fault`."""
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
        """Return the JSON at a path that is relative to the base URL, or a `Fault`."""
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
                f"Name this service's variable with {option('api_key_env')}, or "
                f"{option('fallback_api_key_env')}."
            )
        elif denied:
            advice = f"Check the key in {self._variable}, and what it may use."
        elif fault.status in (404, 405) or "model_not_found" in fault.code:
            advice = (
                f"Check the model's name, and {option('base_url')}, which most often ends in /v1."
            )
        else:
            return
        raise ServiceError(f"{self.address}: {fault} {advice}")

    def without_secrets(self, text: str, shortest: int = SHORTEST_PASSWORD) -> str:
        """Mask the secrets in a text, since services quote what they refuse.

        Secrets below `shortest` characters are left, as in a reply they may be ordinary words.
        """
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
    """Return the parts of a URL, or None if it cannot be a service's address."""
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
    """Say whether a host is this machine, or one on a private network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(LOCAL_HOSTS)


class ServedModel:
    """This class tells which model a server has loaded, since llama-server answers to any name.

    The model is identified by a digest of what the server says of it. The digest is empty where
    the server says nothing, and for OpenAI, Azure and OpenRouter, whose names fix their models.
    """

    def __init__(self, endpoint: Endpoint, model: str, store: Store | None, retries: int) -> None:
        self._endpoint, self._model, self._store, self._retries = endpoint, model, store, retries
        self._key = key_of("served", endpoint.address, model)
        self._first_key = key_of("heir", endpoint.address, model)
        """It stores the digest of the first model seen, which `owns_unsigned_replies`."""
        self._is_fixed = endpoint.is_openai or endpoint.is_azure or endpoint.is_openrouter
        self._digest = "" if self._is_fixed else None

    @property
    def digest(self) -> str:
        """The server is asked once. If it is down, its last digest lets stored replies be used."""
        if self._digest is None:
            answer = self._ask()
            self._digest = self.last if answer is None else answer
            self._is_fixed = answer == ""
        return self._digest

    @property
    def last(self) -> str:
        """The digest that was last seen. Nothing is sent."""
        if self._digest is not None:
            return self._digest
        return str(self._store.get([self._key]).get(self._key, "")) if self._store else ""

    @property
    def owns_unsigned_replies(self) -> bool:
        """Whether the replies that are stored with no digest are this model's.

        Earlier releases told fewer servers' models apart. What they stored for such a server
        goes to the first model that is seen there since.
        """
        if not self._store or not (digest := self.last):
            return False
        return bool(self._store.get([self._first_key]).get(self._first_key) == digest)

    def confirm(self) -> None:
        """Raise if the server was restarted with another model, before replies are stored."""
        if not self._is_fixed and self._ask() not in (None, self.digest):
            raise ServiceError(
                f"{self._endpoint.address} now serves another model than when this run began. "
                "Run again to use it."
            )

    def _ask(self) -> str | None:
        """Ask the server for the digest and store it, or return None if no answer comes."""
        for attempt in range(self._retries + 1):
            facts = self._facts()
            if not isinstance(facts, Fault):
                digest = key_of(facts).hex()[:12] if facts else ""
                if self._store:
                    known = self._store.get([self._key, self._first_key])
                    first = known.get(self._first_key, "" if known.get(self._key) else digest)
                    self._store.put({self._key: digest, self._first_key: first if digest else ""})
                return digest
            if facts.status != LOADING:
                break
            time.sleep(backoff(attempt))
        return None

    def _facts(self) -> list[Any] | Fault:
        listing = self._endpoint.get("models")
        if isinstance(listing, Fault):
            return listing if listing.status in (None, LOADING) else []
        with suppress(AttributeError, LookupError, TypeError):  # Any other server may answer.
            models, names = listing["data"], (self._model, f"{self._model}:latest")
            entry = next((model for model in models if model["id"] in names), models[0])
            owner = entry.get("owned_by")
            if owner == "llamacpp":
                return self._llama_facts(entry)
            if entry["id"] not in names:
                # The server answers to any name. A public service's long list changes by the day.
                telling = self._endpoint.is_local or len(models) == 1
                return sorted(model["id"] for model in models) if telling else []
            if owner == "vllm":
                return [entry["root"]]
            # Ollama's owner is the model's namespace, and `created` is when it last changed.
            namespaces = entry["id"].split("/")[:-1] if ":" in entry["id"] else []
            if owner == "library" or owner in namespaces:
                return [entry["created"]]
        return []

    def _llama_facts(self, model: dict[str, Any]) -> list[Any] | Fault:
        settings, adapters = map(self._endpoint.get, ("../props", "../lora-adapters"))
        for answer in (settings, adapters):
            if isinstance(answer, Fault) and answer.status in (None, LOADING):
                return answer
        settings = settings if isinstance(settings, dict) else {}
        shape = {k: v for k, v in (model.get("meta") or {}).items() if k != "n_ctx"}
        path = Path(settings.get("model_path") or model["id"])
        facts = [model["id"], str(path), shape, settings.get("chat_template")]
        if self._endpoint.is_loopback and path.is_absolute():
            with suppress(OSError, ValueError):  # A model that is tuned again keeps its size.
                facts.append(path.stat().st_mtime_ns)
        return [*facts, adapters if isinstance(adapters, list) else []]
