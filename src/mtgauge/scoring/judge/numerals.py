"""Reads the probability of each score from the logits of a model that runs in this process."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from mtgauge.core.errors import ModelError
from mtgauge.models.llm.network import ChatNetwork
from mtgauge.models.llm.trees import KeysAndValues, Prompt, TokenPath, can_pack, trees
from mtgauge.scoring.judge.distribution import NumberSearch
from mtgauge.scoring.judge.prompts import LEAD, Question

NUMERAL = re.compile(r"[Ġ▁ ]?[0-9]")
LEAST_PREFIX, LEAST_LEAF = 1e-5, 1e-3
"""These are the bars of `NumberSearch`."""
KEPT_STEMS = 8
"""So many stems of prompts, such as one for each language pair, stay cached between batches."""


class Numerals:
    """The numerals are the tokens that a model writes numbers with, and all that is searched."""

    def __init__(self, network: ChatNetwork) -> None:
        self.network = network
        vocabulary = sorted(network.tokenizer.get_vocab().items())
        self.ids = {re.sub("[Ġ▁]", " ", text): i for text, i in vocabulary if NUMERAL.match(text)}
        self._steps = self.ids | {text: i for text, i in vocabulary if text == "."}
        """The tokens that a search may take: the numerals, and the decimal point."""
        self._columns = torch.tensor([*self._steps.values()], device=network.device)
        self._stems: dict[TokenPath, KeysAndValues] = {}
        self._encode_blank = lru_cache(maxsize=64)(network.encode)
        network.model.get_output_embeddings().register_forward_hook(self._in_float32)

    def prompt(self, question: Question) -> Prompt:
        """Encode a question. Its stem is the start that it shares with its blank form."""
        ids = self.network.encode(question.messages, LEAD)
        pairs = zip(ids[:-1], self._encode_blank(question.blank), strict=False)
        return Prompt(ids, sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs)))

    @torch.inference_mode()
    def probabilities(self, prompts: Sequence[Prompt]) -> list[dict[float, float]]:
        """Return the probability of each answer from 0 to 100, after each prompt."""
        if len(prompts) > 1 and not can_pack(self.network, prompts):
            return [self.probabilities([prompt])[0] for prompt in prompts]
        # Taken out while in use, so that an interrupt leaves no half-read stem behind.
        stems, self._stems = self._stems if len(self._stems) <= KEPT_STEMS else {}, {}
        reader = trees(self.network, prompts, stems)
        searches = [NumberSearch(LEAST_PREFIX, LEAST_LEAF) for _ in prompts]
        while any(search.open for search in searches):
            paths = [
                [tuple(map(self._steps.__getitem__, n)) for n in search.open] for search in searches
            ]
            logits = reader.logits(paths).float()
            table = (logits[:, self._columns] - logits.logsumexp(1, keepdim=True)).exp()
            if not table.isfinite().all():
                raise ModelError("The model's probabilities are not numbers. Check its weights.")
            rows = iter(table.tolist())
            for search in searches:
                search.step(
                    {n: dict(zip(self._steps, next(rows), strict=True)) for n in search.open}
                )
        self._stems = stems
        return [
            {value: float(f"{p:.7g}") for value, p in search.probabilities.items()}
            for search in searches
        ]

    def _in_float32(self, head: Any, inputs: tuple[Tensor], logits: Tensor) -> Tensor:
        """Redo the numerals' logits in float32: bfloat16 rounds a probability by up to 6%."""
        if logits.dtype == torch.float32 or type(head) is not torch.nn.Linear:
            return logits
        bias = None if head.bias is None else head.bias[self._columns].float()
        with torch.autocast(logits.device.type, enabled=False):
            weight = head.weight[self._columns].float()
            exact = torch.nn.functional.linear(inputs[0].float(), weight, bias)
        return logits.float().index_copy_(-1, self._columns, exact)
