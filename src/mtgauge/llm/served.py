"""Which model a server has loaded. Its name does not tell: llama-server answers to any."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from mtgauge.llm.pacing import backoff
from mtgauge.llm.protocol import ServiceError
from mtgauge.llm.service import Fault, Service
from mtgauge.store import Store, key_of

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
