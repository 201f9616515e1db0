"""An OpenAI-compatible service: its address, its key, and what its errors mean."""

import ipaddress
import json
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from mtgauge.errors import InputError
from mtgauge.llm.options import LLMOptions
from mtgauge.llm.protocol import ServiceError

if TYPE_CHECKING:
    import openai

OPENAI = "https://api.openai.com/v1"
OPENAI_HOSTS = ("api.openai.com",)
AZURE_HOSTS = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")
LOCAL_HOSTS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
NO_QUOTA = ("insufficient_quota", "credit_balance_exhausted", "usage_limit_exc", "spend_limit_exc")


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
    def passing(self) -> bool:
        return self.status is None or self.status in (200, 408, 409, 429) or self.status >= 500

    def __str__(self) -> str:
        if "content_filter" in self.code:
            return "The service filtered the prompt."
        start = f"The service answered {self.status}" if self.status else "No answer came"
        return f"{start}: {self.message[:300].rstrip('.')}."


class Service:
    def __init__(self, options: LLMOptions) -> None:
        url = options.base_url or os.environ.get("OPENAI_BASE_URL") or OPENAI
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not url.isprintable():
            raise InputError("--base-url must be an address such as http://localhost:8080/v1.")
        # The client would put each request's path after a query, such as Azure's api-version.
        self._url, self._query = url.partition("?")[0], dict(parse_qsl(parts.query))
        host = parts.hostname or ""
        self.address = parts.netloc.rpartition("@")[2] + parts.path.rstrip("/")
        """Without credentials or a query, so that it may be shown and stored."""
        self.is_azure = host.endswith(AZURE_HOSTS)
        self.is_openai = host.endswith(OPENAI_HOSTS)
        self.is_local = _is_local(host) and not (self.is_azure or self.is_openai)
        self.is_loopback = host in ("localhost", "127.0.0.1", "::1")
        azure_key = self.is_azure and "AZURE_OPENAI_API_KEY" in os.environ
        usual = "AZURE_" * azure_key + "OPENAI_API_KEY"
        self._variable = usual if options.api_key_env is None else options.api_key_env
        """Empty where no key is to be sent."""
        self._key = os.environ.get(self._variable, "").strip()
        self._options = options

    @cached_property
    def client(self) -> "openai.OpenAI":
        """The official client, with its own retries off: it would retry a spent quota."""
        import openai

        # What the user gave as a variable's name may be the key itself, so it is not repeated.
        variable = "the variable of --api-key-env" if self._options.api_key_env else self._variable
        variable = variable or "a variable, and name that with --api-key-env"
        if not self._key and (self.is_openai or self.is_azure or self._options.api_key_env):
            raise ServiceError(f"{self.address} needs a key. Put it in {variable}.")
        if not (self._key.isascii() and self._key.isprintable()):
            raise ServiceError(f"The key in {variable} holds characters that no key has.")
        timeout = openai.Timeout(self._options.timeout, connect=min(self._options.timeout, 10))
        return openai.OpenAI(
            base_url=self._url,
            api_key=self._key or "none",
            max_retries=0,
            timeout=timeout,
            default_query=self._query,
        )

    def chat(self, body: dict[str, Any]) -> dict[str, Any] | Fault:
        """The completion as the plain JSON that is stored."""
        import openai

        try:
            text = self.client.post("/chat/completions", body=body, cast_to=bytes)
            answer = json.loads(self._without_key(text.decode()))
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
            return json.loads(client.get(urljoin(f"{self._url.rstrip('/')}/", path), cast_to=bytes))
        except ServiceError as error:  # Stored replies need no key.
            return Fault(None, str(error))
        except openai.APIError as error:
            return self.fault(error)
        except (ValueError, RecursionError):
            return Fault(200, "its reply is not JSON")

    def fault(self, error: "openai.APIError") -> Fault:
        response = getattr(error, "response", None)
        if response is None:
            return Fault(None, self._without_key(str(error.__cause__ or "") or error.message))
        wait = None
        for header, unit in (("retry-after", 1), ("retry-after-ms", 0.001)):
            if (value := response.headers.get(header, "")).replace(".", "", 1).isdecimal():
                wait = float(value) * unit
        return self._fault(response.status_code, error.body or response.reason_phrase, wait)

    def stop_if_hopeless(self, fault: Fault) -> None:
        """Raise where the fault would meet every other request too."""
        if fault.status == 402 or any(sign in fault.code for sign in NO_QUOTA):
            advice = "The quota is spent. Raise it, and run again to go on."
        elif fault.status in (401, 403) and not self._variable:
            advice = "Name its key's variable with --api-key-env, or --fallback-api-key-env."
        elif fault.status in (401, 403):
            advice = f"Check the key in {self._variable}, and what it may use."
        elif fault.status in (404, 405) or "model_not_found" in fault.code:
            advice = "Check the model's name, and --base-url, which most often ends in /v1."
        else:
            return
        raise ServiceError(f"{self.address}: {fault} {advice}")

    def _fault(self, status: int, error: Any, wait: float | None = None) -> Fault:
        parts = error if isinstance(error, dict) else {"message": error}
        message = parts.get("message") or parts.get("detail") or error or "its reply has no choices"
        code = " ".join(str(parts.get(name) or "") for name in ("type", "code", "param"))
        return Fault(status, " ".join(self._without_key(str(message)).split()), code, wait)

    def _without_key(self, text: str) -> str:
        """Services quote a key that they refuse. A short one is a stand-in, such as EMPTY."""
        return text.replace(self._key, "[key]") if len(self._key) >= 12 else text


def _is_local(host: str) -> bool:
    """Whether it names this machine, or one on a private network."""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(LOCAL_HOSTS)
