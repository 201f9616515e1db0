"""Chooses the reader for a method and a model. A service is tried on one fixed segment, whose
replies show what it supports."""

from collections.abc import Callable
from dataclasses import replace

from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment
from mtgauge.models.llm.base import LLM
from mtgauge.models.llm.local import LocalLLM
from mtgauge.models.llm.protocol import Reply, Request, ServiceError, Usage
from mtgauge.scoring.judge.distribution import leading_digits
from mtgauge.scoring.judge.prompts import LEAD, Prompts
from mtgauge.scoring.judge.readers import (
    DrawnReader,
    LocalReader,
    PrefillReader,
    Reader,
    SampledReader,
    Sampling,
    TopReader,
    first_token_top,
    next_token_request,
)
from mtgauge.scoring.options import JudgeOptions

TRIAL = Prompts().ask(
    Segment(
        "Die Fähre legt jeden Morgen um sieben Uhr ab.",
        "The ferry leaves at seven in the morning.",
        pair=Pair("de", "en"),
    )
)

Trial = Callable[[Request], Reply]
"""Gets the reply to a trial request: from the service, or in a dry run from the store alone."""


class _NotStored(Exception):
    """A dry run has come to a trial whose reply is not stored."""


def choose_reader(llm: LLM, options: JudgeOptions) -> Reader:
    """Return the best reader that the method and the model allow."""

    def send(request: Request) -> Reply:
        (reply,) = llm.complete([request])
        # A transient fault must not count as a missing feature, or a rerun would choose otherwise.
        if reply.failure and not reply.rejected:
            raise ServiceError(f"Cannot find out what the service supports. {reply.failure}")
        return reply

    return _reader(llm, options, send)


def guess_reader(llm: LLM, options: JudgeOptions) -> tuple[Reader, Usage | None]:
    """Return the reader that `choose_reader` would, with nothing sent.

    If a trial is still to be made, the reader is a guess, and comes with the trial's cost.
    """

    def look_up(request: Request) -> Reply:
        if not (reply := llm.stored_reply(request)):
            raise _NotStored
        return reply

    try:
        return _reader(llm, options, look_up), None
    except _NotStored:
        top, sampled = TopReader(llm), SampledReader(llm, _sampling(options, "prob"))
        return top if options.method == "exact" else sampled, top.estimate([TRIAL])


def _reader(llm: LLM, options: JudgeOptions, trial: Trial) -> Reader:
    method = options.method
    if isinstance(llm, LocalLLM):
        if method in ("auto", "exact"):
            return LocalReader(llm)
        if options.judge_temperature == 1:
            return DrawnReader(LocalReader(llm), _sampling(options, method))
        return SampledReader(llm, _sampling(options, method), LEAD)
    if method in ("single", "mean"):
        return SampledReader(llm, _sampling(options, method))

    top = TopReader(llm)
    plain = trial(top.request(TRIAL))
    if plain.failure:
        raise ServiceError(f"{options.llm} fails on a trial segment. {plain.failure}")
    tokens = plain.choices[0].tokens
    if all(token.logprob is None for token in tokens):
        if method != "auto":
            raise InputError(
                f"{option('method', method)} needs log-probabilities, and {options.llm} gives "
                f"none. Use {option('method', 'mean')}. A reasoning model may give them with "
                f"{option('reasoning_effort', 'none')}."
            )
        return SampledReader(llm, _sampling(options, "mean"))
    if method != "prob":
        if any(len(leading_digits(text.lstrip())) > 1 for token in tokens for text in token.top):
            return top
        if (lead := _working_lead(plain, trial)) is not None:
            return PrefillReader(llm, lead, max(1, options.concurrency // 2))
    if method == "exact":
        raise InputError(
            f"{option('method', 'exact')} cannot work with {options.llm}: its likeliest tokens "
            "hold no whole numbers, and it does not go on from a given start of an answer. "
            f"Use {option('method', 'prob')}."
        )
    return SampledReader(llm, _sampling(options, "prob"))


def _working_lead(plain: Reply, trial: Trial) -> str | None:
    """Return a start of an answer that the service continues with digits, or None."""
    request = next_token_request(TRIAL, "8")
    # One more digit is one more token. A service that ends the turn and starts another adds more.
    longer = trial(request).prompt_tokens
    if not longer or not plain.prompt_tokens or longer - plain.prompt_tokens != 1:
        return None
    for lead in (LEAD, ""):  # A template that trims the lead's last space leaves no digit likely.
        top = first_token_top(trial(replace(request, prefill=lead)))
        if sum(probability for text, probability in top.items() if leading_digits(text)) > 0.5:
            return lead
    return None


def _sampling(options: JudgeOptions, method: str) -> Sampling:
    count = 1 if method == "single" else options.samples
    return Sampling(method, count, options.judge_temperature, options.judge_seed)
