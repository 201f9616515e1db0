"""From a SPEC, such as `openai:MODEL` or `hf:FOLDER`, to its model."""

from typing import Protocol

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError
from mtgauge.models.llm.options import LLMOptions
from mtgauge.models.llm.protocol import LLM, Meter


class Running(Protocol):
    """How a model runs in process. `ModelOptions` is one."""

    @property
    def device(self) -> str: ...
    @property
    def precision(self) -> str: ...
    @property
    def threads(self) -> int | None: ...
    @property
    def batch_size(self) -> int | None: ...


def parse_spec(spec: str) -> tuple[str, str]:
    """The kind, `openai` or `hf`, and the model's name, which may hold colons of its own."""
    kind, _, name = spec.partition(":")
    if kind.lower() not in ("openai", "hf") or not name.strip():
        raise InputError(
            f"'{spec}' names no LLM. Write openai:MODEL for a service (with --base-url for any "
            "but OpenAI's), or hf:REPO_OR_FOLDER for a model that runs here."
        )
    return kind.lower(), name.strip()


def make_llm(
    spec: str,
    options: LLMOptions,
    running: Running,
    store: Store | None,
    meter: Meter | None = None,
) -> LLM:
    """Models that are given the same `meter` share one budget and one count of usage."""
    kind, name = parse_spec(spec)
    meter = meter or Meter(options.token_budget)
    if kind == "openai":
        from mtgauge.models.llm.hosted import HostedLLM

        return HostedLLM(name, options, store, meter)
    from mtgauge.models.llm.local import LocalLLM

    return LocalLLM(name, options, running, store, meter)
