"""The tokens that a local model writes numbers with, and its probabilities for 0 to 100."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor

from mtgauge.errors import ModelError
from mtgauge.llm.network import ChatNetwork
from mtgauge.llm.packed import Memory, Path, Prompt
from mtgauge.llm.trees import can_pack, trees
from mtgauge.scorers.judge.prompts import LEAD, Question
from mtgauge.scorers.judge.walk import Walk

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
        self._stems: dict[Path, Memory] = {}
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
