"""Which model a local server has loaded. Its name does not tell: llama-server answers to any."""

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
    and for a hosted service, which is never asked."""

    def __init__(self, service: Service, model: str, store: Store | None, retries: int) -> None:
        self._service, self._model, self._store, self._retries = service, model, store, retries
        self._key = key_of("served", service.address, model)
        self._digest = None if service.is_local else ""
        self._silent = not service.is_local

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
                    self._store.put({self._key: digest})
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
            match own["owned_by"], own["id"] in names:
                case "llamacpp", _:
                    return self._llama_facts(own)
                case "vllm", True:
                    return [own["root"]]
                case "library", True:  # Ollama, for which this is when the model last changed.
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
