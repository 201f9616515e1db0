"""Reads many prompts, and a tree of continuations of each, in one pass with no padding.

All the new tokens stand in one row, so the matrix products are as large as they can be. Attention
runs prompt by prompt, over the keys of its shared stem and its own. A prompt's result therefore
does not depend on the others in the pass.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from mtgauge.llm.network import ChatNetwork

Path = tuple[int, ...]
"""The tokens that follow a prompt. The empty path is the prompt's end."""

NAME = "mtgauge_packed"


class Prompt(NamedTuple):
    ids: Sequence[int]
    stem: int = 0
    """How many of its first tokens it has in common with other prompts."""


Memory = dict[int, tuple[Tensor, Tensor]]
"""Each attention layer's keys and values: [1, heads, tokens, width]."""


class _Piece(NamedTuple):
    memory: Memory
    stem: Memory
    """What the piece goes on from, while it has no memory of its own."""
    visible: Tensor
    """[new tokens, all tokens]: 0 where one may look at the other, and minus infinity elsewhere."""


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    pieces: Sequence[_Piece],
    scaling: float | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    sizes, layer, outputs = [len(piece.visible) for piece in pieces], id(module), []
    parts = (states.split(sizes, dim=2) for states in (query, key, value))
    for piece, queries, keys, values in zip(pieces, *parts, strict=True):
        if past := piece.memory.get(layer) or piece.stem.get(layer):
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        piece.memory[layer] = keys, values
        output = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, piece.visible, scale=scaling, enable_gqa=True
        )
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, 1), None


AttentionInterface.register(NAME, _attend)


def packable_length(network: ChatNetwork) -> int:
    """The longest text for which the model's attention is plain. 0 for recurrent layers."""
    model, layers = network.model, DynamicCache(config=network.config).layers
    plain = (
        network.config._attn_implementation == "sdpa"
        and model._supports_attention_backend
        and all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
    )
    windows = (getattr(layer, "sliding_window", network.context) for layer in layers)
    return min(windows, default=network.context) if plain else 0


class PackedTrees:
    """`stems` keeps each stem's memory, and may serve later prompts while the weights stand."""

    def __init__(
        self, network: ChatNetwork, prompts: Sequence[Prompt], stems: dict[Path, Memory]
    ) -> None:
        self._network, self._prompts, self._stems = network, prompts, stems
        self._memories: list[Memory] = [{} for _ in prompts]
        self._places: list[dict[Path, int]] = [{} for _ in prompts]

    def logits(self, paths: Sequence[Sequence[Path]]) -> Tensor:
        """[all paths, vocabulary], for the token after each of each prompt's `paths`.

        A path is asked for once, and after its parent.
        """
        ids: list[int] = []
        positions: list[int] = []
        pieces, wanted = [], []
        rows = zip(self._prompts, self._memories, self._places, paths, strict=True)
        for (prompt, shared), memory, places, asked in rows:
            if not asked:
                continue
            stem, length = tuple(prompt[:shared]), len(prompt)
            if stem and stem not in self._stems:
                self._stems[stem] = {}
                pieces.append(self._piece(self._stems[stem], {}, torch.ones(shared, shared).tril()))
                ids += stem
                positions += range(shared)
            first = length + len(places) - 1 if places else shared
            for path in asked:
                places[path] = length - 1 + len(places)
            wanted += [len(ids) + places[path] - first for path in asked]
            nodes = [path for path in asked if path]
            ids += [*prompt[first:], *(path[-1] for path in nodes)]
            positions += [*range(first, length), *(length - 1 + len(path) for path in nodes)]
            total = length + len(places) - 1
            visible = torch.ones(total - first, total).tril(first)
            visible[:, length:] = 0
            kin = [(places[p] - first, places[p[: n + 1]]) for p in nodes for n in range(len(p))]
            visible[[row for row, _ in kin], [column for _, column in kin]] = 1
            pieces.append(self._piece(memory, self._stems.get(stem, {}), visible))
        return self._run(ids, positions, pieces, wanted)

    def _piece(self, memory: Memory, stem: Memory, visible: Tensor) -> _Piece:
        return _Piece(memory, stem, visible.log().to(self._network.device, self._network.dtype))

    def _run(
        self, ids: list[int], positions: list[int], pieces: list[_Piece], wanted: list[int]
    ) -> Tensor:
        network = self._network
        usual, network.config._attn_implementation = network.config._attn_implementation, NAME
        try:
            logits: Tensor = network.model(
                input_ids=torch.tensor([ids], device=network.device),
                position_ids=torch.tensor([positions], device=network.device),
                logits_to_keep=torch.tensor(wanted, device=network.device),
                use_cache=False,
                pieces=pieces,
            ).logits[0]
        finally:
            network.config._attn_implementation = usual
        return logits
