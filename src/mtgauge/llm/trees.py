"""The next token's logits at each node of a tree of continuations, for any causal model."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from mtgauge.llm.network import ChatNetwork
from mtgauge.llm.packed import Memory, PackedTrees, Path, Prompt, packable_length
from mtgauge.segments import chunked

DEEPEST = 8
"""No path is longer."""
LONGEST_PACKED = 8192
"""Packing needs a mask, whose memory grows with the square of a prompt's length."""
MOST_CACHED = 16_384
"""How many tokens the copies of one prompt's cache may hold together."""


class PlainTrees:
    """As `PackedTrees`, for recurrent layers and sliding windows: a path has a row of its own."""

    def __init__(self, network: ChatNetwork, prompts: Sequence[Prompt]) -> None:
        self._network, self._prompts = network, prompts
        self._caches: dict[int, Any] = {}

    def logits(self, paths: Sequence[Sequence[Path]]) -> Tensor:
        return torch.cat(
            [
                self._after(index, rows)
                for index, asked in enumerate(paths)
                for _, same in groupby(asked, len)
                for rows in chunked(same, max(1, MOST_CACHED // len(self._prompts[index].ids)))
            ]
        )

    def _after(self, index: int, paths: list[Path]) -> Tensor:
        prompt = self._prompts[index].ids
        if torch.is_grad_enabled():  # Caches change in place, which gradients cannot follow.
            logits: Tensor = self._run([(*prompt, *path) for path in paths]).logits
        elif paths == [()]:
            output = self._run([prompt])
            logits, self._caches[index] = output.logits, output.cache
        else:
            cache = deepcopy(self._caches[index])
            cache.reorder_cache(torch.tensor([0] * len(paths), device=self._network.device))
            for step in zip(*paths, strict=True):  # Recurrent layers go on a token at a time.
                logits = self._run([(token,) for token in step], cache).logits
        return logits[:, -1]

    def _run(self, rows: Sequence[Sequence[int]], cache: Any = None) -> Any:
        ids = torch.tensor(rows, device=self._network.device)
        use_cache = not torch.is_grad_enabled()
        return self._network.model(ids, cache=cache, use_cache=use_cache, logits_to_keep=1)


def can_pack(network: ChatNetwork, prompts: Sequence[Prompt]) -> bool:
    longest = max(len(prompt.ids) for prompt in prompts) + DEEPEST
    return longest <= min(packable_length(network), LONGEST_PACKED)


def trees(
    network: ChatNetwork, prompts: Sequence[Prompt], stems: dict[Path, Memory]
) -> PackedTrees | PlainTrees:
    if can_pack(network, prompts):
        return PackedTrees(network, prompts, stems)
    return PlainTrees(network, prompts)
