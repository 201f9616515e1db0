"""Makes the LLM that a spec such as `openai:MODEL` or `hf:FOLDER` names."""

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, option
from mtgauge.models.llm.base import LLM
from mtgauge.models.llm.protocol import Meter
from mtgauge.models.options import LLMOptions, ModelOptions, split_spec


def make_llm(
    spec: str,
    options: LLMOptions,
    settings: ModelOptions,
    store: Store | None,
    meter: Meter | None = None,
) -> LLM:
    """Make an LLM. Those that are given the same `meter` share one budget and count of usage."""
    kind, name = parse_spec(spec)
    meter = meter or Meter(options.token_budget)
    if kind == "openai":
        from mtgauge.models.llm.hosted import HostedLLM

        return HostedLLM(name, options, store, meter)
    from mtgauge.models.llm.local import LocalLLM

    return LocalLLM(name, options, settings, store, meter)


def parse_spec(spec: str) -> tuple[str, str]:
    """Return the kind, `openai` or `hf`, and the model's name, which may hold colons itself."""
    kind, name = split_spec(spec)
    if kind not in ("openai", "hf") or not name:
        raise InputError(
            f"'{spec}' names no LLM. Write openai:MODEL for a service (with "
            f"{option('base_url')} for any but OpenAI's), or hf:REPO_OR_FOLDER for a model that "
            "runs here."
        )
    return kind, name
