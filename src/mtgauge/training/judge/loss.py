"""The two losses: on the tokens of the human score, and on the judge's expected score."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mtgauge.errors import ModelError
from mtgauge.llm.packed import Path, Prompt
from mtgauge.llm.protocol import Message
from mtgauge.llm.trees import trees
from mtgauge.scorers.judge.numerals import Numerals
from mtgauge.scorers.judge.prompts import LEAD

SCALE = 25.0
"""An error of so many points has a loss of 1."""
TOKEN_WEIGHT = 0.1
"""Beside the expected score, enough of the token loss to keep the answer a number that ends."""


class Losses:
    def __init__(self, numerals: Numerals) -> None:
        self._network = network = numerals.network
        self._numerals = list(numerals.ids.values())
        self._spellings = [self._spelling(value) for value in range(101)]
        self._stems = {spelling[:n] for spelling in self._spellings for n in range(len(spelling))}
        chat = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "@@"}]
        after = network.tokenizer.apply_chat_template(chat, tokenize=False).rpartition("@@")[2]
        ends = [
            t
            for t in network.tokenizer.encode(after, add_special_tokens=False)
            if t in network.ends
        ]
        self._end = ends[0] if ends else network.tokenizer.eos_token_id

    def _spelling(self, value: int) -> Path:
        messages, network = [Message("user", "?")], self._network
        start, whole = network.encode(messages, LEAD), network.encode(messages, f"{LEAD}{value}")
        if whole[: len(start)] == start:
            return tuple(whole[len(start) :])
        # This tokenizer would join the lead's space to the number, but the prompt ends in it.
        spelling = tuple(network.tokenizer.encode(str(value), add_special_tokens=False))
        if not set(spelling) <= set(self._numerals):
            raise ModelError(f"Cannot tell how the model's tokenizer writes the number {value}.")
        return spelling

    def __call__(self, kind: str, prompts: Sequence[Prompt], scores: Sequence[float]) -> Tensor:
        """The sum over the prompts."""
        answers = [self._spellings[round(score)] for score in scores]
        paths = [
            sorted(
                {answer[:n] for n in range(len(answer) + 1)}
                | (self._stems if kind == "expected" else set()),
                key=lambda path: (len(path), path),
            )
            for answer in answers
        ]
        logprobs = trees(self._network, prompts, {}).logits(paths).float().log_softmax(1)
        losses = []
        blocks = logprobs.split([len(asked) for asked in paths])
        for block, asked, answer, score in zip(blocks, paths, answers, scores, strict=True):
            rows = [asked.index(answer[:n]) for n in range(len(answer) + 1)]
            loss = -block[rows, [*answer, self._end]].sum()
            if kind == "expected":
                loss = ((self.expected(block, asked) - score) / SCALE) ** 2 + TOKEN_WEIGHT * loss
            losses.append(loss)
        return torch.stack(losses).sum()

    def expected(self, logprobs: Tensor, paths: Sequence[Path]) -> Tensor:
        """The expected score, from the log-probabilities after each path: [paths, vocabulary]."""
        row = {path: index for index, path in enumerate(paths)}
        steps = [
            (v, row[s[:n]], s[n]) for v, s in enumerate(self._spellings) for n in range(len(s))
        ]
        values, rows, tokens = torch.tensor(steps, device=logprobs.device).T
        reach = logprobs.new_zeros(101).index_add(0, values, logprobs[rows, tokens])
        # Only a number that could go on to another needs the chance that it ends.
        ends = (1 - logprobs[:, self._numerals].exp().sum(1)).clamp(min=1e-6).log()
        ends = torch.cat([ends, ends.new_zeros(1)])
        ending = ends[[row[s] if s in self._stems else -1 for s in self._spellings]]
        return ((reach + ending).softmax(0) * torch.arange(101, device=logprobs.device)).sum()
