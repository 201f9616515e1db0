"""Gives a causal model's next-token logits at each node of a tree of continuations of a prompt.

`PackedTrees` reads many prompts and their trees in one pass with no padding. All the new tokens
stand in one row, so the matrix products are as large as they can be. Attention runs prompt by
prompt, over the keys of the stem that it shares with others and of its own tokens, so a prompt's
result does not depend on the others in the pass. This needs plain attention, which transformers'
`AttentionInterface` lets us replace. `PlainTrees` is slower, and serves every other model.
"""

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import AttentionInterface
from transformers.cache_utils import DynamicCache, DynamicLayer, DynamicSlidingWindowLayer

from mtgauge.core.errors import ModelError
from mtgauge.core.segments import chunked
from mtgauge.models.llm.network import ChatNetwork

ATTENTION_NAME = "mtgauge_packed"
DEEPEST = 8
"""No path has more tokens than this."""
LONGEST_PACKED = 8192
"""Packing needs a mask, whose memory grows with the square of a prompt's length."""
MOST_CACHED = 16_384
"""How many tokens the copies of one prompt's cache may hold together."""

TokenPath = tuple[int, ...]
"""The tokens that follow a prompt. The empty path is the prompt's end."""
KeysAndValues = dict[int, tuple[Tensor, Tensor]]
"""Each attention layer's keys and values: [1, heads, tokens, width]."""


class Prompt(NamedTuple):
    """A prompt's tokens begin with a stem, which is read once for all prompts that share it."""

    ids: Sequence[int]
    stem: int = 0
    """How many of its first tokens it has in common with other prompts."""


def trees(
    network: ChatNetwork, prompts: Sequence[Prompt], stems: dict[TokenPath, KeysAndValues]
) -> "PackedTrees | PlainTrees":
    """Return the fastest reader of these prompts that the model allows."""
    if can_pack(network, prompts):
        return PackedTrees(network, prompts, stems)
    return PlainTrees(network, prompts)


def can_pack(network: ChatNetwork, prompts: Sequence[Prompt]) -> bool:
    longest = max(len(prompt.ids) for prompt in prompts) + DEEPEST
    return longest <= min(packable_length(network), LONGEST_PACKED)


def packable_length(network: ChatNetwork) -> int:
    """Return the longest text for which the model's attention is plain, which may be 0."""
    model, layers = network.model, DynamicCache(config=network.config).layers
    plain = (
        model.is_backend_compatible()
        and model.get_correct_attn_implementation(None) == "sdpa"
        and all(type(layer) in (DynamicLayer, DynamicSlidingWindowLayer) for layer in layers)
    )
    windows = (getattr(layer, "sliding_window", network.context) for layer in layers)
    return min(windows, default=network.context) if plain else 0


class _Piece(NamedTuple):
    """A piece is one prompt's or one stem's share of the packed row."""

    cache: KeysAndValues
    stem: KeysAndValues
    """The piece goes on from these while its own cache is empty."""
    visible: Tensor
    """[new tokens, all tokens]: 0 where one may look at the other, and minus infinity elsewhere."""


class PackedTrees:
    """This reader packs all prompts into one row.

    It adds each stem's keys and values to `stems`, which may serve later prompts for as long as
    the model's weights do not change.
    """

    def __init__(
        self, network: ChatNetwork, prompts: Sequence[Prompt], stems: dict[TokenPath, KeysAndValues]
    ) -> None:
        self._network, self._prompts, self._stems = network, prompts, stems
        self._caches: list[KeysAndValues] = [{} for _ in prompts]
        self._places: list[dict[TokenPath, int]] = [{} for _ in prompts]

    def logits(self, paths: Sequence[Sequence[TokenPath]]) -> Tensor:
        """Return the logits of the token after each of each prompt's paths: [paths, vocabulary].

        A path is asked for once, and after its parent.
        """
        ids: list[int] = []
        positions: list[int] = []
        pieces, outputs = [], []  # `outputs` are the places in the row whose logits are asked for.
        rows = zip(self._prompts, self._caches, self._places, paths, strict=True)
        for (prompt, shared), cache, places, asked in rows:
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
            outputs += [len(ids) + places[path] - first for path in asked]
            nodes = [path for path in asked if path]
            ids += [*prompt[first:], *(path[-1] for path in nodes)]
            positions += [*range(first, length), *(length - 1 + len(path) for path in nodes)]
            total = length + len(places) - 1
            visible = torch.ones(total - first, total).tril(first)
            visible[:, length:] = 0
            ancestors = [
                (places[p] - first, places[p[: n + 1]]) for p in nodes for n in range(len(p))
            ]
            visible[[row for row, _ in ancestors], [column for _, column in ancestors]] = 1
            pieces.append(self._piece(cache, self._stems.get(stem, {}), visible))
        return self._run(ids, positions, pieces, outputs)

    def _piece(self, cache: KeysAndValues, stem: KeysAndValues, visible: Tensor) -> _Piece:
        return _Piece(cache, stem, visible.log().to(self._network.device, self._network.dtype))

    def _run(
        self, ids: list[int], positions: list[int], pieces: list[_Piece], outputs: list[int]
    ) -> Tensor:
        network = self._network
        decoder = network.model.get_decoder()
        decoder.set_attn_implementation(ATTENTION_NAME)
        try:
            logits: Tensor = network.model(
                input_ids=torch.tensor([ids], device=network.device),
                position_ids=torch.tensor([positions], device=network.device),
                logits_to_keep=torch.tensor(outputs, device=network.device),
                use_cache=False,
                pieces=pieces,
            ).logits[0]
        finally:
            decoder.set_attn_implementation("sdpa")
        if not pieces[0].cache:  # transformers only warns where it cannot make the switch.
            raise ModelError("transformers cannot replace this model's attention. Reinstall it.")
        return logits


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
    """Attend within each piece of the row. transformers calls this in each attention layer."""
    sizes, layer, outputs = [len(piece.visible) for piece in pieces], id(module), []
    parts = (states.split(sizes, dim=2) for states in (query, key, value))
    for piece, queries, keys, values in zip(pieces, *parts, strict=True):
        if past := piece.cache.get(layer) or piece.stem.get(layer):
            keys, values = torch.cat([past[0], keys], 2), torch.cat([past[1], values], 2)
        piece.cache[layer] = keys, values
        output = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, piece.visible, scale=scaling, enable_gqa=True
        )
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, 1), None


AttentionInterface.register(ATTENTION_NAME, _attend)


class PlainTrees:
    """This reader gives each path a row of its own, as recurrent layers and windows need."""

    def __init__(self, network: ChatNetwork, prompts: Sequence[Prompt]) -> None:
        self._network, self._prompts = network, prompts
        self._caches: dict[int, Any] = {}

    def logits(self, paths: Sequence[Sequence[TokenPath]]) -> Tensor:
        return torch.cat(
            [
                self._after(index, rows)
                for index, asked in enumerate(paths)
                for _, same in groupby(asked, len)
                for rows in chunked(same, max(1, MOST_CACHED // len(self._prompts[index].ids)))
            ]
        )

    def _after(self, index: int, paths: list[TokenPath]) -> Tensor:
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
