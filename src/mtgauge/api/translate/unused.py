"""Refuses an option that nothing in a run reads, lest a user believe that it had an effect."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any

from mtgauge.errors import InputError
from mtgauge.llm.options import LLMOptions
from mtgauge.scorers.judge_options import JudgeOptions

PROMPTED = "an engine that is an LLM"
SAMPLER = "an LLM, or an encoder-decoder with --best-of"
EXAMPLES = "an LLM's examples, which --pool gives"
ENCODER_DECODER = "an hf: engine that is an encoder-decoder"
MEMORY = "a memory: engine"
COMMAND = "a command: engine"
LLM = "an LLM"
SERVICE = "an openai: model"
FIRST_SERVICE = "an openai: model that has no --fallback-base-url"
SECOND_SERVICE = "an openai: model as the --fallback"
LOCAL_MODEL = "a model that runs here"
ENCODER = "a model that runs here, or the LaBSE that checks an LLM's replies"
CHOICE = "choosing between translations, with --best-of or a --route other than missing"
COMET = "a COMET model that chooses between translations"
JUDGE = "the judge, which runs only where -m judge chooses between translations"

_CONNECTION = {field.name for field in fields(LLMOptions)}
_OPTIONS: Mapping[str, Iterable[str]] = {
    PROMPTED: ("window", "examples", "shots", "pool", "style", "temperature"),
    SAMPLER: ("seed",),
    EXAMPLES: ("pool_filter",),
    ENCODER_DECODER: ("beam", "prefix"),
    MEMORY: ("min_match",),
    COMMAND: ("blank_lines",),
    LLM: ("token_budget", "reasoning_tokens"),
    SERVICE: ("concurrency", "retries", "timeout", "reasoning_effort"),
    FIRST_SERVICE: ("base_url", "api_key_env"),
    SECOND_SERVICE: ("fallback_base_url", "fallback_api_key_env"),
    LOCAL_MODEL: ("device", "precision", "batch_size"),
    ENCODER: ("base",),
    CHOICE: ("metric",),
    COMET: ("comet_layer_mix", "comet_truncate"),
    JUDGE: [field.name for field in fields(JudgeOptions) if field.name not in _CONNECTION],
}
"""The options that each part of a run reads. A part is named as messages name it."""


def changed(*options: Any) -> set[str]:
    """The names of these dataclasses' fields that do not hold their defaults."""
    return {
        field.name
        for one in options
        for field in fields(one)
        if getattr(one, field.name) not in (field.default, [])
    }


def refuse_unused(given: Collection[str], parts: Collection[str]) -> None:
    """Raises `InputError` for a given option that none of the run's `parts` reads."""
    for part, names in _OPTIONS.items():
        for name in names:
            if name in given and part not in parts:
                advice = " --style adds to an engine's prompt." if name == "prompt" else ""
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} has no effect here: it is for {part}.{advice}")
