"""Chooses how a run reads its scores. A service is tried once, on a fixed segment."""

from dataclasses import replace

from mtgauge.errors import InputError
from mtgauge.languages import Pair
from mtgauge.llm.local import LocalLLM
from mtgauge.llm.protocol import LLM, Reply, Request, ServiceError
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.local import LocalReader
from mtgauge.scorers.judge.prefilled import PrefillReader, next_token_request
from mtgauge.scorers.judge.prompts import LEAD, Prompts
from mtgauge.scorers.judge.reading import Reader
from mtgauge.scorers.judge.replies import SampledReader, TopReader
from mtgauge.scorers.judge.sampling import DrawnReader, Sampling
from mtgauge.scorers.judge.walk import leading_digits
from mtgauge.scorers.judge_options import JudgeOptions
from mtgauge.segments import Segment

TRIAL = Prompts().ask(
    Segment(
        "Die Fähre legt jeden Morgen um sieben Uhr ab.",
        "The ferry leaves at seven in the morning.",
        pair=Pair("de", "en"),
    )
)


class _Untried(Exception):
    """A dry run has come to a trial whose reply is not stored."""


def choose_reader(llm: LLM, options: JudgeOptions) -> Reader:
    return _choose(llm, options, send=True)


def guess_reader(llm: LLM, options: JudgeOptions) -> tuple[Reader, Usage | None]:
    """As `choose_reader`, with nothing sent. Where that takes a guess, also the trial's cost."""
    try:
        return _choose(llm, options, send=False), None
    except _Untried:
        top = TopReader(llm)
        reader = (
            top if options.method == "exact" else SampledReader(llm, _sampling(options, "prob"))
        )
        return reader, top.estimate([TRIAL])


def _sampling(options: JudgeOptions, method: str) -> Sampling:
    count = 1 if method == "single" else options.samples
    return Sampling(method, count, options.judge_temperature, options.judge_seed)


def _choose(llm: LLM, options: JudgeOptions, send: bool) -> Reader:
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
    plain = _try(llm, top.request(TRIAL), send)
    if plain.failure:
        raise ServiceError(f"{options.llm} fails on a trial segment. {plain.failure}")
    tokens = plain.choices[0].tokens
    if all(token.logprob is None for token in tokens):
        if method != "auto":
            raise InputError(
                f"--method {method} needs log-probabilities, and {options.llm} gives none. "
                "Use --method mean. A reasoning model may give them with --reasoning-effort none."
            )
        return SampledReader(llm, _sampling(options, "mean"))
    if method != "prob":
        if any(len(leading_digits(text.lstrip())) > 1 for token in tokens for text in token.top):
            return top
        if (lead := _lead(llm, plain, send)) is not None:
            return PrefillReader(llm, lead, max(1, options.concurrency // 2))
    if method == "exact":
        raise InputError(
            f"--method exact cannot work with {options.llm}: its likeliest tokens hold no whole "
            "numbers, and it does not go on from a given start of an answer. Use --method prob."
        )
    return SampledReader(llm, _sampling(options, "prob"))


def _try(llm: LLM, request: Request, send: bool) -> Reply:
    """A passing fault must not pass for a lack, or a rerun would choose another method."""
    if not send and llm.estimate([request]).requests:
        raise _Untried
    (reply,) = llm.complete([request])
    if reply.failure and not reply.rejected:
        raise ServiceError(f"Cannot find out what the service supports. {reply.failure}")
    return reply


def _lead(llm: LLM, plain: Reply, send: bool) -> str | None:
    """How to begin an answer that the service goes on from, or None where it does not."""
    request = next_token_request(TRIAL, "8")
    # One more digit is one more token. A service that ends the turn and starts another adds more.
    longer = _try(llm, request, send).prompt_tokens
    if not longer or not plain.prompt_tokens or longer - plain.prompt_tokens != 1:
        return None
    for lead in (LEAD, ""):  # A template that trims the lead's last space leaves no digit likely.
        reply = _try(llm, replace(request, prefill=lead), send)
        places = [token.top for choice in reply.choices for token in choice.tokens[:1]]
        if sum(p for top in places for text, p in top.items() if leading_digits(text)) > 0.5:
            return lead
    return None
