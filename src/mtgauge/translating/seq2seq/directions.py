"""Tells each family of encoder-decoders which languages to translate between."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair, closest_tag, language_of, standard_tag
from mtgauge.models.llm.text import language_name

BOTH_SIDES = {
    "Nllb": r"([a-z]{3}_[A-Z][a-z]{3})",
    "M2M100": r"__([a-z]{2,3})__",
    "MBart50": r"([a-z]{2})_[A-Z]{2}",
}
"""For each tokenizer, the pattern of the tokens that name the language of each side."""
MARIAN, MADLAD = r">>([a-z]{2,3}(?:_\w+)?)<<", r"<2([a-z]{2,3}(?:_\w+)?)>"


@dataclass(frozen=True)
class Direction:
    """What tells a model the languages. The fields are part of a stored translation's key."""

    text: str = ""
    """Words that stand before each text."""
    source: tuple[str, ...] = ()
    """Tokens that stand before that."""
    target: tuple[str, ...] = ()
    """Tokens that the translation is made to start with."""


def direction(
    name: str, config: Mapping[str, Any], facts: Mapping[str, Any], pair: Pair, prefix: str | None
) -> Direction:
    """Return what tells this model the pair. `facts` are those of its `Seq2SeqTokenizer`.

    A pair that the model is known to lack is refused, since it would answer in another language.
    """

    def codes(pattern: str) -> dict[str, str]:
        matches = filter(None, (re.fullmatch(pattern, token) for token in facts["marked"]))
        return {code[1]: code[0] for code in matches if standard_tag(code[1])}

    def token(known: dict[str, str], language: str) -> tuple[str]:
        if (closest := closest_tag(language, known)) is None:
            raise InputError(f"{name} does not know {language_name(language)} ({language}).")
        return (known[closest],)

    for kind, pattern in BOTH_SIDES.items():
        if facts["kind"].startswith(kind):
            known = codes(pattern)
            return Direction(prefix or "", token(known, pair.source), token(known, pair.target))
    if facts["kind"].startswith("MBart"):
        raise InputError(f"{name} is an mBART-25 model, which is not supported. mBART-50 is.")
    if prefix is not None:
        return Direction(prefix if prefix[-1:].isspace() or not prefix else f"{prefix} ")
    if config["model_type"] == "marian":
        _check_marian(name, facts["languages"], pair)
        return Direction(source=token(known, pair.target) if (known := codes(MARIAN)) else ())
    if known := codes(MADLAD):
        return Direction(f"{token(known, pair.target)[0]} ")
    return _t5(name, config, pair) if "t5" in config["model_type"] else Direction()


def _check_marian(name: str, stated: list[str | None], pair: Pair) -> None:
    """Refuse a pair other than the stated one. A side may be one language, several joined by +, or
    a family, which cannot be checked."""
    for languages, asked in zip(stated, pair, strict=True):
        tags = (languages or "").split("+")
        if not all(map(_is_one_language, tags)):
            continue
        # A bare name does not say which scripts the model has.
        if not (closest_tag(asked, tags) or closest_tag(language_of(asked), tags)):
            raise InputError(f"{name} translates {stated[0]}-{stated[1]}, not {pair}.")


def _is_one_language(name: str) -> bool:
    """Say whether a name is one language, as `de` and `zho` are, and `gem` or `mul` are not."""
    if not standard_tag(name):
        return False
    if len(language := language_of(name)) == 2:
        return True
    from langcodes.registry_parser import parse_registry

    entries: Iterable[dict[str, Any]] = parse_registry()  # type: ignore[no-untyped-call]
    scope = next((one.get("Scope") for one in entries if one.get("Subtag") == language), None)
    return scope not in ("collection", "special", "private-use")


def _t5(name: str, config: Mapping[str, Any], pair: Pair) -> Direction:
    source, target = map(language_of, pair)
    tasks = {
        task.removeprefix("translation_").replace("_to_", "-"): details["prefix"]
        for task, details in (config.get("task_specific_params") or {}).items()
        if task.startswith("translation_") and "prefix" in details
    }
    if prefix := tasks.get(f"{source}-{target}"):
        return Direction(prefix)
    # Flan-T5, whose layers are gated, lists the first T5's tasks but follows other instructions.
    if tasks and "gated" not in config.get("feed_forward_proj", ""):
        raise InputError(
            f"{name} translates {', '.join(tasks)}, not {pair}. "
            f"If it was tuned for that pair, give the words that it expects with "
            f"{option('prefix')}."
        )
    return Direction(f"translate {language_name(source)} to {language_name(target)}: ")
