"""The probability of each answer from 0 to 100, gathered token by token.

An answer is a number's digits, with a fraction or without, and then anything else. That holds
whether a tokenizer writes 85 as one token or as two. Where it could do either, both are added up.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from mtgauge.core.cache import key_of
from mtgauge.core.errors import ModelError
from mtgauge.core.segments import chunked
from mtgauge.models.llm.local import LocalLLM
from mtgauge.models.llm.network import ChatNetwork, Memory, Prompt, TokenPath, can_pack, trees
from mtgauge.models.llm.protocol import LLM, Reply, Request, Usage
from mtgauge.scoring.judge.prompts import LEAD, Question
from mtgauge.scoring.judge.sampling import NO_PROBABILITIES, TOP_TOKENS, Reading

if TYPE_CHECKING:
    from mtgauge.models.llm.network import Prompt


Node = tuple[str, ...]
"""The tokens of an answer so far."""

DIGITS = re.compile(r"[0-9]+")
ANSWERS = {str(value): value for value in range(101)}
LEAST_POINT = 0.02
"""A less likely point is taken to end its answer, which is then off by less than one."""


def leading_digits(token: str) -> str:
    return found[0] if (found := DIGITS.match(token)) else ""


class Walk:
    """Give `step` the next tokens of each `open` node, until there is none.

    A node too unlikely to be worth a look counts as a finished number. The bar is `least_stem`
    where further digits could make another answer (1 to 10), and `least_leaf` where they could
    only spoil this one.
    """

    def __init__(self, least_stem: float, least_leaf: float) -> None:
        self._least_stem, self._least_leaf = least_stem, least_leaf
        self.open: dict[Node, float] = {(): 1.0}
        self.found: dict[float, float] = defaultdict(float)

    def step(self, next_tokens: Mapping[Node, Mapping[str, float]]) -> None:
        nodes, self.open = self.open, {}
        for node, reach in nodes.items():
            so_far, ends = "".join(node).lstrip(), 1.0
            if so_far.endswith("."):
                self._add_fractions(so_far, reach, next_tokens[node])
                continue
            for token, probability in next_tokens[node].items():
                text = token if node else token.lstrip()
                if node and token == "." and reach * probability >= LEAST_POINT:
                    ends -= probability
                    self.open[*node, token] = reach * probability
                if not (digits := leading_digits(text)):
                    continue
                ends -= probability
                if (value := ANSWERS.get(so_far + digits)) is None:
                    continue
                least = self._least_stem if 1 <= value <= 10 else self._least_leaf
                if digits == text and reach * probability >= least:
                    self.open[*node, token] = reach * probability
                else:
                    self.found[value] += reach * probability
            if node:
                self.found[ANSWERS[so_far]] += reach * max(ends, 0)

    def _add_fractions(self, start: str, reach: float, tokens: Mapping[str, float]) -> None:
        """One token after the point is read. With no digit there, the point ended a sentence."""
        ends = 1.0
        for token, probability in tokens.items():
            if digits := leading_digits(token):
                ends -= probability
                if (value := float(start + digits)) <= 100:
                    self.found[value] += reach * probability
        self.found[float(start)] += reach * max(ends, 0)


# The tokens that a local model writes numbers with, and its probabilities for 0 to 100.


NUMERAL = re.compile(r"[Ġ▁ ]?[0-9]")
LEAST_STEM, LEAST_LEAF = 1e-5, 1e-3
KEPT_STEMS = 8


class Numerals:
    def __init__(self, network: ChatNetwork) -> None:
        self.network = network
        vocabulary = sorted(network.tokenizer.get_vocab().items())
        self.ids = {re.sub("[Ġ▁]", " ", text): i for text, i in vocabulary if NUMERAL.match(text)}
        self._steps = self.ids | {text: i for text, i in vocabulary if text == "."}
        """The tokens that a walk may take: the numerals, and the decimal point."""
        self._columns = torch.tensor([*self._steps.values()], device=network.device)
        self._stems: dict[TokenPath, Memory] = {}
        self._encode_twin = lru_cache(maxsize=64)(network.encode)
        network.model.get_output_embeddings().register_forward_hook(self._sharpen)

    def prompt(self, question: Question) -> Prompt:
        ids = self.network.encode(question.messages, LEAD)
        pairs = zip(ids[:-1], self._encode_twin(question.twin), strict=False)
        return Prompt(ids, sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs)))

    @torch.inference_mode()
    def probabilities(self, prompts: Sequence[Prompt]) -> list[dict[float, float]]:
        """Of each answer from 0 to 100, after each prompt."""
        if len(prompts) > 1 and not can_pack(self.network, prompts):
            return [self.probabilities([prompt])[0] for prompt in prompts]
        # Taken out while in use, so that an interrupt leaves no half-read stem behind.
        stems, self._stems = self._stems if len(self._stems) <= KEPT_STEMS else {}, {}
        reader = trees(self.network, prompts, stems)
        walks = [Walk(LEAST_STEM, LEAST_LEAF) for _ in prompts]
        while any(walk.open for walk in walks):
            paths = [[tuple(map(self._steps.__getitem__, n)) for n in walk.open] for walk in walks]
            logits = reader.logits(paths).float()
            chances = (logits[:, self._columns] - logits.logsumexp(1, keepdim=True)).exp()
            if not chances.isfinite().all():
                raise ModelError("The model's probabilities are not numbers. Check its weights.")
            rows = iter(chances.tolist())
            for walk in walks:
                walk.step({n: dict(zip(self._steps, next(rows), strict=True)) for n in walk.open})
        self._stems = stems
        return [{value: float(f"{p:.7g}") for value, p in walk.found.items()} for walk in walks]

    def _sharpen(self, head: Any, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
        """Redo the numerals' logits in float32: bfloat16 rounds a probability by up to 6%."""
        if logits.dtype == torch.float32 or type(head) is not torch.nn.Linear:
            return logits
        bias = None if head.bias is None else head.bias[self._columns].float()
        with torch.autocast(logits.device.type, enabled=False):
            weight = head.weight[self._columns].float()
            exact = torch.nn.functional.linear(inputs[0].float(), weight, bias)
        return logits.float().index_copy_(-1, self._columns, exact)


# `exact` for a model in process, with each question's probabilities stored.


FORMAT_VERSION = 1
"""Of a stored entry: the probabilities of 0 to 100, and then a [value, probability] for each answer
with a fraction."""
BATCH_SIZE, BATCH_TOKENS, ANSWER_TOKENS = 16, 8192, 4


class LocalReader:
    signature = "exact(local)"

    def __init__(self, llm: LocalLLM) -> None:
        self._llm = llm

    @cached_property
    def _numerals(self) -> "Numerals":
        network = self._llm.network
        pass

        return Numerals(network)

    def read(self, questions: Sequence[Question]) -> list[Reading]:
        keys, readings, missing = self._look_up(questions)
        meter, prompts = self._llm.meter, {}
        meter.add(Usage(stored=len(readings)))
        for key, question in missing.items():
            prompt = self._numerals.prompt(question)
            if problem := self._llm.network.too_long(len(prompt.ids) + ANSWER_TOKENS):
                readings[key] = Reading(problem=problem)
            else:
                prompts[key] = prompt
        for batch in self._batches(prompts):
            count = meter.affordable([len(prompts[key].ids) + ANSWER_TOKENS for key in batch])
            readings |= dict.fromkeys(batch[count:], Reading(problem=meter.refusal))
            if paid := [prompts[key] for key in batch[:count]]:
                rows = map(_entry, self._numerals.probabilities(paid))
                found = dict(zip(batch, rows, strict=False))
                if self._llm.store:
                    self._llm.store.put(found)
                meter.add(Usage(count, sum(len(prompt.ids) for prompt in paid)))
                readings |= {key: _reading(row) for key, row in found.items()}
        return [readings[key] for key in keys]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        _, readings, missing = self._look_up(questions)
        tokens = sum(Request(question.messages).prompt_tokens() for question in missing.values())
        return Usage(len(missing), tokens, stored=len(readings))

    def _look_up(
        self, questions: Sequence[Question]
    ) -> tuple[list[bytes], dict[bytes, Reading], dict[bytes, Question]]:
        model, store = self._llm.signature, self._llm.store
        keys = [key_of("numbers", FORMAT_VERSION, model, q.messages, LEAD) for q in questions]
        stored = {key: _reading(row) for key, row in (store.get(keys) if store else {}).items()}
        return keys, stored, {k: q for k, q in zip(keys, questions, strict=True) if k not in stored}

    def _batches(self, prompts: "dict[bytes, Prompt]") -> Iterator[list[bytes]]:
        batch: list[bytes] = []
        for key, prompt in prompts.items():
            tokens = len(prompt.ids) + sum(len(prompts[other].ids) for other in batch)
            full = len(batch) == (self._llm.running.batch_size or BATCH_SIZE)
            if full or (batch and tokens > BATCH_TOKENS):
                yield batch
                batch = []
            batch.append(key)
        if batch:
            yield batch


def _entry(chances: Mapping[float, float]) -> list[Any]:
    fractions = ([value, chance] for value, chance in chances.items() if value % 1)
    return [*(chances.get(value, 0.0) for value in range(101)), *fractions]


def _reading(entry: Sequence[Any]) -> Reading:
    chances: dict[float, float] = dict([*enumerate(entry[:101]), *entry[101:]])
    return Reading(chances, sum(chances.values()))


# `exact` over HTTP where each digit is a token: the answer is prefilled, a digit at a time.


LEAST_PREFILLED_STEM, LEAST_PREFILLED_LEAF = 1e-3, 1e-2
USUAL_STARTS = ("", *"0123456789", "10", "50", "80", "90", "95", "100")
"""For estimates: about as many starts as a model that is unsure of its score needs."""


def next_token_request(question: Question, start: str) -> Request:
    return Request(question.messages, max_tokens=1, logprobs=TOP_TOKENS, prefill=start)


class PrefillReader:
    def __init__(self, llm: LLM, lead: str, side_by_side: int) -> None:
        self._llm, self._lead, self._side_by_side = llm, lead, side_by_side
        self.signature = "exact(prefill)" if lead else "exact(prefill,bare)"

    def read(self, questions: Sequence[Question]) -> list[Reading]:
        # A few at a time, so that a server still has a prompt cached when its next digits come.
        groups = chunked(questions, self._side_by_side)
        return [reading for group in groups for reading in self._read(group)]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        total = Usage()
        for question in dict.fromkeys(questions):
            first = self._llm.estimate([self._request(question, ())])
            rest = [self._request(question, (start,)) for start in USUAL_STARTS]
            total += self._llm.estimate(rest) if first.requests else first
        return total

    def _request(self, question: Question, node: Node) -> Request:
        return next_token_request(question, self._lead + "".join(node))

    def _read(self, questions: Sequence[Question]) -> list[Reading]:
        walks = {
            question: Walk(LEAST_PREFILLED_STEM, LEAST_PREFILLED_LEAF) for question in questions
        }
        failed: dict[Question, Reading] = {}
        while going := {q: walk for q, walk in walks.items() if walk.open and q not in failed}:
            requests = [self._request(q, node) for q, walk in going.items() for node in walk.open]
            replies = iter(self._llm.complete(requests))
            for question, walk in going.items():
                own = {node: next(replies) for node in walk.open}
                if problem := next(filter(None, map(_problem, own.values())), None):
                    failed[question] = Reading(problem=problem)
                else:
                    places = {node: reply.choices[0].tokens for node, reply in own.items()}
                    walk.step(
                        {node: first[0].top if first else {} for node, first in places.items()}
                    )
        return [
            failed.get(q) or Reading(walks[q].found, sum(walks[q].found.values()))
            for q in questions
        ]


def _problem(reply: Reply) -> str | None:
    """A reply of one token is meant to be cut off, and one that ends at once may list no token."""
    if reply.failure:
        return reply.failure
    (choice,) = reply.choices
    if choice.refusal or choice.finish == "content_filter":
        return choice.problem
    if choice.tokens:
        return None if choice.tokens[0].top else NO_PROBABILITIES
    return NO_PROBABILITIES if choice.content else None
